//! `mcpgate scan --base`

use std::{collections::BTreeSet, io, path::Path};

use mcpgate_gate::{Change, ChangedItem, Comparison, Context, Difference, NextStep};
use serde_json::{Value, json};

use super::{
    Format, print_finding, problem_to_json, run_in, sarif, to_json, top_of, workspaces_to_json,
};
use crate::{
    error::{CommandError, CommandResult},
    output::{self, BAD, BOLD, DIM, GOOD, Output, PLAIN, WARNING},
};

pub(super) fn report(context: &Context, revision: &str, format: Format) -> CommandResult {
    let comparison = mcpgate_gate::scan_against(context, revision)?;
    let printed = match format {
        Format::Text => print(&comparison, revision, context.cwd()),
        Format::Json => output::json(&comparison_to_json(&comparison, revision, context.cwd())),
        Format::Sarif => output::json(&sarif::of_comparison(&comparison, &top_of(context))),
    };
    // A reader that stops early, as `head` does, must not turn a failed check into a passed one.
    CommandError::if_problem_found(count_unapproved(&comparison) > 0)?;
    Ok(printed?)
}

fn count_unapproved(comparison: &Comparison) -> usize {
    let servers = comparison.servers.iter().filter(|(it, _)| !it.cleared);
    let items = comparison.items.iter().filter(|it| !it.is_approved);
    servers.count() + items.count() + comparison.unreadable.len()
}

fn with_difference(mut shown: Value, difference: &Difference) -> Value {
    shown["change"] = difference.change.as_str().into();
    shown["scripts"] = json!(difference.scripts);
    shown
}

fn item_to_json(changed: &ChangedItem) -> Value {
    let mut shown = with_difference(changed.item.to_json(), &changed.difference);
    shown["approved"] = changed.is_approved.into();
    shown
}

fn comparison_to_json(comparison: &Comparison, revision: &str, folder: &Path) -> Value {
    let mut workspace = workspaces_to_json(&comparison.scan.workspaces);
    workspace["items"] = comparison.items.iter().map(item_to_json).collect();
    let servers = comparison.servers.iter();
    let servers =
        servers.map(|(finding, difference)| with_difference(to_json(finding), difference));
    json!({
        "path": folder.to_string_lossy(),
        "base": {"ref": revision, "commit": comparison.commit},
        "servers": servers.collect::<Value>(),
        "unreadable": comparison.unreadable.iter().map(problem_to_json).collect::<Value>(),
        "workspace": workspace,
    })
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

fn print(comparison: &Comparison, revision: &str, folder: &Path) -> io::Result<()> {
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
