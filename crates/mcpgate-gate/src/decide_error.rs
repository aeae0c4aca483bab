//! Why a decision was not recorded.

use std::{io, path::PathBuf};

use mcpgate_text::{command_line, visible};

use crate::{AdminError, Ban};

/// Why a decision was not recorded. It prints as the cause and, on a second line, what to do.
#[derive(Debug, thiserror::Error)]
#[error("{}\n  {}", visible(&self.cause()), self.remedy())]
#[non_exhaustive]
pub enum DecideError {
    /// The folder cannot be a project.
    NoProject,
    /// The store's keys are text, and this path is not.
    ProjectName(PathBuf),
    /// The repository had no say in this server.
    NotGated(String),
    /// A script that it names cannot be hashed.
    Unpinnable(String),
    /// The repository could write the store itself.
    StoreInProject(PathBuf),
    /// The store exists and cannot be understood.
    UnreadableStore(String),
    /// A write failed. What was stored before is intact.
    Write(PathBuf, io::Error),
    /// A file that an item of the workspace names cannot be hashed.
    UnpinnableWorkspace(String),
    /// With this decision the store would be too large to read. What was stored before is intact.
    StoreFull {
        /// The store.
        file: PathBuf,
        /// The project whose reset would make the most room.
        largest_project: Option<PathBuf>,
    },
    /// This server is not approved strictly, and no file of the user's confines it.
    NoTerms(String),
    /// The decision on this server is no longer the one that was read.
    DecisionMoved(String),
    /// Terms are stored as text, and a granted path is not.
    GrantNotText,
    /// The administrator has banned this server or this host.
    Banned(String, Ban),
    /// This file of the administrator's allows only strict approvals that confine.
    StrictOnly(PathBuf),
    /// The terms of this server are the administrator's, and the user has no approval to change.
    ApprovedByAdmin(String),
    /// What the administrator demands is not known.
    AdminFile(#[from] AdminError),
}

impl DecideError {
    pub(crate) fn cause(&self) -> String {
        match self {
            Self::NoProject => "this folder is not a project".into(),
            Self::ProjectName(path) => format!("{} is not valid UTF-8", path.display()),
            Self::NotGated(name) => {
                format!("{name} needs no approval: the repository has no say in it")
            }
            Self::Unpinnable(why) | Self::UnpinnableWorkspace(why) => {
                format!("a script cannot be pinned: {why}")
            }
            Self::StoreInProject(file) => format!(
                "the approval store {} lies inside the project, so it is not believed",
                file.display()
            ),
            Self::UnreadableStore(why) => format!(
                "the approval store cannot be read, so it approves nothing and is left as it is: {why}"
            ),
            Self::StoreFull { file, .. } => format!(
                "nothing was changed: the approval store {} would pass its limit of 16 MiB",
                file.display()
            ),
            Self::NoTerms(name) => format!("{name} is not approved strictly, so it has no terms"),
            Self::DecisionMoved(name) => {
                format!("nothing was changed: the decision on {name} changed meanwhile")
            }
            Self::Banned(name, ban) => format!("nothing was changed: {name} is {ban}"),
            Self::StrictOnly(file) => format!(
                "nothing was changed: `strict` in {} forbids running a server unconfined",
                file.display()
            ),
            Self::ApprovedByAdmin(name) => format!(
                "nothing was changed: {name} runs on the administrator's approval, and only your own takes grants"
            ),
            Self::AdminFile(error) => format!("nothing was changed: {error}"),
            Self::GrantNotText => "a granted path is not valid UTF-8".into(),
            Self::Write(file, error) => format!("cannot write {}: {error}", file.display()),
        }
    }

    pub(crate) fn remedy(&self) -> String {
        let remedy = match self {
            Self::StoreFull {
                largest_project: Some(project),
                ..
            } => {
                let reset = command_line("reset --project", &project.to_string_lossy());
                return format!(
                    "make room with `{}`, or remove old projects from that file",
                    visible(&reset)
                );
            }
            Self::StoreFull {
                largest_project: None,
                ..
            } => "remove old projects from that file or move it away, then run `mcpgate approve`",
            Self::NoTerms(name) => {
                let approve = command_line("approve --strict", name);
                return format!("give it some with `{}`", visible(&approve));
            }
            Self::Banned(_, ban) => return visible(&ban.remedy()).into(),
            Self::AdminFile(error) => return visible(&error.remedy()).into(),
            Self::StrictOnly(_) => {
                "approve it with `mcpgate approve --strict`, and give it what it needs with `mcpgate grant`"
            }
            Self::ApprovedByAdmin(name) => {
                let approve = command_line("approve --strict", name);
                return format!("run `{}`, and then this command again", visible(&approve));
            }
            Self::DecisionMoved(_) => "run the command again",
            Self::GrantNotText => "rename it, or grant the folder above it",
            Self::NoProject => "run the command in one, or pass --project",
            Self::ProjectName(_) => "rename the folder",
            Self::NotGated(_) => "see `mcpgate list`",
            Self::Unpinnable(_) => "mend the file, then run `mcpgate approve`",
            Self::UnpinnableWorkspace(_) => "mend the file, then run `mcpgate approve --workspace`",
            Self::StoreInProject(_) => {
                "point HOME, and any link on that path, to a folder outside the project"
            }
            Self::UnreadableStore(_) => {
                "mend that file or move it away, then run `mcpgate approve`"
            }
            Self::Write(..) => {
                "nothing was changed; make the folder writable or free some space, then run the command again"
            }
        };
        remedy.into()
    }
}
