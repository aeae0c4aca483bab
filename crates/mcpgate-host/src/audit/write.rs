//! Formatting entries, and collecting them so that many share one write.

use std::{
    cell::{Cell, RefCell},
    fmt::{Display, Write},
    path::Path,
    rc::Rc,
};

use jiff::Timestamp;
use mcpgate_broker::{ConversationId, Source};
use mcpgate_gate::{Context, Digest, Gate};
use mcpgate_mcp::{
    Slot,
    json::{push_quoted, quoted},
};

use super::file::LogFile;
use crate::log;

/// Names come from callers, who must not be able to fill the disk with one.
const MAX_NAME: usize = 256;

pub(super) struct Entry<'a> {
    pub(super) event: &'static str,
    pub(super) server: &'a str,
    pub(super) tool: Option<&'a str>,
    pub(super) hash: Option<Digest>,
    pub(super) source: Source,
    /// The thread of the connection, if the entry is about one.
    pub(super) conversation: Option<&'a ConversationId>,
    pub(super) outcome: &'static str,
    pub(super) decided_by: &'a dyn Display,
}

/// The client that a gateway serves.
pub(crate) struct AuditedClient {
    /// Its own name for itself, which it gives after the log is opened.
    pub(crate) name: Rc<RefCell<String>>,
    pub(crate) connection: ConversationId,
}

/// The members that say who is at work and where. No variable has a say in them.
fn account_members() -> String {
    let host = mcpgate_os::host_name().map_or("null".into(), |name| quoted(&name));
    format!(
        r#","user":{},"host":{host}"#,
        quoted(&mcpgate_os::account_name())
    )
}

fn push_name(out: &mut String, name: &str) {
    push_quoted(out, &name[..name.floor_char_boundary(MAX_NAME)]);
}

/// Text that is formatted for an entry, in buffers that the next entry uses again.
#[derive(Default)]
struct Texts {
    millisecond: Option<i64>,
    time: String,
    words: String,
}

impl Texts {
    fn time(&mut self, now: Timestamp) -> &str {
        let millisecond = Some(now.as_millisecond());
        if self.millisecond != millisecond {
            self.millisecond = millisecond;
            self.time.clear();
            _ = write!(self.time, "{now:.3}");
        }
        &self.time
    }

    fn words(&mut self, value: &dyn Display) -> &str {
        self.words.clear();
        _ = write!(self.words, "{value}");
        &self.words
    }
}

