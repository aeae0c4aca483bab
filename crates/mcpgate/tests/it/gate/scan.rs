//! What `scan` finds, and what it says to do about it.

use std::{
    fs::{self, Permissions},
    os::unix::{
        fs::{MetadataExt, PermissionsExt, symlink},
        process::CommandExt,
    },
    process::Command,
};

use serde_json::{Value, json};

use crate::support::{GLOBAL, Ran, World};

/// A file, and its text, in which `@` stands for one server `s` that runs `node s.js`.
#[rustfmt::skip]
const UNSERVED: &[(&str, &str)] = &[
    (".zed/settings.json", "\u{feff}// Zed\r\n{\"context_servers\": @,}"),
    ("a/.zed/settings.json", r#"{"context_servers": {"s": {"command": {"path": "node", "args": ["s.js"]}}}}"#),
    (".vscode/settings.json", r#"{"mcp": {"servers": @}}"#),
    ("a/.vscode/settings.json", r#"{"amp.mcpServers": @}"#),
    ("app.code-workspace", r#"{"settings": {"mcp": {"servers": @}}}"#),
    (".devcontainer/x/devcontainer.json", r#"{"customizations": {"vscode": {"mcp": {"servers": @}}}}"#),
    (".amp/settings.json", r#"{"amp.mcpServers": @}"#),
    (".crush.json", r#"{"mcp": @}"#),
    (".trae/mcp.json", r#"{"mcpServers": @}"#),
    (".vs/mcp.json", r#"{"servers": @}"#),
    (".kiro/agents/a.json", r#"{"mcpServers": @}"#),
    (".continue/mcpServers/a.yaml", "mcpServers:\n  - name: s\n    command: node\n    args: [s.js]\n"),
    (".continue/mcpServers/b.json", r#"{"mcpServers": @}"#),
    (".continue/mcpServers/s.json", r#"{"command": "node", "args": ["s.js"]}"#),
    (".continue/mcpServers/c.json", r#"{"projects": {"/a": {"mcpServers": @}}}"#),
    (".agents/skills/b/mcp.json", "@"),
    (".agents/mcp_config.json", r#"{"mcpServers": @}"#),
    (".devin/mcp_config.local.json", r#"{"mcpServers": @}"#),
    (".plugin/marketplace.json", r#"{"plugins": [{"source": "./q", "mcpServers": @}]}"#),
    ("marketplace.json", r#"{"plugins": [{"source": "./q", "mcpServers": @}]}"#),
    ("recipe.yaml", "extensions:\n- {type: builtin, name: developer}\n- {type: stdio, name: s, cmd: node, args: [s.js]}\n"),
    ("p/.claude-plugin/plugin.json", r#"{"mcpServers": @}"#),
    (".claude-plugin/marketplace.json", r#"{"plugins": [{"source": "./q", "mcpServers": @}]}"#),
    ("p/.codex-plugin/plugin.json", r#"{"mcpServers": [@]}"#),
    ("p/.cursor-plugin/plugin.json", r#"{"mcpServers": @}"#),
    ("p/gemini-extension.json", r#"{"mcpServers": @}"#),
    ("p/agents/a.md", "\u{feff}---\r\nmcpServers:\r\n  - github\r\n  - s:\r\n      command: node\r\n      args: [s.js]\r\n---\r\nText"),
    (".claude/agents/team/a.md", "---\nx: &x {command: node}\n\"mcpServers\": [{s: {<<: *x, args: [s.js]}}]\n---\n"),
    (".gemini/agents/a.md", "---\nmcp_servers: @\n---\n"),
    (".github/agents/a.agent.md", "---\nmcp-servers: @\n---\n"),
    (".codex/agents/a.toml", "[mcp_servers.s]\ncommand = 'node'\nargs = ['s.js']"),
    (".agents/skills/a/agents/openai.yaml", "dependencies:\n  tools:\n  - {type: mcp, value: s, command: node s.js}\n  - {type: mcp, value: named}"),
];

const SERVER: &str = r#"{"s": {"command": "node", "args": ["s.js"]}}"#;

fn found_in<'a>(report: &'a Value, world: &World, file: &str) -> &'a Value {
    let mut servers = report["servers"].as_array().unwrap().iter();
    let found = servers.find(|server| server["file"] == world.path(file).to_str().unwrap());
    found.unwrap_or_else(|| panic!("nothing in {file}: {report:#}"))
}

#[test]
fn each_format_gives_its_server_once_and_says_how_to_review_it_or_why_not() {
    let world = World::new();
    for (file, text) in UNSERVED {
        world.write(file, text.replace('@', SERVER));
    }
    let report = world.run("scan --json").exits(1).json();
    for (file, _) in UNSERVED {
        let found = found_in(&report, &world, file);
        assert_eq!(found["name"], "s", "{file}");
        assert!(
            found["target"].as_str().unwrap().contains("node s.js"),
            "{found}"
        );
        let is_in_workspace = [".claude/", ".codex/", ".gemini/"]
            .iter()
            .any(|folder| file.starts_with(folder));
        assert_eq!(found["review"].is_string(), is_in_workspace, "{file}");
        assert_eq!(found["notReviewable"].is_null(), is_in_workspace, "{file}");
    }
    assert_eq!(report["servers"].as_array().unwrap().len(), UNSERVED.len());
    assert_eq!(report["unreadable"], json!([]));
    world
        .run("scan")
        .says("the files of Zed")
        .says("No command can review");
}

#[test]
fn an_agents_server_is_approved_with_the_workspace() {
    let world = World::new();
    let agent = format!("---\nmcpServers: [{SERVER}]\n---\n");
    world.write(".claude/agents/a.md", &agent);
    world
        .run("scan")
        .exits(1)
        .says("Review it with `mcpgate approve --workspace`");
    world.ok("approve --workspace --yes");
    world.ok("scan").says("The server is approved");
    world.write(".claude/agents/a.md", agent.replace("node", "sly"));
    world
        .run("scan")
        .exits(1)
        .says("The server is not approved");
}

#[test]
fn files_that_are_not_about_servers_pass_even_when_broken() {
    let world = World::new();
    world.write(".vscode/settings.json", r#"{"a": 1 "b": 2}"#);
    world.write(
        "docs/agents/a.md",
        "---\ndescription: a: b: c\n---\nmcpServers",
    );
    world.write("plugin.json", "[]");
    world.write("locales/mcp.json", r#"{"title": "MCP", "form": {"a": 1}}"#);
    world.write("recipe.yaml", "{% set x = 1 %}");
    world.ok("scan").says("Found no MCP server");
}

#[test]
fn a_manifest_leads_to_its_files_and_says_which_it_cannot_read() {
    let world = World::new();
    let paths = [
        "./conf/list.json",
        "./.mcp.json",
        "../../home/x.json",
        "https://example.test/a.mcpb",
    ];
    world.write("p/.claude-plugin/plugin.json", json!({"mcpServers": paths}));
    world.write(
        "p/conf/list.json",
        json!({"s": {"command": "${CLAUDE_PLUGIN_ROOT}/run"}}),
    );
    world.write("p/.mcp.json", SERVER);
    world.write("~/x.json", json!({"private": {"command": "x"}}));
    let report = world.run("scan --json").exits(1).json();
    let found = found_in(&report, &world, "p/conf/list.json");
    assert!(found["target"].as_str().unwrap().contains("/repo/p/run"));
    assert_eq!(found["receives"], json!([]));
    assert_eq!(report["servers"].as_array().unwrap().len(), 2);
    assert_eq!(report["unreadable"].as_array().unwrap().len(), 2);
}

#[test]
fn a_plugins_script_is_pinned_through_the_plugins_folder() {
    let world = World::new();
    world.write("s.sh", "true");
    world.write(
        ".mcp.json",
        json!({"s": {"command": "sh", "args": ["${CLAUDE_PLUGIN_ROOT}/s.sh"]}}),
    );
    world.run("get s").hides("from your environment");
    world.ok("approve s --yes");
    assert_eq!(world.state("s"), "ready");
    world.write("s.sh", "false");
    assert_eq!(world.state("s"), "approval-changed");
}

#[test]
fn the_command_that_scan_prints_approves_the_entry() {
    for file in [
        "opencode.jsonc",
        ".opencode/opencode.json",
        ".pi/mcp-adapter.json",
        "a b/.mcp.json",
        "a/.cursor/mcp.json",
        "a/.gemini/settings.json",
        "a/.pi/mcp-adapter.json",
    ] {
        let world = World::new();
        world.servers(file, json!({"s": {"command": "true"}}));
        let report = world.run("scan --json").exits(1).json();
        let review = found_in(&report, &world, file)["review"].as_str().unwrap();
        world.run("scan").says(review);
        let mut shell = Command::new("sh");
        shell
            .arg("-c")
            .arg(format!("mcpgate() {{ \"$0\" \"$@\" s --yes; }}; {review}"))
            .arg(world.command("").get_program())
            .env_clear()
            .envs(world.env.clone())
            .current_dir(&world.repo);
        Ran::of(&mut shell, "").exits(0);
        world.ok("scan").says("The server is approved");
    }
}

#[test]
fn the_users_adapter_and_commented_opencode_files_can_be_imported() {
    let world = World::new();
    world.write(GLOBAL, json!({"imports": ["pi-adapter", "opencode"]}));
    world.servers(
        "~/.pi/agent/mcp-adapter.json",
        json!({"a": {"command": "true"}}),
    );
    world.write(
        "~/.config/opencode/opencode.jsonc",
        json!({"mcp": {"b": {"command": ["true"]}}}),
    );
    assert_eq!([world.state("a"), world.state("b")], ["ready", "ready"]);
}

#[test]
fn the_users_adapter_servers_are_served_under_pi() {
    let world = World::new();
    world.servers(
        "~/.pi/agent/mcp-adapter.json",
        json!({"mine": {"command": "true"}}),
    );
    world.ok("list").hides("mine");
    world.ok("list --client pi").says("mine").says("ready");
}

#[test]
fn an_unreadable_folder_is_reported_and_the_rest_is_scanned() {
    let world = World::new();
    world.write("z/.mcp.json", SERVER);
    let closed = world.path("pgdata");
    fs::create_dir(&closed).unwrap();
    let mut command = world.command("scan");
    // Root can list any folder, so the scan runs as another user, from a copy that this user can reach.
    if fs::metadata(&closed).unwrap().uid() == 0 {
        let copy = world.root.join("mcpgate");
        let copied = Command::new("cp")
            .arg(command.get_program())
            .arg(&copy)
            .status();
        assert!(copied.unwrap().success());
        let opened = Command::new("chmod")
            .args(["-R", "a+rX"])
            .arg(&world.root)
            .status();
        assert!(opened.unwrap().success());
        command = Command::new(copy);
        command.arg("scan").env_clear().envs(world.env.clone());
        command.current_dir(&world.repo).uid(54321).gid(54321);
    }
    fs::set_permissions(&closed, Permissions::from_mode(0o000)).unwrap();
    let ran = Ran::of(&mut command, "");
    fs::set_permissions(&closed, Permissions::from_mode(0o700)).unwrap();
    ran.exits(1)
        .says("pgdata: the folder cannot be listed")
        .says("node s.js");
}

#[test]
fn loops_pipes_and_oversized_input_are_reported_and_do_not_hang() {
    let world = World::new();
    world.write(
        "agents/deep.md",
        format!("---\nmcpServers: {}", "[".repeat(100_000)),
    );
    let mut aliases = "mcpServers: &a0 [x, x]\n".to_owned();
    for level in 0..60 {
        aliases += &format!("k{level}: &a{} [*a{level}, *a{level}]\n", level + 1);
    }
    world.write(".continue/a.yaml", aliases);
    symlink("..", world.path("agents/up")).unwrap();
    symlink(".zed", world.path(".zed")).unwrap();
    let huge = fs::File::create(world.path("crush.json")).unwrap();
    huge.set_len(1 << 40).unwrap();
    let made = Command::new("mkfifo")
        .arg(world.path("a.code-workspace"))
        .status();
    assert!(made.unwrap().success());
    let ran = world.run("scan").exits(1);
    ran.says("deep.md")
        .says("aliases stand for more")
        .says(".zed: the folder cannot be listed")
        .says("limit of 16 MiB")
        .says("not a regular file");
}
