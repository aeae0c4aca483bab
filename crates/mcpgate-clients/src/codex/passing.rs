//! The commands of Codex that open no project.

use crate::passing::PassingCommands;

/// `mcp list` and `doctor` look at the project's servers.
pub(super) static COMMANDS: PassingCommands = PassingCommands {
    in_place: &["mcp add", "mcp remove"],
    in_home: &[
        "--version",
        "-V",
        "completion",
        "help",
        "login",
        "logout",
        "mcp help",
        "mcp login",
        "mcp logout",
        "plugin",
        "update",
    ],
    // In `sandbox du -h` the last word belongs to the program that is run.
    project_words: &["sandbox"],
};
