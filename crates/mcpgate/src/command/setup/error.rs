//! Why a set-up, or its undoing, stops.

use std::{io, path::PathBuf};

use mcpgate_clients::GATEWAY;

use crate::error::CommandError;

#[derive(Debug, thiserror::Error)]
pub(super) enum SetupError {
    #[error("nothing was written: there is no terminal to ask on\n  add --yes")]
    NoTerminal,
    #[error("{} is damaged, or from a newer mcpgate\n  move it away to set up anew", .0.display())]
    UnusableRecord(PathBuf),
    #[error("cannot write {}: {}\n  mend that, and run the command again", .0.display(), .1)]
    Unwritable(PathBuf, io::Error),
    #[error("{} is read-only\n  make it writable, and run the command again", .0.display())]
    ReadOnly(PathBuf),
    #[error("{} cannot be on PATH, since it has a colon in it\n  start the client with `mcpgate run`", .0.display())]
    NotForPath(PathBuf),
    #[error("nothing was written: this runs as root, and {} is another user's home folder\n  run the command as that user, without sudo", .0.display())]
    RootInUsersHome(PathBuf),
    #[error("`{key}` in {} is not {expected}\n  mend it, and run the command again", file.display())]
    WrongType {
        file: PathBuf,
        key: String,
        expected: &'static str,
    },
    #[error("{} has an entry named {GATEWAY} that cannot be moved\n  rename it", .0.display())]
    GatewayNameTaken(PathBuf),
    #[error("another program changed {} meanwhile, and its change was kept\n  close the client, and run the command again", .0.display())]
    ChangedMeanwhile(PathBuf),
}

impl From<SetupError> for CommandError {
    fn from(error: SetupError) -> Self {
        match error {
            SetupError::NoTerminal => Self::usage(error),
            SetupError::UnusableRecord(_)
            | SetupError::Unwritable(..)
            | SetupError::ReadOnly(_)
            | SetupError::NotForPath(_)
            | SetupError::RootInUsersHome(_)
            | SetupError::WrongType { .. }
            | SetupError::GatewayNameTaken(_)
            | SetupError::ChangedMeanwhile(_) => Self::problem(error),
        }
    }
}
