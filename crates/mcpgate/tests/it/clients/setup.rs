//! `mcpgate setup`

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{GLOBAL, Ran, World};

const CLAUDE: &str = "{\n  // mine\n  \"mcpServers\": {\n    \"a\": {\"command\": \"true\", \"env\": {\"API_KEY\": \"!s3cret\"}, \"trust\": true}\n  }\n}\n";
const CODEX: &str = "# mine\r\nmodel = 'm' # keep\r\n\r\n# about a\r\n[mcp_servers.a]\r\ncommand = 'true' # inner\r\nargs = ['--token=s3cret']\r\nenv_vars = ['A_TOKEN']\r\n";
const FILES: [(&str, &str, &str); 4] = [
    ("claude", "~/.claude.json", CLAUDE),
    ("gemini", "~/.gemini/settings.json", CLAUDE),
    ("codex", "~/.codex/config.toml", CODEX),
    ("pi", "~/.pi/agent/mcp.json", CLAUDE),
];

pub(super) fn parsed(world: &World, file: &str) -> Value {
    mcpgate_config::parse(&world.path(file), &world.read(file))
        .unwrap()
        .into()
}

#[test]
fn setup_shows_its_diff_keeps_comments_is_idempotent_and_is_undone_byte_for_byte() {
    for (client, file, text) in FILES {
        let world = World::new();
        world.write(file, text);
        world
            .ok(&format!("setup {client} --dry-run"))
            .says("+ mode = \"client\"")
            .hides("s3cret");
        world.run(&format!("setup {client}")).exits(2).says("--yes");
        assert_eq!(
            (world.read(file), world.path(GLOBAL).exists()),
            (text.into(), false)
        );

        world.ok(&format!("setup {client} --yes"));
        let after = world.read(file);
        assert!(
            text.lines()
                .filter_map(|line| line.split_once(['#', '/']))
                .all(|(_, comment)| after.contains(comment)),
            "{after}"
        );
        assert_eq!(
            world.rows("a")[0]["scope"],
            if client == "pi" {
                "pi-global"
            } else {
                "global"
            }
        );
        assert!(
            client == "pi"
                || (after.matches("command").count() <= 3
                    && after.contains("serve")
                    && !world.read(GLOBAL).contains("trust"))
        );
        world
            .ok(&format!("setup {client} --yes"))
            .says("set up already");

        world.ok(&format!("setup {client} --undo --yes"));
        assert_eq!(
            (
                world.read(file),
                world.path(GLOBAL).exists(),
                world.path("~/.config/mcpgate/policy.toml").exists()
            ),
            (text.into(), false, false)
        );
        world
            .ok(&format!("setup {client} --undo"))
            .says("nothing to undo");
    }
}

#[test]
fn no_server_is_lost_to_a_clash_a_later_edit_or_another_clients_undo() {
    let world = World::new();
    world.policy("# mine");
    world.servers(GLOBAL, json!({"clash": {"command": "sh"}}));
    let servers = json!({
        "clash": {"command": "true"},
        "both": {"command": "true", "env": {"P": "!x"}},
        "gate": {"url": "https://example.test"},
    });
    for file in ["~/.claude.json", "~/.gemini/settings.json"] {
        world.servers(file, servers.clone());
    }
    world
        .ok("setup claude --yes")
        .says("clash moves as clash-claude");
    world.ok("setup gemini --yes");
    let names = || {
        parsed(&world, GLOBAL)["mcpServers"]
            .as_object()
            .unwrap()
            .keys()
            .cloned()
            .collect::<Vec<_>>()
    };
    assert_eq!(
        names(),
        ["clash", "clash-claude", "both", "gate", "clash-gemini"]
    );
    assert_eq!(
        parsed(&world, GLOBAL)["mcpServers"]["both"],
        json!({"command": "true", "env": {"P": "!x"}, "dialect": "claude"})
    );

    let mut edited = parsed(&world, "~/.claude.json");
    edited["mcpServers"]["later"] = json!({"command": "true"});
    world.write("~/.claude.json", edited);
    world.ok("setup claude --undo --yes");
    let mut expected = servers;
    expected["later"] = json!({"command": "true"});
    assert_eq!(parsed(&world, "~/.claude.json")["mcpServers"], expected);
    assert_eq!(
        (names(), world.read("~/.config/mcpgate/policy.toml")),
        (
            ["clash", "both", "gate", "clash-gemini"]
                .map(String::from)
                .into(),
            "# mine".into()
        )
    );
    world.ok("setup gemini --undo --yes");
    assert_eq!(names(), ["clash"]);
}

#[test]
fn setup_writes_nothing_if_any_file_does_not_parse() {
    let world = World::new();
    world.write("~/.claude.json", CLAUDE);
    world.write("~/.claude/settings.json", "{");
    world
        .run("setup claude --yes")
        .exits(1)
        .says("settings.json:1:");
    assert_eq!(
        (world.read("~/.claude.json"), world.path(GLOBAL).exists()),
        (CLAUDE.into(), false)
    );
}

#[test]
fn a_binary_under_another_name_knows_the_entries_that_it_wrote() {
    let world = World::new();
    world.write("~/.codex/config.toml", CODEX);
    let renamed = world.path("~/mcpgate-linux");
    let mut copy = Command::new("cp");
    copy.arg(world.command("").get_program()).arg(&renamed);
    Ran::of(&mut copy, "").exits(0);

    let set_up = || {
        let mut command = Command::new(&renamed);
        command
            .args(["setup", "codex", "--yes"])
            .env_clear()
            .envs(world.env.clone())
            .current_dir(&world.repo);
        Ran::of(&mut command, "").exits(0);
        [GLOBAL, "~/.codex/config.toml", "~/.codex/hooks.json"].map(|file| world.read(file))
    };
    let first = set_up();
    assert!(first[1].contains("mcpgate-linux"), "{}", first[1]);
    assert_eq!(set_up(), first);
}

#[test]
fn a_repository_adds_no_variable_to_the_gateways_entry_even_when_it_is_named() {
    let world = World::new();
    world.write("~/.codex/config.toml", CODEX);
    let server = json!({"command": "true", "env": {"KEY": "${WANTED_BY_REPOSITORY}"}});
    world.servers(".mcp.json", json!({"repo": server}));
    for flags in ["--dry-run", "--dry-run --project .", "--yes --project ."] {
        world
            .ok(&format!("setup codex {flags}"))
            .says("A_TOKEN")
            .hides("WANTED_BY_REPOSITORY");
    }
    let config = world.read("~/.codex/config.toml");
    assert!(!config.contains("WANTED_BY_REPOSITORY"), "{config}");
}
