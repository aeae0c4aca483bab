//! The modes, and which of them the administrator allows.

use std::str::FromStr;

/// What passes without asking.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Mode {
    /// Nothing.
    #[default]
    Default,
    /// What `allow` matches, and the read-only tools of the user's own servers.
    AutoApprove,
    /// Everything.
    FullAccess,
    /// A model's call that the client's own permission system has let pass. Any other call is treated as in
    /// [`AutoApprove`](Self::AutoApprove).
    Client,
}

impl Mode {
    /// The mode's name in a policy.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Default => "default",
            Self::AutoApprove => "auto_approve",
            Self::FullAccess => "full_access",
            Self::Client => "client",
        }
    }

    /// Whether `allow` rules count in it.
    pub fn honours_allow_rules(self) -> bool {
        match self {
            Self::AutoApprove | Self::Client => true,
            Self::Default | Self::FullAccess => false,
        }
    }
}

impl FromStr for Mode {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        [
            Self::Default,
            Self::Client,
            Self::AutoApprove,
            Self::FullAccess,
        ]
        .into_iter()
        .find(|mode| mode.as_str() == name)
        .ok_or("the modes are default, client, auto_approve and full_access")
    }
}

/// Each mode lets pass all that those before it do.
const STRICTEST_FIRST: [Mode; 4] = [
    Mode::Default,
    Mode::AutoApprove,
    Mode::Client,
    Mode::FullAccess,
];

/// The modes that the administrator allows. There is at least one, and by default all are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AllowedModes(Vec<Mode>);

impl Default for AllowedModes {
    fn default() -> Self {
        Self(STRICTEST_FIRST.into())
    }
}

impl AllowedModes {
    /// `None` if `listed` is empty.
    pub(crate) fn of(listed: &[Mode]) -> Option<Self> {
        let mut modes = Vec::from(STRICTEST_FIRST);
        modes.retain(|mode| listed.contains(mode));
        (!modes.is_empty()).then_some(Self(modes))
    }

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
