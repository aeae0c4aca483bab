//! A server's terms, as `list`, `get` and `doctor` put them.

use std::io;

use mcpgate_gate::{Access, Context, GateState, Level, Line, Server, Strictness, Transport};
use mcpgate_text::command_line;
use serde_json::{Value, json};

use crate::{
    output::{DIM, GOOD, Output, WARNING},
    packages,
};

/// `terms` wherever a server is given as JSON, also for one that runs on none.
pub(crate) fn to_json(server: &Server, context: &Context) -> Value {
    let terms = server.terms();
    let grants = terms.map(|terms| terms.grants.clone()).unwrap_or_default();
    json!({
        "confined": terms.map_or(Level::No, |terms| terms.level).as_str(),
        "grants": serde_json::to_value(grants).unwrap_or_default(),
        "lock": packages::lock_json(server, context),
        "toolsPinned": terms.is_some_and(|terms| terms.pins_tools),
    })
}

/// What `server` is able to do now, unless it waits for a decision.
pub(crate) fn access(server: &Server, state: &GateState, context: &Context) -> Option<Access> {
    let may_run = server.ban().is_none() && (server.is_approved() || !server.requires_approval());
    may_run.then(|| Access::of(server, server.terms(), context, state.checkout()))
}

/// The sections of `get` on what `server` is able to do, or would be after a yes.
pub(crate) fn lines(server: &Server, state: &GateState, context: &Context) -> Vec<Line> {
    if let Some(access) = access(server, state, context) {
        return access.lines("It is able to");
    }
    let preview = state.preview_as(server, Strictness::Strict);
    let Some(terms) = preview.terms() else {
        return Vec::new();
    };
    Access::of(server, Some(terms), context, state.checkout())
        .lines("After a strict approval it would be able to")
}

pub(crate) fn print_tool_pins(out: &mut Output, server: &Server) -> io::Result<()> {
    let Some(terms) = server.terms().filter(|_| server.is_approved_strictly()) else {
        return Ok(());
    };
    out.line("")?;
    if terms.pins_tools {
        out.line("Its tools are pinned.")
    } else {
        out.styled(WARNING, "Its tools may change without your review.")
    }
}

/// A few words on the terms of `server`, if it has any.
pub(crate) fn summary(server: &Server, state: &GateState, context: &Context) -> Option<String> {
    let terms = server.terms()?;
    let access = access(server, state, context)?;
    let mut parts = Vec::new();
    if !access.abilities.is_empty() {
        parts.push(access.summary());
    }
    match terms.grants.each().len() {
        _ if !terms.is_confined() => {}
        0 => {}
        1 => parts.push("1 grant".into()),
        count => parts.push(format!("{count} grants")),
    }
    if server.is_approved_strictly() {
        parts.push(
            if terms.pins_tools {
                "tools pinned"
            } else {
                "any tools"
            }
            .into(),
        );
    }
    Some(parts.join(", "))
}

/// A line for each of `servers` that has terms.
pub(crate) fn print_summaries(
    out: &mut Output,
    servers: &[&Server],
    state: &GateState,
    context: &Context,
) -> io::Result<()> {
    let summaries = servers
        .iter()
        .filter_map(|it| Some((it.name(), summary(it, state, context)?)));
    for (position, (name, summary)) in summaries.enumerate() {
        if position == 0 {
            out.line("")?;
        }
        out.line(format!("{name}: {summary}"))?;
    }
    Ok(())
}

fn loose_approvals(state: &GateState) -> impl Iterator<Item = &Server> {
    let servers = state.servers().iter();
    servers.filter(|server| server.is_approved() && !server.is_approved_strictly())
}

fn tighten_command(server: &Server) -> String {
    command_line("approve --strict", server.name())
}

/// `confinement` in `doctor --json`.
pub(crate) fn machine_json(state: &GateState) -> Value {
    let level = Level::available();
    let loose = loose_approvals(state)
        .map(|server| json!({"name": server.name(), "remedy": tighten_command(server)}));
    json!({
        "level": level.as_str(),
        "staysOpen": level.stays_open(),
        "remedy": Level::remedy(),
        "looseApprovals": loose.collect::<Value>(),
    })
}

/// What this machine can confine, and the approvals that make no use of it.
pub(crate) fn print_machine(out: &mut Output, state: &GateState) -> io::Result<()> {
    let level = Level::available();
    let (style, meaning) = match level {
        Level::Full => (GOOD, "files, sockets, processes and the network"),
        Level::Files => (WARNING, "files, sockets and ports"),
        Level::No => (WARNING, "nothing"),
    };
    let label = format!("Confinement: {}.", level.as_str());
    out.finding(
        style,
        &label,
        &format!("This machine confines {meaning}."),
        None,
    )?;
    if !level.stays_open().is_empty() {
        out.styled(DIM, "  This stays open to a strictly approved server:")?;
    }
    for sentence in level.stays_open().into_iter().chain(Level::remedy()) {
        out.styled(DIM, format!("  {sentence}"))?;
    }
    for server in loose_approvals(state) {
        let is_unconfined =
            server.transport() == Some(Transport::Stdio) && server.terms().is_none();
        let lacks = if is_unconfined {
            "it runs with all your rights, and its package and tools can change"
        } else {
            "its tools can change without your review"
        };
        let detail = format!("{} was not approved strictly: {lacks}", server.name());
        let remedy = format!("tighten it with `{}`", tighten_command(server));
        out.finding(WARNING, "Note:", &detail, Some(&remedy))?;
    }
    Ok(())
}
