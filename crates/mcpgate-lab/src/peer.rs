//! A child process that is spoken to in lines, on a pair of pipes.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdout, Command, Stdio},
};

use serde_json::json;

use crate::error::Result;

/// The two frames that follow the answer to `initialize`. They are sent in one write.
const INITIALIZED_AND_LIST: &str = concat!(
    r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#,
    "\n",
    r#"{"jsonrpc":"2.0","id":0,"method":"tools/list"}"#,
    "\n",
);

/// The line that calls `tool`.
pub(crate) fn call_frame(id: u64, tool: &str, arguments: &str) -> String {
    format!(
        "{{\"jsonrpc\":\"2.0\",\"id\":{id},\"method\":\"tools/call\",\"params\":{{\"name\":\"{tool}\",\"arguments\":{arguments}}}}}\n"
    )
}

pub(crate) struct Peer {
    pub(crate) child: Child,
    output: BufReader<ChildStdout>,
    line: Vec<u8>,
}

impl Peer {
    pub(crate) fn start(command: &mut Command) -> Result<Self> {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let output = child.stdout.take().ok_or("no output")?;
        Ok(Self {
            child,
            output: BufReader::with_capacity(1 << 16, output),
            line: Vec::new(),
        })
    }

    /// Starts an echo server, shakes hands and lists its tools.
    pub(crate) fn connect(command: &mut Command) -> Result<Self> {
        Self::connect_for(command, "t0")
    }

    /// The same for any server, which must list a tool whose name ends in `tool`.
    pub(crate) fn connect_for(command: &mut Command, tool: &str) -> Result<Self> {
        let mut peer = Self::start(command)?;
        memchr::memmem::find(peer.shake_hands()?, format!("{tool}\"").as_bytes())
            .ok_or_else(|| format!("{tool} is not listed"))?;
        Ok(peer)
    }

    /// Opens the session, and gives the answer that lists the tools.
    pub(crate) fn shake_hands(&mut self) -> Result<&[u8]> {
        let params = json!({
            "protocolVersion": "2025-11-25",
            "capabilities": {},
            "clientInfo": {"name": "lab", "version": "1"},
        });
        let initialize =
            json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params});
        self.send(&format!("{initialize}\n"))?;
        self.line()?;
        self.send(INITIALIZED_AND_LIST)?;
        self.line()
    }

    pub(crate) fn send(&mut self, text: &str) -> Result {
        let input = self.child.stdin.as_mut().ok_or("no input")?;
        Ok(input.write_all(text.as_bytes())?)
    }

    pub(crate) fn line(&mut self) -> Result<&[u8]> {
        self.line.clear();
        if self.output.read_until(b'\n', &mut self.line)? == 0 {
            return Err("the peer has left".into());
        }
        Ok(&self.line)
    }

    /// Whether a further line can be read without waiting.
    pub(crate) fn has_line(&self) -> bool {
        self.output.buffer().contains(&b'\n')
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        // `wait` first closes the child's input, which tells it to exit.
        _ = self.child.wait();
    }
}
