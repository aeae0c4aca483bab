//! The commands of Pi that open no project.

use crate::passing::PassingCommands;

/// `mcp list` starts the repository's servers. In a trusted project the package commands obey its `npmCommand`.
pub(super) static COMMANDS: PassingCommands = PassingCommands {
    in_place: &["mcp add", "mcp remove"],
    in_home: &[
        "--version",
        "-v",
        "auth",
        "config",
        "install",
        "list",
        "mcp login",
        "mcp logout",
        "remove",
        "uninstall",
        "update",
    ],
    project_words: &["--approve", "--local", "-a", "-l"],
};
