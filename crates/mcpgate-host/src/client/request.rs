//! The client's requests, each from its arrival to its reply, through any rounds of questions.
//!
//! A stateless client is asked by ending its request with `input_required`. The work goes on here, parked
//! under a random handle, and the retry that brings the handle back takes the request's place.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    rc::Rc,
    time::Duration,
};

use mcpgate_mcp::{
    ErrorObject, Failure, Task,
    frame::{MAX_FRAME_BYTES, code},
    json::{self, Object},
    revision::{Era, meta},
};
use mcpgate_text::Digest;
use tokio::{
    sync::{Mutex, Notify},
    time::Instant,
};

use super::connection::ClientConnection;
use crate::{
    error::broken,
    question::{MAX_ROUNDS, Question, RequestProfile},
    url_elicitation,
};

/// How long a handle outlives the longest wait for consent.
const HANDLE_LIFE: Duration = Duration::from_secs(600);
/// What one open request is taken to cost, besides its parameters.
const REQUEST_BYTES: usize = 4096;

/// The frame of a request that the client now waits on: the first one, or a retry.
pub(crate) struct Attempt {
    pub(crate) id: Rc<str>,
    pub(crate) progress_token: Option<String>,
    /// A retry's `inputResponses`.
    pub(crate) responses: Option<String>,
}

/// A request that was answered with `input_required`.
struct Parked {
    request: Rc<ClientRequest>,
    since: Instant,
}

/// All requests of the client whose work has not ended.
pub(crate) struct OpenRequests {
    client: Rc<ClientConnection>,
    /// Every call hashes its id three times. Only the client chooses ids, so a quick hash will do.
    by_id: RefCell<HashMap<Rc<str>, Rc<ClientRequest>, foldhash::fast::RandomState>>,
    by_handle: RefCell<HashMap<String, Parked>>,
    held_bytes: Cell<usize>,
}

impl OpenRequests {
    pub(crate) fn new(client: Rc<ClientConnection>) -> Rc<Self> {
        Rc::new(Self {
            client,
            by_id: RefCell::default(),
            by_handle: RefCell::default(),
            held_bytes: Cell::new(0),
        })
    }

    pub(crate) fn contains(&self, id: &str) -> bool {
        self.by_id.borrow().contains_key(id)
    }

    /// Whether the client waits on any request for which `counts` holds.
    pub(crate) fn any(&self, counts: impl Fn(&Rc<ClientRequest>) -> bool) -> bool {
        self.by_id.borrow().values().any(counts)
    }

    /// Whether a call or the like is under way. A stateless subscription stays open for good, and does not count.
    pub(crate) fn has_work(&self) -> bool {
        !self.by_handle.borrow().is_empty()
            || self.any(|request| {
                request.profile.era == Era::Handshake || request.can_carry_questions()
            })
    }

    /// Opens a request, unless too many are open. Only one with a `binding` can be asked about statelessly.
    pub(crate) fn open(
        self: &Rc<Self>,
        profile: RequestProfile,
        binding: Option<Digest>,
        attempt: Attempt,
        frame_bytes: usize,
    ) -> Result<Rc<ClientRequest>, ErrorObject> {
        if self.held_bytes.get() > 2 * MAX_FRAME_BYTES {
            let text = "too many requests are open; wait for some to finish";
            return Err(ErrorObject::new(code::INTERNAL_ERROR, text));
        }
        let held_bytes = frame_bytes + REQUEST_BYTES;
        self.held_bytes.update(|all| all + held_bytes);
        let request = Rc::new(ClientRequest {
            profile,
            open_requests: self.clone(),
            binding,
            attempt: RefCell::new(None),
            retried: Notify::new(),
            asking: Mutex::new(()),
            rounds: Cell::new(0),
            extra_handle_life: Cell::default(),
            held_bytes: Cell::new(Some(held_bytes)),
            task: Cell::new(None),
        });
        request.attach(attempt);
        Ok(request)
    }

