//! The task between the console's pages and the gateways. The console is a surface only while a page is open.

use std::{
    collections::{BTreeSet, HashMap, VecDeque},
    io,
    sync::Arc,
    time::Duration,
};

use mcpgate_gate::Context;
use mcpgate_host::{
    Approver,
    apps::{AppCommand, AppDirectory, AppMethod, AppReply},
    wire::{Event, Reply},
};
use serde::Serialize;
use serde_json::{Value, json};
use tokio::{
    sync::{mpsc, oneshot, watch},
    time::Instant,
};

use crate::{
    commands::{AppRequest, Command, GatewaysHandle},
    sandbox::Sandbox,
};

/// How long a page may be gone, so that a reload ends nothing.
const RELOAD_TIME: Duration = Duration::from_secs(3);

/// Each page holds one of a browser's six connections, and an answer needs one too.
const MAX_PAGES: usize = 5;

/// How many outcomes the overview keeps, for a page that was not connected when they came.
const MAX_ENDED: usize = 64;

/// How a request ended, in its gateway's word.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct EndedRequest {
    request_id: String,
    outcome: String,
}

/// A page's wish to see the full arguments of a request.
struct ArgumentsWanted {
    request_id: String,
    done: oneshot::Sender<String>,
}

pub(crate) struct Gateways {
    context: Context,
    sandbox: Arc<Sandbox>,
    commands: mpsc::UnboundedReceiver<Command>,
    overview: watch::Sender<Value>,
    approver: Option<Approver>,
    /// Why the approver could not be opened.
    approver_error: Option<io::Error>,
    pages: HashMap<String, mpsc::UnboundedSender<String>>,
    page_closed_at: Instant,
    arguments_wanted: Vec<ArgumentsWanted>,
    ended: VecDeque<EndedRequest>,
    apps: AppDirectory,
    /// The Apps' open requests, by ticket.
    app_requests: HashMap<u64, AppRequest>,
    last_ticket: u64,
}

async fn next_event(approver: &mut Option<Approver>) -> Event {
    match approver {
        Some(approver) => approver.next().await,
        None => std::future::pending().await,
    }
}

impl Gateways {
    pub(crate) fn new(
        context: &Context,
        sandbox: Arc<Sandbox>,
    ) -> io::Result<(Self, GatewaysHandle)> {
        let (command_sender, commands) = mpsc::unbounded_channel();
        let (overview, overview_receiver) = watch::channel(Value::Null);
        let gateways = Self {
            context: context.clone(),
            sandbox,
            commands,
            overview,
            approver: None,
            approver_error: None,
            pages: HashMap::new(),
            page_closed_at: Instant::now(),
            arguments_wanted: Vec::new(),
            ended: VecDeque::new(),
            apps: AppDirectory::open(context)?,
            app_requests: HashMap::new(),
            last_ticket: 0,
        };
        let handle = GatewaysHandle {
            commands: command_sender,
            overview: overview_receiver,
        };
        Ok((gateways, handle))
    }

    pub(crate) async fn run(mut self) {
        loop {
            self.publish_overview();
            let is_unattended = self.pages.is_empty() && self.approver.is_some();
            let close_at = self.page_closed_at + RELOAD_TIME;
            tokio::select! {
                Some(command) = self.commands.recv() => self.handle_command(command),
                event = next_event(&mut self.approver) => self.handle_event(event),
                reply = self.apps.next() => self.handle_app_event(reply),
                () = tokio::time::sleep_until(close_at), if is_unattended => self.approver = None,
            }
        }
    }

    /// Sends every page the requests that wait, the Apps and the projects, if any of that has changed.
    fn publish_overview(&self) {
        let waiting: Vec<_> = self.approver.iter().flat_map(Approver::waiting).collect();
        let apps: Vec<_> = self.apps.apps().collect();
        let ended_apps: Vec<_> = self.apps.ended().collect();
        let projects: BTreeSet<_> = self.apps.projects().collect();
        let fault = self.approver_error.as_ref().map(ToString::to_string);
        let overview = json!({
            "waiting": waiting,
            "ended": self.ended,
            "apps": apps,
            "endedApps": ended_apps,
            "projects": projects,
            "serverStates": self.apps.server_states(),
            "fault": fault,
        });
        if overview != *self.overview.borrow() {
            for page in self.pages.values() {
                _ = page.send(format!("{overview}\n"));
            }
            self.overview.send_replace(overview);
        }
    }

