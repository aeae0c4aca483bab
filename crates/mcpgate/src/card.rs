//! A request for consent, as a terminal shows it.

use std::io;

use mcpgate_broker::{CallView, LineKind, Room};
use mcpgate_host::wire::ConsentPrompt;

use crate::output::{BAD, BOLD, DIM, GOOD, Output, PLAIN, WARNING};

const INDENT: &str = "    ";
/// The rows of a card that are not the view, with one to spare for a long project.
const FRAME_ROWS: usize = 6;

/// The room in which a view leaves the heading and the keys on the screen.
fn room() -> Room {
    let (columns, rows) =
        mcpgate_os::terminal_size().map_or((80, 24), |size| (size.columns, size.rows));
    Room {
        columns: columns.saturating_sub(INDENT.len()),
        rows: rows.saturating_sub(FRAME_ROWS),
    }
}

pub(crate) fn print(out: &mut Output, prompt: &ConsentPrompt) -> io::Result<()> {
    print_heading(out, prompt)?;
    let view = prompt.view_in(room());
    print_view(out, &view)?;
    if view.cut || view.redacted {
        out.styled(
            WARNING,
            "  Parts are hidden or cut: o opens the full arguments.",
        )?;
    }
    Ok(())
}

/// Prints all of `arguments`, and then the heading again, which they may have scrolled away.
pub(crate) fn print_whole(
    out: &mut Output,
    prompt: &ConsentPrompt,
    arguments: &str,
) -> io::Result<()> {
    out.styled(DIM, "  The full arguments, with nothing hidden:")?;
    print_view(out, &CallView::whole(arguments, room().columns))?;
    print_heading(out, prompt)
}

fn print_view(out: &mut Output, view: &CallView) -> io::Result<()> {
    for line in &view.lines {
        let style = match line.kind {
            LineKind::Field | LineKind::Text => PLAIN,
            LineKind::Heading => BOLD,
            LineKind::Added => GOOD,
            LineKind::Removed => BAD,
            LineKind::Unchanged => DIM,
            LineKind::Cut => WARNING,
        };
        out.styled(style, format!("{INDENT}{line}"))?;
    }
    Ok(())
}

fn print_heading(out: &mut Output, prompt: &ConsentPrompt) -> io::Result<()> {
    out.line("")?;
    out.parts(&[
        (WARNING, "? "),
        (BOLD, &prompt.tool_name),
        (PLAIN, " on "),
        (BOLD, &prompt.server_id),
    ])?;
    let caller = match (prompt.source.as_str(), &prompt.app) {
        (_, Some(app)) => &format!("the App that {} opened in", app.tool),
        ("mcp-app", None) => "an App of",
        ("user", None) => "you, with",
        _ => "the model in",
    };
    out.styled(
        DIM,
        format!(
            "  from {caller} {}, in {}",
            prompt.client,
            prompt.project.as_deref().unwrap_or("no project")
        ),
    )
}
