//! A `~/.claude.json` as years of use leave it.

use serde_json::{Map, Value, json};

use crate::world::World;

const BYTES: usize = 15 * 1024 * 1024;
const PROMPTS_PER_PROJECT: usize = 100;

/// Most of the file is the history of prompts, of which every tenth has pasted code.
fn project() -> Value {
    let code = "    let name = format!(\"{}\\n\", größe);\n".repeat(90);
    let mut history = Vec::new();
    for number in 0..PROMPTS_PER_PROJECT {
        let mut pasted = Map::new();
        if number % 10 == 0 {
            let paste = json!({"id": 1, "type": "text", "content": code});
            pasted.insert("1".into(), paste);
        }
        let prompt =
            format!("Find out why test {number} fails, and mend it without a new \"flag\".");
        history.push(json!({"display": prompt, "pastedContents": pasted}));
    }
    json!({
        "allowedTools": [],
        "history": history,
        "mcpContextUris": [],
        "mcpServers": {},
        "enabledMcpjsonServers": [],
        "disabledMcpjsonServers": [],
        "hasTrustDialogAccepted": true,
        "lastCost": 1.234_567,
        "lastSessionId": "0b9f6c1e-3c55-4a0e-9d6f-6f1f6f0c2a11",
    })
}

/// About 15 MiB, indented as Claude Code writes it, with one server of the user's and a block for the repository.
pub(super) fn text(world: &World) -> String {
    let project = project();
    let project_bytes = format!("{:#}", json!({"projects": {"": project}})).len();
    let mut projects = Map::new();
    for number in 1..BYTES / project_bytes {
        projects.insert(format!("/home/user/code/project-{number}"), project.clone());
    }
    projects.insert(world.path("repo").to_string_lossy().into(), project);
    let state = json!({
        "numStartups": 4000,
        "projects": projects,
        "mcpServers": {"own": {"command": world.lab, "args": ["echo", "1"]}},
    });
    format!("{state:#}")
}
