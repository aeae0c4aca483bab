//! The gateway, between a client and servers.

mod eras;
mod features;
mod frames;
mod http;
mod revocation;
mod supervision;
mod tools;
