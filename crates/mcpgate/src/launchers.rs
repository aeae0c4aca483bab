//! The files through which a client's plain command reaches mcpgate. `setup` writes them, and `doctor` checks them.

pub(crate) mod aliases;
pub(crate) mod ides;
pub(crate) mod script;
pub(crate) mod shells;

use std::path::PathBuf;

use mcpgate_clients::launcher_folder;
use mcpgate_gate::Context;

/// The file or folder `name` beside the launchers' folder, and so not on `PATH`.
pub(crate) fn beside_launchers(context: &Context, name: &str) -> PathBuf {
    launcher_folder(context.locations()).with_file_name(name)
}
