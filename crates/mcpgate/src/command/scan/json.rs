//! A scan, or what differs from a revision, as JSON.

use std::path::Path;

use mcpgate_gate::{
    ChangedItem, Comparison, Difference, Finding, NextStep, Problem, Workspace, WorkspaceItem,
};
use serde_json::{Value, json};

use super::text::pasteable;

fn to_json(finding: &Finding) -> Value {
    let (review, not_reviewable) = match &finding.next_step {
        Some(NextStep::Run { folder, command }) => (Some(pasteable(folder, command)), None),
        Some(NextStep::NotReviewable(why)) => (None, Some(why)),
        None => (None, None),
    };
    json!({
        "name": finding.name,
        "file": finding.file.to_string_lossy(),
        "approved": finding.cleared,
        "state": finding.state.map(|state| state.as_str()),
        "target": finding.target,
        "receives": finding.receives,
        "entry": finding.entry,
        "review": review,
        "notReviewable": not_reviewable,
    })
}

/// All the workspaces as one, in the state of the first that is not open.
fn workspaces_to_json(workspaces: &[Workspace]) -> Value {
    let closed = workspaces.iter().find(|workspace| !workspace.is_open());
    let mut shown = closed
        .or(workspaces.first())
        .map(Workspace::to_json)
        .unwrap_or_default();
    let items = workspaces.iter().flat_map(Workspace::items);
    shown["items"] = items.map(WorkspaceItem::to_json).collect();
    shown
}

fn problem_to_json(problem: &Problem) -> Value {
    json!({"file": problem.file.to_string_lossy(), "detail": problem.detail})
}

pub(super) fn of_scan(scan: &mcpgate_gate::Scan, folder: &Path) -> Value {
    json!({
        "path": folder.to_string_lossy(),
        "servers": scan.findings.iter().map(to_json).collect::<Value>(),
        "unreadable": scan.unreadable.iter().map(problem_to_json).collect::<Value>(),
        "workspace": workspaces_to_json(&scan.workspaces),
    })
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

pub(super) fn of_comparison(comparison: &Comparison, revision: &str, folder: &Path) -> Value {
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
