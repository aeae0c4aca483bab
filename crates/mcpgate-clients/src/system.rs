//! A client's managed config, which only root can write and which holds for every user of the machine.

use std::path::PathBuf;

use mcpgate_files::ReadError;
use serde_json::Value;

/// One system-wide set-up of a client. It has no home folder and no variables, since it is for every user.
pub struct SystemRequest<'a> {
    /// The path of our binary.
    pub program: &'a str,
    /// A new name for the gateway that no repository can guess, for a client that has none registered yet.
    pub private_name: &'a str,
}

/// How to register the gateway in a client's managed config.
#[derive(Debug, Default)]
pub struct SystemPlan {
    /// The edits, in order. One whose result is there already is skipped.
    pub edits: Vec<SystemEdit>,
    /// What the administrator should know before agreeing, in whole sentences.
    pub notes: Vec<String>,
}

/// One edit of a managed JSON or TOML file.
#[derive(Debug)]
pub struct SystemEdit {
    /// The file.
    pub file: PathBuf,
    /// The keys that lead to the value.
    pub path: Vec<String>,
    /// What happens there.
    pub change: SystemChange,
}

/// What happens to one value of a managed file.
#[derive(Debug)]
pub enum SystemChange {
    /// The key gets this value.
    Set(Value),
    /// The list gets this item.
    Push(Value),
}

impl SystemEdit {
    /// The edit that makes `change` at `path` in `file`.
    pub fn new(file: impl Into<PathBuf>, path: &[&str], change: SystemChange) -> Self {
        Self {
            file: file.into(),
            path: path.iter().map(|key| key.to_string()).collect(),
            change,
        }
    }
}

/// Why a client gets no system-wide set-up.
#[derive(Debug, thiserror::Error)]
pub enum SystemError {
    /// The client has no managed config that would hold.
    #[error("{cause}\n  use `mcpgate setup {client} --launcher`")]
    Unsupported {
        /// The client's command.
        client: &'static str,
        /// Why not.
        cause: &'static str,
    },
    /// The managed config has something that the set-up would have to overwrite.
    #[error("{} {cause}\n  {remedy}", file.display())]
    Conflict {
        /// The managed file.
        file: PathBuf,
        /// The rest of a sentence that starts with the file.
        cause: String,
        /// What to do about it.
        remedy: String,
    },
    /// A managed file cannot be read.
    #[error("{0}\n  mend that file, and run the command again")]
    Unreadable(#[from] ReadError),
}

/// A client's managed config that has the gateway in it.
#[derive(Debug)]
pub struct SystemRegistration {
    /// The file with the gateway's entry.
    pub file: PathBuf,
    /// The binary that the entry starts.
    pub program: PathBuf,
    /// Whether the client now starts no server but those of its managed config.
    pub is_exclusive: bool,
    /// Each route that stays open all the same, with how to close it.
    pub routes: Vec<String>,
}
