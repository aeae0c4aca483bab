//! Reading only regular files, and writing them whole or not at all.

use std::{
    fs::{self, DirBuilder, File, OpenOptions, Permissions},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt},
    path::Path,
};

use crate::account::user_id;

/// Who may read a file that [`write_atomically`] writes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// The user alone, in folders that are the user's alone.
    Private,
    /// Only this user may read and run it, and missing folders are private too.
    Program,
    /// Whoever could read the file before. A new file gets the given mode.
    Kept(u32),
}

/// Opens `path` for reading, and refuses a pipe, a device or a folder without waiting on it.
pub fn open_regular(path: &Path) -> io::Result<File> {
    // The check comes first because opening a device can act on it.
    require_regular(&fs::metadata(path)?)?;
    let file = OpenOptions::new()
        .read(true)
        .custom_flags(nix::libc::O_NONBLOCK)
        .open(path)?;
    // It is repeated because the path may have been swapped in between.
    require_regular(&file.metadata()?)?;
    Ok(file)
}

/// Whether `path` leads to a local socket.
pub fn is_socket(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|found| found.file_type().is_socket())
}

fn require_regular(metadata: &fs::Metadata) -> io::Result<()> {
    if metadata.is_file() {
        Ok(())
    } else {
        Err(io::Error::new(
            io::ErrorKind::InvalidInput,
            "not a regular file",
        ))
    }
}

/// Whether `path` still names the file that is open as `file`.
pub fn is_same_file(file: &File, path: &Path) -> bool {
    let Ok(open) = file.metadata() else {
        return false;
    };
    fs::metadata(path).is_ok_and(|named| named.dev() == open.dev() && named.ino() == open.ino())
}

/// Creates `link` as a symbolic link to `target`.
pub fn symlink(target: impl AsRef<Path>, link: impl AsRef<Path>) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// Whether `path` is a file that can be run.
pub fn is_executable(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// Creates `path` and its missing parents with mode 0700.
pub fn private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Like [`private_folder`], and also sets mode 0700 on a folder that exists already.
pub fn restrict_folder(path: &Path) -> io::Result<()> {
    private_folder(path)?;
    fs::set_permissions(path, Permissions::from_mode(0o700))
}

/// Whether `path` belongs to this user, and nobody else has any access to it.
pub fn is_private_folder(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|folder| folder.uid() == user_id() && folder.mode() & 0o077 == 0)
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

/// Opens a private file for appending, and creates it if need be.
pub fn open_append(path: &Path) -> io::Result<File> {
    private_folder(folder_of(path))?;
    OpenOptions::new()
        .append(true)
        .create(true)
        .mode(0o600)
        .open(path)
}

/// Waits for the exclusive lock on the folder that holds `file`, until the result is dropped.
///
/// The folder is locked because an atomic write replaces the file, and a lock file would be left behind.
pub fn lock(file: &Path) -> io::Result<File> {
    let folder = File::open(folder_of(file))?;
    folder.lock()?;
    Ok(folder)
}

/// Like [`lock`], and first creates that folder as a private one if need be.
pub fn lock_private(file: &Path) -> io::Result<File> {
    private_folder(folder_of(file))?;
    lock(file)
}

/// Replaces `path` with `bytes`, synced, so that a crash leaves the old content or the new.
pub fn write_atomically(path: &Path, bytes: &[u8], access: Access) -> io::Result<()> {
    let draft = draft_for(path, bytes, access)?;
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    File::open(folder_of(path))?.sync_all()
}

/// Replaces `path` with `bytes` and does not wait for the disk, for a file that is of no use after a crash.
pub fn write_unsynced(path: &Path, bytes: &[u8], access: Access) -> io::Result<()> {
    draft_for(path, bytes, access)?.persist(path)?;
    Ok(())
}

fn draft_for(path: &Path, bytes: &[u8], access: Access) -> io::Result<tempfile::NamedTempFile> {
    let folder = folder_of(path);
    let permissions = match access {
        Access::Private => {
            private_folder(folder)?;
            Permissions::from_mode(0o600)
        }
        Access::Program => {
            private_folder(folder)?;
            Permissions::from_mode(0o700)
        }
        Access::Kept(mode) => {
            fs::create_dir_all(folder)?;
            fs::metadata(path).map_or(Permissions::from_mode(mode), |old| old.permissions())
        }
    };
    let mut draft = tempfile::Builder::new()
        .prefix(".mcpgate-")
        .tempfile_in(folder)?;
    draft.as_file_mut().write_all(bytes)?;
    draft.as_file().set_permissions(permissions)?;
    Ok(draft)
}
