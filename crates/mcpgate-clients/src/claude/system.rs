//! Claude Code's managed config. Beside a `managed-mcp.json` it starts that file's servers and no other.

use std::path::{Path, PathBuf};

use mcpgate_files::{BOM, Reader};
use serde_json::{Value, json};

use super::{files, rules, sources::MANAGED_FOLDER};
use crate::{
    gateway::{GATEWAY, MANAGED_FLAG, is_ours},
    launch::LaunchError,
    settings::members,
    system::{
        SystemChange::{Push, Set},
        SystemEdit, SystemError, SystemPlan, SystemRegistration, SystemRequest,
    },
};

const SERVERS: &str = "mcpServers";

pub(super) fn servers_file() -> PathBuf {
    Path::new(MANAGED_FOLDER).join("managed-mcp.json")
}

/// The content of a managed file. Claude Code takes nothing from one that has a comment or a last comma.
fn read_plain_json(file: &Path) -> Result<Value, SystemError> {
    let text = Reader::waiting().text(file)?.unwrap_or_default();
    let text = text.trim_start_matches(BOM);
    if text.trim().is_empty() {
        return Ok(json!({}));
    }
    serde_json::from_str(text).map_err(|error| SystemError::Conflict {
        file: file.into(),
        cause: format!("is not plain JSON, so Claude Code cannot read it: {error}"),
        remedy: "take out any comments and last commas, and run the command again".into(),
    })
}

/// Whether `entry` starts a gateway that joins the session of `run`.
fn is_managed_gateway(entry: &Value) -> bool {
    // The binary may have any name, which need not be that of the user's own copy.
    entry["args"][0] == "serve" && entry["args"][1] == MANAGED_FLAG
}

/// A sentence on the administrator's other servers in `content`, if there are any.
fn other_servers(content: &Value) -> Option<String> {
    let others = members(&content[SERVERS])
        .filter(|(_, entry)| !is_ours(entry) && !is_managed_gateway(entry));
    let names: Vec<_> = others.map(|(name, _)| name.as_str()).collect();
    (!names.is_empty()).then(|| {
        format!(
            "it starts {} from {} itself, outside the broker: to have the policy apply, move that to each \
             user's own servers",
            names.join(", "),
            servers_file().display()
        )
    })
}

pub(super) fn plan(request: &SystemRequest<'_>) -> Result<SystemPlan, SystemError> {
    let file = servers_file();
    let content = read_plain_json(&file)?;
    let settings_file = Path::new(MANAGED_FOLDER).join("managed-settings.json");
    read_plain_json(&settings_file)?;
    let registered = &content[SERVERS][GATEWAY];
    let mut edits = Vec::new();
    if is_managed_gateway(registered) {
        // The keys and flags that the administrator has added to the entry stay.
        let path = [SERVERS, GATEWAY, "command"];
        edits.push(SystemEdit::new(&file, &path, Set(request.program.into())));
    } else if registered.is_null() {
        let client = format!("--client={}", files::COMMAND);
        let entry = json!({"command": request.program, "args": ["serve", MANAGED_FLAG, client]});
        edits.push(SystemEdit::new(&file, &[SERVERS, GATEWAY], Set(entry)));
    } else {
        return Err(SystemError::Conflict {
            file,
            cause: format!("has another server named {GATEWAY}"),
            remedy: "rename or remove that entry, and run the command again".into(),
        });
    }
    // The broker asks for the gateway's tools. Allowing them is safe only because, after the edit above, no
    // other server can have its name.
    edits.push(SystemEdit::new(
        settings_file,
        &["permissions", "allow"],
        Push(rules::server_rule(GATEWAY).into()),
    ));
    let mut notes = vec![
        format!(
            "Claude Code will start no server that is not in {}, and will refuse `claude mcp add`. Each user's \
             own and approved servers are served through {GATEWAY}, so their tools' names change.",
            file.display()
        ),
        "A repository's hooks and helpers still run when Claude Code is started by itself. \
         `mcpgate setup claude --launcher` holds them back."
            .into(),
    ];
    notes.extend(other_servers(&content).map(|route| format!("Also, {route}.")));
    Ok(SystemPlan { edits, notes })
}

pub(super) fn registration() -> Option<SystemRegistration> {
    let file = servers_file();
    let content = read_plain_json(&file).ok()?;
    let entry = &content[SERVERS][GATEWAY];
    if !is_managed_gateway(entry) {
        return None;
    }
    Some(SystemRegistration {
        program: entry["command"].as_str()?.into(),
        is_exclusive: true,
        routes: other_servers(&content).into_iter().collect(),
        file,
    })
}

/// Whether the managed config starts the gateway. It is an error if that config exists and keeps the gateway out.
pub(super) fn starts_gateway() -> Result<bool, LaunchError> {
    let file = servers_file();
    if registration().is_some() {
        Ok(true)
    } else if file.exists() {
        let client = files::COMMAND;
        Err(LaunchError::NotInManagedConfig { file, client })
    } else {
        Ok(false)
    }
}
