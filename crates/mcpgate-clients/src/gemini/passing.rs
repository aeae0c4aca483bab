//! The commands of Gemini CLI that open no project.

use crate::passing::PassingCommands;

/// `mcp list` starts the repository's servers, and an install runs git with the variables of its `.env`.
pub(super) static COMMANDS: PassingCommands = PassingCommands {
    in_place: &[
        "extensions disable",
        "extensions enable",
        "mcp add",
        "mcp disable",
        "mcp enable",
        "mcp remove",
        "skills disable",
        "skills enable",
    ],
    in_home: &[
        "--version",
        "-v",
        "extensions install",
        "extensions uninstall",
        "extensions update",
    ],
    project_words: &[],
};
