//! A server's preview, and the decision on it or on its changed tools.

use std::sync::Arc;

use axum::{Json, extract::State};
use mcpgate_gate::{
    AdminPolicy, Gate, GateState, Preview, Server, State as ServerState, Strictness, Terms,
};
use mcpgate_host::decisions;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    route::{Decision, RouteError, RouteResult, SURFACE, gate, on_other_thread},
    row::RowName,
};
use crate::site::Site;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct RowRequest {
    #[serde(flatten)]
    row: RowName,
    decision: Option<Decision>,
    /// In place of a decision: the digest of the changed tools that the page showed.
    accept_tools: Option<String>,
    /// As `--unconfined`.
    #[serde(default)]
    unconfined: bool,
    /// As `--strict`, which confines a server that was last approved as unconfined too.
    #[serde(default)]
    confined: bool,
}

impl RowRequest {
    fn strictness(&self) -> Strictness {
        if self.unconfined {
            Strictness::Unconfined
        } else if self.confined {
            Strictness::Confined
        } else {
            Strictness::Strict
        }
    }
}

/// Whether approving `preview` would change nothing.
fn is_recorded(server: &Server, preview: &Preview) -> bool {
    server.is_approved_strictly() && !server.awaits_review() && preview.terms() == server.terms()
}

fn is_confined(preview: &Preview) -> bool {
    preview.terms().is_some_and(Terms::is_confined)
}

pub(super) async fn preview(
    State(site): State<Arc<Site>>,
    Json(request): Json<RowRequest>,
) -> RouteResult {
    on_other_thread(move || {
        request.row.read(&site, |row| {
            let preview = row.state.preview_as(row.server, request.strictness());
            let can_confine = is_confined(&preview)
                || is_confined(&row.state.preview_as(row.server, Strictness::Confined));
            let is_strict_only = row.state.admin().is_ok_and(AdminPolicy::is_strict);
            let tools = row.server.tool_changes().map(
                |changes| json!({"lines": changes.lines(), "digest": changes.digest().to_string()}),
            );
            Ok(json!({
                "lines": preview.lines(),
                "review": preview.digest_with_terms().map(|digest| digest.to_string()),
                "confined": is_confined(&preview),
                "canConfine": can_confine,
            "strictOnly": is_strict_only,
                "details": site.reviews.backend.details(row)?,
                "tools": tools,
            }))
        })
    })
    .await
}

fn approve(
    gate: &mut Gate,
    state: &GateState,
    server: &Server,
    strictness: Strictness,
    shown: &str,
) -> Result<(), RouteError> {
    let preview = state.preview_as(server, strictness).if_allowed()?;
    let digests = [preview.digest_with_terms(), preview.review_digest()];
    if !digests.iter().flatten().any(|it| it.to_string() == shown) {
        return Err(RouteError::ChangedSincePreview);
    }
    if !is_recorded(server, &preview) {
        decisions::approve(gate, server, preview, SURFACE)?;
    }
    Ok(())
}

fn accept_tools(gate: &mut Gate, server: &Server, shown: &str) -> Result<(), RouteError> {
    let changes = server
        .tool_changes()
        .filter(|changes| changes.digest().to_string() == shown)
        .ok_or(RouteError::ChangedSincePreview)?;
    Ok(decisions::accept_tools(gate, server, changes, SURFACE)?)
}

pub(super) async fn decide(
    State(site): State<Arc<Site>>,
    Json(request): Json<RowRequest>,
) -> RouteResult {
    on_other_thread(move || {
        let _deciding = site.reviews.one_at_a_time();
        let gate = &mut gate(&site, request.row.project.as_deref())?;
        let state = gate.state_with_all_client_servers();
        let server = request.row.find(&state)?;
        if let Some(shown) = &request.accept_tools {
            accept_tools(gate, server, shown)?;
            return Ok(Value::Null);
        }
        match request.decision.as_ref().ok_or(RouteError::NoDecision)? {
            Decision::Approve(shown) => approve(gate, &state, server, request.strictness(), shown)?,
            Decision::Reject if server.state() == ServerState::Rejected => {}
            Decision::Reject => decisions::reject(gate, server, SURFACE)?,
            Decision::Reset => decisions::reset_row(gate, server, SURFACE)?,
        }
        Ok(Value::Null)
    })
    .await
}
