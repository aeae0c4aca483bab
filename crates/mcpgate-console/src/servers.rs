//! The routes that read the gate and record decisions.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::Arc,
};

use axum::{
    Json,
    extract::State,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use mcpgate_gate::{ContextError, DecideError, Gate, GateState, Server, Strictness};
use mcpgate_host::decisions;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::task::JoinError;

use crate::site::Site;

const SURFACE: &str = "console";

/// Why one of these routes has no answer. The page shows the message.
#[derive(Debug, thiserror::Error)]
pub(crate) enum RouteError {
    #[error(transparent)]
    Project(#[from] ContextError),
    #[error("{0} is no longer in the config.")]
    ServerGone(String),
    #[error("The request has no decision.")]
    NoDecision,
    #[error("It changed after this preview was shown, so nothing was approved. Read it again.")]
    ChangedSincePreview,
    #[error(transparent)]
    Decide(#[from] DecideError),
    #[error(transparent)]
    Thread(#[from] JoinError),
}

impl IntoResponse for RouteError {
    fn into_response(self) -> Response {
        (StatusCode::CONFLICT, self.to_string()).into_response()
    }
}

/// Files are read off the runtime's thread, so that a large script does not hold up an answer.
async fn on_other_thread(
    work: impl FnOnce() -> Result<Value, RouteError> + Send + 'static,
) -> Result<Json<Value>, RouteError> {
    tokio::task::spawn_blocking(work).await?.map(Json)
}

/// The gate of `project`, or of the console's own folder.
fn gate(site: &Site, project: Option<&Path>) -> Result<Gate, ContextError> {
    let mut context = site.context.clone();
    if let Some(project) = project {
        context = context.with_cwd(project)?.with_project(project)?;
    }
    Ok(Gate::new(context))
}

fn project_json(state: &GateState, running: &[PathBuf]) -> Value {
    let mut project = state.to_json();
    let is_running = running
        .iter()
        .any(|path| Some(path.as_path()) == state.project());
    project["running"] = is_running.into();
    if let Some(rows) = project["servers"].as_array_mut() {
        for (row, server) in rows.iter_mut().zip(state.servers()) {
            row["target"] = server.target().into();
            row["awaitsReview"] = server.awaits_review().into();
        }
    }
    project
}

/// The console's own project, then those with a running gateway, then all others that have a decision.
pub(crate) async fn list(State(site): State<Arc<Site>>) -> Result<Json<Value>, RouteError> {
    let running = site.gateways.running_projects();
    on_other_thread(move || {
        let decided = GateState::decided_projects(&site.context);
        let mut folders = vec![None];
        folders.extend(
            running
                .iter()
                .chain(&decided)
                .map(|path| Some(path.as_path())),
        );
        let mut seen = BTreeSet::new();
        let mut projects = Vec::new();
        for folder in folders {
            let Ok(mut gate) = gate(&site, folder) else {
                continue;
            };
            let state = gate.state_with_client_servers();
            if seen.insert(state.project().map(Path::to_owned)) {
                let mut project = project_json(&state, &running);
                project["workspace"] = gate.workspace().to_json();
                projects.push(project);
            }
        }
        Ok(projects.into())
    })
    .await
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Decision {
    /// With the digest of the review and the terms that the page showed, or of the review alone.
    Approve(String),
    Reject,
    Reset,
}

/// A request about one row of the page's list of servers.
#[derive(Deserialize)]
pub(crate) struct RowRequest {
    project: Option<PathBuf>,
    name: String,
    scope: String,
    decision: Option<Decision>,
    /// Whether the approval leaves the server all of the user's rights.
    #[serde(default)]
    unconfined: bool,
}

impl RowRequest {
    fn strictness(&self) -> Strictness {
        if self.unconfined {
            Strictness::Unconfined
        } else {
            Strictness::Strict
        }
    }

    /// The row. Where two of one name have the scope, it is the one that needs approval.
    fn find<'a>(&self, state: &'a GateState) -> Result<&'a Server, RouteError> {
        state
            .rows(&self.name)
            .iter()
            .filter(|server| server.scope().as_str() == self.scope)
            .max_by_key(|server| server.requires_approval())
            .ok_or_else(|| RouteError::ServerGone(self.name.clone()))
    }
}

pub(crate) async fn preview(
    State(site): State<Arc<Site>>,
    Json(row): Json<RowRequest>,
) -> Result<Json<Value>, RouteError> {
    on_other_thread(move || {
        let state = gate(&site, row.project.as_deref())?.state_with_client_servers();
        let preview = state.preview_as(row.find(&state)?, row.strictness());
        let review = preview.digest_with_terms().map(|digest| digest.to_string());
        Ok(json!({"lines": preview.lines(), "review": review}))
    })
    .await
}

pub(crate) async fn decide(
    State(site): State<Arc<Site>>,
    Json(row): Json<RowRequest>,
) -> Result<Json<Value>, RouteError> {
    on_other_thread(move || {
        let mut gate = gate(&site, row.project.as_deref())?;
        let state = gate.state_with_client_servers();
        let server = row.find(&state)?;
        let strictness = row.strictness();
        match row.decision.ok_or(RouteError::NoDecision)? {
            Decision::Approve(shown) => {
                let preview = state.preview_as(server, strictness);
                let digests = [preview.digest_with_terms(), preview.review_digest()];
                if !digests.iter().flatten().any(|it| it.to_string() == shown) {
                    return Err(RouteError::ChangedSincePreview);
                }
                decisions::approve(&mut gate, server, preview, SURFACE)?;
            }
            Decision::Reject => decisions::reject(&mut gate, server, SURFACE)?,
            Decision::Reset => {
                decisions::reset(&mut gate, Some(&row.name), SURFACE)?;
            }
        }
        Ok(Value::Null)
    })
    .await
}

/// A request about a project's workspace.
#[derive(Deserialize)]
pub(crate) struct WorkspaceRequest {
    project: PathBuf,
    decision: Option<Decision>,
}

pub(crate) async fn preview_workspace(
    State(site): State<Arc<Site>>,
    Json(request): Json<WorkspaceRequest>,
) -> Result<Json<Value>, RouteError> {
    on_other_thread(move || {
        let gate = gate(&site, Some(&request.project))?;
        let preview = gate.preview_workspace(&gate.workspace());
        let review = preview.digest().map(|digest| digest.to_string());
        Ok(json!({"lines": preview.lines(), "review": review}))
    })
    .await
}

pub(crate) async fn decide_workspace(
    State(site): State<Arc<Site>>,
    Json(request): Json<WorkspaceRequest>,
) -> Result<Json<Value>, RouteError> {
    on_other_thread(move || {
        let mut gate = gate(&site, Some(&request.project))?;
        match request.decision.ok_or(RouteError::NoDecision)? {
            Decision::Approve(shown) => {
                let preview = gate.preview_workspace(&gate.workspace());
                if preview.digest().map(|digest| digest.to_string()) != Some(shown) {
                    return Err(RouteError::ChangedSincePreview);
                }
                decisions::approve_workspace(&mut gate, preview, SURFACE)?;
            }
            Decision::Reject => decisions::reject_workspace(&mut gate, SURFACE)?,
            Decision::Reset => {
                decisions::reset_workspace(&mut gate, SURFACE)?;
            }
        }
        Ok(Value::Null)
    })
    .await
}
