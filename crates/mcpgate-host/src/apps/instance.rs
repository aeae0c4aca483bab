//! One showing of a tool's App, and what it may ask of its server.

use std::{
    cell::{Cell, RefCell},
    collections::{BTreeSet, HashMap},
};

use mcpgate_broker::{Arguments, Outcome, Source};
use mcpgate_mcp::{
    Task,
    json::{self, Object},
};

use super::reply::{MAX_RESULT_BYTES, result_too_large};
use crate::{
    audit::CallEntry,
    calls::{AppCall, CallPipeline, ToolCall},
    configuration::Snapshot,
    consent::{AppAccess, Caller, wire::AskingApp},
    error::RequestError,
    servers::{List, Passthrough, Query, Servers},
};

/// How many cut-off tools an App remembers.
const MAX_CUT_OFF: usize = 16;

/// Names one request of an App. Each console numbers its own.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Ticket {
    pub(super) console: String,
    pub(super) number: u64,
}

pub(super) struct OpenRequest {
    pub(super) task: Task,
    /// The tool that it calls, if it is a call.
    pub(super) tool: Option<String>,
}

pub(super) struct AppInstance {
    /// The call that opened it.
    pub(super) call: AppCall,
    /// `None` if the input and result are too large for an App.
    result: Option<String>,
    pub(super) access: AppAccess,
    pub(super) requests: RefCell<HashMap<Ticket, OpenRequest>>,
    pub(super) was_shown: Cell<bool>,
    /// The tools whose calls were cut off since its page was last given out.
    pub(super) cut_off: RefCell<BTreeSet<String>>,
}

/// Why an App's call has no result.
pub(super) enum AppCallError {
    /// A person has just denied it, which suspends the App.
    Denied(RequestError),
    Other(RequestError),
}

fn suspended() -> AppCallError {
    let text = "The user denied a call of this App, so its calls are suspended until they press \"Retry access\".";
    AppCallError::Other(RequestError::refused(Outcome::Denied, text.into()))
}

impl AppInstance {
    pub(super) fn new(id: &str, mut call: AppCall, result: &str) -> Self {
        let fits = call.arguments.len() + result.len() < MAX_RESULT_BYTES;
        if !fits {
            call.arguments = String::new();
        }
        let access = AppAccess::new(AskingApp {
            id: id.into(),
            tool: call.tool.name.to_string(),
            opened_at: jiff::Timestamp::now().as_millisecond(),
        });
        Self {
            call,
            result: fits.then(|| result.into()),
            access,
            requests: RefCell::default(),
            was_shown: Cell::new(false),
            cut_off: RefCell::default(),
        }
    }

    pub(super) fn id(&self) -> &str {
        self.access.app.id.as_str()
    }

    pub(super) fn is_too_large(&self) -> bool {
        self.result.is_none()
    }

    pub(super) fn forget_finished_requests(&self) {
        let mut requests = self.requests.borrow_mut();
        requests.retain(|_, request| !request.task.is_finished());
    }

    /// Ends the requests whose page, console or App has gone, and remembers the calls among them.
    pub(super) fn cut_off_where(&self, is_gone: impl Fn(&Ticket) -> bool) {
        let mut requests = self.requests.borrow_mut();
        let mut cut_off = self.cut_off.borrow_mut();
        for (_, request) in requests.extract_if(|ticket, _| is_gone(ticket)) {
            if cut_off.len() < MAX_CUT_OFF {
                cut_off.extend(request.tool);
            }
        }
    }

    /// The bytes that it keeps in memory.
    pub(super) fn size(&self) -> usize {
        self.call.arguments.len() + self.result.as_ref().map_or(0, String::len)
    }

    pub(super) async fn read_resource(
        &self,
        servers: &Servers,
        uri: &str,
    ) -> Result<String, RequestError> {
        let uri = json::quoted(uri);
        let passthrough = Passthrough {
            params: Object::default().with("uri", uri.as_str()),
            meta: Object::default(),
        };
        let backend = servers.get(self.call.backend.name())?;
        backend.relay(Query::ReadResource, passthrough, None).await
    }

    /// Its page, with the definition, input and result of its tool.
    pub(super) async fn page(&self, servers: &Servers) -> Result<String, RequestError> {
        let result = self.result.as_deref().ok_or_else(result_too_large)?;
        let uri = self.call.tool.app.as_deref().unwrap_or_default();
        let page = self.read_resource(servers, uri).await?;
        let catalogue = self
            .call
            .backend
            .inventory()
            .catalogue()
            .unwrap_or_default();
        let listed = catalogue.item(List::Resources, uri);
        Ok(Object::default()
            .with("page", page.as_str())
            .with("listed", listed.map(|resource| resource.json.as_str()))
            .with("tool", self.call.tool.json.as_str())
            .with("input", self.call.arguments.as_str())
            .with("result", result)
            .to_json())
    }

    /// Of `params`, only the tool's name and arguments are read. Any identity in them is ignored.
    pub(super) async fn call_tool(
        &self,
        pipeline: &CallPipeline,
        snapshot: &Snapshot,
        params: &Object<'_>,
    ) -> Result<String, AppCallError> {
        let server = self.call.backend.name();
        let tool = params.text("name").unwrap_or_default();
        let arguments = Arguments::parse(params.get("arguments").unwrap_or("{}"))
            .map_err(|error| AppCallError::Other(RequestError::Malformed(error.to_string())))?;
        if self.access.is_suspended() {
            let entry = CallEntry::new(&pipeline.audit, server, &tool, Source::McpApp)
                .in_conversation(&self.call.conversation);
            entry.refused_as_suspended(arguments.as_str());
            return Err(suspended());
        }
        let call = ToolCall {
            conversation: self.call.conversation.clone(),
            server,
            tool: &tool,
            arguments,
            passthrough: Passthrough::default(),
        };
        match pipeline
            .run(snapshot, call, &Caller::App(&self.access))
            .await
        {
            Ok(answered) => Ok(answered.result),
            Err(error) if error.is_refusal(Outcome::Denied) => Err(AppCallError::Denied(error)),
            // Suspending an App withdraws the other calls that it has waiting.
            Err(error) if error.is_refusal(Outcome::Cancelled) => Err(suspended()),
            Err(error) => Err(AppCallError::Other(error)),
        }
    }
}
