//! How often a server is started, what it is sent first, and what is left of the process before.

use std::{fs, process::Command};

use serde_json::{Value, json};

use crate::support::{GLOBAL, World, eventually, is_alive, text};

const FULL_ACCESS: &str = "mode = 'full_access'";

/// An entry that runs `script` in a shell, with the mock as `$0` and its log as `$1`.
fn in_shell(world: &World, script: &str) -> Value {
    let mock = world.mock("own", &[]);
    json!({"command": "sh", "args": ["-c", script, mock["command"], mock["args"][0]]})
}

/// A server whose child holds a lock until SIGKILL. Where the lock is taken, it logs a start as `overlap`.
fn with_lock(world: &World) -> Value {
    let overlap = &world.mock("overlap", &[])["args"][0];
    let lock = json!(world.path("~/lock"));
    let script = format!(
        "trap '' TERM; exec 9>{lock}; flock -n 9 || $0 {overlap} </dev/null; \
         sleep 600 >/dev/null 2>&1 & exec $0 $1"
    );
    in_shell(world, &script)
}

fn kill(process: impl ToString, signal: &str) {
    let line = format!("kill -{signal} {}", process.to_string());
    assert!(
        Command::new("sh")
            .args(["-c", &line])
            .status()
            .unwrap()
            .success()
    );
}

fn parent_of(process: &Value) -> String {
    let stat = fs::read_to_string(format!("/proc/{process}/stat")).unwrap();
    let (_, after_name) = stat.rsplit_once(") ").unwrap();
    after_name.split(' ').nth(1).unwrap().into()
}

#[test]
fn a_server_that_is_silent_for_long_is_started_once_and_sent_only_initialize() {
    let world = World::new();
    let release = format!("after={}", world.path("go").display());
    world.servers(GLOBAL, json!({"own": world.mock("own", &[&release])}));
    world.policy(FULL_ACCESS);
    let mut session = world.serve("");
    // The list comes when the gateway has given up waiting for the server.
    assert!(!session.lists("own_echo"));
    world.write("go", "");
    assert_eq!(text(&session.call("own_echo", json!({}))), "{}");
    assert_eq!(world.starts("own").len(), 1);
    assert_eq!(world.received("own", "server/discover").len(), 0);
}

#[test]
fn a_server_that_refuses_initialize_is_probed_in_the_same_process() {
    let world = World::with_own(&["stateless"], FULL_ACCESS);
    world.ok("call own echo");
    assert_eq!(world.received("own", "server/discover").len(), 1);
    assert_eq!((world.starts("own").len(), world.calls("own")), (1, 1));
}

#[test]
fn a_stateless_server_that_ignores_initialize_or_exits_on_it_works_and_is_sent_it_only_once() {
    for (quirk, first_starts) in [("ignores-initialize", 1), ("exits-on-initialize", 2)] {
        let world = World::with_own(&["stateless", quirk], FULL_ACCESS);
        world.ok("call own echo");
        assert_eq!(world.starts("own").len(), first_starts, "{quirk}");
        world.ok("call own echo");
        assert_eq!(world.starts("own").len(), first_starts + 1, "{quirk}");
        let openings = world.received("own", "initialize").len();
        assert_eq!((openings, world.calls("own")), (1, 2), "{quirk}");
    }
}

#[test]
fn an_older_server_that_exits_on_initialize_is_started_twice_and_its_exit_is_reported() {
    let world = World::with_own(&["exits-on-initialize"], FULL_ACCESS);
    world.run("call own echo").says("exited with code 4");
    assert_eq!(world.starts("own").len(), 2);
}

#[test]
fn a_server_that_was_stateless_and_now_exits_on_the_probe_works() {
    let world = World::new();
    let marker = json!(world.path("older"));
    let script = format!("test -e {marker} && exec $0 $1 exits-on-probe; exec $0 $1 stateless");
    world.servers(GLOBAL, json!({"own": in_shell(&world, &script)}));
    world.policy(FULL_ACCESS);
    world.ok("call own echo");
    world.write("older", "");
    world.ok("call own echo");
    assert_eq!((world.starts("own").len(), world.calls("own")), (3, 2));
}

