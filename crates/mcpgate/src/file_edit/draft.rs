//! The edits to one file, held in memory until the user has seen their diff.

use std::path::{Path, PathBuf};

use mcpgate_files::Reader;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::edit::{self, Edit, EditAction};
use crate::error::CommandResult;

/// A file's text before and after. It is `None` where there is no file.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct FileChange {
    pub(crate) file: PathBuf,
    pub(crate) before: Option<String>,
    pub(crate) after: Option<String>,
}

impl FileChange {
    pub(crate) fn reversed(self) -> Self {
        Self {
            file: self.file,
            before: self.after,
            after: self.before,
        }
    }
}

pub(crate) struct Draft {
    /// Its `after` lacks the edits in `parsed`.
    change: FileChange,
    parsed: Option<ParsedText>,
}

/// A text's content, which every edit updates, so that no edit has to parse the text again.
struct ParsedText {
    original: Value,
    content: Value,
    edits: Vec<Edit>,
}

impl Draft {
    pub(crate) fn read(file: &Path) -> CommandResult<Self> {
        Ok(Self::of_text(file, Reader::default().text(file)?))
    }

    /// A draft of `file` as if it held `text`.
    pub(crate) fn of_text(file: &Path, text: Option<String>) -> Self {
        Self {
            change: FileChange {
                file: file.into(),
                before: text.clone(),
                after: text,
            },
            parsed: None,
        }
    }

    pub(crate) fn file(&self) -> &Path {
        &self.change.file
    }

    /// The file's text with the edits so far.
    pub(crate) fn text(&mut self) -> CommandResult<&mut Option<String>> {
        if let Some(parsed) = self.parsed.take()
            && parsed.content != parsed.original
        {
            let text = self.change.after.as_deref().unwrap_or_default();
            self.change.after = Some(edit::apply(&self.change.file, text, &parsed.edits)?);
        }
        Ok(&mut self.change.after)
    }

    pub(crate) fn finish(mut self) -> CommandResult<FileChange> {
        self.text()?;
        Ok(self.change)
    }

    fn parsed(&mut self) -> CommandResult<&mut ParsedText> {
        let parsed = match self.parsed.take() {
            Some(parsed) => parsed,
            None => {
                let text = self.change.after.as_deref().unwrap_or_default();
                let content = Value::from(mcpgate_files::parse_settings(&self.change.file, text)?);
                ParsedText {
                    original: content.clone(),
                    content,
                    edits: Vec::new(),
                }
            }
        };
        Ok(self.parsed.insert(parsed))
    }

    pub(crate) fn value(&mut self, path: &[String]) -> CommandResult<Option<&Value>> {
        let content = &self.parsed()?.content;
        Ok(path.iter().try_fold(content, |value, key| value.get(key)))
    }

    /// Where `item` is in the list at `path`.
    pub(crate) fn position(
        &mut self,
        path: &[String],
        item: &Value,
    ) -> CommandResult<Option<usize>> {
        let items = self.value(path)?.and_then(Value::as_array);
        Ok(items.and_then(|items| items.iter().position(|listed| listed == item)))
    }

    /// Gives a key a value, or removes the key.
    pub(crate) fn set(&mut self, path: &[String], value: Option<&Value>) -> CommandResult {
        let is_present = self.value(path)?.is_some();
        let action = match value {
            Some(value) if is_present => EditAction::Replace(value.clone()),
            Some(value) => EditAction::Add(value.clone()),
            None if is_present => EditAction::Remove,
            None => return Ok(()),
        };
        self.edit(path, action)
    }

    /// Adds `item` to the list at `path`, unless it is there.
    pub(crate) fn push(&mut self, path: &[String], item: &Value) -> CommandResult {
        match self.position(path, item)? {
            Some(_) => Ok(()),
            None => self.edit(path, EditAction::Push(item.clone())),
        }
    }

    /// Removes `item` from the list at `path`, if it is there.
    pub(crate) fn pull(&mut self, path: &[String], item: &Value) -> CommandResult {
        match self.position(path, item)? {
            Some(index) => self.edit(path, EditAction::Pull(index)),
            None => Ok(()),
        }
    }

    /// Reverses the order of the keys that were added to one object one after another.
    pub(crate) fn reverse_additions(&mut self) {
        let Some(parsed) = &mut self.parsed else {
            return;
        };
        let are_neighbours = |one: &Edit, next: &Edit| {
            parent_of_added(one).is_some() && parent_of_added(one) == parent_of_added(next)
        };
        for additions in parsed.edits.chunk_by_mut(are_neighbours) {
            additions.reverse();
        }
    }

    fn edit(&mut self, path: &[String], action: EditAction) -> CommandResult {
        let parsed = self.parsed()?;
        let edit = Edit {
            path: path.to_vec(),
            action,
        };
        edit_content(&mut parsed.content, &edit);
        parsed.edits.push(edit);
        Ok(())
    }
}

fn parent_of_added(edit: &Edit) -> Option<&[String]> {
    let (_key, parents) = edit.path.split_last()?;
    matches!(edit.action, EditAction::Add(_)).then_some(parents)
}

fn edit_content(content: &mut Value, edit: &Edit) {
    let Some((key, parents)) = edit.path.split_last() else {
        return;
    };
    let mut parent = content;
    for name in parents {
        parent = &mut parent[name];
        if !parent.is_object() {
            *parent = Map::new().into();
        }
    }
    match &edit.action {
        EditAction::Add(value) | EditAction::Replace(value) => parent[key] = value.clone(),
        EditAction::Remove => {
            if let Some(members) = parent.as_object_mut() {
                members.swap_remove(key);
            }
        }
        EditAction::Push(item) => match parent[key].as_array_mut() {
            Some(items) => items.push(item.clone()),
            None => parent[key] = vec![item.clone()].into(),
        },
        EditAction::Pull(index) => {
            if let Some(items) = parent[key].as_array_mut() {
                items.remove(*index);
            }
        }
    }
}
