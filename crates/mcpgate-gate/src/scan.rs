//! Every server that a clone carries, in any client's file, whether or not we would serve it.

mod base;
mod compare;
mod comparison;
mod finding;
mod footprint;
mod paths;
mod snapshot;
mod walk;

use std::{collections::BTreeMap, path::PathBuf};

pub use base::BaseError;
pub use compare::scan_against;
pub use comparison::{Change, ChangedItem, Comparison, Difference};
pub use finding::{Finding, NextStep};
use mcpgate_config::{
    Client, Context, ContextError, Fragment, Problem, Project, Reader, repository_files_of,
};
use mcpgate_text::command_line;
use walk::{Found, Walk};

use crate::{GateState, Server, State, Workspace, claim::launch_keys, workspace};

/// What [`scan`] found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Scan {
    /// Every entry.
    pub findings: Vec<Finding>,
    /// The files and folders that could not be read, whose servers are therefore unknown.
    pub unreadable: Vec<Problem>,
    /// The workspace of the folder itself, then that of each folder below that adds active items.
    pub workspaces: Vec<Workspace>,
}

/// One way to read the config, in which an entry may be a server.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct View {
    folder: PathBuf,
    flag: Flag,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Flag {
    None,
    /// `--client`, with that client's name.
    Client(&'static str),
    /// `--project .`
    Project,
}

impl View {
    /// The views to try for `found`, in order.
    fn all_for(found: &Found, context: &Context) -> Result<Vec<Self>, ContextError> {
        let here = context.clone().with_cwd(&found.folder)?;
        let project = Project::discover(&here, &mut Reader::default());
        let root = project.map_or(found.folder.clone(), |project| project.root);
        let is_below_root = root != found.folder;
        let mut views = vec![Self {
            folder: root,
            flag: Flag::None,
        }];
        if is_below_root && found.only_loaded_by.is_none() {
            let file = &found.fragment.source.file;
            let client = Client::ALL
                .iter()
                .find(|client| repository_files_of(**client).any(|(_, name)| file.ends_with(name)));
            let clients_flag = client.map(|client| Flag::Client(client.as_str()));
            for flag in clients_flag.into_iter().chain([Flag::Project]) {
                views.push(Self {
                    folder: found.folder.clone(),
                    flag,
                });
            }
        }
        Ok(views)
    }

    fn context(&self, top: &Context) -> Result<Context, ContextError> {
        let mut context = top.clone().with_cwd(&self.folder)?;
        match self.flag {
            Flag::None => {}
            Flag::Client(name) => {
                if let Ok(client) = name.parse() {
                    context = context.with_client(client);
                }
            }
            Flag::Project => context = context.with_project(&self.folder)?,
        }
        Ok(context)
    }

    fn step_for(&self, row: &Server) -> NextStep {
        if let Some(ban) = row.ban() {
            return NextStep::NotReviewable(format!("it is {ban}"));
        }
        let flag = match self.flag {
            Flag::None => String::new(),
            Flag::Client(name) => format!(" --client {name}"),
            Flag::Project => " --project .".into(),
        };
        let command = if row.state().waits() {
            format!("mcpgate approve{flag}")
        } else if row.state() == State::Rejected {
            command_line(&format!("approve{flag}"), row.name())
        } else {
            command_line(&format!("get{flag}"), row.name())
        };
        NextStep::Run {
            folder: self.folder.clone(),
            command,
        }
    }
}

/// The row that the entry is part of, or is an exact copy of for another client in the same folder.
fn row_for<'a>(found: &Found, state: &'a GateState) -> Option<&'a Server> {
    let fragment = &found.fragment;
    if found.only_loaded_by.is_none() {
        return state.row_for(fragment);
    }
    if state.project() != Some(&found.folder) {
        return None;
    }
    let is_copy = |part: &Fragment| launch_keys(part) == launch_keys(fragment);
    state.rows(&fragment.name).iter().rfind(|row| {
        let claim = row.claim.as_ref();
        claim.is_some_and(|claim| claim.fragments.iter().any(is_copy))
    })
}

