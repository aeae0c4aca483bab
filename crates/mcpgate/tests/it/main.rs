//! Black-box tests of the `mcpgate` binary, filed by feature.
#![expect(
    clippy::unwrap_used,
    clippy::panic,
    reason = "the support code fails a test by panicking"
)]

mod broker;
mod clients;
mod demo;
mod gate;
mod gateway;
mod grants;
mod help;
mod released;
mod structure;
mod support;
