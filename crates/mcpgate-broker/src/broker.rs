//! The life of a request for consent, from evaluation to its one ending.

use std::{collections::BTreeMap, time::Duration};

use crate::{
    call::{Call, ConversationId, RequestId, Source, SurfaceId},
    effect::Effect,
    outcome::{Decider, Outcome, Refusal},
    permit::Permit,
    policy::Policy,
    request::{Answer, Decision, Ended, Request},
};

/// The most requests that may wait in one conversation. Those of its Apps are counted apart.
pub const MAX_PENDING: usize = 64;

/// The most requests that may wait for one App that [`Call::made_by`] names.
/// There are places for 64 such Apps, so up to that many never take each other's.
pub const MAX_PENDING_PER_APP: usize = 16;

/// A client can name any number of threads, so all conversations together have a limit too.
/// All Apps together have the same again.
const MAX_PENDING_IN_ALL: usize = 16 * MAX_PENDING;

/// What a call needs in order to ask.
#[derive(Debug)]
pub struct Asking {
    id: RequestId,
    surfaces: Vec<SurfaceId>,
}

impl Asking {
    /// A fresh, random `id`, and the `surfaces` that the host will show the request on.
    pub fn new(id: RequestId, surfaces: Vec<SurfaceId>) -> Self {
        Self { id, surfaces }
    }
}

/// What became of a call.
#[derive(Debug)]
#[must_use]
pub enum Evaluation {
    /// The policy lets it pass.
    Allowed(Permit),
    /// It will not be sent.
    Refused(Refusal),
    /// It waits. Show [`Broker::request`] on its surfaces; one [`Ended`] will follow.
    Waiting(RequestId),
}

/// The requests that wait. It holds nothing else: no grant, no cache and no past answer.
#[derive(Debug, Default)]
pub struct Broker {
    waiting: BTreeMap<RequestId, Request>,
}

impl Broker {
    /// Applies `policy` to `call` at the time `now`, on any steady clock.
    ///
    /// `asking` is called only if a person must decide, and gives `None` if there is nobody to ask.
    pub fn evaluate(
        &mut self,
        policy: &Policy,
        call: Call,
        now: Duration,
        asking: impl FnOnce() -> Option<Asking>,
    ) -> Evaluation {
        let ruling = policy.rule_on_call(call.target(), &call);
        let decider = Decider::Policy(ruling.ground);
        match ruling.effect {
            Effect::Allow => return Evaluation::Allowed(Permit::new(call, decider)),
            Effect::Deny => {
                return Evaluation::Refused(Refusal {
                    outcome: Outcome::Policy,
                    decider,
                });
            }
            Effect::Ask => {}
        }
        if self.is_full_for(&call) {
            return Evaluation::Refused(Refusal::unanswered(Outcome::TooManyPending));
        }
        let usable =
            |asking: &Asking| !asking.surfaces.is_empty() && !self.waiting.contains_key(&asking.id);
        let Some(Asking { id, surfaces }) = asking().filter(usable) else {
            return Evaluation::Refused(Refusal::unanswered(Outcome::NoApprover));
        };
        let request = Request {
            id: id.clone(),
            call,
            deadline: now.saturating_add(policy.timeout()),
            surfaces: surfaces.into_iter().collect(),
        };
        self.waiting.insert(id.clone(), request);
        Evaluation::Waiting(id)
    }

    /// Apps call by themselves, so they must not be able to take the places of the model or the user.
    fn is_full_for(&self, call: &Call) -> bool {
        let is_from_app = |call: &Call| call.source() == Source::McpApp;
        let of_same_kind = self
            .waiting
            .values()
            .map(Request::call)
            .filter(|other| is_from_app(other) == is_from_app(call));
        let of_same_caller = of_same_kind.clone().filter(|other| {
            other.conversation() == call.conversation() && other.app() == call.app()
        });
        let places = match call.app() {
            Some(_) => MAX_PENDING_PER_APP,
            None => MAX_PENDING,
        };
        of_same_caller.count() >= places || of_same_kind.count() >= MAX_PENDING_IN_ALL
    }

