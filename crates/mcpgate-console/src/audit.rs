//! The routes that read the audit log.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    io,
    path::PathBuf,
    sync::Arc,
};

use axum::{
    Json,
    extract::State,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use mcpgate_gate::Context;
use mcpgate_host::audit::{
    Filter, Position, Search, SearchError, Tail, TimeError, decider, local_time, log_file,
    logged_project, parse_time,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::task::{JoinError, spawn_blocking};

use crate::site::Site;

const LATEST_ENTRIES: usize = 500;
/// A page of 100, and the first row of the next.
const MAX_ROWS: usize = 101;
const MAX_NAMES: usize = 200;

/// Why one of these routes has no answer. The page shows the message.
#[derive(Debug, thiserror::Error)]
pub(crate) enum AuditError {
    #[error("Since: {0}.")]
    Since(TimeError),
    #[error("Until: {0}.")]
    Until(TimeError),
    #[error(transparent)]
    Search(#[from] SearchError),
    #[error(transparent)]
    Read(#[from] io::Error),
    #[error(transparent)]
    Thread(#[from] JoinError),
}

impl IntoResponse for AuditError {
    fn into_response(self) -> Response {
        (StatusCode::CONFLICT, self.to_string()).into_response()
    }
}

/// The latest entries, newest first.
pub(crate) async fn latest(
    State(site): State<Arc<Site>>,
) -> Result<Json<VecDeque<Value>>, AuditError> {
    spawn_blocking(move || {
        let mut latest = VecDeque::new();
        Tail::recent(&site.context)?.read(|entry| {
            latest.push_front(entry);
            latest.truncate(LATEST_ENTRIES);
            Ok(())
        })?;
        Ok(Json(latest))
    })
    .await?
}

/// The filter's fields as they were typed, and the part of the log to search.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Query {
    server: Option<String>,
    tool: Option<String>,
    outcome: Option<String>,
    source: Option<String>,
    project: Option<PathBuf>,
    since: Option<String>,
    until: Option<String>,
    from: Option<Position>,
    after: Option<Position>,
}

impl Query {
    fn filter(&self, context: &Context) -> Result<Filter, AuditError> {
        let since = self.since.as_deref().map(parse_time).transpose();
        let until = self.until.as_deref().map(parse_time).transpose();
        Ok(Filter {
            server: self.server.clone(),
            tool: self.tool.clone(),
            outcome: self.outcome.clone(),
            source: self.source.clone(),
            project: self
                .project
                .as_deref()
                .map(|typed| logged_project(context, typed)),
            since: since.map_err(AuditError::Since)?,
            until: until.map_err(AuditError::Until)?,
        })
    }
}

#[derive(Serialize)]
struct Row {
    position: Option<Position>,
    time: String,
    decider: String,
    entry: Value,
}

#[derive(Default, Serialize)]
pub(crate) struct Found {
    /// Newest first.
    rows: Vec<Row>,
    /// The newest entry that was looked at. The page asks only for what comes after it.
    newest: Option<Position>,
}

pub(crate) async fn search(
    State(site): State<Arc<Site>>,
    Json(query): Json<Query>,
) -> Result<Json<Found>, AuditError> {
    spawn_blocking(move || {
        let filter = query.filter(&site.context)?;
        let mut search = Search::open(&log_file(&site.context))?;
        if let Some(position) = &query.from {
            search = search.from(position)?;
        }
        if let Some(position) = &query.after {
            search = search.after(position)?;
        }
        let mut found = Found::default();
        while found.rows.len() < MAX_ROWS
            && let Some(entry) = search.next_entry()?
        {
            if found.newest.is_none() {
                found.newest = search.position();
            }
            if filter.selects(&entry) {
                found.rows.push(Row {
                    position: search.position(),
                    time: local_time(&entry),
                    decider: decider(&entry),
                    entry,
                });
            }
        }
        Ok(Json(found))
    })
    .await?
}

type NamesByField = BTreeMap<&'static str, BTreeSet<String>>;

/// The names that each field has held most lately, for the page to suggest.
pub(crate) async fn names(State(site): State<Arc<Site>>) -> Result<Json<NamesByField>, AuditError> {
    spawn_blocking(move || {
        let fields = ["server", "tool", "outcome", "source", "project"];
        let mut by_field = NamesByField::from(fields.map(|field| (field, BTreeSet::new())));
        let mut search = Search::open(&log_file(&site.context))?;
        while let Some(entry) = search.next_entry()? {
            for (field, names) in &mut by_field {
                if names.len() < MAX_NAMES
                    && let Some(name) = entry[*field].as_str()
                {
                    names.insert(name.into());
                }
            }
        }
        Ok(Json(by_field))
    })
    .await?
}
