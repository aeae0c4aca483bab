//! What the pre-tool hook must know of a client.

use std::{ffi::OsString, path::PathBuf};

use crate::{gateway::GATEWAY, locations::Locations};

/// How a client names tools, and what it tells its hooks.
pub struct HookFacts {
    /// The client's own tools whose names look like a server's name and a tool. A server called `web` must
    /// not stop `web_search`.
    pub built_in_tools: &'static [&'static str],
    /// How the names of the gateway's tools start.
    pub gateway_tool_prefix: &'static str,
    /// The variable that names the folder in which the client was started, if the client sets it.
    pub start_folder_variable: &'static str,
    /// The object of an event, and the key in it, that name the tool's server.
    pub server_field: Option<[&'static str; 2]>,
    /// The key, beside that of the server, that holds the tool's name on its server.
    pub tool_field: Option<&'static str>,
    /// Whether the client drops the underscores at the start of a tool's name, and at the end of a server's.
    pub trims_names: bool,
    /// Whether a tool named `mcp__SERVER` can be a proxy for that server's tools, as in pi-mcp-adapter.
    pub has_server_proxies: bool,
    /// How the hook can have a person asked about a call that no gateway will see.
    pub asking: HookAsking,
    /// The tools whose `command` is the text of a patch, and no line for a shell.
    pub patch_tools: &'static [&'static str],
    /// How the hook can raise the client's own prompt for a call, if it can.
    pub prompt: Option<&'static PromptFacts>,
    /// What the event that starts a session can report.
    pub start_warnings: &'static [StartWarning],
    /// The field of that event which is `true` if the client starts a repository's servers by itself after
    /// `setup`. `None` if it always does.
    pub starts_servers_field: Option<&'static str>,
}

/// How a hook can have a person asked about a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HookAsking {
    /// By answering `ask`, which raises the client's own prompt.
    Prompt,
    /// By a dialog of our extension, if the event's `can_ask` is `true`.
    Dialog,
    /// In no way that is sure to reach a person.
    Impossible,
}

impl HookFacts {
    /// How the names of the tools of `server` start.
    pub fn tool_prefix(&self, server: &str) -> String {
        let name = server.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
        self.gateway_tool_prefix.replace(GATEWAY, &name)
    }
}

/// A client's own permission prompt, as a place where the broker asks.
pub struct PromptFacts {
    /// The key of a call's `_meta` that repeats the id which the hook was given.
    pub call_id_key: &'static str,
    /// The variables that the hook has, with these values, when a person would see the prompt.
    pub at_terminal: &'static [(&'static str, &'static str)],
    /// The client's full name for a tool, from its server's name and its own.
    pub tool_name: fn(&str, &str) -> String,
    /// What could answer the prompt in a person's place, in words.
    pub other_answerer: fn(&PromptSetting<'_>) -> Option<String>,
}

/// The session in which a prompt would be raised.
pub struct PromptSetting<'a> {
    /// The client's environment and folder.
    pub locations: &'a Locations,
    /// The repository's folders whose config the client loads. There are none in a restricted start.
    pub open_folders: Option<&'a [PathBuf]>,
    /// The user's own arguments for the client.
    pub user_args: &'a [OsString],
}

/// Something in a client that the gate cannot hold.
pub struct StartWarning {
    /// The field of the event that is `true` if the client has it.
    pub field: &'static str,
    /// What the user is told.
    pub text: &'static str,
}

/// The list in which a client keeps the user's pre-tool hooks.
pub(crate) struct HookList {
    pub(crate) file: PathBuf,
    /// The keys that lead to the list.
    pub(crate) path: [&'static str; 2],
}
