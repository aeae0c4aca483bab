//! The protocol: frames, revisions, transports, child processes and OAuth.
//!
//! Messages stay JSON text, so unknown fields and big numbers pass unchanged. This layer decides
//! nothing, and knows neither the gate nor the broker. It runs on one thread, in a tokio `LocalSet`.
//!
//! This crate serves `mcpgate-host`, and is not a stable API.

mod back_off;
mod bad_frame;
mod channel;
mod connection;
mod error_object;
mod exchange;
mod failure;
pub mod frame;
mod handshake;
mod hangup;
mod headers;
mod http;
mod http_session;
mod last_process;
mod lines;
mod listener;
mod log_line;
pub mod oauth;
mod outbox;
mod output;
mod process;
mod request;
pub mod revision;
mod server_output;
mod slot;
mod task;
mod tls;

pub use back_off::BackOff;
pub use channel::SentRequest;
pub use connection::{ConnectOptions, Connection, Endpoint};
pub use error_object::ErrorObject;
pub use failure::{Denial, Failure, Reply};
pub use headers::{ParamHeader, ParamHeaderError};
pub use http::Remote;
pub use last_process::LastProcess;
pub use lines::Lines;
pub use listener::{ServerListener, StreamEvent};
pub use mcpgate_text::json;
pub use outbox::Outbox;
pub use output::command_output;
pub use request::{OnProgress, OutgoingRequest};
pub use slot::Slot;
pub use task::Task;
