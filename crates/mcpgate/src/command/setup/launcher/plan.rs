//! Everything that one run of `setup --launcher`, or of its undoing, would write and say.

use std::{
    env,
    fs::{self, OpenOptions},
    path::Path,
};

use mcpgate_clients::{IdeExtension, launcher_folder, profile, real_program};
use mcpgate_gate::{Client, Context, Reader};
use mcpgate_os::Ownership;

use super::{
    addition::Addition,
    record::{LauncherRecord, RecordedFile},
    target::{Target, targets},
};
use crate::{
    command::setup::error::SetupError,
    error::CommandResult,
    file_edit::{draft::FileChange, replacement::link_target},
    launchers::{
        aliases, beside_launchers,
        ides::{self, Wrapper},
        script,
    },
};

pub(super) struct LauncherPlan {
    /// In the order in which they are to be written.
    pub(super) files: Vec<PlannedAddition>,
    pub(super) notes: Vec<String>,
    pub(super) record_before: LauncherRecord,
    pub(super) record: LauncherRecord,
}

pub(super) struct PlannedAddition {
    pub(super) addition: Addition,
    pub(super) change: FileChange,
}

impl PlannedAddition {
    pub(super) fn needs_writing(&self) -> bool {
        let is_program = matches!(self.addition, Addition::Program(_));
        let change = &self.change;
        change.before != change.after
            || (is_program && change.after.is_some() && !mcpgate_os::is_executable(&change.file))
    }
}

impl LauncherPlan {
    pub(super) fn for_setup(context: &Context, client: Client) -> CommandResult<Self> {
        let folder = launcher_folder(context.locations());
        if env::join_paths([&folder]).is_err() {
            return Err(SetupError::NotForPath(folder).into());
        }
        let mut plan = Self::new(context)?;
        plan.record.add_folders_of(&LauncherRecord::file(context));
        let our_folder = beside_launchers(context, "");
        for target in targets(context, client)? {
            let is_essential = target.file.starts_with(&our_folder);
            let advice = target.addition.advice();
            match plan.add(context, client, target) {
                Err(error) if !is_essential => {
                    let cause = error.message().unwrap_or_default().lines().next();
                    plan.notes
                        .push(format!("{}; {advice}", cause.unwrap_or_default()));
                }
                added => added?,
            }
        }
        plan.note_what_stays_open(context, client);
        Ok(plan)
    }

    pub(super) fn for_undo(context: &Context, client: Client) -> CommandResult<Self> {
        let mut plan = Self::new(context)?;
        let mut others = Client::ALL.iter().filter(|other| **other != client);
        let is_last = !others.any(|other| script::launcher_file(context, *other).exists());
        // Today's targets find what a lost record would have named.
        let mut all = targets(context, client)?;
        all.extend(plan.record.files.iter().map(|recorded| Target {
            file: recorded.texts.file.clone(),
            addition: recorded.addition.clone(),
            client: recorded.client.clone(),
        }));
        // What names a script goes before that script, so that a killed run leaves the IDE working.
        all.sort_by_key(|target| matches!(target.addition, Addition::Program(_)));
        for target in all {
            let is_due = match &target.client {
                Some(owner) => owner == client.as_str(),
                None => is_last,
            };
            if is_due {
                plan.note_wrapper_that_calls_ours(context, client, &target);
                plan.remove(target)?;
            }
        }
        Ok(plan)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.record == self.record_before && !self.files.iter().any(PlannedAddition::needs_writing)
    }

    fn new(context: &Context) -> CommandResult<Self> {
        refuse_root_in_users_home(context.home())?;
        let record = LauncherRecord::read(context)?;
        Ok(Self {
            files: Vec::new(),
            notes: Vec::new(),
            record_before: record.clone(),
            record,
        })
    }

    fn add(&mut self, context: &Context, client: Client, target: Target) -> CommandResult {
        let Target { file, addition, .. } = &target;
        if self.has(file) || self.keeps_users_wrapper(context, client, &target)? {
            return Ok(());
        }
        let current = Reader::default().text(file)?;
        let without = self.text_without(&target, &current)?;
        let is_present = without != current;
        let is_setting = matches!(addition, Addition::Setting { .. });
        let is_writable = is_writable(file);
        if is_present && (is_setting || !is_writable) {
            return Ok(());
        }
        if !is_writable {
            return Err(SetupError::ReadOnly(file.clone()).into());
        }
        let texts = FileChange {
            file: file.clone(),
            after: addition.add_to(file, without.clone())?,
            before: without,
        };
        self.files.push(PlannedAddition {
            addition: addition.clone(),
            change: FileChange {
                before: current,
                ..texts.clone()
            },
        });
        self.record.add_folders_of(file);
        let recorded = RecordedFile {
            client: target.client,
            addition: target.addition,
            texts,
        };
        match self.record.position(&target.file) {
            Some(index) => self.record.files[index] = recorded,
            None => self.record.files.push(recorded),
        }
        Ok(())
    }

