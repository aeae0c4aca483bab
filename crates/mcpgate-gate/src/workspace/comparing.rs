//! What it takes to hold a clone's workspaces against those of another revision.

use std::{
    collections::{BTreeMap, HashSet},
    path::{Path, PathBuf},
};

use mcpgate_config::Context;
use mcpgate_text::Digest;

use super::{
    item::WorkspaceItem,
    record::Weight,
    state::{Workspace, weight},
};

/// An item's file from the top of its checkout, and what that file says of it.
type Identity = (PathBuf, Digest);

impl WorkspaceItem {
    /// The digest of what its file says, without the scripts. It is the same in every checkout.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// It has none if its file lies outside the checkout at `top`.
    pub(crate) fn identity(&self, top: &Path) -> Option<Identity> {
        Some((self.file.strip_prefix(top).ok()?.into(), self.digest))
    }

    /// The paths that are pinned with it.
    pub(crate) fn pinned_paths(&self) -> impl Iterator<Item = &Path> {
        self.scripts.paths.keys().map(PathBuf::as_path)
    }

    /// The file, label and text of each part of a file that is pinned with it.
    pub(crate) fn pinned_parts(&self) -> impl Iterator<Item = (&Path, &str, &str)> {
        let parts = self.scripts.parts.iter();
        parts.map(|part| (part.path.as_path(), &*part.label, &*part.text))
    }

    /// Whether it names more files than can be pinned.
    pub(crate) fn names_too_many(&self) -> bool {
        self.pins == Err(crate::pin::PinError::TooManyPaths)
    }

    /// The same item, as if it had been read from the checkout at `to` and not the one at `from`.
    pub(crate) fn moved(mut self, from: &Path, to: &Path) -> Self {
        if let Ok(inside) = self.file.strip_prefix(from) {
            self.file = to.join(inside);
        }
        self.detail = self
            .detail
            .replace(&*from.to_string_lossy(), &to.to_string_lossy());
        self
    }
}

impl Workspace {
    pub(crate) fn items_and_restrictions(&self) -> impl Iterator<Item = &WorkspaceItem> {
        self.items.iter().chain(&self.restrictions)
    }
}

/// The guards that `base` has and `present` lacks, while allow rules that stood beside them stay.
///
/// Each comes with the folder in which a client meets both. `context` is at or below `top`, the base's checkout.
pub(crate) fn guards_lost(
    base: &[Workspace],
    context: &Context,
    top: &Path,
    present: &HashSet<Identity>,
) -> Vec<(PathBuf, WorkspaceItem)> {
    let is_present = |item: &WorkspaceItem| item.identity(top).map(|it| present.contains(&it));
    let is_lost = |item: &WorkspaceItem| {
        weight(item.role) == Weight::Guards && is_present(item) == Some(false)
    };
    if !base
        .iter()
        .flat_map(Workspace::items_and_restrictions)
        .any(is_lost)
    {
        return Vec::new();
    }
    let mut lost = BTreeMap::new();
    for folder in base.iter().filter_map(Workspace::folder) {
        let Ok(there) = context.clone().with_cwd(folder) else {
            continue;
        };
        let workspace = Workspace::read(&there);
        let mut clients_with_rules = HashSet::new();
        for item in &workspace.items {
            if weight(item.role) == Weight::Allows && is_present(item) == Some(true) {
                clients_with_rules.insert(item.client.as_str());
            }
        }
        for guard in workspace.items_and_restrictions() {
            if is_lost(guard) && clients_with_rules.contains(guard.client.as_str()) {
                lost.entry((guard.file.clone(), guard.digest.to_string()))
                    .or_insert_with(|| (folder.to_owned(), guard.clone()));
            }
        }
    }
    lost.into_values().collect()
}
