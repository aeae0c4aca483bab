//! The gate's state, the policy and the client's rules, kept in step with the files that they are read from.

use std::{
    cell::{Cell, OnceCell, RefCell},
    ops::Deref,
    rc::Rc,
    sync::Arc,
    time::{Duration, Instant},
};

use mcpgate_broker::{Policy, Ruling, Source, Target};
use mcpgate_gate::{Client, Digest, Gate, GateState, ReadError, Server};
use mcpgate_text::visible;
use tokio::sync::Notify;

use crate::{
    client_permissions::ClientPermissions,
    error::RequestError,
    idle::IdleCheck,
    options::{Options, Served},
    policy::{PolicyLoadError, load_policy, with_watched_folders},
};

/// How long the file watch alone is trusted. It misses a write through a mapping that is still open.
const WATCH_TRUST: Duration = Duration::from_millis(250);

/// How long after a check a rule's folder counts as resolved. A call that has waited longer follows its links itself.
const FOLDER_TRUST: Duration = Duration::from_millis(1);

/// The gate's state, the policy and the client's own rules, as they were read together.
pub(crate) struct Configuration {
    pub(crate) state: Arc<GateState>,
    pub(crate) served: Served,
    policy: Result<Policy, RequestError>,
    /// The same policy, with its folders resolved as they were then.
    watched_policy: Option<Policy>,
    permissions: Result<ClientPermissions, RequestError>,
    passing_refusal: Option<RequestError>,
    /// Why every call is refused, if it is not for the policy.
    refusal: Option<RequestError>,
}

fn refusal_for_passing_fault(why: &ReadError) -> RequestError {
    RequestError::policy(format!(
        "every tool call is refused while a file cannot be read: {}\n  call again in a moment",
        visible(&why.to_string())
    ))
}

fn refusal_for_policy(why: PolicyLoadError) -> RequestError {
    RequestError::policy(format!(
        "every tool call is refused, because the policy cannot be used: {why}\n  \
         {}, and check it with `mcpgate doctor`",
        why.remedy()
    ))
}

fn refusal_for_client_rules(why: ReadError) -> RequestError {
    RequestError::policy(format!(
        "every tool call is refused, because the client's own rules cannot be read: {}\n  \
         mend that file, and call again",
        visible(&why.to_string())
    ))
}

impl Configuration {
    /// Reads the files and hashes the pinned ones, and waits for any that is being saved, which can take long.
    pub(crate) fn read(options: &Options, gate: &mut Gate) -> Self {
        let (state, (policy, watched_policy, permissions)) =
            gate.state_after_saves(|state, reader| {
                let policy = load_policy(options, state.checkout(), reader);
                let watched_policy = policy
                    .as_ref()
                    .ok()
                    .zip(state.checkout())
                    .and_then(|(policy, project)| with_watched_folders(policy, project, reader));
                (
                    policy,
                    watched_policy,
                    ClientPermissions::read(options, state, reader),
                )
            });
        let permissions = permissions.map_err(refusal_for_client_rules);
        let passing_refusal = gate.passing_fault().map(refusal_for_passing_fault);
        let refusal = passing_refusal
            .clone()
            .or_else(|| state.held().map(Into::into))
            .or_else(|| permissions.as_ref().err().cloned());
        Self {
            state,
            served: options.served.clone(),
            policy: policy.map_err(refusal_for_policy),
            watched_policy,
            permissions,
            passing_refusal,
            refusal,
        }
    }

    /// Why every call is refused for now, if a file could not be read for a reason that passes by itself.
    pub(crate) fn passing_refusal(&self) -> Option<RequestError> {
        self.passing_refusal.clone()
    }

    /// Whether the options, the policy and the client's rules let `server` run. `None` if one cannot be read.
    pub(crate) fn wants(&self, server: &str) -> Option<bool> {
        if self.passing_refusal.is_some() {
            return None;
        }
        let policy = self.policy.as_ref().ok()?;
        let permissions = self.permissions.as_ref().ok()?;
        let is_forbidden = permissions.forbidding_rule(server).is_some();
        Some(self.served.includes(server) && policy.selects(server) && !is_forbidden)
    }

    /// The policy, unless every call is refused.
    pub(crate) fn policy(&self) -> Result<&Policy, RequestError> {
        match &self.refusal {
            Some(refusal) => Err(refusal.clone()),
            None => self.policy.as_ref().map_err(Clone::clone),
        }
    }

    pub(crate) fn permissions(&self) -> Result<&ClientPermissions, RequestError> {
        self.permissions.as_ref().map_err(Clone::clone)
    }

