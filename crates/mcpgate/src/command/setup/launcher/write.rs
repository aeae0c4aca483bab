//! Writing a planned set-up of a launcher, or its undoing.

use std::{
    cmp::Reverse,
    fs::{self, File},
    io,
};

use mcpgate_gate::Context;
use mcpgate_os::Access;

use super::{
    addition::Addition,
    plan::{LauncherPlan, PlannedAddition},
    record::LauncherRecord,
};
use crate::{
    command::setup::error::SetupError,
    file_edit::{
        draft::FileChange,
        replacement::{Replacement, WriteOutcome, remove_if_present},
    },
};

pub(super) fn set_up(context: &Context, plan: LauncherPlan) -> Result<(), SetupError> {
    let _lock = lock(context, &plan)?;
    plan.record.write(context)?;
    write_files(&plan.files)
}

pub(super) fn take_back(context: &Context, mut plan: LauncherPlan) -> Result<(), SetupError> {
    let _lock = lock(context, &plan)?;
    write_files(&plan.files)?;
    plan.record.write(context)?;
    let mut folders = plan.record.folders.clone();
    folders.sort_by_key(|folder| Reverse(folder.components().count()));
    for folder in folders {
        // This fails for a folder that holds anything, which is then meant to stay.
        if fs::remove_dir(&folder).is_ok() {
            plan.record.folders.retain(|kept| *kept != folder);
        }
    }
    plan.record.write(context)
}

/// Keeps other runs out. The lock is on the home folder, since a folder made for it would be a trace.
fn lock(context: &Context, plan: &LauncherPlan) -> Result<File, SetupError> {
    let home = context.home();
    let lock = File::open(home)
        .and_then(|folder| folder.lock().map(|()| folder))
        .map_err(|error| SetupError::Unwritable(home.into(), error))?;
    if LauncherRecord::read(context)? != plan.record_before {
        return Err(SetupError::ChangedMeanwhile(LauncherRecord::file(context)));
    }
    Ok(lock)
}

fn write_files(files: &[PlannedAddition]) -> Result<(), SetupError> {
    for planned in files.iter().filter(|planned| planned.needs_writing()) {
        let change = &planned.change;
        let written = match (&planned.addition, &change.after) {
            (Addition::Program(_), Some(text)) => {
                mcpgate_os::write_atomically(&change.file, text.as_bytes(), Access::Program)
                    .map(|()| WriteOutcome::Replaced)
            }
            _ => replace(change),
        };
        match written {
            Ok(WriteOutcome::Replaced) => {}
            Ok(WriteOutcome::NotReplaced | WriteOutcome::TakenBack) => {
                return Err(SetupError::ChangedMeanwhile(change.file.clone()));
            }
            Err(error) => return Err(SetupError::Unwritable(change.file.clone(), error)),
        }
    }
    Ok(())
}

/// Makes `change` unless the file was edited since it was read. The file keeps its mode.
fn replace(change: &FileChange) -> io::Result<WriteOutcome> {
    let replacement = Replacement::of(change);
    remove_if_present(&replacement.spare)?;
    if let Some(text) = &change.after {
        mcpgate_os::write_new_file(&replacement.spare, text.as_bytes())?;
        if let Ok(old) = fs::metadata(&replacement.target) {
            fs::set_permissions(&replacement.spare, old.permissions())?;
        }
    }
    let attempted = replacement.attempt();
    let outcome = replacement.settle()?;
    remove_if_present(&replacement.spare)?;
    attempted.map(|()| outcome)
}
