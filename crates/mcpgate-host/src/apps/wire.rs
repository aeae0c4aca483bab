//! What gateways and the console say to each other about Apps.

use std::path::PathBuf;

use mcpgate_gate::Context;
use serde::{Deserialize, Serialize};

use super::server_states::ServerStates;

/// The most Apps that are live at once.
pub const MAX_APPS: usize = 64;

pub(super) fn socket_folder(context: &Context) -> PathBuf {
    context.state_folder().join("consoles")
}

/// A live App.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "the fields' names say it all")]
pub struct AppInfo {
    pub id: String,
    pub server: String,
    pub tool: String,
    pub project: Option<String>,
    pub client: String,
    pub opened_at: i64,
    pub suspended: bool,
    /// Whether its page has been given out, so that showing it again starts it over.
    #[serde(default)]
    pub shown: bool,
    /// The tools whose calls were open when it ended, or when the page or console that showed it went.
    #[serde(default)]
    pub cut_off: Vec<String>,
    /// Whether its tool's input and result are past the limit, so that it has no page.
    #[serde(default)]
    pub too_large: bool,
}

/// Why an App was torn down.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum EndReason {
    /// The user closed it, or it asked for that itself.
    Closed,
    /// Its server was rejected.
    Rejected,
    /// Its server's definition changed.
    Changed,
    /// Its server was disabled or removed, or may not run for another reason.
    Revoked,
    /// Its gateway ended.
    GatewayEnded,
    /// Newer Apps needed its room.
    Evicted,
    /// Its gateway is of another version, and gave no reason that this one knows.
    #[default]
    #[serde(other)]
    Unknown,
}

/// An App that was torn down.
#[derive(Clone, Debug, Serialize)]
pub struct EndedApp {
    /// The App as it last was.
    #[serde(flatten)]
    pub info: AppInfo,
    /// Why it ended.
    pub reason: EndReason,
}

/// How an App's request ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum AppReply {
    /// Its result, as raw JSON.
    #[serde(rename = "Ok")]
    Result(String),
    /// A JSON-RPC error object, as raw JSON.
    #[serde(rename = "Err")]
    Error(String),
}

/// From a gateway.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum AppEvent {
    /// A gateway runs in this project.
    Hello { project: Option<String> },
    /// The states of its servers, at first and after each change.
    Servers(ServerStates),
    /// An App is new, or something about it has changed.
    Live(AppInfo),
    /// An App was torn down.
    Closed {
        id: String,
        #[serde(default)]
        reason: EndReason,
    },
    /// The request with this ticket has ended.
    Reply { ticket: u64, reply: AppReply },
}

/// What can be asked for an App.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum AppMethod {
    /// Its page, and the definition, input and result of its tool.
    #[serde(rename = "page")]
    Page,
    /// A tool of its own server.
    #[serde(rename = "tools/call")]
    CallTool,
    /// A resource of its own server.
    #[serde(rename = "resources/read")]
    ReadResource,
}

/// From the console, about one App. It is sent in a pair, after that App's id.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the fields' names say it all")]
pub enum AppCommand {
    /// A request, whose reply will carry `ticket`.
    Request {
        ticket: u64,
        method: AppMethod,
        params: String,
    },
    /// Nobody waits for that reply any more.
    Cancel {
        ticket: u64,
        /// Whether that is because the page went, and not the App's own wish.
        #[serde(default)]
        is_cut_off: bool,
    },
    /// The user lifts its suspension. That approves nothing.
    Retry,
    /// Tear it down.
    Close,
}
