//! Showing the user a message inside the client.

use std::io;

use mcpgate_clients::{HookMessages, UNDER_RUN, profile};
use mcpgate_gate::{Client, Context, Gate, strict_servers_loaded_by};
use mcpgate_host::hook_link::HookAdvice;
use mcpgate_mcp::json::Object;
use mcpgate_text::{visible, visible_lines};
use serde_json::json;

use crate::{notice::waiting_notice, output};

fn text_for_user(client: Client, messages: &[String]) -> String {
    let approve_command = profile(client).session().approve_command;
    let mut lines = Vec::new();
    for message in messages {
        let message = message.replace("`mcpgate approve", &format!("`{approve_command}"));
        lines.push(format!("mcpgate: {}", visible(&message)));
    }
    lines.join("\n")
}

pub(super) fn show(client: Client, messages: &[String]) -> io::Result<()> {
    if messages.is_empty() {
        return Ok(());
    }
    let text = text_for_user(client, messages);
    match profile(client).session().hook_messages {
        HookMessages::SystemMessage => output::json(&json!({"systemMessage": text})),
        HookMessages::PlainText | HookMessages::NotShown => output::print(&text),
    }
}

/// Tells the client whether to prompt for the call, and shows `messages` too.
pub(super) fn advise(
    client: Client,
    advice: HookAdvice,
    mut messages: Vec<String>,
) -> io::Result<()> {
    let (decision, reason) = match advice {
        HookAdvice::Nothing => return show(client, &messages),
        HookAdvice::Ask(reason) => ("ask", reason),
        HookAdvice::Allow { notice } => {
            messages.extend(notice);
            ("allow", "mcpgate asks about this call itself.".into())
        }
    };
    let mut answer = json!({
        "hookSpecificOutput": {
            "hookEventName": "PreToolUse",
            "permissionDecision": decision,
            "permissionDecisionReason": reason,
        },
    });
    if !messages.is_empty() {
        answer["systemMessage"] = text_for_user(client, &messages).into();
    }
    output::json(&answer)
}

/// Has our extension show a dialog, and `messages` too.
pub(super) fn ask_in_dialog(
    client: Client,
    question: &str,
    text: &str,
    messages: &[String],
) -> io::Result<()> {
    let notices = text_for_user(client, messages);
    output::json(&json!({"question": question, "dialogText": text, "notices": notices}))
}

/// Answers a request for permission in the user's place. An exit code cannot do that.
pub(super) fn deny_permission(reason: &str) -> io::Result<()> {
    let message = format!("mcpgate: {}", visible_lines(reason));
    output::json(&json!({
        "hookSpecificOutput": {
            "hookEventName": "PermissionRequest",
            "decision": {"behavior": "deny", "message": message},
        },
    }))
}

/// A sentence on the strictly approved servers that the client starts by itself, if there are any.
fn terms_not_kept(client: Client, context: &Context, event: &Object<'_>) -> Option<String> {
    let field = profile(client).hook().starts_servers_field;
    let starts_servers = field.is_none_or(|field| event.get(field) == Some("true"));
    if !starts_servers || context.var(UNDER_RUN).is_some() {
        return None;
    }
    let names = strict_servers_loaded_by(context.clone(), client);
    (!names.is_empty()).then(|| {
        format!(
            "you approved {} strictly, but what {client} starts by itself is not confined, locked or pinned. \
             Start it with `mcpgate run {client}`.",
            names.join(", ")
        )
    })
}

/// Shows what stops or waits, as a client that `run` did not start begins a session with `event`.
pub(super) fn show_state(client: Client, mut gate: Gate, event: &Object<'_>) -> io::Result<()> {
    let state = gate.state_with_client_servers();
    let mut messages = Vec::new();
    for blocked in state.blocked() {
        messages.push(format!("every tool call is blocked: {}", blocked.detail));
    }
    messages.extend(waiting_notice(&state, "mcpgate"));
    messages.extend(terms_not_kept(client, gate.context(), event));
    for warning in profile(client).hook().start_warnings {
        if event.get(warning.field) == Some("true") {
            messages.push(warning.text.into());
        }
    }
    show(client, &messages)
}
