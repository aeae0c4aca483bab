//! The receiving half of a connection: responses go to whoever waits, and the rest to the listener.

use std::{
    cell::{Cell, RefCell},
    collections::{BTreeMap, HashMap},
    rc::Rc,
};

use mcpgate_text::json::{Keys, Object};
use tokio::sync::Notify;

use crate::{
    bad_frame::{BadFrame, FrameFault},
    error_object::{ErrorObject, code},
    failure::{Failure, Reply},
    frame::{self, Frame, MAX_FRAME_BYTES},
    listener::ServerListener,
    log_line,
    request::OnProgress,
    revision::meta,
    slot::Slot,
    task::Task,
};

/// The most requests of a server's own that are open at once.
const MAX_QUESTIONS: usize = 64;

/// How many opening braces of a line are tried as the start of the first reply.
const MAX_REPLY_STARTS: usize = 16;

/// One of our requests that has no reply yet.
struct Waiter {
    reply: Rc<Slot<Reply>>,
    progress: Option<OnProgress>,
}

type FrameSender = Box<dyn Fn(String)>;

pub(crate) struct Exchange {
    pub(crate) listener: Rc<dyn ServerListener>,
    sender: RefCell<Option<FrameSender>>,
    last_id: Cell<u64>,
    has_replied: Cell<bool>,
    waiters: RefCell<HashMap<u64, Waiter, foldhash::fast::RandomState>>,
    /// The tasks that answer the server's own requests, by raw id.
    questions: RefCell<BTreeMap<String, Task>>,
    end_reason: RefCell<Option<String>>,
    on_end: Notify,
}

/// Our ids are numbers, but some servers give them back as strings.
pub(crate) fn parse_id(raw: &str) -> Option<u64> {
    raw.trim_matches('"').parse().ok()
}

/// A strict client drops a response whose error lacks a code or a message, and then waits for ever.
fn well_formed_error(json: &str) -> ErrorObject {
    let error = ErrorObject::from_json(json);
    if error.code().is_some() && error.members().text("message").is_some() {
        return error;
    }
    let given = log_line::cut(json.as_bytes());
    let message = format!("the server's error is malformed: {given}");
    ErrorObject::new(error.code().unwrap_or(code::INTERNAL_ERROR), &message)
}

/// Why a request fails whose HTTP response holds a reply without its id.
pub(crate) fn stray_response(id: Option<&str>, outcome: Result<&str, &str>) -> Failure {
    match (id.and_then(parse_id), outcome) {
        // An error about the session often has no id.
        (None, Err(error)) => well_formed_error(error).into(),
        _ => Failure::Broken("its reply is for another request".into()),
    }
}

impl Exchange {
    pub(crate) fn new(listener: Rc<dyn ServerListener>) -> Rc<Self> {
        Rc::new(Self {
            listener,
            sender: RefCell::default(),
            last_id: Cell::new(0),
            has_replied: Cell::new(false),
            waiters: RefCell::default(),
            questions: RefCell::default(),
            end_reason: RefCell::default(),
            on_end: Notify::new(),
        })
    }

    /// Sets how the transport sends a frame that wants no answer.
    pub(crate) fn set_sender(&self, sender: impl Fn(String) + 'static) {
        self.sender.replace(Some(Box::new(sender)));
    }

    /// Sends a notification or a response, unless the connection has ended.
    pub(crate) fn send(&self, write: impl FnOnce(&mut String)) {
        if let Some(sender) = &*self.sender.borrow() {
            let mut frame = String::new();
            write(&mut frame);
            sender(frame);
        }
    }

    /// Gives the id for a new request, and where its reply will arrive.
    pub(crate) fn open_request(
        &self,
        progress: Option<OnProgress>,
    ) -> Result<(u64, Rc<Slot<Reply>>), Failure> {
        if let Some(why) = &*self.end_reason.borrow() {
            return Err(Failure::Broken(why.clone()));
        }
        let id = self.last_id.get() + 1;
        self.last_id.set(id);
        let reply = Rc::new(Slot::default());
        let waiter = Waiter {
            reply: reply.clone(),
            progress,
        };
        self.waiters.borrow_mut().insert(id, waiter);
        Ok((id, reply))
    }

    pub(crate) fn is_open(&self, id: u64) -> bool {
        self.waiters.borrow().contains_key(&id)
    }

    /// Stops waiting, and says whether the request was still open.
    pub(crate) fn abandon(&self, id: u64) -> bool {
        self.waiters.borrow_mut().remove(&id).is_some()
    }

    pub(crate) fn complete(&self, id: u64, reply: Reply) {
        if let Some(waiter) = self.waiters.borrow_mut().remove(&id) {
            waiter.reply.put(reply);
        }
    }

    /// Fails every open request, and every later one.
    pub(crate) fn end(&self, why: &str) {
        self.end_reason.borrow_mut().get_or_insert(why.into());
        let in_order: BTreeMap<_, _> = self.waiters.take().into_iter().collect();
        for waiter in in_order.into_values() {
            waiter.reply.put(Err(Failure::Broken(why.into())));
        }
        drop(self.sender.take());
        drop(self.questions.take());
        self.on_end.notify_waiters();
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.end_reason.borrow().is_some()
    }

    pub(crate) async fn ended(&self) -> String {
        while !self.has_ended() {
            self.on_end.notified().await;
        }
        self.end_reason.borrow().clone().unwrap_or_default()
    }

    /// Takes one line from the server.
    pub(crate) fn receive(self: &Rc<Self>, line: Result<&[u8], BadFrame>) {
        self.receive_on_stream(None, line);
    }

