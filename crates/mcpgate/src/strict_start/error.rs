//! Why a strictly approved server does not start.

use std::{io, path::PathBuf};

use mcpgate_config::ContextError;
use mcpgate_confine::ConfineError;
use mcpgate_text::shell_word;

use super::checkout::MAX_SUBMODULES;

#[derive(Debug, thiserror::Error)]
pub(super) enum StartError {
    #[error(
        "cannot read the terms of this start: {0}\n  restart the client, in case mcpgate was upgraded"
    )]
    Terms(#[from] serde_json::Error),
    #[error(transparent)]
    Context(#[from] ContextError),
    #[error("{0}\n  {remedy}", remedy = .0.remedy())]
    AdminFile(#[from] mcpgate_gate::AdminError),
    #[error("cannot prepare the folder {}: {}", .0.display(), .1)]
    Folder(PathBuf, io::Error),
    #[error("the package of {} is not installed: {}\n  {}", .0, .1, .1.remedy(.0))]
    Package(String, mcpgate_lock::LockError),
    #[error(
        "{0} was approved with its package locked, and a variable in its entry now gives a command that cannot be\n  restore the variable, or review it afresh with `mcpgate reset {name} && mcpgate approve {name}`",
        name = shell_word(.0)
    )]
    NoLongerLockable(String),
    #[error("cannot tell which of the workspace's scripts must stay read-only: {0}")]
    Workspace(mcpgate_gate::DecideError),
    #[error("cannot start {}: {}", .0.display(), .1)]
    Program(PathBuf, io::Error),
    #[error(
        "{server} is confined, and cannot read {what} {}\n  allow that with `mcpgate grant {} --read {}`",
        path.display(),
        shell_word(server),
        shell_word(&path.to_string_lossy())
    )]
    Hidden {
        server: String,
        what: &'static str,
        path: PathBuf,
    },
    #[error(
        "{} has more than the limit of {MAX_SUBMODULES} submodules, whose git folders must stay read-only\n  run the server without that with `mcpgate grant {} --unconfined`",
        repository.display(),
        shell_word(server)
    )]
    Submodules { server: String, repository: PathBuf },
    #[error(
        "{error}\n  review what this machine can confine with `mcpgate approve {}`",
        shell_word(server)
    )]
    Unavailable { server: String, error: ConfineError },
    #[error(
        "{}\n  take that grant back with `mcpgate grant {} --remove --socket {}`",
        ConfineError::SocketGrant(socket.clone()),
        shell_word(server),
        shell_word(&socket.to_string_lossy())
    )]
    SocketGrant { server: String, socket: PathBuf },
    #[error("{0}\n  see what this machine can confine with `mcpgate doctor`")]
    Setup(ConfineError),
    #[error(transparent)]
    Confining(ConfineError),
}

impl StartError {
    pub(super) fn confining(server: &str, error: ConfineError) -> Self {
        let server = server.into();
        match error {
            ConfineError::Unavailable { .. } => Self::Unavailable { server, error },
            ConfineError::SocketGrant(socket) => Self::SocketGrant { server, socket },
            ConfineError::Setup(_) => Self::Setup(error),
            ConfineError::Start { .. } | ConfineError::Threads => Self::Confining(error),
        }
    }
}
