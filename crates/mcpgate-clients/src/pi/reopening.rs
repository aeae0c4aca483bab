//! The user's arguments with which Pi would load what the gate has not seen.

use super::{args::Flags, files};
use crate::launch::{LaunchError, LaunchRequest, Start};

/// Pi knows these only as its first argument. After ours it would send them to the model as a prompt.
const SUBCOMMANDS: [&str; 8] = [
    "auth",
    "config",
    "install",
    "list",
    "mcp",
    "remove",
    "uninstall",
    "update",
];

fn refusal(argument: &str, remedy: impl Into<String>) -> LaunchError {
    LaunchError::ReopeningArgument {
        argument: argument.into(),
        client: files::COMMAND,
        remedy: remedy.into(),
    }
}

pub(super) fn refuse(request: &LaunchRequest<'_>, flags: &Flags) -> Result<(), LaunchError> {
    let first = request.user_args.first().and_then(|arg| arg.to_str());
    if let Some(subcommand) = first.filter(|word| SUBCOMMANDS.contains(word)) {
        let remedy =
            format!("it opens no session: run `pi {subcommand}` by itself, outside the repository");
        return Err(refusal(subcommand, remedy));
    }
    // Pi takes this flag out before it reads the others, so it counts even in the place of a value.
    let mut before_messages = request.user_args.iter().take_while(|arg| *arg != "--");
    if before_messages.any(|arg| arg == "--agent-dir") {
        let remedy = format!("set {} to that folder instead", files::FOLDER_VARIABLE);
        return Err(refusal("--agent-dir", remedy));
    }
    for flag in flags.iter() {
        if flag.name.split('=').next() == Some("--mcp-config") {
            let remedy = "leave it out; `mcpgate add` adds a server";
            return Err(refusal("--mcp-config", remedy));
        }
    }
    refuse_approval(request.start, flags)
}

/// With `--approve` Pi trusts whichever folder it ends up in, and asks no extension first.
fn refuse_approval(start: Start, flags: &Flags) -> Result<(), LaunchError> {
    let deciding = flags.trust_override();
    let Some(approval) = deciding.filter(|flag| flag.name == "--approve") else {
        return Ok(());
    };
    if start == Start::Restricted {
        let remedy = "leave it out, or review the workspace with `mcpgate approve --workspace`";
        return Err(refusal(&approval.written, remedy));
    }
    if flags.has("--session") || flags.has("--resume") {
        let remedy = "leave it out, since the session that you open may belong to another project";
        return Err(refusal(&approval.written, remedy));
    }
    Ok(())
}
