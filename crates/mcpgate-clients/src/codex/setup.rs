//! Registering the gateway and the hook in Codex.

use std::{collections::BTreeMap, fs, path::PathBuf};

use serde_json::Value;

use super::{
    entry::gateway_entry,
    files, hook,
    system::{self, ManagedGateway},
};
use crate::{
    files::ServerTable,
    locations::Locations,
    rules::RuleEffect,
    settings::{self, members},
    setup::{EntryPermission, SetupEdit, SetupPlan, SetupRequest},
};

const NOTICE: &str =
    "Codex skips a new hook until you trust it in its TUI, and keeps its own prompts.";

pub(super) fn plan(request: &SetupRequest<'_>) -> SetupPlan {
    let table = files::server_table(request.locations);
    let hooks = hook::list(request.locations);
    let mut gateway = request.gateway.clone();
    // The user may have added variables by hand.
    let names = system::listed_variables(request.registered(&table));
    gateway.variables.extend(names.map(String::from));

    let entry = request.with_users_additions(&table, gateway_entry(&gateway));
    let for_managed = ManagedGateway::read().map(|managed| SetupEdit::SetServer {
        table: files::server_table(request.locations),
        value: system::variables_entry(
            &gateway.program,
            &gateway.variables,
            &request.settings[table.key][&managed.name],
        ),
        name: managed.name,
    });
    let partial_entries = partial_entries(request.locations, &table);
    let hook_matchers = request.hook_matchers(&hooks);
    let mut edits = vec![
        SetupEdit::register_gateway(table, entry),
        SetupEdit::register_hook(hooks, gateway.hook_entry(files::COMMAND)),
    ];
    edits.extend(for_managed);
    SetupPlan {
        hook_matchers,
        partial_entries,
        edits,
        notice: NOTICE,
        permissions_in,
    }
}

/// Codex does not start when an entry, with all of its files merged, has neither a command nor a URL.
fn partial_entries(locations: &Locations, table: &ServerTable) -> BTreeMap<String, PathBuf> {
    let mut found = BTreeMap::new();
    for file in profile_files(locations)
        .into_iter()
        .chain(project_files(locations))
    {
        if file == table.file {
            continue;
        }
        let content = settings::read(&file).unwrap_or_default();
        for (name, entry) in members(&content[table.key]) {
            if entry["command"].is_null() && entry["url"].is_null() {
                found.insert(name.clone(), file.clone());
            }
        }
    }
    found
}

fn profile_files(locations: &Locations) -> Vec<PathBuf> {
    let entries = fs::read_dir(files::user_folder(locations))
        .into_iter()
        .flatten();
    let paths = entries.flatten().map(|entry| entry.path());
    paths
        .filter(|path| path.to_string_lossy().ends_with(".config.toml"))
        .collect()
}

/// The config of each folder from the current one up to the repository's root.
fn project_files(locations: &Locations) -> Vec<PathBuf> {
    let folders = locations.cwd.ancestors();
    let depth = folders
        .clone()
        .position(|folder| folder.join(".git").exists());
    folders
        .take(depth.unwrap_or(0) + 1)
        .map(|folder| folder.join(".codex/config.toml"))
        .collect()
}

fn permissions_in(entry: &Value) -> Vec<EntryPermission> {
    let mut permissions = Vec::new();
    let for_all = entry["default_tools_approval_mode"]
        .as_str()
        .and_then(effect_of);
    if let Some(effect) = for_all {
        permissions.push(EntryPermission { effect, tool: None });
    }
    // In the policy `ask` wins, so no rule on one tool could make a difference then.
    if for_all == Some(RuleEffect::Ask) {
        return permissions;
    }
    for (tool, settings) in members(&entry["tools"]) {
        let Some(mode) = settings["approval_mode"].as_str() else {
            continue;
        };
        let own = effect_of(mode);
        if own != for_all {
            permissions.push(EntryPermission {
                // `auto` on a tool of an approved server takes the approval back.
                effect: own.unwrap_or(RuleEffect::Ask),
                tool: Some(tool.clone()),
            });
        }
    }
    permissions
}

/// A rule cannot look at a tool's hints, so `writes` asks for read-only tools too.
fn effect_of(approval_mode: &str) -> Option<RuleEffect> {
    match approval_mode {
        "auto" => None,
        "approve" => Some(RuleEffect::Allow),
        _ => Some(RuleEffect::Ask),
    }
}
