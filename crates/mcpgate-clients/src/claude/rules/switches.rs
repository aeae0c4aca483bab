//! The servers that were switched off by name: in `/mcp`, or by refusing an entry of `.mcp.json`.

use std::path::Path;

use mcpgate_files::{ReadError, Reader};
use serde_json::Value;

use crate::{
    claude::{
        checkout,
        sources::{Sources, read_json, strings},
        state,
    },
    rules::{RuledServer, RulesRequest},
};

const DISABLED: &str = "disabledMcpServers";
const REFUSED: &str = "disabledMcpjsonServers";

struct Switch {
    name: String,
    /// The entry in `.mcp.json`, if only that was refused. The user's own server of its name still runs.
    refused_entry: Option<Value>,
    origin: String,
}

pub(super) struct Switches(Vec<Switch>);

impl Switch {
    fn covers(&self, server: RuledServer<'_>) -> bool {
        let is_same_server = |refused: &Value| {
            ["command", "args", "url"].into_iter().all(|key| {
                let value = refused.get(key);
                let is_unset =
                    value.is_none_or(|value| value.as_array().is_some_and(Vec::is_empty));
                is_unset || value == server.entry.get(key)
            })
        };
        self.name == server.name && self.refused_entry.as_ref().is_none_or(is_same_server)
    }
}

/// The folders under whose names Claude Code may keep this project's state.
fn project_keys(request: &RulesRequest<'_>, reader: &mut Reader) -> Vec<String> {
    let repository = request.project_folders.last();
    let main = repository.and_then(|root| checkout::main_checkout(root, reader));
    let folders = [Some(&request.locations.cwd), repository, main.as_ref()];
    let folders = folders.into_iter().flatten();
    folders
        .map(|folder| folder.to_string_lossy().into())
        .collect()
}

fn repository_entry(folder: &Path, name: &str, reader: &mut Reader) -> Option<Value> {
    // A file that cannot be read brings no server.
    let content = read_json(&folder.join(".mcp.json"), reader).ok()?;
    content["mcpServers"].get(name).cloned()
}

impl Switches {
    pub(super) fn read(
        request: &RulesRequest<'_>,
        sources: &Sources,
        reader: &mut Reader,
    ) -> Result<Self, ReadError> {
        let state_file = state::file(request.locations);
        let project_keys = project_keys(request, reader);
        let mut paths = Vec::new();
        for project in &project_keys {
            paths.extend(
                [DISABLED, REFUSED]
                    .map(|list| vec![state::PROJECTS.into(), project.clone(), list.into()]),
            );
        }
        let state = state::read(request.locations, &paths, reader)?;
        let origin = |key: &str| format!("`{key}` for this project in {}", state_file.display());
        let mut switches = Vec::new();
        let mut refused = Vec::new();
        for key in &project_keys {
            let project = &state[state::PROJECTS][key];
            switches.extend(strings(&project[DISABLED]).map(|name| Switch {
                name: name.into(),
                refused_entry: None,
                origin: origin(DISABLED),
            }));
            refused.extend(strings(&project[REFUSED]).map(|name| (name, origin(REFUSED))));
        }
        for source in &sources.0 {
            let names = strings(&source.settings[REFUSED]);
            refused.extend(names.map(|name| (name, source.origin(REFUSED))));
        }
        for (name, origin) in refused {
            for folder in request.project_folders {
                if let Some(entry) = repository_entry(folder, name, reader) {
                    switches.push(Switch {
                        name: name.into(),
                        refused_entry: Some(entry),
                        origin: origin.clone(),
                    });
                }
            }
        }
        Ok(Self(switches))
    }

    /// The origin of the switch that keeps `server` from starting.
    pub(super) fn forbids(&self, server: RuledServer<'_>) -> Option<&str> {
        let switch = self.0.iter().find(|switch| switch.covers(server))?;
        Some(&switch.origin)
    }
}
