//! Whether a server is missing only because a file cannot be read.

use mcpgate_config::{Problem, ProblemKind};

use crate::{GateState, Server, State};

impl GateState {
    /// The broken file that hides what has become of `name`, which could run in the state `earlier`.
    ///
    /// A host refuses that server's calls, and may keep its process until the file is mended. It is `None` if
    /// the server was rejected, reset or switched off meanwhile.
    pub fn broken_file_behind(&self, earlier: &Self, name: &str) -> Option<&Problem> {
        let server = earlier.active(name)?;
        let has_stopped = |row: &Server| {
            let is_same_row = row.subject() == server.subject();
            is_same_row && matches!(row.state(), State::Rejected | State::Disabled)
        };
        if self.rows(name).iter().any(has_stopped) || self.has_new_decision(earlier, server) {
            return None;
        }
        let fragments = earlier.config.fragments.iter();
        let sources: Vec<_> = fragments
            .filter(|fragment| fragment.name == name)
            .map(|fragment| &fragment.source)
            .filter(|source| server.requires_approval() || !source.is_gated())
            .collect();
        let is_unchanged = self.active(name).and_then(Server::identity) == server.identity();
        self.problems().iter().find(|problem| {
            let is_its_file = sources.iter().any(|source| source.file == problem.file);
            // A layer also brings the servers of the files that it imports.
            let is_its_layer = sources.iter().any(|source| source.scope == problem.scope);
            if problem.kind == ProblemKind::UnverifiableImport {
                is_its_file || is_unchanged
            } else if problem.kind == ProblemKind::UnreadableStore {
                !is_unchanged && self.active(name).is_some()
            } else if problem.kind == ProblemKind::UnreadableLayer {
                !is_unchanged && (is_its_file || (is_its_layer && self.active(name).is_none()))
            } else {
                let kinds = [
                    ProblemKind::UnreadableImport,
                    ProblemKind::UnreadableCarried,
                ];
                !is_unchanged && is_its_file && kinds.contains(&problem.kind)
            }
        })
    }

    /// Whether the store can be read, and says something else of `server` than it did in `earlier`.
    ///
    /// A change to what the administrator bans, approves or demands counts as a decision on every server.
    pub fn has_new_decision(&self, earlier: &Self, server: &Server) -> bool {
        if let (Ok(now), Ok(then)) = (self.admin(), earlier.admin())
            && !now.gates_like(then)
        {
            return true;
        }
        let (Some(project), Some(subject)) = (self.project(), server.subject()) else {
            return false;
        };
        let mut problems = self.problems().iter();
        if problems.any(|problem| problem.kind == ProblemKind::UnreadableStore) {
            return false;
        }
        [project]
            .into_iter()
            .chain(server.approved_in())
            .any(|checkout| {
                let record = |state: &Self| {
                    let decision = state.store.decision(checkout, server.name(), subject);
                    decision.map(|decision| decision.record)
                };
                record(self) != record(earlier)
            })
    }
}
