//! Who may change what is at a path.

use std::{fs, os::unix::fs::MetadataExt, path::Path};

use crate::account::user_id;

const WRITABLE_BY_GROUP_OR_ALL: u32 = 0o022;
const STICKY: u32 = 0o1000;

/// The owner and the mode of a file, a folder or a symlink.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ownership {
    user: u32,
    mode: u32,
    kind: fs::FileType,
}

impl Ownership {
    /// That of `path` itself, and not of what it links to. `None` if nothing can be reached there.
    pub fn of(path: &Path) -> Option<Self> {
        let found = fs::symlink_metadata(path).ok()?;
        Some(Self {
            user: found.uid(),
            mode: found.mode(),
            kind: found.file_type(),
        })
    }

    /// Whether root owns it.
    pub fn is_roots(self) -> bool {
        self.user == 0
    }

    /// Whether the user of this process owns it.
    pub fn is_this_users(self) -> bool {
        self.user == user_id()
    }

    /// Whether it is a symlink.
    pub fn is_link(self) -> bool {
        self.kind.is_symlink()
    }

    /// Whether others can write the file, or replace what is not theirs in the folder.
    pub fn lets_others_write(self) -> bool {
        let is_sticky_folder = self.kind.is_dir() && self.mode & STICKY != 0;
        self.mode & WRITABLE_BY_GROUP_OR_ALL != 0 && !self.is_link() && !is_sticky_folder
    }
}
