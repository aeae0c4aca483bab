//! How the broker, which does no I/O, follows a symlink.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

/// The target of the symlink at `path`, or `None` if something else or nothing is there.
pub(super) fn read_link(path: &Path) -> io::Result<Option<PathBuf>> {
    match fs::read_link(path) {
        Ok(target) => Ok(Some(target)),
        Err(error) => match error.kind() {
            io::ErrorKind::InvalidInput | io::ErrorKind::NotFound => Ok(None),
            _ => Err(error),
        },
    }
}
