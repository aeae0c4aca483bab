//! The gateway, between a client and servers.

mod frames;
mod revocation;
mod tools;
