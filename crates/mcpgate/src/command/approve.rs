//! `mcpgate approve`: the preview first, every time, and then exactly that is recorded.

mod after;
mod all;
mod known;
mod tools;

use std::path::Path;

use clap::{ArgGroup, Args};
use mcpgate_gate::{
    DecideError, Digest, Gate, GateState, Scope, Server, State, Strictness, ToolChanges, Workspace,
};
use mcpgate_host::decisions;
use mcpgate_text::{command_line, visible};
use serde_json::{Value, json};

pub(super) use self::after::after_approval;
use self::{after::row_after_approval, known::KnownReviews};
use crate::{
    error::{CommandError, CommandResult},
    lookup::find_server,
    options::SharedOptions,
    output::{self, GOOD, Output},
    workspace::{self, Consent},
};

#[derive(Args, Default)]
#[command(group(ArgGroup::new("subject").args(["name", "workspace"])))]
pub(crate) struct Approve {
    /// The server's name [default: each one that waits]
    pub(crate) name: Option<String>,
    /// Review the workspace: the hooks, settings and rules that the repository has for your clients
    #[arg(long)]
    pub(crate) workspace: bool,
    /// Approve without asking
    #[arg(long, short, visible_alias = "force")]
    pub(crate) yes: bool,
    /// Approve without asking, but only if this is the digest of the entry, or of it and its scripts
    #[arg(long, value_name = "DIGEST", requires = "subject")]
    pub(crate) expect: Option<Digest>,
    /// Only show what would be approved; with --json, each preview and the digest to --expect
    #[arg(long, conflicts_with_all = ["yes", "expect"])]
    pub(crate) dry_run: bool,
    /// Confine the server, lock its package and pin its tools [default, unless --yes or --expect is given]
    #[arg(long, conflicts_with = "workspace")]
    pub(crate) strict: bool,
    /// Lock its package and pin its tools, but let it run with all your rights
    #[arg(long, conflicts_with = "workspace")]
    pub(crate) unconfined: bool,
    /// For a dialog that asks a person: use the terms that a terminal would offer
    #[arg(long)]
    pub(crate) as_person: bool,
}

/// Shows what would be approved, and records nothing.
fn show_previews(
    state: &GateState,
    servers: &[&Server],
    changed_tools: &[(&Server, ToolChanges)],
    strictness: Strictness,
    as_json: bool,
) -> CommandResult {
    let mut offers = Vec::new();
    for (server, changes) in changed_tools {
        if as_json {
            offers.push(tools::offer_json(server, changes));
        } else {
            Output::stdout().styled_lines(&changes.lines())?;
        }
    }
    for server in servers {
        let preview = state.preview_as(server, strictness).if_allowed()?;
        if server.digest().is_none() {
            return Err(DecideError::NotGated(server.name().into()).into());
        }
        if !as_json {
            Output::stdout().preview(&preview)?;
            continue;
        }
        let lines: Vec<_> = preview
            .lines()
            .iter()
            .map(|line| line.text.as_str())
            .collect();
        offers.push(json!({
            "name": server.name(),
            "question": visible(&question(server)),
            "preview": lines.join("\n"),
            "expect": preview.digest_with_terms().map(|digest| digest.to_string()),
        }));
    }
    if as_json {
        output::json(&json!({"offers": offers}))?;
    }
    Ok(())
}

/// The servers in `scope` that wait for a review.
fn waiting_servers(state: &GateState, scope: Option<Scope>) -> Vec<&Server> {
    servers_to_decide(state, scope, Server::awaits_review)
}

fn waits_or_is_loose(server: &Server) -> bool {
    server.awaits_review()
        || (server.is_approved() && server.terms().is_none() && server.state() != State::Disabled)
}

fn servers_to_decide(
    state: &GateState,
    scope: Option<Scope>,
    is_wanted: fn(&Server) -> bool,
) -> Vec<&Server> {
    // A name has one record, so of two rows that wait, only the repository's can be decided.
    let is_the_row_to_decide = |server: &Server| {
        find_server(state, server.name(), scope).is_ok_and(|row| std::ptr::eq(row, server))
    };
    state
        .servers()
        .iter()
        .filter(|server| is_wanted(server) && is_the_row_to_decide(server))
        .collect()
}

