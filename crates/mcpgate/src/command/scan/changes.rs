//! What differs from a revision, as text.

use std::{collections::BTreeSet, io, path::Path};

use mcpgate_gate::{Change, Comparison, Difference, NextStep};

use super::text::{print_finding, run_in};
use crate::output::{BAD, BOLD, DIM, GOOD, Output, PLAIN, WARNING};

pub(super) fn count_unapproved(comparison: &Comparison) -> usize {
    let servers = comparison.servers.iter().filter(|(it, _)| !it.cleared);
    let items = comparison.items.iter().filter(|it| !it.is_approved);
    servers.count() + items.count() + comparison.unreadable.len()
}

/// How something differs, as a phrase.
pub(super) fn in_words(difference: &Difference) -> String {
    let scripts = difference.scripts.join(", ");
    let change = difference.change.as_str();
    match difference.change {
        Change::Removed => "removed, while the allow rules beside it stay".into(),
        Change::ScriptChanged => scripts,
        Change::New | Change::Changed if scripts.is_empty() => change.into(),
        Change::New | Change::Changed => format!("{change}, and {scripts}"),
    }
}

fn print_difference(out: &mut Output, difference: &Difference) -> io::Result<()> {
    out.styled(WARNING, format!("    change: {}", in_words(difference)))
}

pub(super) fn print(comparison: &Comparison, revision: &str, folder: &Path) -> io::Result<()> {
    let out = &mut Output::stdout();
    let short = |file: &Path| {
        file.strip_prefix(folder)
            .unwrap_or(file)
            .display()
            .to_string()
    };
    for group in comparison.servers.chunk_by(|a, b| a.0.file == b.0.file) {
        out.styled(BOLD, short(&group[0].0.file))?;
        for (finding, difference) in group {
            print_finding(out, finding)?;
            print_difference(out, difference)?;
        }
        out.line("")?;
    }
    for group in comparison
        .items
        .chunk_by(|a, b| a.item.file() == b.item.file() && a.item.client() == b.item.client())
    {
        let client = format!(" (obeyed by {})", group[0].item.client());
        out.parts(&[(BOLD, &short(group[0].item.file())), (DIM, &client)])?;
        for changed in group {
            let verdict = if changed.is_approved {
                (GOOD, "approved")
            } else {
                (WARNING, "not approved")
            };
            out.parts(&[(PLAIN, &format!("  {}: ", changed.item.kind())), verdict])?;
            out.block(PLAIN, changed.item.detail())?;
            print_difference(out, &changed.difference)?;
        }
        out.line("")?;
    }
    for problem in &comparison.unreadable {
        let label = "Cannot tell what this carries:";
        out.finding(BAD, label, &problem.detail, Some(&problem.remedy))?;
    }
    print_summary(out, comparison, revision)
}

fn print_summary(out: &mut Output, comparison: &Comparison, revision: &str) -> io::Result<()> {
    let total = comparison.servers.len() + comparison.items.len() + comparison.unreadable.len();
    if total == 0 {
        return out.line(format!(
            "No server, hook, setting or pinned script is new or changed since {revision}."
        ));
    }
    let unapproved = count_unapproved(comparison);
    out.line(format!(
        "Changes since {revision}: {total}. Not approved: {unapproved}."
    ))?;
    let mut commands = BTreeSet::new();
    for (finding, _) in &comparison.servers {
        if let Some(NextStep::Run { folder, command }) = &finding.next_step {
            commands.insert(run_in(folder, command));
        }
    }
    for changed in comparison.items.iter().filter(|it| !it.is_approved) {
        commands.insert(run_in(&changed.folder, "mcpgate approve --workspace"));
    }
    if commands.is_empty() {
        return Ok(());
    }
    let commands = Vec::from_iter(commands).join(" and ");
    out.line(format!("Review them with {commands}."))
}