    fn handle_command(&mut self, command: Command) {
        match command {
            Command::PageOpened { page, lines } => self.add_page(page, lines),
            Command::PageClosed { page } => {
                self.pages.remove(&page);
                self.page_closed_at = Instant::now();
                self.cancel_app_requests(|request| request.page == page);
            }
            Command::Reply { reply, done } => self.send_reply(reply, done),
            Command::AppRequest(request) => self.send_app_request(request),
            Command::CancelAppRequest { page, serial } => {
                self.cancel_app_requests(|request| {
                    request.page == page && request.serial == serial
                });
            }
            Command::ToApp { app, command } => {
                self.apps.send(&app, &command);
            }
        }
    }

    fn add_page(&mut self, page: String, lines: mpsc::UnboundedSender<String>) {
        if self.pages.len() >= MAX_PAGES {
            let why = format!(
                "The console is open in {MAX_PAGES} pages already. Close one, and reload this."
            );
            _ = lines.send(format!("{}\n", json!({"turnedAway": why})));
            return;
        }
        if self.approver.is_none() {
            match Approver::open(&self.context, "console", None) {
                Ok(approver) => {
                    self.approver = Some(approver);
                    self.approver_error = None;
                }
                Err(error) => self.approver_error = Some(error),
            }
        }
        self.publish_overview();
        _ = lines.send(format!("{}\n", *self.overview.borrow()));
        self.pages.insert(page, lines);
    }

    fn send_reply(&mut self, reply: Reply, done: oneshot::Sender<String>) {
        let Some(approver) = &self.approver else {
            return;
        };
        if !approver.reply(&reply) {
            return;
        }
        match reply {
            Reply::Open { request_id } => {
                let request_id = request_id.to_string();
                self.arguments_wanted
                    .push(ArgumentsWanted { request_id, done });
            }
            Reply::Answer(_) => _ = done.send(String::new()),
        }
    }

    fn handle_event(&mut self, event: Event) {
        match event {
            Event::Request(_) => {}
            Event::Arguments { request_id, text } => {
                let is_for_it =
                    |wanted: &mut ArgumentsWanted| wanted.request_id == request_id.as_str();
                for wanted in self.arguments_wanted.extract_if(.., is_for_it) {
                    _ = wanted.done.send(text.clone());
                }
            }
            Event::Resolved {
                request_id,
                outcome,
            } => {
                let request_id = request_id.to_string();
                self.arguments_wanted
                    .retain(|wanted| wanted.request_id != request_id);
                if self.ended.len() == MAX_ENDED {
                    self.ended.pop_front();
                }
                self.ended.push_back(EndedRequest {
                    request_id,
                    outcome,
                });
            }
        }
    }

    fn send_app_request(&mut self, request: AppRequest) {
        self.last_ticket += 1;
        let command = AppCommand::Request {
            ticket: self.last_ticket,
            method: request.method,
            params: request.params.get().into(),
        };
        if self.pages.contains_key(&request.page) && self.apps.send(&request.app, &command) {
            self.app_requests.insert(self.last_ticket, request);
        }
    }

    fn cancel_app_requests(&mut self, is_withdrawn: impl Fn(&AppRequest) -> bool) {
        for (ticket, request) in self
            .app_requests
            .extract_if(|_, request| is_withdrawn(request))
        {
            let is_cut_off = !self.pages.contains_key(&request.page);
            self.apps
                .send(&request.app, &AppCommand::Cancel { ticket, is_cut_off });
        }
    }

    /// Delivers the reply, if the event was one, and forgets the requests of Apps that are gone.
    fn handle_app_event(&mut self, reply: Option<(u64, AppReply)>) {
        if let Some((ticket, reply)) = reply
            && let Some(request) = self.app_requests.remove(&ticket)
        {
            self.deliver(&request, reply);
        }
        self.app_requests
            .retain(|_, request| self.apps.apps().any(|live| live.id == request.app));
    }

    fn deliver(&self, request: &AppRequest, mut reply: AppReply) {
        if request.method == AppMethod::Page
            && let AppReply::Result(page) = &reply
        {
            reply = match self.sandbox.prepare_page(&request.app, page) {
                Ok(prepared) => AppReply::Result(prepared),
                Err(error) => AppReply::Error(json!({"message": error.to_string()}).to_string()),
            };
        }
        let serial = request.serial;
        let line = match reply {
            AppReply::Result(result) => format!("{{\"serial\":{serial},\"result\":{result}}}\n"),
            AppReply::Error(error) => format!("{{\"serial\":{serial},\"error\":{error}}}\n"),
        };
        if let Some(page) = self.pages.get(&request.page) {
            _ = page.send(line);
        }
    }
}
