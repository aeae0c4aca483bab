//! What a strict approval pins: a server's tools, and its package.

use mcpgate_gate::{Gate, Strictness, ToolList, ToolPins};
use mcpgate_lock::Lock;
use serde_json::Value;

use crate::machine::{Machine, assert_plain};

fn pins(gate: &mut Gate) -> ToolPins {
    let state = gate.state();
    state.servers()[0].tool_pins().expect("pins").clone()
}

/// `text` is a tool's definition, a NUL, and a later one. The later one passes only if it says the same.
pub fn check_tool(text: &str) {
    let (first, later) = text.split_once('\0').unwrap_or_default();
    let (Ok(first_value), Ok(later_value)) = (first.parse::<Value>(), later.parse::<Value>())
    else {
        return;
    };
    let machine = Machine::new();
    machine.write(
        ".mcp.json",
        r#"{"mcpServers":{"db":{"type":"http","url":"https://example.com/mcp"}}}"#,
    );
    let context = machine.context.clone();
    let mut gate = Gate::new(context.with_strict_starter("/bin/mcpgate".as_ref()));
    let state = gate.state();
    let preview = state.preview_as(&state.servers()[0], Strictness::Unconfined);
    gate.approve(preview).expect("an approval");

    let empty = pins(&mut gate);
    empty.pin_greeting(None, &[]).expect("a record");
    let list = ToolList::new(None, [("query", first)]);
    empty.pin_tools(&list).expect("a record");

    let pinned = pins(&mut gate);
    assert!(pinned.accepts_tool("query", first));
    if pinned.accepts_tool("query", later) {
        assert_eq!(with_sorted_sets(first_value), with_sorted_sets(later_value));
        return;
    }
    let list = ToolList::new(None, [("query", later)]);
    pinned.note_fresh_list(&list, "client").expect("a record");
    let changes = gate.state().servers()[0].tool_changes();
    for line in changes.expect("a change to review").lines() {
        assert_plain(&line.text);
    }
}

/// JSON Schema gives the order in `enum` and `required` no meaning.
fn with_sorted_sets(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(with_sorted_sets).collect(),
        Value::Object(mut members) => {
            members.sort_keys();
            for (key, value) in &mut members {
                *value = with_sorted_sets(value.take());
                if let ("enum" | "required", Value::Array(items)) = (key.as_str(), value) {
                    items.sort_by_key(Value::to_string);
                }
            }
            members.into()
        }
        other => other,
    }
}

/// A lock that opens can be shown, and is stored again with nothing lost.
pub fn check_lock(json: &[u8]) {
    if let Ok(lock) = serde_json::from_slice::<Lock>(json) {
        _ = lock.to_string();
        let stored = serde_json::to_vec(&lock).expect("JSON");
        assert_eq!(serde_json::from_slice(&stored).ok(), Some(lock));
    }
}
