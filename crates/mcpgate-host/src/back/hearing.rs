//! What a server says besides its results: questions, in either era, notifications and logs.

use std::{
    cell::Cell,
    rc::{Rc, Weak},
};

use futures_util::{FutureExt, future::LocalBoxFuture};
use mcpgate_broker::{Effect, Target};
use mcpgate_mcp::{
    Failure, Listener, Outbox, Outgoing, Reply,
    frame::code,
    json::{self, Object},
    revision::{Era, meta},
};
use mcpgate_text::visible;
use serde_json::json;
use tokio::time::Instant;

use super::{backend::Backend, catalogue::List};
use crate::{
    caller::Caller,
    front::{
        client::Client,
        turn::{MAX_ROUNDS, Question, Turn},
    },
    host::Host,
};

const KEPT_LINES: usize = 20;

/// Listens to one server.
pub(super) struct Ear {
    host: Weak<Host>,
    backend: Weak<Backend>,
    downstream: Outbox,
}

impl Ear {
    pub(super) fn new(host: &Rc<Host>, backend: &Rc<Backend>) -> Rc<Self> {
        Rc::new(Self {
            host: Rc::downgrade(host),
            backend: Rc::downgrade(backend),
            downstream: host.client.out.clone(),
        })
    }
}

impl Listener for Ear {
    fn notification(&self, method: &str, params: Object<'_>) {
        let Some((host, backend)) = self.host.upgrade().zip(self.backend.upgrade()) else { return };
        match method {
            "notifications/tools/list_changed" => backend.mark_stale(List::Tools),
            "notifications/prompts/list_changed" => backend.mark_stale(List::Prompts),
            "notifications/resources/list_changed" => {
                [List::Resources, List::Templates].into_iter().for_each(|list| backend.mark_stale(list))
            }
            "notifications/resources/updated" => {
                // It may name a part of what was subscribed to.
                let is_wanted =
                    |uri: &str| backend.subscribed.borrow().iter().any(|wanted| uri.starts_with(wanted));
                if let Some(uri) = params.text("uri").filter(|uri| is_wanted(uri)) {
                    host.resource_updated(&backend, &uri, params);
                }
            }
            "notifications/elicitation/complete" if host.client.era.get() == Some(Era::Handshake) => {
                host.client.notify(method, &params)
            }
            _ => {}
        }
    }

    fn question(&self, method: String, params: String) -> LocalBoxFuture<'static, Reply> {
        let owners = self.host.upgrade().zip(self.backend.upgrade());
        let answer = async move {
            let (host, backend) =
                owners.ok_or_else(|| Failure::rpc(code::INTERNAL_ERROR, "the gateway is stopping"))?;
            // A stateless client can be asked only in reply to a request. The oldest that is with this server will do.
            let turn =
                backend.turns.borrow().iter().find_map(Weak::upgrade).filter(|_| method != "roots/list");
            let question = Question { key: "question".into(), method, params };
            Ok(backend.answer(&host, turn.as_deref(), vec![question]).await?.pop().unwrap_or_default())
        };
        answer.boxed_local()
    }

    fn log(&self, line: &str) {
        let Some(backend) = self.backend.upgrade() else { return };
        crate::log::line(&backend.name, line);
        let mut kept = backend.stderr.borrow_mut();
        kept.push_back(line[..line.floor_char_boundary(400)].into());
        if kept.len() > KEPT_LINES {
            kept.pop_front();
        }
    }

    fn downstream(&self) -> Outbox {
        self.downstream.clone()
    }
}

/// Counts a question as open for as long as it lives.
struct Open<'a>(&'a Cell<usize>);

impl Drop for Open<'_> {
    fn drop(&mut self) {
        self.0.set(self.0.get() - 1);
    }
}

