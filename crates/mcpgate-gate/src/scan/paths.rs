//! Paths in a checkout, as they are spelled.

use std::path::{Component, Path, PathBuf};

use crate::access::normal;

fn never_leaves_its_start(path: &Path) -> bool {
    let depth = path.components().try_fold(0_usize, |depth, part| {
        if part == Component::ParentDir {
            depth.checked_sub(1)
        } else {
            Some(depth + 1)
        }
    });
    depth.is_some()
}

/// `path` from `top`, unless it ends outside that. A `..` that stays inside is kept, since it may follow a link.
pub(super) fn inside(path: &Path, top: &Path) -> Option<PathBuf> {
    match path.strip_prefix(top) {
        Ok(rest) if never_leaves_its_start(rest) => Some(rest.components().collect()),
        Ok(_) | Err(_) => Some(normal(path).strip_prefix(top).ok()?.into()),
    }
}
