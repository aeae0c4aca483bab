//! The gateway and the hook, as entries in a client's files.

use std::{collections::BTreeSet, env, path::Path};

use mcpgate_text::shell_word;
use serde_json::{Value, json};

/// The name under which a client knows the gateway.
pub const GATEWAY: &str = "gate";

/// Set for a client that `run` started, in which no other server can have taken the name [`GATEWAY`].
pub const UNDER_RUN: &str = "MCPGATE_RUN";

/// The flag of a gateway in a managed config, whose arguments a launch cannot change.
pub const MANAGED_FLAG: &str = "--managed";

/// Names the session's socket in the client, for a hook or a gateway that `setup` registered.
pub const SESSION_VARIABLE: &str = "MCPGATE_SESSION";

/// A call may wait for a person and then run for long, so the client's own limit is set far away.
pub(crate) const CALL_SECONDS: u64 = 3600;

/// How a client is to start the gateway.
#[derive(Clone, Debug)]
pub struct Gateway {
    /// The path of our binary.
    pub program: String,
    /// Its arguments, starting with `serve`.
    pub args: Vec<String>,
    /// The variables that it needs from a client that does not pass on the whole environment.
    pub variables: BTreeSet<String>,
    /// Whether the client's own per-tool prompt is turned off.
    pub owns_consent: bool,
}

impl Gateway {
    /// The keys that its entry has in every client.
    pub(crate) fn base_entry(&self) -> Value {
        json!({"command": self.program, "args": self.args})
    }

    /// The entry for the list of hooks of the client whose command is `client`.
    pub(crate) fn hook_entry(&self, client: &str) -> Value {
        // Any exit but 2 lets the call through, and that includes a binary that is gone.
        let command = format!("{} hook {client} || exit 2", shell_word(&self.program));
        json!({"matcher": ".*", "hooks": [{"type": "command", "command": command}]})
    }
}

/// Whether a server's entry, or a group of hooks, is ours alone, wherever the binary was at the time.
pub fn is_ours(entry: &Value) -> bool {
    if let Some([only]) = entry["hooks"].as_array().map(Vec::as_slice) {
        return is_our_hook(only);
    }
    entry["command"].as_str().is_some_and(is_our_program) && entry["args"][0] == "serve"
}

fn is_our_hook(hook: &Value) -> bool {
    let words = hook["command"]
        .as_str()
        .map(mcpgate_text::shell::first_command);
    match words.as_deref() {
        Some([program, subcommand, ..]) => is_our_program(program) && subcommand == "hook",
        _ => false,
    }
}

/// People keep a download under its own name, such as `mcpgate-linux`, so the running binary's name counts too.
fn is_our_program(path: &str) -> bool {
    let Some(name) = Path::new(path).file_name() else {
        return false;
    };
    name == "mcpgate" || env::current_exe().is_ok_and(|own| own.file_name() == Some(name))
}
