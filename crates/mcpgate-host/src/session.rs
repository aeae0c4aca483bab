//! The client's session: one MCP server on stdio, in either era.
//!
//! What the client sees, and under which names, is decided in `layout` and `welcome`.

mod call_tasks;
mod frames;
mod hook;
mod layout;
mod methods;
mod names;
mod notices;
mod params;
mod prompts;
mod proxy;
mod requests;
mod resolve;
mod resources;
mod status;
mod tool_json;
mod tools;
mod welcome;

pub(crate) use frames::Session;
pub(crate) use hook::HookAdviser;
pub(crate) use layout::Layout;
pub(crate) use notices::ChangeNotices;
pub(crate) use resolve::Resolver;
