//! Each way in which a request for consent ends.

use serde_json::{Value, json};

use super::{accept, verdict};
use crate::support::{Era, Peer, Session, World, refusal, text};

/// A call that waits, and its request as the watcher sees it.
struct WaitingCall {
    watch: Peer,
    session: Session,
    id: u64,
    request: Value,
}

fn waiting_call(world: &World) -> WaitingCall {
    let watch = world.watch("");
    let mut session = world.serve("");
    let id = session.begin("own_echo", json!({"n": 1}));
    let request = watch.next();
    WaitingCall {
        watch,
        session,
        id,
        request,
    }
}

/// A yes that comes now must run nothing: only the call after it reaches the server.
#[track_caller]
fn assert_ended_with(
    world: &World,
    watch: &Peer,
    session: &mut Session,
    request: &Value,
    outcome: &str,
) {
    assert_eq!(
        watch.next(),
        json!({"event": "resolved", "requestId": request["requestId"], "outcome": outcome})
    );
    watch.send(verdict(request, "allow"));
    let before = world.calls("own");
    let id = session.begin("own_read", json!({}));
    watch.send(verdict(&watch.next(), "allow"));
    session.reply(id);
    assert_eq!(world.calls("own"), before + 1);
}

#[test]
fn an_allow_sends_the_same_bytes_once() {
    let world = World::with_own(&[], "");
    let WaitingCall {
        watch,
        mut session,
        id,
        request,
    } = waiting_call(&world);
    let shown = [
        "event", "serverId", "toolName", "source", "client", "preview",
    ]
    .map(|key| &request[key]);
    assert_eq!(
        shown,
        [
            "request",
            "own",
            "echo",
            "model",
            "tester",
            "{\n  \"n\": 1\n}"
        ]
    );
    assert_eq!(
        request["argumentsHash"],
        mcpgate_gate::Digest::of(r#"{"n":1}"#).to_string()
    );
    watch.send(format!("{0}\n{0}", verdict(&request, "allow")));
    assert_eq!(text(&session.reply(id)), r#"{"n":1}"#);
    assert_ended_with(&world, &watch, &mut session, &request, "allowed");
    assert_eq!(world.calls("own"), 2);
}

#[test]
fn a_denial_runs_nothing_and_never_gives_the_model_the_request_id() {
    let world = World::with_own(&[], "");
    let WaitingCall {
        watch,
        mut session,
        id,
        request,
    } = waiting_call(&world);
    watch.send(verdict(&request, "deny"));
    let reply = session.reply(id);
    assert_eq!(
        (refusal(&reply), &reply["result"]["isError"]),
        ("denied", &json!(true))
    );
    assert!(
        !reply
            .to_string()
            .contains(request["requestId"].as_str().unwrap())
    );
    assert_ended_with(&world, &watch, &mut session, &request, "denied");
}

#[test]
fn a_late_allow_after_cancel_runs_nothing() {
    let world = World::with_own(&[], "");
    let WaitingCall {
        watch,
        mut session,
        id,
        request,
    } = waiting_call(&world);
    session.notify("notifications/cancelled", json!({"requestId": id}));
    assert_ended_with(&world, &watch, &mut session, &request, "cancelled");
    assert!(session.backlog.is_empty());
}

#[test]
fn a_request_that_nobody_answers_times_out() {
    let world = World::with_own(&[], "timeout_seconds = 1");
    let WaitingCall {
        watch,
        mut session,
        id,
        request,
    } = waiting_call(&world);
    assert_eq!(refusal(&session.reply(id)), "timeout");
    world.policy("");
    assert_ended_with(&world, &watch, &mut session, &request, "timeout");
}

#[test]
fn a_request_ends_with_its_last_surface_and_one_that_starts_later_counts() {
    let world = World::with_own(&[], "");
    let WaitingCall {
        watch: first,
        mut session,
        id,
        request,
    } = waiting_call(&world);
    let second = world.watch("");
    assert_eq!(second.next()["requestId"], request["requestId"]);
    drop(first);
    second.send(verdict(&request, "allow"));
    assert_eq!(
        (refusal(&session.reply(id)), &second.next()["outcome"]),
        ("", &json!("allowed"))
    );

    let id = session.begin("own_echo", json!({}));
    second.next();
    drop(second);
    assert_eq!(refusal(&session.reply(id)), "surface-closed");
    let reply = session.call("own_echo", json!({}));
    assert!(refusal(&reply) == "no-approver" && text(&reply).contains("mcpgate watch"));
    assert_eq!(
        std::fs::read_dir(world.path("~/.local/state/mcpgate/approvers"))
            .unwrap()
            .count(),
        0
    );
    assert_eq!(world.calls("own"), 1);
}

#[test]
fn a_request_ends_with_its_conversation_whether_the_gateway_leaves_or_is_killed() {
    for is_killed in [false, true] {
        let world = World::with_own(&[], "");
        let WaitingCall {
            watch,
            mut session,
            request,
            ..
        } = waiting_call(&world);
        if is_killed {
            session.gateway.child.kill().unwrap()
        } else {
            drop(session.gateway.child.stdin.take())
        }
        assert_ended_with(
            &world,
            &watch,
            &mut world.serve(""),
            &request,
            "conversation-ended",
        );
    }
}

#[test]
fn revoking_a_server_refuses_its_waiting_calls_with_its_new_state() {
    let world = World::with_own(&[], "");
    let WaitingCall {
        watch,
        mut session,
        id,
        request,
    } = waiting_call(&world);
    world.ok("disable own");
    assert_eq!(refusal(&session.reply(id)), "disabled");
    world.ok("enable own");
    assert_ended_with(&world, &watch, &mut session, &request, "revoked");
}

#[test]
fn gate_and_policy_are_checked_again_after_a_yes() {
    for (file, content, reason) in [
        (crate::support::GLOBAL, "{}", ""),
        (
            "~/.config/mcpgate/policy.toml",
            "deny = [{ tool = '*' }]",
            "policy",
        ),
    ] {
        let world = World::with_own(&[], "");
        let WaitingCall {
            watch,
            mut session,
            id,
            request,
        } = waiting_call(&world);
        world.write(file, content);
        watch.send(verdict(&request, "allow"));
        let reply = session.reply(id);
        assert!(
            reply["result"]["isError"] == true
                && refusal(&reply).contains(reason)
                && world.calls("own") == 0
        );
    }
}

#[test]
fn an_answer_resumes_exactly_one_of_two_identical_calls_and_must_match_it_in_full() {
    let world = World::with_own(&[], "");
    let WaitingCall {
        watch,
        mut session,
        id: first,
        request,
    } = waiting_call(&world);
    let second = session.begin("own_echo", json!({"n": 1}));
    let twin = watch.next();
    for key in ["requestId", "conversationId", "argumentsHash"] {
        let mut forged = verdict(&request, "allow");
        forged[key] = mcpgate_gate::Digest::of("other").to_string().into();
        watch.send(forged);
    }
    watch.send(verdict(&twin, "allow"));
    assert_eq!(refusal(&session.reply(second)), "");
    watch.send(verdict(&request, "deny"));
    assert_eq!(
        (refusal(&session.reply(first)), world.calls("own")),
        ("denied", 1)
    );
}

#[test]
fn only_an_explicit_allow_in_the_clients_dialog_is_consent() {
    let world = World::with_own(&[], "");
    for era in [Era::Handshake, Era::Stateless] {
        let mut session = world.serve_with_dialog(era);
        for (answer, reason) in [
            (json!({"action": "accept"}), "denied"),
            (json!({"action": "accept", "content": {}}), "denied"),
            (accept("ALLOW"), "denied"),
            (
                json!({"action": "decline", "content": {"decision": "allow"}}),
                "denied",
            ),
            (
                json!({"action": "cancel", "content": {"decision": "allow"}}),
                "no-approver",
            ),
        ] {
            assert_eq!(
                refusal(&session.call_and_answer("own_echo", answer).0),
                reason
            );
        }
    }
    assert_eq!(world.calls("own"), 0);
}

#[test]
fn the_first_answer_wins_and_a_cancelled_dialog_leaves_the_other_surfaces() {
    let world = World::with_own(&[], "");
    let watch = world.watch("");
    let mut session = world.serve_with_dialog(Era::Handshake);
    let id = session.begin("own_echo", json!({}));
    let dialog = session.wait_for("elicitation/create");
    watch.send(verdict(&watch.next(), "deny"));
    assert_eq!(
        session.wait_for("notifications/cancelled")["params"]["requestId"],
        dialog["id"]
    );
    session.respond(&dialog, accept("allow"));
    assert_eq!(
        (refusal(&session.reply(id)), &watch.next()["outcome"]),
        ("denied", &json!("denied"))
    );

    let id = session.begin("own_echo", json!({}));
    let dialog = session.wait_for("elicitation/create");
    session.respond(&dialog, json!({"action": "cancel"}));
    session.request("ping", json!({}));
    watch.send(verdict(&watch.next(), "allow"));
    assert_eq!((refusal(&session.reply(id)), world.calls("own")), ("", 1));
}

#[test]
fn a_waiting_call_reports_progress_and_its_own_time_out_starts_after_the_answer() {
    let world = World::with_own(&[], "");
    world.write(
        "~/.pi/agent/mcp.json",
        json!({"settings": {"requestTimeoutMs": 1500}}),
    );
    let watch = world.watch("");
    let mut session = world.serve("");
    let id = session.send(
        "tools/call",
        json!({"name": "own_echo", "_meta": {"progressToken": "p"}}),
    );
    let mut progress = || {
        session.wait_for("notifications/progress")["params"]["progress"]
            .as_f64()
            .unwrap()
    };
    let waited = [progress(), progress()];
    watch.send(verdict(&watch.next(), "allow"));
    assert_eq!(text(&session.reply(id)), "{}");
    assert!(
        waited[0] < waited[1]
            && session.backlog.last().unwrap()["params"]
                == json!({"progressToken": "p", "progress": 1})
    );
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs /proc")]
fn ten_thousand_unanswered_calls_cost_no_memory_and_other_conversations_go_on() {
    // On a busy machine the flood outlasts the usual timeout, which would make room among the waiting calls.
    let world = World::with_own(&[], "timeout_seconds = 3600");
    let watch = world.watch("");
    let mut session = world.serve("");
    let arguments = json!({"text": "x".repeat(2000)});
    for _ in 0..64 {
        session.begin("own_echo", arguments.clone());
        watch.next();
    }
    let mut flood = |calls| {
        for _ in 0..calls {
            assert_eq!(
                refusal(&session.call("own_echo", arguments.clone())),
                "too-many-pending"
            );
        }
        session.memory()
    };
    let early = flood(500);
    let late = flood(9436);
    assert!(late < early + 512, "{early} KiB, then {late} KiB");
    let id = session.send(
        "tools/call",
        json!({"name": "own_echo", "_meta": {"threadId": "another"}}),
    );
    watch.send(verdict(&watch.next(), "allow"));
    assert_eq!((refusal(&session.reply(id)), world.calls("own")), ("", 1));
}

#[test]
fn the_view_hides_secrets_and_marks_cuts_while_the_call_is_unchanged() {
    let world = World::with_own(&[], "");
    let watch = world.watch("");
    let mut session = world.serve("");
    let arguments =
        json!({"deep": [{"apiKey": "s3cret"}], "long": "x".repeat(100_000), "last": "a\u{1b}b"});
    let id = session.begin("own_echo", arguments.clone());
    let request = watch.next();
    let preview = request["preview"].as_str().unwrap();
    assert!(preview.len() <= 16 * 1024 && !request.to_string().contains("s3cret"));
    assert!(
        ["[hidden: 8 bytes]", "more bytes]", r#""last": "a\u001bb""#]
            .iter()
            .all(|mark| preview.contains(mark)),
        "{preview}"
    );
    watch.send(json!({"open": request["requestId"]}));
    assert!(watch.next()["text"].as_str().unwrap().contains("s3cret"));
    watch.send(verdict(&request, "allow"));
    assert_eq!(text(&session.reply(id)), arguments.to_string());
}

#[test]
fn a_watcher_on_a_channel_serves_that_gateway_alone_however_long_the_home_is() {
    let mut world = World::with_own(&[], "");
    let home = world.root.join("h".repeat(120));
    std::os::unix::fs::symlink(world.path("~/"), &home).unwrap();
    world.env.push(("HOME", home.display().to_string()));
    let watch = world.watch("--channel a");
    let mut ours = world.serve("--channel a");
    assert_eq!(
        refusal(&world.serve("").call("own_echo", json!({}))),
        "no-approver"
    );
    let id = ours.begin("own_echo", json!({}));
    watch.send(verdict(&watch.next(), "allow"));
    assert_eq!(refusal(&ours.reply(id)), "");
}
