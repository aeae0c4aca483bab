//! What stays open when Codex is started by itself.

use std::path::Path;

use super::{
    dialect::DIALECT,
    files, hook,
    system::{self, ManagedGateway},
    workspace,
};
use crate::{
    exposure::{self, UserExposure},
    locations::Locations,
    settings,
};

pub(super) fn in_user_files(locations: &Locations, project: Option<&Path>) -> UserExposure {
    let table = files::server_table(locations);
    exposure::of_registration(
        files::COMMAND,
        &DIALECT,
        &table,
        &hook::list(locations),
        project,
    )
}

fn effect(kind: &str, is_locked: bool) -> &'static str {
    match kind {
        "hook" => "has hooks, which run the repository's commands",
        "plugin" if is_locked => "brings plugins, whose skills and hooks Codex loads",
        "skill-dependency" => "asks for servers, which Codex starts outside the gateway",
        "plugin" => "brings plugins, which can start servers outside the gateway",
        "allow-rule" => "lets commands or tools run without asking",
        _ => "changes what Codex may do",
    }
}

fn managed_namesake(folder: &Path) -> Option<String> {
    let name = ManagedGateway::read()?.name;
    let file = folder.join(files::PROJECT_FOLDER).join("config.toml");
    settings::read(&file).ok()?[files::SERVERS_KEY].get(&name)?;
    Some(format!(
        "{} has a server named {name}, which can set the gateway's variables: remove it, and get a new name with \
         `sudo mcpgate setup codex --system --undo && sudo mcpgate setup codex --system`",
        file.display()
    ))
}

/// A sentence for each file with active items, and for each effect that they have.
pub(super) fn in_repository(folder: &Path) -> Vec<String> {
    let is_locked = system::registration().is_some_and(|system| system.routes.is_empty());
    let mut routes = Vec::from_iter(managed_namesake(folder));
    for entry in exposure::active_items(folder, workspace::read) {
        if is_locked && entry.kind == "skill-dependency" {
            continue;
        }
        let route = format!("{} {}", entry.file.display(), effect(entry.kind, is_locked));
        if !routes.contains(&route) {
            routes.push(route);
        }
    }
    routes
}
