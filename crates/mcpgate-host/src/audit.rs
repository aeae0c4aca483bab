//! The audit log: a line of JSON for each decision at the gate and each call. It never holds arguments.

mod call;
mod file;
mod filter;
mod project;
mod read;
mod search;
mod time;
mod words;
mod write;

pub(crate) use call::{CallEntry, Logged};
pub use file::log_file;
pub use filter::Filter;
pub use project::logged_project;
pub use read::Tail;
pub use search::{Position, Search, SearchError};
pub use time::{TimeError, parse_time};
pub use words::{decider, local_time};
pub(crate) use write::{AuditLog, AuditedClient, GateDecision, record_decision, record_decisions};
