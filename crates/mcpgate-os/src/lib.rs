//! Every platform call of mcpgate: files, process trees, signals, local sockets and the terminal.
//!
//! What needs a runtime is behind the `tokio` feature, so that the gate does not depend on one.
//!
//! This crate serves the other mcpgate crates, and is not a stable API.

mod account;
mod beneath;
mod checkout;
mod exchange;
mod files;
mod foreground;
mod keeper;
#[cfg(feature = "tokio")]
mod kept_process;
mod links;
mod listing;
#[cfg(feature = "tokio")]
mod local_socket;
mod ownership;
#[cfg(feature = "tokio")]
mod pipe;
mod process_table;
mod programs;
mod random;
mod rights;
#[cfg(feature = "tokio")]
mod signals;
#[cfg(feature = "tokio")]
mod socket;
mod stamp;
#[cfg(feature = "tokio")]
mod stdio;
mod terminal;
mod tree_mark;
mod unnamed;

mod watch;

pub use account::{account_home, account_name, host_name};
pub use beneath::NameBeneath;
pub use checkout::{create_private, path_from_bytes};
pub use exchange::{exchange_files, rename_unless_taken, sync_folder_of, write_new_file};
pub use files::{
    Access, is_executable, is_private_folder, is_same_file, is_socket, lock, lock_private,
    open_append, open_regular, private_folder, restrict_folder, symlink, write_atomically,
    write_unsynced,
};
pub use foreground::{
    Ending, FOREGROUND_ARGUMENT, ForegroundChild, PASSED_ON, become_foreground_child,
    foreground_command,
};
pub use keeper::{KEEPER_ARGUMENT, SERVER_ARGUMENT, become_kept_server, is_kept, keep, own_binary};
#[cfg(feature = "tokio")]
pub use kept_process::{Keeper, KeptProcess};
pub use links::read_link;
pub use listing::OpenFolder;
#[cfg(feature = "tokio")]
pub use local_socket::{LocalListener, LocalReader, LocalStream, LocalWriter};
pub use ownership::Ownership;
#[cfg(feature = "tokio")]
pub use pipe::{WatchedInput, closed_by_child};
pub use process_table::child_processes;
pub use programs::{URL_OPENER, become_program, parent_id, shell_command};
pub use random::random_id;
pub use rights::{Rights, is_root};
#[cfg(feature = "tokio")]
pub use signals::StopSignals;
pub use stamp::{Stamp, is_passing, time_since_change};
#[cfg(feature = "tokio")]
pub use stdio::standard_streams;
pub use terminal::{SingleKeys, TerminalSize, discard_typed_ahead, is_held_by_ui, terminal_size};
pub use unnamed::write_without_strays;
pub use watch::Watch;
