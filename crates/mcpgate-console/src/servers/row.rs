//! Finding the row of the page's list that a request is about.

use std::path::PathBuf;

use mcpgate_gate::{GateState, Server};
use serde::Deserialize;

use super::route::{RouteError, gate};
use crate::{backend::Row, site::Site};

#[derive(Deserialize)]
pub(super) struct RowName {
    pub(super) project: Option<PathBuf>,
    name: String,
    scope: String,
    /// Tells two rows of one name and scope apart. Without it, the one that needs approval is meant.
    file: Option<PathBuf>,
}

impl RowName {
    pub(super) fn find<'a>(&self, state: &'a GateState) -> Result<&'a Server, RouteError> {
        state
            .rows(&self.name)
            .iter()
            .filter(|server| server.scope().as_str() == self.scope)
            .filter(|server| self.file.as_ref().is_none_or(|file| file == server.file()))
            .max_by_key(|server| server.requires_approval())
            .ok_or_else(|| RouteError::ServerGone(self.name.clone()))
    }

    /// Gives `work` the row as it is now.
    pub(super) fn read<T>(
        &self,
        site: &Site,
        work: impl FnOnce(Row<'_>) -> Result<T, RouteError>,
    ) -> Result<T, RouteError> {
        let mut gate = gate(site, self.project.as_deref())?;
        let state = gate.state_with_all_client_servers();
        work(Row {
            server: self.find(&state)?,
            state: &state,
            context: gate.context(),
        })
    }
}
