//! How a clone differs from a git revision of it.

use std::path::{Path, PathBuf};

use mcpgate_config::Problem;

use super::{Finding, Scan};
use crate::{WorkspaceItem, workspace::TrackedPaths};

/// What happened to a server or an item.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// The revision does not have it in this file.
    New,
    /// Its entry differs.
    Changed,
    /// Its entry is the same, and a script that is pinned with it is not.
    ScriptChanged,
    /// It is a restriction or a guarding hook that is gone, while allow rules beside it stay.
    Removed,
}

impl Change {
    /// Its name in JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::New => "new",
            Self::Changed => "changed",
            Self::ScriptChanged => "script-changed",
            Self::Removed => "removed",
        }
    }
}

/// How a server or an item differs from the revision.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// What happened to it.
    pub change: Change,
    /// What happened to each of its scripts that differs, such as `tools/serve.js was edited`.
    pub scripts: Vec<String>,
}

impl Difference {
    pub(super) fn new(change: Change, scripts: Vec<String>) -> Self {
        Self { change, scripts }
    }

    pub(super) fn of_scripts(scripts: Vec<String>) -> Option<Self> {
        (!scripts.is_empty()).then(|| Self::new(Change::ScriptChanged, scripts))
    }
}

/// An item of a workspace that differs from the revision.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ChangedItem {
    /// The item. One that was removed is as the revision had it.
    pub item: WorkspaceItem,
    /// How it differs.
    pub difference: Difference,
    /// Where `approve --workspace` shows it.
    pub folder: PathBuf,
    /// Whether a person here has approved the workspace with this change.
    pub is_approved: bool,
}

/// What [`scan_against`](super::scan_against) found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Comparison {
    /// The revision's commit. `HEAD` has none before the first commit, and then everything is new.
    pub commit: Option<String>,
    /// The entries that differ.
    pub servers: Vec<(Finding, Difference)>,
    /// The active items that differ, and then the guards that were removed from beside allow rules.
    pub items: Vec<ChangedItem>,
    /// What differs and cannot be read.
    pub unreadable: Vec<Problem>,
    /// The whole scan of the clone.
    pub scan: Scan,
}

impl Comparison {
    /// Leaves out what stands in files that are not in the index of `repository`, and so in no commit of it.
    ///
    /// A removed guard stays, and so does everything if the index cannot be read.
    pub fn keep_tracked(&mut self, repository: &Path) {
        let Some(tracked) = TrackedPaths::read(repository) else {
            return;
        };
        self.servers
            .retain(|(finding, _)| tracked.covers(&finding.file));
        self.items.retain(|changed| {
            changed.difference.change == Change::Removed || tracked.covers(changed.item.file())
        });
        self.unreadable
            .retain(|problem| tracked.covers(&problem.file));
    }
}
