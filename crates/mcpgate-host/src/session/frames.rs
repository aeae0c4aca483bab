//! Reading the client's frames until it leaves.

use std::{cell::Cell, rc::Rc, time::Duration};

use mcpgate_mcp::{
    ErrorObject, Failure, Lines,
    frame::{self, BadFrame, Frame},
    json::{Keys, Object},
};
use tokio::{io::AsyncRead, time::timeout};

use super::{
    call_tasks::CallTasks,
    methods::Methods,
    notices::ChangeNotices,
    requests::{RequestFrame, RequestStarter},
    resolve::Resolver,
    tools::ToolCalls,
};
use crate::{
    apps::LiveApps,
    calls::CallPipeline,
    client::{ClientConnection, OpenRequests},
    configuration::{ConfigurationSource, Snapshot},
    error::broken,
    servers::Servers,
};

/// How long open requests get to finish after the client has closed our input.
const FINISH_LIMIT: Duration = Duration::from_secs(3);
/// After back-pressure, input that stays empty for this long counts as read to its end.
const QUIET_TIME: Duration = Duration::from_millis(5);

pub(crate) struct Session {
    client: Rc<ClientConnection>,
    open_requests: Rc<OpenRequests>,
    configuration: Rc<ConfigurationSource>,
    servers: Rc<Servers>,
    notices: Rc<ChangeNotices>,
    starter: RequestStarter,
}

/// The id under which an item of a batch will be answered, if it will be.
fn reply_id(item: &[u8]) -> Option<String> {
    match Frame::parse(item, Keys::Unique) {
        Ok(Frame::Request { id, .. }) => Some(id.into()),
        Ok(Frame::Notification { .. } | Frame::Response { .. }) => None,
        Err(bad) if bad.is_response => None,
        Err(bad) => Some(bad.id.unwrap_or("null".into())),
    }
}

impl Session {
    pub(crate) fn new(
        client: Rc<ClientConnection>,
        resolver: Rc<Resolver>,
        notices: Rc<ChangeNotices>,
        pipeline: Rc<CallPipeline>,
        apps: Rc<LiveApps>,
    ) -> Self {
        let open_requests = OpenRequests::new(client.clone());
        let tool_calls = ToolCalls {
            resolver: resolver.clone(),
            pipeline,
            apps,
        };
        let methods = Methods {
            resolver: resolver.clone(),
            notices: notices.clone(),
        };
        let starter = RequestStarter {
            client: client.clone(),
            open_requests: open_requests.clone(),
            servers: resolver.servers.clone(),
            call_tasks: CallTasks::new(tool_calls),
            methods: Rc::new(methods),
            accepts_batches: Cell::new(false),
        };
        Self {
            client,
            open_requests,
            configuration: resolver.configuration.clone(),
            servers: resolver.servers.clone(),
            notices,
            starter,
        }
    }

    pub(crate) fn open_requests(&self) -> &OpenRequests {
        &self.open_requests
    }

    /// Handles each frame from `input`, until that ends.
    pub(crate) async fn read(&self, input: impl AsyncRead + Unpin) {
        let mut lines = Lines::new(input);
        while self.read_more(&mut lines).await {
            let Some(first) = lines.take() else { continue };
            // The snapshot is taken after the read, so that each frame sees every edit made before it was sent.
            let mut snapshot = self.snapshot().await;
            self.receive(&snapshot, first);
            while let Some(line) = lines.take() {
                if self.client.output().is_full() {
                    self.wait_for_reader().await;
                    snapshot = self.snapshot().await;
                }
                self.receive(&snapshot, line);
            }
        }
    }

    /// Reads only while the client reads us, and says whether there may be more lines.
    async fn read_more(&self, lines: &mut Lines<impl AsyncRead + Unpin>) -> bool {
        if self.client.output().is_full() {
            self.wait_for_reader().await;
        }
        if self.client.has_unread_input() {
            match timeout(QUIET_TIME, lines.fill()).await {
                Ok(has_more) => return has_more,
                Err(_) => self.client.set_unread_input(false),
            }
        }
        lines.fill().await
    }

    async fn wait_for_reader(&self) {
        self.client.set_unread_input(true);
        self.client.output().room().await;
    }

    async fn snapshot(&self) -> Snapshot {
        if let Some(snapshot) = self.configuration.unchanged() {
            return snapshot;
        }
        self.client.set_waiting_frames(true);
        let snapshot = self.configuration.refresh().await;
        self.client.set_waiting_frames(false);
        snapshot
    }

    /// Gives the open requests a moment to finish, and their replies a moment to be written.
    pub(crate) async fn finish_open_requests(&self) {
        let finishing = async {
            while self
                .open_requests
                .any(|request| !self.notices.is_stream(request))
            {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
        };
        _ = timeout(FINISH_LIMIT, finishing).await;
        _ = timeout(FINISH_LIMIT, self.client.output().flushed()).await;
    }

    fn receive(&self, snapshot: &Snapshot, line: Result<&[u8], BadFrame>) {
        let line = match line {
            Ok(line) => line,
            Err(bad) => return self.refuse(bad),
        };
        if self.starter.accepts_batches.get()
            && let Some(items) = frame::batch(line)
        {
            let ids = items.iter().copied().filter_map(reply_id);
            self.client.expect_batch(ids.collect());
            for item in items {
                self.receive(snapshot, Ok(item));
            }
            return;
        }
        match Frame::parse(line, Keys::Unique) {
            Ok(Frame::Request { id, method, params }) => {
                let frame = RequestFrame {
                    id,
                    method: &method,
                    params,
                    bytes: line.len(),
                };
                if let Err(error) = self.starter.start(snapshot, frame) {
                    self.client.respond(id, Err(&error));
                }
            }
            Ok(Frame::Notification { method, params }) => self.notification(&method, &params),
            Ok(Frame::Response { id, outcome }) => {
                let reply = match outcome {
                    Ok(result) => Ok(result.into()),
                    Err(error) => Err(Failure::from(ErrorObject::from_json(error))),
                };
                self.client.take_answer(id.unwrap_or_default(), reply);
            }
            Err(bad) => self.refuse(bad),
        }
    }

    fn notification(&self, method: &str, params: &Object<'_>) {
        match method {
            "notifications/initialized" => self.client.set_initialized(),
            "notifications/cancelled" => {
                self.open_requests
                    .cancel(params.get("requestId").unwrap_or_default());
            }
            "notifications/roots/list_changed" => self.servers.notify_roots_changed(),
            _ => {}
        }
    }

    fn refuse(&self, bad: BadFrame) {
        if bad.is_response
            && let Some(id) = &bad.id
        {
            return self
                .client
                .take_answer(id, Err(broken(bad.fault.to_string())));
        }
        let error = ErrorObject::new(bad.code, &format!("the frame was refused: {}", bad.fault));
        self.client
            .respond(bad.id.as_deref().unwrap_or("null"), Err(&error));
    }
}
