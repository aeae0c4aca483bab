//! The settings of VS Code, its forks and their remote servers.

use std::{
    fs,
    path::{Path, PathBuf},
};

use mcpgate_gate::{Client, Context, Reader};
use mcpgate_text::shell_word;
use serde_json::Value;

use super::script::wrapper_file;
use crate::{error::CommandResult, file_edit::draft::Draft};

const SETTINGS: &str = "settings.json";

/// Each desktop IDE's folder among the user's application settings.
const DESKTOP_FOLDERS: &[&str] = &[
    "Code",
    "Code - Insiders",
    "Code - OSS",
    "VSCodium",
    "Cursor",
    "Windsurf",
    "Kiro",
    "Antigravity",
];

/// Each remote server's data folder, under the home folder.
const SERVER_FOLDERS: &[&str] = &[
    ".vscode-server/data",
    ".vscode-server-insiders/data",
    ".vscodium-server/data",
    ".cursor-server/data",
    ".windsurf-server/data",
    ".local/share/code-server",
];

/// What an IDE's setting for a wrapper holds.
pub(crate) enum Wrapper {
    Unset,
    Ours,
    /// A script of the user's that names ours.
    CallsOurs,
    Other(String),
}

impl Wrapper {
    pub(crate) fn read(
        context: &Context,
        client: Client,
        settings: &Path,
        key: &str,
    ) -> CommandResult<Self> {
        let mut draft = Draft::read(settings)?;
        let ours = wrapper_file(context, client);
        Ok(Self::of(draft.value(&[key.into()])?, context, &ours))
    }

    fn of(value: Option<&Value>, context: &Context, ours: &Path) -> Self {
        match value {
            None | Some(Value::Null) => Self::Unset,
            Some(Value::String(program)) if program.is_empty() => Self::Unset,
            Some(Value::String(program)) if Path::new(program) == ours => Self::Ours,
            Some(Value::String(program)) if names(Path::new(program), context, ours) => {
                Self::CallsOurs
            }
            Some(Value::String(program)) => Self::Other(program.clone()),
            Some(other) => Self::Other(other.to_string()),
        }
    }
}

/// Whether a line of `script`, other than a comment, names `ours`, however it spells the home folder.
fn names(script: &Path, context: &Context, ours: &Path) -> bool {
    let ending = ours.strip_prefix(context.home()).unwrap_or(ours);
    let ending = ending.to_string_lossy();
    let Ok(Some(text)) = Reader::default().text(script) else {
        return false;
    };
    text.lines()
        .any(|line| !line.trim_start().starts_with('#') && line.contains(&*ending))
}

/// How to have the user's own wrapper go through ours.
pub(crate) fn chaining_advice(client: Client, ours: &Path) -> String {
    format!(
        "end that script with `exec {} \"$@\"`, or remove the setting and run `mcpgate setup {client} --launcher`",
        shell_word(&ours.to_string_lossy())
    )
}

/// The settings file of each IDE that this user has started, and of each profile that has its own.
pub(crate) fn settings_files(context: &Context) -> Vec<PathBuf> {
    let roots = [
        context.config_folder(),
        context.home().join("Library/Application Support"),
    ];
    let mut files = Vec::new();
    for root in roots {
        for name in DESKTOP_FOLDERS {
            let folder = root.join(name).join("User");
            if folder.is_dir() {
                files.push(folder.join(SETTINGS));
                files.extend(profile_settings(&folder));
            }
        }
    }
    for name in SERVER_FOLDERS {
        let folder = context.home().join(name);
        if folder.is_dir() {
            files.push(folder.join("Machine").join(SETTINGS));
        }
    }
    files
}

fn profile_settings(user_folder: &Path) -> Vec<PathBuf> {
    let profiles = fs::read_dir(user_folder.join("profiles"));
    let profiles = profiles.into_iter().flatten().flatten();
    let mut files: Vec<_> = profiles.map(|entry| entry.path().join(SETTINGS)).collect();
    files.retain(|file| file.is_file());
    files.sort();
    files
}

/// What to say of an extension that has no setting for a wrapper.
pub(crate) fn own_copy_warning(client: Client) -> String {
    format!(
        "the IDE extension of {client} starts its own copy, which bypasses the launcher: \
         use `mcpgate setup {client}` for it, or run `{client}` in the IDE's terminal"
    )
}
