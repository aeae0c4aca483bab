//! The gate for a client that owns its connections: given only a tool's name, whose server could it be?

use std::{collections::BTreeSet, path::Path};

use mcpgate_clients::{GATEWAY, HookFacts, profile, registered_gateways};
use mcpgate_config::{
    Client, Context, Fragment, Origin, Problem, ProblemKind, Project, Reader, repository_files_of,
};
use mcpgate_files::Saves;
use mcpgate_text::command_line;

use crate::{
    AdminPolicy, Attempt, Destination, GateState, Held, HeldKind, Route, Server, State, Terms,
    attempt::comparable, trace,
};

/// A call that the gate lets pass, to a server that the client has started by itself.
#[derive(Debug)]
#[non_exhaustive]
pub struct TracedCall {
    /// The project in which the client was started.
    pub project: Option<Project>,
    /// The tools that the call could be for, the likeliest first. There is at least one.
    pub destinations: Vec<Destination>,
    /// The names of the servers in the project's config.
    pub known_servers: Vec<String>,
}

/// Holds the call if any server that it could belong to may not run. Passing grants nothing.
pub fn guard(context: Context, client: Client, attempt: &Attempt) -> Result<(), Held> {
    guard_and_trace(context, client, attempt).map(drop)
}

/// Like [`guard`], and says where a call that passes could go, if that is a server outside the broker.
pub fn guard_and_trace(
    context: Context,
    client: Client,
    attempt: &Attempt,
) -> Result<Option<TracedCall>, Held> {
    // Nothing starts here, so no time goes into asking what this machine can confine.
    let context = context
        .with_repository_files_of(client)
        .without_strict_starter();
    let (state, _) = Reader::after_saves(&mut Saves::default(), |reader| {
        GateState::read_for(&context, reader, |name| attempt.may_reach(name))
    });
    let facts = profile(client).hook();
    // The administrator's file is about servers alone, so a fault in it leaves the client its own tools.
    let is_blocked_by_policy_alone = state.admin().is_err() && state.blocked().len() == 1;
    if let Some(held) = state.held()
        && !(is_blocked_by_policy_alone && is_clients_own_tool(attempt, facts))
    {
        return Err(held);
    }
    // No repository's entry can replace a managed gateway.
    let attempt = &mut attempt.clone();
    attempt
        .own_gateways
        .extend(profile(client).managed_gateway());
    if is_clients_own_tool(attempt, facts) || goes_to_our_gateway(attempt, facts) {
        return Ok(None);
    }
    let is_unprefixed = matches!(attempt.route, Route::Proxy { server: None, .. })
        && !attempt.reaches_all
        && !entries(&state).any(|entry| attempt.may_reach(&entry.name));
    if is_unprefixed {
        // The proxy then looks for a tool of that name in every server.
        let mut attempt = attempt.clone();
        attempt.reaches_all = true;
        return guard_and_trace(context, client, &attempt);
    }
    let check = Check {
        context: &context,
        state: &state,
        client,
        attempt,
    };
    let objection = check
        .banned_server()
        .or_else(|| check.held_server())
        .or_else(|| check.unapproved_shadowed_entry())
        .or_else(|| check.confined_server())
        .or_else(|| check.unreadable_file());
    objection.map_or_else(|| Ok(check.trace()), Err)
}

fn entries(state: &GateState) -> impl Iterator<Item = &Fragment> {
    state.config.fragments.iter().chain(&state.config.shadowed)
}

/// The servers with strict terms that `client` would start by itself in `context`, where no terms hold.
pub fn strict_servers_loaded_by(context: Context, client: Client) -> Vec<String> {
    let context = context
        .with_repository_files_of(client)
        .without_strict_starter();
    let state = GateState::read(&context, &mut Reader::default());
    let check = Check {
        context: &context,
        state: &state,
        client,
        attempt: &Attempt::default(),
    };
    let names: BTreeSet<_> = check
        .entries_that_the_client_loads()
        .filter(|entry| check.holds_here_or_in_its_folder(entry, |row| row.terms().is_some()))
        .map(|entry| entry.name.clone())
        .collect();
    names.into_iter().collect()
}

fn is_clients_own_tool(attempt: &Attempt, facts: &HookFacts) -> bool {
    let is_own =
        |tool: &String| !tool.contains('_') || facts.built_in_tools.contains(&tool.as_str());
    !attempt.is_mcp && attempt.tools.iter().all(is_own)
}

