//! Where calls wait for a person's consent.

mod approvers;
mod waiting;

use std::{
    cell::RefCell,
    collections::{HashMap, HashSet},
    rc::Rc,
    time::Duration,
};

use mcpgate_broker::{
    Asking, Broker, Call, Decision, Ended, Evaluation, Permit, Policy, Refusal, Request, RequestId,
    SurfaceId,
};
use mcpgate_mcp::json::Object;
use tokio::{sync::oneshot, time::Instant};

use super::{
    announcement::Announcement,
    approver,
    caller::{AppAccess, Caller},
    client_prompt::{self, HookNote, HookNotes},
    wire::{AskingApp, ConsentPrompt},
};
use crate::{
    client::ClientConnection,
    configuration::{ConfigurationSource, Snapshot},
    options::Options,
    sockets::SocketConnections,
};

/// The broker's permit, and for a call that waited, what its approvers are still to be told.
pub(crate) struct Consent {
    pub(crate) permit: Permit,
    pub(crate) announcement: Option<Box<Announcement>>,
}

pub(crate) struct ConsentQueue {
    client: Rc<ClientConnection>,
    configuration: Rc<ConfigurationSource>,
    broker: RefCell<Broker>,
    /// Where each waiting call is told how its request ended.
    waiting_calls: RefCell<HashMap<RequestId, oneshot::Sender<Result<Consent, Refusal>>>>,
    /// The requests in a dialog that cannot be withdrawn, which no other surface may answer.
    held_in_dialog: RefCell<HashSet<RequestId>>,
    /// The App behind each request that has one.
    asking_apps: RefCell<HashMap<RequestId, AskingApp>>,
    approvers: Rc<SocketConnections>,
    hook_notes: HookNotes,
    /// The key of `_meta` under which a call repeats the id that the client's hook was given.
    call_id_key: Option<&'static str>,
    /// The zero of the broker's clock.
    epoch: Instant,
}

impl ConsentQueue {
    pub(crate) fn new(
        options: &Options,
        client: Rc<ClientConnection>,
        configuration: Rc<ConfigurationSource>,
    ) -> Rc<Self> {
        let folder = approver::socket_folder(&options.context);
        Rc::new(Self {
            client,
            configuration,
            broker: RefCell::default(),
            waiting_calls: RefCell::default(),
            held_in_dialog: RefCell::default(),
            asking_apps: RefCell::default(),
            approvers: SocketConnections::new(folder, options.channel.as_deref()).into(),
            hook_notes: HookNotes::default(),
            call_id_key: options.client_prompt().map(|facts| facts.call_id_key),
            epoch: Instant::now(),
        })
    }

    pub(crate) fn hook_notes(&self) -> &HookNotes {
        &self.hook_notes
    }

    /// Takes the hook's note on the call that has this `_meta`.
    pub(crate) fn take_hook_note(&self, meta: &Object<'_>) -> Option<HookNote> {
        self.hook_notes.take(&meta.text(self.call_id_key?)?)
    }

    /// Takes `call` through the broker, and waits for a person if the policy says so.
    pub(crate) async fn decide(
        self: &Rc<Self>,
        snapshot: &Snapshot,
        call: Call,
        caller: &Caller<'_>,
        note: Option<HookNote>,
    ) -> Result<Consent, Refusal> {
        let call = match caller {
            Caller::App(access) => call.made_by(access.app.id.clone()),
            Caller::Client(_) | Caller::User(_) => call,
        };
        let evaluation = match snapshot.policy_for_call() {
            Ok(policy) => self.evaluate(policy, call, caller, note),
            // The policy can break while a server starts. Asking is safe then, because of the last check.
            Err(_) => self.evaluate(&Policy::default(), call, caller, None),
        };
        match evaluation {
            Evaluation::Allowed(permit) => Ok(Consent {
                permit,
                announcement: None,
            }),
            Evaluation::Refused(refusal) => Err(refusal),
            // It is boxed so that the future of a call that does not wait stays small.
            Evaluation::Waiting(id) => Box::pin(self.wait(id, caller)).await,
        }
    }

