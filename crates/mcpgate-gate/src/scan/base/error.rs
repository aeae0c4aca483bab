//! Why a revision cannot be read.

use std::{
    io,
    path::{Path, PathBuf},
};

use mcpgate_config::ContextError;
use mcpgate_text::shell_word;

/// A git command for the checkout at `folder`, which works wherever it is pasted.
pub(super) fn git_in(folder: &Path, arguments: &str) -> String {
    format!(
        "git -C {} {arguments}",
        shell_word(&folder.to_string_lossy())
    )
}

/// Why a clone cannot be compared with a revision. The second line of its text says what to do.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BaseError {
    /// The folder cannot be scanned at all.
    #[error(transparent)]
    Context(#[from] ContextError),
    /// The folder is in no checkout.
    #[error("{} is not in a git repository, so it has no revision to compare with\n  run `mcpgate scan` without --base", .0.display())]
    NoRepository(PathBuf),
    /// No git but the clone's own is on `PATH`.
    #[error(
        "there is no git on PATH, outside the repository, to read the revision with\n  install git, or run `mcpgate scan` without --base"
    )]
    NoGit,
    /// The name is not that of a commit in this clone.
    #[error("{revision:?} names no commit in {}\n  {remedy}", .checkout.display())]
    UnknownRevision {
        /// The name.
        revision: String,
        /// The checkout in which it was looked for.
        checkout: PathBuf,
        /// What to do.
        remedy: String,
    },
    /// The clone lacks a part of the revision.
    #[error("the clone lacks {what}, as a partial clone does\n  fetch it with `{}`", git_in(.checkout, "fetch --refetch --no-filter"))]
    Incomplete {
        /// The part.
        what: String,
        /// The checkout.
        checkout: PathBuf,
    },
    /// The clone borrows objects from something that is not a repository's.
    #[error("{} names a place that is not a repository's folder of objects\n  remove that line, or scan a fresh clone", .0.display())]
    OddAlternate(PathBuf),
    /// The revision is past a limit.
    #[error("the revision has more than the limit of {0}\n  run `mcpgate scan` without --base")]
    TooLarge(&'static str),
    /// Git or the temporary folder failed.
    #[error(
        "cannot read the revision: {0}\n  check that git works and that the temporary folder has room"
    )]
    Io(#[from] io::Error),
}
