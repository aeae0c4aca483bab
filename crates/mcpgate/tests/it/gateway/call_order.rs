//! Many calls at once, as their server sees them.

use serde_json::{Value, json};

use crate::support::{World, eventually, text};

fn call(id: u64, tool: &str) -> Value {
    let params = json!({"name": tool, "arguments": {"number": id}});
    json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params})
}

fn cancel(id: u64) -> Value {
    json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}})
}

fn lines(frames: impl IntoIterator<Item = Value>) -> String {
    let frames: Vec<_> = frames.into_iter().map(|frame| frame.to_string()).collect();
    frames.join("\n")
}

fn numbers_received(world: &World) -> Vec<u64> {
    let calls = world.received("own", "tools/call");
    let numbers = calls.iter().map(|call| &call["arguments"]["number"]);
    numbers.filter_map(Value::as_u64).collect()
}

#[test]
fn calls_keep_their_order_and_their_own_replies_in_bursts_of_any_size() {
    let world = World::with_own(&[], "mode = 'full_access'");
    let mut session = world.serve("");
    session.warm_up("own_echo");
    for ids in [100..105, 105..125, 125..425, 425..725] {
        session
            .gateway
            .send(lines(ids.clone().map(|id| call(id, "own_echo"))));
        for id in ids {
            assert_eq!(text(&session.reply(id)), json!({"number": id}).to_string());
        }
    }
    assert_eq!(numbers_received(&world), Vec::from_iter(100..725));
}

#[test]
fn no_call_overtakes_those_that_wait_for_the_server_to_start() {
    for _ in 0..3 {
        let world = World::with_own(&[], "mode = 'full_access'");
        world.serve("").call("own_echo", json!({}));
        let mut session = world.serve("");
        session.tools();
        for id in 100..1100 {
            session.gateway.send(call(id, "own_echo"));
        }
        for id in 100..1100 {
            session.reply(id);
        }
        assert_eq!(numbers_received(&world), Vec::from_iter(100..1100));
    }
}

#[test]
fn a_call_that_comes_with_its_cancellation_never_runs_and_the_next_does() {
    let world = World::with_own(&[], "mode = 'full_access'");
    let mut session = world.serve("");
    session.warm_up("own_echo");
    session.gateway.send(lines([
        call(100, "own_echo"),
        cancel(100),
        call(101, "own_echo"),
    ]));
    session.reply(101);
    session.gateway.send(call(102, "own_echo"));
    session.reply(102);
    assert_eq!(numbers_received(&world), [101, 102]);
    assert!(session.backlog.iter().all(|frame| frame["id"] != 100));
}

#[test]
fn a_late_cancellation_leaves_the_following_call_alone() {
    let world = World::with_own(&[], "mode = 'full_access'");
    let mut session = world.serve("");
    session.gateway.send(call(100, "own_echo"));
    session.reply(100);
    session.gateway.send(call(101, "own_hang"));
    eventually("the call arrives", || world.calls("own") == 2);
    session
        .gateway
        .send(lines([cancel(100), call(102, "own_echo")]));
    session.reply(102);
    assert!(world.received("own", "notifications/cancelled").is_empty());
    session.gateway.send(cancel(101));
    eventually("its own cancellation arrives", || {
        world.received("own", "notifications/cancelled").len() == 1
    });
}
