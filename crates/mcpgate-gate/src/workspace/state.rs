//! A workspace held against the decision on it.

use std::{
    collections::HashSet,
    fmt,
    path::{Path, PathBuf},
};

use mcpgate_clients::{Inventory, Place, Role, WorkspaceFolder, profile};
use mcpgate_config::{Client, Context, Project, Reader};
use mcpgate_files::Saves;
use serde_json::{Value, json};

use super::{
    WorkspaceDecisions, folders,
    item::WorkspaceItem,
    record::{ApprovedItem, Decision, Weight, WorkspaceRecord},
};
use crate::{
    pin::{self, PinChange, Pins, Reach},
    sharing::Sharing,
};

/// Whether a client may obey a workspace's active items.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum WorkspaceState {
    /// It has no active item, and nobody has decided on it.
    Inert,
    /// Every active item is approved.
    Ready,
    /// It has active items, and nobody here has decided on them.
    PendingApproval,
    /// It is no longer what was approved.
    ApprovalChanged,
    /// Someone here said no. That holds through edits.
    Rejected,
}

impl WorkspaceState {
    /// The state's name in tables and JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Inert => "inert",
            Self::Ready => "ready",
            Self::PendingApproval => "pending-approval",
            Self::ApprovalChanged => "approval-changed",
            Self::Rejected => "rejected",
        }
    }

    /// Whether it waits for a person's decision.
    pub fn waits(self) -> bool {
        matches!(self, Self::PendingApproval | Self::ApprovalChanged)
    }
}

impl fmt::Display for WorkspaceState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// Everything in a repository, other than servers, that a client obeys when it starts in one folder.
#[derive(Clone, Debug, Default)]
pub struct Workspace {
    pub(super) project: Option<Project>,
    /// The one client that it is about, if it is not about all.
    pub(super) client: Option<Client>,
    folders: Vec<(PathBuf, Place)>,
    pub(super) items: Vec<WorkspaceItem>,
    pub(super) restrictions: Vec<WorkspaceItem>,
    /// The main checkout's root, if the project is in a confirmed worktree of it.
    main_repository: Option<PathBuf>,
    /// The project's record, with the items of whichever review covers each client.
    pub(super) record: WorkspaceRecord,
    /// The linked checkout whose decision it goes by, if any.
    pub(super) decided_in: Option<PathBuf>,
    /// The approved restrictions and guarding hooks that are gone, while allow rules beside them stay.
    pub(super) removed_guards: Vec<ApprovedItem>,
    /// Why the decision cannot be read, so that nothing counts as approved.
    store_problem: Option<String>,
    /// What its files were like, if it is read with a wait for each one that is being saved.
    saves: Option<Saves>,
}

pub(super) fn weight(role: Role) -> Weight {
    match role {
        Role::AllowRule | Role::LocalAllowRule => Weight::Allows,
        Role::GuardingHook | Role::Restriction => Weight::Guards,
        Role::Active => Weight::Other,
    }
}

impl Workspace {
    /// The workspace for the client of `context`, or for every client if it names none.
    pub(crate) fn read(context: &Context) -> Self {
        Self::around_start(context, None)
    }

    /// The same with no file taken in the middle of a save, now or when it is read again.
    pub(crate) fn read_after_saves(context: &Context) -> Self {
        Self::around_start(context, Some(Saves::default()))
    }

    fn around_start(context: &Context, saves: Option<Saves>) -> Self {
        let Some(project) = Project::discover(context, &mut Reader::default()) else {
            return Self::default();
        };
        let folders = folders::around(&project, context);
        Self::in_folders(context, project, folders, saves)
    }

    /// The same folders read anew. It does not look for folders that have appeared below the start.
    pub fn read_again(&self, context: &Context) -> Self {
        match &self.project {
            Some(project) => Self::in_folders(
                context,
                project.clone(),
                self.folders.clone(),
                self.saves.clone(),
            ),
            None => Self::default(),
        }
    }

    pub(super) fn in_folders(
        context: &Context,
        project: Project,
        folders: Vec<(PathBuf, Place)>,
        saves: Option<Saves>,
    ) -> Self {
        let Some(mut saves) = saves else {
            return Self::read_with(context, project, folders, &mut Reader::default());
        };
        let (mut workspace, _) = Reader::after_saves(&mut saves, |reader| {
            Self::read_with(context, project.clone(), folders.clone(), reader)
        });
        workspace.saves = Some(saves);
        workspace
    }

