//! The text of `policy.toml`. Anything unknown is an error, since a misspelt `deny` must not pass calls.

use std::{collections::BTreeMap, num::NonZeroU32, path::PathBuf, time::Duration};

use serde::{Deserialize, de::DeserializeOwned};
use toml::Spanned;

use crate::{
    effect::Effect,
    mode::Mode,
    place::{Place, Reach},
    policy::Policy,
    rule::{Rule, Unused},
    rule_entry::{RuleContext, RuleEntry, RuleMistake},
};

/// Why a policy cannot be used. Every call must then be refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{message}", line.map(|line| format!("line {line}: ")).unwrap_or_default())]
#[non_exhaustive]
pub struct PolicyError {
    /// The line at fault, from 1.
    pub line: Option<usize>,
    /// What is wrong.
    pub message: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Worktrees {
    Ask,
    Share,
}

pub(crate) type RuleList = Option<Vec<Spanned<RuleEntry>>>;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Section {
    version: Option<Spanned<u32>>,
    mode: Option<Mode>,
    timeout_seconds: Option<NonZeroU32>,
    ask_in_client: Option<bool>,
    worktrees: Option<Spanned<Worktrees>>,
    allow: RuleList,
    ask: RuleList,
    deny: RuleList,
    servers: Option<Vec<String>>,
    #[serde(default)]
    agents: BTreeMap<Spanned<String>, Section>,
}

/// Something that parses, but cannot be what the author meant.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Mistake {
    #[error("this mcpgate knows only `version = 1`")]
    UnknownVersion,
    #[error("`worktrees` holds for every agent; move it above the first [agents.NAME]")]
    AgentWorktrees,
    #[error("an agent cannot have agents")]
    NestedAgents,
    #[error(
        "`modes` is empty, so no call could pass; list a mode such as \"default\", or remove the key"
    )]
    NoModes,
}

pub(crate) fn unknown_version(version: Option<&Spanned<u32>>) -> Option<Spanned<Mistake>> {
    let unknown = version.filter(|version| *version.get_ref() != 1)?;
    Some(Spanned::new(unknown.span(), Mistake::UnknownVersion))
}

/// The text of a policy, with where its lines end.
pub(crate) struct PolicyText<'a> {
    text: &'a str,
    line_feeds: Vec<usize>,
}

impl<'a> PolicyText<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        let text = text.trim_start_matches('\u{feff}');
        let line_feeds = text.match_indices('\n').map(|(at, _)| at).collect();
        Self { text, line_feeds }
    }

    fn line_of(&self, offset: usize) -> usize {
        self.line_feeds.partition_point(|at| *at < offset) + 1
    }

    pub(crate) fn parse<T: DeserializeOwned>(&self) -> Result<T, PolicyError> {
        toml::from_str(self.text).map_err(|error| PolicyError {
            line: error.span().map(|span| self.line_of(span.start)),
            message: explained(&error, self.text),
        })
    }

    pub(crate) fn error(&self, mistake: &Spanned<Mistake>) -> PolicyError {
        PolicyError {
            line: Some(self.line_of(mistake.span().start)),
            message: mistake.get_ref().to_string(),
        }
    }
}

/// Turns the lists of one file into rules.
pub(crate) struct RuleReader<'a, Covers> {
    pub(crate) text: &'a PolicyText<'a>,
    pub(crate) place: &'a Place,
    pub(crate) covers: Covers,
}

impl<Covers: FnMut(&str, Reach) -> Option<Vec<PathBuf>>> RuleReader<'_, Covers> {
    pub(crate) fn read(
        &mut self,
        list: RuleList,
        effect: Effect,
        reach: Reach,
        left_out: Option<Unused>,
    ) -> Result<Vec<Rule>, PolicyError> {
        let mut rules = Vec::new();
        for entry in list.unwrap_or_default() {
            let line = self.text.line_of(entry.span().start);
            let at_line = |mistake: RuleMistake| PolicyError {
                line: Some(line),
                message: mistake.to_string(),
            };
            let entry = entry.into_inner();
            entry.check_project().map_err(at_line)?;
            let named_projects = match &entry.project {
                Some(project) if left_out.is_none() => (self.covers)(project, reach),
                Some(_) | None => Some(Vec::new()),
            };
            let elsewhere = named_projects.is_none().then_some(Unused::OtherProject);
            let context = RuleContext {
                effect,
                line,
                place: self.place,
                named_projects: named_projects.unwrap_or_default(),
            };
            let mut rule = entry.into_rule(&context).map_err(at_line)?;
            rule.left_out = left_out.or(elsewhere);
            rules.push(rule);
        }
        Ok(rules)
    }
}

