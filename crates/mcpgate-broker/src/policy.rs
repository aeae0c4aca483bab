//! The agent's policy: which calls pass, which ask and which are denied.

use std::{
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use crate::{
    effect::Effect,
    mode::{AllowedModes, Mode},
    place::{Place, resolve_by_names},
    rule::{Rule, Unused},
};

/// One agent's policy in one project. The default asks for every call.
#[derive(Clone, Debug)]
pub struct Policy {
    pub(crate) mode: Mode,
    /// The mode before the administrator's `modes` had their say.
    pub(crate) wanted_mode: Mode,
    pub(crate) allowed_modes: AllowedModes,
    pub(crate) names_mode: bool,
    pub(crate) timeout: Duration,
    pub(crate) ask_in_client: bool,
    /// Deny rules, then ask, then allow, which is the order in which they win.
    pub(crate) rules: Vec<Rule>,
    pub(crate) shares_worktrees: bool,
    pub(crate) place: Place,
    pub(crate) servers: Option<Vec<String>>,
}

impl Default for Policy {
    fn default() -> Self {
        let timeout = Duration::from_secs(120);
        Self {
            mode: Mode::Default,
            wanted_mode: Mode::Default,
            allowed_modes: AllowedModes::default(),
            names_mode: false,
            timeout,
            ask_in_client: true,
            rules: Vec::new(),
            shares_worktrees: false,
            place: Place::default(),
            servers: None,
        }
    }
}

impl Policy {
    /// The same rules under another mode, or under the nearest stricter one that the administrator allows.
    pub fn with_mode(self, mode: Mode) -> Self {
        Self {
            mode: self.allowed_modes.at_most(mode).unwrap_or(mode),
            wanted_mode: mode,
            ..self
        }
    }

    /// The same rules, with no server left out by the agent's `servers`.
    pub fn with_every_server(self) -> Self {
        let servers = None;
        Self { servers, ..self }
    }

    /// The same rules, with the links on the way to the project and to each `under` folder followed once, now.
    ///
    /// Rule with it only when you have just made sure that every answer of `read_link` still holds. A folder is still
    /// followed for each call if `read_link` fails for it, or if the call's own path has a link.
    #[must_use]
    pub fn with_watched_folders(
        mut self,
        mut read_link: impl FnMut(&Path) -> io::Result<Option<PathBuf>>,
    ) -> Self {
        let project = self.place.project.as_deref();
        self.place.watched_project =
            project.and_then(|project| resolve_by_names(project, &mut read_link));
        for rule in self.rules.iter_mut().filter(|rule| rule.left_out.is_none()) {
            for folder in rule.folders_mut() {
                folder.watch(&mut read_link);
            }
        }
        self
    }

    /// The mode.
    pub fn mode(&self) -> Mode {
        self.mode
    }

    /// Whether the policy's text names a mode for this agent.
    pub fn names_mode(&self) -> bool {
        self.names_mode
    }

    /// Whether it says `worktrees = "share"`.
    pub fn shares_worktrees(&self) -> bool {
        self.shares_worktrees
    }

    /// Every rule of the file, those for other agents and projects too, and any of the administrator's.
    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    /// Why `rule` decides no call of this agent in this project, if so.
    pub fn why_unused(&self, rule: &Rule) -> Option<Unused> {
        let is_ignored = rule.effect == Effect::Allow && !self.mode.honours_allow_rules();
        rule.left_out
            .or(is_ignored.then_some(Unused::Mode(self.mode.as_str())))
    }

    pub(crate) fn used_rules(&self) -> impl Iterator<Item = &Rule> {
        self.rules.iter().filter(|rule| rule.left_out.is_none())
    }

    /// The `tool` patterns of each `ask` rule that covers `server`. A rule that names no tool gives `*`.
    pub fn asked_tool_patterns(&self, server: &str) -> Vec<String> {
        self.patterns_of_ask_rules(server, |_| true)
    }

    /// As [`asked_tool_patterns`](Self::asked_tool_patterns), but without the rules that have `args`.
    pub fn always_asked_tool_patterns(&self, server: &str) -> Vec<String> {
        self.patterns_of_ask_rules(server, |rule| !rule.has_arguments())
    }

    fn patterns_of_ask_rules(&self, server: &str, counts: fn(&Rule) -> bool) -> Vec<String> {
        let mut patterns = Vec::new();
        for rule in self.used_rules() {
            if rule.effect == Effect::Ask && rule.covers_server(server) && counts(rule) {
                if rule.tools.is_empty() {
                    patterns.push("*".into());
                }
                patterns.extend(rule.tools());
            }
        }
        patterns
    }

    /// How long a request waits for an answer.
    pub fn timeout(&self) -> Duration {
        self.timeout
    }

    /// Whether the client's own dialog may be used.
    pub fn asks_in_client(&self) -> bool {
        self.ask_in_client
    }

    /// Whether `server` exists for this agent.
    pub fn selects(&self, server: &str) -> bool {
        self.servers
            .as_ref()
            .is_none_or(|selected| selected.iter().any(|name| name == server))
    }
}
