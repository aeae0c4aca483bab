//! Locking a server's package, and updating it to exactly the versions that were shown.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use axum::{Json, extract::State};
use serde::Deserialize;
use serde_json::json;

use super::{RouteError, RouteResult, on_other_thread, row::RowName};
use crate::{backend::PreparedUpdate, site::Site};

/// Each holds a folder on disk.
const MAX_OFFERS: usize = 8;

#[derive(Default)]
struct Offers {
    last_number: u64,
    oldest_first: VecDeque<(u64, Box<dyn PreparedUpdate>)>,
}

/// The updates that a page has been shown. They are kept, since a registry may answer otherwise the next time.
#[derive(Default)]
pub(super) struct OfferedUpdates(Mutex<Offers>);

impl OfferedUpdates {
    fn offers(&self) -> MutexGuard<'_, Offers> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn keep(&self, update: Box<dyn PreparedUpdate>) -> u64 {
        let mut offers = self.offers();
        offers.last_number += 1;
        let number = offers.last_number;
        offers.oldest_first.push_back((number, update));
        if offers.oldest_first.len() > MAX_OFFERS {
            offers.oldest_first.pop_front();
        }
        number
    }

    fn take(&self, number: u64) -> Option<Box<dyn PreparedUpdate>> {
        let offers = &mut self.offers().oldest_first;
        let position = offers.iter().position(|(kept, _)| *kept == number)?;
        offers.remove(position).map(|(_, update)| update)
    }
}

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
