//! A revision of the clone, read without obeying anything in it.

mod copy;
mod error;
mod git;
mod git_folder;
mod tree;

pub(super) use copy::BaseCopy;
pub use error::BaseError;