    /// Applies the policy and the client's rules to a call, or with no `arguments` to listing its tool.
    ///
    /// `target` is left with the client's rule that was applied, which the ruling may refer to.
    pub(crate) fn rule_on(
        &self,
        target: &mut Target,
        source: Source,
        arguments: Option<&str>,
    ) -> Result<Ruling, RequestError> {
        let policy = self.policy()?;
        self.permissions()?.apply_to(target, source, arguments);
        Ok(match arguments {
            Some(arguments) => policy.rule_on_arguments(target, source, arguments),
            None => policy.rule_on_tool(target, source),
        })
    }

    /// Refuses a server that is not this gateway's, is not this agent's, or that the client forbids.
    pub(crate) fn check_wanted(&self, name: &str) -> Result<(), RequestError> {
        if !self.policy()?.selects(name) {
            return Err(RequestError::policy(format!(
                "this agent has no server named {name}: see `servers` in ~/.config/mcpgate/policy.toml"
            )));
        }
        if !self.served.includes(name) {
            return Err(RequestError::NotFound(format!(
                "{name} is not served here. The client has it as a server of its own, so call its tools there."
            )));
        }
        match self.permissions()?.forbidding_rule(name) {
            Some(origin) => Err(RequestError::Forbidden {
                subject: name.into(),
                origin: origin.into(),
            }),
            None => Ok(()),
        }
    }

    /// The server that answers to `name`, if the policy, the client's rules and the gate all let it run.
    pub(crate) fn usable_server(&self, name: &str) -> Result<&Server, RequestError> {
        self.check_wanted(name)?;
        Ok(self.state.ready(name)?)
    }

    /// The name and identity of each server that may run.
    fn usable_servers(&self) -> Vec<(&str, Digest)> {
        let names = self.state.servers().iter().map(Server::name);
        names
            .filter_map(|name| Some((name, self.usable_server(name).ok()?.identity()?)))
            .collect()
    }

    fn has_lost_its_servers(&self) -> bool {
        match self.served.only() {
            Some(server) => self.usable_server(server).is_err(),
            None => self.policy().is_err(),
        }
    }

    /// The project's folder, as text.
    pub(crate) fn project_name(&self) -> Option<String> {
        let project = self.state.project()?;
        Some(project.to_string_lossy().into())
    }
}

/// A configuration that has every edit made before the refresh that gave it. Only a refresh makes one.
#[derive(Clone)]
pub(crate) struct Snapshot {
    configuration: Rc<Configuration>,
    /// When it was found to be unchanged, if that is how it was made.
    checked_at: Option<Instant>,
}

impl Snapshot {
    /// The policy for a call that is ruled on at once.
    pub(crate) fn policy_for_call(&self) -> Result<&Policy, RequestError> {
        let policy = self.policy()?;
        match (&self.watched_policy, self.checked_at) {
            (Some(watched), Some(checked_at)) if checked_at.elapsed() < FOLDER_TRUST => Ok(watched),
            _ => Ok(policy),
        }
    }
}

impl Deref for Snapshot {
    type Target = Configuration;

    fn deref(&self) -> &Configuration {
        &self.configuration
    }
}

type OnChange = Box<dyn Fn(&Configuration)>;

/// Gives snapshots, and reads the files again on another thread when one has changed.
pub(crate) struct ConfigurationSource {
    options: Options,
    /// `None` while the other thread has it.
    gate: RefCell<Option<Gate>>,
    latest: RefCell<Rc<Configuration>>,
    idle_check: RefCell<IdleCheck>,
    last_refresh: Cell<Instant>,
    reloads_started: Cell<u64>,
    reloads_finished: Cell<u64>,
    reloaded: Notify,
    on_change: OnceCell<OnChange>,
}

impl ConfigurationSource {
    /// Reads the first configuration on this thread, since nothing is being served yet.
    pub(crate) fn new(options: Options) -> Rc<Self> {
        let session_folder = options.hook_link.as_ref().map(|link| link.folder.as_path());
        let idle_check = IdleCheck::new(&options.context, session_folder);
        let mut gate = options.gate();
        let first = Configuration::read(&options, &mut gate);
        Rc::new(Self {
            options,
            gate: RefCell::new(Some(gate)),
            latest: RefCell::new(Rc::new(first)),
            idle_check: RefCell::new(idle_check),
            last_refresh: Cell::new(Instant::now()),
            reloads_started: Cell::new(0),
            reloads_finished: Cell::new(0),
            reloaded: Notify::new(),
            on_change: OnceCell::new(),
        })
    }

    /// Has `act` called with each new configuration, before any refresh returns it.
    pub(crate) fn on_change(&self, act: impl Fn(&Configuration) + 'static) {
        _ = self.on_change.set(Box::new(act));
    }

