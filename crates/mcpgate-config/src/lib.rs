//! MCP config: the four layers and their imports, read into definitions that know each key's file.
//!
//! [`Config::load`] reads everything through one [`Reader`], whose record of [`Inputs`] later says
//! whether any of it changed. [`Document`] edits a file and keeps its comments.
//!
//! Of this crate, only what `mcpgate-gate` re-exports is a stable API.

mod client;
mod context;
mod definition;
mod edit;
mod expand;
mod fragment;
mod imports;
mod load;
mod normalise;
mod permissions;
mod problem;
mod project;
mod reader;
mod settings;
mod shape;
mod syntax;

pub use client::Client;
pub use context::{Context, ContextError, Environment};
pub use definition::{Definition, Key, Lifecycle, Transport};
pub use edit::{Document, EditError};
pub use expand::{ExpandError, Expanded, Expander};
pub use fragment::{Author, Entry, Fragment, Origin, Scope, Source};
pub use imports::{ImportKind, UNSERVED_FILES, repository_files, switches_off};
pub use load::{Config, Layer, read_carried};
pub use normalise::normalise;
pub use permissions::without_permissions;
pub use problem::{Problem, ProblemKind};
pub use project::Project;
pub use reader::{Inputs, MAX_FILE_BYTES, ReadError, Reader};
pub use settings::{DirectTools, Settings, ToolPrefix};
pub use syntax::{MAX_DEPTH, parse};
