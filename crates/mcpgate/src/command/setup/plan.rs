//! Turning the edits of a set-up into the steps that are still to do.

use std::path::Path;

use mcpgate_clients::{SetupEdit, is_ours};
use serde_json::{Value, json};

use super::{
    error::SetupError,
    step::{Fit, Step, writing_rank},
};
use crate::{
    error::CommandResult,
    file_edit::draft::{Draft, FileChange},
};

/// The steps that are still to do, already applied to drafts. An edit that changes nothing makes no step.
#[derive(Default)]
pub(super) struct Plan {
    drafts: Vec<Draft>,
    steps: Vec<Step>,
}

/// The steps for one file, and the text that they give.
pub(super) struct PlannedFile {
    pub(super) steps: Vec<Step>,
    pub(super) change: FileChange,
}

impl PlannedFile {
    /// The same steps, on what the file holds now.
    pub(super) fn refreshed(self) -> CommandResult<Self> {
        let mut draft = Draft::read(&self.change.file)?;
        let mut steps = Vec::new();
        for step in self.steps {
            match step.fit(&mut draft)? {
                Fit::Applies => {
                    step.apply(&mut draft)?;
                    steps.push(step);
                }
                Fit::AlreadyDone => {}
                Fit::Conflicts => return Err(SetupError::ChangedMeanwhile(self.change.file).into()),
            }
        }
        let change = draft.finish()?;
        Ok(Self { steps, change })
    }
}

fn owned(path: &[&str]) -> Vec<String> {
    path.iter().map(|key| key.to_string()).collect()
}

impl Plan {
    /// The draft of `file`. The first call reads it.
    pub(super) fn draft(&mut self, file: &Path) -> CommandResult<&mut Draft> {
        let index = match self.drafts.iter().position(|draft| draft.file() == file) {
            Some(index) => index,
            None => {
                self.drafts.push(Draft::read(file)?);
                self.drafts.len() - 1
            }
        };
        Ok(&mut self.drafts[index])
    }

    pub(super) fn value(&mut self, file: &Path, path: &[&str]) -> CommandResult<Option<&Value>> {
        self.draft(file)?.value(&owned(path))
    }

    pub(super) fn add(&mut self, edit: SetupEdit) -> CommandResult {
        match edit {
            SetupEdit::Set { file, path, value } => self.set(&file, &path, value),
            SetupEdit::SetServer { table, name, value } => {
                self.set(&table.file, &[table.key, &name], value)
            }
            SetupEdit::Push { file, path, item } => self.push(&file, &path, item),
            SetupEdit::Create { file, text } => self.create(&file, text),
        }
    }

    pub(super) fn create(&mut self, file: &Path, text: String) -> CommandResult {
        let before = self.draft(file)?.text()?.clone();
        if before.as_ref() == Some(&text) {
            return Ok(());
        }
        self.apply(Step::Create {
            file: file.into(),
            text,
            before,
        })
    }

    pub(super) fn set(&mut self, file: &Path, path: &[&str], value: Value) -> CommandResult {
        self.make_parents(file, path)?;
        self.change(file, path, Some(value))
    }

    pub(super) fn remove(&mut self, file: &Path, path: &[&str]) -> CommandResult {
        self.change(file, path, None)
    }

    pub(super) fn push(&mut self, file: &Path, path: &[&str], item: Value) -> CommandResult {
        self.make_parents(file, path)?;
        let (is_listed, stale) = match self.value(file, path)? {
            Some(Value::Array(items)) => (items.contains(&item), stale_hooks(items, &item)),
            None | Some(Value::Null) => {
                self.change(file, path, Some(json!([])))?;
                (false, Vec::new())
            }
            Some(_) => return Err(wrong_type(file, path, "a list").into()),
        };
        for item in stale {
            self.apply(Step::Pull {
                file: file.into(),
                path: owned(path),
                item,
            })?;
        }
        if is_listed {
            return Ok(());
        }
        self.apply(Step::Push {
            file: file.into(),
            path: owned(path),
            item,
        })
    }

    /// The files that change, in the order in which they are to be written.
    pub(super) fn finish(mut self, policy_file: &Path) -> CommandResult<Vec<PlannedFile>> {
        let mut files = Vec::new();
        for draft in self.drafts {
            let change = draft.finish()?;
            let is_its_step = |step: &mut Step| step.file() == change.file;
            let steps = self.steps.extract_if(.., is_its_step).collect();
            if change.before != change.after {
                files.push(PlannedFile { steps, change });
            }
        }
        files.sort_by_key(|file| writing_rank(&file.steps, policy_file));
        Ok(files)
    }

    /// Each missing object is a step of its own, so that undoing leaves no empty one behind.
    fn make_parents(&mut self, file: &Path, path: &[&str]) -> CommandResult {
        for depth in 1..path.len() {
            let parent = &path[..depth];
            match self.value(file, parent)? {
                Some(Value::Object(_)) => {}
                None | Some(Value::Null) => self.change(file, parent, Some(json!({})))?,
                Some(_) => return Err(wrong_type(file, parent, "an object").into()),
            }
        }
        Ok(())
    }

    fn change(&mut self, file: &Path, path: &[&str], after: Option<Value>) -> CommandResult {
        let before = self.value(file, path)?.cloned();
        if before == after {
            return Ok(());
        }
        self.apply(Step::Set {
            file: file.into(),
            path: owned(path),
            before,
            after,
        })
    }

    fn apply(&mut self, step: Step) -> CommandResult {
        step.apply(self.draft(step.file())?)?;
        self.steps.push(step);
        Ok(())
    }
}

/// If `item` is our hook, the hooks in `items` from when the binary was somewhere else.
fn stale_hooks(items: &[Value], item: &Value) -> Vec<Value> {
    if !is_ours(item) {
        return Vec::new();
    }
    let stale = items.iter().filter(|old| is_ours(old) && *old != item);
    stale.cloned().collect()
}

fn wrong_type(file: &Path, path: &[&str], expected: &'static str) -> SetupError {
    SetupError::WrongType {
        file: file.into(),
        key: path.join("."),
        expected,
    }
}
