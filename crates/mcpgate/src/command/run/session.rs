//! What `run` knows and answers while its client runs.

use std::{ffi::OsString, sync::Arc, time::Instant};

use mcpgate_clients::profile;
use mcpgate_gate::{Gate, GateState};
use mcpgate_host::idle::{IdleCheck, StateFileFollower};

use super::{
    changes::Changes,
    messages::Messages,
    notices::Notices,
    refusals::{InClient, Refusals},
};
use crate::session::{Answer, Occasion};

pub(super) struct Session {
    pub(super) gate: Gate,
    pub(super) follower: Option<StateFileFollower>,
    pub(super) idle_check: IdleCheck,
    pub(super) description: Answer,
    pub(super) changes: Changes,
    pub(super) notices: Notices,
    /// The notices that hold for the whole session, whatever is approved meanwhile.
    pub(super) lasting_notices: Vec<String>,
    pub(super) messages: Messages,
    pub(super) refusals: Refusals,
}

impl Session {
    /// Without a `cached` state, the files are read again.
    fn current_notices(&mut self, cached: Option<Arc<GateState>>) -> Vec<String> {
        let mut notices = Vec::new();
        if let Some(workspace) = self.changes.left_out() {
            notices.push(self.notices.restricted_start(workspace));
        }
        notices.extend_from_slice(&self.lasting_notices);
        let state = cached.unwrap_or_else(|| self.gate.state_after_saves(|_, _| ()).0);
        notices.extend(self.notices.servers(&state));
        notices
    }

    pub(super) fn begin(&mut self) {
        self.note_variables();
        for notice in self.current_notices(self.gate.cached_state()) {
            self.messages.print_once(&notice);
            self.messages.queue(&notice);
        }
    }

    /// Reads the files again, and tells the user what is new.
    pub(super) fn check(&mut self) {
        self.messages.look_for_ui();
        self.read_workspace();
        if let Some(follower) = &mut self.follower {
            follower.check(Instant::now());
        }
        let kept = self.idle_check.kept_state(&self.gate);
        for notice in self.current_notices(kept) {
            self.messages.queue(&notice);
        }
    }

    fn read_workspace(&mut self) {
        self.changes.read_known_folders(&self.gate);
        self.report_changes();
    }

    fn report_changes(&mut self) {
        self.note_variables();
        for change in self.changes.found() {
            self.messages.alert(&change.notice, change.is_urgent);
        }
    }

    /// A name stays listed when the repository drops it, since the client may still have the variable.
    fn note_variables(&mut self) {
        for item in self.changes.latest().items() {
            let names = item.variables().iter().map(OsString::from);
            self.description.client_only_variables.extend(names);
        }
    }

    fn tool_errors(&self) -> InClient {
        match self.notices.context.client() {
            Some(client) if profile(client).session().shows_tool_errors => InClient::Shown,
            Some(_) | None => InClient::Hidden,
        }
    }

    fn tell_refusal(&mut self, text: &str, in_client: InClient) {
        let text = self.notices.refusal(text);
        self.refusals.tell(text, in_client, &mut self.messages);
    }

    pub(super) fn answer(&mut self, occasion: &Occasion) -> Answer {
        let mut messages = Vec::new();
        let mut objection = None;
        match occasion {
            Occasion::Describe => {}
            Occasion::GatewayStart => {
                self.read_workspace();
                objection = self.changes.objection_to_gateway_start();
            }
            Occasion::Hook => messages = self.messages.take_for_hook(),
            Occasion::Refused(text) => self.tell_refusal(text, self.tool_errors()),
            Occasion::Denied { reason, unshown } => {
                self.messages.put_back(unshown);
                self.tell_refusal(reason, InClient::Shown);
            }
            Occasion::Load => {
                self.changes.read_all_folders(&self.gate);
                self.report_changes();
                objection = self.changes.objection_to_loading();
            }
            Occasion::ConfigChange => {
                self.read_workspace();
                objection = self.changes.objection_to_settings();
            }
            Occasion::Reload => {
                self.read_workspace();
                objection = self.changes.objection_to_reload();
            }
        }
        Answer {
            messages,
            objection,
            ..self.description.clone()
        }
    }

    pub(super) fn end(&mut self) {
        self.changes.read_known_folders(&self.gate);
        let mut notices = self.current_notices(self.gate.cached_state());
        for change in self.changes.found() {
            notices.push(change.notice);
        }
        self.messages.say_at_exit(&notices);
        self.refusals.say_at_exit(&self.notices.program);
    }
}
