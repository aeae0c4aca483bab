//! What a start keeps on disk: the session's folder, the launch's files and the name secret.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use mcpgate_clients::LaunchFile;
use mcpgate_gate::{Client, Context, Project};
use mcpgate_os::Access;

use super::mirror::OpenMirror;
use crate::error::CommandError;

/// The name of the session's socket in its folder.
pub(super) const SOCKET: &str = "session";

#[derive(Debug, thiserror::Error)]
pub(super) enum WriteError {
    #[error("cannot write {}: {}\n  make that folder writable", .0.display(), .1)]
    File(PathBuf, io::Error),
    #[error("cannot write in {}: {}\n  make that folder writable", .0.display(), .1)]
    Folder(PathBuf, io::Error),
}

impl From<WriteError> for CommandError {
    fn from(error: WriteError) -> Self {
        Self::problem(error)
    }
}

/// The private folder of one session, which is removed when this is dropped.
pub(super) struct SessionFolder {
    path: PathBuf,
    /// It is held while the session lives, so that a later start can tell what a killed one left.
    _lock: File,
}

impl SessionFolder {
    pub(super) fn create(context: &Context, client: Client) -> Result<Self, WriteError> {
        let all = context.state_folder().join("run");
        remove_abandoned(&all);
        Self::create_in(&all, client).map_err(|error| WriteError::Folder(all, error))
    }

    fn create_in(all: &Path, client: Client) -> io::Result<Self> {
        let path = all.join(format!("{client}-{}", &mcpgate_os::random_id()?[..16]));
        let lock = mcpgate_os::lock_private(&path.join(SOCKET))?;
        Ok(Self { path, _lock: lock })
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn socket(&self) -> PathBuf {
        self.path.join(SOCKET)
    }
}

impl Drop for SessionFolder {
    fn drop(&mut self) {
        _ = fs::remove_dir_all(&self.path);
    }
}

fn remove_abandoned(all: &Path) {
    for entry in fs::read_dir(all).into_iter().flatten().flatten() {
        let folder = entry.path();
        // A session locks its folder before it makes its socket.
        if folder.join(SOCKET).exists()
            && File::open(&folder).is_ok_and(|open| open.try_lock().is_ok())
        {
            _ = fs::remove_dir_all(&folder);
        }
    }
}

/// The secret from which names that no repository can guess are made. The first start makes it.
pub(super) fn name_secret(
    context: &Context,
    project: Option<&Project>,
) -> Result<String, WriteError> {
    let file = context.state_folder().join("name-secret");
    // A repository that holds the home folder could bring a secret of its choice.
    let secret = if project.is_some_and(|project| project.controls(&file)) {
        mcpgate_os::random_id()
    } else {
        read_or_make_secret(&file)
    };
    secret.map_err(|error| WriteError::File(file, error))
}

fn read_or_make_secret(file: &Path) -> io::Result<String> {
    let _lock = mcpgate_os::lock(file)?;
    match fs::read_to_string(file) {
        Ok(secret) if !secret.is_empty() => Ok(secret),
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
        Ok(_) | Err(_) => {
            let secret = mcpgate_os::random_id()?;
            mcpgate_os::write_atomically(file, secret.as_bytes(), Access::Private)?;
            Ok(secret)
        }
    }
}

pub(super) fn write(file: &LaunchFile) -> Result<Option<OpenMirror>, WriteError> {
    match file {
        LaunchFile::Text { path, text } => {
            mcpgate_os::write_unsynced(path, text.as_bytes(), Access::Private)
                .map_err(|error| WriteError::File(path.clone(), error))?;
            Ok(None)
        }
        LaunchFile::Executable { path, text } => {
            mcpgate_os::write_unsynced(path, text.as_bytes(), Access::Kept(0o700))
                .map_err(|error| WriteError::File(path.clone(), error))?;
            Ok(None)
        }
        LaunchFile::Home(plan) => OpenMirror::create(plan.clone())
            .map(Some)
            .map_err(|error| WriteError::Folder(plan.stand_in.clone(), error)),
    }
}
