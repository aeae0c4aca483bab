//! Starting Claude Code behind the gateway.

mod added_folders;
mod copy;
mod edit;
mod flag_settings;
mod notices;
mod refusals;
mod session;
mod shell_prefix;

use std::{
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
};

use mcpgate_files::Reader;
use serde_json::{Map, Value, json};

use self::{flag_settings::FlagSettings, session::Session};
use super::{
    arguments::{self, Arity},
    rules,
    sources::Sources,
    system,
};
use crate::{
    gateway::GATEWAY,
    launch::{LaunchError, LaunchFile, LaunchPlan, LaunchRequest, Naming, PreAllowed, Start},
    settings::members,
};

/// With this Claude Code starts no server of its own, so none can take the name of a gateway.
const ONLY_OUR_SERVERS: &str = "--strict-mcp-config";
const CONFIG_ROOT: &str = "--project-config-root";

/// The keys of an entry that say how Claude Code treats a server, and not how the server starts.
const CLIENT_KEYS: [&str; 1] = ["alwaysLoad"];

/// Each value follows `=`, since a list flag would otherwise take the user's prompt as one more value.
fn flag(name: &str, value: impl AsRef<OsStr>) -> OsString {
    let mut word = OsString::from(format!("{name}="));
    word.push(value);
    word
}

fn gateway_entries(request: &LaunchRequest<'_>) -> Map<String, Value> {
    let mut entries = Map::new();
    for server in request.servers {
        let mut entry = request.only(server, Naming::Kept).base_entry();
        for key in CLIENT_KEYS {
            if let Some(value @ Value::Bool(_)) = server.entry.get(key) {
                entry[key] = value.clone();
            }
        }
        entries.insert(server.name.clone(), entry);
    }
    entries.insert(GATEWAY.into(), request.gateway.base_entry());
    entries
}

/// The rules that turn Claude Code's prompt off where the broker asks.
fn pre_allowing_rules(request: &LaunchRequest<'_>) -> Vec<String> {
    let mut allowed = Vec::new();
    for server in request.servers {
        match &server.pre_allowed {
            PreAllowed::Nothing => {}
            PreAllowed::Tools(tools) => {
                let names = tools
                    .iter()
                    .map(|tool| rules::tool_name(&server.name, tool));
                allowed.extend(names);
            }
            PreAllowed::All => allowed.push(rules::server_rule(&server.name)),
        }
    }
    if request.gateway.owns_consent {
        allowed.push(rules::server_rule(GATEWAY));
    }
    allowed
}

/// Points Claude Code at a copy of what is harmless in the workspace, and gives the copy's folder.
fn add_copy(
    request: &LaunchRequest<'_>,
    session: &Session<'_>,
    sources: &Sources,
    plan: &mut LaunchPlan,
) -> PathBuf {
    let folder = request.scratch_folder.join("workspace");
    for (path, text) in copy::files(session, sources) {
        let path = folder.join(path);
        plan.files.push(LaunchFile::Text { path, text });
    }
    plan.args.push(flag(CONFIG_ROOT, &folder));
    folder
}

/// Adds the script that leads commands from `copy` back to the project, and gives the script's path.
fn add_shell_prefix(
    request: &LaunchRequest<'_>,
    copy: &Path,
    sources: &Sources,
    plan: &mut LaunchPlan,
) -> Result<String, LaunchError> {
    let path = request.scratch_folder.join("shell-prefix.sh");
    let name = path.to_string_lossy().into_owned();
    if name.contains(shell_prefix::FLAGS_START) {
        let cause =
            format!("Claude Code cannot run {name}, since it takes part of that path for a flag");
        return Err(LaunchError::NoRestrictedStart { cause });
    }
    let users_prefix = shell_prefix::of_user(sources, request.locations);
    let text = shell_prefix::script(copy, &request.locations.cwd, users_prefix);
    plan.files.push(LaunchFile::Executable { path, text });
    Ok(name)
}

fn add_folders(
    request: &LaunchRequest<'_>,
    session: &Session<'_>,
    settings: &mut FlagSettings,
    plan: &mut LaunchPlan,
) {
    let added = added_folders::sort(session, &request.locations.home);
    for folder in added.whole {
        plan.args.push(flag(added_folders::FLAG, folder));
    }
    for folder in added.files_only {
        let path = ["permissions", "additionalDirectories"];
        settings.push(&path, folder.to_string_lossy().into());
        plan.notices.push(notices::files_only(&folder));
    }
}

