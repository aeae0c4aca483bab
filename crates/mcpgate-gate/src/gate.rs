//! The gate of one working directory: its state, and a person's decisions on it.

use std::{
    collections::HashSet,
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use mcpgate_config::{Client, Context, Project, ReadError, Reader};

use crate::{
    DecideError, Digest, GateState, Preview, Server, Terms, Workspace, WorkspacePreview, approving,
    cache::StateCache,
    locked_package, own_folder,
    record::{Record, Subject},
    sharing::Sharing,
    store::Transaction,
    terms_change, unused_texts, visit,
    workspace::{self, OwnServers, WorkspaceDecisions},
};

/// The gate of one working directory.
pub struct Gate {
    context: Context,
    cache: StateCache,
}

impl Gate {
    /// A gate that has read nothing yet.
    pub fn new(context: Context) -> Self {
        Self {
            context,
            cache: StateCache::default(),
        }
    }

    /// A gate for a host of the one server `name`. Its state may lack the others, whose files it does not hash.
    pub fn for_server(context: Context, name: &str) -> Self {
        Self {
            context,
            cache: StateCache::for_server(name),
        }
    }

    /// Where the gate runs.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// The state now. It is the same `Arc` for as long as no path that it was read from has changed.
    pub fn state(&mut self) -> Arc<GateState> {
        self.cached_state()
            .unwrap_or_else(|| self.cache.read(&self.context))
    }

    /// Like [`state`](Self::state), for a host that asks on every call: its cost does not grow with the files.
    ///
    /// On a local Linux file system the kernel says whether any changed. It does not report a write through
    /// a mapping that is still open, so call [`state`](Self::state) now and then, and before starting a server.
    pub fn watched_state(&mut self) -> Arc<GateState> {
        self.cached_watched_state()
            .unwrap_or_else(|| self.cache.read(&self.context))
    }

    /// What [`state`](Self::state) would give, if that needs no file to be read, parsed or hashed.
    ///
    /// A host that must not block asks this first, and on `None` calls `state` on another thread.
    pub fn cached_state(&self) -> Option<Arc<GateState>> {
        self.cache.checked()
    }

    /// The same for [`watched_state`](Self::watched_state).
    pub fn cached_watched_state(&mut self) -> Option<Arc<GateState>> {
        self.cache.watched()
    }

    /// The last state, if nothing but `file` has changed since. It may lack an edit, so start and send nothing on it.
    ///
    /// It lets an idle host put off reading a large file that is rewritten often.
    pub fn cached_state_apart_from(&self, file: &Path) -> Option<Arc<GateState>> {
        self.cache.checked_apart_from(file)
    }

    /// Reads a host's own files, such as its policy, so that a change to them gives a new state too.
    ///
    /// Call it again for each new state.
    pub fn read_along<T>(&mut self, read: impl FnOnce(&mut Reader) -> T) -> T {
        self.cache.read_along(read)
    }

    /// The state, and what `read` makes of the host's own files, with no file taken in the middle of a save.
    ///
    /// It blocks while a file that has just changed may be incomplete: half a second at most for one save, and
    /// two seconds for a file that goes on growing. `read` may run twice.
    pub fn state_after_saves<T>(
        &mut self,
        read: impl FnMut(&GateState, &mut Reader) -> T,
    ) -> (Arc<GateState>, T) {
        self.cache.read_after_saves(&self.context, read)
    }

    /// A file that the last state lacks for a reason that passes by itself, such as too many open files.
    ///
    /// Such a state is not kept. A host should refuse calls on it, and stop no server because of it.
    pub fn passing_fault(&self) -> Option<&ReadError> {
        self.cache.passing_fault()
    }

    /// Notes that this gate's client was started here, for
    /// [`state_with_client_servers`](Self::state_with_client_servers).
    pub fn note_visit(&mut self) -> io::Result<()> {
        let state = self.state();
        visit::note(&self.context, &state)
    }

    /// The state to show a person and to decide on. It also has the gated servers that apply only to a
    /// client that was started here.
    pub fn state_with_client_servers(&mut self) -> Arc<GateState> {
        let state = self.state();
        visit::with_client_servers(&self.context, state)
    }

    /// Like [`state_with_client_servers`](Self::state_with_client_servers), and with the user's own servers
    /// from those clients' files too. It is for listing: a name has a row for each client that differs.
    pub fn state_with_all_client_servers(&mut self) -> Arc<GateState> {
        let state = self.state();
        visit::with_all_client_servers(&self.context, state)
    }

    fn project(&self) -> Result<Project, DecideError> {
        Project::discover(&self.context, &mut Reader::default()).ok_or(DecideError::NoProject)
    }

    fn begin(&self) -> Result<Transaction, DecideError> {
        Transaction::begin(&self.context, &self.project()?)
    }

    fn sharing(&self) -> Result<Sharing, DecideError> {
        Ok(Sharing::read(
            &self.context,
            &self.project()?,
            &mut Reader::default(),
        ))
    }

    /// The linked checkouts with which this project shares its approvals.
    pub fn sharing_checkouts(&self) -> Vec<PathBuf> {
        let checkouts = self.sharing().unwrap_or_default().checkouts;
        checkouts
            .into_iter()
            .map(|checkout| checkout.root)
            .collect()
    }

    /// The other checkouts in which exactly what `preview` shows is approved, scripts included.
    pub fn checkouts_that_approved(&self, preview: &Preview) -> Vec<PathBuf> {
        self.checkouts_that_approved_each(std::slice::from_ref(preview))
            .concat()
    }

    /// The same for each of `previews`, from one reading of the store.
    pub fn checkouts_that_approved_each(&self, previews: &[Preview]) -> Vec<Vec<PathBuf>> {
        approving::checkouts_that_approved(previews, &self.context)
    }

    /// The other checkouts in which all that `preview` shows of `workspace` is approved, scripts included.
    pub fn checkouts_that_approved_workspace(
        &self,
        workspace: &Workspace,
        preview: &WorkspacePreview,
    ) -> Vec<PathBuf> {
        preview
            .shadowing_files()
            .map_or(Vec::new(), |shadowing_files| {
                workspace.checkouts_that_approved(shadowing_files, &self.context)
            })
    }

    /// The workspace now, for this gate's client or else for all. It looks through the folders below.
    pub fn workspace(&self) -> Workspace {
        Workspace::read(&self.context)
    }

    /// The same with no file taken in the middle of a save, now or when it is read again.
    pub fn workspace_after_saves(&self) -> Workspace {
        Workspace::read_after_saves(&self.context)
    }

    /// The preview of `workspace`. It starts nothing.
    pub fn preview_workspace(&self, workspace: &Workspace) -> WorkspacePreview {
        let mut own = OwnServers::default();
        // Each client has servers of the user's in its own files.
        let contexts = match self.context.client() {
            Some(_) => vec![self.context.clone()],
            None => Client::ALL
                .iter()
                .map(|client| self.context.clone().with_client(*client))
                .collect(),
        };
        for context in contexts {
            let mut reader = Reader::default();
            let state = GateState::read(&context, &mut reader);
            let Some(project) = state.checkout() else {
                continue;
            };
            for server in state.servers() {
                let definition = &server.definition;
                if !server.requires_approval()
                    && definition.command().is_some()
                    && definition.cwd.is_none()
                {
                    own.names.insert(server.name().into());
                    own.shadowing_files.extend(own_folder::shadowing_files(
                        definition,
                        &context,
                        project,
                        &mut reader,
                    ));
                }
            }
        }
        WorkspacePreview::of(workspace, own, &self.context)
    }

    /// Approves exactly what `preview` showed, whatever the files say by now, and gives its digest.
    pub fn approve_workspace(&self, preview: WorkspacePreview) -> Result<Digest, DecideError> {
        let digest = preview.approve(&self.context)?;
        unused_texts::remove(&self.context);
        Ok(digest)
    }

    /// Rejects this project's workspace for every client, until it is approved or reset.
    pub fn reject_workspace(&self) -> Result<(), DecideError> {
        workspace::reject(&self.context, &self.project()?, &self.sharing()?)?;
        unused_texts::remove(&self.context);
        Ok(())
    }

    /// Forgets the decision on this project's workspace, and says whether there was one.
    ///
    /// The checkouts that share with it lose their approvals too.
    pub fn reset_workspace(&self) -> Result<bool, DecideError> {
        let had_one = workspace::reset(&self.context, &self.project()?, &self.sharing()?)?;
        unused_texts::remove(&self.context);
        Ok(had_one)
    }

    /// Notes a no to approving an inert workspace, for [`Workspace::was_declined`]. It decides nothing.
    pub fn decline_workspace(&self) -> Result<(), DecideError> {
        workspace::decline(&self.context, &self.project()?)
    }

    /// Takes as the user's the allow rules that a client's "don't ask again" has added since `before`, and
    /// gives the workspace as it is then. Call it only for a time in which that client ran.
    pub fn adopt_local_rules(&self, before: &Workspace) -> Result<Workspace, DecideError> {
        let now = before.read_again(&self.context);
        workspace::adopt_new_rules(&self.context, before, &now)?;
        Ok(before.read_again(&self.context))
    }

    /// Approves exactly what `preview` showed, whatever the files say by now.
    pub fn approve(&self, preview: Preview) -> Result<(), DecideError> {
        self.approve_all(vec![preview])
    }

    /// Like [`approve`](Self::approve) for several servers of one project, in one write. It approves all or none.
    pub fn approve_all(&self, previews: Vec<Preview>) -> Result<(), DecideError> {
        approving::record_all(previews, &self.context)
    }

    /// Changes the terms of `server`, which must have some. Their id and the approval's review stay.
    ///
    /// It fails if the decision on the server is no longer the one that `server` was read with.
    pub fn set_terms(&self, server: &Server, terms: Terms) -> Result<(), DecideError> {
        terms_change::set(server, terms, self.project().ok().as_ref(), &self.context)
    }

    /// The files that the approval of this project's workspace pins, which no confined server may write.
    pub fn pinned_workspace_files(&self) -> Result<Vec<PathBuf>, DecideError> {
        let (Ok(project), Ok(sharing)) = (self.project(), self.sharing()) else {
            return Ok(Vec::new());
        };
        match WorkspaceDecisions::read(&self.context, &project, &sharing, &mut Reader::default()) {
            Ok(decisions) => Ok(decisions.pinned_files(&project)),
            // No approval counts in such a project, so nothing is pinned.
            Err(DecideError::StoreInProject(_)) => Ok(Vec::new()),
            Err(error) => Err(error),
        }
    }

    /// Rejects `server` for this project, until it is approved or reset.
    pub fn reject(&self, server: &Server) -> Result<(), DecideError> {
        let Some(claim) = &server.claim else {
            return Err(DecideError::NotGated(server.name.clone()));
        };
        let record = Record::Rejected {
            digest: Some(claim.digest),
        };
        let mut store = self.begin()?;
        store.put(&server.name, claim.subject, record, None);
        for worktree in self.sharing()?.bound_by_rejection() {
            store.forget_approvals_in(worktree, Some(&server.name), &[claim.subject]);
        }
        store.commit()?;
        unused_texts::remove(&self.context);
        locked_package::forget(
            &self.project()?.root,
            &server.name,
            claim.subject,
            &self.context,
        );
        Ok(())
    }

    /// Forgets this project's decision on `name`, or all of them. Returns the names that had one.
    ///
    /// The checkouts that share with it lose their approvals too, since those would still count here.
    pub fn reset(&self, name: Option<&str>) -> Result<Vec<String>, DecideError> {
        let mut store = self.begin()?;
        let mut forgotten = store.forget(name);
        let mut seen: HashSet<_> = forgotten.iter().cloned().collect();
        for checkout in &self.sharing()?.checkouts {
            let subjects = [Subject::Own, Subject::Repository];
            for name in store.forget_approvals_in(checkout, name, &subjects) {
                if seen.insert(name.clone()) {
                    forgotten.push(name);
                }
            }
        }
        store.commit()?;
        unused_texts::remove(&self.context);
        let project = self.project()?;
        for checkout in std::iter::once(&project).chain(&self.sharing()?.checkouts) {
            for name in &forgotten {
                for subject in [Subject::Own, Subject::Repository] {
                    locked_package::forget(&checkout.root, name, subject, &self.context);
                }
            }
        }
        Ok(forgotten)
    }

    /// Like [`reset`](Self::reset) for one row: another server of its name keeps its decision.
    pub fn reset_row(&self, server: &Server) -> Result<bool, DecideError> {
        let name = server.name();
        let Some(subject) = server.subject() else {
            return Err(DecideError::NotGated(name.into()));
        };
        let checkouts = self.sharing()?.checkouts;
        let mut store = self.begin()?;
        let mut had_decision = store.forget_subject(name, subject);
        for checkout in &checkouts {
            let names = store.forget_approvals_in(checkout, Some(name), &[subject]);
            had_decision |= !names.is_empty();
        }
        store.commit()?;
        unused_texts::remove(&self.context);
        for checkout in std::iter::once(&self.project()?).chain(&checkouts) {
            locked_package::forget(&checkout.root, name, subject, &self.context);
        }
        Ok(had_decision)
    }

    /// Re-pins approvals whose digest counts permission keys, so that they outlive the keys' removal.
    pub fn repin_old_approvals(&mut self) -> Result<(), DecideError> {
        let state = self.state();
        let mut outdated = Vec::new();
        for server in state.servers() {
            if let Some(claim) = &server.claim
                && let Some(Record::Approved { digest, .. }) = claim.record
                && Some(digest) == claim.old_digest
            {
                outdated.push((&server.name, digest, claim.digest));
            }
        }
        if outdated.is_empty() {
            return Ok(());
        }
        let mut store = self.begin()?;
        for (name, old, new) in outdated {
            store.replace_digest(name, old, new);
        }
        store.commit()
    }
}
