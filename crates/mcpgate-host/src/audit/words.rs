//! An entry's fields for people. They are read as text, since any version may have written them.

use jiff::{Timestamp, tz::TimeZone};
use mcpgate_broker::ADMINISTRATOR_FILE;
use serde_json::Value;

/// The entry's local time, in a form that a filter takes.
pub fn local_time(entry: &Value) -> String {
    let time = entry["time"].as_str().unwrap_or("-");
    match time.parse::<Timestamp>() {
        Ok(time) => time
            .to_zoned_datetime(TimeZone::system())
            .strftime("%F %T")
            .to_string(),
        Err(_) => time.into(),
    }
}

/// Who or what decided, in plain words.
pub fn decider(entry: &Value) -> String {
    if entry["event"] == "interrupted" {
        return "the gate stopped its server after it was sent, so it may have run".into();
    }
    let decided_by = entry["decidedBy"].as_str().unwrap_or("-");
    let outcome = entry["outcome"].as_str().unwrap_or("-");
    if let Some(place) = place_of_answer(decided_by) {
        return format!("you, {place}");
    }
    if decided_by.contains(ADMINISTRATOR_FILE) {
        return format!("the administrator's {decided_by}");
    }
    if let Some(mode) = decided_by.strip_prefix("mode ") {
        return match mode {
            "client" => "the client's own rules or prompt, in mode client".into(),
            _ => format!("mode {mode}, without asking"),
        };
    }
    if let Some(("allow" | "ask" | "deny", _)) = decided_by.split_once(" rule on line ") {
        return format!("the {decided_by} of the policy");
    }
    let words = match decided_by {
        "broker" | "caller" | "gate" => why_nobody_decided(outcome),
        "policy" => "the policy or the server's entry rules it out, or a file of rules is broken",
        "suspension" => "the App was suspended",
        "readOnlyHint in mode auto_approve" => "your own server marks the tool as read-only",
        // The rest name a client's rule and its file.
        other => other,
    };
    words.into()
}

fn place_of_answer(surface: &str) -> Option<&'static str> {
    // An approver's name ends in a random number.
    let kind = match surface.rsplit_once('-') {
        Some((kind, number)) if number.chars().all(|c| c.is_ascii_hexdigit()) => kind,
        _ => surface,
    };
    match kind {
        "cli" => Some("with a command"),
        "terminal" => Some("on the terminal"),
        "watch" => Some("in watch"),
        "client" => Some("in the client's dialog"),
        "client-prompt" => Some("in the client's own prompt"),
        "console" => Some("in the console"),
        _ => None,
    }
}

fn why_nobody_decided(outcome: &str) -> &'static str {
    match outcome {
        "timeout" => "nobody answered in time",
        "no-approver" => "there was nobody to ask",
        "surface-closed" => "the window that asked was closed",
        "too-many-pending" => "too many calls already waited for an answer",
        "cancelled" => "its caller withdrew it",
        "conversation-ended" => "its conversation ended first",
        "revoked" => "its server was rejected, reset, removed or changed before it was sent",
        "denied" => "you, in the client's dialog",
        "policy" => "the policy no longer let it pass",
        "unknown" => "there is no such server or tool",
        "failed" => "its server could not be reached",
        "blocked-config" => "the gate, since a config file cannot be used",
        "needs-auth" => "its server wants a sign-in",
        _ => "the gate, which held its server",
    }
}
