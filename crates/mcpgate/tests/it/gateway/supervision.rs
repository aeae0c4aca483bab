//! Servers that are slow, die, flood or will not leave.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{BINARY, GLOBAL, World, eventually, is_alive, text};

const FULL_ACCESS: &str = "mode = 'full_access'";

fn with_keys(world: &World, quirks: &[&str], keys: Value) {
    world.servers(GLOBAL, json!({"own": world.mock("own", quirks)}));
    world.servers("~/.pi/agent/mcp.json", json!({"own": keys}));
    world.policy(FULL_ACCESS);
}

#[test]
fn a_cached_catalogue_lists_without_starting_anything_unless_the_server_is_eager() {
    let world = World::with_own(&[], FULL_ACCESS);
    let mut first = world.serve("");
    let tools = first.tools();
    for method in ["prompts/list", "resources/list", "resources/templates/list"] {
        first.request(method, json!({}));
    }
    let mut second = world.serve("");
    assert_eq!((second.tools(), world.starts("own").len()), (tools, 1));
    assert!(
        second.welcome["instructions"]
            .as_str()
            .unwrap()
            .contains("Mind the mock.")
    );
    second.call("own_echo", json!({}));
    assert_eq!(world.starts("own").len(), 2);
    with_keys(&world, &[], json!({"lifecycle": "eager"}));
    let _third = world.serve("");
    eventually("it starts unasked", || world.starts("own").len() == 3);
}

#[test]
fn a_catalogue_is_cached_for_the_capabilities_that_its_server_was_offered() {
    let world = World::new();
    with_keys(&world, &[world.path("data").to_str().unwrap()], json!({}));
    let mut first = world.serve("");
    first.tools();
    // The argument turns out to be no folder, so the next start is offered roots.
    world.write("data", "");
    world.policy("mode = 'full_access' # Read again.");
    first.call("own_grow", json!({}));
    first.wait_for("notifications/tools/list_changed");
    world.serve("").tools();
    let greetings = world.received("own", "initialize");
    let has_roots = greetings
        .iter()
        .map(|hello| hello["capabilities"].get("roots").is_some());
    assert_eq!(has_roots.collect::<Vec<_>>(), [false, true]);
}

#[test]
fn a_slow_server_delays_no_other_and_joins_later() {
    let world = World::with_own(&[], FULL_ACCESS);
    world.servers(
        "~/.pi/agent/mcp.json",
        json!({"late": world.mock("late", &[&format!("after={}", world.path("go").display())])}),
    );
    let mut session = world.serve("");
    assert_eq!(text(&session.call("own_echo", json!({}))), "{}");
    assert!(session.lists("own_echo") && !session.lists("late_echo"));
    world.write("go", "");
    session.wait_for("notifications/tools/list_changed");
    assert!(session.lists("late_echo"));
}

#[test]
fn a_call_in_flight_when_its_server_dies_fails_and_is_never_replayed() {
    let world = World::with_own(&[], FULL_ACCESS);
    let mut session = world.serve("");
    let hanging = session.begin("own_hang", json!({}));
    eventually("it arrives", || world.calls("own") == 1);
    assert!(text(&session.call("own_die", json!({}))).contains("exited with code 7"));
    assert_eq!(session.reply(hanging)["result"]["isError"], true);
    assert_eq!(
        (
            text(&session.call("own_echo", json!({}))),
            world.calls("own"),
            world.starts("own").len()
        ),
        ("{}", 3, 2)
    );
}

#[test]
fn a_failing_server_is_retried_with_back_off_and_its_last_stderr_is_shown() {
    let world = World::new();
    with_keys(&world, &["crash"], json!({"lifecycle": "keep-alive"}));
    let mut session = world.serve("");
    for _ in 0..200 {
        assert!(text(&session.call("own_echo", json!({}))).contains("cannot open the database"));
    }
    assert!(world.starts("own").len() <= 6);
    assert!(text(&session.call("mcp", json!({}))).contains("exited with code 3"));
    world.ok("doctor").says("cannot open the database");
}

#[test]
fn an_idle_server_is_stopped_and_one_that_is_kept_alive_comes_back() {
    let world = World::new();
    with_keys(&world, &[], json!({"idleTimeout": 0.002}));
    let mut session = world.serve("");
    session.call("own_echo", json!({}));
    eventually("it is stopped", || {
        !is_alive(&world.starts("own")[0]["started"])
    });
    with_keys(&world, &[], json!({"lifecycle": "keep-alive"}));
    session.call("own_die", json!({}));
    eventually("it is started again", || world.starts("own").len() == 3);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs setsid")]
fn no_process_of_a_servers_tree_outlives_the_gateway_however_that_ends() {
    for signal in ["EOF", "TERM", "INT", "KILL"] {
        let world = World::new();
        let mock = world.mock("own", &["stubborn"]);
        let program = format!("{} {} stubborn", mock["command"], mock["args"][0]);
        world.servers(GLOBAL, json!({
            "own": {
                "command": "sh",
                "args": ["-c", format!("trap '' TERM; (setsid {program} </dev/null >/dev/null &); {program}; true")],
            },
        }));
        let mut session = world.serve("");
        assert!(session.lists("own_echo"));
        eventually("both have started", || world.starts("own").len() == 2);
        match signal {
            "EOF" => drop(session.gateway.child.stdin.take()),
            _ => assert!(
                Command::new("sh")
                    .arg("-c")
                    .arg(format!("kill -{signal} {}", session.gateway.child.id()))
                    .status()
                    .unwrap()
                    .success()
            ),
        }
        session.gateway.child.wait().unwrap();
        eventually("the tree is gone", || {
            !world
                .starts("own")
                .iter()
                .any(|start| is_alive(&start["started"]))
        });
    }
}

#[test]
fn the_gateways_own_entry_is_skipped_and_reported_also_behind_a_wrapper() {
    let world = World::new();
    world.write(
        "~/wrapper",
        format!("exec env -i HOME=$HOME {BINARY} serve"),
    );
    world.servers(
        GLOBAL,
        json!({
            "plain": {"command": BINARY, "args": ["serve"]},
            "hidden": {"command": "sh", "args": ["~/wrapper"]},
        }),
    );
    let mut session = world.serve("");
    assert_eq!(session.tools(), ["mcp"]);
    assert!(text(&session.call("mcp", json!({}))).contains("own entry, started by a gateway"));
    world
        .ok("doctor")
        .says("plain (global): this is mcpgate's own entry");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs /proc")]
fn a_flooding_server_and_a_client_that_stops_reading_meet_back_pressure() {
    let world = World::with_own(&[], FULL_ACCESS);
    let mut session = world.serve("");
    session.call("own_echo", json!({}));
    session.send(
        "tools/call",
        json!({"name": "own_flood", "_meta": {"progressToken": 1}}),
    );
    for _ in 0..2000 {
        session.gateway.stdout.line();
    }
    let server = format!("/proc/{}/wchan", world.starts("own")[0]["started"]);
    let mut blocked = 0;
    eventually("the server stays blocked", || {
        blocked = if std::fs::read_to_string(&server)
            .unwrap()
            .contains("pipe_write")
        {
            blocked + 1
        } else {
            0
        };
        blocked > 50
    });
    assert!(session.memory() < 32 * 1024, "{} KiB", session.memory());
}
