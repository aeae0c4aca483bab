//! One request to a server, through its time-out and all of its rounds.

use std::{cell::Cell, rc::Rc};

use mcpgate_broker::{Effect, Source, Target};
use mcpgate_mcp::{
    Connection, Failure, OutgoingRequest, Reply,
    json::{self, Object},
    revision::{Era, meta},
};
use tokio::time::Instant;

use super::{
    inventory::Inventory,
    owner::Requester,
    questions::{Carrier, ServerQuestions},
};
use crate::{
    configuration::ConfigurationSource,
    error::{RequestError, broken},
    question::{MAX_ROUNDS, Question, offered_capabilities},
};

/// A request to a server on a caller's behalf.
pub(super) struct UpstreamRequest<'a> {
    pub(super) configuration: &'a Rc<ConfigurationSource>,
    pub(super) inventory: &'a Inventory,
    pub(super) questions: &'a ServerQuestions,
    /// The client's request, which gets the progress and answers the questions.
    pub(super) requester: Option<Rc<dyn Requester>>,
    /// For a tool call, what the policy must not have come to deny by a later round.
    pub(super) call: Option<(Target, Source)>,
}

/// A stateless server's final result, less what belongs to that era or to this hop.
fn plain_result(result: Object<'_>) -> String {
    let kept = result.object("_meta").without(meta::is_per_hop);
    let kept = (!kept.is_empty()).then(|| kept.to_json());
    result
        .with("resultType", None)
        .with("_meta", kept.as_deref())
        .to_json()
}

impl<'a> UpstreamRequest<'a> {
    /// Sends `request` until the server has all that it needs, and gives a result of neither era.
    pub(super) async fn run(
        &self,
        connection: &Connection,
        request: &mut OutgoingRequest<'_>,
    ) -> Reply {
        self.pass_on_progress(request);
        if connection.era() == Era::Stateless {
            return Box::pin(self.run_rounds(connection, request)).await;
        }
        let _carrier = self.carry_questions();
        self.send_within_timeout(connection, request).await
    }

    /// Whether [`send_once`](Self::send_once) does all that [`run`](Self::run) would.
    pub(super) fn needs_only_one_send(&self, connection: &Connection) -> bool {
        connection.never_resends()
            && connection.era() == Era::Handshake
            && self.inventory.settings().request_timeout.is_none()
    }

