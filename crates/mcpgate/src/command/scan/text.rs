//! A scan as text.

use std::{collections::BTreeSet, io, path::Path};

use mcpgate_gate::{Finding, NextStep, Workspace};
use mcpgate_text::shell_word;

use crate::{
    output::{BAD, BOLD, DIM, GOOD, Output, PLAIN, WARNING},
    workspace::print_items,
};

pub(super) fn print_finding(out: &mut Output, finding: &Finding) -> io::Result<()> {
    let (style, verdict) = match (finding.cleared, finding.state) {
        (true, Some(_)) => (GOOD, "approved".into()),
        (true, None) => (DIM, "only switches a server off".into()),
        (false, _) if finding.is_banned => (WARNING, "banned".into()),
        (false, Some(state)) => (WARNING, format!("not approved ({state})")),
        (false, None) => (WARNING, "not approved".into()),
    };
    out.parts(&[(PLAIN, &format!("  {}: ", finding.name)), (style, &verdict)])?;
    let has_target = !finding.target.is_empty();
    if has_target {
        out.line(format!("    {}", finding.target))?;
    }
    for (key, value) in &finding.entry {
        let is_in_target = has_target && matches!(key.as_str(), "command" | "args" | "url");
        if !is_in_target {
            out.styled(DIM, format!("    {key} = {value}"))?;
        }
    }
    for received in &finding.receives {
        out.styled(WARNING, format!("    receives: {received}"))?;
    }
    if let Some(NextStep::NotReviewable(why)) = &finding.next_step {
        out.line(format!("    It cannot be approved: {why}."))?;
    }
    Ok(())
}

pub(super) fn print(scan: &mcpgate_gate::Scan, folder: &Path) -> io::Result<()> {
    let out = &mut Output::stdout();
    for group in scan.findings.chunk_by(|a, b| a.file == b.file) {
        let file = &group[0].file;
        out.styled(
            BOLD,
            file.strip_prefix(folder).unwrap_or(file).to_string_lossy(),
        )?;
        for finding in group {
            print_finding(out, finding)?;
        }
        out.line("")?;
    }
    for workspace in &scan.workspaces {
        print_items(out, workspace.items())?;
    }
    for problem in &scan.unreadable {
        out.finding(
            BAD,
            "Cannot tell what this carries:",
            &problem.detail,
            Some("read it yourself before you open the folder in a client"),
        )?;
    }
    print_server_summary(out, &scan.findings, folder)?;
    print_workspace_summary(out, &scan.workspaces)
}

/// `command`, in a form that works when it is pasted in this process's working directory.
pub(super) fn pasteable(folder: &Path, command: &str) -> String {
    if std::env::current_dir().is_ok_and(|here| here == folder) {
        command.into()
    } else {
        format!(
            "(cd {} && {command})",
            shell_word(&folder.to_string_lossy())
        )
    }
}

pub(super) fn run_in(folder: &Path, command: &str) -> String {
    format!("`{}`", pasteable(folder, command))
}

fn print_server_summary(out: &mut Output, findings: &[Finding], folder: &Path) -> io::Result<()> {
    let total = findings.len();
    let unapproved: Vec<_> = findings.iter().filter(|finding| !finding.cleared).collect();
    if total == 0 {
        return out.line(format!("Found no MCP server in {}.", folder.display()));
    }
    if unapproved.is_empty() && total == 1 {
        return out.line("The server is approved.");
    }
    if unapproved.is_empty() {
        return out.line(format!("All {total} servers are approved."));
    }
    let mut commands = BTreeSet::new();
    let mut not_reviewable = 0;
    for step in findings
        .iter()
        .filter_map(|finding| finding.next_step.as_ref())
    {
        match step {
            NextStep::Run { folder, command } => {
                commands.insert(run_in(folder, command));
            }
            NextStep::NotReviewable(_) => not_reviewable += 1,
        }
    }
    let commands = Vec::from_iter(commands).join(" and ");
    let (verb, them) = match unapproved.len() {
        1 => ("is", "it"),
        _ => ("are", "them"),
    };
    let advice = if commands.is_empty() {
        format!("No command can review {them}, for the reasons above.")
    } else if not_reviewable == 0 {
        format!("Review {them} with {commands}, and start your client with `mcpgate run`.")
    } else {
        format!(
            "No command can review {not_reviewable} of them, for the reasons above. \
             Review the rest with {commands}, and start your client with `mcpgate run`."
        )
    };
    let subject = match total {
        1 => "The server".into(),
        _ => format!("{} of {total} servers", unapproved.len()),
    };
    out.line(format!("{subject} {verb} not approved. {advice}"))
}

fn print_workspace_summary(out: &mut Output, workspaces: &[Workspace]) -> io::Result<()> {
    for workspace in workspaces.iter().filter(|workspace| !workspace.is_open()) {
        let command = run_in(
            workspace.folder().unwrap_or(Path::new(".")),
            "mcpgate approve --workspace",
        );
        out.line(format!(
            "The workspace is {}. Review its hooks and settings with {command}.",
            workspace.state()
        ))?;
    }
    Ok(())
}
