//! The flags that say what `grant` changes.

use std::path::PathBuf;

use clap::Args;
use mcpgate_gate::HostRule;

#[derive(Args, Default)]
pub(crate) struct Flags {
    /// Let it read a file or a folder
    #[arg(long, value_name = "PATH")]
    pub(crate) read: Vec<PathBuf>,
    /// Let it read and write a file or a folder
    #[arg(long, value_name = "PATH")]
    pub(crate) write: Vec<PathBuf>,
    /// Let it connect to a local socket
    #[arg(long, value_name = "PATH")]
    pub(crate) socket: Vec<PathBuf>,
    /// Let it connect to a host: HOST, HOST:PORT, *.HOST or localhost:PORT
    #[arg(long, value_name = "HOST[:PORT]")]
    pub(crate) net: Vec<HostRule>,
    /// Let it connect to the named hosts alone, or to none
    #[arg(long)]
    pub(crate) only_net: bool,
    /// Serve its tools even when they change
    #[arg(long)]
    pub(crate) any_tools: bool,
    /// Run it with all your rights
    #[arg(long)]
    pub(crate) unconfined: bool,
    /// Take back what the other flags name
    #[arg(long)]
    pub(crate) remove: bool,
}

impl Flags {
    pub(crate) fn names_something(&self) -> bool {
        self.names_access() || self.any_tools || self.unconfined
    }

    /// Whether a flag is about what the server reaches while it is confined.
    pub(crate) fn names_access(&self) -> bool {
        let paths = [&self.read, &self.write, &self.socket];
        self.only_net || !self.net.is_empty() || paths.iter().any(|paths| !paths.is_empty())
    }
}
