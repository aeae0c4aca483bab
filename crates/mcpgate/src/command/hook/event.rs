//! Reading the event that a client sends to its hook.

use mcpgate_broker::{Arguments, ConversationId};
use mcpgate_clients::{HookFacts, profile};
use mcpgate_gate::{Attempt, Client, Route};
use mcpgate_mcp::json::{self, Object};

use super::shell;
use crate::error::CommandError;

/// Why an event cannot be used.
#[derive(Debug, thiserror::Error)]
pub(super) enum EventFault {
    #[error("is not a JSON object: {0}")]
    NotAnObject(String),
    #[error("has no `{0}`")]
    Missing(&'static str),
}

impl From<EventFault> for CommandError {
    fn from(fault: EventFault) -> Self {
        Self::Problem(format!(
            "the call is denied, because the hook's event {fault}\n  \
             check the hook's entry with `mcpgate doctor`"
        ))
    }
}

/// Why a client runs its hook.
pub(super) enum Event {
    SessionStart,
    /// The user has sent a prompt.
    Prompt,
    /// A tool has failed, or a turn has ended. Nothing is left to deny.
    AfterWork,
    /// The user has typed the name of a skill or a command.
    TypedCommand,
    /// The administrator's settings have changed, which no hook can refuse.
    AdministratorSettingsChange,
    /// The user's settings have changed.
    UserSettingsChange,
    /// Any other file that the client reads has changed.
    RepositorySettingsChange,
    /// The client is about to show a prompt, whose "don't ask again" makes it read all its settings again.
    PermissionRequest,
    ToolUse(Box<ToolUse>),
}

impl Event {
    /// An event of no known name is taken for a tool's, so that it is denied unless it names one.
    pub(super) fn read(event: &Object<'_>, client: Client) -> Result<Self, EventFault> {
        Ok(match event.text("hook_event_name").as_deref() {
            Some("SessionStart") => Self::SessionStart,
            Some("UserPromptSubmit" | "BeforeAgent") => Self::Prompt,
            Some("PostToolUseFailure" | "AfterAgent") => Self::AfterWork,
            Some("UserPromptExpansion") => Self::TypedCommand,
            Some("PermissionRequest") => Self::PermissionRequest,
            Some("ConfigChange") => match event.text("source").as_deref() {
                Some("policy_settings") => Self::AdministratorSettingsChange,
                Some("user_settings") => Self::UserSettingsChange,
                _ => Self::RepositorySettingsChange,
            },
            _ => Self::ToolUse(Box::new(ToolUse::read(event, client)?)),
        })
    }
}

/// A tool that the client is about to use.
pub(super) struct ToolUse {
    pub(super) attempt: Attempt,
    /// The JSON of the arguments that a server would get, unless the event does not tell.
    pub(super) arguments: Option<Arguments>,
    /// The client's own id for its session.
    pub(super) conversation: ConversationId,
    /// Whether our extension can show a dialog.
    pub(super) can_ask: bool,
    /// The line that the tool gives to a shell, if it may be a shell tool.
    shell_line: Option<String>,
    /// Whether the tool loads a skill or an agent from the repository.
    pub(super) loads_files: bool,
}

impl ToolUse {
    fn read(event: &Object<'_>, client: Client) -> Result<Self, EventFault> {
        let tool = event
            .text("tool_name")
            .ok_or(EventFault::Missing("tool_name"))?;
        let (_, input) = event
            .members()
            .find(|(key, _)| *key == "tool_input")
            .ok_or(EventFault::Missing("tool_input"))?;
        // Some clients give the arguments as a JSON string.
        let input_text = json::text(input).unwrap_or(input.into());
        let input = Object::of(Some(&input_text));
        let profile = profile(client);
        let attempt = attempt(event, &tool, &input, profile.hook());
        let arguments = match attempt.route {
            Route::Script => None,
            // It could be a server's own proxy, or a tool that has an argument named `tool`.
            Route::Proxy { .. } if tool != "mcp" && !has_only_proxy_keys(&input) => None,
            Route::Proxy { .. } => read_arguments(input.get("args").unwrap_or_default()),
            _ => read_arguments(&input_text),
        };
        Ok(Self {
            attempt,
            arguments,
            conversation: event.text("session_id").as_deref().unwrap_or("hook").into(),
            can_ask: event.get("can_ask") == Some("true"),
            shell_line: shell_line(&tool, &input, profile.hook()),
            loads_files: profile.session().loading_tools.contains(&&*tool),
        })
    }