fn why_not_reviewable(found: &Found) -> NextStep {
    NextStep::NotReviewable(match found.only_loaded_by {
        Some(loader) => format!(
            "mcpgate serves nothing from the files of {loader}, which would start it unguarded. \
             Read it here before you let it start, or move it to .mcp.json and run `mcpgate approve`"
        ),
        None => "mcpgate takes this name from another file, but this file's own client would \
                 start it. Give it a name of its own, and scan again"
            .into(),
    })
}

/// An entry whose row has not been found yet.
struct Unplaced {
    position: usize,
    found: Found,
    other_views: std::vec::IntoIter<View>,
}

/// Holds each entry against the gate. Entries of one view are judged together, and one state is kept at a time.
///
/// `note` is given each entry with its position, and the row that it is part of.
fn judge(
    all: Vec<Found>,
    context: &Context,
    mut note: impl FnMut(usize, &Found, Option<(&Server, &Context)>),
) -> Result<Vec<Finding>, ContextError> {
    let mut by_view = BTreeMap::<View, Vec<Unplaced>>::new();
    for (position, found) in all.into_iter().enumerate() {
        let mut other_views = View::all_for(&found, context)?.into_iter();
        if let Some(view) = other_views.next() {
            let entries = by_view.entry(view).or_default();
            entries.push(Unplaced {
                position,
                found,
                other_views,
            });
        }
    }
    let mut findings = BTreeMap::new();
    let mut previous: Option<GateState> = None;
    // Each entry's next view sorts after its current one, so no view is read twice.
    while let Some((view, entries)) = by_view.pop_first() {
        let there = view.context(context)?;
        let state = match previous.take() {
            Some(previous) => previous.read_reusing(&there),
            None => GateState::read(&there, &mut Reader::default()),
        };
        for mut entry in entries {
            let row = row_for(&entry.found, &state);
            if row.is_none()
                && let Some(next) = entry.other_views.next()
            {
                by_view.entry(next).or_default().push(entry);
                continue;
            }
            let step = row.map_or_else(
                || why_not_reviewable(&entry.found),
                |row| view.step_for(row),
            );
            note(entry.position, &entry.found, row.map(|row| (row, &there)));
            let mut finding = Finding::of(entry.found.fragment, row, &state);
            finding.next_step = (!finding.cleared).then_some(step);
            findings.insert(entry.position, finding);
        }
        previous = Some(state);
    }
    Ok(findings.into_values().collect())
}

/// An agent's servers are reviewed with the workspace that holds its file.
fn go_by_agent_reviews(findings: &mut [Finding], workspaces: &[Workspace]) {
    let reviews = workspace::agent_reviews(workspaces);
    for finding in findings.iter_mut().filter(|finding| !finding.cleared) {
        if let Some(review) = reviews.get(finding.file.as_path()) {
            finding.cleared = review.is_approved;
            finding.state = Some(if review.is_approved {
                State::Ready
            } else {
                State::PendingApproval
            });
            finding.next_step = (!review.is_approved).then(|| NextStep::Run {
                folder: review.folder.into(),
                command: "mcpgate approve --workspace".into(),
            });
        }
    }
}

/// Looks through the working directory of `context` and the folders below it. It starts nothing.
pub fn scan(context: &Context) -> Result<Scan, ContextError> {
    let walk = Walk::through(context)?;
    let mut findings = judge(walk.found, context, |_, _, _| {})?;
    let workspaces = workspace::all_below(context, &mut Reader::default());
    let workspaces = workspace::with_own_items(&workspaces);
    go_by_agent_reviews(&mut findings, &workspaces);
    Ok(Scan {
        findings,
        unreadable: walk.unreadable,
        workspaces,
    })
}