impl Backend {
    /// Gets the server's questions answered, in order: by the client where it can, and roots otherwise by us.
    async fn answer(
        &self,
        host: &Host,
        turn: Option<&Rc<Turn>>,
        mut questions: Vec<Question>,
    ) -> Result<Vec<String>, Failure> {
        self.questions.set(self.questions.get() + 1);
        let _open = Open(&self.questions);
        let abilities = turn.map_or(host.client.session_abilities(), |turn| turn.abilities);
        let mut answers = vec![None; questions.len()];
        for (question, answer) in questions.iter_mut().zip(&mut answers) {
            let params = Object::of(Some(&question.params));
            match question.method.as_str() {
                "roots/list" if !abilities.roots => *answer = Some(host.roots()),
                "roots/list" => {}
                "sampling/createMessage" if abilities.sampling => {}
                "elicitation/create"
                    if if params.text("mode").as_deref() == Some("url") {
                        abilities.url
                    } else {
                        abilities.form
                    } =>
                {
                    // Under its own name, so that it cannot pass for our dialog.
                    let message = json::quoted(&format!(
                        "[{}] {}",
                        visible(&self.name),
                        params.text("message").unwrap_or_default()
                    ));
                    let needs_id = params.get("url").is_some()
                        && params.get("elicitationId").is_none()
                        && turn.is_none_or(|turn| turn.era == Era::Handshake);
                    let id = needs_id.then(|| json::quoted(&mcpgate_os::random_id().unwrap_or_default()));
                    let id = params.get("elicitationId").or(id.as_deref());
                    question.params =
                        params.with("message", message.as_str()).with("elicitationId", id).to_json();
                }
                method => {
                    return Err(Failure::rpc(
                        code::METHOD_NOT_FOUND,
                        &format!("the client cannot answer {method} here"),
                    ));
                }
            }
        }
        let mut open = answers.iter();
        questions.retain(|_| open.next().is_some_and(Option::is_none));
        let given = match turn {
            _ if questions.is_empty() => Vec::new(),
            Some(turn) => turn.ask(&host.client, &questions).await?,
            None => host.client.ask(&questions).await?,
        };
        let mut given = given.into_iter();
        Ok(answers.into_iter().filter_map(|answer| answer.or_else(|| given.next())).collect())
    }

    pub(crate) fn errand<'a>(&'a self, host: &'a Rc<Host>, caller: &'a Caller) -> Errand<'a> {
        Errand { host, backend: self, caller, target: None }
    }
}

impl Host {
    fn roots(&self) -> String {
        let state = self.state();
        let root = state.project().and_then(|project| {
            let name = project.file_name()?.to_string_lossy();
            Some(json!({"uri": url::Url::from_file_path(project).ok()?.as_str(), "name": name}))
        });
        json!({"roots": Vec::from_iter(root)}).to_string()
    }
}

/// One request on a caller's behalf, through all of its rounds.
pub(crate) struct Errand<'a> {
    host: &'a Rc<Host>,
    backend: &'a Backend,
    caller: &'a Caller,
    /// For a tool call, what the policy must not have come to deny by a later round.
    pub(super) target: Option<Target>,
}

