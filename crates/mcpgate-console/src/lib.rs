//! The console: one local web page for all of the user's gateways, and the host of their MCP Apps.
//!
//! It runs under `mcpgate_host::run`. This crate serves the `mcpgate` binary, and is not a stable API.

mod access;
mod api;
mod audit;
mod backend;
mod commands;
mod console;
mod csp;
mod gateways;
mod origin;
mod reviews;
mod sandbox;
mod servers;
mod site;

pub use backend::{
    Backend, CommandFailure, GrantFlag, PreparedUpdate, Row, ShownLine, UpdateOffer,
};
pub use console::Console;
