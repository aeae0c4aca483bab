//! `mcpgate serve`: reading the client's frames, and handing each request to its method.

use std::{io, rc::Rc, time::Duration};

use mcpgate_mcp::{
    Failure, Lines, Task,
    frame::{self, BadFrame, Frame, MAX_FRAME_BYTES, code},
    json::{self, Keys, Object},
    revision::{Era, HANDSHAKE, IMPLEMENTATION, STATELESS, meta},
};
use mcpgate_text::Digest;
use serde_json::json;
use tokio::{
    io::AsyncRead,
    signal::unix::{SignalKind, signal},
};

use super::{
    client::Abilities,
    turn::{Attachment, Turn},
};
use crate::{Options, back::catalogue::List, caller::Caller, host::Host, stop::Stop};

/// How long open requests get to finish after the client has closed our input.
const LAST_CALLS: Duration = Duration::from_secs(3);
/// What one open request is taken to cost, besides its parameters.
const TURN_BYTES: usize = 4096;
const CAPABILITIES: &str = r#"{"tools":{"listChanged":true},"prompts":{"listChanged":true},"resources":{"subscribe":true,"listChanged":true},"completions":{}}"#;

/// Serves one client on this process's stdin and stdout, until it leaves or we are signalled.
pub async fn serve(options: Options) -> io::Result<()> {
    let (input, output) = mcpgate_mcp::standard_streams()?;
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let (host, _tasks) = Host::start(options)?;
    let _writer = Task::spawn(host.client.out.clone().drain(output));
    let reading = host.clone();
    // A task of its own, so that a frame does not wake the signal handlers' future too.
    let mut session = tokio::task::spawn_local(async move {
        let (host, mut lines) = (reading, Lines::new(input));
        while host.read_more(&mut lines).await {
            let mut refreshed = false;
            while let Some(line) = lines.take() {
                // After the read, so that every frame of the batch sees each edit made before it was sent.
                if !std::mem::replace(&mut refreshed, true) {
                    host.refresh_for_frames();
                }
                host.receive(line);
            }
        }
        host.part();
        let finished = async {
            while host.client.turns.borrow().values().any(|turn| !host.client.listed.is_listening(turn)) {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
        };
        _ = tokio::time::timeout(LAST_CALLS, finished).await;
        _ = tokio::time::timeout(LAST_CALLS, host.client.out.flushed()).await;
    });
    tokio::select! {
        _ = &mut session => {}
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    session.abort();
    host.part();
    host.shut_down().await;
    Ok(())
}

/// A request's parameters, owned, and without what belongs to this hop.
pub(super) struct Params {
    pub(super) name: Option<String>,
    pub(super) arguments: Option<String>,
    rest: Option<String>,
    meta: Option<String>,
}

impl Params {
    fn new(params: Object<'_>, meta: Object<'_>) -> Self {
        let owned = |object: Object<'_>| (!object.is_empty()).then(|| object.to_json());
        Self {
            name: params.text("name").map(Into::into),
            arguments: params.get("arguments").map(Into::into),
            rest: owned(params.without(|key| {
                matches!(key, "name" | "arguments" | "_meta" | "requestState" | "inputResponses" | "task")
            })),
            meta: owned(meta.without(meta::is_per_hop)),
        }
    }

    /// All but `name` and `arguments`.
    pub(super) fn rest(&self) -> Object<'_> {
        Object::of(self.rest.as_deref())
    }

    pub(super) fn meta(&self) -> Object<'_> {
        Object::of(self.meta.as_deref())
    }

    fn binding(&self, method: &str) -> Digest {
        let arguments = self.arguments.as_deref().map(Digest::of);
        Digest::of(format!("{:?}", (method, &self.name, arguments, &self.rest, self.meta().get("threadId"))))
    }
}

impl Host {
    async fn read_more(&self, lines: &mut Lines<impl AsyncRead + Unpin>) -> bool {
        let client = &self.client;
        if client.out.is_full() {
            client.unheard.set(true);
            client.out.room().await;
        }
        if client.unheard.get() {
            match tokio::time::timeout(Duration::from_millis(5), lines.fill()).await {
                Ok(more) => return more,
                Err(_) => client.unheard.set(false),
            }
        }
        lines.fill().await
    }

    fn part(&self) {
        self.end_conversations(|_| true);
        self.client.leave();
    }

