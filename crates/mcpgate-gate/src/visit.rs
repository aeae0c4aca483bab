//! Where a client was started, so that the servers that only it brings can be reviewed later.

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use mcpgate_config::{Client, Context, Reader};
use mcpgate_os::Access;
use mcpgate_text::Digest;
use serde_json::{Value, json};

use crate::{GateState, Server};

fn file(context: &Context, project: &Path, client: Client) -> PathBuf {
    let project = Digest::of(project.as_os_str().as_encoded_bytes());
    let folder = context.state_folder().join("visits").join(project.hex());
    folder.join(client.as_str())
}

/// Notes that the client of `context` was started in its working directory.
pub(crate) fn note(context: &Context, state: &GateState) -> io::Result<()> {
    let Some(client) = context.client() else {
        return Ok(());
    };
    let project = state.project().unwrap_or(context.cwd());
    let visit = json!({"version": 1, "cwd": context.cwd().to_string_lossy()}).to_string();
    let file = file(context, project, client);
    if Reader::default().text(&file).ok().flatten().as_ref() == Some(&visit) {
        return Ok(());
    }
    mcpgate_os::write_atomically(&file, visit.as_bytes(), Access::Private)
}

/// The context that `client` had when it was last started in `project`, or with none in this folder.
fn last_context(context: &Context, project: Option<&Path>, client: Client) -> Option<Context> {
    let text = Reader::default()
        .text(&file(context, project.unwrap_or(context.cwd()), client))
        .ok()??;
    let visit: Value = serde_json::from_str(&text).ok()?;
    let there = context
        .clone()
        .with_cwd(Path::new(visit["cwd"].as_str()?))
        .ok()?;
    let there = there.with_client(client);
    match project {
        Some(project) => there.with_project(project).ok(),
        None => Some(there),
    }
}

/// Adds a row, unless there is one for its name and subject that says as much.
fn add_row(rows: &mut Vec<Server>, new: Server) {
    let same = rows
        .iter_mut()
        .find(|row| row.name == new.name && row.subject() == new.subject());
    match same {
        Some(row) => {
            if new.awaits_review() && !row.awaits_review() && new.digest() == row.digest() {
                *row = new;
            }
        }
        None => rows.insert(rows.partition_point(|row| row.name <= new.name), new),
    }
}

/// Adds a row for a server of the user's own, unless it has one.
fn add_own_row(rows: &mut Vec<Server>, new: Server) {
    let start = rows.partition_point(|row| row.name < new.name);
    let end = rows.partition_point(|row| row.name <= new.name);
    let is_same = |row: &Server| {
        row.file() == new.file() || (!row.requires_approval() && row.entry() == new.entry())
    };
    if !rows[start..end].iter().any(is_same) {
        let own = rows[start..end]
            .iter()
            .take_while(|row| !row.requires_approval())
            .count();
        rows.insert(start + own, new);
    }
}

/// The servers of each client that was started here.
fn client_servers(context: &Context, state: &GateState) -> Vec<Server> {
    if context.client().is_some() {
        return Vec::new();
    }
    Client::ALL
        .iter()
        .filter_map(|client| last_context(context, state.project(), *client))
        .flat_map(|there| GateState::read(&there, &mut Reader::default()).servers)
        .collect()
}

/// `state` with the gated servers of each client that was started in its project.
pub(crate) fn with_client_servers(context: &Context, mut state: Arc<GateState>) -> Arc<GateState> {
    for server in client_servers(context, &state) {
        if server.requires_approval() {
            add_row(&mut Arc::make_mut(&mut state).servers, server);
        }
    }
    state
}

/// `state` with every server of each client that was started here.
pub(crate) fn with_all_client_servers(
    context: &Context,
    mut state: Arc<GateState>,
) -> Arc<GateState> {
    for server in client_servers(context, &state) {
        let rows = &mut Arc::make_mut(&mut state).servers;
        if server.requires_approval() {
            add_row(rows, server);
        } else {
            add_own_row(rows, server);
        }
    }
    state
}
