//! `mcpgate update`: the versions that would change first, and then exactly those are installed.

use std::io;

use clap::Args;
use mcpgate_gate::{Context, GateState, Server};
use mcpgate_host::{RestartOutcome, restart_in_gateways};
use mcpgate_lock::{LockError, ServerLock, Update, VersionChange};
use mcpgate_text::{command_line, visible};
use serde_json::json;

use crate::{
    error::{CommandError, CommandResult},
    lookup::{find_server, gate_with_server, rows_in_any_client},
    options::SharedOptions,
    output::{self, GOOD, Output, WARNING},
    packages::{self, NotLocked},
    strict_start::with_installer,
};

#[derive(Args)]
pub(crate) struct UpdatePackage {
    /// The server's name
    name: String,
    /// Update without asking
    #[arg(long, short)]
    yes: bool,
    /// Only show the versions that would change
    #[arg(long, conflicts_with = "yes")]
    dry_run: bool,
}

pub(super) fn lock_to_update(server: &Server, context: &Context) -> CommandResult<ServerLock> {
    if let Some(held) = server.held() {
        return Err(CommandError::problem(held));
    }
    packages::lock_of(server, context).map_err(|why| {
        let next = match why {
            NotLocked::NoTerms if server.requires_approval() => "approve --strict",
            NotLocked::NoTerms
            | NotLocked::NoPackage
            | NotLocked::Unlockable(_)
            | NotLocked::ProjectCopy(_) => "get",
        };
        CommandError::Problem(format!(
            "{} has no lock to update: {}\n  review it with `{}`",
            visible(server.name()),
            visible(&why.to_string()),
            command_line(next, server.name())
        ))
    })
}

fn print_changes(update: &Update, out: &mut Output) -> io::Result<()> {
    let changes = update.changes();
    for VersionChange { package, from, to } in &changes {
        out.line(match (from, to) {
            (Some(from), Some(to)) => format!("  {package} {from} -> {to}"),
            (None, Some(to)) => format!("  {package} {to} is added"),
            (Some(from), None) => format!("  {package} {from} is removed"),
            (None, None) => continue,
        })?;
    }
    for package in update.altered() {
        let warning = format!(
            "  {package} keeps its version, but the registry now has another archive for it"
        );
        out.styled(WARNING, warning)?;
    }
    if update.lock().runs_scripts() {
        out.line("  Its install or build scripts run, confined.")?;
    }
    Ok(())
}

impl UpdatePackage {
    /// The command for `server`, with no flag.
    pub(super) fn of(server: &Server) -> Self {
        Self {
            name: server.name().into(),
            yes: false,
            dry_run: false,
        }
    }

    fn not_updated(&self, error: LockError) -> CommandError {
        CommandError::Problem(format!(
            "{} was not updated: {error}\n  {}",
            visible(&self.name),
            error.remedy(&self.name)
        ))
    }

    fn is_wanted(&self, out: &mut Output) -> CommandResult<bool> {
        if self.yes || self.dry_run {
            return Ok(self.yes);
        }
        if !out.can_ask() {
            return Err(CommandError::Usage(format!(
                "nothing was updated: there is no terminal to ask on\n  run `{}` in one, or add --yes",
                command_line("update", &self.name)
            )));
        }
        Ok(out.confirm(&format!("Update {}?", self.name))?)
    }

    /// Gives the number of gateways in which the server is up again.
    pub(super) fn restart(
        &self,
        context: &Context,
        state: &GateState,
        out: &mut Output,
    ) -> CommandResult<usize> {
        let name = &self.name;
        let rows = rows_in_any_client(context, name);
        let mut running = 0;
        for outcome in mcpgate_host::run(restart_in_gateways(context, state, name, &rows))? {
            match outcome {
                RestartOutcome::NotServed => {}
                RestartOutcome::Running => running += 1,
                RestartOutcome::Held(why) | RestartOutcome::Failed(why) => {
                    out.block(WARNING, &why)?
                }
                RestartOutcome::Unknown | RestartOutcome::NoAnswer => {
                    let restart = command_line("restart", name);
                    out.styled(
                        WARNING,
                        format!("A gateway did not confirm the restart: run `{restart}`."),
                    )?;
                }
            }
        }
        if running > 0 {
            out.line(format!("Restarted {name}, and it is up."))?;
        }
        Ok(running)
    }

    pub(super) fn prepare(&self, lock: &ServerLock, context: &Context) -> CommandResult<Update> {
        with_installer(context, |installer| lock.prepare_update(installer))
            .map_err(|error| self.not_updated(error))
    }

    /// Shows what would change, and says whether there is anything to install.
    pub(super) fn print_offer(
        &self,
        lock: &ServerLock,
        update: &Update,
        out: &mut Output,
    ) -> io::Result<bool> {
        let name = &self.name;
        let shown = update.lock();
        if !update.changes_nothing() {
            out.line(format!("{name} would be locked to {shown}:"))?;
            print_changes(update, out)?;
        } else if self.dry_run || matches!(lock.installed_program(), Ok(Some(_))) {
            out.line(format!("{name} is up to date at {shown}."))?;
            return Ok(false);
        } else {
            out.line(format!(
                "{name} is locked to {shown}, which is not installed."
            ))?;
        }
        Ok(true)
    }

    pub(super) fn install(
        &self,
        lock: &ServerLock,
        update: Update,
        context: &Context,
        out: &mut Output,
    ) -> CommandResult {
        let done = format!("Locked {} to {}", self.name, update.lock());
        with_installer(context, |installer| lock.apply(installer, update))
            .map_err(|error| self.not_updated(error))?;
        Ok(out.styled(GOOD, done)?)
    }

    /// Says whether the lock was replaced.
    fn decide(
        &self,
        lock: &ServerLock,
        update: Update,
        context: &Context,
        out: &mut Output,
    ) -> CommandResult<bool> {
        if !self.print_offer(lock, &update, out)? {
            return Ok(false);
        }
        if !update.changes_nothing() && !self.is_wanted(out)? {
            out.line("Nothing was updated.")?;
            return Ok(false);
        }
        self.install(lock, update, context, out)?;
        Ok(true)
    }

    fn update(&self, shared: &SharedOptions) -> CommandResult {
        let name = &self.name;
        let mut gate = gate_with_server(shared.context()?, "update", name)?;
        let state = gate.state_with_client_servers();
        let context = gate.context();
        let lock = lock_to_update(find_server(&state, name, shared.scope)?, context)?;
        let update = self.prepare(&lock, context)?;
        let mut report =
            json!({"server": name, "changes": update.changes(), "altered": update.altered()});
        let out = &mut Output::beside_json(shared.json);
        let is_updated = self.decide(&lock, update, context, out)?;
        let restarted = if is_updated {
            self.restart(&shared.context()?, &state, out)?
        } else {
            0
        };
        if shared.json {
            report["updated"] = is_updated.into();
            report["restarted"] = restarted.into();
            output::json(&report)?;
        }
        Ok(())
    }

    pub(crate) fn run(self, shared: &SharedOptions) -> CommandResult {
        let result = self.update(shared);
        // Only after the restart does nothing hold the earlier tree.
        packages::store(&shared.context()?).remove_unused_trees();
        result
    }
}
