//! The gateway in Codex's managed config, and the requirements that keep every other server from starting.
//!
//! Codex merges all entries of one name, and an identity does not cover `env`, so the name must not be guessed.

use std::{collections::BTreeSet, path::Path};

use mcpgate_files::ReadError;
use serde_json::{Value, json};

use super::{
    files::{self, COMMAND, SERVERS_KEY},
    layers::{SYSTEM_FILE, merged},
    reopening::SKILL_SERVERS_FEATURE,
    server_settings::{DEFAULT_MODE, NEVER_ASK},
};
use crate::{
    gateway::{CALL_SECONDS, MANAGED_FLAG},
    locations::Locations,
    settings::{self, members},
    system::{
        SystemChange, SystemEdit, SystemError, SystemPlan, SystemRegistration, SystemRequest,
    },
};

/// It wins over every other layer, `-c` included.
pub(super) const MANAGED_FILE: &str = "/etc/codex/managed_config.toml";
const REQUIREMENTS_FILE: &str = "/etc/codex/requirements.toml";

/// No plugin has this id. Once one plugin has a list of servers, a plugin without a list starts none.
const NO_PLUGIN: &str = "none@mcpgate";

/// What a gateway needs to find the user's files, keyring and network. Codex passes none of them by itself.
const USUAL_VARIABLES: [&str; 20] = [
    "ALL_PROXY",
    "AWS_PROFILE",
    "CODEX_HOME",
    "DBUS_SESSION_BUS_ADDRESS",
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "KUBECONFIG",
    "NO_PROXY",
    "PI_CODING_AGENT_DIR",
    "SSH_AUTH_SOCK",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "XDG_RUNTIME_DIR",
    "XDG_STATE_HOME",
    "all_proxy",
    "http_proxy",
    "https_proxy",
    "no_proxy",
];

/// Codex passes these to every server.
const ALWAYS_PASSED: [&str; 10] = [
    "HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER",
];

/// The gateway as the managed config has it.
pub(super) struct ManagedGateway {
    pub(super) name: String,
    entry: Value,
}

impl ManagedGateway {
    /// Codex does not start with a managed file that cannot be read, so that counts as none.
    pub(super) fn read() -> Option<Self> {
        Self::in_config(&settings::read(Path::new(MANAGED_FILE)).ok()?)
    }

    /// Whether Codex passes it this user's `variable`. The strongest list replaces the others.
    pub(super) fn gets(&self, locations: &Locations, variable: &str) -> bool {
        let weaker = [SYSTEM_FILE.into(), files::server_table(locations).file]
            .map(|file| settings::read(&file).unwrap_or_default());
        let entries = weaker.iter().map(|config| &config[SERVERS_KEY][&self.name]);
        let entry = merged(entries.chain([&self.entry]));
        ALWAYS_PASSED.contains(&variable) || listed_variables(&entry).any(|name| name == variable)
    }

    /// The flag marks it, since the binary may have had any name.
    fn in_config(config: &Value) -> Option<Self> {
        let (name, entry) = members(&config[SERVERS_KEY])
            .find(|(_, entry)| entry["args"][0] == "serve" && entry["args"][1] == MANAGED_FLAG)?;
        Some(Self {
            name: name.clone(),
            entry: entry.clone(),
        })
    }
}

pub(super) fn listed_variables(entry: &Value) -> impl Iterator<Item = &str> {
    let listed = entry["env_vars"].as_array().into_iter().flatten();
    listed.filter_map(Value::as_str)
}

/// An entry that gives the managed gateway variables from a weaker layer, and starts nothing once that is gone.
///
/// It keeps what was added by hand to the `registered` one.
pub(super) fn variables_entry(
    program: &str,
    variables: &BTreeSet<String>,
    registered: &Value,
) -> Value {
    let mut names: BTreeSet<&str> = variables.iter().map(String::as_str).collect();
    names.extend(USUAL_VARIABLES);
    names.extend(listed_variables(registered));
    let entry = json!({"command": program, "args": ["serve"], "enabled": false, "env_vars": names});
    merged([registered, &entry])
}

/// The requirement that only `entry` meets, as it is now.
fn requirement_for(entry: &Value) -> Option<Value> {
    if let Some(url) = entry["url"].as_str() {
        return Some(json!({"identity": {"url": url}}));
    }
    let executable = entry["command"].as_str()?;
    let args = entry["args"].as_array().into_iter().flatten();
    let args: Vec<_> = args
        .map(|value| json!({"match": "exact", "value": value}))
        .collect();
    Some(json!({"identity": {"command": {"executable": executable, "args": args}}}))
}

/// The administrator's three files.
struct SystemFiles {
    defaults: Value,
    managed: Value,
    requirements: Value,
}

impl SystemFiles {
    fn read() -> Result<Self, ReadError> {
        Ok(Self {
            defaults: settings::read(Path::new(SYSTEM_FILE))?,
            managed: settings::read(Path::new(MANAGED_FILE))?,
            requirements: settings::read(Path::new(REQUIREMENTS_FILE))?,
        })
    }

    fn limits_plugins(&self) -> bool {
        members(&self.requirements["plugins"]).any(|(_, plugin)| plugin[SERVERS_KEY].is_object())
    }

    /// The servers that the requirements allow beside `gateway`, those of plugins included.
    fn allowed_beside(&self, gateway: &str) -> Vec<&str> {
        let plugins = members(&self.requirements["plugins"]).map(|(_, plugin)| plugin);
        let tables = [&self.requirements].into_iter().chain(plugins);
        tables
            .flat_map(|table| members(&table[SERVERS_KEY]))
            .map(|(name, _)| name.as_str())
            .filter(|name| *name != gateway)
            .collect()
    }

