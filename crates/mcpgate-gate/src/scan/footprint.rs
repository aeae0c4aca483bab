//! The files that are pinned with a server or an item, and how they differ between two checkouts.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use mcpgate_config::{Context, Definition, Project, Reader, Values};

use super::paths::inside;
use crate::{
    WorkspaceItem,
    access::normal,
    code::ProjectCode,
    pin::{Pin, PinError},
};

fn shown(path: &Path) -> String {
    normal(path).to_string_lossy().into_owned()
}

#[derive(Default)]
pub(super) struct Footprint {
    /// Each file from the top of its checkout, with a name to show that gives away no variable's value.
    files: BTreeMap<PathBuf, String>,
    /// The text of each pinned part of a file, by the name that it is shown under.
    parts: BTreeMap<String, String>,
    /// Why not all of its files are known.
    fault: Option<PinError>,
}

impl Footprint {
    pub(super) fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.keys()
    }

    pub(super) fn add_item(&mut self, item: &WorkspaceItem, top: &Path) {
        let files = item.pinned_paths().filter_map(|path| inside(path, top));
        self.files
            .extend(files.map(|file| (file.clone(), shown(&file))));
        for (file, label, text) in item.pinned_parts() {
            if let Some(file) = inside(file, top) {
                let name = format!("{} ({label})", shown(&file));
                *self.parts.entry(name).or_default() += text;
            }
        }
        if item.names_too_many() {
            self.fault = Some(PinError::TooManyPaths);
        }
    }

    /// Adds what `definition` runs in the project of `context`.
    pub(super) fn add_server(
        &mut self,
        definition: &Definition,
        context: &Context,
        top: &Path,
        reader: &mut Reader,
    ) {
        let Some(project) = Project::discover(context, reader) else {
            return;
        };
        let values = Values::new(definition, context, Some(&project));
        let code = ProjectCode::of(values, Some(&project), reader);
        if code.pins(reader) == Err(PinError::TooManyPaths) {
            self.fault = Some(PinError::TooManyPaths);
        }
        let folder = inside(&project.root, top).unwrap_or_default();
        for name in code.names() {
            let from_top = shown(&folder.join(name));
            if let Some(file) = code.path_of(name).and_then(|path| inside(path, top)) {
                self.files.insert(file, from_top);
            } else if let Some((_, file, text)) = code.part(name)
                && inside(file, top).is_some()
            {
                self.parts.insert(from_top, text.into());
            }
        }
    }

    /// Each way in which it differs from `earlier`, in words. `change_of` compares one file.
    pub(super) fn changes_from(
        &self,
        earlier: &Self,
        mut change_of: impl FnMut(&Path) -> Option<FileChange>,
    ) -> Vec<String> {
        let mut changes = Vec::new();
        let files: BTreeMap<_, _> = earlier.files.iter().chain(&self.files).collect();
        for (file, name) in files {
            changes.extend(change_of(file).map(|change| format!("{name} {change}")));
        }
        let names: BTreeSet<_> = self.parts.keys().chain(earlier.parts.keys()).collect();
        for name in names {
            let change = match (earlier.parts.get(name), self.parts.get(name)) {
                (then, now) if then == now => continue,
                (None, _) => FileChange::Appeared,
                (_, None) => FileChange::Removed,
                (Some(_), Some(_)) => FileChange::Edited,
            };
            changes.push(format!("{name} {change}"));
        }
        changes.extend(self.fault.as_ref().map(ToString::to_string));
        changes.dedup();
        changes
    }
}

/// What happened to a file. Its text follows the file's name.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(super) enum FileChange {
    #[error("appeared")]
    Appeared,
    #[error("was removed")]
    Removed,
    #[error("was edited")]
    Edited,
    #[error("cannot be read")]
    Unreadable,
}

/// How the file at `path` differs between the checkouts at `earlier_top` and `top`.
pub(super) fn file_change(path: &Path, earlier_top: &Path, top: &Path) -> Option<FileChange> {
    let pin_in = |top: &Path| {
        Pin::of(&top.join(path), &mut Reader::default()).map_err(|error| error.raw_os_error())
    };
    match (pin_in(earlier_top), pin_in(top)) {
        // The system's own faults, such as a loop of links, leave no content that could differ.
        (then, now @ (Ok(_) | Err(Some(_)))) if then == now => None,
        (_, Err(_)) => Some(FileChange::Unreadable),
        (Ok(Pin::Absent), _) => Some(FileChange::Appeared),
        (_, Ok(Pin::Absent)) => Some(FileChange::Removed),
        (_, Ok(Pin::File(_) | Pin::Folder)) => Some(FileChange::Edited),
    }
}
