//! The sending half of a connection to a server, over any transport and in either era.

use std::rc::Rc;

use mcpgate_text::json::{self, Object};

use crate::{
    exchange::Exchange,
    failure::{Failure, Reply},
    frame::{self, MAX_FRAME_BYTES},
    http::HttpTransport,
    process::ServerProcess,
    request::OutgoingRequest,
    revision::{Era, IMPLEMENTATION, STATELESS, meta},
    slot::Slot,
    task::Task,
};

pub(crate) enum Transport {
    Process(ServerProcess),
    Http(Rc<HttpTransport>),
}

/// Carries requests to a server, whether or not a revision is agreed. Dropping it lets the server go.
pub(crate) struct Channel {
    pub(crate) exchange: Rc<Exchange>,
    pub(crate) transport: Transport,
    /// Our capabilities, as JSON.
    pub(crate) capabilities: String,
}

/// A request that is on its way. Dropping it before its reply tells the server that nobody waits any more.
#[must_use]
pub struct SentRequest<'a> {
    channel: &'a Channel,
    id: u64,
    reply: Rc<Slot<Reply>>,
    sends_notification: bool,
    /// Dropping this closes the request's HTTP stream.
    _post: Option<Task>,
}

impl SentRequest<'_> {
    /// Waits for the reply.
    pub fn reply(&self) -> impl Future<Output = Reply> {
        self.reply.take()
    }
}

impl Drop for SentRequest<'_> {
    fn drop(&mut self) {
        let was_open = self.channel.exchange.abandon(self.id);
        if was_open && self.sends_notification {
            let id = self.id.to_string();
            let params = Object::default().with("requestId", id.as_str());
            self.channel.notify("notifications/cancelled", params);
        }
    }
}

impl Channel {
    /// Sends a request in the form of `era`, and waits for its reply.
    pub(crate) async fn request(&self, era: Era, request: &OutgoingRequest<'_>) -> Reply {
        self.send(era, request)?.reply().await
    }

    pub(crate) fn send(
        &self,
        era: Era,
        request: &OutgoingRequest<'_>,
    ) -> Result<SentRequest<'_>, Failure> {
        if let Transport::Process(process) = &self.transport
            && process.input.backlog() > MAX_FRAME_BYTES
        {
            return Err(Failure::Broken("it has stopped reading its input".into()));
        }
        let (id, reply) = self.exchange.open_request(request.progress.clone())?;
        let post = match &self.transport {
            Transport::Process(process) => {
                process.input.push(|out| self.write(out, id, era, request));
                None
            }
            Transport::Http(http) => {
                let mut body = String::new();
                self.write(&mut body, id, era, request);
                Some(http.post_request(id, era, request, body))
            }
        };
        let is_opening = matches!(request.method, "initialize" | "server/discover");
        // On stateless HTTP, closing the stream is the cancellation.
        let closing_cancels = post.is_some() && era == Era::Stateless;
        Ok(SentRequest {
            channel: self,
            id,
            reply,
            sends_notification: !is_opening && !closing_cancels,
            _post: post,
        })
    }

    fn write(&self, out: &mut String, id: u64, era: Era, request: &OutgoingRequest<'_>) {
        let mut digits = itoa::Buffer::new();
        let id = digits.format(id);
        let version = (era == Era::Stateless).then(|| json::quoted(STATELESS));
        let mut meta = request.meta.clone();
        if request.progress.is_some() {
            meta = meta.with(meta::PROGRESS_TOKEN, id);
        }
        if let Some(version) = version.as_deref() {
            let capabilities = request.capabilities.unwrap_or(&self.capabilities);
            meta = meta
                .with(meta::VERSION, version)
                .with(meta::CLIENT_INFO, IMPLEMENTATION)
                .with(meta::CAPABILITIES, capabilities);
        }
        frame::write_call(out, Some(id), request.method, |out| {
            request.params.write_members(out);
            if meta.is_empty() {
                return;
            }
            if !request.params.is_empty() {
                out.push(',');
            }
            out.push_str(r#""_meta":{"#);
            meta.write_members(out);
            out.push('}');
        });
    }

    /// Whether it leads to a child that is being opened, and has read what it was sent.
    pub(crate) fn has_read_input(&self) -> bool {
        matches!(&self.transport, Transport::Process(process) if process.has_read_input())
    }

    pub(crate) fn notify(&self, method: &str, params: Object<'_>) {
        self.exchange
            .send(|out| frame::write_call(out, None, method, |out| params.write_members(out)));
    }

    /// Fails every open request with `why`, and lets the server go. The future says when it is gone.
    pub(crate) fn close(&self, why: &str) -> impl Future<Output = ()> + use<> {
        self.exchange.end(why);
        let stopping = match &self.transport {
            Transport::Process(process) => process.stop(),
            Transport::Http(http) => http.stop(),
        };
        async {
            if let Some(stopping) = stopping {
                _ = stopping.await;
            }
        }
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        drop(self.close("it was stopped"));
    }
}