    pub(super) fn read_with(
        context: &Context,
        project: Project,
        folders: Vec<(PathBuf, Place)>,
        reader: &mut Reader,
    ) -> Self {
        let sharing = Sharing::read(context, &project, reader);
        let decisions = WorkspaceDecisions::read(context, &project, &sharing, reader);
        let store_problem = decisions.as_ref().err().map(ToString::to_string);
        let decisions = decisions.unwrap_or_default();
        let main = project.confirmed_main_checkout(reader);
        let mut workspace = Self {
            client: context.client(),
            store_problem,
            record: decisions.own.clone(),
            main_repository: main.as_ref().map(|main| main.repository.clone()),
            folders,
            ..Self::default()
        };
        for client in Client::ALL {
            if workspace.is_about(client.as_str()) {
                workspace.add_items_of(*client, &project.repository, reader);
            }
        }
        // A rule that is the user's in a file of the main checkout is theirs when a worktree reads that file.
        let in_main = main.and_then(|main| WorkspaceRecord::read(context, &main, reader).ok());
        if let Some(in_main) = in_main {
            workspace.items.retain(|item| {
                let digest = item
                    .digest_in_main
                    .filter(|_| item.role == Role::LocalAllowRule);
                !digest.is_some_and(|digest| in_main.users_rules.contains(&digest.to_string()))
            });
        }
        workspace.project = Some(project);
        workspace.hold_against(&decisions, context, reader);
        workspace
    }

    pub(super) fn is_about(&self, client: &str) -> bool {
        self.client.is_none_or(|only| only.as_str() == client)
    }

    fn add_items_of(&mut self, client: Client, repository: &Path, reader: &mut Reader) {
        let mut inventory = Inventory::reading_with(std::mem::take(reader));
        let start = self.folder().unwrap_or(repository);
        for (path, place) in &self.folders {
            let folder = WorkspaceFolder {
                path,
                place: *place,
                start,
                repository,
            };
            profile(client).read_workspace(folder, &mut inventory);
        }
        *reader = inventory.take_reader();
        for entry in inventory.finish() {
            let main = self.main_repository.as_deref();
            let item = WorkspaceItem::new(client, entry, repository, main, reader);
            let is_users_rule = item.role == Role::LocalAllowRule
                && self.record.users_rules.contains(&item.digest.to_string());
            if item.role == Role::Restriction {
                self.restrictions.push(item);
            } else if !is_users_rule {
                self.items.push(item);
            }
        }
    }

    /// The digests of its items and restrictions.
    pub(super) fn digests(&self) -> HashSet<String> {
        let all = self.items.iter().chain(&self.restrictions);
        all.flat_map(WorkspaceItem::digests).collect()
    }

    /// The digests that `client` finds in other `folders` of the repository.
    pub(super) fn digests_in(
        &self,
        client: Client,
        folders: Vec<(PathBuf, Place)>,
        repository: &Path,
        reader: &mut Reader,
    ) -> HashSet<String> {
        let mut there = Self {
            folders,
            main_repository: self.main_repository.clone(),
            ..Self::default()
        };
        there.add_items_of(client, repository, reader);
        there.digests()
    }

    /// The folder in which the client starts, from the repository's root.
    pub(super) fn start_folder(&self) -> String {
        let inside = self
            .folder()
            .zip(self.project.as_ref())
            .and_then(|(start, project)| start.strip_prefix(&project.repository).ok());
        inside.unwrap_or(Path::new("")).to_string_lossy().into()
    }

    /// The project that the decision is kept for.
    pub fn project(&self) -> Option<&Path> {
        Some(&self.project.as_ref()?.root)
    }

    /// The folder that it is seen from, as a client that starts there would see it.
    pub fn folder(&self) -> Option<&Path> {
        let start = self
            .folders
            .iter()
            .find(|(_, place)| *place == Place::Start);
        start.map(|(folder, _)| folder.as_path())
    }

    /// The folders below that one that hold some client's files.
    pub fn folders_below(&self) -> Vec<PathBuf> {
        let below = self
            .folders
            .iter()
            .filter(|(_, place)| *place == Place::Below);
        below.map(|(folder, _)| folder.clone()).collect()
    }

    /// Every active item, approved or not.
    pub fn items(&self) -> &[WorkspaceItem] {
        &self.items
    }

    /// Whether the client may be started with everything that it has alone.
    pub fn is_open(&self) -> bool {
        self.items.is_empty() || self.state() == WorkspaceState::Ready
    }

    /// The linked checkout whose approval makes it ready, unless it is approved here or not at all.
    pub fn approved_in(&self) -> Option<&Path> {
        let checkout = self.decided_in.as_deref();
        checkout.filter(|_| self.state() == WorkspaceState::Ready)
    }

    /// Whether it is inert, and the user has said no to approving it all the same.
    pub fn was_declined(&self) -> bool {
        self.record.declined && self.state() == WorkspaceState::Inert
    }

    /// Whether its active items may be obeyed.
    pub fn state(&self) -> WorkspaceState {
        let all_approved = self.items.iter().all(WorkspaceItem::is_approved);
        match self.record.decision {
            Some(Decision::Rejected) => WorkspaceState::Rejected,
            None if self.items.is_empty() => WorkspaceState::Inert,
            None => WorkspaceState::PendingApproval,
            Some(Decision::Approved) if all_approved && self.removed_guards.is_empty() => {
                WorkspaceState::Ready
            }
            Some(Decision::Approved) if self.has_only_unreviewed_clients() => {
                WorkspaceState::PendingApproval
            }
            Some(Decision::Approved) => WorkspaceState::ApprovalChanged,
        }
    }

