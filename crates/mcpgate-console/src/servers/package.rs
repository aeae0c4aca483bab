//! Locking a server's package, and updating it to exactly the versions that were shown.

use std::sync::Arc;

use axum::{Json, extract::State};
use serde::Deserialize;
use serde_json::json;

use super::{
    route::{RouteError, RouteResult, on_other_thread},
    row::RowName,
};
use crate::site::Site;

pub(super) async fn lock(State(site): State<Arc<Site>>, Json(name): Json<RowName>) -> RouteResult {
    on_other_thread(move || {
        let lines = name.read(&site, |row| Ok(site.reviews.backend.lock(row)?))?;
        Ok(json!({"lines": lines}))
    })
    .await
}

pub(super) async fn preview_update(
    State(site): State<Arc<Site>>,
    Json(name): Json<RowName>,
) -> RouteResult {
    on_other_thread(move || {
        let reviews = &site.reviews;
        let offer = name.read(&site, |row| Ok(reviews.backend.prepare_update(row)?))?;
        let number = offer.update.map(|update| reviews.updates.keep(update));
        Ok(json!({"lines": offer.lines, "shown": number}))
    })
    .await
}

#[derive(Deserialize)]
pub(super) struct UpdateRequest {
    #[serde(flatten)]
    row: RowName,
    /// The number of the offer that the page showed.
    shown: u64,
}

pub(super) async fn update(
    State(site): State<Arc<Site>>,
    Json(request): Json<UpdateRequest>,
) -> RouteResult {
    on_other_thread(move || {
        let offered = site.reviews.updates.take(request.shown);
        let update = offered.ok_or(RouteError::UpdateGone)?;
        let lines = request.row.read(&site, |row| Ok(update.apply(row)?))?;
        Ok(json!({"lines": lines}))
    })
    .await
}
