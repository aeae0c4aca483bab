//! Cached catalogues, and servers that list badly.

use std::{
    fs::{self, File},
    time::{Duration, SystemTime},
};

use serde_json::{Value, json};

use crate::support::{GLOBAL, Session, Site, World, eventually, text};

const CHANGED: &str = "notifications/tools/list_changed";

/// The entry of a server whose tools and quirks are the words in `~/words`.
fn scripted(world: &World, words: &str) -> Value {
    world.write("~/words", words);
    world.policy("mode = 'full_access'");
    let quirk = format!("tools-in={}", world.path("~/words").display());
    world.mock("s", &[&quirk])
}

fn world_with(words: &str) -> World {
    let world = World::new();
    world.servers(GLOBAL, json!({"s": scripted(&world, words)}));
    world
}

/// A session that has got every list, so that a whole catalogue is cached.
fn listed(world: &World) -> Session {
    let mut session = world.serve("");
    for list in ["tools", "prompts", "resources", "resources/templates"] {
        session.request(&format!("{list}/list"), json!({}));
    }
    session
}

#[track_caller]
fn hears_of(session: &mut Session, tool: &str) {
    while !session.lists(tool) {
        session.wait_for(CHANGED);
    }
}

#[test]
fn an_empty_catalogue_is_checked_unasked() {
    let world = world_with("");
    listed(&world);
    world.write("~/words", "query");
    hears_of(&mut world.serve(""), "s_query");
}

#[test]
fn an_old_catalogue_is_checked_and_then_counts_as_fresh_even_if_it_was_right() {
    let world = world_with("old");
    let age = || {
        for file in world.cached_files() {
            let time = SystemTime::now() - Duration::from_secs(25 * 3600);
            File::open(file).unwrap().set_modified(time).unwrap();
        }
    };
    listed(&world);
    age();
    let mut checking = world.serve("");
    eventually("it starts unasked", || world.starts("s").len() == 2);
    checking.call("s_old", json!({}));
    world.write("~/words", "new");
    assert_eq!(world.serve("").tools(), ["mcp", "s_old"]);
    assert_eq!(world.starts("s").len(), 2);
    drop(checking);
    age();
    hears_of(&mut world.serve(""), "s_new");
}

#[test]
fn the_mcp_tool_and_a_call_see_what_the_server_has_now() {
    for (tool, arguments) in [
        ("mcp", json!({"search": "fresh"})),
        ("mcp", json!({"describe": "fresh"})),
        ("mcp", json!({"server": "s"})),
        ("mcp", json!({"tool": "fresh", "args": {"fresh": 1}})),
        (
            "mcp",
            json!({"server": "s", "tool": "s_fresh", "args": {"fresh": 1}}),
        ),
        ("s_fresh", json!({"fresh": 1})),
    ] {
        let world = world_with("old");
        let running = listed(&world);
        let cached = world.serve("");
        world.write("~/words", "fresh");
        for mut session in [cached, running] {
            let reply = session.call(tool, arguments.clone());
            assert!(reply["result"]["isError"] != true, "{arguments}: {reply}");
            assert!(text(&reply).contains("fresh"), "{arguments}: {reply}");
        }
    }
}

#[test]
fn a_catalogue_does_not_outlive_an_inherited_credential() {
    let mut world = World::new();
    let mut entry = scripted(&world, "alices");
    entry["inheritEnv"] = true.into();
    world.servers(GLOBAL, json!({"s": entry}));
    world.env.push(("SERVICE_TOKEN", "secret-of-alice".into()));
    listed(&world);
    world.write("~/words", "bobs");
    world.env.push(("SSH_AUTH_SOCK", "/no/such/agent".into()));
    assert_eq!(world.serve("").tools(), ["mcp", "s_alices"]);
    world.env.push(("SERVICE_TOKEN", "secret-of-bob".into()));
    let mut session = listed(&world);
    assert!(!session.lists("s_alices"));
    hears_of(&mut session, "s_bobs");
    drop(session);
    for file in world.cached_files() {
        let content = fs::read_to_string(file).unwrap_or_default();
        assert!(!content.contains("secret-of") && !content.contains("alices"));
    }
}