    /// Sends `request` now. The future does not borrow it, so a large call is not kept while its server works.
    pub(super) fn send_once<'s>(
        &'s self,
        connection: &'s Connection,
        mut request: OutgoingRequest<'_>,
    ) -> impl Future<Output = Reply> + use<'s, 'a> {
        self.pass_on_progress(&mut request);
        let carrier = self.carry_questions();
        let sent = connection.send(&request);
        async move {
            let _carrier = carrier;
            let reply = sent?.reply().await;
            reply.map_err(|failure| self.questions.labelled_failure(failure))
        }
    }

    fn pass_on_progress(&self, request: &mut OutgoingRequest<'_>) {
        if let Some(requester) = &self.requester
            && requester.wants_progress()
        {
            let requester = requester.clone();
            request.progress = Some(Rc::new(move |params| requester.report_progress(params)));
        }
    }

    fn carry_questions(&self) -> Option<Rc<Carrier>> {
        let requester = self.requester.as_ref()?;
        requester
            .can_carry_questions()
            .then(|| self.questions.add_carrier(requester))
    }

    /// Applies `requestTimeoutMs`, which progress and open questions push back.
    async fn send_within_timeout(
        &self,
        connection: &Connection,
        request: &mut OutgoingRequest<'_>,
    ) -> Reply {
        let labelled = |failure| self.questions.labelled_failure(failure);
        let Some(limit) = self.inventory.settings().request_timeout else {
            return connection.request(request).await.map_err(labelled);
        };
        let deadline = Rc::new(Cell::new(Instant::now() + limit));
        if let Some(report) = request.progress.take() {
            let deadline = deadline.clone();
            request.progress = Some(Rc::new(move |params| {
                deadline.set(Instant::now() + limit);
                report(params);
            }));
        }
        let expiry = async {
            while Instant::now() < deadline.get() {
                tokio::time::sleep_until(deadline.get().min(Instant::now() + limit / 4)).await;
                if self.questions.any_open() {
                    deadline.set(Instant::now() + limit);
                }
            }
            let limit = limit.as_millis();
            broken(format!(
                "it did not answer within its requestTimeoutMs of {limit}"
            ))
        };
        tokio::select! {
            reply = Box::pin(connection.request(request)) => reply.map_err(labelled),
            failure = Box::pin(expiry) => Err(failure),
        }
    }

    /// MCP 2026-07-28, "Multi Round-Trip Requests". The server's state never reaches the client, nor ours the server.
    async fn run_rounds(&self, connection: &Connection, request: &OutgoingRequest<'_>) -> Reply {
        let capabilities = self.capabilities();
        let mut responses: Option<String> = None;
        let mut state: Option<String> = None;
        for _ in 0..MAX_ROUNDS {
            let mut round = request.clone();
            round.capabilities = capabilities.as_deref();
            round.params = round
                .params
                .with("inputResponses", responses.as_deref())
                .with("requestState", state.as_deref());
            let reply = self.send_within_timeout(connection, &mut round).await?;
            let result = Object::of(Some(&reply));
            match result.text("resultType").as_deref() {
                None | Some("complete") => return Ok(plain_result(result)),
                Some("input_required") => {}
                Some(other) => {
                    return Err(broken(format!(
                        "it gave a result of type {other:?}, which is not relayed"
                    )));
                }
            }
            responses = self
                .input_responses(&result.object("inputRequests"))
                .await?;
            state = result.get("requestState").map(Into::into);
            self.check_next_round(request.params.get("arguments"))
                .await?;
        }
        Err(broken(format!(
            "it still asked for input after {MAX_ROUNDS} rounds"
        )))
    }

    /// What the server is offered for this request, if the client's own request declared capabilities.
    fn capabilities(&self) -> Option<String> {
        let declared = self.requester.as_ref()?.profile().capabilities.as_deref()?;
        let project_as_root = !self.inventory.settings().names_folder;
        Some(offered_capabilities(declared, project_as_root))
    }

    /// The `inputResponses` to `requests`, unless there are none.
    async fn input_responses(&self, requests: &Object<'_>) -> Result<Option<String>, Failure> {
        let mut questions = Vec::new();
        for (key, request) in requests.members() {
            let request = Object::of(Some(request));
            questions.push(Question {
                key: key.into(),
                method: request.text("method").unwrap_or_default().into(),
                params: request.get("params").unwrap_or("{}").into(),
            });
        }
        let answers = self
            .questions
            .answer(self.requester.as_ref(), questions)
            .await;
        let answers = answers
            .map_err(|failure| broken(format!("it asked for input, and got none: {failure}")))?;
        if answers.is_empty() {
            return Ok(None);
        }
        let mut members = Vec::new();
        for ((key, _), answer) in requests.members().zip(&answers) {
            members.push(format!("{}:{answer}", json::quoted(key)));
        }
        Ok(Some(format!("{{{}}}", members.join(","))))
    }

    /// Each round sends the call again, so it must see the edits made while the question was open.
    async fn check_next_round(&self, arguments: Option<&str>) -> Result<(), Failure> {
        let snapshot = self.configuration.refresh().await;
        let refused = |error: RequestError| broken(error.to_string());
        snapshot.policy().map_err(refused)?;
        let Some((mut target, source)) = self.call.clone() else {
            return Ok(());
        };
        let ruling = snapshot
            .rule_on(&mut target, source, arguments)
            .map_err(refused)?;
        if ruling.effect == Effect::Deny {
            return Err(broken(format!(
                "the policy now denies the call, so it got no answer to its question ({})",
                ruling.ground.describe(&target)
            )));
        }
        Ok(())
    }
}
