//! A server's life: started when needed, its lists kept fresh, restarted within bounds, and stopped.

use std::{rc::Rc, time::Duration};

use futures_util::future::join_all;
use mcpgate_config::Lifecycle;
use mcpgate_gate::SignIn;
use mcpgate_mcp::{Failure, Greeting, Task, json::Object, revision::Era};
use mcpgate_text::{command_line, hide_tokens};
use tokio::time::{Instant, timeout};

use super::{
    backend::{Backend, Phase},
    catalogue::{Catalogue, List},
    dispatch::{self, Link},
    health::{ERA, FAILURE, Memory},
    hearing::Ear,
};
use crate::{host::Host, stop::Stop};

/// A first `npx` or `uvx` start downloads the server.
const START_LIMIT: Duration = Duration::from_secs(120);
/// How long a list waits for servers, so that a slow one does not hold up the rest.
pub(crate) const LIST_PATIENCE: Duration = Duration::from_secs(5);
/// After this many failures in a row, only a call starts the server again.
const MAX_RESTARTS: u32 = 5;
const MAX_BACK_OFF: Duration = Duration::from_secs(60);

impl Backend {
    fn memory(&self, host: &Host) -> Memory {
        Memory::of(&host.options.context, host.state().config().project.as_ref(), self.identity)
    }

    fn enter(&self, phase: Phase) -> Phase {
        if matches!(*self.phase.borrow(), Phase::Revoked) {
            return Phase::Revoked;
        }
        self.phase_changed.notify_waiters();
        self.phase.replace(phase)
    }

    fn offer(&self, host: &Host) -> String {
        host.client.offer(!self.options().names_folder)
    }

    /// Takes the cached catalogue, and starts the server if there is none or it should not wait.
    pub(crate) fn prepare(self: &Rc<Self>, host: &Rc<Host>) {
        if self.catalogue().is_none() && matches!(*self.phase.borrow(), Phase::Idle) {
            let cached = self.memory(host).read(&Memory::catalogue_name(&self.offer(host)));
            self.catalogue.replace(cached.and_then(|json| Catalogue::from_json(&json)).map(Rc::new));
            host.routes.complete.set(false);
            if self.catalogue().is_none() || self.options().lifecycle != Lifecycle::Lazy {
                self.start(host);
            }
        }
    }

    /// Takes whichever catalogue some client left.
    pub(crate) fn recall_any(&self, host: &Host) {
        self.catalogue.replace(
            self.memory(host).any_catalogue().and_then(|json| Catalogue::from_json(&json)).map(Rc::new),
        );
    }

    fn start(self: &Rc<Self>, host: &Rc<Host>) {
        self.enter(Phase::Starting);
        self.started_at.set(Instant::now());
        self.supervisor.set(Some(Task::spawn(self.clone().supervise(host.clone()))));
    }

    async fn supervise(self: Rc<Self>, host: Rc<Host>) {
        let too_slow = || {
            Stop::Failed(format!("{} failed: it did not start within {} s", self.name, START_LIMIT.as_secs()))
        };
        let stop = match timeout(START_LIMIT, self.open(&host)).await.unwrap_or_else(|_| Err(too_slow())) {
            Ok(link) => {
                self.used_at.set(Instant::now());
                self.enter(Phase::Running(link.clone()));
                self.resubscribe(&link);
                let why = tokio::select! {
                    why = link.ended() => why,
                    never = self.keep_fresh(&host, &link) => never,
                };
                if self.started_at.get().elapsed() > MAX_BACK_OFF {
                    self.failures.set(0);
                }
                self.explain(&host, Failure::Broken(why))
            }
            Err(stop) => stop,
        };
        let failures = self.failures.replace(self.failures.get().saturating_add(1));
        let back_off =
            Duration::from_millis(500).saturating_mul((1 << failures.min(10)) - 1).min(MAX_BACK_OFF);
        if let Stop::Failed(text) = &stop {
            self.memory(&host).write(FAILURE, Some(text));
            crate::log::line("mcpgate", text.lines().next().unwrap_or_default());
        }
        self.listening.take();
        self.enter(Phase::Failed { stop, retry_at: Instant::now() + back_off });
    }