impl Errand<'_> {
    /// Sends `request` until the server has all that it needs, and gives a result of neither era.
    pub(super) async fn run(
        self,
        era: Era,
        mut request: Outgoing<'_>,
        send: impl AsyncFn(&Outgoing<'_>) -> Reply,
    ) -> Reply {
        request.progress = self.caller.on_progress(self.host);
        if era == Era::Stateless {
            return Box::pin(self.rounds(request, send)).await;
        }
        let _carrier = self.caller.turn().filter(|turn| turn.can_carry_questions()).map(|turn| {
            let carrier = Rc::new(turn.clone());
            let mut carriers = self.backend.turns.borrow_mut();
            carriers.retain(|carrier| carrier.strong_count() > 0);
            carriers.push(Rc::downgrade(&carrier));
            carrier
        });
        self.in_time(request, &send).await
    }

    /// Applies `requestTimeoutMs`, which progress and open questions push back.
    async fn in_time(&self, mut request: Outgoing<'_>, send: &impl AsyncFn(&Outgoing<'_>) -> Reply) -> Reply {
        let Some(limit) = self.backend.options().timeout else { return send(&request).await };
        let deadline = Rc::new(Cell::new(Instant::now() + limit));
        if let (Some(onward), deadline) = (request.progress.take(), deadline.clone()) {
            request.progress = Some(Rc::new(move |params| {
                deadline.set(Instant::now() + limit);
                onward(params);
            }));
        }
        let expiry = async {
            while Instant::now() < deadline.get() {
                tokio::time::sleep_until(deadline.get().min(Instant::now() + limit / 4)).await;
                if self.backend.questions.get() > 0 {
                    deadline.set(Instant::now() + limit);
                }
            }
        };
        tokio::select! {
            reply = Box::pin(send(&request)) => reply,
            () = Box::pin(expiry) => Err(Failure::Broken(format!("it did not answer within its requestTimeoutMs of {}", limit.as_millis()))),
        }
    }

    /// MCP 2026-07-28, "Multi Round-Trip Requests". The server's state never reaches the client, nor ours the server.
    async fn rounds(self, request: Outgoing<'_>, send: impl AsyncFn(&Outgoing<'_>) -> Reply) -> Reply {
        let (mut responses, mut state): (Option<String>, Option<String>) = (None, None);
        let declared = self.caller.turn().and_then(|turn| turn.capabilities.as_deref());
        let offer =
            declared.map(|declared| Client::offer_for(declared, !self.backend.options().names_folder));
        for _ in 0..MAX_ROUNDS {
            let params = request
                .params
                .clone()
                .with("inputResponses", responses.as_deref())
                .with("requestState", state.as_deref());
            let reply = self
                .in_time(Outgoing { params, capabilities: offer.as_deref(), ..request.clone() }, &send)
                .await?;
            let result = Object::of(Some(&reply));
            match result.text("resultType").as_deref() {
                None | Some("complete") => {
                    let kept = result.object("_meta").without(meta::is_per_hop);
                    let kept = (!kept.is_empty()).then(|| kept.to_json());
                    return Ok(result.with("resultType", None).with("_meta", kept.as_deref()).to_json());
                }
                Some("input_required") => {}
                Some(other) => {
                    return Err(Failure::Broken(format!(
                        "it gave a result of type {other:?}, which is not relayed"
                    )));
                }
            }
            let asked = result.object("inputRequests");
            let questions = asked.members().map(|(key, request)| {
                let request = Object::of(Some(request));
                let (method, params) =
                    (request.text("method").unwrap_or_default(), request.get("params").unwrap_or("{}"));
                Question { key: key.into(), method: method.into(), params: params.into() }
            });
            let answers = self.backend.answer(self.host, self.caller.turn(), questions.collect()).await;
            let answers = answers
                .map_err(|failure| Failure::Broken(format!("it asked for input, and got none: {failure}")))?;
            let pairs = asked
                .members()
                .zip(&answers)
                .map(|((key, _), answer)| format!("{}:{answer}", json::quoted(key)));
            responses = (!answers.is_empty()).then(|| format!("{{{}}}", pairs.collect::<Vec<_>>().join(",")));
            state = result.get("requestState").map(Into::into);
            // The next round is a dispatch too.
            self.host.refresh();
            let policy = self.host.policy().map_err(|stop| Failure::Broken(stop.to_string()))?;
            if self
                .target
                .as_ref()
                .is_some_and(|target| policy.rule_on(target, self.caller.source()).effect == Effect::Deny)
            {
                return Err(Failure::Broken(
                    "the policy now denies the call, so it got no answer to its question".into(),
                ));
            }
        }
        Err(Failure::Broken(format!("it still asked for input after {MAX_ROUNDS} rounds")))
    }
}
