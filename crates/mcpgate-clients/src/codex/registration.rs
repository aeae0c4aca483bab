//! The table of servers in a launch: every entry that Codex has is switched off, or becomes a gateway.

use serde_json::{Value, json};

use super::{
    entry::gateway_entry,
    files::SERVERS_KEY,
    layers::{Layer, Layers, Source, merge, merged},
    server_settings::{self, ALWAYS_ASK, DEFAULT_MODE, NEVER_ASK},
    system::ManagedGateway,
};
use crate::{
    gateway::{CALL_SECONDS, GATEWAY, SESSION_VARIABLE, is_ours},
    launch::{LaunchError, LaunchRequest, Naming, PreAllowed, ServedServer, Start},
    settings::members,
};

/// Codex puts this before a server's name to name its tools, unless the name starts with it already.
const TOOL_PREFIX: &str = "mcp__";

/// The starts of the names of variables that change how a gateway is loaded, or which files it reads.
const GATEWAY_VARIABLES: [&str; 6] = ["CODEX_HOME", "DYLD_", "HOME", "LD_", "MCPGATE", "XDG_"];

/// An entry that starts nothing. Codex refuses one without a transport, or with both.
pub(super) fn switched_off(entry: &Value) -> Value {
    if entry["url"].is_null() {
        json!({"enabled": false, "command": "false"})
    } else {
        json!({"enabled": false, "url": "https://off.invalid"})
    }
}

/// Whether a gateway's entry can be laid over what `layer` has under `name`. An override cannot remove a key.
fn can_cover(layer: &Layer, name: &str) -> bool {
    let changes_gateway = |variable: &str| {
        GATEWAY_VARIABLES
            .iter()
            .any(|start| variable.starts_with(start))
    };
    members(layer.server(name)).all(|(key, value)| match key.as_str() {
        "args" | "command" | "cwd" | "enabled" | "env_vars" | "name" => true,
        "env" => {
            members(value).all(|(variable, _)| !layer.is_repository() && !changes_gateway(variable))
        }
        _ => server_settings::is_client_key(key),
    })
}

fn without_refused_characters(name: &str) -> String {
    let is_refused = |c: char| !c.is_ascii_alphanumeric() && !"_:@/.-".contains(c);
    name.replace(is_refused, "_")
}

fn pre_allow(settings: &mut Value, pre_allowed: &PreAllowed) {
    let tools = match pre_allowed {
        PreAllowed::Nothing => return,
        PreAllowed::Tools(tools) => tools.clone(),
        PreAllowed::All => {
            settings[DEFAULT_MODE] = NEVER_ASK.into();
            let named = members(&settings["tools"]);
            named.map(|(tool, _)| tool.clone()).collect()
        }
    };
    for tool in tools {
        settings["tools"][tool]["approval_mode"] = NEVER_ASK.into();
    }
    // The call may wait for a person at an approver.
    settings["tool_timeout_sec"] = CALL_SECONDS.into();
}

/// The table as it is built.
pub(super) struct Registration<'a> {
    request: &'a LaunchRequest<'a>,
    layers: &'a Layers,
    pub(super) table: Value,
    pub(super) notices: Vec<String>,
}

impl<'a> Registration<'a> {
    /// `rules` are `layers` with the rules for plugins' servers added.
    pub(super) fn build(
        request: &'a LaunchRequest<'a>,
        layers: &'a Layers,
        rules: &Layers,
    ) -> Result<Self, LaunchError> {
        let mut registration = Self {
            request,
            layers,
            table: json!({}),
            notices: Vec::new(),
        };
        registration.switch_all_off();
        match ManagedGateway::read() {
            Some(gateway) => registration.join_managed(&gateway.name)?,
            None => registration.add_gate()?,
        }
        for server in request.servers {
            registration.add_server(server, rules);
        }
        Ok(registration)
    }

    /// The layers that Codex loads, or will once the user trusts the folder in its terminal UI.
    fn possible_layers(&self) -> impl Iterator<Item = &'a Layer> + use<'a> {
        let is_open = self.request.start == Start::Open;
        let layers = self.layers.all.iter();
        layers.filter(move |layer| is_open || !layer.is_repository())
    }

    fn switch_all_off(&mut self) {
        // The administrator's servers are left to Codex, unless another layer has a say in them.
        for layer in self.possible_layers() {
            if layer.source == Source::System {
                continue;
            }
            for (name, entry) in members(&layer.settings[SERVERS_KEY]) {
                let own_entry = &self.layers.own[SERVERS_KEY][name];
                self.table[name] = if server_settings::defines_server(own_entry) {
                    json!({"enabled": false})
                } else {
                    switched_off(&merged(
                        self.possible_layers().map(|layer| layer.server(name)),
                    ))
                };
                if layer.source == Source::Profile && server_settings::defines_server(entry) {
                    self.notices.push(format!(
                        "The server {name} is off, because mcpgate does not serve what a profile defines. \
                         Move it from {} to config.toml.",
                        layer.file.display()
                    ));
                }
            }
        }
    }

