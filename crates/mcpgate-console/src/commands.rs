//! What the routes ask of the task that talks to the gateways.

use std::path::PathBuf;

use mcpgate_host::{
    apps::{AppCommand, AppMethod, ServerStates},
    wire::Reply,
};
use serde::Deserialize;
use serde_json::{Value, value::RawValue};
use tokio::sync::{mpsc, oneshot, watch};

/// A request for an App. Its reply comes on the page's stream, because a browser opens only six connections
/// to one origin, and calls that wait must not use up those that their answers need.
#[derive(Deserialize)]
pub(crate) struct AppRequest {
    pub(crate) page: String,
    /// The page's own number for it.
    pub(crate) serial: u64,
    pub(crate) app: String,
    pub(crate) method: AppMethod,
    pub(crate) params: Box<RawValue>,
}

pub(crate) enum Command {
    PageOpened {
        page: String,
        lines: mpsc::UnboundedSender<String>,
    },
    PageClosed {
        page: String,
    },
    Reply {
        reply: Reply,
        /// Gets the full arguments for `Open`, and an empty text for an answer. It is dropped if the request is gone.
        done: oneshot::Sender<String>,
    },
    AppRequest(AppRequest),
    CancelAppRequest {
        page: String,
        serial: u64,
    },
    ToApp {
        app: String,
        command: AppCommand,
    },
}

/// The routes' way to that task.
#[derive(Clone)]
pub(crate) struct GatewaysHandle {
    pub(crate) commands: mpsc::UnboundedSender<Command>,
    /// What a page shows of the requests that wait, the Apps and the gateways.
    pub(crate) overview: watch::Receiver<Value>,
}

impl GatewaysHandle {
    pub(crate) fn send(&self, command: Command) {
        _ = self.commands.send(command);
    }

    /// What each gateway says of its servers.
    pub(crate) fn server_states(&self) -> Vec<ServerStates> {
        serde_json::from_value(self.overview.borrow()["serverStates"].clone()).unwrap_or_default()
    }

    /// The projects in which a gateway runs.
    pub(crate) fn running_projects(&self) -> Vec<PathBuf> {
        serde_json::from_value(self.overview.borrow()["projects"].clone()).unwrap_or_default()
    }
}