fn goes_to_our_gateway(attempt: &Attempt, facts: &HookFacts) -> bool {
    let mut gateways: Vec<_> = attempt.own_gateways.iter().map(String::as_str).collect();
    if attempt.gateway_is_ours {
        gateways.push(GATEWAY);
    }
    if attempt.reaches_all {
        return false;
    }
    if attempt.tools.len() == 1 && !attempt.servers.is_empty() {
        let mut named = attempt.servers.iter();
        return named.all(|server| gateways.contains(&server.as_str()));
    }
    // Some clients write a server's `-` as `_` in the names of its tools.
    let without_dashes = |name: &str| name.replace('-', "_");
    let tool = without_dashes(attempt.tools.first().map_or("", String::as_str));
    gateways
        .iter()
        .any(|gateway| tool.starts_with(&without_dashes(&facts.tool_prefix(gateway))))
}

/// Whether the row waits, and comes from a file that only a client reads.
fn waits_in_clients_file(row: &Server) -> bool {
    row.state().waits() && matches!(row.source.origin, Origin::Carried(_))
}

struct Check<'a> {
    context: &'a Context,
    state: &'a GateState,
    client: Client,
    attempt: &'a Attempt,
}

impl Check<'_> {
    fn trace(&self) -> Option<TracedCall> {
        let known: BTreeSet<_> = entries(self.state)
            .map(|entry| entry.name.as_str())
            .collect();
        let known = Vec::from_iter(known);
        let destinations = trace::destinations(self.attempt, &known);
        if destinations.is_empty() || self.goes_to_registered_gateway() {
            return None;
        }
        Some(TracedCall {
            project: self.state.checkout().cloned(),
            destinations,
            known_servers: known.into_iter().map(String::from).collect(),
        })
    }

    /// Whether the call is for a gateway in the client's own files, whose name no repository's entry could have.
    fn goes_to_registered_gateway(&self) -> bool {
        let mut loaded = self.entries_that_the_client_loads();
        if loaded.any(|entry| self.attempt.may_reach(&entry.name)) {
            return false;
        }
        let mut attempt = self.attempt.clone();
        attempt.own_gateways = registered_gateways(self.client, self.context.locations());
        goes_to_our_gateway(&attempt, profile(self.client).hook())
    }

    fn reachable_rows(&self) -> impl Iterator<Item = &Server> {
        let rows = self.state.servers.iter();
        rows.filter(|row| self.attempt.may_reach(&row.name))
    }

    fn client_loads(&self, file: &Path) -> bool {
        repository_files_of(self.client).any(|(_, name)| file.ends_with(name))
    }

    /// Whether the entry is approved for the project of the folder that holds it, which may lie above this one.
    fn is_approved_here_or_in_its_folder(&self, fragment: &Fragment) -> bool {
        fragment.only_disables() || self.holds_here_or_in_its_folder(fragment, Server::is_approved)
    }

    /// Whether `holds` for the entry's approved row: the one here, or else that of the folder which holds it.
    fn holds_here_or_in_its_folder(&self, fragment: &Fragment, holds: fn(&Server) -> bool) -> bool {
        if let Some(row) = self.state.row_for(fragment).filter(|row| row.is_approved()) {
            return holds(row);
        }
        let folder = fragment.source.file.parent();
        let there = folder.and_then(|folder| self.context.clone().with_cwd(folder).ok());
        there.is_some_and(|there| {
            let state = GateState::read(&there, &mut Reader::default());
            state.row_for(fragment).is_some_and(holds)
        })
    }

    fn entries_that_the_client_loads(&self) -> impl Iterator<Item = &Fragment> {
        entries(self.state).filter(|entry| {
            entry.source.is_gated()
                && !entry.only_disables()
                && self.client_loads(&entry.source.file)
        })
    }

    /// The call does not go to a gateway of ours, so the client has started the server itself, unconfined.
    fn confined_server(&self) -> Option<Held> {
        let is_under_run = self.attempt.gateway_is_ours || !self.attempt.own_gateways.is_empty();
        if is_under_run && !self.attempt.is_mcp {
            return None;
        }
        let is_confined = |row: &Server| row.terms().is_some_and(Terms::is_confined);
        let entry = self.entries_that_the_client_loads().find(|entry| {
            self.attempt.may_reach(&entry.name)
                && self.holds_here_or_in_its_folder(entry, is_confined)
        })?;
        let client = self.client;
        let cause = format!(
            "{} is approved only to run confined, and {client} starts it from {} with all your rights",
            entry.name,
            entry.source.file.display()
        );
        let unconfined = command_line(
            &format!("approve --unconfined --client {client}"),
            &entry.name,
        );
        let mut remedy = format!("start the client with `mcpgate run {client}`");
        if !self.state.admin().is_ok_and(AdminPolicy::is_strict) {
            remedy += &format!(", or allow that with `{unconfined}`");
        }
        Some(Held::new(
            HeldKind::State(State::PendingApproval),
            cause,
            remedy,
        ))
    }

    /// A ban covers the servers in the user's own files for the client too, which are read only for that.
    fn banned_server(&self) -> Option<Held> {
        self.state
            .admin()
            .ok()
            .filter(|admin| admin.banned_count() > 0)?;
        let context = self.context.clone().with_client(self.client);
        let is_reached = |name: &str| self.attempt.may_reach(name);
        let with_own = GateState::read_for(&context, &mut Reader::default(), is_reached);
        let mut rows = with_own.servers.iter();
        rows.find(|row| row.ban().is_some() && is_reached(&row.name))?
            .held()
    }

    fn held_server(&self) -> Option<Held> {
        self.reachable_rows().find_map(|row| self.objection_to(row))
    }

    /// A variable or a program that we lack is not held against a server, since the client may have it.
    fn objection_to(&self, row: &Server) -> Option<Held> {
        let is_unapproved = row.requires_approval() && !row.is_approved();
        if !is_unapproved && row.definition.disabled_by.is_none() {
            return None;
        }
        let held = row.held()?;
        if !waits_in_clients_file(row) {
            return Some(held);
        }
        let mut fragments = row.claim.iter().flat_map(|claim| &claim.fragments);
        if fragments.all(|fragment| self.is_approved_here_or_in_its_folder(fragment)) {
            return None;
        }
        let approve = command_line(&format!("approve --client {}", self.client), &row.name);
        Some(held.with_remedy(format!("review it with `{approve}`")))
    }

    /// We would serve another definition of the name, but the client starts the repository's.
    fn unapproved_shadowed_entry(&self) -> Option<Held> {
        let client = self.client;
        let entry = self.state.config.shadowed.iter().find(|entry| {
            self.client_loads(&entry.source.file)
                && self.attempt.may_reach(&entry.name)
                && !self.is_approved_here_or_in_its_folder(entry)
        })?;
        let cause = format!(
            "{} is pending-approval: {client} takes it from {}, and that entry is not approved here",
            entry.name,
            entry.source.file.display()
        );
        let mut remedy = format!("start the client with `mcpgate run {client}`");
        if let Some(kind) = entry.source.kind() {
            remedy += &format!(
                ", or add \"{kind}\" to `imports` in your global layer and run `mcpgate approve`"
            );
        }
        Some(Held::new(
            HeldKind::State(State::PendingApproval),
            cause,
            remedy,
        ))
    }

    fn is_unreadable_file_of_client(&self, problem: &Problem) -> bool {
        let is_unreadable =
            problem.kind.is_fault() || problem.kind == ProblemKind::UnreadableCarried;
        is_unreadable
            && self.client_loads(&problem.file)
            && self
                .state
                .checkout()
                .is_some_and(|project| project.controls(&problem.file))
    }

    /// A client may read a file that we cannot, and start anything from it.
    fn unreadable_file(&self) -> Option<Held> {
        let mut problems = self.state.problems().iter();
        let problem = problems.find(|problem| self.is_unreadable_file_of_client(problem))?;
        if !self.attempt.is_mcp || self.goes_to_server_not_named_in(&problem.file) {
            return None;
        }
        Some(Held::new(
            HeldKind::BlockedConfig,
            format!(
                "this tool cannot be traced to a server while {}",
                problem.detail
            ),
            "mend that file; see `mcpgate doctor`".into(),
        ))
    }

    /// Whether the call is for a server that we know, and `file` cannot be defining one of that name too.
    fn goes_to_server_not_named_in(&self, file: &Path) -> bool {
        let Ok(Some(text)) = Reader::default().text(file) else {
            return false;
        };
        // An escape can spell any name.
        if text.contains("\\u") || self.attempt.reaches_all {
            return false;
        }
        let mut known: Vec<_> = self.reachable_rows().map(Server::name).collect();
        if self.attempt.may_reach(GATEWAY) {
            known.push(GATEWAY);
        }
        let text = comparable(&text);
        !known.is_empty() && known.iter().all(|name| !text.contains(&comparable(name)))
    }
}
