//! The record of what `--system` has written, from which `--undo` works.
//!
//! It gains a step before the step is made, and loses it after it is undone. Undoing a step that never took
//! effect does nothing, so a run can be killed anywhere.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use mcpgate_gate::{Client, Reader};
use mcpgate_os::Access;
use serde::{Deserialize, Serialize};

use super::files::{self, RightsChange, SystemFile, folder_of, unwritable};
use crate::{
    command::setup::{error::SetupError, step::Step, undo::without_steps},
    error::CommandResult,
    file_edit::draft::FileChange,
};

const FILE_NAME: &str = "system-setup.json";

/// What is set up and undone as one: a client's managed config, or the policy.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Subject(String);

impl Subject {
    pub(super) fn client(client: Client) -> Self {
        Self(client.to_string())
    }

    pub(super) fn policy() -> Self {
        Self("policy".into())
    }
}

/// What has been done to one file.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct FileRecord {
    steps: Vec<Step>,
    /// The text before and after each run, so that a file that is untouched since comes back byte for byte.
    texts: Vec<FileChange>,
    rights: Vec<RightsChange>,
}

impl FileRecord {
    fn undoing(&self, file: &Path) -> CommandResult<FileChange> {
        let mut change = without_steps(file, &self.steps, &self.texts)?;
        // A client may take even an empty managed file as the whole list of its servers.
        let was_created = self.texts.first().is_some_and(|text| text.before.is_none());
        let is_empty =
            |text: &mut String| text.chars().all(|c| c.is_whitespace() || "{}".contains(c));
        if was_created {
            change.after.take_if(is_empty);
        }
        Ok(change)
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SystemRecord {
    #[serde(skip)]
    file: PathBuf,
    subjects: BTreeMap<Subject, BTreeMap<PathBuf, FileRecord>>,
    /// The set-ups that came with `--policy`. The policy is undone with the last of them.
    policy_holders: BTreeSet<Subject>,
    created_folders: BTreeSet<PathBuf>,
}

impl SystemRecord {
    /// The record that lies beside `admin_file`.
    pub(super) fn read(admin_file: &Path) -> CommandResult<Self> {
        let file = admin_file.with_file_name(FILE_NAME);
        let record = match Reader::default().text(&file)? {
            Some(text) => serde_json::from_str(&text).ok(),
            None => Some(Self::default()),
        };
        match record {
            Some(record) => Ok(Self { file, ..record }),
            None => Err(SetupError::UnusableRecord(file).into()),
        }
    }

    pub(super) fn has(&self, subject: &Subject) -> bool {
        self.subjects.contains_key(subject)
    }

    pub(super) fn has_policy_only_for(&self, subject: &Subject) -> bool {
        self.policy_holders.iter().eq([subject])
    }

    /// What undoing `subjects` would do to the files as they are now.
    pub(super) fn undoing(&self, subjects: &[Subject]) -> CommandResult<Vec<FileChange>> {
        let mut changes = Vec::new();
        for subject in subjects {
            for (file, record) in self.subjects.get(subject).into_iter().flatten() {
                changes.push(record.undoing(file)?);
            }
        }
        changes.retain(|change| change.before != change.after);
        Ok(changes)
    }

    /// Waits for every other `setup --system`, and reads the record again.
    pub(super) fn lock(self) -> CommandResult<LockedRecord> {
        // The record's own folder comes and goes, so the one above it is locked.
        let folder = folder_of(&self.file);
        let lock = mcpgate_os::lock(folder).map_err(unwritable(folder))?;
        Ok(LockedRecord {
            record: Self::read(&self.file)?,
            _lock: lock,
        })
    }

    /// Stores the record, or removes it if it has nothing to say.
    fn store(&mut self) -> io::Result<()> {
        if self.subjects.is_empty() {
            return files::replace(&self.file, None);
        }
        self.created_folders
            .extend(files::missing_folders(&self.file));
        let text = serde_json::to_string_pretty(self)?;
        let files = self.subjects.values().flat_map(BTreeMap::values);
        let mut rights = files.flat_map(|file| &file.rights);
        if !rights.any(RightsChange::reveals) {
            return files::replace(&self.file, Some(&text));
        }
        // The copy of a file that was private would keep a secret that is taken out of the file later.
        files::make_folders(&self.file)?;
        mcpgate_os::write_atomically(&self.file, text.as_bytes(), Access::Private)
    }
}

/// The record, open for writing.
pub(super) struct LockedRecord {
    record: SystemRecord,
    _lock: File,
}

impl LockedRecord {
    fn store(&mut self) -> Result<(), SetupError> {
        self.record.store().map_err(unwritable(&self.record.file))
    }

    /// Notes that `holder` came with a policy that another set-up has installed already.
    pub(super) fn share_policy(mut self, holder: Subject) -> Result<(), SetupError> {
        if self.record.has(&Subject::policy()) && self.record.policy_holders.insert(holder) {
            self.store()?;
        }
        Ok(())
    }

    /// Writes `files` in order. `brought_policy` is the set-up that came with `--policy`.
    pub(super) fn write(
        mut self,
        files: Vec<(Subject, SystemFile)>,
        brought_policy: Option<Subject>,
    ) -> CommandResult {
        for (_, file) in &files {
            files::require_unchanged(file.change())?;
        }
        self.record.policy_holders.extend(brought_policy);
        for (subject, SystemFile { planned, rights }) in files {
            let path = &planned.change.file;
            let missing = files::missing_folders(path);
            self.record.created_folders.extend(missing);
            let of_subject = self.record.subjects.entry(subject).or_default();
            let of_file = of_subject.entry(path.clone()).or_default();
            of_file.steps.extend(planned.steps);
            of_file.texts.push(planned.change.clone());
            of_file.rights.extend_from_slice(&rights);
            self.store()?;
            for change in &rights {
                change.make()?;
            }
            files::write(&planned.change)?;
        }
        Ok(())
    }

    pub(super) fn undo(mut self, subjects: &[Subject]) -> CommandResult {
        for subject in subjects {
            let of_subject = self.record.subjects.remove(subject).unwrap_or_default();
            for (file, record) in &of_subject {
                files::write(&record.undoing(file)?)?;
                for change in record.rights.iter().rev() {
                    change.undo()?;
                }
            }
            self.record.policy_holders.remove(subject);
            if *subject == Subject::policy() {
                self.record.policy_holders.clear();
            }
            self.remove_empty_folders();
            self.store()?;
        }
        // The record's own folder is empty only now.
        self.remove_empty_folders();
        Ok(())
    }

    fn remove_empty_folders(&mut self) {
        for folder in self.record.created_folders.clone().iter().rev() {
            if fs::remove_dir(folder).is_ok() {
                self.record.created_folders.remove(folder);
            }
        }
    }
}