    async fn open(self: &Rc<Self>, host: &Rc<Host>) -> Result<Rc<Link>, Stop> {
        host.refresh();
        let admitted = host.state().admit(&self.name)?;
        if admitted.identity() != self.identity {
            return Err(Stop::Unknown(format!("{} changed as it was starting. Try again.", self.name)));
        }
        self.stderr.borrow_mut().clear();
        let (memory, capabilities) = (self.memory(host), self.offer(host));
        let known_era = memory.read(ERA).and_then(|era| serde_json::from_str(&era).ok());
        let greeting = Greeting { capabilities, known_era, listener: Ear::new(host, self) };
        let opened = async {
            let link = dispatch::connect(admitted, self.generation, host, &greeting).await?;
            memory.write(ERA, serde_json::to_string(&link.era()).ok().as_deref());
            let catalogue = Catalogue::new(&Object::of(Some(&link.welcome())));
            self.stale.take();
            self.fetch(host, &link, catalogue, &List::ALL).await.map(|()| link)
        };
        let link = opened.await.map_err(|failure| match failure {
            Failure::Rpc(_) => self.explain(host, Failure::Broken(failure.to_string())),
            other => self.explain(host, other),
        })?;
        memory.write(FAILURE, None);
        Ok(Rc::new(link))
    }

    /// Fetches `lists` into `catalogue`, and publishes it. Only the tools are worth failing for.
    async fn fetch(
        &self,
        host: &Host,
        link: &Link,
        mut catalogue: Catalogue,
        lists: &[List],
    ) -> Result<(), Failure> {
        // Some servers have tools and forget to say so.
        let declared =
            lists.iter().filter(|list| **list == List::Tools || catalogue.declares(list.words()[2], None));
        let fetched = join_all(declared.map(async |list| {
            let vital = *list == List::Tools && catalogue.declares("tools", None);
            let limit = if vital { START_LIMIT } else { LIST_PATIENCE / 2 };
            (
                *list,
                vital,
                timeout(limit, list.fetch(link))
                    .await
                    .unwrap_or(Err(Failure::Broken("it does not list its tools".into()))),
            )
        }));
        for (list, vital, items) in fetched.await {
            match items {
                Ok(items) => catalogue
                    .set(list, items.into_iter().filter(|item| list != List::Tools || link.can_call(item))),
                Err(failure) if vital || matches!(failure, Failure::Unauthorized(_)) => return Err(failure),
                Err(_) => {}
            }
        }
        self.memory(host).write(&Memory::catalogue_name(&self.offer(host)), Some(&catalogue.to_json()));
        self.catalogue.replace(Some(Rc::new(catalogue)));
        host.lists_changed();
        Ok(())
    }

