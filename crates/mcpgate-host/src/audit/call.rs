//! The one entry of a tool call.

use std::fmt::Display;

use mcpgate_broker::{ConversationId, Decider, Outcome, Refusal, Source, Target};
use mcpgate_gate::Digest;

use super::write::{AuditLog, Entry};
use crate::error::RequestError;

/// The proof that a call's entry was added to the log. Sending a call spends one.
#[must_use]
pub(crate) struct Logged(());

/// An entry that waits for its call's outcome. A call that is dropped before that was cancelled.
pub(crate) struct CallEntry<'a> {
    audit: &'a AuditLog,
    server: &'a str,
    tool: &'a str,
    source: Source,
    conversation: Option<&'a ConversationId>,
    hash: Option<Digest>,
    event: &'static str,
    is_written: bool,
}

impl<'a> CallEntry<'a> {
    pub(crate) fn new(audit: &'a AuditLog, server: &'a str, tool: &'a str, source: Source) -> Self {
        Self {
            audit,
            server,
            tool,
            source,
            conversation: None,
            hash: None,
            event: "call",
            is_written: false,
        }
    }

    pub(crate) fn in_conversation(mut self, conversation: &'a ConversationId) -> Self {
        self.conversation = Some(conversation);
        self
    }

    pub(crate) fn set_hash(&mut self, hash: Digest) {
        self.hash = Some(hash);
    }

    /// The entry is written when the call is sent, or by the gateway's next tick if that is held up.
    pub(crate) fn allowed(mut self, decider: &Decider, target: &Target) -> Logged {
        self.add_decision(Outcome::Allowed, decider, target);
        Logged(())
    }

    pub(crate) fn refused_before_broker(mut self, error: &RequestError, arguments: &str) {
        self.set_hash(Digest::of(arguments));
        let decided_by = if let RequestError::Forbidden { origin, .. } = error {
            origin
        } else if error.is_refusal(Outcome::Policy) {
            "policy"
        } else {
            "gate"
        };
        self.write(error.audit_name(), &decided_by);
    }

    pub(crate) fn refused_by_broker(mut self, refusal: &Refusal, target: &Target) {
        self.add_decision(refusal.outcome, &refusal.decider, target);
        self.audit.flush_soon();
    }

    pub(crate) fn refused_after_broker(mut self, error: &RequestError) {
        if let RequestError::Forbidden { origin, .. }
        | RequestError::ForbiddenByAdministrator { origin, .. } = error
        {
            self.write(error.audit_name(), origin);
        } else {
            self.write(error.audit_name(), &"gate");
        }
    }

    /// The call's server lost its leave to run while the call waited.
    pub(crate) fn revoked(mut self) {
        self.write(Outcome::Revoked.as_str(), &"gate");
    }

    /// The same for a call that was sent. Its `call` line stays true, so this is another kind of line.
    pub(crate) fn interrupted(mut self) {
        self.event = "interrupted";
        self.revoked();
    }

    pub(crate) fn refused_as_suspended(mut self, arguments: &str) {
        self.set_hash(Digest::of(arguments));
        self.write(Outcome::Denied.as_str(), &"suspension");
    }

    fn add_decision(&mut self, outcome: Outcome, decider: &Decider, target: &Target) {
        if let Decider::Policy(ground) = decider {
            self.add(outcome.as_str(), &ground.describe(target));
        } else {
            self.add(outcome.as_str(), decider);
        }
    }

    fn write(&mut self, outcome: &'static str, decided_by: &dyn Display) {
        self.add(outcome, decided_by);
        self.audit.flush_soon();
    }

    fn add(&mut self, outcome: &'static str, decided_by: &dyn Display) {
        self.is_written = true;
        self.audit.add(&Entry {
            event: self.event,
            server: self.server,
            tool: Some(self.tool),
            hash: self.hash,
            source: self.source,
            conversation: self.conversation,
            outcome,
            decided_by,
        });
    }
}

impl Drop for CallEntry<'_> {
    fn drop(&mut self) {
        if self.is_written {
            return;
        }
        let outcome = if self.audit.client_has_left() {
            Outcome::ConversationEnded
        } else {
            Outcome::Cancelled
        };
        self.write(outcome.as_str(), &"caller");
    }
}
