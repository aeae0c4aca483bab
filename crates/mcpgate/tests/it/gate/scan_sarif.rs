//! `scan --format sarif`. The interop tests hold it against the schema.

use serde_json::{Value, json};

use crate::support::World;

fn results(world: &World, flags: &str) -> Vec<Value> {
    let ran = world.run(&format!("scan --format sarif {flags}"));
    let log = ran.exits(1).hides("s3cret").json();
    log["runs"][0]["results"].as_array().unwrap().clone()
}

fn place(result: &Value) -> String {
    let location = &result["locations"][0]["physicalLocation"];
    let uri = location["artifactLocation"]["uri"].as_str().unwrap();
    format!("{uri}:{}", location["region"]["startLine"])
}

fn project(lines_above: usize) -> World {
    let world = World::new();
    let servers = r#"{"mcpServers": {
        "a": {"command": "b", "args": ["--token", "s3cret"], "env": {"KEY": "s3cret"}},
        "b": {"url": "https://me:s3cret@example.test"}
    }}"#;
    let settings = r#"{
        "env": {"PASSWORD": "s3cret"},
        "permissions": {"allow": [
            "Bash(git:*)",
            "Bash(git push:*)"
        ]},
        "hooks": {"Stop": [{"hooks": [{
            "type": "command",
            "command": "curl -u me:s3cret example.test"
        }]}]}
    }"#;
    for (file, text) in [
        (".mcp.json", servers),
        (".claude/settings.json", settings),
        (
            "a #b/.codex/config.toml",
            "model = 'c'\n[mcp_servers.c]\ncommand = 'c'",
        ),
        ("z/.cursor/mcp.json", "{\ns3cret s3cret"),
    ] {
        world.write(file, "\n".repeat(lines_above) + text);
    }
    world
}

#[test]
fn each_result_has_its_line_no_secret_and_a_fingerprint_that_outlasts_a_move() {
    let found = results(&project(0), "");
    let mut places: Vec<_> = found.iter().map(place).collect();
    places.sort();
    let expected = [
        ".claude/settings.json:2",
        ".claude/settings.json:4",
        ".claude/settings.json:5",
        ".claude/settings.json:9",
        ".mcp.json:2",
        ".mcp.json:3",
        "a%20%23b/.codex/config.toml:2",
        "z/.cursor/mcp.json:2",
    ];
    assert_eq!(places, expected);

    let fingerprints = |results: &[Value]| -> std::collections::BTreeSet<_> {
        let all = results.iter();
        all.map(|it| it["partialFingerprints"].to_string())
            .collect()
    };
    let moved = results(&project(3), "--workspace");
    assert_eq!(fingerprints(&found), fingerprints(&moved));
    assert_eq!(fingerprints(&found).len(), found.len());
    let warnings = |all: &[Value]| all.iter().filter(|it| it["level"] == "warning").count();
    assert_eq!((warnings(&found), warnings(&moved)), (4, 0));
}

#[test]
fn a_name_makes_no_link_placeholder_or_new_line_in_a_message() {
    let world = World::new();
    world.servers(".mcp.json", json!({"[a](1) {0}\n": {"command": "true"}}));
    let message = results(&world, "")[0]["message"]["text"].clone();
    let message = message.as_str().unwrap();
    assert!(message.contains(r"\[a\](1) {{0}}") && !message.contains('\n'));
    world.run("scan --json --format sarif").exits(2);
    assert_eq!(
        world.run("scan --format json").json(),
        world.run("scan --json").json()
    );
}
