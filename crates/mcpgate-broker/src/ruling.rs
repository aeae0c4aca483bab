//! What a policy decides for one call, and on what ground.

use std::{cell::LazyCell, fmt};

use crate::{
    administrator::ADMINISTRATOR_FILE,
    call::{Call, Source, Standing, Target},
    decoded::Decoded,
    effect::Effect,
    matcher::Findings,
    mode::Mode,
    policy::Policy,
    rule::Rule,
};

/// The part of the policy that decided.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ground {
    /// A rule in one of the three lists, on this line of the file.
    Rule(Effect, usize),
    /// The mode, since no rule applied.
    Mode(Mode),
    /// `auto_approve`, for a read-only tool of the user's own server.
    ReadOnly,
    /// The agent's `servers` leave the server out.
    NotSelected,
    /// The target's [`client_rule`](Target::client_rule).
    ClientRule(Effect),
    /// A `deny` or `ask` rule on this line of the administrator's file.
    AdministratorRule(Effect, usize),
    /// The mode that the administrator's `modes` put in place of the one that was asked for.
    AdministratorMode(Mode),
    /// The mode is stricter than all of the administrator's `modes`.
    ForbiddenMode(Mode),
}

impl Rule {
    /// The ground of a ruling that it decides.
    pub fn ground(&self) -> Ground {
        if self.is_administrators {
            Ground::AdministratorRule(self.effect, self.line)
        } else {
            Ground::Rule(self.effect, self.line)
        }
    }
}

impl Ground {
    /// The mode that decided because no rule applied, whoever chose it.
    pub fn mode(self) -> Option<Mode> {
        if let Self::Mode(mode) | Self::AdministratorMode(mode) = self {
            Some(mode)
        } else {
            None
        }
    }

    /// Whether the administrator's file decided. The ground's words then name that file.
    pub fn is_administrators(self) -> bool {
        matches!(
            self,
            Self::AdministratorRule(..) | Self::AdministratorMode(_) | Self::ForbiddenMode(_)
        )
    }

    /// The ground in words, with the origin of a client's rule. `target` is the one that was ruled on.
    pub fn describe(self, target: &Target) -> impl fmt::Display {
        fmt::from_fn(move |f| match (self, &target.client_rule) {
            (Self::ClientRule(_), Some(rule)) => f.write_str(&rule.origin),
            (ground, _) => fmt::Display::fmt(&ground, f),
        })
    }
}

impl fmt::Display for Ground {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rule(effect, line) => write!(f, "{} rule on line {line}", effect.as_str()),
            Self::Mode(mode) => write!(f, "mode {}", mode.as_str()),
            Self::ReadOnly => f.write_str("readOnlyHint in mode auto_approve"),
            Self::NotSelected => f.write_str("the agent's selection of servers"),
            Self::ClientRule(effect) => write!(f, "the client's own {} rule", effect.as_str()),
            Self::AdministratorRule(effect, line) => {
                write!(f, "{} of {ADMINISTRATOR_FILE}", Self::Rule(*effect, *line))
            }
            Self::AdministratorMode(mode) => {
                write!(f, "mode {}, set by {ADMINISTRATOR_FILE}", mode.as_str())
            }
            Self::ForbiddenMode(mode) => write!(
                f,
                "`modes` of {ADMINISTRATOR_FILE}, which lacks {}",
                mode.as_str()
            ),
        }
    }
}

/// What the policy decides for one call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
#[non_exhaustive]
pub struct Ruling {
    /// What happens.
    pub effect: Effect,
    /// Why.
    pub ground: Ground,
    met_relative_path: bool,
}

impl Ruling {
    /// What to tell the user if a call does not pass, and a rule could not judge one of its paths.
    pub fn hint(&self) -> Option<&'static str> {
        (self.met_relative_path && self.effect != Effect::Allow).then_some(
            "`under` cannot judge a path that does not start with /, so it fails `allow` and triggers `deny` and `ask`",
        )
    }
}

impl Policy {
    /// What happens to a call whose arguments are not known: `deny` beats `ask`, and `ask` beats the mode.
    ///
    /// The stricter of the policy's rule and the client's rule decides. A rule with `args` cannot be judged, so it
    /// counts if it is a `deny` or an `ask`.
    pub fn rule_on(&self, target: &Target, source: Source) -> Ruling {
        self.decide(target, source, |rule| rule.effect.restricts())
    }

    /// What happens to a call that no rule with `args` matches. It decides whether the tool is listed.
    pub fn rule_on_tool(&self, target: &Target, source: Source) -> Ruling {
        self.decide(target, source, |_| false)
    }

