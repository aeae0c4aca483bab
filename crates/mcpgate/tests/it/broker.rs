//! Policy, consent and the audit log.

mod apps;
mod audit;
mod audit_order;
mod audit_text;
mod client_mode;
mod client_rules;
mod dialogs;
mod endings;
mod policy;
mod policy_arguments;
mod policy_commands;
mod policy_edits;
mod policy_projects;
mod reload;
mod terminal;
mod unused_rules;

use serde_json::{Value, json};

use crate::support::{Peer, World};

impl World {
    /// `mcpgate watch --json`, once it is ready.
    pub(crate) fn watch(&self, flags: &str) -> Peer {
        let watch = Peer::start(
            self.command(&format!("watch --json {flags}"))
                .stderr(std::process::Stdio::null()),
        );
        assert_eq!(watch.next(), json!({"event": "ready"}));
        watch
    }
}

/// What a watcher writes to decide on a request.
pub(crate) fn verdict(request: &Value, decision: &str) -> Value {
    json!({
        "requestId": request["requestId"],
        "conversationId": request["conversationId"],
        "argumentsHash": request["argumentsHash"],
        "decision": decision,
    })
}

/// What a client's dialog gives back.
pub(crate) fn accept(decision: &str) -> Value {
    json!({"action": "accept", "content": {"decision": decision}})
}
