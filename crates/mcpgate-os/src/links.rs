//! Asking whether a path is a symlink.

use std::{
    ffi::OsStr,
    io,
    mem::MaybeUninit,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use rustix::{
    fs::{CWD, readlinkat_raw},
    io::Errno,
};

/// The target of the symlink at `path`, or `None` if something else or nothing is there.
pub fn read_link(path: &Path) -> io::Result<Option<PathBuf>> {
    // A call asks this about each name on its path. Unlike the standard library's, this buffer needs no allocation.
    let mut buffer = [MaybeUninit::uninit(); nix::libc::PATH_MAX as usize];
    match readlinkat_raw(CWD, path, &mut buffer) {
        Ok((_, [])) => Err(Errno::NAMETOOLONG.into()),
        Ok((target, _)) => Ok(Some(OsStr::from_bytes(target).into())),
        Err(Errno::INVAL | Errno::NOENT) => Ok(None),
        Err(error) => Err(error.into()),
    }
}

#[cfg(test)]
mod tests {
    use std::{fs, os::unix::fs::symlink};

    use super::*;

    #[test]
    fn only_a_link_has_a_target_and_a_name_below_a_file_is_an_error() {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path();
        fs::write(top.join("file"), "").unwrap();
        symlink("missing", top.join("link")).unwrap();
        assert_eq!(
            read_link(&top.join("link")).unwrap(),
            Some("missing".into())
        );
        for path in [".", "file", "new", "new/new"] {
            assert_eq!(read_link(&top.join(path)).unwrap(), None, "{path}");
        }
        assert!(read_link(&top.join("file/new")).is_err());
    }
}