    /// Whether all that is unapproved belongs to clients that the approval was not for.
    fn has_only_unreviewed_clients(&self) -> bool {
        let mut unapproved = self.items.iter().filter(|item| !item.is_approved);
        self.removed_guards.is_empty()
            && unapproved.all(|item| !self.record.clients.contains(item.client.as_str()))
    }

    /// The approved item that is written as `item` is, whatever its scripts held.
    pub(super) fn approved_version(&self, item: &WorkspaceItem) -> Option<&ApprovedItem> {
        let digests: Vec<_> = item.digests().collect();
        self.record
            .items
            .iter()
            .find(|approved| digests.contains(&approved.digest))
    }

    /// Each way in which `item` differs from what was approved, in words.
    fn changes_of(&self, item: &WorkspaceItem) -> Vec<String> {
        match (self.approved_version(item), &item.pins) {
            (Some(approved), _) => item
                .changes_from(approved)
                .iter()
                .map(ToString::to_string)
                .collect(),
            (None, Err(error)) => vec![error.to_string()],
            (None, Ok(_)) => {
                let entry = format!(
                    "{} has a new or changed item ({})",
                    item.short_file, item.kind
                );
                let scripts = self
                    .script_changes_of(item)
                    .into_iter()
                    .map(|(change, _)| change.to_string());
                std::iter::once(entry).chain(scripts).collect()
            }
        }
    }

    /// Each change to a script of `item`, with the approved pins that it is a change from.
    pub(super) fn script_changes_of(&self, item: &WorkspaceItem) -> Vec<(PinChange, &Pins)> {
        let mut changes = Vec::new();
        if let Some(approved) = self.approved_version(item) {
            changes.extend(
                item.changes_from(approved)
                    .into_iter()
                    .map(|it| (it, &approved.pins)),
            );
            return changes;
        }
        // An item that was rewritten may still run a script that was approved with another.
        for (name, now) in item.pins.iter().flatten() {
            let mut approved = self.record.items.iter().map(|approved| &approved.pins);
            if let Some(pins) = approved.find(|pins| pins.contains_key(name)) {
                let current = Pins::from([(name.clone(), *now)]);
                let changed =
                    pin::changes(pins, Reach::Wide, &current, |name| item.certainty(name));
                changes.extend(changed.into_iter().map(|change| (change, pins)));
            }
        }
        changes
    }

    /// The reason for its state.
    pub fn detail(&self) -> String {
        if let Some(problem) = &self.store_problem {
            return problem.replace("\n  ", "; ");
        }
        let unapproved: Vec<_> = self.items.iter().filter(|item| !item.is_approved).collect();
        match self.state() {
            WorkspaceState::Inert => "it has no hook, setting or rule that needs approval".into(),
            WorkspaceState::Ready => match &self.decided_in {
                Some(checkout) => format!("approved in the linked checkout {}", checkout.display()),
                None => "approved".into(),
            },
            WorkspaceState::Rejected => match &self.decided_in {
                Some(main) => format!("you rejected it in the main checkout {}", main.display()),
                None => "you rejected it for this project".into(),
            },
            WorkspaceState::PendingApproval => {
                let files = unapproved
                    .iter()
                    .map(|item| format!("{} (for {})", item.short_file, item.client));
                format!("you have not reviewed {}", first_few(files))
            }
            WorkspaceState::ApprovalChanged => {
                let changed = unapproved.iter().flat_map(|item| self.changes_of(item));
                let removed = self.removed_guards.iter().map(|guard| {
                    format!(
                        "{} lost a {} that stood beside its allow rules",
                        guard.file, guard.kind
                    )
                });
                format!(
                    "changed since you approved it: {}",
                    pin::list_causes(changed.chain(removed))
                )
            }
        }
    }

    /// What to do next, if anything.
    pub fn remedy(&self) -> Option<&'static str> {
        (!self.is_open()).then_some("review it with `mcpgate approve --workspace`")
    }

    /// The `workspace` field of `mcpgate list --json`.
    pub fn to_json(&self) -> Value {
        json!({
            "state": self.state().as_str(),
            "detail": self.detail(),
            "remedy": self.remedy(),
            "items": self.items.iter().map(WorkspaceItem::to_json).collect::<Value>(),
        })
    }
}

/// The first few distinct `texts`, as a list in words.
fn first_few(texts: impl Iterator<Item = String>) -> String {
    const SHOWN: usize = 3;
    let mut shown = Vec::new();
    for text in texts {
        if shown.contains(&text) {
            continue;
        }
        if shown.len() == SHOWN {
            return shown.join(", ") + " and more";
        }
        shown.push(text);
    }
    shown.join(", ")
}
