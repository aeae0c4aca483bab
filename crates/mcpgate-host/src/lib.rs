//! The gateway: the only place where gate, broker and protocol meet.
//!
//! Each part owns its state and uses only the parts below it:
//!
//! | Part | Its job |
//! |---|---|
//! | `gateway` | Builds the parts, passes the servers' events to them, and shuts them down |
//! | `session` | Speaks MCP to the client, and decides what it sees under which name |
//! | `apps` | Keeps the live MCP Apps, and serves the console's requests for them |
//! | `calls` | Takes a tool call through gate, consent, last check and audit log to its server |
//! | `consent` | Connects the broker to the places where a person is asked |
//! | `servers` | Starts the servers, knows what they offer, and sends them requests |
//! | `audit` | Writes and reads the audit log |
//!
//! It all runs on one thread, under [`run`]. Other threads read changed configuration and sync files.
//!
//! This crate serves the `mcpgate` binary and its console, and is not a stable API.

pub mod apps;
pub mod audit;
mod calls;
mod client;
mod client_permissions;
mod configuration;
mod consent;
pub mod decisions;
mod disk;
mod error;
pub mod exchange;
mod gateway;
pub mod hook_link;
pub mod idle;
mod inspect;
mod log;
mod options;
pub mod outside;
mod policy;
mod question;
mod runtime;
mod servers;
mod session;
pub mod sign_in;
mod sockets;
mod url_elicitation;

pub use consent::{Approver, Terminal, wire};
pub use error::{RefusalReason, RequestError};
pub use gateway::{UserCall, call_as_user, fetch_tools, serve};
pub use inspect::{Inspection, ListedTool, ToolInspection, inspect_call, inspect_tool};
pub use options::{Options, RefusalListener, Served};
pub use policy::{
    PolicyLoadError, load_administrator_policy, load_policy, mode_names, mode_notice, policy_file,
    policy_from_text,
};
pub use runtime::run;
pub use servers::{
    FailureStage, LogLine, LogReader, LogSource, RestartOutcome, ServerFailure, ServerRecords,
    restart_in_gateways,
};
