//! The client at the other end of stdio: what it said of itself, and writing to it.

use std::{
    cell::{Cell, Ref, RefCell},
    collections::HashMap,
    io,
    rc::Rc,
    time::Duration,
};

use mcpgate_broker::ConversationId;
use mcpgate_mcp::{
    ErrorObject, Failure, Outbox, Reply, frame,
    json::Object,
    revision::{Era, IMPLEMENTATION},
};
use tokio::sync::{Notify, oneshot};

use super::batch::Batches;
use crate::{
    error::broken,
    question::{Abilities, Question, offered_capabilities},
};

const MAX_NAME_CHARS: usize = 64;
const MAX_THREAD_BYTES: usize = 128;

pub(crate) struct ClientConnection {
    id: ConversationId,
    output: Outbox,
    name: Rc<RefCell<String>>,
    /// The name and version that it knows this gateway by, as JSON.
    server_info: RefCell<String>,
    /// How it opened, once it has.
    era: Cell<Option<Era>>,
    capabilities: RefCell<String>,
    abilities: Cell<Abilities>,
    is_initialized: Cell<bool>,
    has_left: Cell<bool>,
    /// Whether back-pressure has kept us from reading all that it sent.
    has_unread_input: Cell<bool>,
    /// Whether frames that were read wait for the configuration to be reloaded.
    has_waiting_frames: Cell<bool>,
    changed: Notify,
    batches: Batches,
    /// Our open requests, by id.
    asked: RefCell<HashMap<u64, oneshot::Sender<Reply>>>,
    last_id: Cell<u64>,
}

/// Withdraws a request of ours when it is dropped, so that a dialog that was answered elsewhere closes.
struct WithdrawOnDrop<'a> {
    client: &'a ClientConnection,
    id: u64,
}

impl Drop for WithdrawOnDrop<'_> {
    fn drop(&mut self) {
        let was_open = self.client.asked.borrow_mut().remove(&self.id).is_some();
        if was_open {
            let id = self.id.to_string();
            let params = Object::default().with("requestId", id.as_str());
            self.client.notify("notifications/cancelled", &params);
        }
    }
}

impl ClientConnection {
    /// A connection to a client that is called `name` until it says otherwise.
    pub(crate) fn new(name: &str) -> io::Result<Self> {
        Ok(Self {
            id: mcpgate_os::random_id()?[..16].into(),
            output: Outbox::default(),
            name: Rc::new(RefCell::new(name.into())),
            server_info: RefCell::new(IMPLEMENTATION.into()),
            era: Cell::new(None),
            capabilities: RefCell::default(),
            abilities: Cell::default(),
            is_initialized: Cell::new(false),
            has_left: Cell::new(false),
            has_unread_input: Cell::new(false),
            has_waiting_frames: Cell::new(false),
            changed: Notify::new(),
            batches: Batches::default(),
            asked: RefCell::default(),
            last_id: Cell::new(0),
        })
    }

    /// Takes what the client says of itself as it opens.
    pub(crate) fn introduce(&self, era: Era, info: &Object<'_>, capabilities: &Object<'_>) {
        self.era.set(Some(era));
        self.abilities.set(Abilities::of(capabilities));
        self.capabilities.replace(capabilities.to_json());
        if let Some(name) = info.text("name") {
            self.name
                .replace(name.chars().take(MAX_NAME_CHARS).collect());
        }
    }

    pub(crate) fn name(&self) -> String {
        self.name.borrow().clone()
    }

    /// The name, as it is now and later.
    pub(crate) fn shared_name(&self) -> Rc<RefCell<String>> {
        self.name.clone()
    }

