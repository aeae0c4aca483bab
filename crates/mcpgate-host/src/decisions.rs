//! A person's decisions at the gate, recorded in the store and in the audit log.

use mcpgate_gate::{
    DecideError, Digest, Gate, Preview, Server, Terms, ToolChanges, WorkspacePreview,
};

use crate::audit::{GateDecision, record_decision, record_decisions};

/// Approves what `preview` showed of `server`. `by` names the surface.
pub fn approve(
    gate: &mut Gate,
    server: &Server,
    preview: Preview,
    by: &str,
) -> Result<(), DecideError> {
    gate.approve(preview)?;
    record_decision(
        gate,
        server.name(),
        server.digest(),
        GateDecision::Approved,
        by,
    );
    Ok(())
}

/// Approves what `previews` showed of `servers`, all or none.
pub fn approve_all(
    gate: &mut Gate,
    servers: &[&Server],
    previews: Vec<Preview>,
    by: &str,
) -> Result<(), DecideError> {
    gate.approve_all(previews)?;
    let servers = servers
        .iter()
        .map(|server| (server.name(), server.digest()));
    record_decisions(gate, servers, GateDecision::Approved, by);
    Ok(())
}

/// Changes the terms that `server` runs on.
pub fn set_terms(
    gate: &mut Gate,
    server: &Server,
    terms: Terms,
    by: &str,
) -> Result<(), DecideError> {
    gate.set_terms(server, terms)?;
    record_decision(
        gate,
        server.name(),
        server.digest(),
        GateDecision::Granted,
        by,
    );
    Ok(())
}

/// Accepts the `changes` of the tools of `server` that were shown.
pub fn accept_tools(
    gate: &mut Gate,
    server: &Server,
    changes: ToolChanges,
    by: &str,
) -> Result<(), DecideError> {
    let digest = changes.digest();
    changes.accept()?;
    record_decision(
        gate,
        server.name(),
        Some(digest),
        GateDecision::ToolsAccepted,
        by,
    );
    Ok(())
}

/// Rejects `server`.
pub fn reject(gate: &mut Gate, server: &Server, by: &str) -> Result<(), DecideError> {
    gate.reject(server)?;
    record_decision(
        gate,
        server.name(),
        server.digest(),
        GateDecision::Rejected,
        by,
    );
    Ok(())
}

/// Forgets the decision on `name`, or all of the project's, and returns the names that had one.
pub fn reset(gate: &mut Gate, name: Option<&str>, by: &str) -> Result<Vec<String>, DecideError> {
    let names = gate.reset(name)?;
    if !names.is_empty() {
        let servers = names.iter().map(|name| (name.as_str(), None));
        record_decisions(gate, servers, GateDecision::Reset, by);
    }
    Ok(names)
}

/// Forgets the decision on `server`, and not that on another server of its name.
pub fn reset_row(gate: &mut Gate, server: &Server, by: &str) -> Result<(), DecideError> {
    if gate.reset_row(server)? {
        record_decision(gate, server.name(), None, GateDecision::Reset, by);
    }
    Ok(())
}

/// The name under which the audit log files a decision on the workspace.
const WORKSPACE: &str = "(workspace)";

/// Approves what `preview` showed of the workspace, and gives the digest that it is pinned to.
pub fn approve_workspace(
    gate: &mut Gate,
    preview: WorkspacePreview,
    by: &str,
) -> Result<Digest, DecideError> {
    let digest = gate.approve_workspace(preview)?;
    record_decision(gate, WORKSPACE, Some(digest), GateDecision::Approved, by);
    Ok(digest)
}

/// Rejects the workspace.
pub fn reject_workspace(gate: &mut Gate, by: &str) -> Result<(), DecideError> {
    gate.reject_workspace()?;
    record_decision(gate, WORKSPACE, None, GateDecision::Rejected, by);
    Ok(())
}

/// Forgets the decision on the workspace, and says whether there was one.
pub fn reset_workspace(gate: &mut Gate, by: &str) -> Result<bool, DecideError> {
    let had_decision = gate.reset_workspace()?;
    if had_decision {
        record_decision(gate, WORKSPACE, None, GateDecision::Reset, by);
    }
    Ok(had_decision)
}
