//! The input is a file's name, a line feed, and its content. Nothing in a clone is ready before its review, and
//! no review or refusal can steer the terminal.
#![no_main]

mod machine;
mod no_account;

use std::ffi::OsString;

use machine::{Machine, assert_plain};
use mcpgate_clients::{
    Client, Gateway, LaunchRequest, RuledServer, RuledTool, RulesRequest, Start, profile,
};
use mcpgate_config::{Context, Reader};
use mcpgate_gate::{Gate, State, WorkspaceState};
use serde_json::Map;

/// In place of a file's name, it makes each further line an argument of the client.
const ARGUMENTS: &str = "arguments";

const FILES: [&str; 18] = [
    ".claude/agents/a.md",
    ".claude/commands/a.md",
    ".claude/launch.json",
    ".claude/settings.json",
    ".claude/skills/a/SKILL.md",
    ".codex/agents/a.toml",
    ".codex/config.toml",
    ".codex/hooks.json",
    ".codex/rules/a.rules",
    ".agents/skills/a/agents/openai.yaml",
    ".env",
    ".gemini/.env",
    ".gemini/agents/a.md",
    ".gemini/commands/a.toml",
    ".gemini/policies/a.toml",
    ".gemini/settings.json",
    ".mcp.json",
    ".pi/settings.json",
];

fn check_reviews(context: &Context) {
    let mut gate = Gate::new(context.clone());
    let workspace = gate.workspace();
    assert_ne!(workspace.state(), WorkspaceState::Ready);
    assert_eq!(workspace.is_open(), workspace.items().is_empty());
    for line in gate.preview_workspace(&workspace).lines() {
        assert_plain(&line.text);
    }
    let state = gate.state();
    for server in state.servers() {
        assert_ne!(server.state(), State::Ready);
        for line in state.description(server).lines() {
            assert_plain(&line.text);
        }
    }
}

fn check_client(client: Client, context: &Context, user_args: &[OsString]) {
    let profile = profile(client);
    let project_folders = &[context.cwd().to_owned()];
    let locations = context.locations();
    _ = profile.passing_commands().passage(user_args);

    let request = RulesRequest {
        locations,
        project_folders,
        user_args,
    };
    if let Ok(rules) = profile.rules(&request, &mut Reader::default()) {
        let server = RuledServer {
            name: "db",
            entry: &Map::new(),
        };
        let tool = RuledTool {
            name: "query",
            arguments: Some(r#"{"sql":"select"}"#),
        };
        _ = rules.on_server(server);
        _ = rules.on_tool(server, tool);
    }

    let plan = profile.launch(&LaunchRequest {
        locations,
        start: Start::Restricted,
        gateway: &Gateway {
            program: "/bin/mcpgate".into(),
            args: vec!["serve".into()],
            variables: [].into(),
            owns_consent: true,
        },
        servers: &[],
        hook_command: "mcpgate hook",
        name_secret: "secret",
        project_folders,
        folders_below: &[],
        scratch_folder: &context.home().join("scratch"),
        user_args,
    });
    if let Err(refusal) = plan {
        for line in refusal.to_string().split('\n') {
            assert_plain(line);
        }
    }
}

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (name, content) = input.split_once('\n').unwrap_or_default();
    if name == ARGUMENTS {
        let machine = Machine::new();
        let user_args: Vec<_> = content.split(['\n', '\0']).map(OsString::from).collect();
        for client in Client::ALL {
            check_client(*client, &machine.context, &user_args);
        }
    } else if FILES.contains(&name) {
        let machine = Machine::new();
        machine.write(name, content);
        machine.write("run.sh", "echo\n");
        check_reviews(&machine.context);
        for client in Client::ALL {
            let markers = profile(*client).workspace_markers();
            if markers.iter().any(|marker| name.starts_with(marker)) {
                check_client(*client, &machine.context, &[]);
            }
        }
    }
});
