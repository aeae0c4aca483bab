//! The routes that read the audit log.

use std::{collections::VecDeque, io, sync::Arc};

use axum::{Json, extract::State, http::StatusCode};
use mcpgate_host::audit::Tail;
use serde_json::Value;

use crate::site::Site;

const LATEST_ENTRIES: usize = 500;

/// The latest entries, newest first.
pub(crate) async fn latest(
    State(site): State<Arc<Site>>,
) -> Result<Json<VecDeque<Value>>, (StatusCode, String)> {
    let read = move || -> io::Result<VecDeque<Value>> {
        let mut latest = VecDeque::new();
        Tail::recent(&site.context)?.read(|entry| {
            latest.push_front(entry);
            latest.truncate(LATEST_ENTRIES);
            Ok(())
        })?;
        Ok(latest)
    };
    match tokio::task::spawn_blocking(read).await {
        Ok(Ok(latest)) => Ok(Json(latest)),
        Ok(Err(error)) => Err((StatusCode::CONFLICT, error.to_string())),
        Err(error) => Err((StatusCode::CONFLICT, error.to_string())),
    }
}
