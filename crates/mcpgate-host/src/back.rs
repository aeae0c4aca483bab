//! The side that faces the servers: starting them, knowing their tools, and sending them calls.

pub(crate) mod backend;
pub(crate) mod catalogue;
pub(crate) mod dispatch;
mod errand;
pub(crate) mod health;
mod hearing;
mod questions;
mod refetch;
pub mod sign_in;
mod subscribe;
mod supervise;
