//! The commands of Claude Code that open no project.

use crate::passing::PassingCommands;

/// `mcp list` and `mcp get` start the repository's servers, and `plugin` can run its code.
pub(super) static COMMANDS: PassingCommands = PassingCommands {
    in_place: &[
        "mcp add",
        "mcp add-from-claude-desktop",
        "mcp add-json",
        "mcp remove",
        "mcp reset-project-choices",
    ],
    in_home: &[
        // The IDE extension starts its browser server with this flag, through the wrapper.
        "--claude-in-chrome-mcp",
        "--version",
        "-v",
        "auth",
        "doctor",
        "install",
        "kill",
        "logs",
        "mcp help",
        "mcp login",
        "mcp logout",
        "setup-token",
        "stop",
        "update",
        "upgrade",
    ],
    project_words: &[],
};
