//! Confinement: a program runs with only the files and hosts that its [`Plan`] gives it.
//!
//! It needs no root, no container engine and no other program. It connects to nothing: `mcpgate-relay`
//! serves the program's network.

mod error;
mod landlock_version;
mod level;
#[cfg(target_os = "linux")]
mod linux;
mod machine;
mod network;
mod plan;
mod program;
mod run;

pub use error::{ConfineError, SetupError};
pub use level::Level;
pub use network::{
    BannedHost, Host, HostRule, HostRuleError, InsideSocket, KEPT_RESET_BYTES, LOCALHOST, Name,
    NetworkRules, PROXY_VARIABLES, RefusedConnection, Verdict, authority, dialled_before_reset,
    refused_since,
};
pub use plan::{Plan, SYSTEM_FOLDERS, Serve};
pub use program::Program;
pub use run::run;
