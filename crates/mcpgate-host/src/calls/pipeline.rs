//! The path of a tool call, whoever makes it: gate, policy, consent, last check, audit log, dispatch.

use std::rc::Rc;

use futures_util::future::{OptionFuture, join};
use mcpgate_broker::{
    Arguments, Call, ConversationId, Decider, Effect, Ground, Outcome, Permit, Refusal, Source,
    Target,
};
use mcpgate_gate::Digest;

use super::requester::requester;
use crate::{
    audit::{AuditLog, CallEntry},
    configuration::{ConfigurationSource, Snapshot},
    consent::{Caller, Consent, ConsentQueue},
    error::RequestError,
    servers::{
        Backend, ClearedCall, Passthrough, Queued, ServerConnection, Servers, Tool, last_check,
    },
};

/// A call as its caller put it, with the server and tool already found behind any prefix or proxy.
pub(crate) struct ToolCall<'a> {
    pub(crate) conversation: ConversationId,
    pub(crate) server: &'a str,
    pub(crate) tool: &'a str,
    pub(crate) arguments: Arguments,
    pub(crate) passthrough: Passthrough<'a>,
}

/// A model's call of a tool that has an App to show.
pub(crate) struct AppCall {
    pub(crate) backend: Rc<Backend>,
    pub(crate) tool: Rc<Tool>,
    pub(crate) conversation: ConversationId,
    pub(crate) arguments: String,
}

/// A call that its server answered with a result.
pub(crate) struct Answered {
    pub(crate) result: String,
    pub(crate) app: Option<Box<AppCall>>,
}

/// A call that is still to come, and about which the broker would ask.
pub(crate) struct ForeseenRequest {
    pub(crate) call: Call,
    pub(crate) ground: Ground,
    /// Whether one of the client's own rules makes it prompt too.
    pub(crate) client_always_asks: bool,
}

/// What a call is for, and the snapshot under which the broker is to decide on it.
struct Found {
    backend: Rc<Backend>,
    target: Target,
    snapshot: Snapshot,
}

pub(crate) struct CallPipeline {
    pub(crate) configuration: Rc<ConfigurationSource>,
    pub(crate) consent: Rc<ConsentQueue>,
    pub(crate) servers: Rc<Servers>,
    pub(crate) audit: Rc<AuditLog>,
}

impl CallPipeline {
    /// Runs one call to its end. `snapshot` is from a refresh after the call arrived.
    pub(crate) async fn run(
        &self,
        snapshot: &Snapshot,
        call: ToolCall<'_>,
        caller: &Caller<'_>,
    ) -> Result<Answered, RequestError> {
        let source = caller.source();
        let note = self.consent.take_hook_note(&call.passthrough.meta);
        let mut entry = CallEntry::new(&self.audit, call.server, call.tool, source)
            .in_conversation(&call.conversation);
        let (at_arrival, server) = (snapshot, call.server);
        let is_revocation =
            |error: &RequestError| self.configuration.is_revocation(at_arrival, server, error);
        let found = match self.find_target(snapshot, &call, source).await {
            Ok(found) => found,
            Err(error) if is_revocation(&error) => {
                entry.set_hash(Digest::of(call.arguments.as_str()));
                entry.revoked();
                return Err(error);
            }
            Err(error) => {
                entry.refused_before_broker(&error, call.arguments.as_str());
                return Err(error);
            }
        };
        let Found {
            backend,
            mut target,
            snapshot,
        } = found;
        // Where the hook has stepped in, the client's own rules were not what let the call pass.
        target.is_checked_by_client &= note.is_none();
        let _in_use = backend.mark_in_use();

        let ruled_arguments = arguments_to_explain(&snapshot, &target, source, &call.arguments);
        let proposed = Call::checked(
            call.conversation.clone(),
            source,
            target.clone(),
            call.arguments,
        );
        let hash = proposed.hash();
        entry.set_hash(hash);
        let Consent {
            permit,
            announcement,
        } = match self.consent.decide(&snapshot, proposed, caller, note).await {
            Ok(consent) => consent,
            Err(refusal) => {
                entry.refused_by_broker(&refusal, &target);
                return Err(self.explain_refusal(
                    &snapshot,
                    &refusal,
                    &target,
                    source,
                    ruled_arguments,
                ));
            }
        };

        let cleared = self.clear(snapshot, &backend, permit, caller).await;
        if let Some(announcement) = announcement {
            announcement.make_after_yes(cleared.as_ref().err());
        }
        let (connection, cleared) = match cleared {
            Ok(cleared) => cleared,
            Err(error) if is_revocation(&error) => {
                entry.revoked();
                return Err(error);
            }
            Err(error) => {
                entry.refused_after_broker(&error);
                return Err(error);
            }
        };
        let logged = entry.allowed(cleared.permit().decider(), &target);

        let app = app_call(&backend, &cleared);
        let requester = caller.client_request().map(requester);
        let result = backend
            .dispatch(&connection, cleared, logged, call.passthrough, requester)
            .await;
        if result.is_err() {
            // The call may have failed before it was sent, which is when its entry is written.
            self.audit.flush_soon();
        }
        if result.as_ref().is_err_and(is_revocation) {
            let mut entry = CallEntry::new(&self.audit, server, call.tool, source)
                .in_conversation(&call.conversation);
            entry.set_hash(hash);
            entry.interrupted();
        }
        Ok(Answered {
            result: result?,
            app,
        })
    }

