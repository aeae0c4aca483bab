//! The gateway's end: its live Apps, and the consoles that show them.

use std::{cell::RefCell, collections::VecDeque, rc::Rc};

use mcpgate_broker::{MAX_PENDING_PER_APP, Outcome};
use mcpgate_gate::{Context, HeldKind, State};
use mcpgate_mcp::{Task, frame::MAX_FRAME_BYTES, json::Object};

use super::{
    instance::{AppCallError, AppInstance, OpenRequest, Ticket},
    reply::app_reply,
    server_states::{ReportedConfiguration, ServerStates},
    wire::{
        AppCommand, AppEvent, AppInfo, AppMethod, AppReply, EndReason, MAX_APPS, socket_folder,
    },
};
use crate::{
    calls::{AppCall, CallPipeline},
    client::ClientConnection,
    error::{RefusalReason, RequestError},
    sockets::{Received, SocketConnections},
};

/// An App's reads and running calls count towards this, as well as the calls that wait.
const MAX_REQUESTS: usize = MAX_PENDING_PER_APP;
const MAX_TOOL_NAME_CHARS: usize = 128;

pub(crate) struct LiveApps {
    client: Rc<ClientConnection>,
    pipeline: Rc<CallPipeline>,
    /// Oldest first.
    apps: RefCell<VecDeque<Rc<AppInstance>>>,
    consoles: SocketConnections,
    reported: ReportedConfiguration,
}

/// The tool that a request calls. The App chose the name, so it is cut to length.
fn called_tool(method: AppMethod, params: &str) -> Option<String> {
    if method != AppMethod::CallTool {
        return None;
    }
    let name = Object::of(Some(params)).text("name")?;
    Some(name.chars().take(MAX_TOOL_NAME_CHARS).collect())
}

impl LiveApps {
    pub(crate) fn new(
        context: &Context,
        client: Rc<ClientConnection>,
        pipeline: Rc<CallPipeline>,
    ) -> Rc<Self> {
        Rc::new(Self {
            client,
            pipeline,
            apps: RefCell::default(),
            consoles: SocketConnections::new(socket_folder(context), None),
            reported: ReportedConfiguration::default(),
        })
    }

    /// Shows the App of a tool that has just run, and closes the oldest ones if there is no room.
    pub(crate) fn open(self: &Rc<Self>, call: AppCall, result: &str) {
        let Ok(id) = mcpgate_os::random_id() else {
            return;
        };
        let app = Rc::new(AppInstance::new(&id, call, result));
        self.greet_new_consoles();
        self.apps.borrow_mut().push_back(app.clone());
        while let Some(oldest) = self.oldest_if_over_limit() {
            self.close_where(EndReason::Evicted, |app| app.id() == oldest.id());
        }
        self.consoles.send_to_all(&self.live_event(&app));
    }

    fn oldest_if_over_limit(&self) -> Option<Rc<AppInstance>> {
        let apps = self.apps.borrow();
        let bytes: usize = apps.iter().map(|app| app.size()).sum();
        if apps.len() > MAX_APPS || bytes > MAX_FRAME_BYTES {
            apps.front().cloned()
        } else {
            None
        }
    }

    /// Tears down the Apps of one generation of a server.
    pub(crate) fn close_generation(&self, server: &str, generation: u64) {
        const REJECTED: RefusalReason = RefusalReason::Gate(HeldKind::State(State::Rejected));
        let reason = match self
            .pipeline
            .servers
            .get(server)
            .map_err(|error| error.reason())
        {
            Ok(_) | Err(Some(RefusalReason::APPROVAL_CHANGED)) => EndReason::Changed,
            Err(Some(REJECTED)) => EndReason::Rejected,
            Err(_) => EndReason::Revoked,
        };
        self.close_where(reason, |app| {
            app.call.backend.inventory().generation == generation
        });
    }

    /// Tears Apps down, which withdraws their calls and forgets their suspension.
    fn close_where(&self, reason: EndReason, should_close: impl Fn(&AppInstance) -> bool) {
        for app in self.apps.take() {
            if !should_close(&app) {
                self.apps.borrow_mut().push_back(app);
                continue;
            }
            self.pipeline.consent.withdraw_app_requests(&app.access);
            self.cut_off_open_requests(&app, |_| true);
            let id = app.id().into();
            self.consoles.send_to_all(&AppEvent::Closed { id, reason });
        }
    }

    fn set_suspended(&self, app: &AppInstance, is_suspended: bool) {
        app.access.set_suspended(is_suspended);
        if is_suspended {
            self.pipeline.consent.withdraw_app_requests(&app.access);
        }
        self.consoles.send_to_all(&self.live_event(app));
    }

    fn live_event(&self, app: &AppInstance) -> AppEvent {
        AppEvent::Live(AppInfo {
            id: app.id().into(),
            server: app.call.backend.name().to_string(),
            tool: app.call.tool.name.to_string(),
            project: self.pipeline.configuration.latest().project_name(),
            client: self.client.name(),
            opened_at: app.access.app.opened_at,
            suspended: app.access.is_suspended(),
            shown: app.was_shown.get(),
            cut_off: app.cut_off.borrow().iter().cloned().collect(),
            too_large: app.is_too_large(),
        })
    }

