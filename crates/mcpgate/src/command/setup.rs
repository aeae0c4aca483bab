//! `mcpgate setup`

mod apply;
mod entry;
mod error;
mod global;
mod journal;
mod launcher;
mod notes;
mod plan;
mod policy;
mod proposal;
mod record;
mod servers;
mod step;
mod system;
mod undo;
mod upgrade;

use clap::Args;
use mcpgate_clients::client_names;
use mcpgate_gate::{Client, Context};
use mcpgate_host::policy_file;

use self::{
    error::SetupError, journal::RecordsLock, policy::PolicyChoice, proposal::Proposal,
    record::SetupRecord, undo::Undo,
};
use crate::{
    error::CommandResult,
    file_edit::{diff, draft::FileChange},
    options::SharedOptions,
    output::{GOOD, Output, WARNING},
};

const POLICY_QUESTION: &str = "You have no policy, so every call asks. Start with one that lets your own \
    servers' read-only tools pass?";

#[derive(Args)]
pub(crate) struct Setup {
    #[arg(help = client_names("or"), required_unless_present = "system")]
    client: Option<Client>,
    /// Make the client's plain command, and its IDE extension, go through `run`; moves nothing
    #[arg(long, conflicts_with = "no_policy")]
    launcher: bool,
    /// Show the diff, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Take back what setup did, and return the servers that it moved
    #[arg(long)]
    undo: bool,
    /// Write without asking
    #[arg(long, short, visible_alias = "force")]
    yes: bool,
    /// Do not write a starter policy, or any rule that allows
    #[arg(long)]
    no_policy: bool,
    #[command(flatten)]
    for_system: system::SystemOptions,
}

impl Setup {
    pub(crate) fn run(self, shared: &SharedOptions) -> CommandResult {
        let Some(client) = self.client.filter(|_| !self.for_system.system) else {
            return self.run_for_system();
        };
        let context = shared.context()?;
        let out = &mut Output::stdout();
        if self.launcher {
            return self.run_for_launcher(&context, client, out);
        }
        if !self.dry_run && SetupRecord::folder(&context).exists() {
            // Taking the lock settles a run that was killed, so that the plan starts from what is true.
            RecordsLock::take(&context)?;
        }
        if self.undo {
            self.take_back(client, &context, out)
        } else {
            self.set_up(client, &context, out)
        }
    }

    fn run_for_system(&self) -> CommandResult {
        let setup = system::SystemSetup {
            client: self.client,
            options: &self.for_system,
            undo: self.undo,
            dry_run: self.dry_run,
            confirm: &|out| self.confirm(out),
        };
        setup.run()
    }

    fn run_for_launcher(
        &self,
        context: &Context,
        client: Client,
        out: &mut Output,
    ) -> CommandResult {
        let confirm = |out: &mut Output| self.confirm(out);
        if self.undo {
            launcher::take_back(context, client, out, confirm)
        } else {
            launcher::set_up(context, client, out, confirm)
        }
    }

    fn set_up(&self, client: Client, context: &Context, out: &mut Output) -> CommandResult {
        let record = SetupRecord::current(context, client)?.unwrap_or_default();
        let policy_choice = self.policy_choice(context, out)?;
        let proposal = Proposal::new(context, client, &record, policy_choice)?;
        let changes: Vec<_> = proposal.files.iter().map(|file| &file.change).collect();
        diff::print(out, &changes)?;
        for note in &proposal.notes {
            out.styled(WARNING, note)?;
        }
        if changes.is_empty() {
            return Ok(out.line(format!("{client} is set up already."))?);
        }
        if !self.confirm(out)? {
            return Ok(out.line("Nothing was written.")?);
        }
        apply::write(context, client, proposal.files, &proposal.needed_servers)?;
        let done = format!(
            "{client} is set up. `mcpgate doctor` shows what stays open in a project; \
             `mcpgate setup {client} --undo` takes this back."
        );
        out.styled(GOOD, done)?;
        Ok(out.line(proposal.notice)?)
    }

    fn take_back(&self, client: Client, context: &Context, out: &mut Output) -> CommandResult {
        launcher::mention_if_installed(context, client, out)?;
        let Some(undo) = Undo::read(context, client)? else {
            return Ok(out.line(format!(
                "{client} was not set up, so there is nothing to undo."
            ))?);
        };
        let changes = undo.changes()?;
        diff::print(out, &changes.iter().collect::<Vec<&FileChange>>())?;
        if !self.confirm(out)? {
            return Ok(out.line("Nothing was written.")?);
        }
        Undo::write(context, client)?;
        let done = format!(
            "The setup of {client} is undone. If you have edited an entry since, it stays, and \
             `mcpgate list` shows it."
        );
        Ok(out.styled(GOOD, done)?)
    }

    fn policy_choice(&self, context: &Context, out: &mut Output) -> CommandResult<PolicyChoice> {
        if self.no_policy {
            return Ok(PolicyChoice::RestrictionsOnly);
        }
        if policy_file(context).exists() {
            return Ok(PolicyChoice::Existing);
        }
        if self.yes || self.dry_run || !out.can_ask() || out.confirm(POLICY_QUESTION)? {
            Ok(PolicyChoice::Starter)
        } else {
            Ok(PolicyChoice::RestrictionsOnly)
        }
    }

    /// Whether to write what has been shown.
    fn confirm(&self, out: &mut Output) -> CommandResult<bool> {
        if self.dry_run {
            Ok(false)
        } else if self.yes {
            Ok(true)
        } else if out.can_ask() {
            Ok(out.confirm("Write these changes?")?)
        } else {
            Err(SetupError::NoTerminal.into())
        }
    }
}
