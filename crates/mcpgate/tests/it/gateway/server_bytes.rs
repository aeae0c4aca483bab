//! Servers that flood, close a stream or write what is no proper reply, and clients that do not read.

use std::{io::Write, process::Stdio};

use serde_json::{Value, json};

use super::failed_servers::{FULL_ACCESS, after_script};
use crate::support::{GLOBAL, LineReader, Peer, Session, World, eventually, text};

/// Its tool `act` runs the script in its first argument. Its tool `well` answers "well".
const SERVER: &str = r#"
reply() { printf '{"jsonrpc":"2.0","id":%s%s}\n' "$id" "$1"; }
say() { reply ',"result":{"content":[{"type":"text","text":"'"$1"'"}]}'; }
tool() { printf '{"name":"%s","description":"%60000s","inputSchema":{"type":"object"}}' "$1" .; }
while read -r line; do
  id=${line#*'"id":'}; id=${id%%,*}
  case $line in
    *'"notifications/'*) ;;
    *'"initialize"'*) reply ',"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{"listChanged":true}}}' ;;
    *'"tools/list"'*) reply ',"result":{"tools":['"$(tool act),$(tool well)"']}' ;;
    *'"act"'*) eval "$1" ;;
    *'"well"'*) say well ;;
    *) reply ',"error":{"code":-32601,"message":"no"}' ;;
  esac
done
"#;

fn world_that_acts(script: &str) -> World {
    let world = World::new();
    world.policy(FULL_ACCESS);
    world.write("~/server.sh", SERVER);
    let odd = json!({"command": "sh", "args": [world.path("~/server.sh"), script]});
    world.servers(GLOBAL, json!({"odd": odd, "own": world.mock("own", &[])}));
    world
}

fn call(session: &mut Session, server: &str, tool: &str) -> Value {
    session.call("mcp", json!({"server": server, "tool": tool}))
}

fn call_frame(server: &str, tool: &str) -> Value {
    let params = json!({"name": "mcp", "arguments": {"server": server, "tool": tool}});
    json!({"jsonrpc": "2.0", "id": server, "method": "tools/call", "params": params})
}

#[test]
fn an_endless_flood_of_short_lines_leaves_other_servers_working() {
    for flood in [
        "yes",
        "yes >&2",
        "yes ''",
        r#"yes '{"jsonrpc":"2.0","method":"notifications/message"}'"#,
    ] {
        let world = world_that_acts(&format!("say begun; {flood}"));
        let mut session = world.serve("");
        assert_eq!(text(&call(&mut session, "own", "echo")), "{}");
        assert_eq!(text(&call(&mut session, "odd", "act")), "begun");
        for _ in 0..10 {
            assert_eq!(text(&call(&mut session, "own", "echo")), "{}", "{flood}");
        }
    }
}

