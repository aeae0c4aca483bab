//! What follows every yes.

use mcpgate_gate::{Context, GateState, Server};
use serde_json::Value;

use crate::{
    error::CommandResult,
    output::{self, Output},
    packages,
};

/// The row that `server` has in a later `state`.
pub(super) fn same_row<'a>(state: &'a GateState, server: &Server) -> Option<&'a Server> {
    let mut rows = state.rows(server.name()).iter();
    rows.rfind(|row| row.scope() == server.scope())
}

/// The row of a server that was just approved, in the `state` that was read afterwards.
pub(super) fn row_after_approval(
    context: &Context,
    state: &GateState,
    server: &Server,
    out: &mut Output,
) -> CommandResult<Value> {
    let new_row = same_row(state, server);
    if let Some(new_row) = new_row {
        after_approval(context, new_row, out)?;
    }
    Ok(new_row.unwrap_or(server).to_json())
}

/// Warns of what still holds the server, and locks its package.
pub(crate) fn after_approval(
    context: &Context,
    server: &Server,
    out: &mut Output,
) -> CommandResult {
    if let Some(held) = server.held() {
        out.block(output::WARNING, &held.to_string())?;
    }
    packages::lock_after_approval(server, context, out)
}
