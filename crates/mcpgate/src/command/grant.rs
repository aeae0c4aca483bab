//! `mcpgate grant`: the change first, in plain words, and then exactly that is recorded.

mod change;
mod flags;

use std::path::Path;

use clap::Args;
use mcpgate_gate::{Access, Context, DecideError, Gate, GateState, Scope, Server, Terms};
use mcpgate_host::decisions;
use mcpgate_text::{command_line, visible};
use serde_json::json;

pub(super) use self::{change::Change, flags::Flags};
use crate::{
    error::{CommandError, CommandResult},
    lookup::{find_server, gate_with_server},
    options::SharedOptions,
    output::{self, GOOD, Output},
};

#[derive(Args)]
pub(crate) struct Grant {
    /// The server's name. With no other flag, show what it is able to do
    name: String,
    #[command(flatten)]
    flags: Flags,
    /// Change its terms without asking
    #[arg(long, short)]
    yes: bool,
}

/// The row that runs under `name`, since a repository's entry that waits has no terms to change.
fn running_row<'a>(
    state: &'a GateState,
    name: &str,
    scope: Option<Scope>,
) -> CommandResult<&'a Server> {
    match state.active(name).filter(|_| scope.is_none()) {
        Some(server) => Ok(server),
        None => find_server(state, name, scope),
    }
}

pub(super) fn no_terms(server: &Server) -> CommandError {
    let name = visible(server.name());
    let approve = command_line("approve --strict", server.name());
    let file = server.file().to_string_lossy();
    CommandError::Problem(if server.is_approved() {
        format!(
            "{name} was not approved strictly, so it has no terms to change\n  give it some with `{approve}`"
        )
    } else if server.requires_approval() {
        let state = server.state();
        format!("{name} is {state}, so it has no terms to change\n  review it with `{approve}`")
    } else if server.entry().contains_key("url") {
        format!(
            "{name} is a remote server of your own, so it has no terms to change\n  see `{}`",
            command_line("get", server.name())
        )
    } else {
        format!(
            "{name} is your own and is not confined, so it needs no grant\n  to confine it, add `\"confine\": true` to its entry in {}",
            visible(&file)
        )
    })
}

fn show(server: &Server, state: &GateState, context: &Context, as_json: bool) -> CommandResult {
    let access = Access::of(server, server.terms(), context, state.checkout());
    if as_json {
        return Ok(output::json(&json!({
            "project": state.project().map(Path::to_string_lossy),
            "name": server.name(),
            "terms": crate::terms::to_json(server, context),
            "access": access,
        }))?);
    }
    let opening = format!("{} is able to", server.name());
    let out = &mut Output::stdout();
    out.styled_lines(access.lines(&opening).get(1..).unwrap_or_default())?;
    Ok(crate::terms::print_tool_pins(out, server)?)
}

impl Grant {
    pub(crate) fn run(self, shared: &SharedOptions) -> CommandResult {
        let mut gate = gate_with_server(shared.context()?, "grant", &self.name)?;
        let state = gate.state();
        let server = running_row(&state, &self.name, shared.scope)?;
        if let Some(ban) = server.ban() {
            return Err(DecideError::Banned(self.name, ban.clone()).into());
        }
        let terms = server.terms().ok_or_else(|| no_terms(server))?;
        if !self.flags.names_something() {
            if self.flags.remove {
                return Err(CommandError::Usage(format!(
                    "--remove needs the grant to take back, such as --read PATH\n  see them with `{}`",
                    command_line("grant", &self.name)
                )));
            }
            return show(server, &state, gate.context(), shared.json);
        }

        let change = Change::of(&self.flags, server, terms, gate.context(), &state)?;
        let out = &mut Output::beside_json(shared.json);
        change.print(terms, out)?;
        if change.terms != *terms {
            self.confirm(out)?;
            record(&mut gate, server, change.terms, out)?;
        }
        if shared.json {
            let state = gate.state();
            show(
                running_row(&state, &self.name, shared.scope)?,
                &state,
                gate.context(),
                true,
            )?;
        }
        Ok(())
    }

    fn confirm(&self, out: &mut Output) -> CommandResult {
        if self.yes {
            return Ok(());
        }
        if !out.can_ask() {
            return Err(CommandError::Usage(
                "nothing was changed: there is no terminal to ask on\n  run the command in one, or add --yes".into(),
            ));
        }
        out.line("")?;
        if out.confirm(&format!("Change the terms of {}?", self.name))? {
            return Ok(());
        }
        out.line("Nothing was changed.")?;
        Err(CommandError::Reported)
    }
}

fn record(gate: &mut Gate, server: &Server, terms: Terms, out: &mut Output) -> CommandResult {
    decisions::set_terms(gate, server, terms, "cli")?;
    let name = server.name();
    Ok(out.styled(
        GOOD,
        format!("Changed the terms of {name}. Where it runs, it restarts."),
    )?)
}
