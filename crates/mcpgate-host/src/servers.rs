//! The servers: starting them, knowing what they offer, and sending them requests.
//!
//! This part reaches the client and the parts above it only through the traits in `owner`.

mod backend;
mod cache;
mod catalogue;
mod connection;
mod context;
mod echo;
mod failure;
mod fetch;
mod greeting;
mod inventory;
mod last_check;
mod launch;
mod list;
mod listener;
mod listening;
mod listing;
mod log_file;
mod notes;
mod outage;
mod owner;
mod pinning;
mod pruning;
mod questions;
mod records;
mod registry;
mod restart;
mod secrets;
mod server_log;
mod settings;
mod staleness;
mod strict;
mod subscriptions;
mod supervisor;
mod upstream;

pub(crate) use backend::{Backend, Queued};
pub(crate) use cache::ServerCache;
pub(crate) use catalogue::{Catalogue, List, Tool};
pub(crate) use connection::{Passthrough, Query, ServerConnection};
pub(crate) use context::ServerContext;
pub(crate) use greeting::Greeting;
pub(crate) use inventory::Inventory;
pub(crate) use last_check::{ClearedCall, last_check};
pub use log_file::{LogLine, LogReader, LogSource};
pub(crate) use owner::{Requester, ServerEvent, ServerOwner};
pub use records::{FailureStage, ServerFailure, ServerRecords};
pub(crate) use registry::Servers;
pub use restart::{RestartOutcome, restart_in_gateways};
pub(crate) use secrets::Secrets;
