//! The only code that connects to a server or sends it a tool call.
//!
//! Connecting spends an [`Admitted`]. A call spends a [`ClearedCall`] and a [`Logged`]. Neither takes a
//! name, an address or arguments from anywhere else.

use std::{collections::HashSet, rc::Rc};

use mcpgate_gate::{Admitted, Context};
use mcpgate_mcp::{
    ConnectOptions, Connection, Failure, OutgoingRequest, ParamHeader, Reply, ServerListener,
    frame::{MAX_FRAME_BYTES, code},
    json::Object,
    revision::Era,
};

use super::{
    catalogue::List, last_check::ClearedCall, launch, secrets::Secrets, upstream::UpstreamRequest,
};
use crate::{audit::Logged, error::broken};

const MAX_PAGES: usize = 1000;

/// Every request but a tool call and a list.
#[derive(Clone, Copy)]
pub(crate) enum Query {
    ReadResource,
    GetPrompt,
    Complete,
    Subscribe,
    Unsubscribe,
    Listen,
    Ping,
}

impl Query {
    fn method(self) -> &'static str {
        match self {
            Self::ReadResource => "resources/read",
            Self::GetPrompt => "prompts/get",
            Self::Complete => "completion/complete",
            Self::Subscribe => "resources/subscribe",
            Self::Unsubscribe => "resources/unsubscribe",
            Self::Listen => "subscriptions/listen",
            Self::Ping => "ping",
        }
    }
}

/// The members of a caller's request that go to the server as they are.
#[derive(Default)]
pub(crate) struct Passthrough<'a> {
    pub(crate) params: Object<'a>,
    pub(crate) meta: Object<'a>,
}

/// A connection to an admitted server.
pub(crate) struct ServerConnection {
    connection: Connection,
    generation: u64,
    listener: Rc<dyn ServerListener>,
    offered_capabilities: String,
}

impl ServerConnection {
    pub(crate) async fn open(
        admitted: Admitted,
        generation: u64,
        context: &Context,
        options: ConnectOptions,
        secrets: &Secrets,
    ) -> Result<Self, Failure> {
        let endpoint = launch::endpoint(admitted.into_launch(), context, secrets).await?;
        Ok(Self {
            connection: Connection::open(&endpoint, &options).await?,
            generation,
            listener: options.listener,
            offered_capabilities: options.capabilities,
        })
    }

    /// Sends the call that was cleared. One permit covers the server's own further rounds.
    ///
    /// The call's entry is in the audit log's buffer, which the listener flushes before any byte is sent.
    pub(super) async fn call(
        &self,
        cleared: ClearedCall,
        _logged: Logged,
        passthrough: Passthrough<'_>,
        upstream: &mut UpstreamRequest<'_>,
    ) -> Reply {
        let tool = cleared.tool().clone();
        let source = cleared.permit().call().source();
        let (target, arguments) = match cleared.into_permit().redeem() {
            Some((target, arguments)) if target.generation == self.generation => {
                (target, arguments)
            }
            _ => return Err(broken("the call is not the one that was allowed")),
        };
        let params = passthrough
            .params
            .with("name", tool.name_json.as_str())
            .with("arguments", arguments.as_str());
        let mut request = OutgoingRequest {
            meta: passthrough.meta,
            mirrored: &tool.mirrored,
            ..OutgoingRequest::new("tools/call", params)
        };
        if upstream.needs_only_one_send(&self.connection) {
            let reply = upstream.send_once(&self.connection, request);
            drop(arguments);
            return reply.await;
        }
        upstream.call = Some((target, source));
        // It is boxed so that the future of a call that is sent once stays small.
        Box::pin(upstream.run(&self.connection, &mut request)).await
    }

    /// Sends a request for a caller, who gets its progress and answers its questions.
    pub(super) async fn relay(
        &self,
        query: Query,
        passthrough: Passthrough<'_>,
        upstream: UpstreamRequest<'_>,
    ) -> Reply {
        let mut request = OutgoingRequest {
            meta: passthrough.meta,
            ..OutgoingRequest::new(query.method(), passthrough.params)
        };
        upstream.run(&self.connection, &mut request).await
    }

