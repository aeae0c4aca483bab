//! What the console borrows from the command line: grants, locks and the words for them.

use std::path::PathBuf;

use mcpgate_gate::{Context, GateState, Server, Terms};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A line as a terminal would show it. `tone` is a class of the page's style sheet.
#[derive(Debug, Serialize)]
#[expect(missing_docs, reason = "the fields' names say it all")]
pub struct ShownLine {
    pub tone: &'static str,
    pub text: String,
}

/// The message with which the command would have failed.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct CommandFailure(pub String);

/// One flag of `mcpgate grant`.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[expect(missing_docs, reason = "each is the flag of its name")]
pub enum GrantFlag {
    Read(PathBuf),
    Write(PathBuf),
    Socket(PathBuf),
    Net(String),
    OnlyNet,
    AnyTools,
    Unconfined,
}

/// A server, with the state and the context that it was read in.
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "the fields' names say it all")]
pub struct Row<'a> {
    pub server: &'a Server,
    pub state: &'a GateState,
    pub context: &'a Context,
}

/// An update that has been resolved, and not yet installed.
pub trait PreparedUpdate: Send {
    /// Installs exactly what was shown, and restarts the server. It fails if the lock has changed since.
    fn apply(self: Box<Self>, row: Row<'_>) -> Result<Vec<ShownLine>, CommandFailure>;
}

/// What `mcpgate update` would do.
pub struct UpdateOffer {
    /// The versions that would change, or that none would.
    pub lines: Vec<ShownLine>,
    /// `None` if it is up to date and installed.
    pub update: Option<Box<dyn PreparedUpdate>>,
}

/// The commands' own logic. Every method may block.
pub trait Backend: Send + Sync {
    /// Adds its terms, their summary and its failed start to the row's `json`.
    fn add_to_row(&self, row: Row<'_>, json: &mut Value);

    /// What `mcpgate get` shows.
    fn details(&self, row: Row<'_>) -> Result<Vec<ShownLine>, CommandFailure>;

    /// The terms that `mcpgate grant` would record, and the change in words.
    fn preview_grant(
        &self,
        row: Row<'_>,
        flag: &GrantFlag,
        remove: bool,
    ) -> Result<(Terms, Vec<ShownLine>), CommandFailure>;

    /// Says what still holds it, and locks and installs its package, as `mcpgate approve` does after a yes.
    fn lock(&self, row: Row<'_>) -> Result<Vec<ShownLine>, CommandFailure>;

    /// Asks the registry for the newest versions, and changes nothing.
    fn prepare_update(&self, row: Row<'_>) -> Result<UpdateOffer, CommandFailure>;
}
