//! The gateway, between a client and servers.

mod call_order;
mod catalogues;
mod eras;
mod failed_servers;
mod features;
mod first_session;
mod frames;
mod http;
mod http_failures;
mod listening;
mod oauth;
mod one_server;
mod rest;
mod restart;
mod revocation;
mod saves;
mod server_bytes;
mod server_logs;
mod starts;
mod strict;
mod supervision;
mod tool_pins;
mod tools;
mod url_elicitation;
