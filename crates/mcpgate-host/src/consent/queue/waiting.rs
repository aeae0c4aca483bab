//! One call's wait, and the question at its caller's own surface.

use std::{pin::pin, rc::Rc, time::Duration};

use mcpgate_broker::{Decision, Refusal, Request, RequestId};
use mcpgate_mcp::json::Object;
use tokio::{sync::oneshot, time::Instant};

use super::{Consent, ConsentQueue};
use crate::{
    client::ClientRequest,
    consent::{
        caller::{AppAccess, Caller},
        dialog,
        wire::{ConsentPrompt, Event},
    },
};

/// How often a waiting call reports progress, so that its client's time-out does not fire.
const PROGRESS_EVERY: Duration = Duration::from_secs(1);

/// An App built on the MCP SDK gives up after 60 s, and an allowed call needs some of that time to run.
/// Progress cannot be relied on to extend that, since an App is free to ignore it.
const LONGEST_APP_WAIT: Duration = Duration::from_secs(55);

/// Withdraws a request whose caller is gone.
struct WithdrawOnDrop<'a> {
    queue: &'a ConsentQueue,
    id: &'a RequestId,
}

impl Drop for WithdrawOnDrop<'_> {
    fn drop(&mut self) {
        self.queue.held_in_dialog.borrow_mut().remove(self.id);
        self.queue.asking_apps.borrow_mut().remove(self.id);
        self.queue.update(|broker, _| broker.cancel(self.id));
    }
}

fn report_waiting(caller: &Caller<'_>, reports_so_far: u32) {
    if let Some(request) = caller.client_request() {
        // Progress must grow, and the server's own will follow, so ours stays near zero.
        let amount = format!("{reports_so_far}e-9");
        let params = Object::default()
            .with("progress", amount.as_str())
            .with("message", r#""waiting for consent""#);
        request.report_progress(params);
    }
}

impl ConsentQueue {
    /// Shows the request `id` on every surface, and waits until it ends.
    pub(super) async fn wait(
        self: &Rc<Self>,
        id: RequestId,
        caller: &Caller<'_>,
    ) -> Result<Consent, Refusal> {
        let (sender, mut ended) = oneshot::channel();
        self.waiting_calls.borrow_mut().insert(id.clone(), sender);
        let _withdraw = WithdrawOnDrop {
            queue: self,
            id: &id,
        };
        if let Caller::App(access) = caller {
            self.bind_to_app(&id, access);
        }
        let prompt = match self.broker.borrow().request(&id) {
            Some(request) => self.prompt(request),
            None => unreachable!("the broker has just taken this request"),
        };
        self.approvers
            .send_to_all(&Event::Request(prompt.clone().into()));

        let mut asking_caller = pin!(self.ask_caller(caller, prompt));
        let mut has_asked_caller = false;
        let mut reports = 0;
        loop {
            let mut wake_at = Instant::now() + PROGRESS_EVERY;
            if let Some(request) = self.broker.borrow().request(&id) {
                wake_at = wake_at.min(self.epoch + request.deadline());
            }
            tokio::select! {
                biased;
                Ok(result) = &mut ended => return result,
                () = &mut asking_caller, if !has_asked_caller => has_asked_caller = true,
                () = tokio::time::sleep_until(wake_at) => {
                    self.update(|broker, now| broker.expire(now));
                    reports += 1;
                    report_waiting(caller, reports);
                }
            }
        }
    }

    /// Notes which App waits on the request `id`, and ends it no later than that App gives up.
    fn bind_to_app(&self, id: &RequestId, access: &AppAccess) {
        let mut broker = self.broker.borrow_mut();
        let mut waiting = access.waiting.borrow_mut();
        waiting.retain(|earlier| broker.request(earlier).is_some());
        waiting.push(id.clone());
        self.asking_apps
            .borrow_mut()
            .insert(id.clone(), access.app.clone());
        if let Some(deadline) = broker.request(id).map(Request::deadline) {
            broker.set_deadline(id, deadline.min(self.epoch.elapsed() + LONGEST_APP_WAIT));
        }
    }

    /// Asks at the caller's own surface, if the broker shows the request there, and gives it the answer.
    async fn ask_caller(self: &Rc<Self>, caller: &Caller<'_>, prompt: ConsentPrompt) {
        let id = prompt.request_id.clone();
        let Some(surface) = caller.surface(true) else {
            return;
        };
        let is_shown = |request: &Request| request.is_shown_on(&surface);
        if !self.broker.borrow().request(&id).is_some_and(is_shown) {
            return;
        }
        let decision = match caller {
            Caller::Client(request) if caller.keeps_question() => {
                self.hold_in_dialog(request, &prompt).await
            }
            Caller::Client(request) => dialog::ask(request, &prompt).await,
            Caller::User(Some(terminal)) => {
                let arguments = self.broker.borrow().request(&id).map(Request::full_view);
                terminal(prompt, arguments.unwrap_or_default()).await
            }
            Caller::User(None) | Caller::App(_) => None,
        };
        self.update(|broker, now| match decision {
            Some(decision) => {
                let answer = broker.request(&id)?.answer(decision);
                broker.answer(&surface, &answer, now)
            }
            None => broker.pass(&id, &surface),
        });
    }

    /// Asks in a dialog that cannot be withdrawn. While that is open, the clock stops and no approver is asked.
    async fn hold_in_dialog(
        self: &Rc<Self>,
        request: &Rc<ClientRequest>,
        prompt: &ConsentPrompt,
    ) -> Option<Decision> {
        let id = &prompt.request_id;
        let end_after = |time: Duration| {
            let deadline = self.epoch.elapsed() + time;
            self.broker.borrow_mut().set_deadline(id, deadline);
        };
        let time_left = prompt.time_left();
        end_after(dialog::LONGEST_ON_SCREEN.max(time_left));
        self.held_in_dialog.borrow_mut().insert(id.clone());
        let decision = dialog::ask(request, prompt).await;
        self.held_in_dialog.borrow_mut().remove(id);
        if decision.is_none() {
            end_after(time_left);
            self.show_on_new_approvers();
        }
        decision
    }
}
