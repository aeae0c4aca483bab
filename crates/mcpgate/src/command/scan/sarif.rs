//! A scan as a log in SARIF 2.1.0, for a code host.
//!
//! A log is kept and shown by others, so it quotes no value of any file. The host shows the line itself.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use mcpgate_gate::{Change, Comparison, Difference, Digest, Finding, Problem, Scan, WorkspaceItem};
use mcpgate_text::{hide_tokens, visible};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};

use super::{changes::in_words, lines::Lines};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
/// All but the slash and the unreserved characters of RFC 3986.
const ESCAPED_IN_URI: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

struct Rule {
    id: &'static str,
    summary: &'static str,
    help: &'static str,
}

const SERVER: Rule = Rule {
    id: "unapproved-server",
    summary: "An MCP server is not approved",
    help: "A coding agent starts this server, or connects to it, for whoever opens the repository. \
           Read the entry and its scripts. `mcpgate scan` gives the command that reviews it.",
};
const ITEM: Rule = Rule {
    id: "unapproved-workspace-item",
    summary: "A hook, setting or rule is not approved",
    help: "A coding agent obeys this for whoever opens the repository. \
           Review it with `mcpgate approve --workspace`.",
};
const REMOVED_GUARD: Rule = Rule {
    id: "removed-guard",
    summary: "A restriction or a guarding hook was removed from beside allow rules",
    help: "The allow rules may now let through what it stopped. \
           Review them with `mcpgate approve --workspace`.",
};
const UNREADABLE: Rule = Rule {
    id: "unreadable-file",
    summary: "A file or folder that may hold servers cannot be read",
    help: "A coding agent may still understand it. `mcpgate scan` gives the cause.",
};

impl Rule {
    fn to_json(&self) -> Value {
        json!({
            "id": self.id,
            "shortDescription": {"text": self.summary},
            "fullDescription": {"text": format!("{}. {}", self.summary, self.help)},
            "help": {"text": self.help},
            "defaultConfiguration": {"level": "error"},
            "properties": {"tags": ["security"]},
        })
    }
}

/// A repository's `text` for a message, in which braces are placeholders (3.11.5) and brackets make links (3.11.6).
fn plain(text: &str) -> String {
    let mut escaped = String::new();
    for character in visible(&hide_tokens(text, "<hidden>")).chars() {
        match character {
            '{' | '}' => escaped.push(character),
            '[' | ']' | '\\' => escaped.push('\\'),
            _ => {}
        }
        escaped.push(character);
    }
    escaped
}

fn change_sentence(difference: Option<&Difference>) -> String {
    let sentence = |difference| format!(" Change: {}.", plain(&in_words(difference)));
    difference.map(sentence).unwrap_or_default()
}

/// One result, before it has its place in the log.
struct Alert<'a> {
    rule: &'static Rule,
    is_error: bool,
    file: &'a Path,
    line: usize,
    message: String,
    /// What tells it from the others of its rule in its file, wherever in that it stands.
    subject: String,
}

struct Log<'a> {
    top: &'a Path,
    lines: HashMap<PathBuf, Lines>,
    results: Vec<Value>,
}

impl<'a> Log<'a> {
    fn new(top: &'a Path) -> Self {
        Self {
            top,
            lines: HashMap::new(),
            results: Vec::new(),
        }
    }

    fn lines(&mut self, file: &Path) -> &Lines {
        let lines = self.lines.entry(file.into());
        lines.or_insert_with(|| Lines::of_file(file))
    }

    fn add(&mut self, alert: Alert<'_>) {
        let mut file = PathBuf::new();
        // A client also obeys files above the repository.
        for folder in self.top.ancestors() {
            if let Ok(inside) = alert.file.strip_prefix(folder) {
                file.push(inside);
                break;
            }
            file.push("..");
        }
        let uri = percent_encode(file.as_os_str().as_encoded_bytes(), ESCAPED_IN_URI).to_string();
        let fingerprint = Digest::of(json!([alert.rule.id, uri, alert.subject]).to_string());
        self.results.push(json!({
            "ruleId": alert.rule.id,
            "level": if alert.is_error { "error" } else { "warning" },
            "message": {"text": alert.message},
            "locations": [{"physicalLocation": {
                "artifactLocation": {"uri": uri, "uriBaseId": "%SRCROOT%"},
                "region": {"startLine": alert.line},
            }}],
            "partialFingerprints": {"mcpgate/v1": fingerprint.to_string()},
        }));
    }