    /// What the broker would ask about if the model made `call` now. `None` means that it would not ask.
    pub(crate) async fn foresee(
        &self,
        snapshot: &Snapshot,
        call: ToolCall<'_>,
    ) -> Option<ForeseenRequest> {
        let source = Source::Model;
        let Found {
            mut target,
            snapshot,
            ..
        } = self.find_target(snapshot, &call, source).await.ok()?;
        let arguments = call.arguments.as_str();
        let ruling = snapshot
            .rule_on(&mut target, source, Some(arguments))
            .ok()?;
        let client_always_asks = snapshot.permissions().ok()?.always_asks(&target, arguments);
        (ruling.effect == Effect::Ask).then(|| ForeseenRequest {
            call: Call::checked(call.conversation, source, target, call.arguments),
            ground: ruling.ground,
            client_always_asks,
        })
    }

    async fn find_target(
        &self,
        snapshot: &Snapshot,
        call: &ToolCall<'_>,
        source: Source,
    ) -> Result<Found, RequestError> {
        let backend = self.servers.get(call.server)?;
        let tool = backend.find_tool(call.tool).await?;
        let mut target = backend.inventory().target(&tool, source)?;
        let snapshot = self.configuration.newest_since(snapshot);
        let arguments = Some(call.arguments.as_str());
        snapshot
            .permissions()?
            .apply_to(&mut target, source, arguments);
        Ok(Found {
            backend,
            target,
            snapshot,
        })
    }

    fn explain_refusal(
        &self,
        snapshot: &Snapshot,
        refusal: &Refusal,
        target: &Target,
        source: Source,
        arguments: Option<String>,
    ) -> RequestError {
        // A revoked call is refused with its server's new state.
        if refusal.outcome == Outcome::Revoked
            && let Err(error) = self.servers.get(&target.server)
        {
            return error;
        }
        match snapshot.policy() {
            Ok(policy) => {
                let ruling = match arguments {
                    Some(arguments) => policy.rule_on_arguments(target, source, &arguments),
                    None => policy.rule_on_tool(target, source),
                };
                RequestError::from_refusal(refusal, target, ruling, policy)
            }
            Err(error) => error,
        }
    }

    /// Gets the server's connection, and makes the last check. A call that had to wait gets a new snapshot.
    async fn clear(
        &self,
        mut snapshot: Snapshot,
        backend: &Backend,
        permit: Permit,
        caller: &Caller<'_>,
    ) -> Result<(Rc<ServerConnection>, ClearedCall), RequestError> {
        let waited_for_person = matches!(permit.decider(), Decider::Person(_));
        let (connection, has_waited) = match backend.running() {
            Some(connection) if !waited_for_person && !backend.has_queued_calls() => {
                (connection, false)
            }
            _ => {
                let queued = (!waited_for_person).then(|| backend.join_queue());
                let turn = OptionFuture::from(queued.as_ref().map(Queued::turn));
                // These are boxed so that the future of a call that does not wait stays small.
                let (_turn, connection) =
                    Box::pin(join(turn, connect_if_still_wanted(backend, caller))).await;
                let connection = connection?;
                snapshot = Box::pin(self.refresh_after_waiting(caller)).await;
                (connection, true)
            }
        };
        let current = self.servers.get(backend.name())?;
        let cleared = last_check(&snapshot, current.inventory(), permit, has_waited)?;
        Ok((connection, cleared))
    }

    async fn refresh_after_waiting(&self, caller: &Caller<'_>) -> Snapshot {
        let snapshot = self.configuration.refresh().await;
        if let Some(request) = caller.client_request() {
            request.client().frames_handled().await;
        }
        self.configuration.newest_since(&snapshot)
    }
}

/// A copy of `arguments`, if a rule on them could explain a refusal.
fn arguments_to_explain(
    snapshot: &Snapshot,
    target: &Target,
    source: Source,
    arguments: &Arguments,
) -> Option<String> {
    let has_rules = snapshot.policy().ok()?.has_argument_rules(target, source);
    has_rules.then(|| arguments.as_str().into())
}

async fn connect_if_still_wanted(
    backend: &Backend,
    caller: &Caller<'_>,
) -> Result<Rc<ServerConnection>, RequestError> {
    if let Some(request) = caller.client_request() {
        // A stateless client does not say when it gives up, so a call runs only while it waits for the result.
        request.awaited_by_client().await;
        request.client().input_read().await;
    }
    backend.connect().await
}

fn app_call(backend: &Rc<Backend>, cleared: &ClearedCall) -> Option<Box<AppCall>> {
    let permit = cleared.permit();
    if cleared.tool().app.is_none() || permit.call().source() != Source::Model {
        return None;
    }
    Some(Box::new(AppCall {
        backend: backend.clone(),
        tool: cleared.tool().clone(),
        conversation: permit.call().conversation().clone(),
        arguments: permit.arguments().to_owned(),
    }))
}
