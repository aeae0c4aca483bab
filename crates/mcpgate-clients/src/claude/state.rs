//! `~/.claude.json`, which can be large, and which Claude Code rewrites all the time.

use std::path::PathBuf;

use mcpgate_files::{Member, ReadError, Reader};
use serde_json::Value;

use super::files;
use crate::locations::Locations;

/// The key under which it has a block for each project.
pub(super) const PROJECTS: &str = "projects";

pub(super) fn file(locations: &Locations) -> PathBuf {
    files::server_table(locations).file
}

/// Its members at `paths`, each of which is a list of keys whose last speaks of MCP. The result may hold more.
pub(super) fn read(
    locations: &Locations,
    paths: &[Vec<String>],
    reader: &mut Reader,
) -> Result<Value, ReadError> {
    let choose = |keys: &[String]| {
        if paths.iter().any(|path| path == keys) {
            Member::Keep
        } else if paths.iter().any(|path| path.starts_with(keys)) {
            Member::Enter
        } else {
            Member::Skip
        }
    };
    let members = reader.server_settings(&file(locations), Some(PROJECTS), choose)?;
    Ok(members.into())
}