    /// Sends a request of our own.
    pub(super) async fn query(&self, query: Query, params: Object<'_>) -> Reply {
        let request = OutgoingRequest::new(query.method(), params);
        self.connection.request(&request).await
    }

    /// The items on every page of `list`, within a bound.
    pub(crate) async fn fetch_list(&self, list: List) -> Result<Vec<String>, Failure> {
        let mut items = Vec::new();
        let mut bytes = 0;
        let mut seen_cursors = HashSet::new();
        let mut cursor: Option<String> = None;
        loop {
            let params = Object::default().with("cursor", cursor.as_deref());
            let request = OutgoingRequest::new(list.method(), params);
            // Some servers mean "no more" by an empty cursor. They refuse it, or give the first page again.
            let may_be_past_end = cursor.as_deref() == Some("\"\"");
            let page = match self.connection.request(&request).await {
                Ok(page) => page,
                Err(Failure::Rpc(_)) if may_be_past_end => return Ok(items),
                Err(failure) if failure.code() == Some(code::METHOD_NOT_FOUND) => return Ok(items),
                Err(failure) => return Err(failure),
            };
            bytes += page.len();
            let page = Object::of(Some(&page));
            let listed = page.items(list.items_member());
            if may_be_past_end
                && !items.is_empty()
                && listed.first().copied() == items.first().map(String::as_str)
            {
                return Ok(items);
            }
            items.extend(listed.into_iter().map(String::from));
            let next = match page.get("nextCursor") {
                None => return Ok(items),
                Some(next) => next.to_owned(),
            };
            if !seen_cursors.insert(next.clone()) {
                return Ok(items);
            }
            if seen_cursors.len() >= MAX_PAGES || bytes > MAX_FRAME_BYTES {
                self.log(&format!(
                    "{} goes on past {MAX_PAGES} pages or 64 MiB; the rest is left out",
                    list.method()
                ));
                return Ok(items);
            }
            cursor = Some(next);
        }
    }

    /// Whether a listed tool can be called through this connection. One that cannot is logged.
    pub(super) fn can_call(&self, tool: &str) -> bool {
        let tool = Object::of(Some(tool));
        let name = tool.get("name").unwrap_or("?");
        if tool.object("execution").text("taskSupport").as_deref() == Some("required") {
            self.log(&format!(
                "tool {name} is left out: it runs only as a task, and tasks are not relayed"
            ));
            return false;
        }
        if self.connection.mirrors_arguments()
            && let Err(why) = ParamHeader::from_schema(tool.get("inputSchema").unwrap_or("{}"))
        {
            self.log(&format!("tool {name} is left out: {why}"));
            return false;
        }
        true
    }

    pub(super) fn notify_roots_changed(&self) {
        if self.era() == Era::Handshake {
            self.connection
                .notify("notifications/roots/list_changed", Object::default());
        }
    }

    pub(super) fn log(&self, line: &str) {
        self.listener.log(line);
    }

    pub(super) fn is_sse(&self) -> bool {
        self.connection.is_sse()
    }

    pub(super) fn era(&self) -> Era {
        self.connection.era()
    }

    /// The capabilities that the server was offered, on which its lists may depend.
    pub(super) fn offered_capabilities(&self) -> &str {
        &self.offered_capabilities
    }

    /// The server's answer to `initialize` or `server/discover`.
    pub(super) fn server_description(&self) -> String {
        self.connection.server_description()
    }

    pub(super) fn has_ended(&self) -> bool {
        self.connection.has_ended()
    }

    /// Waits until the connection has ended, and says why.
    pub(super) async fn ended(&self) -> Failure {
        broken(self.connection.ended().await.to_string())
    }

    /// Ends the connection at once. The future says when the server's processes are gone.
    pub(crate) fn close(&self) -> impl Future<Output = ()> + use<> {
        self.connection.close("it was stopped")
    }
}
