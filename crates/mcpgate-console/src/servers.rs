//! The routes that read the gate and record decisions.

mod decide;
mod grant;
mod list;
mod package;
mod row;
mod workspace;

use std::{
    path::Path,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use axum::{
    Json, Router,
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::{get, post},
};
use mcpgate_gate::{ContextError, DecideError, Gate};
use serde::Deserialize;
use serde_json::Value;
use tokio::task::JoinError;

use self::package::OfferedUpdates;
use crate::{
    backend::{Backend, CommandFailure},
    site::Site,
};

const SURFACE: &str = "console";

pub(crate) fn routes() -> Router<Arc<Site>> {
    Router::new()
        .route("/api/servers", get(list::list))
        .route("/api/preview", post(decide::preview))
        .route("/api/decide", post(decide::decide))
        .route("/api/grant/preview", post(grant::preview))
        .route("/api/grant/decide", post(grant::decide))
        .route("/api/lock", post(package::lock))
        .route("/api/update/preview", post(package::preview_update))
        .route("/api/update/decide", post(package::update))
        .route("/api/workspace/preview", post(workspace::preview))
        .route("/api/workspace/decide", post(workspace::decide))
}

/// What these routes share.
pub(crate) struct Reviews {
    backend: Box<dyn Backend>,
    deciding: Mutex<()>,
    updates: OfferedUpdates,
}

impl Reviews {
    pub(crate) fn new(backend: Box<dyn Backend>) -> Self {
        Self {
            backend,
            deciding: Mutex::default(),
            updates: OfferedUpdates::default(),
        }
    }

    /// Held from reading the state to recording, so that the second of two equal decisions sees the first.
    fn one_at_a_time(&self) -> MutexGuard<'_, ()> {
        self.deciding.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Why one of these routes has no answer. The page shows the message.
#[derive(Debug, thiserror::Error)]
enum RouteError {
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

type RouteResult = Result<Json<Value>, RouteError>;

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Decision {
    /// With the digest of the review and the terms that the page showed, or of the review alone.
    Approve(String),
    Reject,
    Reset,
}

/// Files are read off the runtime's thread, so that a large script does not hold up an answer.
async fn on_other_thread(
    work: impl FnOnce() -> Result<Value, RouteError> + Send + 'static,
) -> RouteResult {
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
