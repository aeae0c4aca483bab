//! One server that may run, under one definition, as the rest of the gateway uses it.

use std::{cell::Cell, rc::Rc, sync::Arc};

use mcpgate_gate::{Digest, Lifecycle};
use mcpgate_mcp::{Failure, Reply, revision::Era};
use tokio::{
    sync::{Mutex, MutexGuard},
    time::Instant,
};

use super::{
    catalogue::{List, Tool},
    connection::{Passthrough, Query, ServerConnection},
    context::ServerContext,
    inventory::Inventory,
    last_check::ClearedCall,
    owner::Requester,
    subscriptions,
    supervisor::{Phase, Supervisor},
    upstream::UpstreamRequest,
};
use crate::{audit::Logged, error::RequestError};

pub(crate) struct Backend {
    pub(super) supervisor: Rc<Supervisor>,
    open_requests: Cell<usize>,
    queued_calls: Cell<usize>,
    /// Queued calls get it in the order in which they asked for it.
    turn: Mutex<()>,
}

/// A call that waits for its server to start. Later calls must not overtake it.
pub(crate) struct Queued<'a>(&'a Backend);

impl<'a> Queued<'a> {
    /// Waits until each call that joined earlier has gone on. Poll it first, before anything else that waits.
    pub(crate) async fn turn(&self) -> MutexGuard<'a, ()> {
        // The runtime could otherwise put off a call's place in line.
        tokio::task::coop::unconstrained(self.0.turn.lock()).await
    }
}

impl Drop for Queued<'_> {
    fn drop(&mut self) {
        self.0.queued_calls.update(|queued| queued - 1);
    }
}

/// Keeps a server from being stopped as idle.
pub(crate) struct InUse<'a>(&'a Backend);

impl Drop for InUse<'_> {
    fn drop(&mut self) {
        self.0.open_requests.update(|open| open - 1);
        if self.0.inventory().settings().idle_timeout.is_some() {
            self.0.supervisor.note_use();
        }
    }
}

impl Backend {
    pub(super) fn new(
        context: Rc<ServerContext>,
        identity: Digest,
        inventory: Inventory,
    ) -> Rc<Self> {
        let stamp = inventory.account.stamp(&context.gate_context);
        inventory.account_stamp.set(stamp);
        Rc::new(Self {
            supervisor: Supervisor::new(context, identity, inventory),
            open_requests: Cell::new(0),
            queued_calls: Cell::new(0),
            turn: Mutex::new(()),
        })
    }

    pub(crate) fn name(&self) -> &Arc<str> {
        &self.inventory().name
    }

    pub(crate) fn inventory(&self) -> &Inventory {
        &self.supervisor.inventory
    }

    pub(super) fn identity(&self) -> Digest {
        self.supervisor.identity
    }

    /// The client's subscriptions outlive a change of definition.
    pub(super) fn take_over_subscriptions(&self, former: &Self) {
        let former = &former.supervisor.subscriptions;
        self.supervisor.subscriptions.take_over(former);
    }

    pub(super) fn is_served_alone(&self) -> bool {
        let configuration = &self.supervisor.context.configuration;
        configuration.served().only().is_some()
    }

    pub(super) fn greeting_is_due(&self) -> bool {
        matches!(self.supervisor.phase(), Phase::Starting) && self.inventory().greeting().is_none()
    }

    pub(super) async fn wait_for_greeting(&self) {
        while self.greeting_is_due() {
            self.supervisor.changed().await;
        }
    }

    /// Why the server is not running, if its last start or its last connection failed.
    pub(crate) fn failure(&self) -> Option<RequestError> {
        match self.supervisor.phase() {
            Phase::Failed { error, .. } => Some(error),
            Phase::Idle | Phase::Starting | Phase::Running(_) | Phase::Revoked => None,
        }
    }

    /// Stops a server that has been idle too long, and restarts one that should be kept alive.
    pub(super) fn stop_or_restart_if_due(&self) {
        self.follow_account();
        let supervisor = &self.supervisor;
        let settings = self.inventory().settings();
        let is_kept_alive =
            settings.lifecycle == Lifecycle::KeepAlive || !supervisor.subscriptions.is_empty();
        match supervisor.phase() {
            Phase::Running(_) => {
                let is_idle = !self.is_in_use()
                    && settings
                        .idle_timeout
                        .is_some_and(|limit| supervisor.unused_for() >= limit);
                if is_idle && !is_kept_alive {
                    drop(supervisor.stop(Phase::Idle, "stopped, because it was idle"));
                }
            }
            Phase::Failed { retry_at, .. } => {
                let is_wanted = is_kept_alive || supervisor.subscriptions.needs_reconnecting();
                if is_wanted && supervisor.may_restart() && Instant::now() >= retry_at {
                    supervisor.start();
                }
            }
            Phase::Idle | Phase::Starting | Phase::Revoked => {}
        }
    }

    /// Stops the server for good. The future says when its processes are gone.
    pub(super) fn revoke(&self, mark: &str) -> impl Future<Output = ()> + use<> {
        self.supervisor.stop(Phase::Revoked, mark)
    }

    /// Starts the server afresh, and waits until it is up or has failed.
    pub(super) async fn restart(&self) -> Result<(), RequestError> {
        self.supervisor.restart();
        self.connect().await?;
        Ok(())
    }

