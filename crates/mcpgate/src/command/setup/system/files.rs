//! Files that root alone writes, and that every user reads.

use std::{
    fs, io, iter,
    path::{Path, PathBuf},
};

use mcpgate_gate::Reader;
use mcpgate_os::{Access, Rights};
use serde::{Deserialize, Serialize};

use super::error::SystemSetupError;
use crate::{
    command::setup::{
        error::SetupError,
        plan::{Plan, PlannedFile},
    },
    error::CommandResult,
    file_edit::{
        draft::{Draft, FileChange},
        replacement::{link_target, remove_if_present},
    },
    system_program::replaceable_part,
};

/// The kernel gives up on a path after this many symlinks.
const MAX_LINKS: usize = 40;

#[derive(Serialize, Deserialize)]
#[serde(remote = "Rights")]
struct StoredRights {
    user: u32,
    group: u32,
    mode: u32,
}

/// A new owner or mode for a file or a folder that was there already.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct RightsChange {
    path: PathBuf,
    #[serde(with = "StoredRights")]
    before: Rights,
    #[serde(with = "StoredRights")]
    after: Rights,
}

impl RightsChange {
    fn of(path: &Path, wanted: fn(Rights) -> Rights) -> Option<Self> {
        let before = Rights::of(path).ok()?;
        let after = wanted(before);
        (after != before).then(|| Self {
            path: path.into(),
            before,
            after,
        })
    }

    /// Whether it lets users read what they could not.
    pub(super) fn reveals(&self) -> bool {
        self.after.mode & !self.before.mode != 0
    }

    pub(super) fn make(&self) -> CommandResult {
        refuse_link_to_user(&self.path)?;
        let given = self.after.give_to(&self.path);
        Ok(given.map_err(unwritable(&self.path))?)
    }

    /// Rights that someone has changed since stay.
    pub(super) fn undo(&self) -> Result<(), SetupError> {
        if Rights::of(&self.path).ok() != Some(self.after) {
            return Ok(());
        }
        let given = self.before.give_to(&self.path);
        given.map_err(unwritable(&self.path))
    }
}

/// What a set-up does to one file and its folder.
pub(super) struct SystemFile {
    pub(super) planned: PlannedFile,
    pub(super) rights: Vec<RightsChange>,
}

impl SystemFile {
    /// Those of `paths` that `plan` edits, or whose rights are wrong, in that order.
    pub(super) fn all_that_change(plan: Plan, paths: &[PathBuf]) -> CommandResult<Vec<Self>> {
        let mut edited = plan.finish(Path::new(""))?;
        let mut files = Vec::new();
        for path in paths {
            refuse_link_to_user(path)?;
            let folder = RightsChange::of(folder_of(path), Rights::for_public_folder);
            let file = RightsChange::of(path, Rights::for_public_file);
            let rights: Vec<_> = folder.into_iter().chain(file).collect();
            let planned = match edited.iter().position(|file| file.change.file == *path) {
                Some(index) => edited.remove(index),
                None if rights.is_empty() => continue,
                None => PlannedFile {
                    steps: Vec::new(),
                    change: Draft::read(path)?.finish()?,
                },
            };
            files.push(Self { planned, rights });
        }
        Ok(files)
    }

    pub(super) fn change(&self) -> &FileChange {
        &self.planned.change
    }

    pub(super) fn notes(&self) -> impl Iterator<Item = String> {
        self.rights.iter().map(|change| {
            format!(
                "{} has owner {} and mode {:o}. It becomes root's with mode {:o}, and every user can read it, \
                 so check what it holds.",
                change.path.display(),
                change.before.user,
                change.before.mode,
                change.after.mode
            )
        })
    }
}

pub(super) fn unwritable(path: &Path) -> impl Fn(io::Error) -> SetupError {
    move |error| SetupError::Unwritable(path.into(), error)
}

pub(super) fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

/// Root must not be led to write where a user decides, so every link on the way and its target must be root's.
fn refuse_link_to_user(file: &Path) -> Result<(), SystemSetupError> {
    for link in file.ancestors().filter(|part| part.is_symlink()) {
        let follow = |hop: &PathBuf| Some(folder_of(hop).join(fs::read_link(hop).ok()?));
        let hops = iter::successors(Some(link.to_owned()), follow).take(MAX_LINKS);
        for hop in hops.chain([link_target(link)]) {
            if let Some(part) = replaceable_part(&hop) {
                return Err(SystemSetupError::LinksToUser {
                    file: link.into(),
                    part: part.into(),
                });
            }
        }
    }
    Ok(())
}

/// The folders above `file` that do not exist, outermost first.
pub(super) fn missing_folders(file: &Path) -> Vec<PathBuf> {
    let above = folder_of(file).ancestors();
    let missing = above.take_while(|folder| !folder.exists());
    let mut missing: Vec<_> = missing.map(PathBuf::from).collect();
    missing.reverse();
    missing
}

/// Makes the folders above `file`, public whatever the umask.
pub(super) fn make_folders(file: &Path) -> io::Result<()> {
    for folder in missing_folders(file) {
        fs::create_dir(&folder)?;
        Rights::of(&folder)?.for_public_folder().give_to(&folder)?;
    }
    Ok(())
}

/// Replaces or removes `file`. It keeps its rights, and a new one is public whatever the umask.
pub(super) fn replace(file: &Path, text: Option<&str>) -> io::Result<()> {
    let target = link_target(file);
    let Some(text) = text else {
        return remove_if_present(&target);
    };
    make_folders(file)?;
    let rights = Rights::of(&target).ok();
    mcpgate_os::write_atomically(&target, text.as_bytes(), Access::Kept(0o644))?;
    rights.map_or(Ok(()), |rights| rights.give_to(&target))
}

/// Fails unless the file still holds the text that `change` was made from.
pub(super) fn require_unchanged(change: &FileChange) -> CommandResult {
    refuse_link_to_user(&change.file)?;
    if Reader::default().text(&change.file)? == change.before {
        Ok(())
    } else {
        Err(SystemSetupError::ChangedMeanwhile(change.file.clone()).into())
    }
}

pub(super) fn write(change: &FileChange) -> CommandResult {
    require_unchanged(change)?;
    if change.before != change.after {
        replace(&change.file, change.after.as_deref()).map_err(unwritable(&change.file))?;
    }
    Ok(())
}
