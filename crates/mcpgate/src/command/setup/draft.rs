//! Edits to several files, held as text until the user has seen their diff.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use mcpgate_config::{Document, EditError, ReadError, Reader};
use mcpgate_os::Access;
use mcpgate_text::{hide_tokens, names_a_secret};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use similar::{ChangeTag, TextDiff};
use toml_edit::{DocumentMut, Item, Table};

use crate::{
    client::codex::toml,
    exit::{Exit, Outcome},
    out::{BAD, BOLD, DIM, GOOD, Out},
};

/// A file's text, or `None` where there is no file.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Change {
    pub(super) file: PathBuf,
    pub(super) before: Option<String>,
    pub(super) after: Option<String>,
}

/// The files in the order in which they were first touched, which is the order in which they are written.
#[derive(Default)]
pub(super) struct Draft(Vec<Change>);

/// A line with what follows each name of a credential masked.
fn masked(line: &str) -> String {
    let mut is_secret = false;
    let parts = line.split('"').enumerate().map(|(index, part)| {
        let hides = index % 2 == 1 && is_secret && !part.contains("${");
        if part.contains(|c: char| c.is_alphanumeric()) {
            is_secret = !hides && names_a_secret(part.rsplit([',', '{']).next().unwrap_or(part));
        }
        if hides { "*****" } else { part }
    });
    hide_tokens(&parts.collect::<Vec<_>>().join("\""), "*****").into()
}

impl Draft {
    pub(super) fn text(&mut self, file: &Path) -> Outcome<&mut Option<String>> {
        let index = self.0.iter().position(|change| change.file == file).unwrap_or(self.0.len());
        if index == self.0.len() {
            let before = Reader::default().text(file).map_err(EditError::from)?;
            self.0.push(Change { file: file.into(), after: before.clone(), before });
        }
        Ok(&mut self.0[index].after)
    }

    pub(super) fn value(&mut self, file: &Path, path: &[String]) -> Outcome<Option<Value>> {
        let content = Value::from(
            mcpgate_config::parse(file, self.text(file)?.as_deref().unwrap_or_default())
                .map_err(EditError::from)?,
        );
        Ok(path.iter().try_fold(&content, |value, key| value.get(key)).cloned())
    }

    fn document(&mut self, file: &Path) -> Outcome<Document> {
        Ok(Document::from_text(file, self.text(file)?.clone().unwrap_or_default())?)
    }

    /// The keys under which one of our layers keeps its servers.
    pub(super) fn container(&mut self, file: &Path) -> Outcome<&'static [&'static str]> {
        Ok(self.document(file)?.container(""))
    }

    pub(super) fn edit_json(&mut self, file: &Path, edit: impl FnOnce(&mut Document)) -> Outcome {
        let mut document = self.document(file)?;
        edit(&mut document);
        *self.text(file)? = Some(document.text());
        Ok(())
    }

    /// Sets or removes a server's entry.
    pub(super) fn set(&mut self, file: &Path, path: &[String], value: Option<&Value>) -> Outcome {
        let ([container, name], true) = (path, file.extension().is_some_and(|extension| extension == "toml"))
        else {
            return self.edit_json(file, |document| match value {
                Some(value) => document.set(path, value),
                None => document.remove(path),
            });
        };
        let text = self.text(file)?.get_or_insert_default();
        let unusable = |why: String| Exit::from(EditError::from(ReadError::new(file, why)));
        let mut document: DocumentMut =
            text.parse().map_err(|error: toml_edit::TomlError| unusable(error.message().into()))?;
        let mut implicit = Table::new();
        implicit.set_implicit(true);
        let servers = document
            .entry(container)
            .or_insert(implicit.into())
            .as_table_like_mut()
            .ok_or_else(|| unusable(format!("`{container}` is not a table")))?;
        let removed = match value.map(|value| Item::from(toml(value))) {
            Some(entry) => {
                servers.insert(name, entry.into_table().map_or_else(|other| other, Item::Table)).and(None)
            }
            None => servers.remove(name),
        };
        // The comments above a table belong to it, and would go with it.
        let comments = removed
            .as_ref()
            .and_then(|old| old.as_table()?.decor().prefix()?.as_str())
            .filter(|above| above.contains('#'));
        let trailing =
            format!("{}{}", document.trailing().as_str().unwrap_or_default(), comments.unwrap_or_default());
        document.set_trailing(trailing);
        let lines = document.to_string();
        *text = if text.contains("\r\n") { lines.replace("\r\n", "\n").replace('\n', "\r\n") } else { lines };
        Ok(())
    }

    pub(super) fn changes(&self) -> Vec<Change> {
        self.0.iter().filter(|change| change.before != change.after).cloned().collect()
    }

    pub(super) fn show(&self, out: &mut Out) -> io::Result<()> {
        for Change { file, before, after } in self.changes() {
            out.styled(BOLD, file.to_string_lossy())?;
            let diff = TextDiff::from_lines(
                before.as_deref().unwrap_or_default(),
                after.as_deref().unwrap_or_default(),
            );
            for change in diff.grouped_ops(1).iter().flatten().flat_map(|step| diff.iter_changes(step)) {
                let (style, sign) = match change.tag() {
                    ChangeTag::Insert => (GOOD, '+'),
                    ChangeTag::Delete => (BAD, '-'),
                    ChangeTag::Equal => (DIM, ' '),
                };
                out.styled(style, format!("{sign} {}", masked(change.value().trim_end())))?;
            }
            out.line("")?;
        }
        Ok(())
    }

    /// Writes every file, through symlinks, unless one has changed since it was read.
    pub(super) fn write(&self) -> Outcome {
        let changes = self.changes();
        if let Some(raced) = changes
            .iter()
            .find(|change| Reader::default().text(&change.file).ok().as_ref() != Some(&change.before))
        {
            return Err(Exit::Problem(format!(
                "{} changed meanwhile, so nothing was written\n  close the client, and run the command again",
                raced.file.display()
            )));
        }
        for Change { file, after, .. } in changes {
            let target = file.canonicalize().unwrap_or(file.clone());
            // Credentials may have moved here from a file that only the user could read.
            let written = after.map_or_else(
                || fs::remove_file(&target),
                |text| mcpgate_os::write_atomically(&target, text.as_bytes(), Access::Private),
            );
            written.map_err(|error| EditError::Write(file, error))?;
        }
        Ok(())
    }
}
