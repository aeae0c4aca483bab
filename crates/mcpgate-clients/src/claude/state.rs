//! `~/.claude.json`, which can be large, and which Claude Code rewrites all the time.

use std::path::{Path, PathBuf};

use mcpgate_files::{Member, ReadError, Reader, is_about_mcp};
use serde_json::Value;

use super::files;
use crate::locations::Locations;

/// The key under which it has a block for each project.
pub(super) const PROJECTS: &str = "projects";

pub(crate) fn file(locations: &Locations) -> PathBuf {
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

/// Its members that are about servers, at the top and in each project that has any.
pub(crate) fn about_servers(file: &Path) -> Result<Value, ReadError> {
    let mut members =
        Reader::waiting().server_settings(file, Some(PROJECTS), |keys| match keys {
            [key] | [key, _] if key == PROJECTS => Member::Enter,
            [key] | [_, _, key] if is_about_mcp(key) => Member::Keep,
            _ => Member::Skip,
        })?;
    if let Some(Value::Object(mut projects)) = members.remove(PROJECTS) {
        projects.retain(|_, block| block.as_object().is_some_and(|block| !block.is_empty()));
        if !projects.is_empty() {
            members.insert(PROJECTS.into(), projects.into());
        }
    }
    Ok(members.into())
}