#[test]
fn one_command_starts_a_server_that_fails_at_once_only_once() {
    for command in ["call own echo", "tools own"] {
        let world = World::with_own(&["crash"], FULL_ACCESS);
        world.run(command).says("cannot open the database");
        assert_eq!(world.starts("own").len(), 1, "{command}");
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs flock")]
fn the_old_tree_is_gone_before_a_start_after_an_edit_a_restart_or_a_crash() {
    let world = World::new();
    let mut entry = with_lock(&world);
    world.servers(GLOBAL, json!({"own": entry}));
    world.policy(FULL_ACCESS);
    let mut session = world.serve("");
    session.call("own_echo", json!({}));
    entry["env"] = json!({"EDITED": "1"});
    world.servers(GLOBAL, json!({"own": entry}));
    eventually("the edit starts it", || world.starts("own").len() == 2);
    world.ok("restart own");
    session.call("own_die", json!({}));
    assert_eq!(text(&session.call("own_echo", json!({}))), "{}");
    assert_eq!(
        (world.starts("own").len(), world.starts("overlap").len()),
        (4, 0)
    );
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs flock")]
fn the_old_tree_is_gone_before_a_start_after_an_idle_stop() {
    let world = World::new();
    world.servers(GLOBAL, json!({"own": with_lock(&world)}));
    world.servers(
        "~/.pi/agent/mcp.json",
        json!({"own": {"idleTimeout": 0.002}}),
    );
    world.policy(FULL_ACCESS);
    let mut session = world.serve("");
    session.call("own_echo", json!({}));
    eventually("it is stopped", || {
        !is_alive(&world.starts("own")[0]["started"])
    });
    assert_eq!(text(&session.call("own_echo", json!({}))), "{}");
    assert_eq!(world.starts("overlap").len(), 0);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs flock")]
fn the_old_tree_is_gone_before_a_start_after_a_new_approval() {
    let world = World::new();
    world.servers(".mcp.json", json!({"own": with_lock(&world)}));
    world.policy(FULL_ACCESS);
    world.ok("approve own --yes");
    let mut session = world.serve("");
    session.call("own_echo", json!({}));
    world.ok("reject own");
    assert!(!session.lists("own_echo"));
    world.ok("approve own --yes");
    assert_eq!(text(&session.call("own_echo", json!({}))), "{}");
    assert_eq!(
        (world.starts("own").len(), world.starts("overlap").len()),
        (2, 0)
    );
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs /proc")]
fn no_process_of_a_servers_tree_outlives_its_killed_keeper() {
    let world = World::new();
    let script =
        "(env -i setsid $0 $1 stubborn </dev/null >/dev/null 2>&1 &); exec $0 $1 stubborn first";
    world.servers(
        GLOBAL,
        json!({"own": in_shell(&world, script), "other": world.mock("other", &[])}),
    );
    world.policy(FULL_ACCESS);
    let mut session = world.serve("");
    session.call("own_echo", json!({}));
    session.call("other_echo", json!({}));
    eventually("both have started", || world.starts("own").len() == 2);
    let tree = world.starts("own");
    let server = tree
        .iter()
        .find(|start| start["args"][1] == "first")
        .unwrap();
    kill(parent_of(&server["started"]), "KILL");
    eventually("the tree is gone", || {
        !tree.iter().any(|start| is_alive(&start["started"]))
    });
    assert_eq!(text(&session.call("other_echo", json!({}))), "{}");
    assert_eq!(world.starts("other").len(), 1);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs /proc")]
fn a_server_ends_with_its_keeper_even_if_the_gateway_cannot_act() {
    let world = World::with_own(&["stubborn"], FULL_ACCESS);
    let mut session = world.serve("");
    session.call("own_echo", json!({}));
    let server = &world.starts("own")[0]["started"];
    kill(session.gateway.child.id(), "STOP");
    kill(parent_of(server), "KILL");
    kill(session.gateway.child.id(), "KILL");
    eventually("the server is gone", || !is_alive(server));
}

#[test]
fn a_variable_among_the_arguments_is_a_folder_only_if_its_value_is_one() {
    for (argument, value, gets_roots) in [
        ("${VALUE}", "hunter2", true),
        ("${VALUE}", "/9j4AAQ+kZJRg", true),
        ("${VALUE}/v1", "https://example.com", true),
        ("${VALUE}", "/", false),
        ("${VALUE}/later", "/nowhere", false),
    ] {
        let mut world = World::with_own(&[argument], FULL_ACCESS);
        world.env.push(("VALUE", value.into()));
        world.serve("").call("own_echo", json!({}));
        let offered = &world.received("own", "initialize")[0]["capabilities"];
        assert_eq!(
            offered.get("roots").is_some(),
            gets_roots,
            "{argument} as {value}"
        );
    }
}
