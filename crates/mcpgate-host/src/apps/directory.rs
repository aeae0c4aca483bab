//! The console's end: the Apps of every gateway.

use std::{collections::VecDeque, io};

use mcpgate_gate::Context;

use super::ServerStates;
use super::wire::{
    AppCommand, AppEvent, AppInfo, AppReply, EndReason, EndedApp, MAX_APPS, socket_folder,
};
use crate::sockets::{Peer, Received, SocketListener};

struct ListedApp {
    gateway: Peer,
    info: AppInfo,
}

/// The console's view of every gateway's Apps.
pub struct AppDirectory {
    listener: SocketListener<AppEvent>,
    apps: VecDeque<ListedApp>,
    ended: VecDeque<EndedApp>,
    projects: Vec<(Peer, String)>,
    server_states: Vec<(Peer, ServerStates)>,
}

impl AppDirectory {
    /// Starts to listen for gateways.
    pub fn open(context: &Context) -> io::Result<Self> {
        Ok(Self {
            listener: SocketListener::open(&socket_folder(context), "console", None)?,
            apps: VecDeque::new(),
            ended: VecDeque::new(),
            projects: Vec::new(),
            server_states: Vec::new(),
        })
    }

    /// The live Apps, oldest first.
    pub fn apps(&self) -> impl Iterator<Item = &AppInfo> {
        self.apps.iter().map(|app| &app.info)
    }

    /// What each gateway says of its servers.
    pub fn server_states(&self) -> Vec<&ServerStates> {
        self.server_states.iter().map(|(_, it)| it).collect()
    }

    /// The latest Apps that have ended, oldest first.
    pub fn ended(&self) -> impl Iterator<Item = &EndedApp> {
        self.ended.iter()
    }

    /// The projects in which a gateway runs.
    pub fn projects(&self) -> impl Iterator<Item = &str> {
        self.projects.iter().map(|(_, project)| project.as_str())
    }

    /// Sends `command` to the gateway of the App `id`, and says whether that App is live.
    pub fn send(&self, id: &str, command: &AppCommand) -> bool {
        let Some(app) = self.apps.iter().find(|app| app.info.id == id) else {
            return false;
        };
        app.gateway.send(&(id, command));
        true
    }

    /// Takes in the next event. If it is a reply, it is given back with its ticket. It is safe to cancel.
    pub async fn next(&mut self) -> Option<(u64, AppReply)> {
        let (gateway, received) = self.listener.next().await;
        let Received::Message(event) = received else {
            self.end_where(EndReason::GatewayEnded, |app| app.gateway == gateway);
            self.projects.retain(|(from, _)| *from != gateway);
            self.server_states.retain(|(from, _)| *from != gateway);
            return None;
        };
        match event {
            AppEvent::Reply { ticket, reply } => return Some((ticket, reply)),
            AppEvent::Hello {
                project: Some(project),
            } => self.projects.push((gateway, project)),
            AppEvent::Hello { project: None } => {}
            AppEvent::Servers(states) => {
                self.server_states.retain(|(from, _)| *from != gateway);
                self.server_states.push((gateway, states));
            }
            AppEvent::Closed { id, reason } => self.end_where(reason, |app| app.info.id == id),
            AppEvent::Live(info) => self.add_or_update(gateway, info),
        }
        None
    }

    fn end_where(&mut self, reason: EndReason, has_ended: impl Fn(&ListedApp) -> bool) {
        for app in std::mem::take(&mut self.apps) {
            if has_ended(&app) {
                self.remember(app.info, reason);
            } else {
                self.apps.push_back(app);
            }
        }
    }

    fn remember(&mut self, info: AppInfo, reason: EndReason) {
        self.ended.push_back(EndedApp { info, reason });
        if self.ended.len() > MAX_APPS {
            self.ended.pop_front();
        }
    }

    fn add_or_update(&mut self, gateway: Peer, info: AppInfo) {
        // News of an evicted App can have been on its way.
        let was_evicted =
            |app: &EndedApp| app.info.id == info.id && app.reason == EndReason::Evicted;
        if self.ended.iter().any(was_evicted) {
            return;
        }
        // A gateway whose connection broke has seemed to end, and comes back with its Apps.
        self.ended.retain(|app| app.info.id != info.id);
        match self.apps.iter_mut().find(|app| app.info.id == info.id) {
            Some(known) => known.info = info,
            None => self.apps.push_back(ListedApp { gateway, info }),
        }
        if self.apps.len() > MAX_APPS
            && let Some(oldest) = self.apps.pop_front()
        {
            oldest.gateway.send(&(&oldest.info.id, AppCommand::Close));
            self.remember(oldest.info, EndReason::Evicted);
        }
    }
}