    pub(super) fn server_info(&self) -> Ref<'_, String> {
        self.server_info.borrow()
    }

    pub(crate) fn set_server_info(&self, server_info: &str) {
        self.server_info.replace(server_info.into());
    }

    pub(crate) fn era(&self) -> Option<Era> {
        self.era.get()
    }

    /// Whether it opened with `initialize`, so that it can be sent anything at any time.
    pub(crate) fn has_session(&self) -> bool {
        self.era() == Some(Era::Handshake)
    }

    pub(crate) fn output(&self) -> &Outbox {
        &self.output
    }

    /// What it can be asked at any time, which for a stateless client is nothing.
    pub(crate) fn session_abilities(&self) -> Abilities {
        if self.has_session() {
            self.abilities.get()
        } else {
            Abilities::default()
        }
    }

    /// The capabilities that a server is offered on this client's behalf.
    pub(crate) fn offered_capabilities(&self, project_as_root: bool) -> String {
        let with_roots = project_as_root || self.session_abilities().roots;
        offered_capabilities(&self.capabilities.borrow(), with_roots)
    }

    /// The connection, narrowed to a thread where the client names one.
    pub(crate) fn conversation(&self, thread: Option<&str>) -> ConversationId {
        match thread {
            Some(thread) if thread.len() <= MAX_THREAD_BYTES => {
                format!("{}/{thread}", self.id).as_str().into()
            }
            _ => self.id.clone(),
        }
    }

    pub(crate) fn notify(&self, method: &str, params: &Object<'_>) {
        self.send(None, method, params);
    }

    fn send(&self, id: Option<&str>, method: &str, params: &Object<'_>) {
        self.output
            .push(|out| frame::write_call(out, id, method, |out| params.write_members(out)));
    }

    pub(crate) fn respond(&self, id: &str, reply: Result<&str, &ErrorObject>) {
        let reply = reply.map_err(ErrorObject::as_json);
        if !self.batches.take(&self.output, id, Some(reply)) {
            self.output
                .push(|out| frame::write_response(out, id, reply));
        }
    }

    /// Holds back the replies to these requests, and sends them as one batch.
    pub(crate) fn expect_batch(&self, ids: Vec<String>) {
        self.batches.expect(ids);
    }

    /// Lets the batch of a cancelled request go out without its reply.
    pub(super) fn skip_reply(&self, id: &str) {
        self.batches.take(&self.output, id, None);
    }

    /// Puts questions to a client that has a session, one after another.
    pub(crate) async fn ask(&self, questions: &[Question]) -> Result<Vec<String>, Failure> {
        let gone = || broken("the client has left");
        let mut answers = Vec::new();
        for question in questions {
            while !self.is_initialized.get() && !self.has_left() {
                self.changed.notified().await;
            }
            if self.has_left() {
                return Err(gone());
            }
            let id = self.last_id.get() + 1;
            self.last_id.set(id);
            let (answer, answered) = oneshot::channel();
            self.asked.borrow_mut().insert(id, answer);
            let _withdraw = WithdrawOnDrop { client: self, id };
            let params = Object::of(Some(&question.params));
            self.send(Some(&id.to_string()), &question.method, &params);
            answers.push(answered.await.map_err(|_| gone())??);
        }
        Ok(answers)
    }

    /// Hands the client's response to the question that waits for it.
    pub(crate) fn take_answer(&self, id: &str, reply: Reply) {
        if let Ok(id) = id.parse()
            && let Some(answer) = self.asked.borrow_mut().remove(&id)
        {
            _ = answer.send(reply);
        }
    }

    /// The handshake is over, so the client may be sent requests.
    pub(crate) fn set_initialized(&self) {
        if !self.is_initialized.replace(true) {
            self.changed.notify_waiters();
        }
    }

    pub(crate) fn set_left(&self) {
        self.has_left.set(true);
        self.asked.take();
        self.changed.notify_waiters();
    }

    pub(crate) fn has_left(&self) -> bool {
        self.has_left.get()
    }

    pub(crate) fn has_unread_input(&self) -> bool {
        self.has_unread_input.get()
    }

    pub(crate) fn set_unread_input(&self, has_unread_input: bool) {
        self.has_unread_input.set(has_unread_input);
    }

    /// Waits until back-pressure no longer keeps input unread, since that may hold a cancellation.
    pub(crate) async fn input_read(&self) {
        while self.has_unread_input() {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }

    pub(crate) fn set_waiting_frames(&self, has_waiting_frames: bool) {
        self.has_waiting_frames.set(has_waiting_frames);
        self.changed.notify_waiters();
    }

    pub(crate) fn has_waiting_frames(&self) -> bool {
        self.has_waiting_frames.get()
    }

    /// Waits until no frame waits for a reload, since that may be a cancellation.
    pub(crate) async fn frames_handled(&self) {
        while self.has_waiting_frames.get() {
            self.changed.notified().await;
        }
    }
}
