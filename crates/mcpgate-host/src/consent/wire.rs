//! What gateways and approvers say to each other, a JSON object to a line.
//!
//! `mcpgate watch --json` prints and reads the same objects.

use std::{path::Path, time::Duration};

use mcpgate_broker::{Answer, AppId, CallView, ConversationId, Decision, Request, RequestId, Room};
use mcpgate_text::visible;
use serde::{Deserialize, Serialize};

/// The App that made a call.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AskingApp {
    /// Its id among the live Apps.
    pub id: AppId,
    /// The tool that opened it.
    pub tool: String,
    /// Milliseconds since 1970.
    pub opened_at: i64,
}

/// A request as a surface shows it. `question`, `view`, `preview` and `summary` are escaped; the names are not.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "docs/consent.md describes each field")]
pub struct ConsentPrompt {
    pub request_id: RequestId,
    pub conversation_id: ConversationId,
    pub server_id: String,
    pub tool_name: String,
    pub arguments_hash: String,
    pub source: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub app: Option<AskingApp>,
    pub question: String,
    /// A gateway of an earlier version sends none.
    #[serde(default)]
    pub view: Option<CallView>,
    pub preview: String,
    pub summary: String,
    pub redacted: bool,
    pub cut: bool,
    pub project: Option<String>,
    pub client: String,
    /// Milliseconds since 1970.
    pub expires_at: i64,
}

/// The room for a call in a client's dialog, on the terminal that this process has.
pub(crate) fn dialog_room() -> Room {
    // What a dialog takes for its frame, the question and the choices.
    const FRAME: Room = Room {
        columns: 8,
        rows: 16,
    };
    const WITHOUT_TERMINAL: Room = Room {
        columns: 100,
        rows: 80,
    };
    mcpgate_os::terminal_size().map_or(WITHOUT_TERMINAL, |size| Room {
        columns: size.columns.saturating_sub(FRAME.columns),
        rows: size.rows.saturating_sub(FRAME.rows),
    })
}

/// The lines of `view`, with `hint` as the last if anything is cut.
pub(crate) fn in_dialog(view: &CallView, hint: &str) -> String {
    let mut lines: Vec<_> = view.lines.iter().map(|line| format!("  {line}")).collect();
    if view.cut {
        lines.push(hint.into());
    }
    lines.join("\n")
}

impl ConsentPrompt {
    pub(super) fn new(
        request: &Request,
        app: Option<AskingApp>,
        project: Option<&Path>,
        client: &str,
        time_left: Duration,
    ) -> Self {
        let call = request.call();
        let view = request.view();
        Self {
            request_id: request.id().clone(),
            conversation_id: call.conversation().clone(),
            server_id: call.target().server.to_string(),
            tool_name: call.target().tool.to_string(),
            arguments_hash: call.hash().to_string(),
            source: call.source().as_str().into(),
            app,
            question: format!(
                "allow {} on {}?",
                visible(&call.target().tool),
                visible(&call.target().server)
            ),
            view: Some(request.call_view()),
            summary: view.line(200),
            preview: view.text,
            redacted: view.redacted,
            cut: view.cut,
            project: project.map(|project| project.to_string_lossy().into()),
            client: client.into(),
            expires_at: jiff::Timestamp::now().as_millisecond() + time_left.as_millis() as i64,
        }
    }

    /// The view, fitted to `room`.
    pub fn view_in(&self, room: Room) -> CallView {
        match &self.view {
            Some(view) => view.fit(room),
            None => CallView::of(&self.preview).fit(room),
        }
    }

    /// The view for a client's dialog, which cannot scroll, on the terminal that this process has.
    pub fn dialog_text(&self) -> String {
        self.dialog_text_with("Parts are cut. `mcpgate watch` can open a call whole.")
    }

    /// Like [`dialog_text`](Self::dialog_text), with `hint` as the last line if anything is cut.
    pub(super) fn dialog_text_with(&self, hint: &str) -> String {
        in_dialog(&self.view_in(dialog_room()), hint)
    }

    /// The time until it expires.
    pub fn time_left(&self) -> Duration {
        let left = self.expires_at - jiff::Timestamp::now().as_millisecond();
        Duration::from_millis(left.max(0) as u64)
    }

    /// The answer that gives `decision` on this request.
    pub fn answer(&self, decision: Decision) -> Verdict {
        Verdict {
            request_id: self.request_id.clone(),
            conversation_id: self.conversation_id.clone(),
            arguments_hash: self.arguments_hash.clone(),
            decision,
        }
    }
}

/// From a gateway.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(
    tag = "event",
    rename_all = "camelCase",
    rename_all_fields = "camelCase"
)]
#[expect(missing_docs, reason = "the fields' names say it all")]
pub enum Event {
    /// A call waits.
    Request(Box<ConsentPrompt>),
    /// It has ended, here or elsewhere.
    Resolved {
        request_id: RequestId,
        outcome: String,
    },
    /// Its full arguments, escaped, in reply to [`Reply::Open`].
    Arguments { request_id: RequestId, text: String },
}

impl Event {
    pub(super) fn arguments(request: &Request) -> Self {
        // The text is escaped once more as JSON, and must then still fit in a frame.
        const LIMIT: usize = 24 * 1024 * 1024;
        let mut text = request.full_view();
        if text.len() > LIMIT {
            text.truncate(text.floor_char_boundary(LIMIT));
            text += "\n[cut: only the first 24 MiB can be opened]";
        }
        Self::Arguments {
            request_id: request.id().clone(),
            text,
        }
    }
}

/// A person's decision, with all that ties it to one request.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "the fields are the request's own")]
pub struct Verdict {
    pub request_id: RequestId,
    pub conversation_id: ConversationId,
    pub arguments_hash: String,
    pub decision: Decision,
}

impl Verdict {
    pub(super) fn into_answer(self) -> Option<Answer> {
        let hash = self.arguments_hash.parse().ok()?;
        Some(Answer {
            request: self.request_id,
            conversation: self.conversation_id,
            hash,
            decision: self.decision,
        })
    }
}

/// From an approver.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Reply {
    /// A decision.
    Answer(Verdict),
    /// Asks for a request's full arguments.
    Open {
        /// The request.
        #[serde(rename = "open")]
        request_id: RequestId,
    },
}
