//! A call that waits for a person, the answer to it, and its ending.

use std::{collections::BTreeSet, time::Duration};

use mcpgate_text::Digest;

use crate::{
    call::{Call, ConversationId, RequestId, SurfaceId},
    outcome::{Outcome, Refusal},
    permit::Permit,
    view::{CallView, View},
};

/// A call that waits for a person.
#[derive(Debug)]
pub struct Request {
    pub(crate) id: RequestId,
    pub(crate) call: Call,
    pub(crate) deadline: Duration,
    pub(crate) surfaces: BTreeSet<SurfaceId>,
}

impl Request {
    /// Its id.
    pub fn id(&self) -> &RequestId {
        &self.id
    }

    /// The call.
    pub fn call(&self) -> &Call {
        &self.call
    }

    /// When it times out, on the host's clock.
    pub fn deadline(&self) -> Duration {
        self.deadline
    }

    /// Whether `surface` shows it.
    pub fn is_shown_on(&self, surface: &SurfaceId) -> bool {
        self.surfaces.contains(surface)
    }

    /// The arguments for a person to read: redacted, escaped and cut to size.
    pub fn view(&self) -> View {
        View::of(self.call.arguments())
    }

    /// The same as fields, lines of text and diffs.
    pub fn call_view(&self) -> CallView {
        CallView::of(self.call.arguments())
    }

    /// All of the arguments, escaped but with nothing hidden. Show this only on the user's own machine.
    pub fn full_view(&self) -> String {
        View::whole(self.call.arguments())
    }

    /// The answer that gives `decision` on exactly this request.
    pub fn answer(&self, decision: Decision) -> Answer {
        Answer {
            request: self.id.clone(),
            conversation: self.call.conversation().clone(),
            hash: self.call.hash(),
            decision,
        }
    }
}

/// What a person decided.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    /// Do not send the call.
    Deny,
    /// Send it, once.
    Allow,
}

/// A decision, and all that ties it to one request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Answer {
    /// The request's id.
    pub request: RequestId,
    /// Its conversation.
    pub conversation: ConversationId,
    /// The hash of its arguments.
    pub hash: Digest,
    /// The decision.
    pub decision: Decision,
}

/// The one ending of a request.
#[derive(Debug)]
#[must_use = "its caller still waits"]
#[non_exhaustive]
pub struct Ended {
    /// The request.
    pub request: RequestId,
    /// The surfaces that should stop showing it.
    pub surfaces: BTreeSet<SurfaceId>,
    /// What its caller gets.
    pub result: Result<Permit, Refusal>,
}

impl Ended {
    /// How it ended.
    pub fn outcome(&self) -> Outcome {
        match &self.result {
            Ok(_) => Outcome::Allowed,
            Err(refusal) => refusal.outcome,
        }
    }
}
