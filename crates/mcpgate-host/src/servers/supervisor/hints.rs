//! Adding to a confined server's failure what it was refused, and the `grant` that mends it.

use std::time::{Duration, SystemTime};

use mcpgate_gate::Hints;
use mcpgate_mcp::{ErrorObject, json::Object};
use serde_json::{Value, json};

use super::Supervisor;
use crate::error::RequestError;

/// A program can hear of a refusal just before that is recorded.
const RECORD_DELAY: Duration = Duration::from_millis(50);
const NETWORK_WORDS: [&str; 8] = [
    "connect",
    "enotfound",
    "fetch",
    "host",
    "network",
    "refused",
    "reset",
    "resolv",
];

fn is_error(result: &str) -> bool {
    let mut keys = memchr::memmem::find_iter(result.as_bytes(), "\"isError\"");
    let may_be = keys.any(|start| {
        let value =
            result[start + "\"isError\"".len()..].trim_start_matches([':', ' ', '\t', '\r']);
        value.starts_with("true")
    });
    may_be && Object::of(Some(result)).get("isError") == Some("true")
}

fn text_of(result: &Object<'_>) -> String {
    let items = result.items("content").into_iter();
    let texts: Vec<_> = items
        .filter_map(|item| Object::of(Some(item)).text("text"))
        .collect();
    texts.join("\n")
}

/// The hint under a line that says whose words it is.
fn paragraph(server: &str, lines: &[String]) -> String {
    let server = mcpgate_text::visible(server);
    format!("mcpgate confines {server}.\n  {}", lines.join("\n  "))
}

/// The result with `hint` as its last item. The server's own bytes stay as they are.
fn result_with(result: &Object<'_>, hint: &str) -> String {
    let item = json!({"type": "text", "text": hint}).to_string();
    let mut items = result.items("content");
    items.push(&item);
    let content = format!("[{}]", items.join(","));
    result.clone().with("content", content.as_str()).to_json()
}

fn error_with(error: &ErrorObject, message: &str, hint: &str) -> ErrorObject {
    let message = Value::from(format!("{message}\n{hint}")).to_string();
    ErrorObject::from_json(error.members().with("message", message.as_str()).to_json())
}

impl Supervisor {
    /// The moment from which refusals belong to a request that is sent now, if the server is confined.
    pub(in crate::servers) fn now_if_confined(&self) -> Option<SystemTime> {
        self.is_confined.get().then(SystemTime::now)
    }

    fn hints(&self) -> Option<Hints> {
        let state = &self.context.configuration.latest().state;
        let server = state.active(&self.inventory.name)?;
        Hints::of(server, &self.context.gate_context, state.checkout())
    }

    /// The lines of a hint for `failure`, which ended a request that was `sent` then, or else the server.
    async fn hint_lines(&self, failure: &str, sent: Option<SystemTime>) -> Vec<String> {
        let Some(hints) = self.hints() else {
            return Vec::new();
        };
        let started = SystemTime::now() - self.started_at().elapsed();
        let mut since = sent.unwrap_or(started);
        let words = failure.to_lowercase();
        if NETWORK_WORDS.iter().any(|word| words.contains(word)) {
            // A refused lookup may be on record already, but only the connection after it names the port.
            tokio::time::sleep(RECORD_DELAY).await;
            // A pool of connections that failed at the start may not try again.
            if !hints.was_refused(since) {
                since = started;
            }
        }
        let lines = hints.lines(failure, since);
        let secrets = &self.log.secrets;
        lines.iter().map(|line| secrets.hide(line)).collect()
    }

    /// The hint for the server's own end, as lines that follow its failure. It is kept for the record too.
    pub(super) async fn hint_for_end(&self, failure: &str) -> String {
        let lines = self.hint_lines(failure, None).await;
        let mut text = String::new();
        if !lines.is_empty() {
            text = format!("\n{}", paragraph(&self.inventory.name, &lines));
        }
        self.last_hint.replace(lines);
        text
    }

    /// `answer`, with a hint if it is the server's own report of a failure.
    pub(in crate::servers) async fn with_hint(
        &self,
        answer: Result<String, RequestError>,
        sent: Option<SystemTime>,
    ) -> Result<String, RequestError> {
        match sent {
            // It is boxed so that the future of a call to an unconfined server stays small.
            Some(_) => Box::pin(self.add_hint(answer, sent)).await,
            None => answer,
        }
    }

    async fn add_hint(
        &self,
        answer: Result<String, RequestError>,
        sent: Option<SystemTime>,
    ) -> Result<String, RequestError> {
        let name = &self.inventory.name;
        match &answer {
            Ok(result) if is_error(result) => {
                let result = Object::of(Some(result));
                let lines = Box::pin(self.hint_lines(&text_of(&result), sent)).await;
                if !lines.is_empty() {
                    return Ok(result_with(&result, &paragraph(name, &lines)));
                }
            }
            Err(RequestError::Rpc(error)) => {
                let message = error.members().text("message").unwrap_or_default();
                let lines = Box::pin(self.hint_lines(&message, sent)).await;
                if !lines.is_empty() {
                    let error = error_with(error, &message, &paragraph(name, &lines));
                    return Err(RequestError::Rpc(error));
                }
            }
            Ok(_) | Err(_) => {}
        }
        answer
    }
}