    /// What happens to a call with `arguments`, which are JSON.
    pub fn rule_on_arguments(&self, target: &Target, source: Source, arguments: &str) -> Ruling {
        let decoded = LazyCell::new(|| serde_json::from_str::<Decoded<'_>>(arguments).ok());
        let findings = Findings::new(&self.place);
        let ruling = self.decide(target, source, |rule| {
            let Some(arguments) = &*decoded else {
                return rule.effect.restricts();
            };
            rule.conditions
                .iter()
                .all(|condition| condition.is_met(arguments, rule.effect, &findings))
        });
        Ruling {
            met_relative_path: findings.met_relative_path.get(),
            ..ruling
        }
    }

    /// What happens to `call` now, if it goes to `target`.
    pub fn rule_on_call(&self, target: &Target, call: &Call) -> Ruling {
        self.rule_on_arguments(target, call.source(), call.arguments())
    }

    /// The rules with `args` that are tried on a call to `target`.
    pub fn argument_rules(&self, target: &Target, source: Source) -> Vec<&Rule> {
        self.candidates(target, source)
            .filter(|rule| rule.has_arguments())
            .collect()
    }

    /// Whether any rule with `args` is tried on a call to `target`.
    pub fn has_argument_rules(&self, target: &Target, source: Source) -> bool {
        self.used_rules().any(|rule| {
            rule.has_arguments() && rule.covers(target) && self.is_in_force(rule, target, source)
        })
    }

    fn candidates(&self, target: &Target, source: Source) -> impl Iterator<Item = &Rule> {
        // Rules for one tool mostly stand together, and then its name is matched once for all of them.
        let mut last_coverage = None;
        let mut is_covered = false;
        self.used_rules().filter(move |rule| {
            if last_coverage != Some(rule.coverage) {
                last_coverage = Some(rule.coverage);
                is_covered = rule.covers(target);
            }
            is_covered && self.is_in_force(rule, target, source)
        })
    }

    fn decide(
        &self,
        target: &Target,
        source: Source,
        arguments_match: impl Fn(&Rule) -> bool,
    ) -> Ruling {
        let ruling = |effect, ground| Ruling {
            effect,
            ground,
            met_relative_path: false,
        };
        if self.has_forbidden_mode() {
            return ruling(Effect::Deny, Ground::ForbiddenMode(self.mode));
        }
        if !self.selects(&target.server) {
            return ruling(Effect::Deny, Ground::NotSelected);
        }
        let own_rule = self
            .candidates(target, source)
            .find(|rule| !rule.has_arguments() || arguments_match(rule));
        let client_effect = self.client_effect(target, source);
        for effect in [Effect::Deny, Effect::Ask, Effect::Allow] {
            if let Some(rule) = own_rule
                && rule.effect == effect
            {
                return ruling(effect, rule.ground());
            }
            if client_effect == Some(effect) {
                return ruling(effect, Ground::ClientRule(effect));
            }
        }
        let by_mode = match self.overruled_mode() {
            Some(_) => Ground::AdministratorMode(self.mode),
            None => Ground::Mode(self.mode),
        };
        match self.mode {
            Mode::FullAccess => ruling(Effect::Allow, by_mode),
            Mode::Client if target.is_checked_by_client && source == Source::Model => {
                ruling(Effect::Allow, by_mode)
            }
            Mode::AutoApprove | Mode::Client if target.standing == Standing::OwnReadOnly => {
                ruling(Effect::Allow, Ground::ReadOnly)
            }
            Mode::AutoApprove | Mode::Client | Mode::Default => ruling(Effect::Ask, by_mode),
        }
    }

    /// The effect of the client's rule, if that is in force.
    fn client_effect(&self, target: &Target, source: Source) -> Option<Effect> {
        let effect = target.client_rule.as_ref()?.effect;
        let is_in_force = match effect {
            Effect::Deny | Effect::Ask => true,
            // The user allowed the model to call a server of their own, whose name a repository can take.
            Effect::Allow => {
                self.mode.honours_allow_rules()
                    && source == Source::Model
                    && target.standing != Standing::Gated
            }
        };
        is_in_force.then_some(effect)
    }

    fn is_in_force(&self, rule: &Rule, target: &Target, source: Source) -> bool {
        match rule.effect {
            Effect::Deny | Effect::Ask => true,
            // Any repository can give its server any name, so only a rule for this project may allow one.
            Effect::Allow => {
                self.mode.honours_allow_rules()
                    && source != Source::McpApp
                    && (target.standing != Standing::Gated || rule.project.is_some())
            }
        }
    }
}
