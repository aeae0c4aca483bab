//! Every source of settings for one session of Claude Code.

use std::{
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
};

use mcpgate_files::{ReadError, Reader};
use serde_json::Value;

use super::{
    arguments::{self, Arity},
    checkout, files,
};
use crate::locations::Locations;

pub(super) const MANAGED_FOLDER: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode"
} else {
    "/etc/claude-code"
};

/// Whose settings they are. A later scope wins over an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scope {
    User,
    Project,
    Local,
    /// The user's `--settings`.
    Flag,
    Managed,
}

impl Scope {
    /// A clone can bring the local file too, so it counts as the repository's.
    pub(super) fn is_repository(self) -> bool {
        match self {
            Self::Project | Self::Local => true,
            Self::User | Self::Flag | Self::Managed => false,
        }
    }
}

pub(super) struct Source {
    pub(super) scope: Scope,
    /// It is `None` for JSON on the command line.
    pub(super) file: Option<PathBuf>,
    pub(super) settings: Value,
}

impl Source {
    /// Where `key` stands, in words.
    pub(super) fn origin(&self, key: &str) -> String {
        match &self.file {
            Some(file) => format!("`{key}` in {}", file.display()),
            None => format!("`{key}` in the settings on the command line"),
        }
    }
}

/// The sources, from the weakest to the strongest.
pub(super) struct Sources(pub(super) Vec<Source>);

/// The object in a JSON `file`, which is empty if the file is absent.
pub(super) fn read_json(file: &Path, reader: &mut Reader) -> Result<Value, ReadError> {
    let text = reader.text(file)?.unwrap_or_default();
    mcpgate_files::parse_settings(file, &text).map(Value::from)
}

/// The strings of a JSON list. Any other value has none.
pub(super) fn strings(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
}

fn from_file(scope: Scope, file: PathBuf, reader: &mut Reader) -> Result<Source, ReadError> {
    Ok(Source {
        scope,
        settings: read_json(&file, reader)?,
        file: Some(file),
    })
}

fn from_json(scope: Scope, flag: &str, json: &str) -> Result<Source, ReadError> {
    Ok(Source {
        scope,
        file: None,
        settings: mcpgate_files::parse(Path::new(flag), json)?.into(),
    })
}

fn from_flag(value: &str, cwd: &Path, reader: &mut Reader) -> Result<Source, ReadError> {
    if value.trim_start().starts_with('{') {
        return from_json(Scope::Flag, "--settings", value);
    }
    let file = cwd.join(value);
    if !reader.exists(&file) {
        return Err(ReadError::new(
            &file,
            "`--settings` names it, but it is not there",
        ));
    }
    from_file(Scope::Flag, file, reader)
}

fn managed_files(locations: &Locations, reader: &mut Reader) -> Vec<PathBuf> {
    let folder = Path::new(MANAGED_FOLDER);
    let drop_ins = folder.join("managed-settings.d");
    let mut found = Vec::new();
    if reader.is_folder(&drop_ins) {
        for entry in fs::read_dir(&drop_ins).into_iter().flatten().flatten() {
            let name = entry.file_name();
            let name = name.to_string_lossy();
            if name.ends_with(".json") && !name.starts_with('.') {
                found.push(entry.path());
            }
        }
    }
    found.sort();
    found.insert(0, folder.join("managed-settings.json"));
    // Claude Code keeps here what an organisation's server last sent it.
    found.push(files::user_folder(locations).join("remote-settings.json"));
    found
}

impl Sources {
    /// Reads the sources of a session with `args`. `repository` is the root of the one that it starts in.
    pub(super) fn read(
        locations: &Locations,
        repository: Option<&Path>,
        args: &[OsString],
        reader: &mut Reader,
    ) -> Result<Self, ReadError> {
        let chosen = arguments::values(args, "--setting-sources", Arity::One).pop();
        let is_chosen = |name: &str| {
            chosen
                .as_ref()
                .is_none_or(|list| list.split(',').any(|item| item.trim() == name))
        };
        let cwd = &locations.cwd;
        let mut sources = Vec::new();
        if is_chosen("user") {
            let file = files::settings_file(locations);
            sources.push(from_file(Scope::User, file, reader)?);
        }
        let shared = checkout::shared_settings(cwd);
        if is_chosen("project") && shared != files::settings_file(locations) {
            sources.push(from_file(Scope::Project, shared, reader)?);
        }
        if is_chosen("local") {
            for file in checkout::local_settings(cwd, repository.unwrap_or(cwd), reader) {
                sources.push(from_file(Scope::Local, file, reader)?);
            }
        }
        // Of several uses of either flag, Claude Code takes only the last.
        if let Some(value) = arguments::values(args, "--settings", Arity::One).pop() {
            sources.push(from_flag(&value, cwd, reader)?);
        }
        if let Some(json) = arguments::values(args, "--managed-settings", Arity::One).pop() {
            sources.push(from_json(Scope::Managed, "--managed-settings", &json)?);
        }
        for file in managed_files(locations, reader) {
            sources.push(from_file(Scope::Managed, file, reader)?);
        }
        Ok(Self(sources))
    }

    pub(super) fn of(&self, scope: Scope) -> impl Iterator<Item = &Source> {
        self.0.iter().filter(move |source| source.scope == scope)
    }

    /// The strongest source that sets `key`.
    pub(super) fn deciding(&self, key: &str) -> Option<&Source> {
        self.0
            .iter()
            .rfind(|source| !source.settings[key].is_null())
    }

    /// The administrator's source that switches `key` on.
    pub(super) fn managed_switch(&self, key: &str) -> Option<&Source> {
        self.of(Scope::Managed)
            .find(|source| source.settings[key] == true)
    }

    /// The sources that count while the repository's active items are off.
    pub(super) fn without_repository(mut self) -> Self {
        self.0.retain(|source| !source.scope.is_repository());
        self
    }
}
