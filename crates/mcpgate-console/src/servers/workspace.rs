//! A workspace's preview, and the decision on it.

use std::{path::PathBuf, sync::Arc};

use axum::{Json, extract::State};
use mcpgate_gate::{Gate, WorkspaceState};
use mcpgate_host::decisions;
use serde::Deserialize;
use serde_json::{Value, json};

use super::route::{Decision, RouteError, RouteResult, SURFACE, gate, on_other_thread};
use crate::site::Site;

#[derive(Deserialize)]
pub(super) struct WorkspaceRequest {
    project: PathBuf,
    decision: Option<Decision>,
}

pub(super) async fn preview(
    State(site): State<Arc<Site>>,
    Json(request): Json<WorkspaceRequest>,
) -> RouteResult {
    on_other_thread(move || {
        let gate = gate(&site, Some(&request.project))?;
        let preview = gate.preview_workspace(&gate.workspace());
        let review = preview.digest().map(|digest| digest.to_string());
        Ok(json!({"lines": preview.lines(), "review": review}))
    })
    .await
}

/// Whether one of the user's own servers starts outside the project until the workspace is approved.
fn holds_back_server(gate: &mut Gate) -> bool {
    let state = gate.state_with_all_client_servers();
    let mut servers = state.servers().iter();
    servers.any(|server| server.neutral_folder().is_some())
}

pub(super) async fn decide(
    State(site): State<Arc<Site>>,
    Json(request): Json<WorkspaceRequest>,
) -> RouteResult {
    on_other_thread(move || {
        let _deciding = site.reviews.one_at_a_time();
        let gate = &mut gate(&site, Some(&request.project))?;
        let workspace = gate.workspace();
        match request.decision.ok_or(RouteError::NoDecision)? {
            Decision::Approve(shown) => {
                let preview = gate.preview_workspace(&workspace);
                if preview.digest().map(|digest| digest.to_string()) != Some(shown) {
                    return Err(RouteError::ChangedSincePreview);
                }
                if workspace.state() != WorkspaceState::Ready || holds_back_server(gate) {
                    decisions::approve_workspace(gate, preview, SURFACE)?;
                }
            }
            Decision::Reject if workspace.state() == WorkspaceState::Rejected => {}
            Decision::Reject => decisions::reject_workspace(gate, SURFACE)?,
            Decision::Reset => {
                decisions::reset_workspace(gate, SURFACE)?;
            }
        }
        Ok(Value::Null)
    })
    .await
}
