//! A change of a server's terms: first in words, and then exactly that is recorded.

use std::sync::Arc;

use axum::{Json, extract::State};
use mcpgate_gate::{Digest, Terms};
use mcpgate_host::decisions;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    route::{RouteError, RouteResult, SURFACE, gate, on_other_thread},
    row::RowName,
};
use crate::{
    backend::{GrantFlag, Row, ShownLine},
    site::Site,
};

#[derive(Deserialize)]
pub(super) struct GrantRequest {
    #[serde(flatten)]
    row: RowName,
    flag: GrantFlag,
    remove: bool,
    /// The digest of the change that the page showed.
    shown: Option<String>,
}

struct GrantOffer {
    terms: Terms,
    lines: Vec<ShownLine>,
    /// `None` if the server is on these terms already.
    digest: Option<String>,
}

impl GrantRequest {
    fn offer(&self, site: &Site, row: Row<'_>) -> Result<GrantOffer, RouteError> {
        let backend = &site.reviews.backend;
        let (terms, lines) = backend.preview_grant(row, &self.flag, self.remove)?;
        let is_change = row.server.terms() != Some(&terms);
        let shown = (row.server.identity(), &terms, &lines);
        let digest = is_change.then(|| Digest::of(format!("{shown:?}")).to_string());
        Ok(GrantOffer {
            terms,
            lines,
            digest,
        })
    }
}

pub(super) async fn preview(
    State(site): State<Arc<Site>>,
    Json(request): Json<GrantRequest>,
) -> RouteResult {
    on_other_thread(move || {
        let offer = request.row.read(&site, |row| request.offer(&site, row))?;
        Ok(json!({"lines": offer.lines, "shown": offer.digest}))
    })
    .await
}

pub(super) async fn decide(
    State(site): State<Arc<Site>>,
    Json(request): Json<GrantRequest>,
) -> RouteResult {
    on_other_thread(move || {
        let _deciding = site.reviews.one_at_a_time();
        request.row.read(&site, |row| {
            let offer = request.offer(&site, row)?;
            if offer.digest.is_none() {
                return Ok(Value::Null);
            }
            if offer.digest != request.shown {
                return Err(RouteError::ChangedSincePreview);
            }
            let gate = &mut gate(&site, request.row.project.as_deref())?;
            decisions::set_terms(gate, row.server, offer.terms, SURFACE)?;
            Ok(Value::Null)
        })
    })
    .await
}
