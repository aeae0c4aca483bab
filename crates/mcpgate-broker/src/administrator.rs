//! The administrator's rules and modes, which hold whatever the user's policy says.

use std::path::PathBuf;

use serde::{Deserialize, de::IgnoredAny};
use toml::Spanned;

use crate::{
    effect::Effect,
    place::{Place, Reach},
    policy::{Mode, Policy},
    policy_file::{Mistake, PolicyError, PolicyText, RuleList, RuleReader, unknown_version},
    rule::Rule,
};

/// Where the administrator's policy is, as rulings name it.
pub const ADMINISTRATOR_FILE: &str = "/etc/mcpgate/policy.toml";

/// Each mode lets pass all that those before it do.
const STRICTEST_FIRST: [Mode; 4] = [
    Mode::Default,
    Mode::AutoApprove,
    Mode::Client,
    Mode::FullAccess,
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    version: Option<Spanned<u32>>,
    deny: RuleList,
    ask: RuleList,
    modes: Option<Spanned<Vec<Mode>>>,
    // The gate reads these.
    #[serde(rename = "strict")]
    _strict: Option<IgnoredAny>,
    #[serde(rename = "approved")]
    _approved: Option<IgnoredAny>,
    #[serde(rename = "banned")]
    _banned: Option<IgnoredAny>,
}

/// The modes that the administrator allows. There is at least one, and by default all are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AllowedModes(Vec<Mode>);

impl Default for AllowedModes {
    fn default() -> Self {
        Self(STRICTEST_FIRST.into())
    }
}

impl AllowedModes {
    /// The modes, the strictest first.
    pub fn as_slice(&self) -> &[Mode] {
        &self.0
    }

    /// `wanted` if it is allowed, and otherwise the nearest stricter mode that is.
    pub fn at_most(&self, wanted: Mode) -> Option<Mode> {
        let loosest_first = STRICTEST_FIRST.into_iter().rev();
        let mut candidates = loosest_first.skip_while(|mode| *mode != wanted);
        candidates.find(|mode| self.0.contains(mode))
    }

    /// The mode that stands in for a default. Nobody chose a default, so it may give way to a looser mode.
    pub fn in_place_of_default(&self, default: Mode) -> Mode {
        let strictest = self.0.first().copied();
        self.at_most(default).or(strictest).unwrap_or(default)
    }
}

/// The `deny`, `ask` and `modes` of the administrator's file. The default restricts nothing.
#[derive(Clone, Debug, Default)]
pub struct AdministratorPolicy {
    rules: Vec<Rule>,
    modes: AllowedModes,
}

impl AdministratorPolicy {
    /// Reads the file's text. `place` and `covers` are as for [`Policy::parse_at`].
    pub fn parse_at(
        text: &str,
        place: &Place,
        covers: impl FnMut(&str, Reach) -> Option<Vec<PathBuf>>,
    ) -> Result<Self, PolicyError> {
        let text = PolicyText::new(text);
        let keys: Keys = text.parse()?;
        if let Some(mistake) = unknown_version(keys.version.as_ref()) {
            return Err(text.error(&mistake));
        }
        let mut modes = AllowedModes::default();
        if let Some(listed) = keys.modes {
            modes.0.retain(|mode| listed.get_ref().contains(mode));
            if modes.0.is_empty() {
                return Err(text.error(&Spanned::new(listed.span(), Mistake::NoModes)));
            }
        }
        let mut reader = RuleReader {
            text: &text,
            place,
            covers,
        };
        let mut rules = Vec::new();
        for (effect, list) in [(Effect::Deny, keys.deny), (Effect::Ask, keys.ask)] {
            rules.extend(reader.read(list, effect, Reach::SubfoldersAndWorktrees, None)?);
        }
        for rule in &mut rules {
            rule.is_administrators = true;
        }
        Ok(Self { rules, modes })
    }

    /// Its rules, those for other projects too.
    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    /// The modes that it allows.
    pub fn modes(&self) -> &AllowedModes {
        &self.modes
    }
}

impl Policy {
    /// The same policy with the administrator's rules added, and with its mode held to the allowed ones from now on.
    #[must_use]
    pub fn restricted_by(mut self, administrator: AdministratorPolicy) -> Self {
        self.rules.extend(administrator.rules);
        // Among rules with one effect the administrator's is named, since removing the user's would change nothing.
        self.rules.sort_by_key(|rule| {
            let rank = match rule.effect {
                Effect::Deny => 0,
                Effect::Ask => 1,
                Effect::Allow => 2,
            };
            (rank, !rule.is_administrators)
        });
        self.allowed_modes = administrator.modes;
        let wanted = self.wanted_mode;
        self.with_mode(wanted)
    }

    /// The same policy under `default`, or under the allowed mode that stands in for it.
    #[must_use]
    pub fn with_default_mode(self, default: Mode) -> Self {
        Self {
            mode: self.allowed_modes.in_place_of_default(default),
            wanted_mode: default,
            ..self
        }
    }

    /// The modes that the administrator allows.
    pub fn allowed_modes(&self) -> &AllowedModes {
        &self.allowed_modes
    }

    /// The mode that was asked for, if the administrator's `modes` put another in its place.
    pub fn overruled_mode(&self) -> Option<Mode> {
        (self.wanted_mode != self.mode).then_some(self.wanted_mode)
    }

    /// Whether the mode that was asked for is stricter than every allowed one. Every call is then denied, since
    /// a looser mode would let calls pass that the user wants to be asked about.
    pub fn has_forbidden_mode(&self) -> bool {
        !self.allowed_modes.0.contains(&self.mode)
    }
}
