//! The approval store, which piagent-mcp reads and writes too.

use std::{
    collections::BTreeMap,
    fmt::Display,
    fs::File,
    io,
    path::{Path, PathBuf},
};

use mcpgate_config::{Context, MAX_FILE_BYTES, Project, Reader};
use mcpgate_os::Access;
use mcpgate_text::Digest;
use serde_json::{Map, Value, json};

use crate::{
    DecideError, ServerKey,
    record::{self, Record, StoredDecision, Subject},
    terms::mark,
};

const SCHEMA_VERSION: u64 = 1;

/// The store's content. It stays JSON, so that a write keeps what other tools put there.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Store {
    content: Value,
}

pub(crate) fn file(context: &Context) -> PathBuf {
    context.home().join(".pi/piagent-mcp-approvals.json")
}

fn unreadable(file: &Path, cause: impl Display) -> DecideError {
    DecideError::UnreadableStore(format!("{}: {cause}", file.display()))
}

impl Store {
    pub(crate) fn read(
        context: &Context,
        project: Option<&Project>,
        reader: &mut Reader,
    ) -> Result<Self, DecideError> {
        let file = file(context);
        // It is read first, so that the reader notices when it moves out of the project.
        let text = reader.text(&file);
        if project.is_some_and(|project| project.controls(&file)) {
            return Err(DecideError::StoreInProject(file));
        }
        let text = text.map_err(|error| DecideError::UnreadableStore(error.to_string()))?;
        let Some(text) = text else {
            let content = json!({"schemaVersion": SCHEMA_VERSION, "projects": {}});
            return Ok(Self { content });
        };

        let content: Value = serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|error| unreadable(&file, error))?;
        if let Some(version) = content.get("schemaVersion")
            && *version != SCHEMA_VERSION
        {
            let cause = format!("schemaVersion {version} is not one that this mcpgate knows");
            return Err(unreadable(&file, cause));
        }
        let projects = content["projects"].as_object();
        if !projects.is_some_and(|projects| projects.values().all(Value::is_object)) {
            return Err(unreadable(&file, "`projects` is not an object of projects"));
        }
        Ok(Self { content })
    }

    pub(crate) fn decision(
        &self,
        project: &Path,
        name: &str,
        subject: Subject,
    ) -> Option<StoredDecision> {
        StoredDecision::of_subject(&self.content["projects"][project.to_str()?][name], subject)
    }

    fn records_by_project(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.content["projects"].as_object().into_iter().flatten()
    }

    pub(crate) fn projects(&self) -> Vec<PathBuf> {
        self.records_by_project()
            .map(|(project, _)| project.into())
            .collect()
    }

    /// The project that has the most decisions, among those whose folder is still there.
    fn largest_project(&self) -> Option<PathBuf> {
        self.records_by_project()
            .filter(|(project, _)| Path::new(project).is_dir())
            .max_by_key(|(_, records)| records.as_object().map(Map::len))
            .map(|(project, _)| project.into())
    }

    /// The review of every latest approval.
    pub(crate) fn latest_reviews(&self) -> Vec<Digest> {
        let mut reviews = Vec::new();
        let projects = self
            .records_by_project()
            .filter_map(|(_, records)| records.as_object());
        for stored in projects.flat_map(Map::values) {
            for subject in [Subject::Own, Subject::Repository] {
                let record = StoredDecision::of_subject(stored, subject).map(|it| it.record);
                if let Some(Record::Approved { review, .. }) = record {
                    reviews.extend(review);
                }
            }
        }
        reviews
    }
}

/// The store under its lock, with one project's records open for change.
pub(crate) struct Transaction {
    records: Map<String, Value>,
    /// The store as it was read.
    store: Store,
    /// The records of other projects that have changed.
    other_projects: BTreeMap<String, Map<String, Value>>,
    project: String,
    adds_approval: bool,
    /// For each server whose decision changes, whether it is a strict approval afterwards.
    is_strict: BTreeMap<ServerKey, bool>,
    context: Context,
    /// The store's file, behind any symlink.
    target: PathBuf,
    _lock: File,
}

fn lock(store_file: &Path) -> io::Result<File> {
    let lock = mcpgate_os::open_append(&store_file.with_extension("lock"))?;
    lock.lock()?;
    Ok(lock)
}

impl Transaction {
    pub(crate) fn begin(context: &Context, project: &Project) -> Result<Self, DecideError> {
        let Some(project_key) = project.root.to_str() else {
            return Err(DecideError::ProjectName(project.root.clone()));
        };
        let file = file(context);
        if project.controls(&file) {
            return Err(DecideError::StoreInProject(file));
        }
        let target = file.canonicalize().unwrap_or(file.clone());
        let lock = lock(&file).map_err(|error| DecideError::Write(target.clone(), error))?;
        let store = Store::read(context, Some(project), &mut Reader::default())?;
        let records = store.content["projects"][project_key].as_object();
        Ok(Self {
            records: records.cloned().unwrap_or_default(),
            store,
            other_projects: BTreeMap::new(),
            project: project_key.into(),
            adds_approval: false,
            is_strict: BTreeMap::new(),
            context: context.clone(),
            target,
            _lock: lock,
        })
    }

