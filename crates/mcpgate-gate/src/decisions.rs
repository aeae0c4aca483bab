//! The decisions that count for a project's servers: its latest, its earlier ones, and those it shares.

use std::{cell::OnceCell, path::PathBuf};

use mcpgate_config::{Context, Definition, Project, Reader};

use crate::{
    AdminPolicy, ServerKey,
    claim::{Approval, Change, Claim},
    history,
    own_folder::{self, NeutralFolder},
    pin::Pins,
    record::{Record, StoredDecision, Subject},
    sharing::{Sharing, Standing},
    store::Store,
    terms::mark,
    workspace::WorkspaceDecisions,
};

pub(crate) struct Decisions<'a> {
    context: &'a Context,
    project: &'a Project,
    store: &'a Store,
    admin: &'a AdminPolicy,
    sharing: Sharing,
    /// `None` if the workspace's record cannot be read.
    workspace: Option<WorkspaceDecisions>,
    /// The shadowing files of each approval of the workspace, read once the latest does not do.
    all_shadowing_files: OnceCell<Vec<Pins>>,
}

impl<'a> Decisions<'a> {
    pub(crate) fn read(
        context: &'a Context,
        project: &'a Project,
        store: &'a Store,
        admin: &'a AdminPolicy,
        reader: &mut Reader,
    ) -> Self {
        let sharing = Sharing::read(context, project, reader);
        Self {
            context,
            project,
            store,
            admin,
            workspace: WorkspaceDecisions::read(context, project, &sharing, reader).ok(),
            sharing,
            all_shadowing_files: OnceCell::new(),
        }
    }

    /// The main checkout, if the project is in a worktree that shares with it.
    pub(crate) fn main(&self) -> Option<&Project> {
        self.sharing.main()
    }

    /// The project's own latest decision.
    pub(crate) fn latest(&self, name: &str, subject: Subject) -> Option<Record> {
        Some(
            self.store
                .decision(&self.project.root, name, subject)?
                .record,
        )
    }

    /// Holds `claim` against the latest decision, and if that does not approve it, against the others.
    pub(crate) fn apply_to(
        &self,
        claim: &mut Claim,
        name: &str,
        definition: &Definition,
        reader: &mut Reader,
    ) {
        let subject = claim.subject;
        let decision_in = |checkout: &Project| self.store.decision(&checkout.root, name, subject);
        let outcome_in = |checkout| decision_in(checkout).map(StoredDecision::outcome);
        claim.compare_with(self.latest(name, subject), definition, self.context, reader);
        let was_loosened_in = |checkout: &Project, reader: &mut Reader| {
            let key = || ServerKey::in_project(&checkout.root, name, subject);
            decision_in(checkout).is_some_and(|it| it.record.is_loose_approval())
                && mark::exists(&key(), self.context, reader)
        };
        let was_loosened = was_loosened_in(self.project, reader);
        if was_loosened {
            claim.approval = Approval::Changed(Change::Loosened);
        }
        let must_be_strict = claim.was_strict();

        let in_main = self.sharing.main().and_then(outcome_in);
        let shared = match self.sharing.standing(outcome_in(self.project), in_main) {
            Standing::SharedWith(checkouts) => checkouts,
            Standing::RejectedIn(main) => {
                claim.approval = Approval::Rejected;
                claim.decided_in = Some(main.into());
                return;
            }
        };
        if was_loosened {
            return;
        }
        for checkout in std::iter::once(self.project).chain(shared) {
            if claim.is_fully_approved() {
                return;
            }
            if checkout != self.project
                && (!outcome_in(checkout).is_some_and(|it| it.is_shared_by(checkout, reader))
                    || was_loosened_in(checkout, reader))
            {
                continue;
            }
            let must_be_strict =
                must_be_strict || (checkout != self.project && self.admin.is_strict());
            for approval in history::approvals(decision_in(checkout), self.context, reader) {
                if let Some(record) = approval.record()
                    && !(must_be_strict && record.is_loose_approval())
                    && claim.prefer(record, definition, self.context, reader)
                {
                    claim.decided_in = (checkout != self.project).then(|| checkout.root.clone());
                }
            }
        }
    }

    /// Where a server of the user's own starts.
    pub(crate) fn own_folder(
        &self,
        definition: &Definition,
        reader: &mut Reader,
    ) -> Result<PathBuf, NeutralFolder> {
        let workspace = self.workspace.as_ref().ok_or(NeutralFolder::NotApproved)?;
        let choose = |approved, reader: &mut Reader| {
            own_folder::choose(definition, approved, self.context, self.project, reader)
        };
        let by_latest = choose(workspace.latest_shadowing_files(), reader);
        if !matches!(by_latest, Err(NeutralFolder::Shadowed(_))) {
            return by_latest;
        }
        let all = self
            .all_shadowing_files
            .get_or_init(|| workspace.all_shadowing_files(self.context, reader));
        let by_another = all.iter().find_map(|pins| choose(Some(pins), reader).ok());
        by_another.map_or(by_latest, Ok)
    }
}
