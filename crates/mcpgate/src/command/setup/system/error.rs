//! Why a system-wide set-up stops.

use std::path::PathBuf;

use crate::error::CommandError;

#[derive(Debug, thiserror::Error)]
pub(super) enum SystemSetupError {
    #[error("--system needs a client, a policy or both\n  add the client's name, or --policy FILE")]
    NothingNamed,
    #[error(
        "nothing was written: --system needs root\n  run `{0}`, or add --dry-run to see the diff"
    )]
    NotRoot(String),
    #[error("{} is not there\n  check the path after --policy", .0.display())]
    NoPolicy(PathBuf),
    #[error("nothing was written: {} has no rules\n  add some, or leave --policy out", .0.display())]
    EmptyPolicy(PathBuf),
    #[error("nothing was written: {cause}\n  mend {}, and run the command again", file.display())]
    BadPolicy { file: PathBuf, cause: String },
    #[error("nothing was written: `modes` in {} and in {} have no mode in common\n  edit one of them", .0.display(), .1.display())]
    NoCommonMode(PathBuf, PathBuf),
    #[error("nothing was written: the link {} depends on {}, which is not root's alone\n  replace the link with a file of root's", file.display(), part.display())]
    LinksToUser { file: PathBuf, part: PathBuf },
    #[error("{} changed after the diff was made, and that change was kept\n  run the command again", .0.display())]
    ChangedMeanwhile(PathBuf),
}

impl From<SystemSetupError> for CommandError {
    fn from(error: SystemSetupError) -> Self {
        if matches!(error, SystemSetupError::NothingNamed) {
            Self::usage(error)
        } else {
            Self::problem(error)
        }
    }
}
