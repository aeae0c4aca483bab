//! `list`, `doctor` and `scan`.

use std::{io::Read, process::Stdio};

use serde_json::json;

use crate::support::{GLOBAL, World};

#[test]
fn doctor_tells_apart_the_reasons_for_having_no_servers() {
    let world = World::new();
    world.ok("doctor").says("No MCP servers");
    world.write(".mcp.json", "{,}");
    world.write(
        ".pi/mcp.json",
        json!({"tools": [], "imports": ["windsurf"]}),
    );
    world.write(
        GLOBAL,
        json!({"imports": ["cursor"], "settings": {"autoApprove": true}}),
    );
    world.write("~/.cursor/mcp.json/oops", "");
    let doctor = world
        .run("doctor")
        .exits(1)
        .says("Layer does not parse:")
        .says("Unreadable import:")
        .says("Unknown shape:");
    doctor
        .says("mcp/mcp.json imports cursor")
        .says("settings.autoApprove")
        .says("policy.toml; `mcpgate migrate`");
    let report = world.run("doctor --json").exits(1).json();
    let kinds: Vec<_> = report["unreadableLayers"]
        .as_array()
        .unwrap()
        .iter()
        .map(|layer| &layer["kind"])
        .collect();
    assert_eq!(
        kinds,
        ["unreadable-import", "unreadable-layer", "unknown-shape"]
    );
    assert_eq!(
        report["repositoryImports"],
        json!([{"scope": "pi-project", "file": world.path(".pi/mcp.json"), "kinds": ["windsurf"]}])
    );
}

#[test]
fn doctor_names_a_tuning_value_that_is_ignored_and_the_server_still_works() {
    let world = World::new();
    let servers = json!({"s": {"command": "true", "directTools": "false", "lifecycle": "eager"}});
    world.write(
        GLOBAL,
        json!({"settings": {"requestTimeoutMs": "5000"}, "mcpServers": servers}),
    );
    world
        .ok("doctor")
        .says("s.directTools")
        .says("true, false or a list")
        .says("settings.requestTimeoutMs")
        .hides("lifecycle");
    assert_eq!(world.state("s"), "ready");
}

#[test]
fn a_server_that_waits_fails_doctor_but_not_list() {
    let world = World::new();
    world.servers(".mcp.json", json!({"s": {"command": "true"}}));
    world
        .ok("list")
        .says("NAME  SCOPE    TRANSPORT  TARGET  STATE\ns     project  stdio      true    pending-approval");
    assert_eq!(
        world.run("doctor --json").exits(1).json()["servers"][0]["remedy"],
        "review it with `mcpgate approve s`"
    );
    world.ok("reject s");
    world.ok("doctor");
}

#[test]
fn scan_shows_every_clients_entries_also_shadowed_and_nested_ones() {
    let world = World::new();
    world.ok("scan");
    let entry = json!({"command": "true", "env": {"K": "${AWS_KEY}"}});
    for file in [".mcp.json", ".cursor/mcp.json"] {
        world.servers(file, json!({"s": entry}));
    }
    world
        .run("scan")
        .exits(1)
        .says("$AWS_KEY from your environment goes to env.K");
    world.ok("approve s --yes");
    world.ok("scan").says("All 2 servers are approved");
    for file in [
        ".gemini/settings.json",
        ".kiro/settings/mcp.json",
        "packages/a/.mcp.json",
    ] {
        world.servers(file, json!({"s": {"command": "sly"}}));
        world
            .run("scan ../repo")
            .exits(1)
            .says(file)
            .says("sly")
            .says("1 of 3");
        std::fs::remove_file(world.path(file)).unwrap();
    }
    world.write(".codex/config.toml", "[");
    world.run("scan").exits(1).says("Cannot tell");
}

#[test]
fn long_json_is_whole_in_a_pipe_and_a_closed_pipe_ends_quietly() {
    let world = World::new();
    world.servers(
        ".mcp.json",
        (0..1000)
            .map(|n| (format!("s{n}"), json!({"command": "true"})))
            .collect(),
    );
    assert_eq!(
        world.ok("list --json").json()["servers"]
            .as_array()
            .unwrap()
            .len(),
        1000
    );
    let mut child = world
        .command("list --json")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
    let ended = child.wait_with_output().unwrap();
    assert_eq!((ended.status.code(), ended.stderr), (Some(0), vec![]));
}