/// Whether all that waits is approved in another checkout, so that a review is one question.
pub(crate) fn takes_one_question(gate: &mut Gate, workspace: &Workspace) -> bool {
    let state = gate.state_with_client_servers();
    let mut servers = waiting_servers(&state, None);
    let known = KnownReviews::take(
        gate,
        &state,
        &mut servers,
        Some(workspace),
        Strictness::Strict,
    );
    servers.is_empty() && (known.has_workspace() || !workspace.state().waits())
}

fn question(server: &Server) -> String {
    format!("Let {} run on this machine?", server.name())
}

impl Approve {
    /// Strict where a person decides. A script gets what its flags name, and so does its dry run.
    fn strictness(&self, out: &Output, as_json: bool) -> Strictness {
        let is_scripted = self.yes || self.expect.is_some() || (self.dry_run && as_json);
        if self.unconfined {
            Strictness::Unconfined
        } else if self.strict {
            Strictness::Confined
        } else if !self.as_person && (is_scripted || !out.can_ask()) {
            Strictness::Loose
        } else {
            Strictness::Strict
        }
    }

    pub(crate) fn run(self, shared: &SharedOptions) -> CommandResult {
        let gate = &mut shared.gate()?;
        if self.workspace {
            self.review_workspace(gate, shared.json)
        } else {
            self.review(gate, shared)
        }
    }

    fn review_workspace(&self, gate: &mut Gate, as_json: bool) -> CommandResult {
        let workspace = gate.workspace();
        if workspace.project().is_none() {
            return Err(DecideError::NoProject.into());
        }
        let out = &mut Output::beside_json(as_json);
        if self.dry_run {
            let preview = gate.preview_workspace(&workspace);
            if as_json {
                output::json(&json!({"offers": [workspace::offer_json(&workspace, &preview)]}))?;
            } else {
                out.styled_lines(preview.lines())?;
            }
            return Ok(());
        }
        let is_approved = workspace::review(gate, &workspace, self.consent(), out)?;
        if as_json {
            output::json(&json!({
                "project": workspace.project().map(Path::to_string_lossy),
                "approved": [],
                "workspace": workspace.read_again(gate.context()).to_json(),
            }))?;
        }
        CommandError::if_problem_found(!is_approved)
    }

    pub(crate) fn review(&self, gate: &mut Gate, shared: &SharedOptions) -> CommandResult {
        let state = gate.state_with_client_servers();
        let out = &mut Output::beside_json(shared.json);
        let strictness = self.strictness(out, shared.json);
        let mut servers = match &self.name {
            Some(name) => vec![find_server(&state, name, shared.scope)?],
            None if self.strict => servers_to_decide(&state, shared.scope, waits_or_is_loose),
            None => waiting_servers(&state, shared.scope),
        };
        let changed_tools = self.take_changed_tools(&state, &mut servers, shared);
        if self.dry_run {
            return show_previews(&state, &servers, &changed_tools, strictness, shared.json);
        }
        let workspace = (self.name.is_none() && shared.scope.is_none()).then(|| gate.workspace());
        let mut waiting_workspace = workspace.as_ref().filter(|it| it.state().waits());
        if servers.is_empty() && changed_tools.is_empty() && waiting_workspace.is_none() {
            out.line("Nothing waits for approval here.")?;
        }
        let mut approved = Vec::new();
        if self.name.is_none() && !self.yes && out.can_ask() {
            let known =
                KnownReviews::take(gate, &state, &mut servers, workspace.as_ref(), strictness);
            if known.has_workspace() {
                waiting_workspace = None;
            }
            let servers = known.review(gate, out)?;
            let new_state = gate.state_with_client_servers();
            for server in servers {
                approved.push(row_after_approval(gate.context(), &new_state, server, out)?);
            }
        }
        if self.name.is_none() && self.yes {
            approved = all::approve(gate, &state, &mut servers, strictness, out)?;
        }
        let mut unanswered = None;
        for (server, changes) in changed_tools {
            match tools::review(gate, server, changes, self.consent(), out) {
                Ok(row) => approved.extend(row),
                Err(usage @ CommandError::Usage(_)) => unanswered = Some(usage),
                Err(CommandError::PipeClosed) => return Err(CommandError::Reported),
                Err(other) => return Err(other),
            }
        }
        for server in servers {
            match self.decide(gate, &state, server, strictness, out) {
                Ok(row) => approved.extend(row),
                // Show the others too before saying that nobody can be asked.
                Err(usage @ CommandError::Usage(_)) => unanswered = Some(usage),
                Err(CommandError::PipeClosed) => return Err(CommandError::Reported),
                Err(other) => return Err(other),
            }
        }
        if let Some(workspace) = waiting_workspace {
            // `--yes` alone is about servers, as the scripts that pass it expect.
            if out.can_ask() && !self.yes {
                workspace::review(gate, workspace, Consent::AskOnTerminal, out)?;
            } else {
                workspace::print_state(out, workspace)?;
            }
        }
        if let Some(error) = unanswered {
            return Err(error);
        }
        if shared.json {
            let project = state.project().map(Path::to_string_lossy);
            output::json(&json!({"project": project, "approved": approved}))?;
        }
        CommandError::if_problem_found(self.name.is_some() && approved.is_empty())
    }

