//! How a client is started from VS Code and its forks.

/// How the client's extension for VS Code starts it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IdeExtension {
    /// There is none, or it leaves the start to the IDE's terminal.
    UsesTerminal,
    /// It starts its own copy, and has no setting that is meant for a wrapper.
    OwnCopy,
    /// It starts its own copy through a wrapper, which gets that program and then its arguments.
    Wrapped {
        /// The IDE's setting that names the wrapper.
        setting: &'static str,
    },
}
