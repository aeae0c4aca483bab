//! `mcpgate reject` and `mcpgate reset`

use std::path::Path;

use clap::Args;
use mcpgate_gate::Gate;
use mcpgate_host::decisions;
use mcpgate_text::command_line;
use serde_json::json;

use crate::{
    error::CommandResult,
    lookup::find_server,
    options::SharedOptions,
    output::{self, Output},
};

#[derive(Args)]
pub(crate) struct Reject {
    /// The server's name
    #[arg(required_unless_present = "workspace")]
    name: Option<String>,
    /// Refuse the workspace, so that `run` starts clients without it and stops asking
    #[arg(long, conflicts_with = "name")]
    workspace: bool,
    /// Accepted for piagent-mcp's sake; rejecting never asks
    #[arg(long, short, alias = "force", hide = true)]
    yes: bool,
}

fn reject_workspace(gate: &mut Gate, as_json: bool) -> CommandResult {
    decisions::reject_workspace(gate, "cli")?;
    if as_json {
        let workspace = gate.workspace();
        output::json(&json!({
            "project": workspace.project().map(Path::to_string_lossy),
            "rejected": [],
            "workspace": workspace.to_json(),
        }))?;
    } else {
        Output::stdout().line("Rejected the workspace. It stays so through edits, until `mcpgate approve --workspace`.")?;
    }
    Ok(())
}

impl Reject {
    pub(crate) fn run(self, shared: &SharedOptions) -> CommandResult {
        let mut gate = shared.gate()?;
        let Some(name) = &self.name else {
            return reject_workspace(&mut gate, shared.json);
        };
        let state = gate.state_with_client_servers();
        let server = find_server(&state, name, shared.scope)?;
        decisions::reject(&mut gate, server, "cli")?;
        if shared.json {
            let project = state.project().map(Path::to_string_lossy);
            output::json(&json!({"project": project, "rejected": [name]}))?;
        } else if let Some(ban) = server.ban() {
            Output::stdout().line(format!("Rejected {name}. It is also {ban}."))?;
        } else {
            let approve = command_line("approve", name);
            Output::stdout().line(format!(
                "Rejected {name}. It stays so through edits, until `{approve}`."
            ))?;
        }
        Ok(())
    }
}

#[derive(Args)]
pub(crate) struct Reset {
    /// The server's name [default: every server of this project, and its workspace]
    name: Option<String>,
    /// Forget only the decision on the workspace
    #[arg(long, conflicts_with = "name")]
    workspace: bool,
}

impl Reset {
    pub(crate) fn run(self, shared: &SharedOptions) -> CommandResult {
        let mut gate = shared.gate()?;
        let mut names = Vec::new();
        if !self.workspace {
            names = decisions::reset(&mut gate, self.name.as_deref(), "cli")?;
        }
        let workspace_was_reset =
            self.name.is_none() && decisions::reset_workspace(&mut gate, "cli")?;
        if shared.json {
            let state = gate.state();
            return Ok(output::json(&json!({
                "project": state.project().map(Path::to_string_lossy),
                "reset": names,
                "workspaceReset": workspace_was_reset,
            }))?);
        }
        if workspace_was_reset {
            names.push("the workspace".into());
        }
        if names.is_empty() {
            Output::stdout().line("There was no decision to forget.")?;
        } else {
            Output::stdout().line(format!("Forgot the decision on {}.", names.join(", ")))?;
            if !gate.sharing_checkouts().is_empty() {
                Output::stdout().line("This repository's worktrees share their approvals, so those are gone in all of them.")?;
            }
        }
        Ok(())
    }
}
