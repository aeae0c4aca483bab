//! Reading config files: bounded reads, their syntax, and a record that says when any of them changes.
//!
//! This crate is internal to mcpgate, and may change in any release.

mod digests;
mod error;
mod extracts;
mod members;
mod nesting;
mod reader;
mod saves;
mod surrogates;
mod syntax;
mod text_file;
mod yaml;

pub use error::{MAX_DEPTH, Position, ReadCause, ReadError};
pub use members::{Member, parse_members};
pub use nesting::replace_deep_values;
pub use reader::{Inputs, Reader};
pub use saves::Saves;
pub use surrogates::replace_lone_surrogates;
pub use syntax::{BOM, OPTIONS, is_about_mcp, is_about_servers, parse, parse_settings};
pub use text_file::MAX_FILE_BYTES;
pub use yaml::parse_yaml;