    fn receive(self: &Rc<Self>, line: Result<&[u8], BadFrame>) {
        let client = &self.client;
        if let Some(items) =
            line.as_ref().ok().filter(|_| client.batches.accepted.get()).and_then(|line| frame::batch(line))
        {
            let id_of = |item: &&[u8]| match Frame::parse(item, Keys::Unique) {
                Ok(Frame::Request { id, .. }) => Some(id.into()),
                Err(BadFrame { id, is_response: false, .. }) => Some(id.unwrap_or("null".into())),
                _ => None,
            };
            client.batches.expect(items.iter().filter_map(id_of).collect());
            return items.into_iter().for_each(|item| self.receive(Ok(item)));
        }
        match line.and_then(|line| Frame::parse(line, Keys::Unique).map(|frame| (frame, line.len()))) {
            Ok((Frame::Request { id, method, params }, bytes)) => {
                if let Err(error) = self.request(id, &method, Object::of(params), bytes) {
                    client.respond(id, Err(&error));
                }
            }
            Ok((Frame::Notification { method, params }, _)) => match &*method {
                "notifications/initialized" => client.set_initialized(),
                "notifications/cancelled" => {
                    let id = Object::of(params).get("requestId").unwrap_or_default();
                    if let Some(turn) = client.turns.borrow_mut().remove(id) {
                        turn.abort(client);
                        client.batches.take(&client.out, id, None);
                    }
                }
                "notifications/roots/list_changed" => {
                    self.backends()
                        .iter()
                        .filter_map(|backend| backend.running())
                        .for_each(|link| link.roots_changed());
                }
                _ => {}
            },
            Ok((Frame::Response { id, outcome }, _)) => {
                client.answered(
                    id.unwrap_or_default(),
                    outcome.map(Into::into).map_err(|error| Failure::Rpc(error.into())),
                );
            }
            Err(BadFrame { id: Some(id), is_response: true, reason, .. }) => {
                client.answered(&id, Err(Failure::Broken(reason)))
            }
            Err(BadFrame { id, code, reason, .. }) => {
                client.respond(
                    id.as_deref().unwrap_or("null"),
                    Err(&frame::error(code, &format!("the frame was refused: {reason}"))),
                );
            }
        }
    }

    fn request(
        self: &Rc<Self>,
        id: &str,
        method: &str,
        params: Object<'_>,
        bytes: usize,
    ) -> Result<(), String> {
        let client = &self.client;
        let meta = params.object("_meta");
        let (era, abilities) = match meta.text(meta::VERSION).filter(|_| method != "initialize") {
            Some(version) if version == STATELESS => {
                (Era::Stateless, Abilities::of(&meta.object(meta::CAPABILITIES)))
            }
            Some(version) if !HANDSHAKE.contains(&&*version) => {
                let data = json!({"supported": supported(), "requested": version});
                return Err(json!({"code": code::UNSUPPORTED_VERSION, "message": "Unsupported protocol version", "data": data}).to_string());
            }
            _ if method == "server/discover" => (Era::Stateless, Abilities::default()),
            _ => (Era::Handshake, client.session_abilities()),
        };
        if method == "initialize" {
            return self.initialize(id, &params);
        }
        let capabilities = meta.get(meta::CAPABILITIES).filter(|_| era == Era::Stateless).map(String::from);
        if era == Era::Stateless && capabilities.is_none() && method != "server/discover" {
            return Err(frame::error(code::INVALID_PARAMS, &format!("`_meta` lacks {}", meta::CAPABILITIES)));
        }
        if era == Era::Stateless && client.era.get().is_none() {
            client.introduce(era, &meta.object(meta::CLIENT_INFO), &meta.object(meta::CAPABILITIES));
        }
        if method != "ping" {
            self.begin_serving();
            client.set_initialized();
        }
        if client.turns.borrow().contains_key(id) {
            return Err(frame::error(code::INVALID_REQUEST, "a request with this id is still open"));
        }

        let (handle, responses) = (params.get("requestState"), params.get("inputResponses").map(Into::into));
        let attachment = Attachment {
            id: id.into(),
            progress_token: meta.get(meta::PROGRESS_TOKEN).map(Into::into),
            responses,
        };
        let params = Params::new(params, meta);
        let may_ask =
            era == Era::Stateless && matches!(method, "tools/call" | "prompts/get" | "resources/read");
        let binding = may_ask.then(|| params.binding(method));
        if let Some(handle) = handle {
            return self.resume(handle, binding, attachment);
        }
        if client.held_bytes.get() > 2 * MAX_FRAME_BYTES {
            return Err(frame::error(
                code::INTERNAL_ERROR,
                "too many requests are open; wait for some to finish",
            ));
        }

        let (turn, host) = (Turn::new(era, abilities, capabilities, binding), self.clone());
        turn.attach(client, attachment);
        let (working, bytes) = (turn.clone(), bytes + TURN_BYTES);
        if method == "tools/call" {
            turn.begin(client, bytes, async move {
                working.finish(&host.client, host.call_tool(&working, params).await).await
            });
        } else {
            let (id, method) = (id.to_owned(), method.to_owned());
            turn.begin(client, bytes, async move {
                let reply = host.other_method(&working, &id, &method, params).await;
                working.finish(&host.client, reply.map_err(Stop::into_error)).await;
            });
        }
        Ok(())
    }