    pub(crate) fn client(&self) -> Option<Client> {
        self.options.client()
    }

    /// Has the user told of `error`, if it is a refusal that they may not know of.
    pub(crate) async fn report_refusal(&self, error: &RequestError) {
        if let Some(listener) = &self.options.on_refusal
            && let Some(text) = error.for_user()
        {
            listener(&text).await;
        }
    }

    /// Whether `error` comes of `server` having been revoked since `earlier`, when it could still run.
    pub(crate) fn is_revocation(
        &self,
        earlier: &Configuration,
        server: &str,
        error: &RequestError,
    ) -> bool {
        let identity =
            |configuration: &Configuration| configuration.usable_server(server).ok()?.identity();
        let before = identity(earlier);
        error.can_follow_revocation() && before.is_some() && before != identity(&self.latest())
    }

    pub(crate) fn is_quiet(&self) -> bool {
        self.options.is_quiet
    }

    pub(crate) fn served(&self) -> &Served {
        &self.options.served
    }

    /// The configuration as it was last read. It may lack recent edits, so no call can be sent on it.
    pub(crate) fn latest(&self) -> Rc<Configuration> {
        self.latest.borrow().clone()
    }

    /// The latest configuration as a snapshot. The earlier one is the proof that a refresh has happened.
    pub(crate) fn newest_since(&self, earlier: &Snapshot) -> Snapshot {
        let configuration = self.latest();
        let is_same = Rc::ptr_eq(&configuration, &earlier.configuration);
        Snapshot {
            configuration,
            checked_at: earlier.checked_at.filter(|_| is_same),
        }
    }

    /// Looks at every file that was read, and reads them again if one has changed.
    pub(crate) async fn refresh(self: &Rc<Self>) -> Snapshot {
        self.last_refresh.set(Instant::now());
        // A reload that is already under way may have passed a file before it was edited.
        let needed = self.reloads_started.get() + 1;
        while self.reloads_finished.get() < needed {
            let idle_gate = self.gate.take();
            if let Some(gate) = idle_gate {
                if gate.cached_state().is_some() {
                    self.gate.replace(Some(gate));
                    break;
                }
                self.reloads_started.set(needed);
                // The reload is a task of its own, so that cancelling a request cannot lose the gate.
                tokio::task::spawn_local(self.clone().reload(gate));
            }
            self.reloaded.notified().await;
        }
        Snapshot {
            configuration: self.latest(),
            checked_at: None,
        }
    }

    /// Like a refresh, but it may put off reading the client's state file, and so gives no snapshot.
    pub(crate) async fn refresh_while_idle(self: &Rc<Self>) {
        if !self.can_keep_while_idle() {
            self.refresh().await;
        }
    }

    fn can_keep_while_idle(&self) -> bool {
        let gate = self.gate.borrow();
        let Some(gate) = gate.as_ref() else {
            return false;
        };
        let mut check = self.idle_check.borrow_mut();
        // `run` misses an edit that is soon undone, and a client sends no request to a gateway that has no tools.
        let kept = if self.latest().has_lost_its_servers() {
            check.kept_state_within_pause(gate)
        } else {
            check.kept_state(gate)
        };
        kept.is_some()
    }

    /// A snapshot at once if no file has changed. It asks the file watch where there is one, instead of
    /// checking each file. `None` calls for a refresh.
    pub(crate) fn unchanged(&self) -> Option<Snapshot> {
        let now = Instant::now();
        if now > self.last_refresh.get() + WATCH_TRUST {
            return None;
        }
        self.gate.borrow_mut().as_mut()?.cached_watched_state()?;
        Some(Snapshot {
            configuration: self.latest(),
            checked_at: Some(now),
        })
    }

    async fn reload(self: Rc<Self>, mut gate: Gate) {
        let options = self.options.clone();
        let reading = tokio::task::spawn_blocking(move || {
            let configuration = Configuration::read(&options, &mut gate);
            (gate, configuration)
        });
        let (gate, configuration) = match reading.await {
            Ok(read) => read,
            // Without the gate nothing could ever be revoked. The keepers end the servers.
            Err(error) if error.is_panic() => std::process::abort(),
            // The runtime is shutting down. No refresh returns then, so no call is sent.
            Err(_) => return,
        };
        if configuration.usable_servers() != self.latest().usable_servers() {
            self.idle_check.borrow_mut().note_change_of_servers();
        }
        self.gate.replace(Some(gate));
        self.latest.replace(Rc::new(configuration));
        self.reloads_finished.set(self.reloads_started.get());
        if let Some(act) = self.on_change.get() {
            act(&self.latest());
        }
        self.reloaded.notify_waiters();
    }
}
