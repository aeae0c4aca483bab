//! A temporary home and repository, and the peers that the tests put around the binary.

pub(crate) mod git;
mod process;
pub(crate) mod saving;
mod session;
mod site;
pub(crate) mod streaming;
mod world;

pub(crate) use process::{LineReader, Peer, Ran, TIMEOUT, bytes_read, eventually, is_alive};
pub(crate) use session::{Era, Session, refusal, text};
pub(crate) use site::{Site, redirect_after_sign_in};
pub(crate) use world::{BINARY, GLOBAL, STORE, World, mock_server};
