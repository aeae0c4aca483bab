//! A request of the client: telling its era, and starting or resuming its task.

use std::{cell::Cell, rc::Rc};

use mcpgate_mcp::{
    ErrorObject,
    frame::code,
    json::Object,
    revision::{Era, HANDSHAKE, STATELESS, meta},
};
use serde_json::json;

use super::{
    call_tasks::CallTasks,
    methods::{Methods, initialize_result, supported_versions},
    params::Params,
    status,
    welcome::Welcome,
};
use crate::{
    client::{Attempt, ClientConnection, OpenRequests},
    configuration::Snapshot,
    error::{RequestError, error_with_data},
    question::{Abilities, RequestProfile},
    servers::Servers,
    url_elicitation,
};

/// A request as it arrived.
pub(super) struct RequestFrame<'a> {
    pub(super) id: &'a str,
    pub(super) method: &'a str,
    pub(super) params: Object<'a>,
    pub(super) bytes: usize,
}

pub(super) struct RequestStarter {
    pub(super) client: Rc<ClientConnection>,
    pub(super) open_requests: Rc<OpenRequests>,
    pub(super) servers: Rc<Servers>,
    pub(super) call_tasks: Rc<CallTasks>,
    pub(super) methods: Rc<Methods>,
    /// Whether the client chose the one revision that has batches.
    pub(super) accepts_batches: Cell<bool>,
}

impl RequestStarter {
    /// Starts on a request. An error is its reply.
    pub(super) fn start(
        &self,
        snapshot: &Snapshot,
        frame: RequestFrame<'_>,
    ) -> Result<(), ErrorObject> {
        let RequestFrame {
            id,
            method,
            params,
            bytes,
        } = frame;
        if method == "initialize" {
            return self.initialize(snapshot, id, &params);
        }
        let meta = params.object("_meta");
        let profile = self.profile(method, &meta)?;
        if profile.era == Era::Stateless && self.client.era().is_none() {
            let info = meta.object(meta::CLIENT_INFO);
            self.client
                .introduce(Era::Stateless, &info, &meta.object(meta::CAPABILITIES));
        }
        if method != "ping" {
            self.begin_serving(snapshot);
            self.client.set_initialized();
        }
        self.check_id_is_free(id)?;

        let handle = params.get("requestState");
        let attempt = Attempt {
            id: id.into(),
            progress_token: meta.get(meta::PROGRESS_TOKEN).map(Into::into),
            responses: params.get("inputResponses").map(Into::into),
        };
        let params = Params::new(params, meta);
        let can_carry_questions = profile.era == Era::Stateless
            && matches!(method, "tools/call" | "prompts/get" | "resources/read");
        let binding = can_carry_questions.then(|| params.binding(method));
        if let Some(handle) = handle {
            return self.open_requests.resume(handle, binding, attempt);
        }
        url_elicitation::check_accepted(attempt.responses.as_deref())?;

        let opened = self.open_requests.open(profile, binding, attempt, bytes)?;
        if method == "tools/call" {
            self.call_tasks.start(snapshot.clone(), opened, params);
        } else {
            let request = opened.clone();
            let methods = self.methods.clone();
            let id = id.to_owned();
            let method = method.to_owned();
            opened.start(async move {
                let answering = methods.answer(&request, &id, &method, &params);
                let reply = request.client().output().while_room(answering).await;
                request
                    .finish(reply.map_err(RequestError::into_rpc_error))
                    .await;
            });
        }
        Ok(())
    }

    /// The era of a request and what it can be asked, from its `_meta`.
    fn profile(&self, method: &str, meta: &Object<'_>) -> Result<RequestProfile, ErrorObject> {
        let is_discovery = method == "server/discover";
        let capabilities = meta.get(meta::CAPABILITIES);
        let stateless = |abilities| RequestProfile {
            era: Era::Stateless,
            abilities,
            capabilities: capabilities.map(String::from),
        };
        match meta.text(meta::VERSION).as_deref() {
            Some(STATELESS) if capabilities.is_none() && !is_discovery => {
                let text = format!("`_meta` lacks {}", meta::CAPABILITIES);
                Err(ErrorObject::new(code::INVALID_PARAMS, &text))
            }
            Some(STATELESS) => Ok(stateless(Abilities::of(&Object::of(capabilities)))),
            Some(version) if !HANDSHAKE.contains(&version) => {
                let data = json!({"supported": supported_versions(), "requested": version});
                Err(error_with_data(
                    code::UNSUPPORTED_VERSION,
                    "Unsupported protocol version",
                    data,
                ))
            }
            _ if is_discovery => Ok(stateless(Abilities::default())),
            _ => Ok(self.session_profile()),
        }
    }

    fn initialize(
        &self,
        snapshot: &Snapshot,
        id: &str,
        params: &Object<'_>,
    ) -> Result<(), ErrorObject> {
        let Some(asked) = params.text("protocolVersion") else {
            return Err(ErrorObject::new(
                code::INVALID_PARAMS,
                "`protocolVersion` is missing",
            ));
        };
        let info = params.object("clientInfo");
        self.client
            .introduce(Era::Handshake, &info, &params.object("capabilities"));
        self.accepts_batches.set(asked == "2025-03-26");
        self.begin_serving(snapshot);
        if self.servers.any_greeting_is_due() {
            return self.welcome_later(id, asked.into());
        }
        let welcome = Welcome::now(&self.methods.resolver).map_err(RequestError::into_rpc_error)?;
        self.client
            .respond(id, Ok(&initialize_result(&asked, &welcome)));
        Ok(())
    }

    /// Answers `initialize` from a task, because a client reads instructions only in that answer.
    fn welcome_later(&self, id: &str, asked: String) -> Result<(), ErrorObject> {
        self.check_id_is_free(id)?;
        let profile = self.session_profile();
        let attempt = Attempt {
            id: id.into(),
            progress_token: None,
            responses: None,
        };
        let opened = self
            .open_requests
            .open(profile, None, attempt, asked.len())?;
        let request = opened.clone();
        let resolver = self.methods.resolver.clone();
        opened.start(async move {
            let reply = match Welcome::after_greetings(&resolver).await {
                Ok(welcome) => Ok(initialize_result(&asked, &welcome)),
                Err(error) => Err(error.into_rpc_error()),
            };
            request.finish(reply).await;
        });
        Ok(())
    }

    fn check_id_is_free(&self, id: &str) -> Result<(), ErrorObject> {
        if self.open_requests.contains(id) {
            let text = "a request with this id is still open";
            return Err(ErrorObject::new(code::INVALID_REQUEST, text));
        }
        Ok(())
    }

    fn session_profile(&self) -> RequestProfile {
        RequestProfile {
            era: Era::Handshake,
            abilities: self.client.session_abilities(),
            capabilities: None,
        }
    }

    fn begin_serving(&self, snapshot: &Snapshot) {
        if !self.servers.is_serving() {
            self.servers.begin_serving();
            status::log_obstacles(snapshot);
        }
    }
}
