//! The review that `run` offers on a terminal before it starts the client.

use mcpgate_gate::{Gate, Workspace, WorkspaceState};

use super::{messages::Messages, notices::Notices};
use crate::{
    command::approve::{self, Approve},
    error::{CommandError, CommandResult},
    notice::waiting_notice,
    options::SharedOptions,
    output::{self, Output},
    workspace::{self, Consent},
};

/// Asks about all that waits, and gives the workspace as it is afterwards.
pub(super) fn offer(
    gate: &mut Gate,
    notices: &Notices,
    messages: &mut Messages,
) -> CommandResult<Workspace> {
    let workspace = gate.workspace_after_saves();
    // The question goes to stderr and the previews to stdout, so the user must see both.
    if !Output::stderr().can_ask() || !Output::stdout().can_ask() {
        return Ok(workspace);
    }
    match ask(gate, &workspace, notices, messages) {
        Ok(false) => return Ok(workspace),
        Ok(true) => {}
        // What cannot be approved stays out of the start, which is safe without it.
        Err(CommandError::Problem(message)) => output::fail(&message),
        Err(other) => return Err(other),
    }
    Ok(gate.workspace_after_saves())
}

/// Says whether there was anything to ask.
fn ask(
    gate: &mut Gate,
    workspace: &Workspace,
    notices: &Notices,
    messages: &mut Messages,
) -> CommandResult<bool> {
    let state = workspace.state();
    let mut waiting = Vec::from_iter(waiting_notice(&gate.state(), &notices.program));
    let has_waiting_servers = !waiting.is_empty();
    if state.waits() {
        waiting.push(format!("the workspace is {state}: {}.", workspace.detail()));
    }
    for notice in &waiting {
        messages.print_once(notice);
    }
    if !waiting.is_empty() {
        // After a no, nothing more is asked.
        if !approve::takes_one_question(gate, workspace)
            && !Output::stderr().confirm("Review them now?")?
        {
            if has_waiting_servers {
                let program = &notices.program;
                output::warn(format!(
                    "`{program} reject NAME` ends this question for a server."
                ));
            }
            return Ok(true);
        }
        Approve::default().review(gate, &SharedOptions::default())?;
    }

    let misplaced = notices.misplaced_servers(&gate.state());
    let is_answered =
        state.waits() || state == WorkspaceState::Rejected || workspace.was_declined();
    if misplaced.is_empty() || is_answered {
        return Ok(!waiting.is_empty());
    }
    for notice in misplaced {
        messages.print_once(&notice);
    }
    let is_approved = workspace::review(
        gate,
        workspace,
        Consent::AskOnTerminal,
        &mut Output::stdout(),
    )?;
    if !is_approved && state == WorkspaceState::Inert {
        gate.decline_workspace()?;
    }
    Ok(true)
}
