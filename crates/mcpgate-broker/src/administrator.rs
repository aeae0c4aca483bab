//! The administrator's rules and modes, which hold whatever the user's policy says.

use std::path::PathBuf;

use serde::{Deserialize, de::IgnoredAny};
use toml::Spanned;

use crate::{
    effect::Effect,
    mode::{AllowedModes, Mode},
    place::{Place, Reach},
    policy::Policy,
    policy_file::{Mistake, PolicyError, PolicyText, RuleList, RuleReader, unknown_version},
    rule::Rule,
};

/// Where the administrator's policy is, as rulings name it.
pub const ADMINISTRATOR_FILE: &str = "/etc/mcpgate/policy.toml";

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

/// The `deny`, `ask` and `modes` of the administrator's file. The default restricts nothing.
#[derive(Clone, Debug, Default)]
pub struct AdministratorRules {
    rules: Vec<Rule>,
    modes: AllowedModes,
}

impl AdministratorRules {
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
        let modes = match keys.modes {
            Some(listed) => AllowedModes::of(listed.get_ref())
                .ok_or_else(|| text.error(&Spanned::new(listed.span(), Mistake::NoModes)))?,
            None => AllowedModes::default(),
        };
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
    pub fn restricted_by(mut self, administrator: AdministratorRules) -> Self {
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
        !self.allowed_modes.as_slice().contains(&self.mode)
    }
}
