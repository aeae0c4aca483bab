//! The user's arguments with which there is no safe start.

use std::ffi::OsString;

use serde_json::Value;

use super::session::Session;
use crate::{
    claude::{
        arguments::{self, Arity},
        files,
    },
    gateway::GATEWAY,
    launch::LaunchError,
};

const LEAVE_OUT: &str = "leave it out";
const STAY_IN_FOREGROUND: &str = "leave it out: the gate holds only while `mcpgate run` is running";

/// Each flag that is always refused, with what to do instead.
const REFUSED_FLAGS: [(&str, &str); 7] = [
    ("--project-config-root", LEAVE_OUT),
    ("--checkout-stand-in", LEAVE_OUT),
    ("--args-from-env", "put the arguments on the command line"),
    (
        "--teleport",
        "check its branch out with git, and run `mcpgate run claude` there",
    ),
    ("--desktop", LEAVE_OUT),
    ("--bg", STAY_IN_FOREGROUND),
    ("--background", STAY_IN_FOREGROUND),
];

/// The subcommands that start sessions of their own, without our flags.
const REFUSED_SUBCOMMANDS: [&str; 5] = ["agents", "attach", "rc", "remote-control", "respawn"];

/// The `mcp` subcommands that only edit files. The others start the repository's servers, whatever our flags say.
const MCP_EDITS: [&str; 7] = [
    "add",
    "add-from-claude-desktop",
    "add-json",
    "help",
    "logout",
    "remove",
    "reset-project-choices",
];

/// After these flags a word is a name or a path, even if a subcommand is called the same.
const NAMING_FLAGS: [&str; 7] = [
    "--add-dir",
    "--agent",
    "--name",
    "--plugin-dir",
    "--resume",
    "--worktree",
    "-n",
];

/// The flags that load settings, hooks or programs from the path that they name.
const LOADING_FLAGS: [&str; 4] = [
    "--agents",
    "--plugin-dir",
    "--plugin-dir-no-mcp",
    "--settings",
];

fn refusal(argument: &str, remedy: &str) -> Result<(), LaunchError> {
    Err(LaunchError::ReopeningArgument {
        argument: argument.into(),
        client: files::COMMAND,
        remedy: remedy.into(),
    })
}

fn mcp_remedy(action: &str) -> &'static str {
    match action {
        "get" => {
            "it starts the server without asking: `mcpgate get NAME --client claude` shows it, and starts nothing"
        }
        "serve" => "have the entry that runs it name Claude Code by its full path",
        _ => {
            "it starts the repository's servers without asking: `mcpgate list --client claude` shows every server, and starts none"
        }
    }
}

/// A subcommand can follow flags, so it is looked for in every position.
fn check_subcommands(args: &[OsString]) -> Result<(), LaunchError> {
    let words: Vec<_> = args.iter().map(|word| word.to_string_lossy()).collect();
    for (position, word) in words.iter().enumerate() {
        if position > 0 && NAMING_FLAGS.contains(&&*words[position - 1]) {
            continue;
        }
        if REFUSED_SUBCOMMANDS.contains(&&**word) {
            return refusal(word, STAY_IN_FOREGROUND);
        }
        if word == "doctor" {
            return refusal(word, "run `claude doctor` outside the repository");
        }
        let mut rest = words[position + 1..].iter();
        if word == "mcp"
            && let Some(action) = rest.find(|word| !word.starts_with('-'))
        {
            if MCP_EDITS.contains(&&**action) {
                return Ok(());
            }
            return refusal(&format!("mcp {action}"), mcp_remedy(action));
        }
    }
    Ok(())
}

/// Whether `config` is JSON whose servers all live in the program that starts Claude Code, as an IDE's do.
///
/// Claude Code reaches such a server over its own stdin and stdout, and starts nothing for it.
fn has_only_servers_of_caller(config: &str) -> bool {
    let config: Value = serde_json::from_str(config).unwrap_or_default();
    config["mcpServers"].as_object().is_some_and(|servers| {
        let mut servers = servers.iter();
        servers.all(|(name, entry)| entry["type"] == "sdk" && name != GATEWAY)
    })
}

fn check_servers(args: &[OsString]) -> Result<(), LaunchError> {
    const FLAG: &str = "--mcp-config";
    for used in arguments::uses(args, FLAG, Arity::Many) {
        let mut configs = used.values.iter();
        if used.values.is_empty() || !configs.all(|config| has_only_servers_of_caller(config)) {
            return refusal(
                FLAG,
                "add those servers with `claude mcp add`, and leave it out",
            );
        }
    }
    Ok(())
}

/// Whether `args` are a `plugin` command that saves to the project's settings.
fn saves_plugin_in_project(args: &[OsString]) -> bool {
    let is_plugin = args
        .first()
        .is_some_and(|word| word == "plugin" || word == "plugins");
    let mut scopes = arguments::values(args, "--scope", Arity::One);
    scopes.extend(arguments::values(args, "-s", Arity::One));
    is_plugin && scopes.iter().any(|scope| scope != "user")
}

pub(super) fn check(session: &Session<'_>) -> Result<(), LaunchError> {
    let args = session.user_args;
    check_servers(args)?;
    for (flag, remedy) in REFUSED_FLAGS {
        if arguments::has(args, flag) {
            return refusal(flag, remedy);
        }
    }
    check_subcommands(args)?;
    if arguments::asks_for_worktree(args) && session.folder != session.repository {
        let remedy = "start it in the repository's root, whose settings a worktree gets";
        return refusal("--worktree", remedy);
    }
    if session.is_restricted {
        if saves_plugin_in_project(args) {
            let cause =
                "Claude Code would save this plugin in a temporary copy of the project's settings";
            return Err(LaunchError::NoRestrictedStart {
                cause: cause.into(),
            });
        }
        for flag in LOADING_FLAGS {
            for value in arguments::values(args, flag, Arity::One) {
                let path = session.folder.join(value).canonicalize();
                if path.is_ok_and(|path| path.starts_with(session.repository)) {
                    let remedy = "review the workspace with `mcpgate approve --workspace`";
                    return refusal(flag, remedy);
                }
            }
        }
    }
    Ok(())
}
