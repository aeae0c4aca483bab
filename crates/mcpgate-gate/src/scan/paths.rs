//! Paths in a checkout, as they are spelled.

use std::path::{Component, Path, PathBuf};

/// `path` with each `..` taken as it is spelled.
pub(super) fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    plain
}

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
        Ok(_) | Err(_) => Some(without_dots(path).strip_prefix(top).ok()?.into()),
    }
}
