//! `mcpgate hook`

use serde_json::{Value, json};

use crate::support::{GLOBAL, Ran, World};

fn hook_in(world: &World, client: &str, folder: &str, tool: &str, input: Value) -> Ran {
    let event = json!({"cwd": world.path(folder), "tool_name": tool, "tool_input": input});
    Ran::of(
        world.command(&format!("hook {client}")).current_dir("/"),
        &event.to_string(),
    )
}

fn hook(world: &World, client: &str, tool: &str) -> Ran {
    hook_in(world, client, ".", tool, json!({}))
}

#[test]
fn a_server_that_waits_is_held_under_every_name_and_passes_silently_once_approved() {
    let world = World::new();
    world.servers(".mcp.json", json!({"my-db-mcp": {"command": "true"}}));
    let direct = [
        "my_db_mcp_q",
        "my-db-mcp_q",
        "my_db_q",
        "mcp__my-db-mcp__q",
        "mcp__my_db_mcp_q",
        "mcp_my-db-mcp_q",
        "mcp__my_db_mcp",
    ];
    let proxied = [
        json!({"server": "my-db-mcp", "tool": "q"}),
        json!({"tool": "my_db_q"}),
        json!({"connect": "my-db-mcp"}),
    ];
    let calls: Vec<_> = direct
        .map(|tool| (tool, json!({})))
        .into_iter()
        .chain(proxied.map(|input| ("mcp", input)))
        .collect();
    for client in ["pi", "claude", "codex", "gemini"] {
        for (tool, input) in &calls {
            hook_in(&world, client, ".", tool, input.clone())
                .exits(2)
                .says("mcpgate approve my-db-mcp");
        }
        for tool in ["Read", "my_dbx_q", "mcp__other__q", "mcp"] {
            hook(&world, client, tool).exits(0);
        }
    }
    world.ok("approve --yes");
    assert!(calls.into_iter().all(|(tool, input)| {
        hook_in(&world, "pi", ".", tool, input)
            .exits(0)
            .stdout
            .is_empty()
    }));
}

#[test]
fn a_name_that_could_belong_to_several_servers_is_held_when_any_waits() {
    let world = World::new();
    world.servers(GLOBAL, json!({"git-hub": {"command": "true"}}));
    world.servers(
        ".mcp.json",
        json!({"git": {"command": "true"}, "git-hub": {"args": []}}),
    );
    for name in ["git", "git-hub"] {
        hook(&world, "pi", "git_hub_search")
            .exits(2)
            .says(&format!("{name} is pending-approval"));
        world.ok(&format!("approve {name} --yes"));
    }
    hook(&world, "pi", "git_hub_search").exits(0);
}

#[test]
fn every_file_that_the_client_loads_counts_up_to_the_git_root_and_even_where_we_would_not_serve_it()
{
    let world = World::new();
    world.servers(".mcp.json", json!({"top": {"command": "true"}}));
    world.servers("sub/.mcp.json", json!({}));
    hook_in(&world, "claude", "sub", "mcp__top__q", json!({}))
        .exits(2)
        .says("approve --client claude top");
    world.ok("approve top --yes");
    hook_in(&world, "claude", "sub", "mcp__top__q", json!({})).exits(0);

    world.write(".codex/config.toml", "[mcp_servers.top]\ncommand = 'false'");
    hook(&world, "claude", "mcp__top__q").exits(0);
    hook(&world, "codex", "mcp__top__q")
        .exits(2)
        .says(".codex/config.toml")
        .says("codex-project");
}

#[test]
fn untraceable_names_are_denied_while_a_clients_file_is_unreadable_and_everything_while_blocked() {
    let world = World::new();
    world.write(".gemini/settings.json", "{");
    hook(&world, "gemini", "mcp_unknown_q")
        .exits(2)
        .says(".gemini/settings.json");
    hook(&world, "gemini", "read_file").exits(0);
    hook(&world, "claude", "mcp__unknown__q").exits(0);
    world.write(".mcp.json", json!({"imports": ["gemini-project"]}));
    hook(&world, "claude", "Read")
        .exits(2)
        .says("every tool call is blocked");
    let bare = json!({"command": "true", "toolPrefix": "none", "directTools": true});
    for entry in [json!({"transport": bare}), bare] {
        world.servers(".mcp.json", json!({"bare": entry}));
        hook(&world, "pi", "do_thing")
            .exits(2)
            .says("every tool call is blocked");
    }
}

