//! The record of the launchers' set-up, from which `--undo` gives back the very bytes.
//!
//! All clients share it, as they share the lines in the start-up files. It is written before the files are.
//! Taking out an addition that was never made changes nothing, so a killed run needs no settling.

use std::path::{Path, PathBuf};

use mcpgate_gate::{Context, Reader};
use mcpgate_os::Access;
use serde::{Deserialize, Serialize};

use super::addition::Addition;
use crate::{
    command::setup::error::SetupError,
    file_edit::{
        draft::FileChange,
        replacement::{link_target, remove_if_present},
    },
    launchers::beside_launchers,
};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct LauncherRecord {
    pub(super) files: Vec<RecordedFile>,
    /// The folders that were made for those files.
    pub(super) folders: Vec<PathBuf>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct RecordedFile {
    /// The client that the addition is for. Without one it serves every launcher.
    pub(super) client: Option<String>,
    pub(super) addition: Addition,
    /// The file without the addition, and with it.
    pub(super) texts: FileChange,
}

impl LauncherRecord {
    pub(super) fn file(context: &Context) -> PathBuf {
        beside_launchers(context, "launchers.json")
    }

    pub(super) fn read(context: &Context) -> Result<Self, SetupError> {
        let file = Self::file(context);
        match Reader::default().text(&file) {
            Ok(None) => Ok(Self::default()),
            Ok(Some(text)) => {
                serde_json::from_str(&text).map_err(|_| SetupError::UnusableRecord(file))
            }
            Err(_) => Err(SetupError::UnusableRecord(file)),
        }
    }

    /// Stores the record, or removes it if it names no file.
    pub(super) fn write(&self, context: &Context) -> Result<(), SetupError> {
        let file = Self::file(context);
        let write = || {
            if self.files.is_empty() {
                return remove_if_present(&file);
            }
            mcpgate_os::write_atomically(&file, &serde_json::to_vec(self)?, Access::Private)
        };
        write().map_err(|error| SetupError::Unwritable(file, error))
    }

    /// Where `file` is in the record, under any of its names.
    pub(super) fn position(&self, file: &Path) -> Option<usize> {
        let target = link_target(file);
        let mut files = self.files.iter();
        files.position(|recorded| link_target(&recorded.texts.file) == target)
    }

    /// Notes the folders that writing `file` will make.
    pub(super) fn add_folders_of(&mut self, file: &Path) {
        for folder in link_target(file).ancestors().skip(1) {
            if !folder.exists() && !self.folders.iter().any(|known| known == folder) {
                self.folders.push(folder.into());
            }
        }
    }
}