    /// Hands `retry` to the request parked under `handle`. Whatever comes of it, the handle is spent.
    pub(crate) fn resume(
        &self,
        handle: &str,
        binding: Option<Digest>,
        retry: Attempt,
    ) -> Result<(), ErrorObject> {
        let handle = json::text(handle);
        let parked = handle.and_then(|handle| self.by_handle.borrow_mut().remove(&*handle));
        let why = match parked {
            Some(Parked { request, .. }) if request.binding == binding => {
                request.attach(retry);
                return Ok(());
            }
            Some(Parked { request, .. }) => {
                request.abort();
                "the retry differs from the request that was asked about"
            }
            None => "its requestState is unknown, used or expired",
        };
        let text = format!("nothing was run: {why}. Send the request anew, without requestState.");
        Err(ErrorObject::new(code::INVALID_PARAMS, &text))
    }

    pub(crate) fn cancel(&self, id: &str) {
        if let Some(request) = self.by_id.borrow_mut().remove(id) {
            request.abort();
            self.client.skip_reply(id);
        }
    }

    /// Aborts the requests whose retry never came.
    pub(crate) fn abort_abandoned(&self, longest_wait: Duration) {
        let limit = longest_wait + HANDLE_LIFE;
        let mut by_handle = self.by_handle.borrow_mut();
        let is_abandoned = |parked: &Parked| {
            parked.since.elapsed() > limit + parked.request.extra_handle_life.get()
        };
        for (_, parked) in by_handle.extract_if(|_, parked| is_abandoned(parked)) {
            parked.request.abort();
        }
    }

    pub(crate) fn abort_all(&self) {
        for request in self.by_id.take().into_values() {
            request.abort();
        }
        for parked in self.by_handle.take().into_values() {
            parked.request.abort();
        }
    }
}

pub(crate) struct ClientRequest {
    pub(crate) profile: RequestProfile,
    open_requests: Rc<OpenRequests>,
    /// The digest of what a retry must repeat.
    binding: Option<Digest>,
    /// `None` while the request is parked, and once it is answered.
    attempt: RefCell<Option<Attempt>>,
    retried: Notify,
    /// Locked by whoever asks, because a reply carries only one set of questions.
    asking: Mutex<()>,
    rounds: Cell<u32>,
    extra_handle_life: Cell<Duration>,
    /// What it counts for among the open requests. `None` once its work has ended.
    held_bytes: Cell<Option<usize>>,
    task: Cell<Option<Task>>,
}

/// `result` with the members that the stateless era adds. `result_type` is JSON.
fn stateless_result(client: &ClientConnection, result: &str, result_type: &str) -> String {
    let result = Object::of(Some(result));
    let meta = result.object("_meta");
    let meta = meta
        .with(meta::SERVER_INFO, client.server_info().as_str())
        .to_json();
    result
        .with("resultType", result_type)
        .with("_meta", meta.as_str())
        .to_json()
}

