//! The workspaces of a clone, wherever a client might be started in it.

use std::{
    collections::{HashMap, HashSet},
    path::Path,
};

use mcpgate_clients::Place;
use mcpgate_config::{Context, Project, Reader};

use super::{folders, item::WorkspaceItem, state::Workspace};

/// The workspace of the working directory, and then that of each folder at or below it with some client's files.
pub(crate) fn all_below(context: &Context, reader: &mut Reader) -> Vec<Workspace> {
    let Some(project) = Project::discover(context, reader) else {
        return vec![Workspace::default()];
    };
    let marked = folders::marked_folders(context.cwd(), &project.repository);
    let around = folders::around(&project, context);
    let mut workspaces = vec![Workspace::read_with(context, project, around, reader)];
    for folder in marked {
        let Ok(there) = context.clone().with_cwd(&folder) else {
            continue;
        };
        let Some(project) = Project::discover(&there, reader) else {
            continue;
        };
        let alone = vec![(folder, Place::Start)];
        workspaces.push(Workspace::read_with(&there, project, alone, reader));
    }
    workspaces
}

/// The first of `all`, and those that add active items. An item stays in the first one that has it.
pub(crate) fn with_own_items(all: &[Workspace]) -> Vec<Workspace> {
    let Some((top, below)) = all.split_first() else {
        return Vec::new();
    };
    let identity = |item: &WorkspaceItem| (item.file.clone(), item.digest);
    let mut seen: HashSet<_> = top.items.iter().map(identity).collect();
    let mut workspaces = vec![top.clone()];
    for workspace in below {
        let mut workspace = workspace.clone();
        workspace.items.retain(|item| seen.insert(identity(item)));
        if !workspace.items.is_empty() {
            workspaces.push(workspace);
        }
    }
    workspaces
}

/// The review that covers an agent's file, and with it the agent's servers.
pub(crate) struct AgentReview<'a> {
    /// Where `approve --workspace` shows it.
    pub(crate) folder: &'a Path,
    pub(crate) is_approved: bool,
}

/// The review of each agent's file that one of `workspaces` holds.
pub(crate) fn agent_reviews(workspaces: &[Workspace]) -> HashMap<&Path, AgentReview<'_>> {
    let mut reviews = HashMap::new();
    for workspace in workspaces {
        let Some(folder) = workspace.folder() else {
            continue;
        };
        let is_approved = workspace.is_open();
        for item in workspace.items.iter().filter(|item| item.kind == "agent") {
            let review = AgentReview {
                folder,
                is_approved,
            };
            reviews
                .entry(item.file.as_path())
                .or_insert(review)
                .is_approved &= is_approved;
        }
    }
    reviews
}