    /// Connects to the consoles that have started since we last looked, and tells them of every App.
    pub(crate) fn greet_new_consoles(self: &Rc<Self>) {
        let apps = Rc::downgrade(self);
        let new_consoles = self.consoles.connect_to_new(move |console, received| {
            let Some(apps) = apps.upgrade() else { return };
            match received {
                Received::Message((id, command)) => apps.handle_command(console, id, command),
                Received::Closed => apps.cancel_requests_of(console),
            }
        });
        let latest = self.pipeline.configuration.latest();
        if self.reported.replace(&latest) || !new_consoles.is_empty() {
            let states = ServerStates::of(&latest);
            self.consoles.send_to_all(&AppEvent::Servers(states));
        }
        for console in new_consoles {
            let project = self.pipeline.configuration.latest().project_name();
            self.consoles.send(&console, &AppEvent::Hello { project });
            for app in self.apps.borrow().iter() {
                self.consoles.send(&console, &self.live_event(app));
            }
        }
    }

    fn cancel_requests_of(&self, console: &str) {
        for app in self.apps.borrow().iter() {
            self.cut_off_open_requests(app, |ticket| ticket.console == console);
        }
    }

    /// Ends the requests that have no reply yet, and tells the consoles of the calls among them.
    fn cut_off_open_requests(&self, app: &AppInstance, is_meant: impl Fn(&Ticket) -> bool) {
        app.forget_finished_requests();
        app.cut_off_where(is_meant);
        if !app.cut_off.borrow().is_empty() {
            self.consoles.send_to_all(&self.live_event(app));
        }
    }

    fn handle_command(self: &Rc<Self>, console: &str, id: String, command: AppCommand) {
        let Some(app) = self
            .apps
            .borrow()
            .iter()
            .find(|app| app.id() == id)
            .cloned()
        else {
            return;
        };
        let ticket_of = |number| Ticket {
            console: console.into(),
            number,
        };
        match command {
            AppCommand::Close => self.close_where(EndReason::Closed, |app| app.id() == id),
            AppCommand::Retry => self.set_suspended(&app, false),
            AppCommand::Cancel {
                ticket,
                is_cut_off: true,
            } => {
                app.cut_off_where(|open| *open == ticket_of(ticket));
                self.consoles.send_to_all(&self.live_event(&app));
            }
            AppCommand::Cancel {
                ticket,
                is_cut_off: false,
            } => {
                app.requests.borrow_mut().remove(&ticket_of(ticket));
            }
            AppCommand::Request {
                ticket,
                method,
                params,
            } => {
                self.start_request(&app, ticket_of(ticket), method, params);
            }
        }
    }

    fn start_request(
        self: &Rc<Self>,
        app: &Rc<AppInstance>,
        ticket: Ticket,
        method: AppMethod,
        params: String,
    ) {
        app.forget_finished_requests();
        let mut requests = app.requests.borrow_mut();
        if requests.len() >= MAX_REQUESTS && method != AppMethod::Page {
            let text = format!(
                "This App already has {MAX_REQUESTS} requests open. Answer those that wait in the console."
            );
            let error = RequestError::refused(Outcome::TooManyPending, text);
            return self.respond(&ticket, app_reply(method, Err(error)));
        }
        let apps = self.clone();
        let app = app.clone();
        let key = ticket.clone();
        let tool = called_tool(method, &params);
        let task = Task::spawn(async move {
            let reply = app_reply(method, apps.serve(&app, method, &params).await);
            if method == AppMethod::Page && matches!(reply, AppReply::Result(_)) {
                apps.mark_shown(&app);
            }
            apps.respond(&ticket, reply);
        });
        requests.insert(key, OpenRequest { task, tool });
    }

    fn mark_shown(&self, app: &AppInstance) {
        app.was_shown.set(true);
        app.cut_off.take();
        self.consoles.send_to_all(&self.live_event(app));
    }

    fn respond(&self, ticket: &Ticket, reply: AppReply) {
        let event = AppEvent::Reply {
            ticket: ticket.number,
            reply,
        };
        self.consoles.send(&ticket.console, &event);
    }

    async fn serve(
        &self,
        app: &AppInstance,
        method: AppMethod,
        params: &str,
    ) -> Result<String, RequestError> {
        // If this refresh revokes the App's server, closing the App aborts this task.
        let snapshot = self.pipeline.configuration.refresh().await;
        let params = Object::of(Some(params));
        match method {
            AppMethod::Page => app.page(&self.pipeline.servers).await,
            AppMethod::ReadResource => {
                let uri = params.text("uri").unwrap_or_default();
                app.read_resource(&self.pipeline.servers, &uri).await
            }
            AppMethod::CallTool => match app.call_tool(&self.pipeline, &snapshot, &params).await {
                Ok(result) => Ok(result),
                Err(AppCallError::Denied(error)) => {
                    self.set_suspended(app, true);
                    Err(error)
                }
                Err(AppCallError::Other(error)) => Err(error),
            },
        }
    }
}