    fn add_server(&mut self, finding: &Finding, difference: Option<&Difference>) {
        let name = plain(&finding.name);
        let change = change_sentence(difference);
        let line = self.lines(&finding.file).of_key(&finding.name);
        self.add(Alert {
            rule: &SERVER,
            is_error: true,
            file: &finding.file,
            line,
            message: format!("The MCP server \"{name}\" is not approved.{change}"),
            subject: format!("{} {}", finding.name, finding.digest()),
        });
    }

    fn add_item(&mut self, item: &WorkspaceItem, difference: Option<&Difference>, is_error: bool) {
        let is_removed = difference.is_some_and(|it| it.change == Change::Removed);
        let what = format!("An item that {} obeys ({})", item.client(), item.kind());
        let (rule, line, message) = if is_removed {
            let message = format!("{what} was removed, while the allow rules beside it stay.");
            (&REMOVED_GUARD, 1, message)
        } else {
            let line = self.lines(item.file()).most_like(item.detail());
            let change = change_sentence(difference);
            (&ITEM, line, format!("{what} is not approved.{change}"))
        };
        self.add(Alert {
            rule,
            is_error,
            file: item.file(),
            line,
            message,
            subject: item.digest().to_string(),
        });
    }

    fn add_unreadable(&mut self, problem: &Problem) {
        let after_file = problem
            .detail
            .split_once(&format!("{}:", problem.file.display()));
        let line = after_file.and_then(|(_, rest)| rest.split(':').next()?.parse().ok());
        self.add(Alert {
            rule: &UNREADABLE,
            is_error: true,
            file: &problem.file,
            line: line.unwrap_or(1).max(1),
            message: "This cannot be read, so its servers are unknown.".into(),
            subject: String::new(),
        });
    }

    fn finish(mut self, unreadable: &[Problem]) -> Value {
        for problem in unreadable {
            self.add_unreadable(problem);
        }
        json!({
            "$schema": SCHEMA,
            "version": "2.1.0",
            "runs": [{
                "tool": {"driver": {
                    "name": "mcpgate",
                    "version": env!("CARGO_PKG_VERSION"),
                    "rules": ([SERVER, ITEM, REMOVED_GUARD, UNREADABLE].map(|rule| rule.to_json())),
                }},
                "results": self.results,
            }],
        })
    }
}

/// What is not approved in the checkout at `top`. Items are only warnings unless `items_fail`.
pub(super) fn of_scan(scan: &Scan, items_fail: bool, top: &Path) -> Value {
    let mut log = Log::new(top);
    for finding in scan.findings.iter().filter(|finding| !finding.cleared) {
        log.add_server(finding, None);
    }
    for workspace in scan.workspaces.iter().filter(|it| !it.is_open()) {
        // With every item approved, it is closed by a removed guard or a rejection, which bear on them all.
        let has_unapproved = workspace.items().iter().any(|item| !item.is_approved());
        for item in workspace.items() {
            if !item.is_approved() || !has_unapproved {
                log.add_item(item, None, items_fail);
            }
        }
    }
    log.finish(&scan.unreadable)
}

/// The changes that are not approved in the checkout at `top`.
pub(super) fn of_comparison(comparison: &Comparison, top: &Path) -> Value {
    let mut log = Log::new(top);
    for (finding, difference) in &comparison.servers {
        if !finding.cleared {
            log.add_server(finding, Some(difference));
        }
    }
    for changed in comparison.items.iter().filter(|it| !it.is_approved) {
        log.add_item(&changed.item, Some(&changed.difference), true);
    }
    log.finish(&comparison.unreadable)
}
