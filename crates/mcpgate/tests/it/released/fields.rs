//! Each field of the release's JSON is still there, with the same type. More fields are allowed.

use std::{collections::BTreeSet, fs, os::unix::fs::symlink, path::Path, process::Stdio};

use serde_json::{Value, json};

use super::{
    fixture::{Fixture, list},
    routes::Console,
};
use crate::{
    broker::verdict,
    support::{LineReader, Peer, World, eventually, redirect_after_sign_in},
};

/// Lines such as `list: .servers[].name string`.
#[derive(Default)]
struct Fields(BTreeSet<String>);

impl Fields {
    fn add(&mut self, output: &str, value: &Value) {
        self.add_at(&format!("{output}: "), value);
    }

    fn add_at(&mut self, path: &str, value: &Value) {
        let kind = match value {
            Value::Null => "null",
            Value::Bool(_) => "boolean",
            Value::Number(_) => "number",
            Value::String(_) => "string",
            Value::Array(items) => {
                for item in items {
                    self.add_at(&format!("{path}[]"), item);
                }
                "array"
            }
            Value::Object(members) => {
                for (key, member) in members {
                    self.add_at(&format!("{path}.{key}"), member);
                }
                "object"
            }
        };
        self.0.insert(format!("{} {kind}", path.trim_end()));
    }

    /// Runs each command with `--json`, and files what it prints under the command's name.
    fn add_commands(&mut self, world: &World, lines: &[&str]) {
        for line in lines {
            let ran = world.run(&format!("--json {line}"));
            assert!(!ran.stdout.is_empty(), "{line}: {}", ran.stderr);
            let name = line.split(' ').next().unwrap();
            for value in serde_json::Deserializer::from_str(&ran.stdout).into_iter() {
                self.add(name, &value.unwrap());
            }
        }
    }
}

fn add_reports_and_edits(fields: &mut Fields) {
    let mut world = Fixture::open().world;
    let programs = world.root.join("bin");
    fs::create_dir(&programs).unwrap();
    symlink("/usr/bin/true", programs.join("claude")).unwrap();
    world
        .env
        .push(("PATH", format!("{}:/bin", programs.display())));
    world.write(
        ".claude/settings.json",
        json!({"hooks": {"SessionStart": []}}),
    );
    world.ok("add failing -- false");
    world.run("call failing echo --mode full_access").exits(1);
    fields.add_commands(
        &world,
        &[
            "list",
            "get db",
            "get remote",
            "get waiting",
            "doctor",
            "scan",
            "log",
            "explain db read",
            "explain waiting echo",
            "call db echo",
            "call db delete_all",
            "approve --dry-run",
            "approve waiting --yes",
            "reject waiting",
            "reset waiting",
            "add local --env A=b -- true x",
            "disable local",
            "enable local",
            "remove local",
            "logout remote",
        ],
    );
}

fn add_faults(fields: &mut Fields) {
    let world = World::new();
    let servers = json!({
        "old": {"command": "true", "autoApprove": ["x"], "env": {"A": "${A_TOKEN}"}},
        "invalid": {},
    });
    world.write(
        ".mcp.json",
        json!({"imports": ["codex"], "mcpServers": servers}),
    );
    world.write("~/.config/mcp/mcp.json", json!({"imports": ["cursor"]}));
    world.write("~/.codex/config.toml", "[mcp_servers");
    world.write(".cursor/mcp.json", "{");
    world.policy("mode = 'lost'");
    fields.add_commands(&world, &["list", "doctor", "scan", "migrate"]);
}

fn add_refused_request(fields: &mut Fields) {
    let world = Fixture::open().world;
    let mut session = world.serve("");
    session.request("prompts/list", json!({}));
    world.ok("reject db");
    let reply = session.request("prompts/get", json!({"name": "db_greet"}));
    fields.add("refused request", &reply);
}

fn add_login(fields: &mut Fields) {
    let Fixture { world, site } = Fixture::open();
    world.ok("logout remote");
    let mut command = world.command("login remote --no-open --json");
    let mut login = Peer::start(command.stderr(Stdio::piped()));
    let messages = LineReader::of(login.child.stderr.take().unwrap());
    let _heading = messages.line();
    login.send(redirect_after_sign_in(&messages.line()));
    let mut printed = String::new();
    while serde_json::from_str::<Value>(&printed).is_err() {
        printed += &login.stdout.line();
    }
    fields.add("login", &serde_json::from_str(&printed).unwrap());
    assert_eq!(site.state().issued, 2);
}

fn add_consent(fields: &mut Fields) {
    let world = World::with_own(&[], "");
    world.servers(".mcp.json", json!({"waiting": {"command": "true"}}));
    let watch = world.watch("");
    let console = Console::start(&world);
    fields.add("console", &console.announcement);
    let mut page = console.request("GET", "/api/events/page", "");
    let mut snapshot = page.json();

    let mut session = world.serve("");
    let id = session.begin("own_echo", json!({}));
    let request = watch.next();
    fields.add("watch request", &request);
    while snapshot["waiting"] == json!([]) {
        snapshot = page.json();
    }
    fields.add("/api/events", &snapshot);
    watch.send(json!({"open": request["requestId"]}));
    fields.add("watch arguments", &watch.next());
    watch.send(verdict(&request, "deny"));
    fields.add("watch resolved", &watch.next());
    fields.add("refused call", &session.reply(id));

    world.ok("reject waiting");
    let log = || world.read("~/.local/state/mcpgate/audit.jsonl");
    eventually("both lines are written", || log().lines().count() >= 2);
    for line in log().lines() {
        fields.add("audit line", &serde_json::from_str(line).unwrap());
    }
}

fn add_console(fields: &mut Fields) {
    let world = Fixture::open().world;
    let console = Console::start(&world);
    for (method, path, body) in [
        ("GET", "/api/servers", ""),
        ("GET", "/api/audit", ""),
        ("POST", "/api/preview", r#"{"name":"db","scope":"project"}"#),
    ] {
        fields.add(path, &console.request(method, path, body).json());
    }
}

#[test]
fn each_released_field_is_present_with_its_type() {
    let mut fields = Fields::default();
    add_reports_and_edits(&mut fields);
    add_faults(&mut fields);
    add_refused_request(&mut fields);
    add_login(&mut fields);
    add_consent(&mut fields);
    add_console(&mut fields);

    let present = Path::new(env!("CARGO_TARGET_TMPDIR")).join("fields.txt");
    let text: String = fields.0.iter().flat_map(|line| [line, "\n"]).collect();
    fs::write(&present, text).unwrap();
    let mut missing = list("fields.txt");
    missing.retain(|line| !fields.0.contains(line));
    assert!(
        missing.is_empty(),
        "not in {}: {missing:#?}",
        present.display()
    );
}