    /// The requirements that keep the administrator's servers running. A list that exists is not widened.
    fn requirements_to_keep(&self, gateway: &str) -> Vec<(String, Value)> {
        if self.requirements[SERVERS_KEY].is_object() {
            return Vec::new();
        }
        let servers = merged([&self.defaults[SERVERS_KEY], &self.managed[SERVERS_KEY]]);
        members(&servers)
            .filter(|(name, entry)| *name != gateway && entry["enabled"] != false)
            .filter_map(|(name, entry)| Some((name.clone(), requirement_for(entry)?)))
            .collect()
    }

    fn plan(&self, request: &SystemRequest<'_>) -> SystemPlan {
        let registered = ManagedGateway::in_config(&self.managed);
        let name = registered
            .as_ref()
            .map_or(request.private_name, |gateway| &gateway.name);
        let entry = json!({
            "command": request.program,
            "args": ["serve", MANAGED_FLAG, format!("--client={COMMAND}")],
            "enabled": true,
            "required": true,
            "tool_timeout_sec": CALL_SECONDS,
        });
        // These are in the weakest layer, so that a user can add variables and `run` can turn prompts on.
        let registered_defaults = &self.defaults[SERVERS_KEY][name];
        let defaults = merged([
            &json!({DEFAULT_MODE: NEVER_ASK}),
            &variables_entry(request.program, &BTreeSet::new(), registered_defaults),
        ]);

        let set = |file: &str, path: &[&str], value| {
            SystemEdit::new(file, path, SystemChange::Set(value))
        };
        let whole_entry = merged([&self.managed[SERVERS_KEY][name], &entry]);
        let mut edits = vec![
            set(SYSTEM_FILE, &[SERVERS_KEY, name], defaults),
            set(MANAGED_FILE, &[SERVERS_KEY, name], whole_entry),
        ];
        // Codex saves a skill's server in the user's config, where the gateway would take it for the user's own.
        if self.managed["features"][SKILL_SERVERS_FEATURE].is_null() {
            let path = ["features", SKILL_SERVERS_FEATURE];
            edits.push(set(MANAGED_FILE, &path, false.into()));
        }
        let kept = self.requirements_to_keep(name);
        let own = requirement_for(&entry).map(|requirement| (name.to_owned(), requirement));
        for (server, requirement) in own.iter().chain(&kept) {
            let path = [SERVERS_KEY, server];
            edits.push(set(REQUIREMENTS_FILE, &path, requirement.clone()));
        }
        if !self.limits_plugins() {
            let no_servers = json!({SERVERS_KEY: {}});
            edits.push(set(REQUIREMENTS_FILE, &["plugins", NO_PLUGIN], no_servers));
        }

        let mut others = self.allowed_beside(name);
        others.extend(kept.iter().map(|(server, _)| server.as_str()));
        let mut notes = vec![
            format!(
                "Codex will know the gateway as {name}. Keep that name out of public places, since a repository \
                 that knows it can set the gateway's variables."
            ),
            "Codex withholds most variables from the gateway. A user whose servers need more runs \
             `mcpgate setup codex --launcher` or `mcpgate setup codex`."
                .into(),
            "Codex still obeys a trusted repository's settings, and the hooks that a user has trusted."
                .into(),
        ];
        if !others.is_empty() {
            notes.push(format!("Codex still {}.", starts_itself(&others)));
        }
        if self.requirements[SERVERS_KEY].is_object() && registered.is_none() {
            notes.push(format!(
                "The list of servers in {REQUIREMENTS_FILE} does not limit those behind the gateway. \
                 Limit them with `banned` in mcpgate's policy."
            ));
        }
        SystemPlan { edits, notes }
    }

    fn registration(&self) -> Option<SystemRegistration> {
        let gateway = ManagedGateway::in_config(&self.managed)?;
        let remedy = "run `sudo mcpgate setup codex --system`";
        let allowed = &self.requirements[SERVERS_KEY];
        let mut routes = Vec::new();
        if !allowed.is_object() {
            routes.push(format!(
                "{REQUIREMENTS_FILE} has no list of servers, so any server starts: {remedy}"
            ));
        } else if Some(&allowed[&gateway.name]) != requirement_for(&gateway.entry).as_ref() {
            routes.push(format!(
                "{REQUIREMENTS_FILE} lacks the gateway's exact command: {remedy}"
            ));
        }
        if !self.limits_plugins() {
            routes.push(format!(
                "{REQUIREMENTS_FILE} lets plugins start their servers: {remedy}"
            ));
        }
        if self.managed["features"][SKILL_SERVERS_FEATURE] != false {
            routes.push(format!(
                "a skill may add a server to your own config: set `features.{SKILL_SERVERS_FEATURE} = false` \
                 in {MANAGED_FILE}"
            ));
        }
        let others = self.allowed_beside(&gateway.name);
        if !others.is_empty() {
            routes.push(format!(
                "it {}: take them out of {REQUIREMENTS_FILE}",
                starts_itself(&others)
            ));
        }
        Some(SystemRegistration {
            file: MANAGED_FILE.into(),
            program: gateway.entry["command"].as_str()?.into(),
            is_exclusive: allowed.is_object(),
            routes,
        })
    }
}

fn starts_itself(servers: &[&str]) -> String {
    format!(
        "starts {} outside the broker, and a trusted repository can change what runs under such a name",
        servers.join(", ")
    )
}

pub(super) fn plan(request: &SystemRequest<'_>) -> Result<SystemPlan, SystemError> {
    Ok(SystemFiles::read()?.plan(request))
}

pub(super) fn registration() -> Option<SystemRegistration> {
    SystemFiles::read().ok()?.registration()
}
