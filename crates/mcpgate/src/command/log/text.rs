//! An entry as a line for people. Entries are read as text, since any version may have written them.

use std::io;

use mcpgate_host::audit::{decider, local_time};
use serde_json::Value;

use crate::output::{BAD, DIM, GOOD, Output, PLAIN};

pub(super) fn print(entry: &Value) -> io::Result<()> {
    let field = |key| entry[key].as_str().unwrap_or("-");
    let outcome = field("outcome");
    let style = if matches!(
        outcome,
        "allowed" | "approved" | "tools-accepted" | "granted"
    ) {
        GOOD
    } else {
        BAD
    };
    let mut circumstances = Vec::new();
    let subject = match (entry["tool"].as_str(), field("server")) {
        (None, server) => server.into(),
        (Some(tool), "") => tool.into(),
        (Some(tool), server) => format!("{tool} on {server}"),
    };
    if entry["tool"].is_string() {
        circumstances.push(format!("called by {}", caller(field("source"))));
    }
    if let Some(project) = entry["project"].as_str() {
        circumstances.push(format!("in {project}"));
    }
    Output::stdout().parts(&[
        (DIM, &format!("{}  ", local_time(entry))),
        (style, &format!("{outcome:16} ")),
        (PLAIN, &format!("{subject}: {}", decider(entry))),
        (DIM, format!("  {}", circumstances.join(" ")).trim_end()),
    ])
}

fn caller(source: &str) -> &str {
    match source {
        "model" => "the model",
        "mcp-app" => "an App",
        "user" => "you",
        other => other,
    }
}
