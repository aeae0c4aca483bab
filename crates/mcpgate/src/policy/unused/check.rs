//! The ways in which one rule can fail to apply.

use std::path::{Path, PathBuf};

use mcpgate_broker::{ADMINISTRATOR_FILE, Effect, Mode, Policy, Rule, Unused};
use mcpgate_host::ListedTool;
use serde::Serialize;
use wildmatch::WildMatch;

use crate::{
    policy::{arguments::is_meant_as_search, known::KnownNames, tools::lacks_argument},
    spelling::{did_you_mean, has_wildcard, nearest},
};

/// A rule, or one of its names, that can never apply.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(crate) struct UnusedRule {
    pub(super) line: usize,
    pub(super) effect: &'static str,
    pub(super) detail: String,
    pub(super) remedy: String,
}

pub(super) struct RuleCheck<'a> {
    pub(super) policy: &'a Policy,
    pub(super) rule: &'a Rule,
    pub(super) known: &'a KnownNames<'a>,
    pub(super) project: Option<&'a Path>,
}

impl RuleCheck<'_> {
    /// `None` for a rule that is not this agent's.
    pub(super) fn findings(&self) -> Option<Vec<UnusedRule>> {
        let mut found = Vec::new();
        match self.policy.why_unused(self.rule) {
            Some(Unused::OtherAgent | Unused::ReplacedByAgent) => return None,
            Some(Unused::OtherProject) => {
                let found = self.missing_project().or_else(|| self.folder_of_projects());
                return Some(found.into_iter().collect());
            }
            // The calls that it allows do pass. Only a limit on arguments promises something untrue.
            Some(Unused::Mode(_))
                if self.policy.mode() == Mode::FullAccess && !self.rule.has_arguments() => {}
            Some(Unused::Mode(_))
                if self.policy.allowed_modes().at_most(Mode::Client) == Some(Mode::Default) =>
            {
                found.push(self.finding(
                    format!("{ADMINISTRATOR_FILE} allows no mode in which `allow` rules count"),
                    "remove the rule, or ask your administrator",
                ))
            }
            Some(Unused::Mode(_))
                if self.policy.mode() == Mode::Default && !self.policy.names_mode() =>
            {
                found.push(self.finding(
                    "the policy names no mode, and in mode default every call asks".into(),
                    "add `mode = \"client\"` at the top of the policy",
                ))
            }
            Some(Unused::Mode(mode)) => found.push(self.finding(
                format!("mode {mode} ignores `allow` rules"),
                "they count in modes client and auto_approve",
            )),
            None => {}
        }
        found.extend(self.unusable_servers());
        found.extend(self.unknown_tools());
        found.extend(self.absent_arguments());
        found.extend(self.searches());
        found.extend(self.shadowing_rule());
        Some(found)
    }

    fn finding(&self, detail: String, remedy: impl Into<String>) -> UnusedRule {
        UnusedRule {
            line: self.rule.line(),
            effect: self.rule.effect().as_str(),
            detail,
            remedy: remedy.into(),
        }
    }

    fn project_path(&self) -> Option<PathBuf> {
        let project = self.rule.project()?;
        Some(match project.strip_prefix("~/") {
            Some(rest) => self.known.context.home().join(rest),
            None => project.into(),
        })
    }

    /// An `allow` for a folder such as `~/src`, which holds this project and is none itself.
    fn folder_of_projects(&self) -> Option<UnusedRule> {
        let folder = self.project_path()?.canonicalize().ok()?;
        let is_project = [".git", ".mcp.json"]
            .iter()
            .any(|mark| folder.join(mark).exists());
        let checkout = self.project?;
        let is_just_above = checkout.parent() == Some(&folder) && checkout.join(".git").exists();
        let written = self.rule.project()?.trim_end_matches('/');
        (is_just_above && !is_project).then(|| {
            self.finding(
                format!("it covers the folder {written} alone, and not the projects in it"),
                format!("for each of those, write `project = \"{written}/*\"`"),
            )
        })
    }

    fn searches(&self) -> Vec<UnusedRule> {
        let mut expressions = self.rule.expressions();
        // An `allow` may well be for one fixed command, and `allow` says so when it writes one.
        expressions.retain(|(argument, expression)| {
            self.rule.effect() != Effect::Allow && is_meant_as_search(argument, expression)
        });
        let finding = |(argument, expression)| {
            self.finding(
                format!(
                    "`{expression}` must match all of {argument}, so it misses one that has more"
                ),
                "to find it anywhere, write `.*(THE EXPRESSION).*`; for a fixed text, use `is`",
            )
        };
        expressions.into_iter().map(finding).collect()
    }

    fn missing_project(&self) -> Option<UnusedRule> {
        let path = self.project_path()?;
        let folder: &Path = path
            .ancestors()
            .find(|folder| !has_wildcard(&folder.to_string_lossy()))?;
        let detail = format!("its project's folder {} does not exist", folder.display());
        (!folder.is_dir()).then(|| self.finding(detail, "correct `project`, or remove the rule"))
    }

    fn unusable_servers(&self) -> Vec<UnusedRule> {
        let here = &self.known.servers;
        let names_project = self.rule.project().is_some();
        let mut found = Vec::new();
        for name in self.rule.servers() {
            if has_wildcard(&name) {
                continue;
            }
            if !self.known.is_here(&name) && !self.known.is_logged(&name) {
                let meant = did_you_mean(&name, here.iter().map(|server| server.name.as_str()));
                found.push(self.finding(
                    format!("no server is named {name}, here or in the audit log{meant}"),
                    "see `mcpgate list`; if the rule is for another project, add `project`",
                ));
            } else if self.rule.effect() == Effect::Allow
                && !names_project
                && here
                    .iter()
                    .any(|server| server.name == name && !server.has_own)
            {
                found.push(self.finding(
                    format!("{name} is a repository's server, and the rule names no project"),
                    "add `project = \"/the/project\"` to it, as `mcpgate allow` does",
                ));
            } else if !self.policy.selects(&name) {
                found.push(self.finding(
                    format!("`servers` leaves {name} out"),
                    "add it there, or remove the rule",
                ));
            }
        }
        found
    }

    /// Every tool of the servers that the rule covers, if all of those are known.
    fn tools_of_servers(&self) -> Option<Vec<&ListedTool>> {
        if !self
            .rule
            .servers()
            .iter()
            .all(|name| self.known.servers.iter().any(|server| server.name == *name))
        {
            return None;
        }
        let mut tools = Vec::new();
        for server in &self.known.servers {
            if self.rule.covers_server(&server.name) {
                tools.extend(server.tools.as_ref()?);
            }
        }
        Some(tools)
    }

    fn unknown_tools(&self) -> Vec<UnusedRule> {
        let Some(tools) = self.tools_of_servers() else {
            return Vec::new();
        };
        let names = || tools.iter().map(|tool| tool.name.as_str());
        let servers = self.rule.servers();
        let mut found = Vec::new();
        // A pattern may wait for tools that are yet to come.
        for name in self.rule.tools() {
            let as_pattern = name.replace(".*", "*");
            let matches_any =
                |pattern: &str| names().any(|known| WildMatch::new(pattern).matches(known));
            if !matches_any(&name) && matches_any(&as_pattern) {
                found.push(self.finding(
                    format!("{name} matches no tool, since `tool` takes no regular expression"),
                    format!("write {as_pattern}"),
                ));
            }
            if has_wildcard(&name) || names().any(|known| known == name) {
                continue;
            }
            // A rule for every server may be meant for one in another project.
            let whose = match &servers[..] {
                [] if nearest(&name, names()).is_none() => continue,
                [] => "any server here".into(),
                named => named.join(" or "),
            };
            let detail = format!(
                "{name} is no tool of {whose}{}",
                did_you_mean(&name, names())
            );
            found.push(self.finding(detail, "see `mcpgate tools --refresh`"));
        }
        found
    }

    fn absent_arguments(&self) -> Vec<UnusedRule> {
        let mut tools = self.tools_of_servers().unwrap_or_default();
        tools.retain(|tool| self.rule.covers_tool(&tool.name));
        let named = self.rule.tools();
        // A rule that names neither may be meant for a server in another project.
        if named.is_empty() && self.rule.servers().is_empty() {
            return Vec::new();
        }
        let mut found = Vec::new();
        for argument in self.rule.argument_names() {
            let lacks = |tool: &&ListedTool| lacks_argument(tool, argument);
            let lacks_everywhere = |name: &str| {
                tools
                    .iter()
                    .filter(|tool| tool.name == name)
                    .all(|tool| lacks(tool).is_some())
            };
            let lacking = if tools.iter().all(|tool| lacks(tool).is_some()) {
                tools.first()
            } else {
                tools
                    .iter()
                    .find(|tool| named.contains(&tool.name) && lacks_everywhere(&tool.name))
            };
            if let Some(detail) = lacking.and_then(lacks) {
                found.push(
                    self.finding(detail, "an absent argument matches nothing: correct `args`"),
                );
            }
        }
        found
    }

    /// A rule without conditions that decides every call which this one matches.
    fn shadowing_rule(&self) -> Option<UnusedRule> {
        let rule = self.rule;
        let wins = |other: &Rule| match (other.effect(), rule.effect()) {
            (Effect::Deny, Effect::Ask | Effect::Allow) | (Effect::Ask, Effect::Allow) => {
                other.project().is_none() || other.project() == rule.project()
            }
            // Only the same project makes the two cover the same repositories' servers.
            (Effect::Allow, Effect::Allow) => {
                rule.has_arguments() && other.project() == rule.project()
            }
            (Effect::Deny | Effect::Ask | Effect::Allow, Effect::Deny)
            | (Effect::Ask | Effect::Allow, Effect::Ask) => false,
        };
        let other = self.policy.rules().iter().find(|other| {
            !other.has_arguments()
                && wins(other)
                && self.policy.why_unused(other).is_none()
                && covers_all(&other.servers(), &rule.servers())
                && covers_all(&other.tools(), &rule.tools())
        })?;
        let detail = format!("the {} decides every call that it matches", other.ground());
        let remedy = if other.is_administrators() {
            "remove this one, or ask your administrator to narrow that rule"
        } else {
            "narrow that rule, or remove this one"
        };
        Some(self.finding(detail, remedy))
    }
}

/// Whether `wide` matches every name that `narrow` does. No patterns match every name.
fn covers_all(wide: &[String], narrow: &[String]) -> bool {
    let covers = |name: &str| {
        wide.iter().any(|pattern| {
            // A `?` stands for one character, and so never for a `*`.
            let is_comparable = !pattern.contains('?') || !name.contains('*');
            pattern == name || (is_comparable && WildMatch::new(pattern).matches(name))
        })
    };
    wide.is_empty() || covers("*") || (!narrow.is_empty() && narrow.iter().all(|name| covers(name)))
}
