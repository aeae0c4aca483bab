//! Why the administrator's file cannot be used.

use std::path::{Path, PathBuf};

use mcpgate_config::ReadError;
use mcpgate_text::shell_word;

/// Why the administrator's file cannot be used. While it cannot, no server starts.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AdminError {
    /// The file, or a folder or link on the way to it, is not root's.
    #[error("the administrator's policy {} is not believed, because root does not own {}", .file.display(), .path.display())]
    NotRoots {
        /// The administrator's file.
        file: PathBuf,
        /// What has the wrong owner.
        path: PathBuf,
    },
    /// Others can write the file, or a folder on the way to it.
    #[error("the administrator's policy {} is not believed, because others can write {}", .file.display(), .path.display())]
    Writable {
        /// The administrator's file.
        file: PathBuf,
        /// What has the wrong mode.
        path: PathBuf,
    },
    /// It cannot be read or understood.
    #[error("the administrator's policy cannot be used: {0}")]
    Unreadable(#[from] ReadError),
}

impl AdminError {
    /// The administrator's file.
    pub fn file(&self) -> &Path {
        match self {
            Self::NotRoots { file, .. } | Self::Writable { file, .. } => file,
            Self::Unreadable(error) => &error.file,
        }
    }

    /// What to do about it.
    pub fn remedy(&self) -> String {
        let run = |command: &str, path: &Path| {
            let path = path.to_string_lossy();
            format!(
                "have your administrator check the file and run `sudo {command} {}`",
                shell_word(&path)
            )
        };
        match self {
            Self::NotRoots { path, .. } => run("chown -h root", path),
            Self::Writable { path, .. } => run("chmod go-w", path),
            Self::Unreadable(error) => format!(
                "have your administrator mend {}, which every user must be able to read",
                error.file.display()
            ),
        }
    }
}

/// What is wrong with one key of the file.
#[derive(Debug, thiserror::Error)]
pub(super) enum KeyFault {
    #[error(
        "`{0}` is no key of the administrator's; those are `deny`, `ask`, `modes`, `strict`, `approved` and `banned`"
    )]
    Unknown(String),
    #[error("`strict` must be true or false")]
    Strict,
    #[error("`{0}` must be a list")]
    NotAList(&'static str),
    #[error(
        "in `approved`, {0} is neither \"sha256:…\" with 64 hex digits nor {{ digest = \"sha256:…\", project = \"…\" }}"
    )]
    Approved(String),
    #[error("in `approved`, the project {0} must start with / or ~/, and have no `..`")]
    Project(String),
    #[error(
        "in `banned`, {0} names no command, package or host; write a name, or one of {{ command = \"…\" }}, {{ package = \"…\" }} and {{ host = \"…\" }}"
    )]
    Banned(String),
}
