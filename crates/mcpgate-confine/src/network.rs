//! The hosts that a confined program connects to.
//!
//! The program's network namespace has only loopback, and every address is routed there. `open` makes
//! listeners and a DNS socket inside it, and sends them outside. There the caller serves them by the rules.

mod address;
mod banned_host;
mod host;
mod host_rule;
mod inside_socket;
mod refusals;
mod rules;

#[cfg(target_os = "linux")]
mod inside;
#[cfg(target_os = "linux")]
mod resets;
#[cfg(target_os = "linux")]
mod routes;
#[cfg(target_os = "linux")]
mod sockets;

#[cfg(test)]
mod tests;

pub use banned_host::BannedHost;
pub use host::{Host, LOCALHOST, Name, authority};
pub use host_rule::{HostRule, HostRuleError};
#[cfg(target_os = "linux")]
pub(crate) use inside::{files, open};
pub use inside_socket::{InsideSocket, KEPT_RESET_BYTES, dialled_before_reset};
pub use refusals::{RefusedConnection, refused_since};
pub use rules::{NetworkRules, PROXY_VARIABLES, Verdict};
#[cfg(target_os = "linux")]
pub(crate) use sockets::receive_all;