#[test]
fn a_flood_is_counted_on_stderr_and_a_client_that_never_reads_that_is_served() {
    let world = world_that_acts("yes $(printf %01000d 0) | head -n 5000; say done");
    let mut gateway = Peer::start(world.command("serve").stderr(Stdio::piped()));
    for _ in 0..3 {
        gateway.send(call_frame("odd", "act"));
        let mut reply = gateway.next();
        while reply["id"] != "odd" {
            reply = gateway.next();
        }
        assert_eq!(text(&reply), "done");
    }
    let stderr = LineReader::of(gateway.child.stderr.take().unwrap());
    let is_count = |line: &str| line.ends_with("lines of odd came too fast and were left out");
    let mut shown = 0;
    while !is_count(&stderr.line()) {
        shown += 1;
    }
    assert!(shown < 5000, "{shown}");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs /proc")]
fn replies_that_the_client_has_not_read_are_not_built_ahead() {
    let search = json!({"name": "mcp", "arguments": {"describe": "odd_act"}});
    for (method, params) in [("tools/list", json!({})), ("tools/call", search)] {
        let world = world_that_acts("");
        let mut session = world.serve("");
        call(&mut session, "odd", "well");
        let frame = |id| json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        let frames: Vec<_> = (1000..1500).map(|id| frame(id).to_string()).collect();
        let before = session.memory();
        session.gateway.send(frames.join("\n"));
        // These replies are twice the limit, so the gateway has paused and gone on.
        let mut answered = 0;
        while answered < 40 {
            let line = session.gateway.stdout.line();
            answered += usize::from(line.len() > 60_000);
            let grown = session.memory().saturating_sub(before);
            assert!(grown < 20 * 1024, "{method}: {grown} KiB");
        }
    }
}

#[test]
fn a_server_that_closes_a_stream_and_lives_on_fails_its_call_and_is_replaced() {
    for (script, cause) in [
        ("exec <&-; sleep 600", "it closed its input"),
        ("exec >&-; sleep 600", "it closed its output"),
    ] {
        let world = world_that_acts(script);
        let mut session = world.serve("");
        let reply = call(&mut session, "odd", "act");
        assert!(text(&reply).contains(cause), "{reply}");
        assert_eq!(text(&call(&mut session, "odd", "well")), "well");
    }
}

#[test]
fn a_reply_that_is_neither_a_result_nor_an_error_ends_its_call() {
    for (members, cause) in [
        ("", "`result` or `error`"),
        (r#","error":null"#, "`result` or `error`"),
        (r#","result":7"#, "not an object"),
        (r#","error":"no disk""#, "no disk"),
        (r#","error":{"code":"E1","message":"no disk"}"#, "no disk"),
        (r#","error":{"code":5}"#, "malformed"),
        (
            r#","result":{},"error":{"code":5,"message":"both"}"#,
            "both",
        ),
    ] {
        let world = world_that_acts(&format!("reply '{members}'"));
        let mut session = world.serve("");
        let reply = call(&mut session, "odd", "act");
        let error = &reply["error"];
        let is_proper_error = error["code"].is_i64() && error["message"].is_string();
        assert!(
            is_proper_error || reply["result"]["isError"] == true,
            "{reply}"
        );
        assert!(reply.to_string().contains(cause), "{reply}");
        assert_eq!(text(&call(&mut session, "odd", "well")), "well");
    }
}

#[test]
fn noise_without_a_newline_before_the_first_reply_is_logged_and_survived() {
    for noise in [r"\033]0;title\007", "{me} > ", r"\357\273\277", r"\377> "] {
        let world = World::with_own(&[], FULL_ACCESS);
        let entry = after_script(&world, &format!("printf '{noise}'"));
        world.servers(GLOBAL, json!({"own": entry}));
        // The second session knows the era, so its first reply is the one to `initialize`.
        for starts in 1..=2 {
            let mut session = world.serve("");
            assert_eq!(text(&call(&mut session, "own", "echo")), "{}", "{noise}");
            assert_eq!(world.starts("own").len(), starts);
        }
        if noise.starts_with('{') {
            eventually("the noise is logged", || {
                world.ok("logs own").stdout.contains("stdout: {me} >")
            });
        }
    }
}

#[test]
fn a_reply_that_a_later_log_line_quotes_is_not_the_reply() {
    let world = world_that_acts("printf 'DEBUG '; say quoted; printf '[x] '; say quoted; say real");
    assert_eq!(text(&call(&mut world.serve(""), "odd", "act")), "real");
}

#[test]
fn bytes_that_are_not_utf8_are_replaced_in_a_result_and_refused_in_a_request() {
    let world = world_that_acts(r#"say "$(printf 'caf\351 é')""#);
    let mut session = world.serve("");
    assert_eq!(text(&call(&mut session, "odd", "act")), "caf\u{fffd} é");

    let start = br#"{"jsonrpc":"2.0","id":99,"method":"tools/call","params":{"name":"own_echo","arguments":{"a":""#;
    let mut input = session.gateway.child.stdin.as_ref().unwrap();
    input
        .write_all(&[start, &b"\xe9\"}}}\n"[..]].concat())
        .unwrap();
    assert_eq!(session.reply(99)["error"]["code"], -32700);
    assert_eq!(world.calls("own"), 0);
}
