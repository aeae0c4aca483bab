//! `mcpgate suggest`

mod advice;
mod history;

use std::io;

use clap::Args;
use mcpgate_broker::{Effect, Ground, Source};
use mcpgate_host::{Inspection, ListedTool};
use serde::Serialize;
use serde_json::json;

use self::{
    advice::{Advice, advise, example_conditions},
    history::History,
};
use crate::{
    error::{CommandError, CommandResult},
    options::SharedOptions,
    output::{self, BOLD, DIM, Output, WARNING},
    policy::{
        edit::{EditOptions, EditOutcome, PolicyEditor, allow_command},
        tools::{PolicyServer, server_names},
    },
};

#[derive(Args)]
pub(crate) struct Suggest {
    #[command(flatten)]
    edit: EditOptions,
}

/// What is suggested for one server.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Suggestion {
    name: String,
    gated: bool,
    /// The tools of the user's own server that need no rule, since the mode lets them pass.
    by_mode: Vec<String>,
    by_hint: Vec<String>,
    by_name: Vec<String>,
    /// The tools that will be in `by_name` once they have run.
    not_run_yet: Vec<String>,
    /// The tools that were called, and go on asking.
    kept: Vec<KeptTool>,
    /// Why its tools are not known.
    error: Option<String>,
}

#[derive(Serialize)]
struct KeptTool {
    tool: String,
    calls: usize,
    reason: &'static str,
    /// An example of a command that lets some of its calls pass.
    command: Option<String>,
}

impl Suggest {
    pub(crate) fn run(self, shared: &SharedOptions) -> CommandResult {
        let mut gate = shared.gate()?;
        let state = gate.state();
        let context = gate.context();
        let editor = PolicyEditor::open(context, &state, &self.edit)?;
        let history = History::read(context, state.project())?;
        let policy = self.edit.policy();
        let out = &mut Output::beside_json(shared.json);

        let mut suggestions = Vec::new();
        let mut rules = Vec::new();
        for name in server_names(context) {
            let suggested =
                PolicyServer::find(context, &policy, "suggest", &name).and_then(|server| {
                    let server = server.with_mode_written();
                    let suggestion = Suggestion::of(&server, &history)?;
                    let tools = suggestion.tools_for_rule();
                    if !tools.is_empty() {
                        rules.push(editor.rule(&server, &tools, false)?);
                    }
                    Ok(suggestion)
                });
            let suggestion = suggested.unwrap_or_else(|error| Suggestion {
                name,
                error: error.message().map(Into::into),
                ..Suggestion::default()
            });
            suggestion.print(out)?;
            suggestions.push(suggestion);
        }

        let needs_mode = suggestions.iter().any(|server| !server.by_mode.is_empty());
        let outcome = if rules.is_empty() && !needs_mode {
            EditOutcome::Unchanged
        } else {
            editor.add(&rules, out)?
        };
        if outcome == EditOutcome::Unchanged {
            out.line("There is no rule to suggest.")?;
        }
        if shared.json {
            output::json(&json!({
                "file": editor.file.to_string_lossy(),
                "outcome": outcome.as_str(),
                "rules": rules,
                "servers": suggestions,
            }))?;
        }
        CommandError::if_problem_found(outcome == EditOutcome::Declined)
    }
}

fn example_command(server: &PolicyServer, tool: &ListedTool) -> Option<String> {
    let conditions = example_conditions(tool);
    if conditions.is_empty() {
        return None;
    }
    let agent = server.options.agent.as_deref();
    Some(allow_command(server.name(), &tool.name, &conditions, agent))
}

impl Suggestion {
    fn of(server: &PolicyServer, history: &History) -> CommandResult<Self> {
        let tools = server.tools()?;
        let inspection = Inspection::read(&server.options);
        let policy = inspection.policy().map_err(CommandError::problem)?;
        let mut suggestion = Self {
            name: server.name().into(),
            gated: server.server.requires_approval(),
            ..Self::default()
        };
        for tool in &tools {
            let Ok((target, ruling)) = &tool.ruled else {
                continue;
            };
            if ruling.ground == Ground::ReadOnly && !policy.names_mode() {
                suggestion.by_mode.push(tool.name.clone());
            }
            // Whatever a rule decides, the user has decided. A blanket rule would undo one on arguments.
            let asks_by_mode = ruling.effect == Effect::Ask && ruling.ground.mode().is_some();
            let argument_rules = policy.argument_rules(target, Source::Model);
            if !asks_by_mode
                || argument_rules
                    .iter()
                    .any(|rule| rule.effect() == Effect::Allow)
            {
                continue;
            }
            let calls = history.of(server.name(), &tool.name);
            match advise(tool, calls) {
                Advice::AllowAsHinted => suggestion.by_hint.push(tool.name.clone()),
                Advice::AllowAsNamed => suggestion.by_name.push(tool.name.clone()),
                Advice::AllowOnceRun => suggestion.not_run_yet.push(tool.name.clone()),
                Advice::Keep(_) if calls.total() == 0 => {}
                Advice::Keep(reason) => suggestion.kept.push(KeptTool {
                    tool: tool.name.clone(),
                    calls: calls.total(),
                    reason,
                    command: example_command(server, tool),
                }),
            }
        }
        Ok(suggestion)
    }

    fn tools_for_rule(&self) -> Vec<&str> {
        self.by_hint
            .iter()
            .chain(&self.by_name)
            .map(String::as_str)
            .collect()
    }

    fn print(&self, out: &mut Output) -> io::Result<()> {
        let groups = [
            (
                &self.by_mode,
                "It marks these read-only, so they pass once the policy has a mode",
            ),
            (
                &self.by_hint,
                "It marks these read-only. It is a repository's server, so that is only its own claim",
            ),
            (
                &self.by_name,
                "These have no hint, but their names say that they read, and they have run and were never denied",
            ),
            (
                &self.not_run_yet,
                "These have no hint, and only their names say that they read. They are suggested once they have run here",
            ),
        ];
        if groups.iter().all(|(tools, _)| tools.is_empty())
            && self.kept.is_empty()
            && self.error.is_none()
        {
            return Ok(());
        }
        out.styled(BOLD, &self.name)?;
        if let Some(error) = &self.error {
            out.block(WARNING, error)?;
        }
        for (tools, why) in groups {
            if !tools.is_empty() {
                out.line(format!("  {why}:"))?;
                out.line(format!("    {}", tools.join(", ")))?;
            }
        }
        for KeptTool {
            tool,
            calls,
            reason,
            command,
        } in &self.kept
        {
            let plural = if *calls == 1 { "" } else { "s" };
            out.line(format!(
                "  {tool} ({calls} call{plural}) goes on asking, since {reason}."
            ))?;
            if let Some(command) = command {
                out.styled(DIM, format!("    To let some calls pass, adapt: {command}"))?;
            }
        }
        out.line("")
    }
}
