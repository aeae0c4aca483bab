//! What `mcpgate log` says to people, and how it records a call that a revocation ended.

use std::fs;

use serde_json::{Value, json};

use super::verdict;
use crate::support::{Ran, World, eventually};

const LOG: &str = "~/.local/state/mcpgate/audit.jsonl";
const REVOCATIONS: [&str; 4] = ["reject s", "reset", "remove", "edit"];

fn approved(quirks: &[&str]) -> World {
    let world = World::new();
    world.servers(".mcp.json", json!({"s": world.mock("s", quirks)}));
    world.ok("approve s --yes");
    world
}

fn revoke(world: &World, how: &str) {
    match how {
        "remove" => world.servers(".mcp.json", json!({})),
        "edit" => world.servers(".mcp.json", json!({"s": world.mock("s", &["edited"])})),
        line => drop(world.ok(line)),
    }
}

/// The event and the outcome of each line about a call, once there are `count` of them.
fn call_lines(world: &World, count: usize) -> Value {
    let mut lines = Vec::new();
    eventually("the lines are written", || {
        lines.clear();
        for line in world.ok("log --json --source model").stdout.lines() {
            let entry: Value = serde_json::from_str(line).unwrap();
            lines.push(json!([entry["event"], entry["outcome"]]));
        }
        lines.len() >= count
    });
    json!(lines)
}

#[test]
fn a_call_that_waits_for_consent_or_was_just_allowed_is_logged_as_revoked() {
    for how in REVOCATIONS {
        for is_allowed in [false, true] {
            let world = approved(&[]);
            let watch = world.watch("");
            let mut session = world.serve("");
            let id = session.begin("s_echo", json!({}));
            let request = watch.next();
            revoke(&world, how);
            if is_allowed {
                watch.send(verdict(&request, "allow"));
            }
            session.reply(id);
            assert_eq!(call_lines(&world, 1), json!([["call", "revoked"]]), "{how}");
            assert_eq!(world.calls("s"), 0);
        }
    }
}

fn revoke_during_first_start(how: &str, tool: &str, arguments: Value) {
    let world = approved(&["after=never.txt"]);
    let mut session = world.serve("--mode full_access");
    let id = session.begin(tool, arguments);
    session.request("ping", json!({}));
    eventually("the server starts", || !world.starts("s").is_empty());
    revoke(&world, how);
    session.reply(id);
    let lines = call_lines(&world, 1);
    assert_eq!(lines, json!([["call", "revoked"]]), "{how} {tool}");
    world.ok("log --outcome revoked").says("before it was sent");
}

#[test]
fn a_call_that_waits_for_its_server_to_start_is_logged_as_revoked() {
    // Each gateway waits some seconds for its server's greeting, so they wait together.
    std::thread::scope(|threads| {
        for how in REVOCATIONS {
            let through_proxy = json!({"server": "s", "tool": "echo"});
            threads.spawn(move || revoke_during_first_start(how, "s_echo", json!({})));
            threads.spawn(move || revoke_during_first_start(how, "mcp", through_proxy));
        }
    });
}

#[test]
fn a_call_between_the_yes_and_the_last_check_is_logged_as_revoked() {
    for how in REVOCATIONS {
        let world = World::new();
        let go = world.root.join("go.txt");
        fs::write(&go, "").unwrap();
        let quirk = format!("after={}", go.display());
        world.servers(".mcp.json", json!({"s": world.mock("s", &[&quirk])}));
        world.ok("approve s --yes");
        let mut first = world.serve("");
        assert!(first.lists("s_echo"));
        eventually("its tools are cached", || {
            let files = world.cached_files();
            let mut names = files.iter().map(|file| file.file_name().unwrap());
            names.any(|name| name.to_string_lossy().starts_with("catalogue-"))
        });
        drop(first);
        // With its tools in the cache, the server next starts only after the yes, and never gets ready.
        fs::remove_file(&go).unwrap();
        let watch = world.watch("");
        let mut session = world.serve("");
        let id = session.begin("s_echo", json!({}));
        watch.send(verdict(&watch.next(), "allow"));
        eventually("it starts again", || world.starts("s").len() == 2);
        revoke(&world, how);
        session.reply(id);
        assert_eq!(call_lines(&world, 1), json!([["call", "revoked"]]), "{how}");
        assert_eq!(world.calls("s"), 0);
    }
}

#[test]
fn a_call_that_was_sent_stays_allowed_and_a_later_one_has_the_servers_state() {
    let world = approved(&[]);
    let mut session = world.serve("--mode full_access");
    let id = session.begin("s_hang", json!({}));
    eventually("the call arrives", || world.calls("s") == 1);
    world.ok("reject s");
    session.reply(id);
    session.call("s_echo", json!({}));
    assert_eq!(
        call_lines(&world, 3),
        json!([
            ["call", "allowed"],
            ["interrupted", "revoked"],
            ["call", "rejected"]
        ])
    );
    world.ok("log --outcome revoked").says("it may have run");
}

#[test]
fn the_text_says_who_decided() {
    let world = World::with_own(&[], "\ndeny = [{ tool = 'die' }]\ntimeout_seconds = 1");
    world.run("call own die");
    world.run("call own read");
    world.ok("call own echo --mode full_access");
    let watch = world.watch("");
    let mut session = world.serve("");
    session.call("own_raw", json!({}));
    world.policy("");
    let id = session.begin("own_grow", json!({}));
    let mut request = watch.next();
    while request["toolName"] != "grow" {
        request = watch.next();
    }
    watch.send(verdict(&request, "deny"));
    session.reply(id);
    call_lines(&world, 2);
    world
        .ok("log")
        .says("die on own: the deny rule on line 2 of the policy  called by you in /")
        .says("read on own: there was nobody to ask")
        .says("echo on own: mode full_access, without asking")
        .says("raw on own: nobody answered in time  called by the model")
        .says("grow on own: you, in watch  called by the model");
}

#[test]
fn lines_of_the_release_read_well_and_a_date_is_local() {
    let world = World::new();
    let released = include_str!("../../released/home/.local/state/mcpgate/audit.jsonl");
    world.write(LOG, released);
    let log = |zone: &str, flags: &str| {
        Ran::of(world.command(&format!("log {flags}")).env("TZ", zone), "")
    };
    log("<+14>-14", "--since 2026-12-27")
        .says("2026-12-27 00:05:32  approved         db: you, with a command  in /srv/")
        .says("echo on db: the allow rule on line 3 of the policy")
        .says("read on notes: your own server marks the tool as read-only")
        .says("echo on signed-out: its server wants a sign-in");
    assert_eq!(log("UTC0", "--since 2026-12-27").exits(0).stdout, "");
    log("UTC0", "--since 7x").exits(2).says("such as 90m, 7d");
}
