//! One rule of a policy, and which calls it is about.

use std::fmt;

use mcpgate_text::Digest;

use crate::{
    call::Target,
    condition::Condition,
    effect::Effect,
    matcher::{Folder, Matcher},
    pattern::Pattern,
};

/// Why a rule of the file is not one of this agent's in this project.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unused {
    /// Its `project` does not cover this one.
    OtherProject,
    /// It is in another agent's section.
    OtherAgent,
    /// It is in a top-level list that the agent's own list replaces.
    ReplacedByAgent,
    /// It is an `allow`, and the mode with this name has no use for those.
    Mode(&'static str),
}

impl fmt::Display for Unused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OtherProject => f.write_str("it is for another project"),
            Self::OtherAgent => f.write_str("it is for another agent"),
            Self::ReplacedByAgent => f.write_str("the agent's own list replaces it"),
            Self::Mode(mode) => write!(f, "mode {mode} does not use `allow` rules"),
        }
    }
}

/// An entry of `allow`, `ask` or `deny`.
#[derive(Clone, Debug)]
pub struct Rule {
    pub(crate) effect: Effect,
    pub(crate) line: usize,
    pub(crate) servers: Vec<Pattern>,
    pub(crate) tools: Vec<Pattern>,
    /// It is the same for two rules that cover the same targets in the same way.
    pub(crate) coverage: Digest,
    pub(crate) project: Option<String>,
    pub(crate) conditions: Vec<Condition>,
    pub(crate) left_out: Option<Unused>,
    pub(crate) is_administrators: bool,
}

fn covers(patterns: &[Pattern], name: &str) -> bool {
    patterns.is_empty() || patterns.iter().any(|pattern| pattern.matches(name))
}

impl Rule {
    /// The list that it is in.
    pub fn effect(&self) -> Effect {
        self.effect
    }

    /// The line on which it starts, from 1.
    pub fn line(&self) -> usize {
        self.line
    }

    /// Whether it is in the administrator's file.
    pub fn is_administrators(&self) -> bool {
        self.is_administrators
    }

    /// Its `server` patterns. With none, it covers every server.
    pub fn servers(&self) -> Vec<String> {
        self.servers.iter().map(Pattern::text).collect()
    }

    /// Its `tool` patterns. With none, it covers every tool.
    pub fn tools(&self) -> Vec<String> {
        self.tools.iter().map(Pattern::text).collect()
    }

    /// Its `project`, as written.
    pub fn project(&self) -> Option<&str> {
        self.project.as_deref()
    }

    /// Whether it has `args`.
    pub fn has_arguments(&self) -> bool {
        !self.conditions.is_empty()
    }

    /// The fields in its `args`, with a dot before each nested name.
    pub fn argument_names(&self) -> Vec<&str> {
        self.conditions
            .iter()
            .map(|condition| condition.field.as_str())
            .collect()
    }

    /// Each of its regular expressions as written, after the field that it is for.
    pub fn expressions(&self) -> Vec<(&str, &str)> {
        let mut found = Vec::new();
        for Condition { field, matchers } in &self.conditions {
            for matcher in matchers {
                if let Matcher::Matches(all) = matcher {
                    found.extend(
                        all.iter()
                            .map(|one| (field.as_str(), one.as_written.as_str())),
                    );
                }
            }
        }
        found
    }

    /// The fields that must be `under` a folder.
    pub fn path_arguments(&self) -> Vec<&str> {
        let is_under = |matcher: &Matcher| matches!(matcher, Matcher::Under(_));
        self.conditions
            .iter()
            .filter(|condition| condition.matchers.iter().any(is_under))
            .map(|condition| condition.field.as_str())
            .collect()
    }

    pub(crate) fn folders_mut(&mut self) -> impl Iterator<Item = &mut Folder> {
        self.conditions
            .iter_mut()
            .flat_map(|condition| &mut condition.matchers)
            .flat_map(|matcher| match matcher {
                Matcher::Under(folders) => folders.as_mut_slice(),
                Matcher::Is(_) | Matcher::Matches(_) | Matcher::Host(_) => &mut [],
            })
    }

    /// Whether its `server` matches `name`.
    pub fn covers_server(&self, name: &str) -> bool {
        covers(&self.servers, name)
    }

    /// Whether its `tool` matches `name`.
    pub fn covers_tool(&self, name: &str) -> bool {
        covers(&self.tools, name)
    }

    pub(crate) fn covers(&self, target: &Target) -> bool {
        // The original name may now be another server's, so a rule for it restricts but never allows.
        let restricts_original = || {
            let original = target.original_name.as_deref();
            self.effect.restricts() && original.is_some_and(|name| self.covers_server(name))
        };
        (self.covers_server(&target.server) || restricts_original())
            && self.covers_tool(&target.tool)
    }
}