/// Adds the one `--settings`, and gives that argument.
fn add_settings(
    request: &LaunchRequest<'_>,
    settings: FlagSettings,
    plan: &mut LaunchPlan,
) -> OsString {
    let text = settings.settings.to_string();
    let argument = if settings.is_from_file {
        let path = request.scratch_folder.join("settings.json");
        let argument = flag("--settings", &path);
        plan.files.push(LaunchFile::Text { path, text });
        argument
    } else {
        flag("--settings", text)
    };
    plan.args.push(argument.clone());
    argument
}

/// Leaves the servers to the managed config, which also turns the prompts for the gateway's tools off.
fn add_managed_gateway(
    request: &LaunchRequest<'_>,
    settings: &mut FlagSettings,
    plan: &mut LaunchPlan,
) {
    if !request.gateway.owns_consent {
        settings.push(&["permissions", "ask"], rules::server_rule(GATEWAY).into());
    }
    // Claude Code would ask about servers that it cannot start, and save the answer in the workspace.
    for folder in request.locations.cwd.ancestors() {
        let content = crate::settings::read(&folder.join(".mcp.json")).unwrap_or_default();
        for (name, _) in members(&content["mcpServers"]) {
            settings.push(&["disabledMcpjsonServers"], name.as_str().into());
        }
    }
    plan.notices.push(format!(
        "every server is served through {GATEWAY}, since {} lets Claude Code start no other.",
        system::servers_file().display()
    ));
}

fn add_gateways(
    request: &LaunchRequest<'_>,
    sources: &Sources,
    settings: &mut FlagSettings,
    plan: &mut LaunchPlan,
) {
    let entries = gateway_entries(request);
    settings.admit(entries.values(), sources);
    let config = json!({"mcpServers": entries});
    let flags = [
        ONLY_OUR_SERVERS.into(),
        flag("--mcp-config", config.to_string()),
    ];
    plan.args.splice(..0, flags);
}

/// The user's arguments without those that the plan passes in a form of its own.
///
/// `filler` takes their place. It is an argument of the plan's, and so changes nothing when it is repeated.
fn remaining_user_args(args: &[OsString], filler: &str) -> Vec<OsString> {
    let args = arguments::replaced(args, "--settings", Arity::One, filler);
    let mut args = arguments::replaced(&args, added_folders::FLAG, Arity::Many, filler);
    for word in &mut args {
        if word == ONLY_OUR_SERVERS {
            *word = filler.into();
        }
    }
    args
}

pub(super) fn plan(request: &LaunchRequest<'_>) -> Result<LaunchPlan, LaunchError> {
    let locations = request.locations;
    let session = Session {
        folder: &locations.cwd,
        repository: request.project_folders.last().unwrap_or(&locations.cwd),
        folders_below: request.folders_below,
        is_restricted: request.start == Start::Restricted,
        user_args: request.user_args,
    };
    refusals::check(&session)?;
    let mut sources = Sources::read(
        locations,
        Some(session.repository),
        request.user_args,
        &mut Reader::waiting(),
    )?;

    let is_managed = system::starts_gateway()?;
    let start_timeout = locations.var("MCP_TIMEOUT").unwrap_or("30000");
    let mut plan = LaunchPlan {
        variables: vec![("MCP_TIMEOUT", start_timeout.into())],
        ..LaunchPlan::default()
    };
    let mut settings = FlagSettings::of_user(&sources);
    if session.is_restricted {
        let copy = add_copy(request, &session, &sources, &mut plan);
        sources = sources.without_repository();
        let script = add_shell_prefix(request, &copy, &sources, &mut plan)?;
        settings.set(&["env", shell_prefix::VARIABLE], script.into());
    } else if arguments::asks_for_worktree(request.user_args) {
        // The worktree's branch may hold other settings than the ones that were reviewed here.
        plan.args.push(flag(CONFIG_ROOT, session.folder));
    }
    settings.add_hook(request.hook_command, &sources);
    if is_managed {
        add_managed_gateway(request, &mut settings, &mut plan);
    } else {
        add_gateways(request, &sources, &mut settings, &mut plan);
    }
    add_folders(request, &session, &mut settings, &mut plan);
    let settings_argument = add_settings(request, settings, &mut plan);
    let filler = if is_managed {
        settings_argument.to_string_lossy()
    } else {
        ONLY_OUR_SERVERS.into()
    };
    plan.user_args = Some(remaining_user_args(request.user_args, &filler));

    let allowed = pre_allowing_rules(request);
    if !allowed.is_empty() {
        plan.args.push(flag("--allowedTools", allowed.join(",")));
    }
    plan.notices
        .extend(notices::of(&session, &sources, locations));
    Ok(plan)
}
