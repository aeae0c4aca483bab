//! The folders of a repository that can hold something for a client.

use std::{
    cell::LazyCell,
    ffi::OsStr,
    path::{Path, PathBuf},
};

use mcpgate_clients::{Place, profile};
use mcpgate_config::{Client, Context, Project};
use mcpgate_os::OpenFolder;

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
    // Notes whether the folder is marked, and gives the names of the folders in it that count.
    let mut visit = |folder: &mut OpenFolder, path: &Path| {
        let mut has_marker = false;
        let mut children = Vec::new();
        folder.list(|name, is_folder| {
            has_marker |= name.as_encoded_bytes().starts_with(b".") && is_marker(name);
            if !is_folder || name == ".git" {
                return;
            }
            let is_generated = GENERATED.iter().any(|generated| name == *generated);
            if !is_generated || !is_users_own(&path.join(name)) {
                children.push(name.to_owned());
            }
        });
        if has_marker {
            marked.push(path.to_owned());
        }
        children
    };

    // A client cannot list a folder that fails to open either, and git cannot make one.
    let Ok(mut folder) = OpenFolder::open(top) else {
        return Vec::new();
    };
    // A parent is opened again when its turn comes, so that no depth of folders uses up the descriptors.
    let mut parents = vec![(top.to_owned(), visit(&mut folder, top))];
    while let Some((parent_path, names)) = parents.pop() {
        let Ok(parent) = OpenFolder::open(&parent_path) else {
            continue;
        };
        for name in names {
            let Ok(mut folder) = parent.open_child(&name) else {
                continue;
            };
            let path = parent_path.join(name);
            let children = visit(&mut folder, &path);
            if !children.is_empty() {
                parents.push((path, children));
            }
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

#[cfg(test)]
mod tests {
    use std::{collections::BTreeSet, fs};

    use proptest::{prelude::*, sample::select, test_runner::RngSeed};

    use super::*;

    const NAMES: [&str; 6] = ["a", "b", ".claude", ".CODEX", ".git", "node_modules"];

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 40, ..Default::default() })]
        #[test]
        fn every_marked_folder_is_found_once_but_none_in_git_or_generated_folders_or_through_a_link(
            paths in prop::collection::vec(prop::collection::vec(select(&NAMES[..]), 1..6), 0..12),
        ) {
            let root = tempfile::tempdir().unwrap();
            let top = root.path();
            fs::create_dir(top.join(".git")).unwrap();
            mcpgate_os::symlink(top, top.join("link")).unwrap();
            let mut expected = BTreeSet::new();
            for names in paths {
                fs::create_dir_all(top.join(names.join("/"))).unwrap();
                let mut folder = top.to_owned();
                for name in names.into_iter().take_while(|name| ![".git", "node_modules"].contains(name)) {
                    if name.starts_with('.') {
                        expected.insert(folder.clone());
                    }
                    folder.push(name);
                }
            }
            prop_assert_eq!(marked_folders(top, top), Vec::from_iter(expected));
        }
    }
}
