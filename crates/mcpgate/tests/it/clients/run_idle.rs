//! An idle gateway puts off reading `~/.claude.json`, and nothing else.

use serde_json::{Value, json};

use super::stand_in::with_stand_ins;
use crate::support::{World, eventually, is_alive, text};

fn write_state(world: &World, mebibytes: usize, mut state: Value) {
    state["history"] = "x".repeat(mebibytes << 20).into();
    world.write("~/.claude.json", state);
}

#[test]
fn each_call_sees_the_edit_before_it_and_a_rejection_needs_no_call() {
    let world = with_stand_ins();
    world.policy("mode = 'full_access'");
    world.servers(".mcp.json", json!({"repo": world.mock("repo", &[])}));
    world.ok("approve repo --yes");
    let switching_off = |names: &[&str]| {
        let project = world.repo.to_str().unwrap();
        json!({"projects": {project: {"disabledMcpServers": names}}})
    };
    write_state(&world, 2, switching_off(&[]));
    let _run = world.headless("run claude");
    let mut session = world.connect("repo");
    let calls = session.warm_up("echo");

    write_state(&world, 2, switching_off(&["repo"]));
    let refused = session.call("echo", json!({})).to_string();
    assert!(refused.contains("disabledMcpServers"), "{refused}");
    assert_eq!(world.calls("repo"), calls);
    write_state(&world, 2, switching_off(&[]));
    assert_eq!(text(&session.call("echo", json!({}))), "{}");

    let process = world.starts("repo").pop().unwrap()["started"].take();
    let mut starts = 0;
    world.ok("reject repo");
    eventually("the process ends", || {
        starts += 1;
        let mut state = switching_off(&[]);
        state["numStartups"] = starts.into();
        write_state(&world, 2, state);
        !is_alive(&process)
    });
}

#[test]
fn a_server_that_leaves_the_file_stops_with_no_call_in_a_session_and_outside() {
    let world = with_stand_ins();
    world.policy("mode = 'full_access'");
    let servers = json!({"own": world.mock("own", &[])});
    write_state(&world, 1, json!({"mcpServers": servers}));
    let _run = world.headless("run claude");
    let mut sessions = [
        world.connect("own"),
        world.serve("--client claude --only own"),
    ];
    for session in &mut sessions {
        assert_eq!(text(&session.call("echo", json!({}))), "{}");
    }
    write_state(&world, 1, json!({}));
    let starts = world.starts("own");
    assert_eq!(starts.len(), 2);
    for start in starts {
        eventually("the process ends", || !is_alive(&start["started"]));
    }
}

#[test]
fn a_server_stops_with_no_call_when_the_edit_that_brought_it_is_undone_at_once() {
    let world = with_stand_ins();
    world.policy("mode = 'full_access'");
    let running = |log| json!({"mcpServers": {"own": world.mock(log, &[])}});
    write_state(&world, 2, running("lasting"));
    let _run = world.headless("run claude");
    let mut session = world.connect("own");
    session.warm_up("echo");

    write_state(&world, 2, running("passing"));
    assert_eq!(text(&session.call("echo", json!({}))), "{}");
    let process = world.starts("passing").pop().unwrap()["started"].take();
    write_state(&world, 2, running("lasting"));
    eventually("the process ends", || !is_alive(&process));
}
