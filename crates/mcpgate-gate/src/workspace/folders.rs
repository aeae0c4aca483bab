//! The folders of a repository that can hold something for a client.

use std::{
    cell::LazyCell,
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
};

use mcpgate_clients::{Place, profile};
use mcpgate_config::{Client, Context, Project};

use super::tracked::TrackedPaths;

/// What the user's own tools fill. Such a folder is the repository's only if git tracks something in it.
const GENERATED: [&str; 7] = [
    ".tox",
    ".venv",
    "__pycache__",
    "node_modules",
    "target",
    "venv",
    "worktrees",
];

pub(crate) fn is_marker(name: &OsStr) -> bool {
    let mut markers = Client::ALL
        .iter()
        .flat_map(|client| profile(*client).workspace_markers());
    markers.any(|marker| name.eq_ignore_ascii_case(marker))
}

/// The folders at and below `top` that hold some client's files, in the order of their paths.
pub(super) fn marked_folders(top: &Path, repository: &Path) -> Vec<PathBuf> {
    let tracked = LazyCell::new(|| TrackedPaths::read(repository));
    let is_users_own = |folder: &Path| {
        tracked
            .as_ref()
            .is_some_and(|tracked| !tracked.covers(folder))
    };
    let mut marked = Vec::new();
    let mut unvisited = vec![top.to_owned()];
    while let Some(folder) = unvisited.pop() {
        // A client cannot list such a folder either, and git cannot make one.
        let Ok(entries) = fs::read_dir(&folder) else {
            continue;
        };
        let mut has_marker = false;
        for entry in entries.flatten() {
            let name = entry.file_name();
            has_marker |= name.as_encoded_bytes().starts_with(b".") && is_marker(&name);
            if name == ".git" || !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                continue;
            }
            let path = entry.path();
            if !GENERATED.iter().any(|generated| name == *generated) || !is_users_own(&path) {
                unvisited.push(path);
            }
        }
        if has_marker {
            marked.push(folder);
        }
    }
    marked.sort();
    marked
}

/// The folders that count for a client that starts in the working directory, each with its place.
pub(super) fn around(project: &Project, context: &Context) -> Vec<(PathBuf, Place)> {
    let mut upwards = project.folders(context.cwd());
    let Some(start) = upwards.next() else {
        return Vec::new();
    };
    let mut folders: Vec<_> = upwards
        .map(|folder| (folder.to_owned(), Place::Above))
        .collect();
    for folder in context.locations().folders_outside(&project.repository) {
        folders.push((folder, Place::Outside));
    }
    folders.reverse();
    folders.push((start.into(), Place::Start));
    for folder in marked_folders(start, &project.repository) {
        if folder != start {
            folders.push((folder, Place::Below));
        }
    }
    folders
}
