//! Each server's state as a gateway sees it. A console has other variables, so it cannot work that out.

use std::{
    cell::RefCell,
    rc::{Rc, Weak},
};

use serde::{Deserialize, Serialize};

use crate::configuration::Configuration;

/// One row that a gateway serves.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[expect(missing_docs, reason = "they are the fields of `mcpgate list --json`")]
pub struct ServerState {
    pub name: String,
    pub file: String,
    pub state: String,
    pub detail: String,
    pub remedy: Option<String>,
}

/// All that one gateway serves.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the fields' names say it all")]
pub struct ServerStates {
    pub project: Option<String>,
    pub servers: Vec<ServerState>,
}

impl ServerStates {
    pub(super) fn of(configuration: &Configuration) -> Self {
        let servers = configuration
            .state
            .all_active()
            .filter(|server| configuration.served.includes(server.name()))
            .map(|server| ServerState {
                name: server.name().into(),
                file: server.file().to_string_lossy().into(),
                state: server.state().as_str().into(),
                detail: server.detail().into(),
                remedy: server.remedy().map(Into::into),
            });
        Self {
            project: configuration.project_name(),
            servers: servers.collect(),
        }
    }
}

/// The configuration whose states the consoles have.
#[derive(Default)]
pub(super) struct ReportedConfiguration(RefCell<Weak<Configuration>>);

impl ReportedConfiguration {
    /// Notes `latest`, and says whether it is another than before.
    pub(super) fn replace(&self, latest: &Rc<Configuration>) -> bool {
        let latest = Rc::downgrade(latest);
        !self.0.replace(latest.clone()).ptr_eq(&latest)
    }
}
