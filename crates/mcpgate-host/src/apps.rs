//! MCP Apps. The gateway binds each one to its server and its conversation, so nothing that an App or the
//! console sends can name another.

mod directory;
mod instance;
mod live;
mod reply;
mod server_states;
mod wire;

pub use directory::AppDirectory;
pub(crate) use live::LiveApps;
pub use server_states::{ServerState, ServerStates};
pub use wire::{AppCommand, AppInfo, AppMethod, AppReply, EndReason, EndedApp, MAX_APPS};