    fn evaluate(
        self: &Rc<Self>,
        policy: &Policy,
        call: Call,
        caller: &Caller<'_>,
        note: Option<HookNote>,
    ) -> Evaluation {
        let has_yes = note.is_some_and(|note| note.proves_yes_to(&call)) && policy.asks_in_client();
        let asking = || {
            let surfaces = if has_yes {
                vec![client_prompt::SURFACE.into()]
            } else {
                self.surfaces(policy, caller)
            };
            let id = mcpgate_os::random_id().ok()?;
            Some(Asking::new(id.as_str().into(), surfaces))
        };
        let now = self.epoch.elapsed();
        let mut broker = self.broker.borrow_mut();
        let evaluation = broker.evaluate(policy, call, now, asking);
        if has_yes
            && let Evaluation::Waiting(id) = &evaluation
            && let Some(yes) = broker
                .request(id)
                .map(|request| request.answer(Decision::Allow))
            && let Some(ended) = broker.answer(&client_prompt::SURFACE.into(), &yes, now)
        {
            return ended
                .result
                .map_or_else(Evaluation::Refused, Evaluation::Allowed);
        }
        evaluation
    }

    /// A dialog that cannot be withdrawn would outlive an approver's answer, so it is not raised beside one.
    fn surfaces(self: &Rc<Self>, policy: &Policy, caller: &Caller<'_>) -> Vec<SurfaceId> {
        let mut surfaces = Vec::new();
        if self.client.has_left() || caller.is_suspended() {
            return surfaces;
        }
        if !(self.has_approver() && caller.keeps_question()) {
            surfaces.extend(caller.surface(policy.asks_in_client()));
        }
        for name in self.approvers.names() {
            surfaces.push(name.as_str().into());
        }
        surfaces
    }

    fn prompt(&self, request: &Request) -> ConsentPrompt {
        let configuration = self.configuration.latest();
        let time_left = request.deadline().saturating_sub(self.epoch.elapsed());
        ConsentPrompt::new(
            request,
            self.asking_apps.borrow().get(request.id()).cloned(),
            configuration.state.project(),
            &self.client.name(),
            time_left,
        )
    }

    /// Applies `change` to the broker. Each request that it ends leaves its surfaces, and its call resumes.
    fn update<E: IntoIterator<Item = Ended>>(
        &self,
        change: impl FnOnce(&mut Broker, Duration) -> E,
    ) {
        let all_ended = change(&mut self.broker.borrow_mut(), self.epoch.elapsed());
        for ended in all_ended {
            let call = self.waiting_calls.borrow_mut().remove(&ended.request);
            let announcement =
                Announcement::new(self.approvers.clone(), ended.request, ended.surfaces);
            let result = match ended.result {
                Ok(permit) => Ok(Consent {
                    permit,
                    announcement: Some(announcement.into()),
                }),
                Err(refusal) => {
                    announcement.make(refusal.outcome);
                    Err(refusal)
                }
            };
            if let Some(call) = call {
                _ = call.send(result);
            }
        }
    }

    /// Withdraws every request that one App waits on.
    pub(crate) fn withdraw_app_requests(&self, access: &AppAccess) {
        for id in access.waiting.take() {
            self.update(|broker, _| broker.cancel(&id));
        }
    }

    /// Refuses every request for a server that may no longer run.
    pub(crate) fn revoke(&self, server: &str) {
        self.update(|broker, _| broker.revoke(server));
    }

    pub(crate) fn end_all_conversations(&self) {
        let conversations: Vec<_> = self
            .broker
            .borrow()
            .requests()
            .map(|request| request.call().conversation().clone())
            .collect();
        for conversation in conversations {
            self.update(|broker, _| broker.end_conversation(&conversation));
        }
    }
}
