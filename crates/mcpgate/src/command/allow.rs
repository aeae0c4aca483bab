//! `mcpgate allow`

mod conditions;

use clap::Args;
use mcpgate_broker::{Effect, Ground, Ruling};
use mcpgate_host::{Inspection, ListedTool};
use mcpgate_text::{command_line, visible};
use serde_json::json;
use wildmatch::WildMatch;

use self::conditions::Conditions;
use crate::{
    error::{CommandError, CommandResult},
    options::SharedOptions,
    output::{self, Output, WARNING},
    policy::{
        argument_rule::ArgumentRule,
        edit::{EditOptions, EditOutcome, PolicyEditor},
        tools::PolicyServer,
    },
    spelling::did_you_mean,
};

#[derive(Args)]
pub(crate) struct Allow {
    /// The server's name
    server: String,
    /// The tools' names, as their server gives them; * and ? are wildcards
    #[arg(required = true, value_name = "TOOL")]
    tools: Vec<String>,
    /// Only in this project, as a rule for a repository's server always is
    #[arg(long)]
    here: bool,
    #[command(flatten)]
    edit: EditOptions,
    #[command(flatten)]
    conditions: Conditions,
}

/// What a new rule would do for one tool.
enum Use {
    Useful,
    /// Every call passes without it, for this reason.
    Passes(String),
    /// This beats it.
    Overruled(String),
}

impl Use {
    fn for_tool(tool: &ListedTool) -> Self {
        let (target, ruling) = match &tool.ruled {
            Ok(ruled) => ruled,
            Err(refusal) => return Self::Overruled(refusal.text_for_user()),
        };
        let ground = ruling.ground.describe(target);
        match ruling.effect {
            // An allow of one client's does not hold for the others.
            Effect::Allow if matches!(ruling.ground, Ground::ClientRule(_)) => Self::Useful,
            Effect::Ask if ruling.ground.mode().is_some() => Self::Useful,
            Effect::Allow => Self::Passes(format!(
                "every call of {} passes by the {ground}",
                tool.name
            )),
            Effect::Ask => {
                Self::Overruled(format!("{} would still ask, by the {ground}", tool.name))
            }
            Effect::Deny => Self::Overruled(format!(
                "{} would still be denied, by the {ground}",
                tool.name
            )),
        }
    }
}

fn named_by<'a>(pattern: &str, tools: &'a [ListedTool]) -> Vec<&'a ListedTool> {
    let pattern = WildMatch::new(pattern);
    tools
        .iter()
        .filter(|tool| pattern.matches(&tool.name))
        .collect()
}

/// Names the administrator's rules that go on deciding some calls of `tools`.
fn note_administrators_rules(
    server: &PolicyServer,
    tools: &[&ListedTool],
    out: &mut Output,
) -> CommandResult {
    let inspection = Inspection::read(&server.options);
    let policy = inspection.policy().map_err(CommandError::problem)?;
    for (target, _) in tools.iter().flat_map(|tool| &tool.ruled) {
        for rule in ArgumentRule::all_for(policy, target) {
            if rule.is_administrators() {
                out.line(format!(
                    "Note: for {}, {rule}, and wins where it holds.",
                    target.tool
                ))?;
            }
        }
    }
    Ok(())
}

impl Allow {
    pub(crate) fn run(self, shared: &SharedOptions) -> CommandResult {
        let mut gate = shared.gate()?;
        let state = gate.state();
        let editor = PolicyEditor::open(gate.context(), &state, &self.edit)?;
        let server =
            PolicyServer::find(gate.context(), &self.edit.policy(), "allow", &self.server)?
                .with_mode_written();
        let listed = self.listed_tools(&server)?;
        let out = &mut Output::beside_json(shared.json);

        let mut patterns = Vec::new();
        let mut covered = Vec::new();
        for pattern in &self.tools {
            let tools = named_by(pattern, &listed);
            if !patterns.contains(&pattern.as_str()) && self.needs_rule(&tools, &editor, out)? {
                patterns.push(pattern.as_str());
                covered.extend(tools);
            }
        }
        let mut rules = Vec::new();
        if !patterns.is_empty() {
            let mut rule = editor.rule(&server, &patterns, self.here)?;
            if !self.conditions.is_empty() {
                rule["args"] = self.conditions.to_args(&covered)?;
                for doubt in self.conditions.doubts(&covered, state.project()) {
                    out.styled(WARNING, format!("Note: {doubt}."))?;
                }
            }
            note_administrators_rules(&server, &covered, out)?;
            rules.push(rule);
        }

        let outcome = editor.add(&rules, out)?;
        if outcome == EditOutcome::Unchanged {
            out.line("The policy allows that already.")?;
        }
        if shared.json {
            let file = editor.file.to_string_lossy();
            output::json(&json!({"file": file, "outcome": outcome.as_str(), "rules": rules}))?;
        }
        CommandError::if_problem_found(outcome == EditOutcome::Declined)
    }

    /// The server's tools, among which each name or pattern has found one.
    fn listed_tools(&self, server: &PolicyServer) -> CommandResult<Vec<ListedTool>> {
        let unmatched = |listed: &[ListedTool]| {
            self.tools
                .iter()
                .find(|pattern| named_by(pattern, listed).is_empty())
        };
        if let Some(cached) = server.cached_tools()?
            && unmatched(&cached).is_none()
        {
            return Ok(cached);
        }
        let listed = server.fetched_tools()?;
        let Some(pattern) = unmatched(&listed) else {
            return Ok(listed);
        };
        let meant = did_you_mean(pattern, listed.iter().map(|tool| tool.name.as_str()));
        Err(CommandError::Usage(format!(
            "{}\n  see `{}`",
            visible(&format!(
                "{} has no tool named {pattern}{meant}",
                self.server
            )),
            command_line("tools", &self.server)
        )))
    }

    /// Whether the rule changes anything for one of `tools`. It is an error if it can only mislead.
    fn needs_rule(
        &self,
        tools: &[&ListedTool],
        editor: &PolicyEditor<'_>,
        out: &mut Output,
    ) -> CommandResult<bool> {
        let mut is_needed = false;
        let mut notes = Vec::new();
        let mut obstacles = Vec::new();
        for tool in tools {
            match Use::for_tool(tool) {
                Use::Useful => is_needed = true,
                Use::Passes(why) if self.conditions.is_empty() => notes.push(why),
                Use::Passes(why) => obstacles.push(format!("{why}, whatever its arguments")),
                Use::Overruled(why) => obstacles.push(why),
            }
        }
        if let Some(obstacle) = obstacles.first()
            && obstacles.len() == tools.len()
        {
            let is_administrators = |(_, ruling): &(_, Ruling)| ruling.ground.is_administrators();
            let remedy = if tools
                .iter()
                .flat_map(|tool| &tool.ruled)
                .any(is_administrators)
            {
                "only an administrator can change that".into()
            } else {
                format!("change that first; the policy is {}", editor.file.display())
            };
            return Err(CommandError::Problem(format!(
                "the rule would do nothing, so it was not written: {}\n  {remedy}",
                visible(obstacle)
            )));
        }
        for note in obstacles.iter().chain(&notes) {
            out.line(format!("Note: {note}."))?;
        }
        Ok(is_needed)
    }
}
