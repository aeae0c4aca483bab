//! What a clone carries that a git revision of it did not.

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
};

use mcpgate_config::{Context, Problem, Project, Reader};

use super::{
    Change, ChangedItem, Comparison, Difference, Finding,
    base::{BaseCopy, BaseError},
    footprint::{FileChange, Footprint, file_change},
    snapshot::Snapshot,
};
use crate::{Workspace, WorkspaceState, workspace};

/// Scans the revision. What it reads decides what else is needed, so it goes on until nothing more is written.
fn scan_base(
    copy: &mut BaseCopy,
    head: &Snapshot,
    context: &Context,
) -> Result<Option<(Snapshot, Context)>, BaseError> {
    for path in &head.paths {
        copy.write(path)?;
    }
    let start = head.short(context.cwd());
    let folder = copy.top().join(start);
    if copy.write(start)?.as_deref() != Some(start) || !folder.is_dir() {
        return Ok(None);
    }
    let there = context.clone().with_cwd(&folder)?;
    loop {
        let base = Snapshot::of(&there, copy.top())?;
        let size = copy.size();
        for path in &base.paths {
            copy.write(path)?;
        }
        if copy.size() == size {
            return Ok(Some((base, there)));
        }
    }
}

struct Comparer<'a> {
    head: &'a Snapshot,
    base: &'a Snapshot,
    /// How each file that was compared so far differs.
    files: HashMap<PathBuf, Option<FileChange>>,
}

impl Comparer<'_> {
    fn file_change(&mut self, path: &Path) -> Option<FileChange> {
        let change = self.files.entry(path.into());
        *change.or_insert_with(|| file_change(path, &self.base.top, &self.head.top))
    }

    fn script_changes(&mut self, now: &Footprint, then: &Footprint) -> Vec<String> {
        now.changes_from(then, |path| self.file_change(path))
    }

    /// The changes to the scripts of an entry that was itself rewritten. Those that it no longer names do not count.
    fn changes_of_named(&mut self, now: &Footprint) -> Vec<String> {
        self.script_changes(now, now)
    }

    fn servers(&mut self) -> Vec<(Finding, Difference)> {
        let (head, base) = (self.head, self.base);
        let mut earlier = HashMap::<_, Vec<_>>::new();
        for (finding, facts) in base.scan.findings.iter().zip(&base.servers) {
            let key = (base.short(&finding.file), &finding.name);
            earlier.entry(key).or_default().push(facts);
        }
        let mut differences = Vec::new();
        let mut rewritten = HashSet::new();
        for (finding, now) in head.scan.findings.iter().zip(&head.servers) {
            let versions = earlier.get(&(head.short(&finding.file), &finding.name));
            let mut all = versions.into_iter().flatten();
            let then = all.find(|then| then.written == now.written);
            let difference = if let Some(then) = then {
                Difference::of_scripts(self.script_changes(&now.footprint, &then.footprint))
            } else {
                rewritten.insert((&finding.project, &finding.name));
                let change = if versions.is_some() {
                    Change::Changed
                } else {
                    Change::New
                };
                Some(Difference::new(
                    change,
                    self.changes_of_named(&now.footprint),
                ))
            };
            let is_merged_otherwise = then.is_some_and(|then| then.merged != now.merged);
            differences.push((finding, difference, is_merged_otherwise));
        }

        let mut servers = Vec::new();
        for (finding, mut difference, is_merged_otherwise) in differences {
            // An entry in another file that overrode this one, or switched it off, is gone.
            if is_merged_otherwise && !rewritten.contains(&(&finding.project, &finding.name)) {
                let scripts = difference.map(|it| it.scripts).unwrap_or_default();
                difference = Some(Difference::new(Change::Changed, scripts));
            }
            servers.extend(difference.map(|difference| (finding.clone(), difference)));
        }
        servers
    }

    fn items(&mut self) -> Vec<ChangedItem> {
        let (head, base) = (self.head, self.base);
        let mut gone = HashSet::new();
        for item in base.workspaces.iter().flat_map(Workspace::items) {
            if let Some(identity) = item.identity(&base.top)
                && !head.items.contains_key(&identity)
            {
                gone.insert((identity.0, item.kind()));
            }
        }
        let mut changed = Vec::new();
        for workspace in &head.scan.workspaces {
            let is_rejected = workspace.state() == WorkspaceState::Rejected;
            for item in workspace.items() {
                let identity = item.identity(&head.top);
                let Some((identity, now)) = identity.and_then(|it| head.items.get_key_value(&it))
                else {
                    continue;
                };
                let difference = if let Some(then) = base.items.get(identity) {
                    Difference::of_scripts(self.script_changes(now, then))
                } else {
                    let replaces_one = gone.contains(&(identity.0.clone(), item.kind()));
                    let change = if replaces_one {
                        Change::Changed
                    } else {
                        Change::New
                    };
                    Some(Difference::new(change, self.changes_of_named(now)))
                };
                changed.extend(difference.map(|difference| ChangedItem {
                    item: item.clone(),
                    difference,
                    folder: workspace.folder().unwrap_or(&head.top).into(),
                    is_approved: item.is_approved() && !is_rejected,
                }));
            }
        }
        changed
    }

    fn lost_guards(&self, context: &Context, base_context: &Context) -> Vec<ChangedItem> {
        let (head, base) = (self.head, self.base);
        let present = head.items.keys().cloned().collect();
        let mut approved_in = HashMap::new();
        let mut lost = Vec::new();
        for (folder, guard) in
            workspace::guards_lost(&base.workspaces, base_context, &base.top, &present)
        {
            let folder: PathBuf = head.top.join(base.short(&folder)).components().collect();
            let is_approved = *approved_in.entry(folder.clone()).or_insert_with(|| {
                let there = context.clone().with_cwd(&folder);
                there.is_ok_and(|there| Workspace::read(&there).state() == WorkspaceState::Ready)
            });
            lost.push(ChangedItem {
                item: guard.moved(&base.top, &head.top),
                difference: Difference::new(Change::Removed, Vec::new()),
                folder,
                is_approved,
            });
        }
        lost
    }

    /// What cannot be read, less the files that are just as unreadable in the revision.
    fn unreadable(&mut self) -> Vec<Problem> {
        let (head, base) = (self.head, self.base);
        let earlier = base.scan.unreadable.iter();
        let earlier: HashSet<_> = earlier.map(|problem| base.short(&problem.file)).collect();
        let mut problems = head.scan.unreadable.clone();
        problems.retain(|problem| {
            let file = head.short(&problem.file);
            let named = head.named_files.get(file).into_iter().flatten();
            let mut files = named.map(PathBuf::as_path).chain([file]);
            !earlier.contains(file) || files.any(|file| self.file_change(file).is_some())
        });
        problems
    }
}

