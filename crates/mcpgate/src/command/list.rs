//! `mcpgate list`

use std::io;

use mcpgate_gate::{GateState, ProblemKind, Server};
use mcpgate_host::ServerFailure;
use mcpgate_text::visible;

use crate::{
    error::{CommandError, CommandResult},
    failure::{self, FailedStarts},
    notice::print_blocked,
    options::SharedOptions,
    output::{self, BAD, BOLD, Output, PLAIN, WARNING, style_of},
    sharing, terms, unhonoured, workspace,
};

const TARGET_WIDTH: usize = 56;
/// A longer cell pushes its own row out, and leaves the other rows as they are.
const MAX_COLUMN_WIDTH: usize = 64;

pub(crate) fn run(shared: &SharedOptions) -> CommandResult {
    let mut gate = shared.gate()?;
    let state = gate.state_with_all_client_servers();
    let failed_starts = FailedStarts::new(&shared.context()?, &state);
    let workspace = gate.workspace();
    let rows: Vec<_> = state
        .servers()
        .iter()
        .filter(|server| shared.includes(server.scope()))
        .collect();
    if shared.json {
        let mut listed = state.to_json_with(&rows);
        let json_rows = listed["servers"].as_array_mut().into_iter().flatten();
        for (row, server) in json_rows.zip(&rows) {
            failed_starts.add_to_row(row, server);
        }
        listed["workspace"] = workspace.to_json();
        output::json(&listed)?;
    } else {
        print(&state, &rows, Some(&failed_starts))?;
        let out = &mut Output::stdout();
        terms::print_summaries(out, &rows, &state, gate.context())?;
        workspace::print_state(out, &workspace)?;
        workspace::print_neutral_folders(out, &state)?;
    }
    CommandError::if_problem_found(!state.blocked().is_empty())
}

pub(crate) fn print(
    state: &GateState,
    rows: &[&Server],
    failed_starts: Option<&FailedStarts>,
) -> io::Result<()> {
    let out = &mut Output::stdout();
    print_blocked(out, state)?;
    for problem in state.problems() {
        let hides_servers =
            problem.kind.is_fault() || problem.kind == ProblemKind::UnreadableCarried;
        let is_printed = state
            .blocked()
            .iter()
            .any(|blocked| blocked.detail == problem.detail);
        if hides_servers && !is_printed {
            output::warn(format!("{}; {}", problem.detail, problem.remedy));
        }
    }
    if rows.is_empty() {
        return out
            .line("No MCP servers here. Add one with `mcpgate add`, or see `mcpgate doctor`.");
    }
    let failures: Vec<_> = rows
        .iter()
        .map(|server| failed_starts?.of(server))
        .collect();
    print_table(out, rows, &failures)?;
    print_administrators_say(out, rows)?;
    sharing::print(out, rows)?;
    unhonoured::print(out, rows.iter().copied())?;
    for (server, failure) in rows.iter().zip(&failures) {
        if let Some(failure) = failure {
            out.line("")?;
            failure::print_cause(out, server.name(), failure)?;
            if let Some(line) = failure.telling_line() {
                out.line(format!("  | {line}"))?;
            }
            for line in &failure.hint {
                out.line(format!("  {line}"))?;
            }
            failure::print_remedy(out, server.name())?;
        }
    }

    let waiting = rows
        .iter()
        .filter(|server| server.awaits_review() || server.has_tool_changes())
        .count();
    if waiting > 0 {
        out.line("")?;
        out.line(format!(
            "{waiting} waiting for your review: run `mcpgate approve`"
        ))?;
    }
    let unable = rows
        .iter()
        .filter(|server| server.state().needs_something() && !server.state().waits())
        .count();
    if unable > 0 {
        out.line("")?;
        out.line(format!("{unable} unable to start: run `mcpgate doctor`"))?;
    }
    Ok(())
}

/// A line for each server that the administrator's file bans or approves.
fn print_administrators_say(out: &mut Output, rows: &[&Server]) -> io::Result<()> {
    let decided = rows
        .iter()
        .filter(|server| server.ban().is_some() || server.approved_by().is_some());
    for (position, server) in decided.enumerate() {
        if position == 0 {
            out.line("")?;
        }
        match server.approved_by() {
            Some(file) => out.line(format!(
                "{} is approved by {}",
                server.name(),
                file.display()
            ))?,
            None => out.line(format!("{} is {}", server.name(), server.detail()))?,
        }
    }
    Ok(())
}

fn print_table(
    out: &mut Output,
    servers: &[&Server],
    failures: &[Option<ServerFailure>],
) -> io::Result<()> {
    let header = ["NAME", "SCOPE", "TRANSPORT", "TARGET"].map(String::from);
    let rows: Vec<_> = servers.iter().map(|server| cells(server)).collect();
    let mut widths = [0; 4];
    for row in rows.iter().chain([&header]) {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = cell.chars().count().clamp(*width, MAX_COLUMN_WIDTH);
        }
    }
    let padded = |row: &[String; 4]| -> String {
        row.iter()
            .zip(widths)
            .map(|(cell, width)| format!("{cell:width$}  "))
            .collect()
    };
    out.styled(BOLD, padded(&header) + "STATE")?;
    for ((row, server), failure) in rows.iter().zip(servers).zip(failures) {
        let failed = if failure.is_some() { ", failed" } else { "" };
        let withheld = if server.has_tool_changes() {
            ", tools-changed"
        } else {
            ""
        };
        let state = server.state();
        out.parts(&[
            (PLAIN, &padded(row)),
            (style_of(state), server.state_word()),
            (WARNING, withheld),
            (BAD, failed),
        ])?;
    }
    Ok(())
}

fn cells(server: &Server) -> [String; 4] {
    let transport = server
        .transport()
        .map_or("-", |transport| transport.as_str());
    [
        visible(server.name()).into(),
        server.scope().to_string(),
        transport.into(),
        target_cell(server),
    ]
}

fn target_cell(server: &Server) -> String {
    let target = visible(&server.target()).into_owned();
    if target.is_empty() {
        return "-".into();
    }
    if target.chars().count() <= TARGET_WIDTH {
        return target;
    }
    let start: String = target.chars().take(TARGET_WIDTH - 1).collect();
    start + "…"
}