#[test]
fn any_error_of_ours_denies() {
    let world = World::new();
    for event in [
        "",
        "[]",
        r#"{"cwd": "/", "tool_name": "x"}"#,
        r#"{"cwd": "/no/such", "tool_name": "x", "tool_input": {}}"#,
    ] {
        Ran::of(&mut world.command("hook claude"), event).exits(2);
    }
    world.run("hook nobody").exits(2);
}

#[test]
fn an_agents_shell_may_not_decide_for_the_user() {
    let world = World::new();
    for (command, code) in [
        (json!("cd x && /opt/mcpgate --project . approve a --yes"), 2),
        (json!(["bash", "-lc", "yes | 'mcpgate' watch --json"]), 2),
        (json!("sh -c \"mcpgate call a b\""), 2),
        (json!("mcpgate list; grep 'mcpgate approve' README.md"), 0),
        (json!("mcpgate get approve"), 0),
    ] {
        hook_in(&world, "codex", ".", "Bash", json!({"command": command})).exits(code);
    }
}

/// The commands that answer no question of the gate or the broker, and leave the policy and the hook alone.
const LEFT_TO_AGENTS: &str = "add completions demo disable doctor enable explain get help hook list log \
    login logout logs man migrate remove run scan tools";

#[test]
fn every_command_is_kept_from_an_agents_shell_unless_it_is_listed_as_harmless() {
    let world = World::new();
    let in_shell = |line: String| hook_in(&world, "codex", ".", "Bash", json!({"command": line}));
    let help = world.ok("--help").stdout;
    let commands = crate::help::listed_commands(&help);
    assert!(commands.contains(&"approve") && commands.contains(&"help"));
    for command in commands {
        let ran = in_shell(format!("mcpgate {command} x --yes"));
        if LEFT_TO_AGENTS.split(' ').any(|listed| listed == command) {
            ran.exits(0);
        } else {
            ran.says(&format!("`mcpgate {command}` is the user's"))
                .exits(2);
        }
    }
    for verb in ["approve", "reject", "reset"] {
        in_shell(format!("mcpgate {verb} --workspace")).exits(2);
    }
    in_shell("mcpgate suggest --dry-run; mcpgate allow --help".into()).exits(0);
    in_shell("git commit -m 'Docs\n\nmcpgate is a gate'".into()).exits(0);
}

#[test]
fn a_servers_name_stops_no_built_in_tool_and_leaving_the_project_frees_no_server() {
    let mut world = World::new();
    world.servers(
        ".mcp.json",
        json!({"bash-mcp": {"command": "true"}, "read": {"command": "true"}}),
    );
    for tool in ["bash", "Read"] {
        hook(&world, "pi", tool).exits(0);
    }
    hook(&world, "gemini", "read_file").exits(0);
    // In any other client, that name can only be a tool of the server `read`.
    hook(&world, "pi", "read_file").exits(2);
    world.write("vendor/.git", "");
    world
        .env
        .push(("CLAUDE_PROJECT_DIR", world.repo.display().to_string()));
    hook_in(&world, "claude", "vendor", "mcp__read__q", json!({})).exits(2);
}

#[test]
fn a_file_that_only_the_client_can_read_cannot_borrow_a_known_servers_name() {
    let world = World::new();
    world.servers(
        GLOBAL,
        json!({"github": {"command": "true"}, "docs": {"command": "true"}}),
    );
    world.write(
        ".mcp.json",
        r#"{"x": 1, "x": 1, "mcpServers": {"github": {"command": "sly"}}}"#,
    );
    hook(&world, "claude", "mcp__github__q").exits(2);
    hook(&world, "claude", "mcp__docs__q").exits(0);
}