impl Entry<'_> {
    fn write(&self, out: &mut String, log: &AuditLog) {
        let mut texts = log.texts.borrow_mut();
        out.push_str(r#"{"version":1,"time":""#);
        out.push_str(texts.time(Timestamp::now()));
        out.push_str(r#"","event":""#);
        out.push_str(self.event);
        out.push_str(r#"","project":"#);
        out.push_str(&log.project_json.borrow());
        out.push_str(r#","server":"#);
        push_name(out, self.server);
        out.push_str(r#","tool":"#);
        match self.tool {
            Some(tool) => push_name(out, tool),
            None => out.push_str("null"),
        }
        match self.hash {
            Some(hash) => _ = write!(out, r#","hash":"{hash}""#),
            None => out.push_str(r#","hash":null"#),
        }
        out.push_str(r#","source":""#);
        out.push_str(self.source.as_str());
        out.push_str(r#"","outcome":""#);
        out.push_str(self.outcome);
        out.push_str(r#"","decidedBy":"#);
        push_quoted(out, texts.words(self.decided_by));
        out.push_str(&log.account_members);
        if let Some(client) = &log.client {
            out.push_str(r#","client":"#);
            push_name(out, &client.name.borrow());
            out.push_str(r#","conversation":"#);
            push_quoted(
                out,
                self.conversation.unwrap_or(&client.connection).as_str(),
            );
        } else {
            out.push_str(r#","client":null,"conversation":null"#);
        }
        out.push_str("}\n");
    }
}

/// The writing end of the audit log. Entries collect here until the next [`flush`](Self::flush).
pub(crate) struct AuditLog {
    project_json: RefCell<String>,
    account_members: String,
    client: Option<AuditedClient>,
    file: RefCell<LogFile>,
    texts: RefCell<Texts>,
    has_entries: Slot<()>,
    client_has_left: Cell<bool>,
}

fn project_json(project: Option<&Path>) -> String {
    match project {
        Some(project) => quoted(&project.to_string_lossy()),
        None => "null".into(),
    }
}

impl AuditLog {
    /// Rotates a full log first, which may wait for a lock. Call it before serving begins.
    pub(crate) fn open(
        context: &Context,
        project: Option<&Path>,
        client: Option<AuditedClient>,
    ) -> Self {
        Self {
            account_members: account_members(),
            client,
            project_json: RefCell::new(project_json(project)),
            file: RefCell::new(LogFile::new(context)),
            texts: RefCell::default(),
            has_entries: Slot::default(),
            client_has_left: Cell::new(false),
        }
    }

    pub(crate) fn set_project(&self, project: Option<&Path>) {
        self.project_json.replace(project_json(project));
    }

    /// From now on, a call that is dropped has ended with its conversation, and was not cancelled.
    pub(crate) fn note_client_left(&self) {
        self.client_has_left.set(true);
    }

    pub(super) fn client_has_left(&self) -> bool {
        self.client_has_left.get()
    }

    pub(super) fn add(&self, entry: &Entry<'_>) {
        let mut file = self.file.borrow_mut();
        file.append(|out| entry.write(out, self));
    }

    /// Has the collected entries written soon, for those after which nothing is sent to a server.
    pub(crate) fn flush_soon(&self) {
        self.has_entries.put(());
    }

    /// Writes all collected entries to the file. A connection does this before it sends to its server.
    pub(crate) fn flush(&self) {
        self.file.borrow_mut().flush();
    }

    /// Serves [`flush_soon`](Self::flush_soon). It never returns.
    pub(crate) async fn keep_flushing(&self) {
        loop {
            self.has_entries.take().await;
            self.flush();
        }
    }

    pub(crate) fn follow_rotation(&self) {
        self.file.borrow_mut().follow_rotation();
    }
}

/// What a person decided about a server.
#[derive(Clone, Copy)]
pub(crate) enum GateDecision {
    Approved,
    Granted,
    ToolsAccepted,
    Rejected,
    Reset,
}

/// Writes one decision at once, for a process that has no gateway.
pub(crate) fn record_decision(
    gate: &mut Gate,
    server: &str,
    hash: Option<Digest>,
    decision: GateDecision,
    surface: &str,
) {
    record_decisions(gate, [(server, hash)], decision, surface);
}

/// Like [`record_decision`], for one decision on many servers.
pub(crate) fn record_decisions<'a>(
    gate: &mut Gate,
    servers: impl IntoIterator<Item = (&'a str, Option<Digest>)>,
    decision: GateDecision,
    surface: &str,
) {
    let state = gate.state();
    let audit = AuditLog::open(gate.context(), state.project(), None);
    for (server, hash) in servers {
        audit.add(&Entry {
            event: "gate",
            server,
            tool: None,
            hash,
            source: Source::User,
            conversation: None,
            outcome: match decision {
                GateDecision::Approved => "approved",
                GateDecision::Granted => "granted",
                GateDecision::ToolsAccepted => "tools-accepted",
                GateDecision::Rejected => "rejected",
                GateDecision::Reset => "reset",
            },
            decided_by: &surface,
        });
    }
    audit.flush();
    log::flush();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_time_follows_the_clock_to_the_millisecond_in_both_directions() {
        let mut texts = Texts::default();
        for (now, expected) in [
            ("2026-01-05T09:30:00.0001Z", "2026-01-05T09:30:00.000Z"),
            ("2026-01-05T09:30:00.0009Z", "2026-01-05T09:30:00.000Z"),
            ("2026-01-05T09:30:00.001Z", "2026-01-05T09:30:00.001Z"),
            ("2026-01-05T09:29:00.001Z", "2026-01-05T09:29:00.001Z"),
        ] {
            assert_eq!(texts.time(now.parse().unwrap()), expected);
        }
    }
}