    pub(crate) fn decision(&self, name: &str, subject: Subject) -> Option<StoredDecision> {
        StoredDecision::of_subject(self.records.get(name)?, subject)
    }

    /// `history` is the digest of the file that lists the earlier approvals which stay.
    pub(crate) fn put(
        &mut self,
        name: &str,
        subject: Subject,
        record: Record,
        history: Option<Digest>,
    ) {
        self.adds_approval |= matches!(record, Record::Approved { .. });
        let key = ServerKey::in_project(Path::new(&self.project), name, subject);
        self.is_strict.insert(key, record.terms().is_some());
        let stored = record.stored_over(self.records.get(name), subject, history);
        self.records.insert(name.into(), stored);
    }

    pub(crate) fn forget_loose_approval_in(
        &mut self,
        other: &Project,
        name: &str,
        subject: Subject,
    ) {
        let decision = self.store.decision(&other.root, name, subject);
        if decision.is_some_and(|decision| decision.record.is_loose_approval()) {
            self.forget_approvals_in(other, Some(name), &[subject]);
        }
    }

    /// Removes another project's approvals of `name`, or all of them, and gives the names that had one.
    pub(crate) fn forget_approvals_in(
        &mut self,
        other: &Project,
        name: Option<&str>,
        subjects: &[Subject],
    ) -> Vec<String> {
        let mut forgotten = Vec::new();
        let Some(key) = other.root.to_str() else {
            return forgotten;
        };
        let stored = self.store.content["projects"][key].as_object();
        let records = self.other_projects.get(key).or(stored);
        let mut records = records.cloned().unwrap_or_default();
        for (stored_name, stored) in &mut records {
            for subject in subjects {
                if name.is_none_or(|name| name == stored_name)
                    && record::remove_approval(stored, *subject)
                {
                    forgotten.push(stored_name.clone());
                    let key = ServerKey::in_project(&other.root, stored_name, *subject);
                    self.is_strict.insert(key, false);
                }
            }
        }
        if !forgotten.is_empty() {
            records.retain(|_, stored| !stored.is_null());
            self.other_projects.insert(key.into(), records);
        }
        forgotten
    }

    /// Removes the decisions on `name`, or all of them, and gives the names that had one.
    pub(crate) fn forget(&mut self, name: Option<&str>) -> Vec<String> {
        let is_meant = |stored_name: &String| name.is_none_or(|name| name == stored_name);
        let forgotten: Vec<String> = self
            .records
            .keys()
            .filter(|name| is_meant(name))
            .cloned()
            .collect();
        self.records.retain(|name, _| !is_meant(name));
        for name in &forgotten {
            for subject in [Subject::Own, Subject::Repository] {
                let key = ServerKey::in_project(Path::new(&self.project), name, subject);
                self.is_strict.insert(key, false);
            }
        }
        forgotten
    }

    /// Removes the decision on one subject of `name`, and says whether there was one.
    pub(crate) fn forget_subject(&mut self, name: &str, subject: Subject) -> bool {
        let stored = self.records.get_mut(name);
        if !stored.is_some_and(|stored| record::remove(stored, subject)) {
            return false;
        }
        self.records.retain(|_, stored| !stored.is_null());
        let key = ServerKey::in_project(Path::new(&self.project), name, subject);
        self.is_strict.insert(key, false);
        true
    }

    /// Moves the decision on `name` to the digest `new`, if it is still pinned to `old`.
    pub(crate) fn replace_digest(&mut self, name: &str, old: Digest, new: Digest) {
        if let Some(stored) = self.records.get_mut(name)
            && stored["digest"] == old.to_string()
        {
            stored["digest"] = new.to_string().into();
        }
    }

    pub(crate) fn commit(self) -> Result<(), DecideError> {
        let mut content = self.store.content.clone();
        if let Some(projects) = content["projects"].as_object_mut() {
            let mut changed = self.other_projects;
            changed.insert(self.project, self.records);
            for (project, records) in changed {
                if records.is_empty() {
                    projects.shift_remove(&project);
                } else {
                    projects.insert(project, records.into());
                }
            }
        }
        if content == self.store.content {
            return Ok(());
        }
        let fits = |text: &str| text.len() as u64 <= MAX_FILE_BYTES;
        let mut text = format!("{content:#}\n");
        // Only approvals have to fit with indentation, which keeps its room for rejections.
        if !fits(&text) && !self.adds_approval {
            text = content.to_string();
        }
        if !fits(&text) {
            return Err(DecideError::StoreFull {
                file: self.target,
                largest_project: self.store.largest_project(),
            });
        }
        // A mark beside a loose approval holds the server, so one goes before the write and comes after it.
        for (key, _) in self.is_strict.iter().filter(|(_, is_strict)| !**is_strict) {
            mark::remove(key, &self.context)?;
        }
        mcpgate_os::write_atomically(&self.target, text.as_bytes(), Access::Private)
            .map_err(|error| DecideError::Write(self.target, error))?;
        for (key, _) in self.is_strict.iter().filter(|(_, is_strict)| **is_strict) {
            mark::set(key, &self.context)?;
        }
        Ok(())
    }
}
