//! Taking one client's set-up back, and leaving what other clients rely on.

use std::{
    cmp::Reverse,
    path::{Path, PathBuf},
};

use mcpgate_gate::{Client, Context};
use mcpgate_host::policy_file;

use super::{
    error::SetupError,
    journal::{Journal, MAX_ATTEMPTS, RecordsLock},
    record::SetupRecord,
    step::{Step, writing_rank},
};
use crate::{
    error::CommandResult,
    file_edit::{
        draft::{Draft, FileChange},
        replacement::WriteOutcome,
    },
};

pub(super) struct Undo {
    policy_file: PathBuf,
    record: SetupRecord,
    /// The other clients that are set up.
    others: Vec<(Client, SetupRecord)>,
}

impl Undo {
    /// The undoing of `client`'s set-up, if it has one.
    pub(super) fn read(context: &Context, client: Client) -> CommandResult<Option<Self>> {
        let Some(record) = SetupRecord::current(context, client)? else {
            return Ok(None);
        };
        let mut others = Vec::new();
        for &other in Client::ALL {
            if other != client
                && let Some(record) = SetupRecord::current(context, other)?
            {
                others.push((other, record));
            }
        }
        Ok(Some(Self {
            policy_file: policy_file(context),
            record,
            others,
        }))
    }

    /// What undoing would do to the files as they are now.
    pub(super) fn changes(&self) -> CommandResult<Vec<FileChange>> {
        let mut changes = Vec::new();
        for file in self.files() {
            let change = self.change_of(file)?;
            if change.before != change.after {
                changes.push(change);
            }
        }
        Ok(changes)
    }

    /// Undoes the set-up. Each file's steps leave the record with its write, so a later run does the rest.
    pub(super) fn write(context: &Context, client: Client) -> CommandResult {
        let lock = RecordsLock::take(context)?;
        // The records are read again, since they were not locked while the user was asked.
        let Some(undo) = Self::read(context, client)? else {
            return Ok(());
        };
        for (other, record) in &undo.others {
            if let Some(record) = undo.with_inherited_steps(record) {
                Journal::open(&lock, context, *other)?.save(record)?;
            }
        }
        let mut journal = Journal::open(&lock, context, client)?;
        for file in undo.files() {
            undo.write_file(&mut journal, file)?;
        }
        Ok(())
    }

    fn write_file(&self, journal: &mut Journal<'_>, file: &Path) -> CommandResult {
        for _ in 0..MAX_ATTEMPTS {
            let mut next = journal.record().clone();
            next.steps.retain(|step| step.file() != file);
            next.forget_copies_of(file);
            if journal.replace(&self.change_of(file)?, next)? == WriteOutcome::Replaced {
                return Ok(());
            }
        }
        Err(SetupError::ChangedMeanwhile(file.into()).into())
    }

    fn steps_of(&self, file: &Path) -> Vec<Step> {
        let steps = self.record.steps.iter();
        steps.filter(|step| step.file() == file).cloned().collect()
    }

    /// The files of the set-up, in the order in which they are to be written.
    fn files(&self) -> Vec<&Path> {
        let mut files = Vec::new();
        for step in self.record.steps.iter().rev() {
            if !files.contains(&step.file()) {
                files.push(step.file());
            }
        }
        files.sort_by_cached_key(|file| {
            Reverse(writing_rank(&self.steps_of(file), &self.policy_file))
        });
        files
    }

    fn change_of(&self, file: &Path) -> CommandResult<FileChange> {
        let (shared, own): (Vec<_>, Vec<_>) = self
            .steps_of(file)
            .into_iter()
            .partition(|step| self.is_shared(step));
        // A copy would take the shared steps back too.
        let copies = if shared.is_empty() {
            self.record.texts.as_slice()
        } else {
            &[]
        };
        without_steps(file, &own, copies)
    }

    fn is_shared(&self, step: &Step) -> bool {
        let mut others = self.others.iter();
        others.any(|(_, other)| other.relies_on(step, &self.policy_file))
    }

    /// The record `other` with the steps that it relies on, which become that client's to take back.
    fn with_inherited_steps(&self, other: &SetupRecord) -> Option<SetupRecord> {
        let mut inherited = Vec::new();
        let mut record = other.clone();
        for file in self.files() {
            let is_relied_on = |step: &Step| other.relies_on(step, &self.policy_file);
            let mut steps = self.steps_of(file);
            if steps.iter().any(is_relied_on) {
                steps.retain(|step| is_relied_on(step) || step.makes_container());
                steps.retain(|step| !other.steps.contains(step));
                inherited.extend(steps);
                record.forget_copies_of(file);
            }
        }
        if inherited.is_empty() {
            return None;
        }
        record.steps.splice(..0, inherited);
        Some(record)
    }
}

/// What taking `steps` back does to `file` as it is now.
pub(super) fn without_steps(
    file: &Path,
    steps: &[Step],
    copies: &[FileChange],
) -> CommandResult<FileChange> {
    let mut draft = Draft::read(file)?;
    // The copies give back the very bytes, as far back as nobody else has edited the file.
    let text = draft.text()?;
    for copy in copies.iter().rev() {
        if copy.file == file && *text == copy.after {
            text.clone_from(&copy.before);
        }
    }
    for step in steps.iter().rev() {
        // Putting back an item of our own would also put back the list that an earlier step made for it.
        if !steps.iter().any(|other| step.pulls_item_of(other)) {
            step.undo(&mut draft)?;
        }
    }
    // The steps were undone from last to first, but the servers return in their old order.
    draft.reverse_additions();
    draft.finish()
}
