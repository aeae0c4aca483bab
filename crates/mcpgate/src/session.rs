//! The session: the private socket on which `run` answers the gateways and hooks that its client starts.
//!
//! They get `run`'s own environment from it, so that no secret is on disk or on a command line.

mod ask;
mod enter;
mod report;
mod wire;

pub(crate) use ask::ask;
pub(crate) use enter::enter;
pub(crate) use mcpgate_clients::SESSION_VARIABLE;
pub(crate) use report::{refusal_listener, report_denial};
pub(crate) use wire::{Answer, Occasion};
