//! The routes that read the gate and record decisions.

mod decide;
mod grant;
mod list;
mod package;
mod route;
mod row;
mod workspace;

use std::sync::Arc;

use axum::{
    Router,
    routing::{get, post},
};

use crate::site::Site;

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