/// Like [`scan`](super::scan), but gives only what differs from the git `revision`, such as `origin/main`.
///
/// It runs the system's git on a folder of its own, so nothing of the clone's is run or obeyed, its git config included.
pub fn scan_against(context: &Context, revision: &str) -> Result<Comparison, BaseError> {
    let project = Project::discover(context, &mut Reader::default());
    let project = project.ok_or_else(|| BaseError::NoRepository(context.cwd().into()))?;
    let head = Snapshot::of(context, &project.repository)?;
    let mut copy = BaseCopy::of(revision, &project, context)?;
    let (base, base_context) = match scan_base(&mut copy, &head, context)? {
        Some(scanned) => scanned,
        None => (Snapshot::empty(copy.top()), context.clone()),
    };
    let mut comparer = Comparer {
        head: &head,
        base: &base,
        files: HashMap::new(),
    };
    let servers = comparer.servers();
    let mut items = comparer.items();
    items.extend(comparer.lost_guards(context, &base_context));
    let mut unreadable = comparer.unreadable();
    copy.unseen.retain(|problem| {
        problem.file.starts_with(context.cwd()) || {
            let submodule = head.short(&problem.file);
            head.paths.iter().any(|path| path.starts_with(submodule))
        }
    });
    unreadable.append(&mut copy.unseen);
    Ok(Comparison {
        commit: copy.commit.take(),
        servers,
        items,
        unreadable,
        scan: head.scan,
    })
}
