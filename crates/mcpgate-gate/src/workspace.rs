//! The workspace: everything in a repository, other than servers, that a client obeys.
//!
//! Each client lists its own items. This module pins them, and keeps the decision.

mod approvals;
mod comparing;
mod decide;
mod decisions;
mod folders;
mod guards;
mod item;
mod preview;
mod record;
mod scan;
mod scripts;
mod state;
mod tracked;

pub(crate) use comparing::guards_lost;
pub(crate) use decide::{adopt_new_rules, decline, reject, reset};
pub(crate) use decisions::WorkspaceDecisions;
pub(crate) use folders::is_marker;
pub use item::WorkspaceItem;
pub(crate) use preview::OwnServers;
pub use preview::WorkspacePreview;
pub(crate) use record::WorkspaceRecord;
pub(crate) use scan::{agent_reviews, all_below, with_own_items};
pub use state::{Workspace, WorkspaceState};
pub(crate) use tracked::TrackedPaths;