    /// Spends a handle. Whatever comes of it, it is never good again.
    fn resume(&self, handle: &str, binding: Option<Digest>, retry: Attachment) -> Result<(), String> {
        let parked = json::text(handle).and_then(|handle| self.client.parked.borrow_mut().remove(&*handle));
        let why = match parked {
            Some((turn, _)) if turn.binding == binding => {
                turn.attach(&self.client, retry);
                return Ok(());
            }
            Some((turn, _)) => {
                turn.abort(&self.client);
                "the retry differs from the request that was asked about"
            }
            None => "its requestState is unknown, used or expired",
        };
        Err(frame::error(
            code::INVALID_PARAMS,
            &format!("nothing was run: {why}. Send the request anew, without requestState."),
        ))
    }

    fn initialize(self: &Rc<Self>, id: &str, params: &Object<'_>) -> Result<(), String> {
        let asked = params
            .text("protocolVersion")
            .ok_or_else(|| frame::error(code::INVALID_PARAMS, "`protocolVersion` is missing"))?;
        let version =
            json::quoted(HANDSHAKE.into_iter().find(|known| *known == asked).unwrap_or(HANDSHAKE[0]));
        self.client.introduce(Era::Handshake, &params.object("clientInfo"), &params.object("capabilities"));
        self.client.batches.accepted.set(asked == "2025-03-26");
        self.begin_serving();
        let instructions = json::quoted(&self.instructions());
        let result =
            Object::default().with("protocolVersion", version.as_str()).with("capabilities", CAPABILITIES);
        self.client.respond(
            id,
            Ok(&result
                .with("serverInfo", IMPLEMENTATION)
                .with("instructions", instructions.as_str())
                .to_json()),
        );
        Ok(())
    }

    async fn other_method(
        self: &Rc<Self>,
        turn: &Rc<Turn>,
        id: &str,
        method: &str,
        params: Params,
    ) -> Result<String, Stop> {
        let caller = Caller::Client(turn.clone());
        let list = List::ALL.into_iter().find(|list| list.words()[0] == method);
        let result = match (method, turn.era, list) {
            (_, _, Some(_)) if params.rest().text("cursor").is_some_and(|cursor| !cursor.is_empty()) => {
                return Err(Stop::Unknown(
                    "that cursor is not one of ours: every list comes as one page".into(),
                ));
            }
            (_, _, Some(list)) => self.list(list, turn.era).await,
            ("server/discover", ..) => {
                let (versions, instructions) =
                    (json!(supported()).to_string(), json::quoted(&self.instructions()));
                let result = Object::default()
                    .with("supportedVersions", versions.as_str())
                    .with("capabilities", CAPABILITIES);
                result.with("instructions", instructions.as_str()).to_json()
            }
            ("resources/read", ..) => self.read_resource(&params, &caller).await?,
            ("prompts/get", ..) => return self.get_prompt(&params, &caller).await,
            ("completion/complete", ..) => return self.complete(&params, &caller).await,
            ("resources/subscribe", Era::Handshake, _) => return self.subscribe(&params, true).await,
            ("resources/unsubscribe", Era::Handshake, _) => return self.subscribe(&params, false).await,
            ("subscriptions/listen", Era::Stateless, _) => return self.listen(turn, id, &params).await,
            ("ping", ..) => return Ok("{}".into()),
            _ => return Err(Stop::Rpc(frame::error(code::METHOD_NOT_FOUND, "Method not found"))),
        };
        if turn.era == Era::Handshake {
            return Ok(result);
        }
        // The gate may change its mind at any moment, so nothing is fresh for longer than its server says.
        let result = Object::of(Some(&result));
        let fresh_for = result.get("ttlMs").unwrap_or("0");
        Ok(result.with("ttlMs", fresh_for).with("cacheScope", "\"private\"").to_json())
    }
}

fn supported() -> Vec<&'static str> {
    [STATELESS].into_iter().chain(HANDSHAKE).collect()
}
