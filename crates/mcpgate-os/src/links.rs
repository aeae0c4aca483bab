//! Asking the kernel about the symlinks on a path.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

/// The target of the symlink at `path`, or `None` if something else or nothing is there.
pub fn read_link(path: &Path) -> io::Result<Option<PathBuf>> {
    match fs::read_link(path) {
        Ok(target) => Ok(Some(target)),
        Err(error) => match error.kind() {
            io::ErrorKind::InvalidInput | io::ErrorKind::NotFound => Ok(None),
            _ => Err(error),
        },
    }
}

/// Whether no name on `path` is a symlink, up to the first that is missing. In doubt it is `false`.
#[cfg(target_os = "linux")]
pub fn has_no_links(path: &Path) -> bool {
    use rustix::{
        fs::{CWD, Mode, OFlags, ResolveFlags, openat2},
        io::Errno,
    };
    let flags = OFlags::PATH | OFlags::CLOEXEC;
    let opened = openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS);
    matches!(opened, Ok(_) | Err(Errno::NOENT))
}

/// Only Linux can tell without opening the file, so this is `false`.
#[cfg(not(target_os = "linux"))]
pub fn has_no_links(_path: &Path) -> bool {
    false
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_link_is_seen_wherever_it_stands_and_whatever_it_leads_to() {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        fs::create_dir(top.join("folder")).unwrap();
        fs::write(top.join("folder/file"), "").unwrap();
        symlink("folder", top.join("link")).unwrap();
        symlink("missing", top.join("dangles")).unwrap();
        for path in ["folder", "folder/file", "folder/new/new"] {
            assert!(has_no_links(&top.join(path)), "{path}");
        }
        for path in [
            "link",
            "link/file",
            "link/new",
            "dangles",
            "dangles/new",
            "folder/file/new",
        ] {
            assert!(!has_no_links(&top.join(path)), "{path}");
        }
    }
}