    /// The first command of ours in its shell line that only the user should run.
    pub(super) fn user_only_command(&self) -> Option<&'static str> {
        shell::user_only_command(self.shell_line.as_deref()?)
    }
}

/// Arguments as an object, as a string that holds one, or left out.
fn read_arguments(written: &str) -> Option<Arguments> {
    let text = json::text(written).unwrap_or(written.into());
    let is_left_out = matches!(text.trim(), "" | "null");
    Arguments::parse(if is_left_out { "{}" } else { &text }).ok()
}

fn has_only_proxy_keys(input: &Object<'_>) -> bool {
    input
        .members()
        .all(|(key, _)| ["tool", "args"].contains(&key))
}

/// In the name of a server's own proxy, pi-mcp-adapter writes this before a server's name that it has encoded.
const ENCODED_SERVER_MARK: &str = "_mcpns_";

fn route(event: &Object<'_>, tool: &str, input: &Object<'_>, facts: &HookFacts) -> Route {
    if let (Some([object, key]), Some(tool_key)) = (facts.server_field, facts.tool_field)
        && let Some(server) = event.object(object).text(key)
        && let Some(tool) = event.object(object).text(tool_key)
    {
        let (server, tool) = (server.into(), tool.into());
        return Route::Exact { server, tool };
    }
    if tool == "mcpScript" {
        return Route::Script;
    }
    let text = |key| {
        input
            .text(key)
            .filter(|text| !text.is_empty())
            .map(String::from)
    };
    let own_server = tool
        .strip_prefix("mcp__")
        .filter(|_| facts.has_server_proxies);
    match (text("tool"), own_server) {
        (Some(called), _) if tool == "mcp" => Route::Proxy {
            server: text("server"),
            tool: called,
        },
        (Some(called), Some(server)) => Route::Proxy {
            server: (!server.starts_with(ENCODED_SERVER_MARK)).then(|| server.into()),
            tool: called,
        },
        _ if !tool.starts_with("mcp_") && names_server_in_arguments(tool) => Route::NoTool,
        _ => Route::Direct,
    }
}

fn shell_line(tool: &str, input: &Object<'_>, facts: &HookFacts) -> Option<String> {
    if facts.patch_tools.contains(&tool) {
        return None;
    }
    if let Some(line) = input.text("command").or(input.text("cmd")) {
        return Some(line.into());
    }
    let words: Vec<_> = input
        .items("command")
        .into_iter()
        .filter_map(json::text)
        .collect();
    Some(words.join(" "))
}

fn attempt(event: &Object<'_>, tool: &str, input: &Object<'_>, facts: &HookFacts) -> Attempt {
    let mut attempt = Attempt::default();
    attempt.tools.push(tool.into());
    if let Some([object, key]) = facts.server_field
        && let Some(server) = event.object(object).text(key)
    {
        attempt.servers.push(server.into());
    }
    if names_server_in_arguments(tool) {
        let texts = |keys: [&'static str; 2]| {
            keys.into_iter()
                .filter_map(|key| input.text(key))
                .map(String::from)
        };
        attempt.servers.extend(texts(["server", "connect"]));
        attempt.tools.extend(texts(["tool", "describe"]));
    }
    attempt.route = route(event, tool, input, facts);
    attempt.reaches_all = tool == "mcpScript";
    attempt.is_mcp = tool.starts_with("mcp_")
        || attempt.reaches_all
        || attempt.tools.len() > 1
        || !attempt.servers.is_empty();
    attempt
}

/// Whether `tool` is pi-mcp-adapter's proxy, or a client's own tool for a server's resources.
fn names_server_in_arguments(tool: &str) -> bool {
    let letters = tool.to_ascii_lowercase().replace('_', "");
    tool == "mcp" || letters.ends_with("mcpresource") || tool.starts_with("ReadMcp")
}
