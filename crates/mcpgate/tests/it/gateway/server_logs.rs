//! `mcpgate logs`, and the files behind it.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::PathBuf,
    process::Stdio,
    time::{Duration, SystemTime},
};

use serde_json::json;

use super::failed_servers::{FULL_ACCESS, after_script};
use crate::support::{GLOBAL, Peer, World, eventually, text};

const LOGS: &str = "~/.local/state/mcpgate/logs";

fn world_with_script(script: &str) -> World {
    let world = World::with_own(&[], FULL_ACCESS);
    world.servers(GLOBAL, json!({"own": after_script(&world, script)}));
    world
}

fn files_below(path: PathBuf) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(&path) else {
        return vec![path];
    };
    entries
        .flat_map(|entry| files_below(entry.unwrap().path()))
        .collect()
}

#[test]
fn it_shows_stderr_as_text_between_the_marks() {
    let world = world_with_script(r"printf 'one\n\033[2Jtwo\377\n' >&2");
    world.ok("logs own").says("has no log in this project yet");
    world
        .run("logs onw")
        .exits(2)
        .says("no server is named onw; did you mean own?");
    world.ok("call own echo");
    let shown = world.ok("logs own").stdout;
    let lines: Vec<_> = shown
        .lines()
        .map(|line| line.split_once(' ').unwrap().1)
        .collect();
    let expected = [
        "* starting",
        "| one",
        "| \\u001b[2Jtwo\u{fffd}",
        "* started",
        "* stopped with its gateway",
    ];
    assert_eq!(lines, expected);
    let last = world.ok("logs own -n 1 --json").json();
    assert_eq!(last["text"], "stopped with its gateway");
    world.write("../other/.git/HEAD", "");
    world.ok("logs own --project ../other").says("has no log");

    let mut unread = world
        .command("logs own")
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    drop(unread.stdout.take());
    assert!(unread.wait().unwrap().success());
}

#[test]
fn no_secret_reaches_the_disk() {
    let mut world = World::with_own(&[], FULL_ACCESS);
    let script = r#"exec >&2
        echo "got $API_TOKEN and $FETCHED and $2 in $REGION"
        printf 'split %.7s' "$API_TOKEN"; sleep 0.2; echo "${API_TOKEN#???????} end"
        printf '%8184s%s\n' '' "$API_TOKEN"
        echo "$SIGNING_KEY"
        echo "shape ghp_$(echo SECRETSECRETSECRETSECRETSECRETSECRET)"
        printf -- '-----BEGIN PRIVATE KEY-----\nSECRETabc\nSECRETdef\n-----END PRIVATE KEY-----\n'
        printf -- '-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\n\nSECRETghi\n-----END\n'
        printf -- '-----BEGIN PGP PRIVATE KEY BLOCK-----\n\nSECRETjkl\n-----END\n'
        echo "cannot log in with p@ss+&SECRET"
        exit 1"#;
    world.env.push(("MY_TOKEN", "SECRET-one-SECRET".into()));
    let env = json!({
        "API_TOKEN": "${MY_TOKEN}",
        "FETCHED": "!echo SECRET-two",
        "SIGNING_KEY": "SECRET-three\nSECRET-four",
        "DATABASE": "postgres://me:p%40ss+&SECRET@localhost/db",
        "REGION": "north",
    });
    let args = json!(["-c", script, "sh", "--password", "SECRET-five"]);
    world.servers(
        GLOBAL,
        json!({"own": {"command": "sh", "args": args, "env": env}}),
    );
    world.run("call own echo").exits(1);
    world
        .ok("logs own")
        .says("got ***** and ***** and ***** in north")
        .says("split ***** end")
        .says("[cut]");
    let files = files_below(world.path(LOGS));
    assert_eq!(files.len(), 2);
    for file in files {
        let stored = fs::read_to_string(&file).unwrap();
        assert!(!stored.contains("SECRET"), "{stored}");
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o077, 0);
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs /proc")]
fn a_flood_and_an_endless_line_stay_small_and_keep_the_last_words() {
    let world = world_with_script(
        "{ head -c 50000000 /dev/zero; echo; yes flood | head -n 100000; echo last words; } >&2",
    );
    let mut session = world.serve("");
    let call = json!({"server": "own", "tool": "echo"});
    assert_eq!(text(&session.call("mcp", call)), "{}");
    eventually("all is read", || {
        world.ok("logs own -n 3").stdout.contains("| last words")
    });
    assert!(session.memory() < 30_000, "{} KiB", session.memory());
    let files = files_below(world.path(LOGS));
    let size: u64 = files
        .iter()
        .map(|file| file.metadata().unwrap().len())
        .sum();
    assert!(size <= 2 * 1024 * 1024, "{size}");
}

#[test]
fn following_misses_no_line_across_rotation_restarts_and_gateways() {
    let world = world_with_script(
        r#"for n in $(seq 60); do printf '%4000s\n' "$(cat ~/round) $n"; done >&2"#,
    );
    let follower = Peer::start(world.command("logs own --follow").stderr(Stdio::null()));
    let lines_of_round = |round: usize, count: usize| {
        let mut seen = 0;
        while seen < count {
            let line = follower.stdout.line();
            if line.contains("| ") {
                assert!(
                    line.contains(&format!(" round{round} ")),
                    "{}",
                    line.replace("  ", "")
                );
                seen += 1;
            }
        }
    };
    world.write("~/round", "round0");
    let mut sessions = [world.serve("--only own"), world.serve("--only own")];
    for session in &mut sessions {
        session.call("echo", json!({}));
    }
    lines_of_round(0, 120);
    for round in 1..6 {
        world.write("~/round", format!("round{round}"));
        world.ok("restart own");
        lines_of_round(round, 120);
    }
    world
        .ok("logs own")
        .hides("round0")
        .says("round5 60")
        .says("] * stopped by `mcpgate restart`");
}

#[test]
fn a_log_that_cannot_be_written_does_not_stop_the_server() {
    let world = world_with_script("echo hello >&2");
    world.write(LOGS, "a file where the folder should be");
    world.write("~/.local/state/mcpgate/gateways", "and another");
    assert_eq!(text(&world.serve("").call("own_echo", json!({}))), "{}");
    world.run("logs own").exits(1).says("cannot read");
}

#[test]
fn a_command_that_only_lists_tools_leaves_the_servers_output_to_the_log() {
    for command in ["tools", "suggest --dry-run", "allow own echo --dry-run"] {
        let world = world_with_script("echo chatter >&2");
        world.ok(command).hides("chatter");
        world.ok("logs own").says("| chatter");
    }
}

#[test]
fn a_log_that_nothing_was_added_to_for_a_month_is_removed() {
    let world = world_with_script("");
    for (project, days) in [("old", 31), ("recent", 29)] {
        let log = format!("{LOGS}/{project}/server/log.jsonl");
        world.write(&log, "");
        let time = SystemTime::now() - Duration::from_secs(days * 24 * 3600);
        fs::File::open(world.path(&log))
            .unwrap()
            .set_modified(time)
            .unwrap();
    }
    world.ok("call own echo");
    assert!(!world.path(LOGS).join("old").exists());
    assert!(world.path(LOGS).join("recent/server/log.jsonl").exists());
    world.ok("logs own").says("* started");
}
