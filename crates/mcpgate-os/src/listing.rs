//! Listing many folders with few system calls.

use std::{
    ffi::OsStr,
    io,
    os::{fd::AsFd, unix::ffi::OsStrExt},
    path::Path,
};

use rustix::fs::{AtFlags, CWD, Dir, FileType, Mode, OFlags, openat, statat};

/// A folder that is open for listing.
pub struct OpenFolder(Dir);

impl OpenFolder {
    /// Opens the folder at `path`.
    pub fn open(path: &Path) -> io::Result<Self> {
        Self::open_at(CWD, path)
    }

    /// Opens the folder `name` in this one, which saves the kernel from following the whole path again.
    pub fn open_child(&self, name: &OsStr) -> io::Result<Self> {
        Self::open_at(self.0.fd()?, Path::new(name))
    }

    fn open_at(parent: impl AsFd, path: &Path) -> io::Result<Self> {
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
        Ok(Self(Dir::new(openat(parent, path, flags, Mode::empty())?)?))
    }

    /// Gives `visit` the name of each entry that can be read, and whether it is a folder. A link is none.
    pub fn list(&mut self, mut visit: impl FnMut(&OsStr, bool)) {
        while let Some(Ok(entry)) = self.0.read() {
            let name = OsStr::from_bytes(entry.file_name().to_bytes());
            if name == "." || name == ".." {
                continue;
            }
            let kind = match entry.file_type() {
                // Not every file system gives the type with the name.
                FileType::Unknown => self.type_of(name).unwrap_or(FileType::Unknown),
                kind => kind,
            };
            visit(name, kind == FileType::Directory);
        }
    }

    fn type_of(&self, name: &OsStr) -> io::Result<FileType> {
        let found = statat(self.0.fd()?, name, AtFlags::SYMLINK_NOFOLLOW)?;
        Ok(FileType::from_raw_mode(found.st_mode))
    }
}