    fn remove(&mut self, target: Target) -> CommandResult {
        let file = &target.file;
        if self.has(file) {
            return Ok(());
        }
        let position = self.record.position(file);
        let change = match self.change_without(&target) {
            Ok(change) => change,
            // A file that could not be read was never written.
            Err(_) if position.is_none() => return Ok(()),
            Err(error) => return Err(error),
        };
        if let Some(index) = position {
            self.record.files.remove(index);
        }
        if change.before == change.after || is_writable(file) {
            self.files.push(PlannedAddition {
                addition: target.addition,
                change,
            });
        } else if matches!(target.addition, Addition::Line(_)) {
            self.notes.push(format!(
                "{} is read-only, so remove mcpgate's line from it yourself; it does nothing now",
                file.display()
            ));
        } else {
            return Err(SetupError::ReadOnly(target.file).into());
        }
        Ok(())
    }

    fn change_without(&self, target: &Target) -> CommandResult<FileChange> {
        let current = Reader::default().text(&target.file)?;
        Ok(FileChange {
            file: target.file.clone(),
            after: self.text_without(target, &current)?,
            before: current,
        })
    }

    /// The file as it would be had the addition never been made.
    fn text_without(
        &self,
        target: &Target,
        current: &Option<String>,
    ) -> CommandResult<Option<String>> {
        if let Some(index) = self.record.position(&target.file) {
            let texts = &self.record.files[index].texts;
            if texts.after == *current {
                return Ok(texts.before.clone());
            }
        }
        target.addition.remove_from(&target.file, current.clone())
    }

    /// Whether `file` is planned already. One start-up file can be a link to another.
    fn has(&self, file: &Path) -> bool {
        let target = link_target(file);
        let mut files = self.files.iter();
        files.any(|planned| link_target(&planned.change.file) == target)
    }

    /// A wrapper of the user's may run the client in a container or drop its first argument, so it is never chained.
    fn keeps_users_wrapper(
        &mut self,
        context: &Context,
        client: Client,
        target: &Target,
    ) -> CommandResult<bool> {
        let Addition::Setting { key, .. } = &target.addition else {
            return Ok(false);
        };
        let ours = script::wrapper_file(context, client);
        match Wrapper::read(context, client, &target.file, key)? {
            Wrapper::Unset | Wrapper::Ours => Ok(false),
            Wrapper::CallsOurs => Ok(true),
            Wrapper::Other(program) => {
                self.notes.push(format!(
                    "{} keeps your own {key}, {program}, so that IDE bypasses mcpgate: {}",
                    target.file.display(),
                    ides::chaining_advice(client, &ours)
                ));
                Ok(true)
            }
        }
    }

    fn note_wrapper_that_calls_ours(&mut self, context: &Context, client: Client, target: &Target) {
        if let Addition::Setting { key, .. } = &target.addition
            && let Ok(Wrapper::CallsOurs) = Wrapper::read(context, client, &target.file, key)
        {
            self.notes.push(format!(
                "your own {key} in {} calls mcpgate's wrapper, which will no longer exist: take that call out",
                target.file.display()
            ));
        }
    }

    fn note_what_stays_open(&mut self, context: &Context, client: Client) {
        if real_program(context.locations(), client.as_str()).is_none() {
            self.notes.push(format!(
                "{client} itself is not on PATH, so the launcher has nothing to start until it is"
            ));
        }
        for alias in aliases::bypassing(context, client) {
            self.notes.push(alias.warning(client));
        }
        if profile(client).ide_extension() == IdeExtension::OwnCopy
            && !ides::settings_files(context).is_empty()
        {
            self.notes.push(ides::own_copy_warning(client));
        }
    }
}

/// `sudo` may keep `HOME`. The user's shell would pass over a launcher of root's in silence, and start the client itself.
fn refuse_root_in_users_home(home: &Path) -> Result<(), SetupError> {
    let is_users = Ownership::of(&link_target(home)).is_some_and(|owner| !owner.is_roots());
    if mcpgate_os::is_root() && is_users {
        return Err(SetupError::RootInUsersHome(home.into()));
    }
    Ok(())
}

/// A file that is marked read-only counts as such for root too, since a tool such as Nix or chezmoi owns it.
fn is_writable(file: &Path) -> bool {
    let target = link_target(file);
    let is_read_only =
        |path: &Path| fs::metadata(path).is_ok_and(|found| found.permissions().readonly());
    let folder = target.ancestors().skip(1).find(|folder| folder.exists());
    if is_read_only(&target) || folder.is_some_and(is_read_only) {
        return false;
    }
    !target.exists() || OpenOptions::new().append(true).open(&target).is_ok()
}
