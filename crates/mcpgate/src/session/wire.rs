//! What is said on the session's socket.

use std::{collections::BTreeSet, ffi::OsString, path::Path};

use mcpgate_gate::Environment;
use mcpgate_host::hook_link::HookLink;
use serde::{Deserialize, Serialize};

/// Why the session is asked.
#[derive(Serialize, Deserialize)]
pub(crate) enum Occasion {
    /// The client has started a gateway.
    GatewayStart,
    /// Only the session's description is wanted.
    Describe,
    /// The client runs its hook, which can show the user a message.
    Hook,
    /// The client is about to load a skill, a command or an agent from the repository.
    Load,
    /// The client is about to take up the repository's changed settings.
    ConfigChange,
    /// The client may be about to read all its settings again, because of a change of the user's.
    Reload,
    /// A gateway has refused a call, in these words.
    Refused(String),
    /// The hook has denied a call, and so could not show the messages that it had taken.
    Denied {
        reason: String,
        unshown: Vec<String>,
    },
}

/// The session's description, and what it says on one occasion.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Answer {
    /// The client's command.
    pub(crate) client: String,
    /// The user's own arguments for the client.
    pub(crate) client_args: Vec<OsString>,
    /// The working directory of `run`.
    pub(crate) folder: OsString,
    /// The environment of `run`.
    pub(crate) environment: Vec<(OsString, OsString)>,
    /// The variables that the repository or the launch sets in the client.
    pub(crate) client_only_variables: BTreeSet<OsString>,
    /// Every name under which the client may know one of our gateways.
    pub(crate) gateway_names: Vec<String>,
    /// The arguments of the gateway named `gate`, for a managed one that takes its place.
    #[serde(default)]
    pub(crate) gateway_args: Vec<String>,
    /// The repository's folders whose config the client loads. There are none in a restricted start.
    pub(crate) open_folders: Option<Vec<OsString>>,
    /// Whether the client's own prompts stay on where the broker asks too.
    pub(crate) client_prompts: bool,
    /// What the user has not been shown inside the client yet.
    pub(crate) messages: Vec<String>,
    /// Why the client must not go on.
    pub(crate) objection: Option<String>,
}

impl Answer {
    pub(crate) fn folder(&self) -> &Path {
        Path::new(&self.folder)
    }

    /// How the hook of the session at `socket` reaches a gateway.
    pub(crate) fn hook_link(&self, socket: &Path) -> Option<HookLink> {
        let open_folders = self.open_folders.as_ref();
        Some(HookLink {
            folder: socket.parent()?.into(),
            open_folders: open_folders.map(|folders| folders.iter().map(Into::into).collect()),
            keeps_client_prompts: self.client_prompts,
        })
    }

    /// The session's environment, overlaid with what the client itself passed to this process.
    pub(crate) fn environment_here(&self) -> Environment {
        let mut environment: Environment = self.environment.iter().cloned().collect();
        for (name, value) in std::env::vars_os() {
            if !self.client_only_variables.contains(&name) {
                environment.insert(name, value);
            }
        }
        environment
    }
}
