//! A client that times its calls to an echo tool.

use std::process::Command;

use serde_json::json;

use super::table::{median, micros};
use crate::{
    error::Result,
    peer::{Peer, call_frame},
};

pub(super) fn text_arguments(bytes: usize) -> String {
    json!({"text": "x".repeat(bytes)}).to_string()
}

pub(super) struct EchoClient {
    peer: Peer,
    /// The name under which the peer lists the echo tool.
    tool: &'static str,
    last_id: u64,
}

impl EchoClient {
    pub(super) fn connect(command: &mut Command, tool: &'static str) -> Result<Self> {
        Ok(Self {
            peer: Peer::connect(command)?,
            tool,
            last_id: 0,
        })
    }

    pub(super) fn peer_process(&self) -> u32 {
        self.peer.child.id()
    }

    fn next_request(&mut self, arguments: &str) -> String {
        self.last_id += 1;
        call_frame(self.last_id, self.tool, arguments)
    }

    /// Only the end of the reply is searched for `error` or `isError`, so that the check costs little.
    fn read_echo(&mut self, arguments: &str) -> Result {
        let reply = self.peer.line()?;
        let end = &reply[reply.len().saturating_sub(200)..];
        if reply.len() <= arguments.len() || memchr::memmem::find(end, b"rror").is_some() {
            return Err(format!("not an echo: {}", String::from_utf8_lossy(reply)).into());
        }
        Ok(())
    }

    /// Makes a call that a `deny` rule must refuse.
    pub(super) fn expect_denial(&mut self, arguments: &str) -> Result {
        let request = self.next_request(arguments);
        self.peer.send(&request)?;
        let reply = String::from_utf8_lossy(self.peer.line()?);
        if !reply.contains("deny rule on line") {
            return Err(format!("no rule refused {arguments}: {reply}").into());
        }
        Ok(())
    }

    /// The median time of a call, in microseconds.
    pub(super) fn round_trip(&mut self, arguments: &str, calls: usize) -> Result<f64> {
        let mut times = Vec::new();
        for _ in 0..calls {
            let request = self.next_request(arguments);
            let time = micros(|| {
                self.peer.send(&request)?;
                self.read_echo(arguments)
            })?;
            times.push(time);
        }
        Ok(median(times))
    }

    /// Thousands of calls a second, with each reply making room for the next call.
    pub(super) fn rate(&mut self, arguments: &str) -> Result<f64> {
        const CALLS: usize = 6400;
        const IN_FLIGHT: usize = 64;
        let mut sent = 0;
        let mut answered = 0;
        let time = micros(|| {
            while answered < CALLS {
                let limit = CALLS.min(answered + IN_FLIGHT);
                let batch: String = (sent..limit)
                    .map(|_| self.next_request(arguments))
                    .collect();
                sent = limit;
                self.peer.send(&batch)?;
                loop {
                    self.read_echo(arguments)?;
                    answered += 1;
                    if !self.peer.has_line() {
                        break;
                    }
                }
            }
            Ok(())
        })?;
        Ok(CALLS as f64 / time * 1e3)
    }
}
