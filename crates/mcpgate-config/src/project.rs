//! The project, and what lies inside it.

use std::path::{Path, PathBuf};

/// The folder whose servers are being decided on.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Project {
    /// The canonical folder, which is the store's key.
    pub root: PathBuf,
    /// The git root, or the project itself outside git. The repository's author controls all of it.
    pub repository: PathBuf,
}

impl Project {
    pub(crate) fn outside_git(folder: &Path) -> Self {
        Self {
            root: folder.into(),
            repository: folder.into(),
        }
    }

    /// Whether the repository decides what is at `path`: it lies inside, or a link leads inside.
    pub fn controls(&self, path: &Path) -> bool {
        if path.starts_with(&self.repository) {
            return true;
        }
        for part in path.ancestors() {
            match part.canonicalize() {
                Ok(real) if real.starts_with(&self.repository) => return true,
                // No link is left in it, so all above it lies outside too.
                Ok(real) if real == part => return false,
                Ok(_) | Err(_) => {}
            }
        }
        false
    }

    /// The folders from `cwd` up to the git root, nearest first. A client looks for config in them.
    pub fn folders<'a>(&'a self, cwd: &'a Path) -> impl Iterator<Item = &'a Path> {
        let start = if cwd.starts_with(&self.root) {
            cwd
        } else {
            &self.root
        };
        start
            .ancestors()
            .take_while(|folder| folder.starts_with(&self.repository))
    }
}
