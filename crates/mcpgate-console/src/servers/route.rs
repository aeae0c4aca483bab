//! What each of these routes is made of: its gate, its thread and its errors.

use std::path::Path;

use axum::{
    Json,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use mcpgate_gate::{ContextError, DecideError, Gate};
use serde::Deserialize;
use serde_json::Value;
use tokio::task::JoinError;

use crate::{backend::CommandFailure, site::Site};

pub(super) const SURFACE: &str = "console";

/// Why one of these routes has no answer. The page shows the message.
#[derive(Debug, thiserror::Error)]
pub(super) enum RouteError {
    #[error(transparent)]
    Project(#[from] ContextError),
    #[error("{0} is no longer in the config.")]
    ServerGone(String),
    #[error("The request has no decision.")]
    NoDecision,
    #[error("It changed after this preview was shown, so nothing was approved. Read it again.")]
    ChangedSincePreview,
    #[error(
        "That update is no longer on offer, so nothing was installed. Check for updates again."
    )]
    UpdateGone,
    #[error(transparent)]
    Command(#[from] CommandFailure),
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

pub(super) type RouteResult = Result<Json<Value>, RouteError>;

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Decision {
    /// With the digest of the review and the terms that the page showed, or of the review alone.
    Approve(String),
    Reject,
    Reset,
}

/// Files are read off the runtime's thread, so that a large script does not hold up an answer.
pub(super) async fn on_other_thread(
    work: impl FnOnce() -> Result<Value, RouteError> + Send + 'static,
) -> RouteResult {
    tokio::task::spawn_blocking(work).await?.map(Json)
}

/// The gate of `project`, or of the console's own folder.
pub(super) fn gate(site: &Site, project: Option<&Path>) -> Result<Gate, ContextError> {
    let mut context = site.context.clone();
    if let Some(project) = project {
        context = context.with_cwd(project)?.with_project(project)?;
    }
    Ok(Gate::new(context))
}