    /// Takes one message from a stream, which may have been opened for the reply to `request`.
    pub(crate) fn receive_on_stream(
        self: &Rc<Self>,
        request: Option<u64>,
        line: Result<&[u8], BadFrame>,
    ) {
        let line = match line {
            Ok(line) => line,
            Err(bad) => return self.receive_bad_frame(&bad, b""),
        };
        if let Some(items) = frame::batch(line) {
            for item in items {
                self.receive_on_stream(request, Ok(item));
            }
            return;
        }
        match Frame::parse(line, Keys::Any) {
            Ok(Frame::Response { id, outcome }) => match request {
                Some(request) if !self.was_issued(id) => {
                    self.complete(request, Err(stray_response(id, outcome)));
                }
                Some(_) | None => self.receive_response(id, outcome),
            },
            Ok(Frame::Notification { method, params }) => {
                self.receive_notification(&method, params)
            }
            Ok(Frame::Request { id, method, params }) => self.receive_request(id, &method, &params),
            Err(bad) if bad.fault == FrameFault::NotUtf8 => self.receive_lossily(line),
            Err(bad) => self.receive_bad_frame(&bad, line),
        }
    }

    fn was_issued(&self, id: Option<&str>) -> bool {
        let id = id.and_then(parse_id);
        id.is_some_and(|id| (1..=self.last_id.get()).contains(&id))
    }

    /// Tools pass on files in older encodings. No decision rests on a server's text, so it can be mended.
    fn receive_lossily(self: &Rc<Self>, line: &[u8]) {
        let text = String::from_utf8_lossy(line);
        if text.len() > MAX_FRAME_BYTES {
            self.receive(Err(BadFrame::of_unparsed(FrameFault::TooLarge, line)));
        } else {
            self.receive(Ok(text.as_bytes()));
        }
    }

    fn receive_response(&self, id: Option<&str>, outcome: Result<&str, &str>) {
        let reply = match outcome {
            Ok(result) if result.starts_with('{') => Ok(result.to_owned()),
            Err(error) => Err(well_formed_error(error).into()),
            Ok(_) => Err(Failure::Broken("its response is not an object".into())),
        };
        match id.and_then(parse_id) {
            Some(id) => {
                self.has_replied.set(true);
                self.complete(id, reply);
            }
            None => {
                let (Ok(payload) | Err(payload)) = outcome;
                self.log_dropped("a response to no request", payload.as_bytes());
            }
        }
    }

    fn receive_notification(&self, method: &str, params: Object<'_>) {
        match method {
            "notifications/progress" => {
                if let Some(progress) = self.progress_receiver(&params) {
                    progress(params);
                }
            }
            "notifications/cancelled" => {
                let id = params.get("requestId").unwrap_or_default();
                if self.questions.borrow_mut().remove(id).is_none() {
                    self.listener.notification(method, params);
                }
            }
            _ => self.listener.notification(method, params),
        }
    }

    /// The progress token of a request is its id.
    fn progress_receiver(&self, params: &Object<'_>) -> Option<OnProgress> {
        let id = parse_id(params.get(meta::PROGRESS_TOKEN)?)?;
        self.waiters.borrow().get(&id)?.progress.clone()
    }

    fn receive_request(self: &Rc<Self>, id: &str, method: &str, params: &Object<'_>) {
        let mut questions = self.questions.borrow_mut();
        questions.retain(|_, task| !task.is_finished());
        if method == "ping" {
            self.send(|out| frame::write_response(out, id, Ok("{}")));
            return;
        }
        if questions.len() >= MAX_QUESTIONS {
            let error = ErrorObject::new(code::INTERNAL_ERROR, "too many requests are open");
            self.send(|out| frame::write_response(out, id, Err(error.as_json())));
            return;
        }
        let answer = self.listener.question(method.into(), params.to_json());
        let exchange = self.clone();
        let response_id = id.to_owned();
        let task = Task::spawn(async move {
            let reply = answer.await.map_err(Failure::into_error_object);
            let outcome = reply.as_deref().map_err(ErrorObject::as_json);
            exchange.send(|out| frame::write_response(out, &response_id, outcome));
        });
        questions.insert(id.into(), task);
    }

    fn receive_bad_frame(&self, bad: &BadFrame, line: &[u8]) {
        if !self.has_replied.get() && self.receive_reply_after_noise(line) {
            return;
        }
        if is_meant_as_response(bad, line)
            && let Some(id) = bad.id.as_deref().and_then(parse_id)
        {
            let why = format!("its response was refused: {}", bad.fault);
            self.complete(id, Err(Failure::Broken(why)));
        } else {
            self.log_dropped("from stdout", line);
        }
    }

    /// A shell's profile can print a prompt or an escape with no newline. Says whether a reply ends the line.
    fn receive_reply_after_noise(&self, line: &[u8]) -> bool {
        for start in memchr::memchr_iter(b'{', line).take(MAX_REPLY_STARTS) {
            let (noise, rest) = line.split_at(start);
            if let Ok(Frame::Response { id, outcome }) = Frame::parse(rest, Keys::Any)
                && id.and_then(parse_id).is_some_and(|id| self.is_open(id))
            {
                self.log_dropped("from stdout", noise);
                self.receive_response(id, outcome);
                return true;
            }
        }
        false
    }

    fn log_dropped(&self, what: &str, bytes: &[u8]) {
        let text = log_line::cut(bytes);
        self.listener.log(&format!("dropped {what}: {text}"));
    }
}

/// A log line that quotes a response is none. `line` is empty if it was too large to keep.
fn is_meant_as_response(bad: &BadFrame, line: &[u8]) -> bool {
    if bad.fault == FrameFault::NoPayload {
        return !Object::of(str::from_utf8(line).ok()).has("method");
    }
    let first_byte = line.trim_ascii_start().first();
    bad.is_response && matches!(first_byte, None | Some(b'{'))
}