    /// The servers whose tools wait for review. One that was named for no other reason leaves `servers`.
    fn take_changed_tools<'a>(
        &self,
        state: &'a GateState,
        servers: &mut Vec<&'a Server>,
        shared: &SharedOptions,
    ) -> Vec<(&'a Server, ToolChanges)> {
        let mut candidates = servers.clone();
        if self.name.is_none() {
            candidates = state.servers().iter().collect();
            candidates.retain(|server| shared.includes(server.scope()));
        }
        // One digest cannot stand for both reviews.
        let names_terms = (self.strict || self.unconfined) && self.expect.is_none();
        servers
            .retain(|server| !server.has_tool_changes() || server.awaits_review() || names_terms);
        candidates
            .into_iter()
            .filter_map(|server| Some((server, server.tool_changes()?)))
            .collect()
    }

    fn consent(&self) -> Consent {
        match self.expect {
            Some(digest) => Consent::GivenFor(digest),
            None if self.yes => Consent::Given,
            None => Consent::AskOnTerminal,
        }
    }

    /// Gives the server's new row, if it was approved.
    fn decide(
        &self,
        gate: &mut Gate,
        state: &GateState,
        server: &Server,
        strictness: Strictness,
        out: &mut Output,
    ) -> CommandResult<Option<Value>> {
        let name = server.name();
        let preview = state.preview_as(server, strictness).if_allowed()?;
        let digest = server
            .digest()
            .ok_or_else(|| DecideError::NotGated(name.into()))?;
        out.preview(&preview)?;
        out.line("")?;
        let approve = command_line("approve", name);
        let exact = preview.exact_digest().unwrap_or(digest);
        if let Some(expected) = self.expect {
            if !preview.matches(expected) {
                let name = visible(name);
                let why = preview
                    .why_outdated(expected)
                    .map_or(String::new(), |why| format!("; {}", visible(&why)));
                return Err(CommandError::Problem(format!(
                    "{name} was not approved: its digest is {exact}, not {expected}{why}\n  review it with `{approve}`"
                )));
            }
            if expected == digest && digest != exact {
                output::warn(format!(
                    "that digest does not cover the scripts of {name}; {exact} does"
                ));
            }
        } else if !self.yes {
            if !out.can_ask() {
                let remedy = format!("run `{approve}` in one, or add --yes, or --expect {exact}");
                return Err(CommandError::Usage(format!(
                    "nothing was approved: there is no terminal to ask on\n  {remedy}"
                )));
            }
            if !out.confirm(&question(server))? {
                let reject = command_line("reject", name);
                out.line(format!(
                    "{name} stays {}. `{reject}` stops the reminders.",
                    server.state()
                ))?;
                return Ok(None);
            }
        }
        decisions::approve(gate, server, preview, "cli")?;
        out.styled(GOOD, format!("Approved {name}, pinned to {exact}"))?;
        let new_state = gate.state_with_client_servers();
        row_after_approval(gate.context(), &new_state, server, out).map(Some)
    }
}
