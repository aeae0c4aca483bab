//! `mcpgate setup --system`: the clients' managed config and the administrator's policy.

mod error;
mod files;
mod policy;
mod record;

use std::{
    env,
    path::{Path, PathBuf},
};

use clap::Args;
use mcpgate_clients::{GATEWAY, SystemChange, SystemRequest, profile};
use mcpgate_gate::{Client, Context};
use mcpgate_text::shell_word;

use self::{
    error::SystemSetupError,
    files::SystemFile,
    record::{Subject, SystemRecord},
};
use super::plan::Plan;
use crate::{
    error::{CommandError, CommandResult},
    file_edit::diff,
    output::{GOOD, Output, WARNING},
    system_program,
};

#[derive(Args)]
pub(super) struct SystemOptions {
    /// Write the client's managed config, for every user of this machine. It needs root
    #[arg(long, conflicts_with_all = ["no_policy", "launcher"])]
    pub(super) system: bool,
    /// With --system, merge this file into the administrator's policy
    #[arg(long, value_name = "FILE", requires = "system")]
    policy: Option<PathBuf>,
}

/// Everything that one run would write and say.
#[derive(Default)]
struct SystemProposal {
    files: Vec<(Subject, SystemFile)>,
    notes: Vec<String>,
}

impl SystemProposal {
    fn add_client(&mut self, client: Client) -> CommandResult {
        let program = env::current_exe()?;
        let request = SystemRequest {
            program: &program.to_string_lossy(),
            private_name: &format!("{GATEWAY}-{}", &mcpgate_os::random_id()?[..10]),
        };
        let planned = profile(client).system_setup(&request);
        let planned = planned.map_err(CommandError::problem)?;
        let mut plan = Plan::default();
        let mut paths = Vec::new();
        for edit in planned.edits {
            let path: Vec<_> = edit.path.iter().map(String::as_str).collect();
            match edit.change {
                SystemChange::Set(value) => plan.set(&edit.file, &path, value)?,
                SystemChange::Push(item) => plan.push(&edit.file, &path, item)?,
            }
            if !paths.contains(&edit.file) {
                paths.push(edit.file);
            }
        }
        self.notes.extend(planned.notes);
        self.notes
            .extend(system_program::faults(&program, client.as_str()));
        self.add_files(&Subject::client(client), plan, &paths)
    }

    fn add_policy(&mut self, source: &Path, admin_file: &Path) -> CommandResult {
        let mut plan = Plan::default();
        self.notes
            .extend(policy::merge(&mut plan, source, admin_file)?);
        self.add_files(&Subject::policy(), plan, &[admin_file.into()])
    }

    fn add_files(&mut self, subject: &Subject, plan: Plan, paths: &[PathBuf]) -> CommandResult {
        for file in SystemFile::all_that_change(plan, paths)? {
            self.notes.extend(file.notes());
            self.files.push((subject.clone(), file));
        }
        Ok(())
    }
}

/// The command that the user typed, as root would have to run it.
fn sudo_command() -> CommandResult<String> {
    // sudo has a PATH of its own, which may lack our folder.
    let program = env::current_exe()?.into_os_string();
    let words = [program].into_iter().chain(env::args_os().skip(1));
    let words: Vec<_> = words
        .map(|word| shell_word(&word.to_string_lossy()).into_owned())
        .collect();
    Ok(format!("sudo {}", words.join(" ")))
}

/// One run of `setup --system`.
pub(super) struct SystemSetup<'a> {
    pub(super) client: Option<Client>,
    pub(super) options: &'a SystemOptions,
    pub(super) undo: bool,
    pub(super) dry_run: bool,
    /// Says whether to write what has been shown.
    pub(super) confirm: &'a dyn Fn(&mut Output) -> CommandResult<bool>,
}

impl SystemSetup<'_> {
    pub(super) fn run(&self) -> CommandResult {
        if self.client.is_none() && self.options.policy.is_none() && !self.undo {
            return Err(SystemSetupError::NothingNamed.into());
        }
        if !self.dry_run && !mcpgate_os::is_root() {
            return Err(SystemSetupError::NotRoot(sudo_command()?).into());
        }
        let context = Context::current()?;
        let out = &mut Output::stdout();
        if self.undo {
            self.take_back_from_system(context.admin_file(), out)
        } else {
            self.set_up_system(context.admin_file(), out)
        }
    }

    /// The client that is named, or else the policy.
    fn subject(&self) -> Subject {
        self.client.map_or_else(Subject::policy, Subject::client)
    }

    fn set_up_system(&self, admin_file: &Path, out: &mut Output) -> CommandResult {
        let mut proposal = SystemProposal::default();
        // The policy is written first, so that no gateway starts without it.
        if let Some(source) = &self.options.policy {
            proposal.add_policy(source, admin_file)?;
        }
        if let Some(client) = self.client {
            proposal.add_client(client)?;
        }
        let changes: Vec<_> = proposal
            .files
            .iter()
            .map(|(_, file)| file.change())
            .collect();
        diff::print(out, &changes)?;
        for note in &proposal.notes {
            out.styled(WARNING, note)?;
        }
        let brought_policy = self.options.policy.as_ref().map(|_| self.subject());
        if changes.is_empty() {
            if let Some(holder) = brought_policy.filter(|_| !self.dry_run) {
                SystemRecord::read(admin_file)?
                    .lock()?
                    .share_policy(holder)?;
            }
            return Ok(out.line("This is set up already.")?);
        }
        if !(self.confirm)(out)? {
            return Ok(out.line("Nothing was written.")?);
        }

        let undo = match self.client {
            Some(client) => format!("`sudo mcpgate setup {client} --system --undo`"),
            None => "`sudo mcpgate setup --system --undo`".into(),
        };
        let record = SystemRecord::read(admin_file)?;
        if let Err(error) = record.lock()?.write(proposal.files, brought_policy) {
            let cause = error.message().unwrap_or_default();
            return Err(CommandError::Problem(format!(
                "{cause}\n  {undo} takes back what was written"
            )));
        }
        let done = format!(
            "This is set up for every user. `mcpgate doctor` shows what stays open in a project; \
             {undo} takes this back."
        );
        Ok(out.styled(GOOD, done)?)
    }

    fn take_back_from_system(&self, admin_file: &Path, out: &mut Output) -> CommandResult {
        let record = SystemRecord::read(admin_file)?;
        let subject = self.subject();
        let is_policy_named = self.client.is_none() || self.options.policy.is_some();
        let mut subjects = Vec::from_iter(self.client.map(Subject::client));
        if is_policy_named || record.has_policy_only_for(&subject) {
            subjects.push(Subject::policy());
        }
        subjects.retain(|subject| record.has(subject));
        if subjects.is_empty() {
            return Ok(out.line("This was not set up, so there is nothing to undo.")?);
        }
        let changes = record.undoing(&subjects)?;
        diff::print(out, &changes.iter().collect::<Vec<_>>())?;
        if !(self.confirm)(out)? {
            return Ok(out.line("Nothing was written.")?);
        }
        let keeps_policy = record.has(&Subject::policy()) && !subjects.contains(&Subject::policy());
        record.lock()?.undo(&subjects)?;
        out.styled(
            GOOD,
            "The setup is undone. Other edits of these files stay.",
        )?;
        if keeps_policy {
            out.line("The policy stays; `sudo mcpgate setup --system --undo` takes it back.")?;
        }
        Ok(())
    }
}
