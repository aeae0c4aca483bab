//! Asking the session, from a gateway or a hook.

use std::{
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use mcpgate_os::LocalStream;

use super::wire::{Answer, Occasion};
use crate::error::CommandError;

/// A client lets a call through when its hook times out, so we give up well before it does.
const PATIENCE: Duration = Duration::from_secs(25);

#[derive(Debug, thiserror::Error)]
#[error(
    "the `mcpgate run` that started this client is gone or does not answer ({}: {cause})\n  \
     quit the client, and start it again with `mcpgate run`",
    socket.display()
)]
pub(crate) struct SessionGone {
    socket: PathBuf,
    cause: io::Error,
}

impl SessionGone {
    /// Whether nothing listens there any more. A `run` that was killed leaves its socket behind.
    pub(crate) fn has_ended(&self) -> bool {
        matches!(
            self.cause.kind(),
            io::ErrorKind::NotFound | io::ErrorKind::ConnectionRefused
        )
    }
}

impl From<SessionGone> for CommandError {
    fn from(gone: SessionGone) -> Self {
        Self::problem(gone)
    }
}

pub(crate) fn ask(socket: &Path, occasion: &Occasion) -> Result<Answer, SessionGone> {
    let asking = async { tokio::time::timeout(PATIENCE, exchange(socket, occasion)).await? };
    mcpgate_host::run(asking)
        .flatten()
        .map_err(|cause| SessionGone {
            socket: socket.into(),
            cause,
        })
}

pub(super) async fn exchange(socket: &Path, occasion: &Occasion) -> io::Result<Answer> {
    let folder = socket.parent().ok_or(io::ErrorKind::NotFound)?;
    let name = socket.file_name().ok_or(io::ErrorKind::NotFound)?;
    let stream = LocalStream::connect(folder, &name.to_string_lossy())?;
    mcpgate_host::exchange::ask(stream, occasion).await
}