/// The members of `inputRequests`.
fn input_requests(questions: &[Question]) -> String {
    let mut members = Vec::new();
    for question in questions {
        let key = json::quoted(&question.key);
        let method = json::quoted(&question.method);
        let params = &question.params;
        members.push(format!(r#"{key}:{{"method":{method},"params":{params}}}"#));
    }
    members.join(",")
}

impl ClientRequest {
    pub(crate) fn client(&self) -> &ClientConnection {
        &self.open_requests.client
    }

    /// Runs `work`, which must end with [`finish`](Self::finish), as this request's task.
    pub(crate) fn start(&self, work: impl Future<Output = ()> + 'static) {
        // It is boxed because the runtime copies a future several times on its way into a task.
        self.task.set(Some(Task::spawn(Box::pin(work))));
    }

    /// Takes `task` as this request's, and says whether that may begin. It may not after a cancellation.
    #[must_use]
    pub(crate) fn keep_task(&self, task: Task) -> bool {
        let is_open = self.held_bytes.get().is_some();
        self.task.set(is_open.then_some(task));
        is_open
    }

    fn end_work(&self) -> Option<Task> {
        let held_bytes = self.held_bytes.take()?;
        self.open_requests.held_bytes.update(|all| all - held_bytes);
        self.task.take()
    }

    /// Drops the work where it stands, which withdraws its request for consent or cancels its call.
    fn abort(&self) {
        drop(self.end_work());
    }

    fn attach(self: &Rc<Self>, attempt: Attempt) {
        let mut by_id = self.open_requests.by_id.borrow_mut();
        by_id.insert(attempt.id.clone(), self.clone());
        self.attempt.replace(Some(attempt));
        if self.rounds.get() > 0 {
            self.retried.notify_waiters();
        }
    }

    /// Waits until the client waits for this request's reply, which it does not while the request is parked.
    pub(crate) async fn awaited_by_client(&self) {
        while self.attempt.borrow().is_none() {
            self.retried.notified().await;
        }
    }

    fn respond(&self, reply: Result<&str, &ErrorObject>) {
        if let Some(attempt) = self.attempt.take() {
            self.open_requests.by_id.borrow_mut().remove(&attempt.id);
            self.client().respond(&attempt.id, reply);
        }
    }

    /// Sends the final reply, once the client waits for it, and gives up the request's task.
    pub(crate) async fn finish(&self, mut reply: Result<String, ErrorObject>) -> Option<Task> {
        self.awaited_by_client().await;
        if self.profile.era == Era::Stateless {
            let can_open_pages = self.profile.abilities.url && self.can_carry_questions();
            reply = match reply {
                Ok(result) => Ok(stateless_result(self.client(), &result, "\"complete\"")),
                Err(error) => url_elicitation::input_required(error, can_open_pages)
                    .map(|asked| stateless_result(self.client(), &asked, "\"input_required\"")),
            };
        }
        self.respond(reply.as_deref());
        self.end_work()
    }

    /// Lets the retry come this much later than it usually may.
    pub(crate) fn keep_handle_for(&self, extra_life: Duration) {
        self.extra_handle_life.set(extra_life);
    }

    /// Whether its reply can carry a question to a stateless client.
    pub(crate) fn can_carry_questions(&self) -> bool {
        self.binding.is_some()
    }

    pub(crate) fn wants_progress(&self) -> bool {
        let attempt = self.attempt.borrow();
        attempt
            .as_ref()
            .is_some_and(|attempt| attempt.progress_token.is_some())
    }

    pub(crate) fn report_progress(&self, params: Object<'_>) {
        if let Some(attempt) = &*self.attempt.borrow()
            && let Some(token) = attempt.progress_token.as_deref()
        {
            let params = params.with(meta::PROGRESS_TOKEN, token);
            self.client().notify("notifications/progress", &params);
        }
    }

    /// Gets the client's answer to each question.
    pub(crate) async fn ask(
        self: &Rc<Self>,
        questions: &[Question],
    ) -> Result<Vec<String>, Failure> {
        if self.profile.era == Era::Handshake {
            return self.client().ask(questions).await;
        }
        let requests = input_requests(questions);
        let _asking = self.asking.lock().await;
        // A retry that leaves an answer out is asked again.
        while self.rounds.get() < MAX_ROUNDS && self.can_carry_questions() {
            self.awaited_by_client().await;
            self.park(&requests)?;
            self.awaited_by_client().await;
            if let Some(answers) = self.take_answers(questions) {
                self.extra_handle_life.take();
                return Ok(answers);
            }
        }
        let text = "the client cannot be asked again in this request";
        Err(Failure::rpc(code::INTERNAL_ERROR, text))
    }

    fn park(self: &Rc<Self>, requests: &str) -> Result<(), Failure> {
        self.rounds.update(|rounds| rounds + 1);
        let handle = mcpgate_os::random_id().map_err(|error| broken(error.to_string()))?;
        let result = format!(r#"{{"inputRequests":{{{requests}}},"requestState":"{handle}"}}"#);
        self.respond(Ok(&stateless_result(
            self.client(),
            &result,
            "\"input_required\"",
        )));
        let parked = Parked {
            request: self.clone(),
            since: Instant::now(),
        };
        self.open_requests
            .by_handle
            .borrow_mut()
            .insert(handle, parked);
        Ok(())
    }

    /// The retry's answers, if it has one for every question.
    fn take_answers(&self, questions: &[Question]) -> Option<Vec<String>> {
        let responses = self.attempt.borrow_mut().as_mut()?.responses.take();
        let responses = Object::of(responses.as_deref());
        questions
            .iter()
            .map(|question| responses.get(&question.key).map(Into::into))
            .collect()
    }
}