impl Section {
    fn first_mistake(&self) -> Option<Spanned<Mistake>> {
        if let Some(mistake) = unknown_version(self.version.as_ref()) {
            return Some(mistake);
        }
        for agent in self.agents.values() {
            if let Some(name) = agent.agents.keys().next() {
                return Some(Spanned::new(name.span(), Mistake::NestedAgents));
            }
            if let Some(worktrees) = &agent.worktrees {
                return Some(Spanned::new(worktrees.span(), Mistake::AgentWorktrees));
            }
        }
        self.agents.values().find_map(Self::first_mistake)
    }

    /// Takes out every list of the file in the order in which they win, with why it is not `own`'s, if so.
    fn take_lists(&mut self, own: &mut Self) -> Vec<(Effect, RuleList, Option<Unused>)> {
        let replaced_by = |list: &RuleList| list.is_some().then_some(Unused::ReplacedByAgent);
        let mut lists = vec![
            (Effect::Deny, self.deny.take(), None),
            (Effect::Deny, own.deny.take(), None),
            (Effect::Ask, self.ask.take(), replaced_by(&own.ask)),
            (Effect::Ask, own.ask.take(), None),
            (Effect::Allow, self.allow.take(), replaced_by(&own.allow)),
            (Effect::Allow, own.allow.take(), None),
        ];
        for other in self.agents.values_mut() {
            let left_out = Some(Unused::OtherAgent);
            lists.push((Effect::Deny, other.deny.take(), left_out));
            lists.push((Effect::Ask, other.ask.take(), left_out));
            lists.push((Effect::Allow, other.allow.take(), left_out));
        }
        lists
    }
}

impl Policy {
    /// Reads a policy for `agent`, whose keys replace the top-level ones. Its `deny` only adds.
    ///
    /// `is_this_project` says whether a rule's `project` is the one in which the calls are made. It gets the
    /// text as written, and a rule for which it says no is left out, a `deny` too. So it must itself know of any `*`,
    /// subfolders and worktrees. No `under` can be judged without [`parse_at`](Self::parse_at).
    pub fn parse(
        text: &str,
        agent: Option<&str>,
        is_this_project: impl Fn(&str) -> bool,
    ) -> Result<Self, PolicyError> {
        let covers = |project: &str, _| is_this_project(project).then(Vec::new);
        Self::parse_at(text, agent, Place::default(), covers)
    }

    /// Reads a policy for `agent`'s calls at `place`.
    ///
    /// `covers` gives `None` if a rule's `project` does not reach this one, and otherwise the folders through which
    /// it does. In a `deny` or an `ask`, `./` stands for those too.
    pub fn parse_at(
        text: &str,
        agent: Option<&str>,
        place: Place,
        covers: impl FnMut(&str, Reach) -> Option<Vec<PathBuf>>,
    ) -> Result<Self, PolicyError> {
        let text = PolicyText::new(text);
        let mut top: Section = text.parse()?;
        if let Some(mistake) = top.first_mistake() {
            return Err(text.error(&mistake));
        }
        let mut own = match agent {
            Some(name) => top.agents.remove(name).ok_or_else(|| PolicyError {
                line: None,
                message: format!("there is no [agents.{name}]"),
            })?,
            None => Section::default(),
        };

        let shares_worktrees =
            top.worktrees.take().map(Spanned::into_inner) == Some(Worktrees::Share);
        let mut reader = RuleReader {
            text: &text,
            place: &place,
            covers,
        };
        let mut rules = Vec::new();
        for (effect, list, left_out) in top.take_lists(&mut own) {
            let reach = match effect {
                Effect::Deny | Effect::Ask => Reach::SubfoldersAndWorktrees,
                Effect::Allow if shares_worktrees => Reach::SharedWorktrees,
                Effect::Allow => Reach::Exact,
            };
            rules.extend(reader.read(list, effect, reach, left_out)?);
        }
        let default = Self::default();
        let timeout = match own.timeout_seconds.or(top.timeout_seconds) {
            Some(seconds) => Duration::from_secs(seconds.get().into()),
            None => default.timeout,
        };
        let named_mode = own.mode.or(top.mode);
        let mode = named_mode.unwrap_or(default.mode);
        Ok(Self {
            mode,
            wanted_mode: mode,
            allowed_modes: default.allowed_modes,
            names_mode: named_mode.is_some(),
            timeout,
            ask_in_client: own
                .ask_in_client
                .or(top.ask_in_client)
                .unwrap_or(default.ask_in_client),
            rules,
            shares_worktrees,
            place,
            servers: own.servers.or(top.servers),
        })
    }
}

/// The parser's message, with what to write for the two slips that people make most in a policy.
fn explained(error: &toml::de::Error, text: &str) -> String {
    let message = error.message();
    match error.span().and_then(|span| text.get(span)) {
        Some(key) if message == "duplicate key" => {
            format!("`{key:.40}` is set twice; write it once, with all of its rules in one list")
        }
        _ if message.contains("escape") => {
            format!("{message}; put text that has a backslash in single quotes")
        }
        _ => message.into(),
    }
}