    /// What it is doing, for the status.
    pub(crate) fn activity(&self) -> String {
        match self.supervisor.phase() {
            Phase::Idle | Phase::Revoked => "starts when first used".into(),
            Phase::Starting if self.supervisor.is_saving_cache.get() => "running".into(),
            Phase::Starting => "starting".into(),
            Phase::Running(connection) => match connection.era() {
                Era::Stateless => "running, on 2026-07-28".into(),
                Era::Handshake => "running".into(),
            },
            Phase::Failed { error, .. } => error.to_string(),
        }
    }

    pub(crate) fn join_queue(&self) -> Queued<'_> {
        self.queued_calls.update(|queued| queued + 1);
        Queued(self)
    }

    pub(crate) fn has_queued_calls(&self) -> bool {
        self.queued_calls.get() > 0
    }

    pub(crate) fn running(&self) -> Option<Rc<ServerConnection>> {
        self.supervisor.running()
    }

    /// The connection, after starting the server if need be.
    pub(crate) async fn connect(&self) -> Result<Rc<ServerConnection>, RequestError> {
        self.supervisor.connect().await
    }

    pub(super) fn is_in_use(&self) -> bool {
        self.open_requests.get() > 0
    }

    /// Starts the server for a request that goes on to [`connect`](Self::connect), and says whether it runs.
    pub(crate) async fn try_start(&self) -> bool {
        self.supervisor.try_start().await
    }

    pub(crate) fn mark_in_use(&self) -> InUse<'_> {
        self.open_requests.update(|open| open + 1);
        InUse(self)
    }

    /// The tool `name`. A cached catalogue may be behind, so the server is asked before the answer is no.
    pub(crate) async fn find_tool(&self, name: &str) -> Result<Rc<Tool>, RequestError> {
        if let Some(tool) = self.inventory().tool(name) {
            return Ok(tool);
        }
        Box::pin(self.update_tools()).await?;
        self.inventory().tool(name).ok_or_else(|| {
            if let Some(error) = self.inventory().left_out(List::Tools, |key| key == name) {
                return error;
            }
            let mut text = format!("{} has no tool named {name}.", self.name());
            if !self.is_served_alone() {
                text += " The `mcp` tool lists them, given only `server`.";
            }
            RequestError::NotFound(text)
        })
    }

    /// Sends a tool call that was cleared and logged.
    pub(crate) async fn dispatch(
        &self,
        connection: &ServerConnection,
        cleared: ClearedCall,
        logged: Logged,
        passthrough: Passthrough<'_>,
        requester: Option<Rc<dyn Requester>>,
    ) -> Result<String, RequestError> {
        let mut upstream = self.upstream(requester);
        let sent = self.supervisor.now_if_confined();
        let reply = connection
            .call(cleared, logged, passthrough, &mut upstream)
            .await;
        match reply {
            // Most calls end here, with nothing to explain.
            Ok(result) if sent.is_none() => {
                self.supervisor.note_success();
                Ok(result)
            }
            reply => {
                self.supervisor
                    .with_hint(self.conclude(reply).await, sent)
                    .await
            }
        }
    }

    /// Sends a request that the gate must allow, but the broker need not.
    pub(crate) async fn relay(
        &self,
        query: Query,
        passthrough: Passthrough<'_>,
        requester: Option<Rc<dyn Requester>>,
    ) -> Result<String, RequestError> {
        let _in_use = self.mark_in_use();
        let connection = self.connect().await?;
        let sent = self.supervisor.now_if_confined();
        let reply = connection
            .relay(query, passthrough, self.upstream(requester))
            .await;
        let answer = self.conclude(reply).await;
        self.supervisor.with_hint(answer, sent).await
    }

    /// Starts to hear of changes to the resource `uri`.
    pub(crate) async fn subscribe(&self, uri: &str) -> Result<(), RequestError> {
        let connection = self.connect().await?;
        if self.supervisor.subscriptions.insert(uri) {
            self.send_subscription(connection, Query::Subscribe, uri)
                .await?;
        }
        Ok(())
    }

    pub(crate) async fn unsubscribe(&self, uri: &str) -> Result<(), RequestError> {
        if self.supervisor.subscriptions.remove(uri)
            && let Some(connection) = self.running()
        {
            self.send_subscription(connection, Query::Unsubscribe, uri)
                .await?;
        }
        Ok(())
    }

    async fn send_subscription(
        &self,
        connection: Rc<ServerConnection>,
        query: Query,
        uri: &str,
    ) -> Result<(), RequestError> {
        let subscribed = &self.supervisor.subscriptions;
        if connection.era() == Era::Stateless {
            subscribed.renew(connection, self.inventory(), &self.supervisor.staleness);
            return Ok(());
        }
        let reply = subscriptions::send(&connection, query, uri).await;
        if reply.is_err() {
            subscribed.remove(uri);
        }
        self.conclude(reply).await?;
        Ok(())
    }

    fn upstream(&self, requester: Option<Rc<dyn Requester>>) -> UpstreamRequest<'_> {
        UpstreamRequest {
            configuration: &self.supervisor.context.configuration,
            inventory: self.inventory(),
            questions: &self.supervisor.questions,
            requester,
            call: None,
        }
    }

    /// Counts a result as work done, and puts a failure into words for the caller.
    async fn conclude(&self, reply: Reply) -> Result<String, RequestError> {
        match reply {
            Ok(result) => {
                self.supervisor.note_success();
                Ok(result)
            }
            Err(Failure::Broken(_)) if self.supervisor.is_restarting() => {
                Err(RequestError::Failed(format!(
                    "{} was restarted with `mcpgate restart` before it answered. \
                     The request may have run in part, and was not sent again.",
                    self.name()
                )))
            }
            Err(failure) => Err(Box::pin(self.supervisor.explain(failure)).await),
        }
    }
}
