//! A raw MCP client of `mcpgate serve`.

use std::process::Stdio;

use serde_json::{Value, json};

use super::{process::Peer, world::World};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Era {
    Handshake,
    Stateless,
}

pub(crate) struct Session {
    pub(crate) gateway: Peer,
    pub(crate) welcome: Value,
    era: Era,
    capabilities: Value,
    last_id: u64,
    /// Frames that came while we waited for another.
    pub(crate) backlog: Vec<Value>,
}

/// The text of a tool's reply.
#[track_caller]
pub(crate) fn text(reply: &Value) -> &str {
    reply["result"]["content"][0]["text"]
        .as_str()
        .unwrap_or_else(|| panic!("no text in {reply}"))
}

/// The reason for which a call was refused, or "" if it was not.
pub(crate) fn refusal(reply: &Value) -> &str {
    reply["result"]["_meta"]["mcpgate/refusal"]["reason"]
        .as_str()
        .unwrap_or_default()
}

impl World {
    /// The files in which gateways have cached what they know of the servers.
    pub(crate) fn cached_files(&self) -> Vec<std::path::PathBuf> {
        let servers = std::fs::read_dir(self.path("~/.local/state/mcpgate/servers"));
        let folders = servers.into_iter().flatten();
        let files = folders.flat_map(|server| std::fs::read_dir(server.unwrap().path()).unwrap());
        files.map(|file| file.unwrap().path()).collect()
    }

    /// A client with no dialog.
    pub(crate) fn serve(&self, flags: &str) -> Session {
        self.session(flags, Era::Handshake, json!({}))
    }

    /// A client with a dialog.
    pub(crate) fn serve_with_dialog(&self, era: Era) -> Session {
        self.session("", era, json!({"elicitation": {}}))
    }

    pub(crate) fn session(&self, flags: &str, era: Era, capabilities: Value) -> Session {
        let gateway = Peer::start(
            self.command(&format!("serve {flags}"))
                .stderr(Stdio::null()),
        );
        let hello = json!({
            "protocolVersion": "2025-11-25",
            "capabilities": capabilities,
            "clientInfo": {"name": "tester", "version": "1"},
        });
        let mut session = Session {
            gateway,
            welcome: Value::Null,
            era,
            capabilities,
            last_id: 0,
            backlog: Vec::new(),
        };
        if era == Era::Handshake {
            session.welcome = session.request("initialize", hello)["result"].take();
            session.notify("notifications/initialized", json!({}));
        } else {
            session.welcome = session.request("server/discover", json!({}))["result"].take();
        }
        session
    }
}

impl Session {
    pub(crate) fn notify(&self, method: &str, params: Value) {
        self.gateway
            .send(json!({"jsonrpc": "2.0", "method": method, "params": params}));
    }

    /// Sends a request, and gives its id.
    pub(crate) fn send(&mut self, method: &str, mut params: Value) -> u64 {
        if self.era == Era::Stateless {
            params["_meta"]["io.modelcontextprotocol/protocolVersion"] = "2026-07-28".into();
            params["_meta"]["io.modelcontextprotocol/clientCapabilities"] =
                self.capabilities.clone();
        }
        self.last_id += 1;
        self.gateway.send(
            json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}),
        );
        self.last_id
    }

    #[track_caller]
    pub(crate) fn frame(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        if let Some(position) = self.backlog.iter().position(&wanted) {
            return self.backlog.remove(position);
        }
        loop {
            match self.gateway.next() {
                frame if wanted(&frame) => return frame,
                other => self.backlog.push(other),
            }
        }
    }

    #[track_caller]
    pub(crate) fn reply(&mut self, id: u64) -> Value {
        self.frame(|frame| frame["id"] == id && frame.get("method").is_none())
    }

    /// The next request or notification with this method.
    #[track_caller]
    pub(crate) fn wait_for(&mut self, method: &str) -> Value {
        self.frame(|frame| frame["method"] == method)
    }

    #[track_caller]
    pub(crate) fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        self.reply(id)
    }

    pub(crate) fn begin(&mut self, tool: &str, arguments: Value) -> u64 {
        self.send("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    #[track_caller]
    pub(crate) fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let id = self.begin(tool, arguments);
        self.reply(id)
    }

    /// Makes calls until the gateway relies on its watch, which it sets up once its files are no longer fresh.
    pub(crate) fn warm_up(&mut self, tool: &str) -> usize {
        std::thread::sleep(std::time::Duration::from_millis(50));
        let calls = 30;
        for _ in 0..calls {
            assert_eq!(text(&self.call(tool, json!({}))), "{}");
        }
        calls
    }

    pub(crate) fn respond(&self, request: &Value, result: Value) {
        self.gateway
            .send(json!({"jsonrpc": "2.0", "id": request["id"], "result": result}));
    }

    /// Calls a tool, and gives `answer` to each question as the session's era requires. Returns the reply and the questions.
    #[track_caller]
    pub(crate) fn call_and_answer(&mut self, tool: &str, answer: Value) -> (Value, Vec<Value>) {
        let mut params = json!({"name": tool, "arguments": {"n": 1}});
        let mut questions = Vec::new();
        let mut id = self.send("tools/call", params.clone());
        loop {
            let frame = self.frame(|frame| {
                frame.get("id").is_some() && (frame["id"] == id || frame.get("method").is_some())
            });
            if frame.get("method").is_some() {
                self.respond(&frame, answer.clone());
                questions.push(frame["params"].clone());
            } else if let Some(asked) = frame["result"]["inputRequests"].as_object() {
                questions.extend(asked.values().map(|question| question["params"].clone()));
                params["inputResponses"] = asked
                    .keys()
                    .map(|key| (key.clone(), answer.clone()))
                    .collect();
                params["requestState"] = frame["result"]["requestState"].clone();
                id = self.send("tools/call", params.clone());
            } else {
                return (frame, questions);
            }
        }
    }

    #[track_caller]
    pub(crate) fn tools(&mut self) -> Vec<String> {
        let list = self.request("tools/list", json!({}));
        list["result"]["tools"]
            .as_array()
            .unwrap()
            .iter()
            .map(|tool| tool["name"].as_str().unwrap().into())
            .collect()
    }

    #[track_caller]
    pub(crate) fn lists(&mut self, tool: &str) -> bool {
        self.tools().iter().any(|name| name == tool)
    }

    /// The gateway's resident memory, in KiB.
    pub(crate) fn memory(&self) -> u64 {
        let status =
            std::fs::read_to_string(format!("/proc/{}/status", self.gateway.child.id())).unwrap();
        status
            .split_once("RssAnon:")
            .unwrap()
            .1
            .split_whitespace()
            .next()
            .unwrap()
            .parse()
            .unwrap()
    }
}
