//! Writing files as git keeps them: with names of any bytes, and a bit that lets them run.

use std::{
    ffi::OsStr,
    fs::{File, OpenOptions},
    io,
    os::unix::{ffi::OsStrExt, fs::OpenOptionsExt},
    path::Path,
};

/// The path that is spelled with `bytes`.
pub fn path_from_bytes(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// Creates a private file. It fails if anything is at `path`, a link included.
pub fn create_private(path: &Path, is_executable: bool) -> io::Result<File> {
    let mode = if is_executable { 0o700 } else { 0o600 };
    let mut options = OpenOptions::new();
    options.write(true).create_new(true).mode(mode).open(path)
}
