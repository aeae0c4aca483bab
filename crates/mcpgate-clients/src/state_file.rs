//! The one file with servers that its client rewrites all the time, mostly for other reasons.

use std::path::{Path, PathBuf};

use mcpgate_files::ReadError;
use serde_json::Value;

use crate::{Client, claude, locations::Locations};

/// Claude Code's `~/.claude.json`. The gateways of other clients read it too, if a layer imports it.
#[derive(Clone, Debug)]
pub struct StateFile(PathBuf);

impl StateFile {
    /// The client that writes it.
    pub const WRITER: Client = Client::Claude;

    /// The file for these `locations`, whether or not it exists.
    pub fn of(locations: &Locations) -> Self {
        Self(claude::state::file(locations))
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// All that it says about servers, for every project.
    pub fn about_servers(&self) -> Result<Value, ReadError> {
        claude::state::about_servers(&self.0)
    }
}