    /// A request that waits.
    pub fn request(&self, id: &RequestId) -> Option<&Request> {
        self.waiting.get(id)
    }

    /// Every request that waits.
    pub fn requests(&self) -> impl Iterator<Item = &Request> {
        self.waiting.values()
    }

    /// Lets a surface that opened later answer a request, and returns the request to show there.
    pub fn show(&mut self, id: &RequestId, surface: SurfaceId) -> Option<&Request> {
        let request = self.waiting.get_mut(id)?;
        request.surfaces.insert(surface);
        Some(request)
    }

    /// Moves the time-out of a request, as for a dialog that cannot be taken off the screen.
    pub fn set_deadline(&mut self, id: &RequestId, deadline: Duration) {
        if let Some(request) = self.waiting.get_mut(id) {
            request.deadline = deadline;
        }
    }

    /// Takes an answer from `surface`. It counts only if all of it matches a request shown there.
    pub fn answer(&mut self, surface: &SurfaceId, answer: &Answer, now: Duration) -> Option<Ended> {
        let request = self.waiting.get(&answer.request)?;
        if !request.is_shown_on(surface) || request.answer(answer.decision) != *answer {
            return None;
        }
        let Request {
            id,
            call,
            deadline,
            surfaces,
        } = self.waiting.remove(&answer.request)?;
        let decider = Decider::Person(surface.clone());
        let result = if now >= deadline {
            Err(Refusal::unanswered(Outcome::Timeout))
        } else {
            match answer.decision {
                Decision::Allow => Ok(Permit::new(call, decider)),
                Decision::Deny => Err(Refusal {
                    outcome: Outcome::Denied,
                    decider,
                }),
            }
        };
        Some(Ended {
            request: id,
            surfaces,
            result,
        })
    }

    /// Nobody answered a request at `surface`, as when a headless client cancels its dialog.
    pub fn pass(&mut self, id: &RequestId, surface: &SurfaceId) -> Option<Ended> {
        self.waiting.get_mut(id)?.surfaces.remove(surface);
        self.end_where(Outcome::NoApprover, |request| request.surfaces.is_empty())
            .pop()
    }

    /// A surface closed. The requests that it alone showed end.
    pub fn close_surface(&mut self, surface: &SurfaceId) -> Vec<Ended> {
        for request in self.waiting.values_mut() {
            request.surfaces.remove(surface);
        }
        self.end_where(Outcome::SurfaceClosed, |request| {
            request.surfaces.is_empty()
        })
    }

    /// The caller withdrew its call.
    pub fn cancel(&mut self, id: &RequestId) -> Option<Ended> {
        self.end_where(Outcome::Cancelled, |request| request.id == *id)
            .pop()
    }

    /// Ends the requests whose time is up.
    pub fn expire(&mut self, now: Duration) -> Vec<Ended> {
        self.end_where(Outcome::Timeout, |request| now >= request.deadline)
    }

    /// Ends the requests of a conversation that is over.
    pub fn end_conversation(&mut self, conversation: &ConversationId) -> Vec<Ended> {
        self.end_where(Outcome::ConversationEnded, |request| {
            request.call.conversation() == conversation
        })
    }

    /// Ends the requests to a server that may no longer run as it was.
    pub fn revoke(&mut self, server: &str) -> Vec<Ended> {
        self.end_where(Outcome::Revoked, |request| {
            *request.call.target().server == *server
        })
    }

    fn end_where(&mut self, outcome: Outcome, ends: impl Fn(&Request) -> bool) -> Vec<Ended> {
        self.waiting
            .extract_if(.., |_, request| ends(request))
            .map(|(id, request)| Ended {
                request: id,
                surfaces: request.surfaces,
                result: Err(Refusal::unanswered(outcome)),
            })
            .collect()
    }
}
