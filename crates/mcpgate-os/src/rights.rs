//! Reading and setting the owner and the mode of a file or a folder.

use std::{
    fs::{self, Permissions},
    io,
    os::unix::fs::{MetadataExt, PermissionsExt, chown},
    path::Path,
};

use crate::account::user_id;

const ROOT: u32 = 0;

/// Whether this process runs as root.
pub fn is_root() -> bool {
    user_id() == ROOT
}

/// The owner, the group and the permission bits of what a path leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rights {
    /// The owner's id.
    pub user: u32,
    /// The group's id.
    pub group: u32,
    /// The permission bits.
    pub mode: u32,
}

impl Rights {
    /// Those of `path`, through symlinks.
    pub fn of(path: &Path) -> io::Result<Self> {
        let found = fs::metadata(path)?;
        Ok(Self {
            user: found.uid(),
            group: found.gid(),
            mode: found.mode() & 0o7777,
        })
    }

    /// The nearest rights with which root alone can write a file, and everyone can read it.
    pub fn for_public_file(self) -> Self {
        Self {
            user: ROOT,
            mode: (self.mode | 0o444) & !0o022,
            ..self
        }
    }

    /// The same for a folder, which everyone can also enter.
    pub fn for_public_folder(self) -> Self {
        let mode = self.mode | 0o111;
        Self { mode, ..self }.for_public_file()
    }

    /// Whether every user can run the file, or enter the folder.
    pub fn lets_everyone_run(self) -> bool {
        self.mode & 0o011 == 0o011
    }

    /// Gives `path` these rights.
    pub fn give_to(self, path: &Path) -> io::Result<()> {
        chown(path, Some(self.user), Some(self.group))?;
        fs::set_permissions(path, Permissions::from_mode(self.mode))
    }
}
