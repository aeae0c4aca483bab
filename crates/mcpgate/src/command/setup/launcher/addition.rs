//! What the launcher's set-up adds to one file, and how to take it out of a file that was edited since.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    error::CommandResult,
    file_edit::draft::{Draft, FileChange},
};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Addition {
    /// The whole text of a file that can be run.
    Program(String),
    /// The whole text of a file that a shell reads.
    Script(String),
    /// The last line of one of the user's start-up files.
    Line(String),
    /// One of an IDE's settings.
    Setting { key: String, value: Value },
}

impl Addition {
    /// `text`, which lacks the addition, with it.
    pub(super) fn add_to(
        &self,
        file: &Path,
        text: Option<String>,
    ) -> CommandResult<Option<String>> {
        match self {
            Self::Program(whole) | Self::Script(whole) => Ok(Some(whole.clone())),
            Self::Line(line) => {
                let mut text = text.unwrap_or_default();
                if !text.is_empty() && !text.ends_with('\n') {
                    text.push('\n');
                }
                Ok(Some(format!("{text}{line}\n")))
            }
            Self::Setting { key, value } => {
                let mut draft = Draft::of_text(file, text);
                draft.set(std::slice::from_ref(key), Some(value))?;
                Ok(draft.finish()?.after)
            }
        }
    }

    /// `text` without the addition. Whatever else it holds is the user's, and stays.
    pub(super) fn remove_from(
        &self,
        file: &Path,
        text: Option<String>,
    ) -> CommandResult<Option<String>> {
        match self {
            Self::Program(_) | Self::Script(_) => Ok(None),
            Self::Line(ours) => Ok(text.map(|text| {
                let lines = text.split_inclusive('\n');
                lines.filter(|line| line.trim_end() != ours).collect()
            })),
            Self::Setting { key, value } => {
                let path = std::slice::from_ref(key);
                let mut draft = Draft::of_text(file, text);
                if draft.value(path)? == Some(value) {
                    draft.set(path, None)?;
                }
                Ok(draft.finish()?.after)
            }
        }
    }

    /// What the diff shows of `change`. A start-up file's other lines are left out, since they can hold secrets.
    pub(super) fn shown(&self, change: &FileChange) -> FileChange {
        let Self::Line(line) = self else {
            return change.clone();
        };
        let added = FileChange {
            file: change.file.clone(),
            before: None,
            after: Some(line.clone()),
        };
        let mut lines_after = change.after.as_deref().unwrap_or_default().lines();
        if lines_after.any(|after| after == line) {
            added
        } else {
            added.reversed()
        }
    }

    /// What to do by hand to a file that cannot be written.
    pub(super) fn advice(&self) -> String {
        match self {
            Self::Program(_) | Self::Script(_) => "mend that, and run the command again".into(),
            Self::Line(line) => format!("add this as its last line yourself: {line}"),
            Self::Setting { key, value } => format!("add this to it yourself: \"{key}\": {value}"),
        }
    }
}
