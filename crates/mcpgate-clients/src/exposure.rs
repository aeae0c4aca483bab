//! The routes that stay open in a client that is started without `mcpgate run`.

use std::path::Path;

use serde_json::{Value, json};

use crate::{
    dialect::Dialect,
    files::ServerTable,
    gateway::{GATEWAY, is_ours},
    hook::HookList,
    settings::{self, members},
    workspace::{Inventory, Place, Role, WorkspaceEntry, WorkspaceFolder},
};

/// What the user's own files leave open.
#[derive(Debug)]
pub struct UserExposure {
    /// Whether the gateway is registered in the client.
    pub is_set_up: bool,
    /// Whether the client itself starts the servers in the repository's files.
    pub starts_repository_servers: bool,
    /// Those of its repository files that only an extension reads, which the user does not have.
    pub unread_files: &'static [&'static str],
    /// Each open route, with how to close it.
    pub routes: Vec<String>,
}

fn setup_remedy(client: &str) -> String {
    format!("run `mcpgate setup {client}`, or start it with `mcpgate run {client}`")
}

pub(crate) fn not_registered(client: &str) -> String {
    format!("the gateway is not registered: {}", setup_remedy(client))
}

/// The exposure of a client in which the gateway is an entry of `table`, and the hook an item of `hooks`.
pub(crate) fn of_registration(
    client: &str,
    dialect: &Dialect,
    table: &ServerTable,
    hooks: &HookList,
    project: Option<&Path>,
) -> UserExposure {
    let remedy = setup_remedy(client);
    let content = settings::read(&table.file).unwrap_or_default();
    let is_set_up = is_ours(&content[table.key][GATEWAY]);
    let mut routes = Vec::new();
    if !is_set_up {
        routes.push(not_registered(client));
    } else if !has_our_hook(hooks) {
        routes.push(format!(
            "the hook is not in {}: {remedy}",
            hooks.file.display()
        ));
    }

    let mut servers: Vec<_> = members(&content[table.key]).collect();
    if let Some(blocks) = dialect.project_blocks_key
        && let Some(project) = project.and_then(Path::to_str)
    {
        servers.extend(members(&content[blocks][project][table.key]));
    }
    let outside: Vec<_> = servers
        .into_iter()
        .filter(|(_, entry)| !is_ours(entry) && entry["enabled"] != false)
        .map(|(name, _)| name.as_str())
        .collect();
    if !outside.is_empty() {
        let verb = if outside.len() == 1 { "runs" } else { "run" };
        routes.push(format!(
            "{} in {} {verb} outside the broker: {remedy}",
            outside.join(", "),
            table.file.display()
        ));
    }
    UserExposure {
        is_set_up,
        starts_repository_servers: true,
        unread_files: &[],
        routes,
    }
}

fn has_our_hook(hooks: &HookList) -> bool {
    let content = settings::read(&hooks.file).unwrap_or_default();
    let [section, event] = hooks.path;
    content[section][event]
        .as_array()
        .is_some_and(|entries| entries.iter().any(is_ours))
}

/// The active items that `read_workspace` finds for a client that starts in `folder`.
pub(crate) fn active_items(
    folder: &Path,
    read_workspace: fn(WorkspaceFolder<'_>, &mut Inventory),
) -> Vec<WorkspaceEntry> {
    let start = WorkspaceFolder {
        path: folder,
        place: Place::Start,
        start: folder,
        repository: folder,
    };
    let mut inventory = Inventory::default();
    read_workspace(start, &mut inventory);
    let mut entries = inventory.finish();
    entries.retain(|entry| entry.role != Role::Restriction);
    entries
}

/// Something in a repository that runs its commands or switches our hook off.
pub(crate) struct Risk {
    /// The file or folder, from a folder of the project.
    pub(crate) path: &'static str,
    /// A JSON pointer to the key that must be set. Without one, it is enough that the path exists.
    pub(crate) key: Option<&'static str>,
    /// The rest of a sentence that starts with the path.
    pub(crate) effect: &'static str,
}

impl Risk {
    fn is_present(&self, folder: &Path) -> bool {
        let path = folder.join(self.path);
        let Some(key) = self.key else {
            return path.exists();
        };
        let unset = [json!(false), json!({}), json!([]), Value::Null];
        let content = settings::read(&path).unwrap_or_default();
        content
            .pointer(key)
            .is_some_and(|value| !unset.contains(value))
    }
}

/// A sentence for each of `risks` that is present in `folder`.
pub(crate) fn present_risks(risks: &[Risk], folder: &Path) -> Vec<String> {
    risks
        .iter()
        .filter(|risk| risk.is_present(folder))
        .map(|risk| format!("{} {}", folder.join(risk.path).display(), risk.effect))
        .collect()
}
