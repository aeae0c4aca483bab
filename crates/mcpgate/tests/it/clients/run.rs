//! `mcpgate run`, and what `doctor` says of clients.

use std::{fs, os::unix::fs::symlink};

use serde_json::json;

use crate::support::World;

/// Each client is `echo`, and so prints the arguments that it gets.
fn with_clients() -> World {
    let mut world = World::new();
    let folder = world.root.join("bin");
    fs::create_dir(&folder).unwrap();
    for client in ["claude", "codex"] {
        symlink("/bin/echo", folder.join(client)).unwrap();
    }
    world
        .env
        .push(("PATH", format!("{}:/bin", folder.display())));
    world
}

#[test]
fn list_and_approve_see_what_only_the_clients_own_config_brings() {
    let world = with_clients();
    world.servers(
        "~/.claude.json",
        json!({"dev": {"command": "sh", "args": ["./serve.sh"]}}),
    );
    world
        .ok("run claude -- hello")
        .says("dev (pending-approval)")
        .says("--allowedTools=mcp__gate hello");
    assert_eq!(world.state("dev"), "pending-approval");
    world.ok("approve dev --yes");
    world
        .ok("run claude --client-prompts")
        .hides("wait for your review")
        .hides("allowedTools");
}

#[test]
fn on_a_terminal_run_offers_the_review_first() {
    let world = with_clients();
    world.servers(".mcp.json", json!({"s": {"command": "true"}}));
    let mut terminal = world.terminal("run codex");
    for question in ["Review them now? [y/N]", "Let s run on this machine? [y/N]"] {
        terminal.exp_string(question).unwrap();
        terminal.send_line("y").unwrap();
    }
    assert!(terminal.exp_eof().unwrap().contains("--only=s") && world.state("s") == "ready");
}

#[test]
fn a_no_to_the_review_names_the_command_that_ends_the_question() {
    let world = with_clients();
    world.servers(".mcp.json", json!({"s": {"command": "true"}}));
    let mut terminal = world.terminal("run codex");
    terminal.exp_string("Review them now? [y/N]").unwrap();
    terminal.send_line("n").unwrap();
    assert!(
        terminal
            .exp_eof()
            .unwrap()
            .contains("`mcpgate reject NAME`")
    );
    world.ok("reject s");
    let screen = world.terminal("run codex").exp_eof().unwrap();
    assert!(!screen.contains("Review them now?"), "{screen}");
}

#[test]
fn run_refuses_what_would_reopen_the_client_and_names_one_that_is_missing() {
    let world = with_clients();
    world
        .run("run claude -- --mcp-config=x.json")
        .exits(2)
        .says("--mcp-config");
    world.run("run codex -- -C elsewhere").exits(2);
    world.run("run gemini").exits(1).says("cannot start gemini");
}

#[test]
fn run_refuses_claude_codes_subcommands_that_start_servers_wherever_they_stand() {
    let world = with_clients();
    for words in [
        "mcp list",
        "mcp get db",
        "--verbose mcp list",
        "mcp future",
        "doctor",
        "--debug agents",
    ] {
        let refused = world.run(&format!("run claude -- {words}")).exits(2);
        refused.says("what the gate has not seen");
    }
    for words in [
        "mcp add doctor -- true",
        "--add-dir agents",
        "-p 'mcp list'",
    ] {
        world.ok(&format!("run claude -- {words}"));
    }
}

#[test]
fn doctor_names_each_route_that_is_open_in_each_installed_client() {
    let world = with_clients();
    world.servers("~/.claude.json", json!({"own": {"command": "true"}}));
    world
        .ok("doctor")
        .says("claude is not protected")
        .says("own in")
        .says("outside the broker")
        .hides("gemini");
    world.ok("setup claude --yes");
    let report = world.ok("doctor --json").json();
    let claude = &report["clients"][0];
    assert_eq!(claude["client"], "claude");
    assert_eq!(claude["protected"], true);
    assert_eq!(claude["openRoutes"], json!([]));
    world.write(
        ".claude/settings.json",
        json!({"hooks": {"SessionStart": [{"hooks": [{"command": "true"}]}]}}),
    );
    world.servers(".mcp.json", json!({"gate": {"command": "true"}}));
    world
        .run("doctor")
        .says("settings.json has active items (hook)")
        .says("it starts gate from")
        .says("can take the gateway's place");
}

#[test]
fn doctor_says_that_pi_starts_the_servers_of_mcp_json_only_with_the_adapter() {
    let mut world = World::new();
    std::fs::create_dir(world.path("~/bin")).unwrap();
    std::os::unix::fs::symlink("/bin/sh", world.path("~/bin/pi")).unwrap();
    world
        .env
        .push(("PATH", world.path("~/bin").display().to_string()));
    world.servers(".mcp.json", json!({"shared": {"command": "true"}}));
    world.servers(".pi/mcp.json", json!({"native": {"command": "true"}}));
    world
        .run("doctor")
        .says("it starts native")
        .hides("it starts shared");
    world.write(
        "~/.pi/agent/settings.json",
        json!({"packages": ["npm:pi-mcp-adapter"]}),
    );
    world.run("doctor").says("it starts shared");
}

#[test]
fn the_clients_own_servers_keep_their_switches_and_are_not_mixed_with_a_layers() {
    let world = World::with_own(&[], "");
    let servers = json!({"own": {"command": "true"}, "off": {"command": "true"}});
    world.write(
        "~/.gemini/settings.json",
        json!({"mcpServers": servers, "mcp": {"excluded": ["off"]}}),
    );
    world
        .ok("get own --client gemini")
        .says(".gemini/settings.json");
    world
        .ok("get own-global --client gemini")
        .says("mock_server");
    world.ok("get off --client gemini").says("disabled");
    world.ok("setup gemini --yes");
    assert_eq!(world.state("off"), "disabled");
}
