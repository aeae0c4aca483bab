//! A rule that gives some of a tool's calls another effect than the rest.

use std::fmt;

use mcpgate_broker::{ADMINISTRATOR_FILE, Policy, Rule, Source, Target};
use serde::Serialize;

#[derive(Serialize)]
pub(crate) struct ArgumentRule {
    effect: &'static str,
    line: usize,
    /// The administrator's file, if the rule is in that.
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<&'static str>,
    arguments: Vec<String>,
    /// How it reads its arguments, where people expect something else.
    #[serde(skip)]
    pub(crate) reminders: Vec<String>,
}

fn reminders(rule: &Rule) -> Vec<String> {
    let paths = rule.path_arguments().into_iter();
    let paths = paths.map(|name| format!("{name} must be an absolute path in the rule's folder, once the symlinks of both are resolved"));
    let texts = rule.expressions().into_iter();
    let texts = texts.map(|(name, expression)| format!("`{expression}` must match all of {name}"));
    paths.chain(texts).collect()
}

impl ArgumentRule {
    pub(crate) fn is_administrators(&self) -> bool {
        self.file.is_some()
    }

    pub(crate) fn all_for(policy: &Policy, target: &Target) -> Vec<Self> {
        let rules = policy.argument_rules(target, Source::Model).into_iter();
        rules
            .map(|rule| Self {
                effect: rule.effect().as_str(),
                line: rule.line(),
                file: rule.is_administrators().then_some(ADMINISTRATOR_FILE),
                arguments: rule.argument_names().into_iter().map(Into::into).collect(),
                reminders: reminders(rule),
            })
            .collect()
    }
}

impl fmt::Display for ArgumentRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let arguments = self.arguments.join(" and ");
        let file = self
            .file
            .map(|file| format!(" of {file}"))
            .unwrap_or_default();
        write!(
            f,
            "the {} rule on line {}{file} depends on {arguments}",
            self.effect, self.line
        )
    }
}
