//! Rules on arguments, seen from the server's side.

use std::{fs, os::unix::fs::symlink};

use serde_json::json;

use super::verdict;
use crate::support::{GLOBAL, World, eventually, refusal, text};

const WRITES_UNDER_SRC: &str = "mode = 'auto_approve'\n\
    allow = [{ server = ['x', 'own'], tool = ['x', 'echo'], args = { path = { under = './src' } } }]";

#[test]
fn only_a_path_under_the_folder_reaches_the_server_by_any_route() {
    let world = World::with_own(&[], WRITES_UNDER_SRC);
    world.write("src/file", "");
    symlink("..", world.path("src/up")).unwrap();
    let mut session = world.serve("");
    for (name, outcome) in [
        ("src/new/file", ""),
        ("src/../file", "no-approver"),
        ("src/up/file", "no-approver"),
    ] {
        let before = world.calls("own");
        let arguments = json!({"path": world.path(name)});
        assert_eq!(
            refusal(&session.call("own_echo", arguments.clone())),
            outcome
        );
        let proxied = json!({"server": "own", "tool": "echo", "args": arguments});
        assert_eq!(refusal(&session.call("mcp", proxied)), outcome);
        world.run(&format!("call own echo '{arguments}'"));
        assert_eq!(
            world.calls("own") - before,
            if outcome.is_empty() { 3 } else { 0 },
            "{name}"
        );
    }
}

#[test]
fn a_tool_that_is_denied_for_some_arguments_stays_listed_and_a_refusal_names_the_rule() {
    let policy = "mode = 'client'\n\
        deny = [{ args = { url = { host = '*.corp.example' } } }]\n\
        ask = [{ args = { url = { host = 'a.example' } } },\n{ args = { url = { host = 'b.example' } } }]";
    let world = World::with_own(&[], policy);
    let mut session = world.serve("--only own");
    assert!(session.lists("echo"));
    let denied = session.call("echo", json!({"url": "https://WIKI.corp.example./"}));
    assert!(text(&denied).contains("deny rule on line 2"), "{denied}");
    let unasked = session.call("echo", json!({"url": "https://b.example/"}));
    assert!(text(&unasked).contains("ask rule on line 4"), "{unasked}");
    assert_eq!(world.calls("own"), 0);
    session.call("echo", json!({"url": "https://c.example/"}));
    assert_eq!(world.calls("own"), 1);

    // The client does not ask about a tool that it was told to leave to the broker.
    let mut session = world.serve("--only own --broker-asks-for echo");
    let unmatched = session.call("echo", json!({"url": "https://c.example/"}));
    assert_eq!(refusal(&unmatched), "no-approver");
    assert_eq!(world.calls("own"), 1);
}

#[test]
fn a_link_that_is_pointed_into_a_denied_folder_while_a_person_decides_stops_the_call() {
    let world = World::with_own(
        &[],
        "deny = [{ args = { path = { under = './secrets' } } }]",
    );
    let link = world.path("link");
    symlink("public", &link).unwrap();
    let watch = world.watch("");
    let mut session = world.serve("");
    let id = session.begin("own_echo", json!({"path": link.join("key")}));
    let request = watch.next();
    fs::remove_file(&link).unwrap();
    symlink("secrets", &link).unwrap();
    watch.send(verdict(&request, "allow"));
    assert_eq!(refusal(&session.reply(id)), "policy");
    assert_eq!(world.calls("own"), 0);
}

#[test]
fn the_next_call_sees_where_a_rules_folder_leads_now() {
    let elsewhere = tempfile::tempdir().unwrap();
    let outside = elsewhere.path().canonicalize().unwrap();
    let policy = format!(
        "mode = 'full_access'\n\
         deny = [{{ args = {{ path = {{ under = ['./private/keys', '{}/keys'] }} }} }}]",
        outside.display()
    );
    let world = World::with_own(&[], &policy);
    world.write("public/keys/key", "");
    let mut session = world.serve("");
    let arguments = json!({"path": world.path("public/keys/key")});
    let links = [
        (world.path("private"), world.path("public")),
        (outside.join("keys"), world.path("public/keys")),
        (world.path("private"), outside.join("hop")),
    ];
    symlink(world.path("public"), outside.join("hop")).unwrap();
    for (link, target) in links {
        session.warm_up("own_echo");
        assert_eq!(refusal(&session.call("own_echo", arguments.clone())), "");
        let before = world.calls("own");
        symlink(target, &link).unwrap();
        let refused = session.call("own_echo", arguments.clone());
        assert_eq!(refusal(&refused), "policy", "{}", link.display());
        assert_eq!(world.calls("own"), before);
        fs::remove_file(link).unwrap();
    }
    assert_eq!(refusal(&session.call("own_echo", arguments)), "");
}

#[test]
fn a_folder_that_becomes_a_link_while_the_server_starts_is_followed() {
    for name in ["private/key", "public/key"] {
        let world = World::new();
        world
            .policy("mode = 'full_access'\ndeny = [{ args = { path = { under = './private' } } }]");
        world.write("public/key", "");
        let mock = world.mock("own", &[]);
        let mut args = vec![
            "-c".into(),
            r#"touch "$0.waits"; until [ -e "$0" ]; do sleep 0.01; done; exec "$@""#.into(),
            json!(world.path("~/go")),
            mock["command"].clone(),
        ];
        args.extend(mock["args"].as_array().unwrap().iter().cloned());
        world.servers(GLOBAL, json!({"own": {"command": "sh", "args": args}}));
        let mut session = world.serve("");
        eventually("the server waits", || world.path("~/go.waits").exists());
        session.request("ping", json!({}));
        let id = session.begin("own_echo", json!({"path": world.path(name)}));
        session.request("ping", json!({}));
        symlink("public", world.path("private")).unwrap();
        world.write("~/go", "");
        assert_eq!(refusal(&session.reply(id)), "policy", "{name}");
        assert_eq!(world.calls("own"), 0);
    }
}

#[test]
fn a_refusal_and_explain_say_that_a_relative_path_cannot_be_judged() {
    let deny = "deny = [{ args = { path = { under = './secrets' } } }]";
    for policy in [WRITES_UNDER_SRC, deny] {
        let world = World::with_own(&[], policy);
        let mut session = world.serve("");
        for (path, is_relative) in [("src/file".into(), true), (world.path("secrets/a"), false)] {
            let arguments = json!({"path": path});
            let refused = session.call("own_echo", arguments.clone());
            let explained = world.ok(&format!("explain own echo '{arguments}'"));
            for said in [text(&refused), &explained.stdout] {
                assert_eq!(
                    said.contains("does not start with /"),
                    is_relative,
                    "{said}"
                );
            }
        }
        assert_eq!(world.calls("own"), 0);
    }
}