#[test]
fn a_new_sign_in_makes_a_running_gateway_list_again() {
    let site = Site::start();
    site.state().wants_token = true;
    let world = World::new();
    world.servers(GLOBAL, json!({"r": {"url": site.url()}}));
    world.sign_in("r");
    let mut session = listed(&world);
    let mut before = world.cached_files();
    before.retain(|file| !file.ends_with("era"));
    assert!(!before.is_empty());
    world.sign_in("r");
    assert!(before.iter().all(|file| !file.exists()));
    hears_of(&mut session, "r_echo");
    world.ok("logs r").says("its sign-in changed");
}

#[test]
fn an_empty_cursor_is_followed_once_whatever_the_server_meant_by_it() {
    for (quirk, tools) in [
        ("!second-page", &["mcp", "s_one", "s_more"][..]),
        ("!refuse-cursor", &["mcp", "s_one"]),
        ("", &["mcp", "s_one"]),
    ] {
        let world = world_with(&format!("one !empty-cursor {quirk}"));
        assert_eq!(world.serve("").tools(), tools);
        assert_eq!(world.received("s", "tools/list").len(), 2);
    }
}

#[test]
fn a_server_that_announces_after_every_list_gets_pauses_and_its_last_change_arrives() {
    let world = world_with("one !storm");
    let mut session = world.serve("");
    let lists = || world.received("s", "tools/list").len();
    eventually("it is listed again and again", || lists() >= 8);
    world.write("~/words", "last");
    hears_of(&mut session, "s_last");
    assert!(lists() < 14, "{}", lists());
}

#[test]
fn a_change_whose_fetch_failed_is_fetched_again() {
    let world = world_with("grow");
    let mut session = listed(&world);
    world.write("~/words", "!fail");
    session.call("s_grow", json!({}));
    eventually("the fetch fails", || {
        world.run("logs s").stdout.contains("tools/list failed")
    });
    world.write("~/words", "later");
    hears_of(&mut session, "s_later");
}

#[test]
fn a_server_that_hangs_while_listing_delays_no_request_about_another() {
    let world = World::new();
    let mut hung = scripted(&world, "!hang:tools/list");
    // Whatever waits for this server then waits for longer than the test does.
    hung["required"] = true.into();
    world.servers(GLOBAL, json!({"a": hung, "own": world.mock("own", &[])}));
    let mut session = world.serve("");
    let completion = json!({
        "ref": {"type": "ref/resource", "uri": "mock://item/{id}"},
        "argument": {"name": "id", "value": ""},
    });
    let mcp = |arguments| ("tools/call", json!({"name": "mcp", "arguments": arguments}));
    for (method, params) in [
        ("resources/read", json!({"uri": "mock://item/1"})),
        ("prompts/get", json!({"name": "own_greet"})),
        ("completion/complete", completion),
        ("tools/call", json!({"name": "own_echo"})),
        mcp(json!({"server": "own"})),
        mcp(json!({"describe": "own_echo"})),
        mcp(json!({"tool": "own_echo"})),
        mcp(json!({"search": "echo"})),
    ] {
        let reply = session.request(method, params);
        assert!(
            reply["result"].is_object() && reply["result"]["isError"] != true,
            "{reply}"
        );
    }
}

#[test]
fn a_later_list_does_not_wait_again_for_a_server_that_hangs() {
    let world = world_with("grow echo");
    let mut session = listed(&world);
    world.write("~/words", "!hang:tools/list");
    session.call("s_grow", json!({}));
    assert!(session.lists("s_grow"));
    let list = session.send("tools/list", json!({}));
    // These would all overtake a list that waited.
    session.warm_up("s_echo");
    assert!(session.backlog.iter().any(|frame| frame["id"] == list));
}