    async fn keep_fresh(&self, host: &Host, link: &Link) -> String {
        loop {
            while self.stale.borrow().is_empty() {
                self.phase_changed.notify_waiters();
                self.became_stale.notified().await;
            }
            let (lists, catalogue) = (self.stale.borrow().clone(), self.catalogue().unwrap_or_default());
            _ = self.fetch(host, link, Catalogue::clone(&catalogue), &lists).await;
            self.stale.borrow_mut().drain(..lists.len());
            // A server that announces changes without end gets a few fetches a second.
            if !self.stale.borrow().is_empty() {
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }

    /// Notes that `list` must be fetched again, if the server is up.
    pub(crate) fn mark_stale(&self, list: List) {
        let mut stale = self.stale.borrow_mut();
        // Twice at most: one fetch may be under way, and have missed this change.
        if stale.iter().filter(|marked| **marked == list).count() < 2 {
            stale.push(list);
        }
        self.became_stale.notify_one();
    }

    /// Waits, but not for long, until the catalogue is known and as fresh as the server has said.
    pub(crate) async fn settled(&self) {
        let deadline = || match &*self.phase.borrow() {
            Phase::Starting if self.catalogue().is_none() => Some(self.started_at.get() + LIST_PATIENCE),
            Phase::Running(_) if !self.stale.borrow().is_empty() => Some(Instant::now() + LIST_PATIENCE),
            _ => None,
        };
        let Some(limit) = deadline() else { return };
        let wait = async {
            while deadline().is_some() {
                self.phase_changed.notified().await;
            }
        };
        _ = tokio::time::timeout_at(limit, wait).await;
    }

    /// Makes sure that the catalogue is the running server's own.
    pub(crate) async fn catch_up(self: &Rc<Self>, host: &Rc<Host>) -> Result<(), Stop> {
        if self.running().is_some() && !self.announces(List::Tools) {
            self.mark_stale(List::Tools);
        }
        self.link(host).await?;
        self.settled().await;
        host.refresh();
        Ok(())
    }

    /// Whether the server says when `list` changes.
    pub(crate) fn announces(&self, list: List) -> bool {
        self.catalogue().is_some_and(|catalogue| catalogue.declares(list.words()[2], Some("listChanged")))
    }

    pub(crate) fn running(&self) -> Option<Rc<Link>> {
        match &*self.phase.borrow() {
            Phase::Running(link) if !link.has_ended() => Some(link.clone()),
            _ => None,
        }
    }

    /// The connection, after starting the server if need be. One request starts it at most once.
    pub(crate) async fn link(self: &Rc<Self>, host: &Rc<Host>) -> Result<Rc<Link>, Stop> {
        let mut attempted = false;
        loop {
            let phase = self.phase.borrow().clone();
            match phase {
                Phase::Running(link) if !link.has_ended() => return Ok(link),
                Phase::Revoked => return Err(self.revoked(host)),
                Phase::Failed { stop, retry_at } if attempted || Instant::now() < retry_at => {
                    return Err(stop);
                }
                Phase::Idle | Phase::Failed { .. } => self.start(host),
                Phase::Running(_) => self.phase_changed.notified().await,
                Phase::Starting => {
                    attempted = true;
                    self.phase_changed.notified().await;
                }
            }
        }
    }

    fn revoked(&self, host: &Host) -> Stop {
        let text = format!("{} was stopped because its definition changed. Call it again.", self.name);
        host.backend(&self.name).err().unwrap_or(Stop::Refused { reason: "approval-changed", text })
    }

    /// A request's outcome, in words for its caller.
    pub(crate) fn settle(&self, host: &Rc<Host>, reply: Result<String, Failure>) -> Result<String, Stop> {
        reply.inspect(|_| self.failures.set(0)).map_err(|failure| self.explain(host, failure))
    }

    fn explain(&self, host: &Rc<Host>, failure: Failure) -> Stop {
        match failure {
            Failure::Rpc(error) => Stop::Rpc(error),
            // It may have run in part, so this is no refusal.
            _ if matches!(*self.phase.borrow(), Phase::Revoked) => {
                Stop::Failed(self.revoked(host).to_string())
            }
            Failure::Unauthorized(challenge) => {
                let lacks_scope =
                    challenge.as_deref().is_some_and(|text| text.contains("insufficient_scope"));
                super::sign_in::note_refusal(
                    host,
                    &self.name,
                    challenge,
                    (!lacks_scope).then_some(SignIn::Required),
                );
                let text = format!(
                    "{} is needs-auth: it wants a sign-in\n  the user can run `{}`",
                    self.name,
                    command_line("login", &self.name)
                );
                Stop::Refused { reason: "needs-auth", text }
            }
            other => {
                let last: String = self
                    .stderr
                    .borrow()
                    .iter()
                    .map(|line| format!("\n  {}", hide_tokens(line, "*****")))
                    .collect();
                let heading = if last.is_empty() { "" } else { "\nIts last output:" };
                Stop::Failed(format!("{}{heading}{last}", Stop::failure(&self.name, other)))
            }
        }
    }

    /// What it is doing, for the status.
    pub(crate) fn activity(&self) -> String {
        match &*self.phase.borrow() {
            Phase::Idle | Phase::Revoked => "starts when first used".into(),
            Phase::Starting => "starting".into(),
            Phase::Running(link) if link.era() == Era::Stateless => "running, on 2026-07-28".into(),
            Phase::Running(_) => "running".into(),
            Phase::Failed { stop, .. } => stop.to_string(),
        }
    }

    /// Stops a server that has been idle too long, and restarts one that should be kept alive.
    pub(crate) fn tend(self: &Rc<Self>, host: &Rc<Host>) {
        let (tuning, phase) = (self.options(), self.phase.borrow().clone());
        let kept_alive = tuning.lifecycle == Lifecycle::KeepAlive;
        let is_idle = || {
            self.busy.get() == 0
                && self.subscribed.borrow().is_empty()
                && tuning.idle.is_some_and(|idle| self.used_at.get().elapsed() >= idle)
        };
        match phase {
            Phase::Running(_) if !kept_alive && is_idle() => drop(self.stop(Phase::Idle)),
            Phase::Failed { retry_at, .. }
                if kept_alive && self.failures.get() < MAX_RESTARTS && Instant::now() >= retry_at =>
            {
                self.start(host)
            }
            _ => {}
        }
    }

    /// Stops the server for good. The future says when its processes are gone.
    pub(crate) fn revoke(&self) -> impl Future<Output = ()> + use<> {
        self.stop(Phase::Revoked)
    }

    fn stop(&self, next: Phase) -> impl Future<Output = ()> + use<> {
        drop((self.supervisor.take(), self.listening.take()));
        let leaving = match self.enter(next) {
            Phase::Running(link) => Some(link.close()),
            _ => None,
        };
        async {
            if let Some(leaving) = leaving {
                leaving.await;
            }
        }
    }
}
