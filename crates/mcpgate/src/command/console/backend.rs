//! The logic of `get`, `grant`, `approve` and `update`, with its output going to the console's page.

use mcpgate_console::{
    Backend, CommandFailure, GrantFlag, PreparedUpdate, Row, ShownLine, UpdateOffer,
};
use mcpgate_gate::{Digest, Terms};
use mcpgate_lock::Update;
use serde_json::Value;

use crate::{
    command::{
        approve::after_approval,
        get,
        grant::{self, Change, Flags},
        update::{self, UpdatePackage},
    },
    error::{CommandError, CommandResult},
    failure::FailedStarts,
    output::Output,
    packages, terms,
};

pub(super) struct Commands;

/// What `work` gives, and the lines that it printed.
fn recorded<T>(
    work: impl FnOnce(&mut Output) -> CommandResult<T>,
) -> Result<(T, Vec<ShownLine>), CommandFailure> {
    let mut out = Output::recording();
    match work(&mut out) {
        Ok(value) => Ok((value, out.into_recorded())),
        Err(error) => Err(CommandFailure(error.message().unwrap_or_default().into())),
    }
}

fn lines_of(
    work: impl FnOnce(&mut Output) -> CommandResult,
) -> Result<Vec<ShownLine>, CommandFailure> {
    recorded(work).map(|((), lines)| lines)
}

fn flags(flag: &GrantFlag, remove: bool) -> CommandResult<Flags> {
    let mut flags = Flags {
        remove,
        ..Flags::default()
    };
    match flag {
        GrantFlag::Read(path) | GrantFlag::Write(path) | GrantFlag::Socket(path)
            if path.as_os_str().is_empty() =>
        {
            return Err(CommandError::usage("name the path to grant"));
        }
        GrantFlag::Read(path) => flags.read.push(path.clone()),
        GrantFlag::Write(path) => flags.write.push(path.clone()),
        GrantFlag::Socket(path) => flags.socket.push(path.clone()),
        GrantFlag::Net(host) => flags.net.push(host.parse().map_err(CommandError::usage)?),
        GrantFlag::OnlyNet => flags.only_net = true,
        GrantFlag::AnyTools => flags.any_tools = true,
        GrantFlag::Unconfined => flags.unconfined = true,
    }
    Ok(flags)
}

impl Backend for Commands {
    fn add_to_row(&self, row: Row<'_>, json: &mut Value) {
        FailedStarts::new(row.context, row.state).add_to_row(json, row.server);
        if row.server.terms().is_some() {
            json["summary"] = terms::summary(row.server, row.state, row.context).into();
            json["terms"] = terms::to_json(row.server, row.context);
        }
    }

    fn details(&self, row: Row<'_>) -> Result<Vec<ShownLine>, CommandFailure> {
        lines_of(|out| get::print(out, row.server, row.state, row.context))
    }

    fn preview_grant(
        &self,
        row: Row<'_>,
        flag: &GrantFlag,
        remove: bool,
    ) -> Result<(Terms, Vec<ShownLine>), CommandFailure> {
        recorded(|out| {
            let server = row.server;
            let terms = server.terms().ok_or_else(|| grant::no_terms(server))?;
            let flags = flags(flag, remove)?;
            let change = Change::of(&flags, server, terms, row.context, row.state)?;
            change.print(terms, out)?;
            Ok(change.terms)
        })
    }

    fn lock(&self, row: Row<'_>) -> Result<Vec<ShownLine>, CommandFailure> {
        lines_of(|out| after_approval(row.context, row.server, out))
    }

    fn prepare_update(&self, row: Row<'_>) -> Result<UpdateOffer, CommandFailure> {
        let (update, lines) = recorded(|out| {
            let command = UpdatePackage::of(row.server);
            let lock = update::lock_to_update(row.server, row.context)?;
            let update = command.prepare(&lock, row.context)?;
            if !command.print_offer(&lock, &update, out)? {
                return Ok(None);
            }
            let shown: Box<dyn PreparedUpdate> = Box::new(ShownUpdate {
                approval: Approval::of(row),
                update,
            });
            Ok(Some(shown))
        })?;
        Ok(UpdateOffer { lines, update })
    }
}

/// What tells one server's approval from every other.
#[derive(PartialEq)]
struct Approval {
    identity: Option<Digest>,
    terms_id: Option<String>,
}

impl Approval {
    fn of(row: Row<'_>) -> Self {
        Self {
            identity: row.server.identity(),
            terms_id: row.server.terms().map(|terms| terms.id.clone()),
        }
    }
}

struct ShownUpdate {
    approval: Approval,
    update: Update,
}

impl PreparedUpdate for ShownUpdate {
    fn apply(self: Box<Self>, row: Row<'_>) -> Result<Vec<ShownLine>, CommandFailure> {
        let lines = lines_of(|out| {
            let command = UpdatePackage::of(row.server);
            let lock = update::lock_to_update(row.server, row.context)?;
            if Approval::of(row) != self.approval || !lock.is_as_before(&self.update) {
                return Err(CommandError::problem(
                    "The server or its lock changed after these versions were shown, so nothing was installed. \
                     Check for updates again.",
                ));
            }
            command.install(&lock, self.update, row.context, out)?;
            command.restart(row.context, row.state, out).map(drop)
        });
        packages::store(row.context).remove_unused_trees();
        lines
    }
}
