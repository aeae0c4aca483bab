//! The repository's files that a workspace entry runs.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use mcpgate_clients::{UNREADABLE, WorkspaceEntry};
use mcpgate_config::{Expanded, Reader};

use crate::{
    named::{Certainty, NamedPart},
    pin::{self, MAX_PATHS, Pin, PinError, Pins},
    search::Search,
};

/// What the commands of an entry take from the repository.
#[derive(Clone, Debug, Default)]
pub(super) struct Scripts {
    pub(super) paths: BTreeMap<PathBuf, Certainty>,
    pub(super) parts: Vec<NamedPart>,
    /// The names of the files that start like a database, and so are not pinned.
    pub(super) databases: BTreeSet<String>,
    names_too_many: bool,
    /// The names of the pins that are not known to run.
    uncertain: BTreeSet<String>,
    /// What cannot be worked out.
    pub(super) not_pinned: BTreeSet<String>,
}

impl Scripts {
    pub(super) fn of(entry: &WorkspaceEntry, repository: &Path, reader: &mut Reader) -> Self {
        let mut scripts = Self::default();
        for command in &entry.commands {
            let mut search = Search::new(repository, repository, &command.folder, reader);
            // A session may have moved to the root by the time that the command runs.
            search.scope.other_folders.push(search.repository.clone());
            search.read_shell_text(&Expanded {
                text: command.text.clone(),
                follows_project: false,
            });
            let found = search.found;
            let known_before = scripts.paths.len();
            for (named, _) in found.paths {
                let certainty = scripts.paths.entry(named.path).or_insert(named.certainty);
                *certainty = named.certainty.max(*certainty);
            }
            scripts.names_too_many |=
                found.is_too_much || scripts.paths.len() - known_before > MAX_PATHS;
            for path in &found.databases {
                if let Ok(inside) = path.strip_prefix(repository) {
                    scripts
                        .databases
                        .insert(inside.to_string_lossy().into_owned());
                }
            }
            scripts.parts.extend(found.parts);
            scripts.not_pinned.extend(found.not_pinned);
        }
        for file in &entry.pinned_files {
            scripts.paths.insert(file.clone(), Certainty::Runs);
        }
        for (path, certainty) in &scripts.paths {
            if let (Ok(inside), Certainty::MayBeFile) = (path.strip_prefix(repository), certainty) {
                scripts
                    .uncertain
                    .insert(inside.to_string_lossy().into_owned());
            }
        }
        scripts
    }

    /// How sure it is that the path which is pinned as `name` runs.
    pub(super) fn certainty(&self, name: &str) -> Certainty {
        if self.uncertain.contains(name) {
            Certainty::MayBeFile
        } else {
            Certainty::Runs
        }
    }
}

/// What is now at each of the repository's paths that `entry` names, by its path from the root.
pub(super) fn pins(
    entry: &WorkspaceEntry,
    scripts: &Scripts,
    repository: &Path,
    reader: &mut Reader,
) -> Result<Pins, PinError> {
    if scripts.names_too_many {
        return Err(PinError::TooManyPaths);
    }
    let mut pins = Pins::new();
    for path in scripts.paths.keys() {
        let path: PathBuf = path.components().collect();
        let short_path = match path.strip_prefix(repository) {
            Ok(inside) => inside,
            // Nothing but its pin holds an unreadable file to what was approved, wherever it lies.
            Err(_) if entry.kind == UNREADABLE => &path,
            Err(_) => continue,
        };
        let name = short_path.to_string_lossy().into_owned();
        match Pin::of(&path, reader) {
            // The pin of a folder would hold whatever is put into it later.
            Ok(Pin::Folder) if entry.kind == UNREADABLE => {
                let cause =
                    "this folder cannot be read in full; move its links or its bulk elsewhere";
                let cause = cause.into();
                return Err(PinError::Unreadable { name, cause });
            }
            Ok(pin) => pins.insert(name, pin),
            Err(error) => {
                let cause = error.to_string();
                return Err(PinError::Unreadable { name, cause });
            }
        };
    }
    let mut parts = BTreeMap::new();
    for part in &scripts.parts {
        if let Ok(file) = part.path.strip_prefix(repository) {
            parts.insert(format!("{} ({})", file.display(), part.label), &part.text);
        }
    }
    for (name, text) in parts {
        pin::add_part(&mut pins, name, text);
    }
    pins.retain(|name, _| !name.is_empty());
    Ok(pins)
}