    fn is_free(&self, name: &str) -> bool {
        let is_defined = self
            .possible_layers()
            .any(|layer| !layer.server(name).is_null());
        let is_served = self
            .request
            .servers
            .iter()
            .any(|server| server.name == name);
        !is_defined && !is_served && self.table[name].is_null()
    }

    /// Another name for the server `name`, which gives its tools the same names where that can be had.
    fn other_name(&mut self, name: &str) -> String {
        let accepted = without_refused_characters(name);
        let prefixed = format!("{TOOL_PREFIX}{}", accepted.trim_start_matches(TOOL_PREFIX));
        if self.is_free(&prefixed) {
            return prefixed;
        }
        let private = self.request.private_name(&accepted);
        self.notices.push(format!(
            "Codex knows the server {name} as {private}, because other entries have taken its names."
        ));
        private
    }

    /// Under the name that Codex knows, its "Always allow" is saved as it is in Codex alone.
    fn name_for(&mut self, name: &str) -> String {
        let is_accepted = without_refused_characters(name) == name;
        if is_accepted && self.possible_layers().all(|layer| can_cover(layer, name)) {
            name.into()
        } else {
            self.other_name(name)
        }
    }

    fn add_gate(&mut self) -> Result<(), LaunchError> {
        let mut name = GATEWAY.to_owned();
        for layer in self.possible_layers() {
            let entry = layer.server(GATEWAY);
            if layer.is_repository() && !entry.is_null() {
                name = self.other_name(GATEWAY);
                break;
            }
            if server_settings::defines_server(entry) && !is_ours(entry) {
                let file = layer.file.clone();
                return Err(LaunchError::UserHasGatewayName { file });
            }
        }
        let own_entry = &self.layers.own[SERVERS_KEY][GATEWAY];
        let mut entry = server_settings::client_keys(own_entry, |_| true);
        merge(&mut entry, &gateway_entry(self.request.gateway));
        self.table[name] = entry;
        Ok(())
    }

    /// The requirements allow no gateway but the managed one, which takes its flags from the session.
    fn join_managed(&mut self, name: &str) -> Result<(), LaunchError> {
        let mut layers = self.possible_layers();
        if let Some(layer) = layers.find(|it| it.is_repository() && !it.server(name).is_null()) {
            return Err(LaunchError::UnstoppableServer {
                file: layer.file.clone(),
                name: name.into(),
                client: "Codex",
            });
        }
        let gateway = self.request.gateway;
        let mut args = gateway.args.iter();
        let socket = args.find_map(|arg| arg.strip_prefix("--session="));
        let own_entry = &self.layers.own[SERVERS_KEY][GATEWAY];
        let mut entry = server_settings::client_keys(own_entry, |_| true);
        entry["cwd"] = self.request.locations.cwd.to_string_lossy().into();
        entry["env"] = json!({SESSION_VARIABLE: socket});
        if !gateway.owns_consent {
            entry[DEFAULT_MODE] = "auto".into();
        }
        self.table[name] = entry;
        Ok(())
    }

    fn add_server(&mut self, server: &ServedServer, rules: &Layers) {
        let is_open = self.request.start == Start::Open;
        let base = server_settings::client_keys(&server.entry.clone().into(), |mode| {
            !server.is_gated || mode == ALWAYS_ASK
        });
        let mut settings = server_settings::effective(rules, &server.name, base, is_open);
        pre_allow(&mut settings, &server.pre_allowed);

        // Codex gets the server's rules under whichever name it has, so the broker need not ask again.
        let gateway = self.request.only(server, Naming::Kept);
        let mut entry = gateway.base_entry();
        entry["enabled"] = true.into();
        entry["cwd"] = self.request.locations.cwd.to_string_lossy().into();
        entry["env_vars"] = json!(gateway.variables);
        let name = self.name_for(&server.name);
        let loaded_layers = self.possible_layers().filter(|layer| layer.is_loaded);
        let in_files = merged(loaded_layers.map(|layer| &layer.settings));
        // What Codex finds in its own files stays there, so that the user's later edits take effect.
        for (key, value) in members(&settings) {
            if in_files[SERVERS_KEY][&name][key] != *value {
                entry[key] = value.clone();
            }
        }
        self.table[name] = entry;
    }
}
