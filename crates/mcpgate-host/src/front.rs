//! The side that faces the client: one MCP server on stdio, in either era.

mod batch;
pub(crate) mod client;
mod listing;
mod methods;
mod params;
mod prompts;
mod proxy;
mod request;
mod resources;
pub(crate) mod session;
mod tools;
pub(crate) mod turn;
