//! What `scan --base` takes for a change.

use std::{
    fs::{self, Permissions},
    os::unix::fs::{PermissionsExt, symlink},
    path::Path,
    process::Command,
};

use serde_json::{Value, json};

use crate::support::{Ran, World};

/// A world with the usual project committed, and nothing approved.
pub(super) fn fresh_runner() -> World {
    let world = World::new();
    world.commit_project();
    world
}

/// Each change since `revision` as `NAME CHANGE SCRIPTS`, where an item's name is its kind.
#[track_caller]
pub(super) fn changes(world: &World, revision: &str) -> Vec<String> {
    let ran = world.run(&format!("scan --json --base '{revision}'"));
    assert!(ran.code < 2, "{ran:?}");
    let report = ran.json();
    let list = |value: &Value| value.as_array().unwrap().clone();
    let mut all = Vec::new();
    for found in [
        list(&report["servers"]),
        list(&report["workspace"]["items"]),
    ]
    .concat()
    {
        let mut words = vec![found.get("name").unwrap_or(&found["kind"]).clone()];
        words.push(found["change"].clone());
        words.extend(list(&found["scripts"]));
        let words: Vec<_> = words.iter().map(|word| word.as_str().unwrap()).collect();
        all.push(words.join(" "));
    }
    for problem in list(&report["unreadable"]) {
        let file = Path::new(problem["file"].as_str().unwrap());
        let file = file.strip_prefix(&world.repo).unwrap();
        all.push(format!("{} unreadable", file.display()));
    }
    ran.exits(i32::from(!all.is_empty()));
    all
}

pub(super) const NONE: [&str; 0] = [];

/// Something of each kind for each client. `@` stands for hooks that run `tools/hook.sh`.
#[rustfmt::skip]
const VARIED: &[(&str, &str)] = &[
    ("app/.mcp.json", r#"{"mcpServers": {"app": {"command": "npm", "args": ["start"]}, "up": {"command": "sh", "args": ["../tools/db.sh"]}}}"#),
    ("app/package.json", r#"{"scripts": {"start": "node app.js"}}"#),
    ("app/app.js", "one\ntwo\n"),
    ("app/.claude/settings.json", r#"{"hooks": @, "env": {"A": "b"}}"#),
    ("target/.claude/settings.json", r#"{"hooks": @}"#),
    (".claude/settings.local.json", r#"{"extraKnownMarketplaces": {"m": {"source": {"source": "directory", "path": "./market"}}}, "enabledPlugins": {"p@m": true}}"#),
    ("market/.claude-plugin/marketplace.json", r#"{"name": "m", "plugins": [{"name": "p", "source": "./p"}]}"#),
    ("market/p/.claude-plugin/plugin.json", r#"{"name": "p", "mcpServers": "./servers.json"}"#),
    ("market/p/servers.json", r#"{"plugin": {"command": "node", "args": ["${CLAUDE_PLUGIN_ROOT}/p.js"]}}"#),
    ("market/p/p.js", "one\n"),
    ("market/p/hooks/hooks.json", r#"{"hooks": @}"#),
    ("market/p/skills/s/SKILL.md", "---\nallowed-tools: Bash\n---\nText\n"),
    (".claude/skills/s/SKILL.md", "---\nallowed-tools: Bash\n---\nRun !`sh tools/hook.sh`\n"),
    (".claude/agents/a.md", "---\nname: a\nmcpServers:\n  - agent:\n      command: node\n---\nText\n"),
    (".codex/config.toml", "notify = ['sh', 'tools/hook.sh']\n[mcp_servers.codex]\ncommand = 'sh'\nargs = ['tools/docs.sh']\n"),
    (".codex/hooks.json", r#"{"hooks": @}"#),
    (".codex/rules/a.rules", "prefix_rule(pattern = ['ls'], decision = 'allow')\n"),
    (".gemini/settings.json", r#"{"hooks": @, "tools": {"allowed": ["run_shell_command"]}}"#),
    (".gemini/commands/c.toml", "prompt = '''\n!{sh tools/hook.sh}\n'''\n"),
    (".gemini/.env", "A=b\nC=d\n"),
    (".pi/settings.json", r#"{"packages": ["../pi-package"]}"#),
    (".pi/extensions/e.ts", "one\ntwo\n"),
    ("pi-package/extensions/x.ts", "one\ntwo\n"),
    (".zed/settings.json", r#"{"context_servers": {"zed": {"command": "sh", "args": ["tools/zed.sh"]}}}"#),
    ("tools/zed.sh", "one\n"),
    (".gitattributes", "*.sh text eol=lf\n"),
    ("old/.cursor/mcp.json", "{\n"),
];

fn varied() -> World {
    let world = fresh_runner();
    let hooks =
        r#"{"SessionStart": [{"hooks": [{"type": "command", "command": "sh tools/hook.sh"}]}]}"#;
    for (file, text) in VARIED {
        world.write(file, text.replace(": @", &format!(": {hooks}")));
    }
    world.commit();
    world
}

#[test]
fn a_range_is_refused_with_the_commit_to_name_in_its_place() {
    let ran = fresh_runner().run("scan --base main...HEAD").exits(2);
    ran.says("$(git merge-base main HEAD)").hides("fetch");
}

#[test]
fn crlf_is_a_change_where_it_alters_how_a_script_runs() {
    let world = fresh_runner();
    let scripts = [("a.sh", "true\n"), ("b", "#!/bin/sh\n")];
    let servers = json!({"a": {"command": "sh", "args": ["a.sh"]}, "b": {"command": "./b"}});
    world.write(".mcp.json", json!({"mcpServers": servers}).to_string());
    for (file, text) in scripts {
        world.write(file, text);
    }
    world.commit();
    for (file, text) in scripts {
        world.write(file, text.replace('\n', "\r\n"));
    }
    assert_eq!(
        changes(&world, "HEAD"),
        [
            "a script-changed a.sh was edited",
            "b script-changed b was edited"
        ]
    );
}

#[test]
fn a_fresh_runner_passes_when_only_spacing_key_order_or_line_endings_differ() {
    let world = varied();
    world.run("scan").exits(1);
    world.ok("scan --base HEAD").says("No server, hook");
    world.ok("scan app --base HEAD");

    world.git("-c core.autocrlf=true clone --quiet . ../crlf");
    let mut world = world;
    world.enter("crlf");
    assert_eq!(world.read("app/app.js"), "one\r\ntwo\r\n");
    assert_eq!(changes(&world, "origin/main"), NONE);

    for file in [".mcp.json", ".claude/settings.json", "app/package.json"] {
        let mut content: Value = serde_json::from_str(&world.read(file)).unwrap();
        content.sort_all_objects();
        world.write(file, format!("{content:#}"));
    }
    world.write("README.md", "unrelated");
    assert_eq!(changes(&world, "origin/main"), NONE);
}

#[test]
fn an_edited_script_is_named_wherever_its_entry_stands() {
    let world = varied();
    for (script, change) in [
        ("app/app.js", "app script-changed app/app.js was edited"),
        ("tools/db.sh", "up script-changed tools/db.sh was edited"),
        ("tools/zed.sh", "zed script-changed tools/zed.sh was edited"),
        (
            "tools/docs.sh",
            "codex script-changed tools/docs.sh was edited",
        ),
        (
            "tools/hook.sh",
            "hook script-changed tools/hook.sh was edited",
        ),
        (
            "market/p/p.js",
            "plugin script-changed market/p/p.js was edited",
        ),
        (
            "pi-package/extensions/x.ts",
            "pi-package/extensions/x.ts was edited",
        ),
        (
            "app/package.json",
            "app/package.json (scripts.start) was removed",
        ),
        ("old/.cursor/mcp.json", "old/.cursor/mcp.json unreadable"),
    ] {
        let before = world.read(script);
        world.write(script, if script.starts_with("old") { "[" } else { "{}" });
        let found = changes(&world, "HEAD");
        assert!(found.iter().any(|it| it.contains(change)), "{found:?}");
        world.write(script, before);
    }
}

#[test]
fn only_new_and_changed_entries_are_reported_until_they_are_approved() {
    let world = fresh_runner();
    let db = json!({"command": "sh", "args": ["tools/db.sh", "--write"]});
    world.servers(".mcp.json", json!({"db": db, "extra": {"command": "true"}}));
    world.write("sub/.claude/settings.json", json!({"env": {"A": "b"}}));
    assert_eq!(
        changes(&world, "HEAD"),
        ["db changed", "extra new", "env new"]
    );
    let ran = world.run("scan --base HEAD").exits(1).hides("hook.sh");
    ran.says("change: new")
        .says("sub && mcpgate approve --workspace)");
    world.run("scan sub --base HEAD").exits(1).hides("extra");

    world.ok("approve --yes");
    world.run("scan --base HEAD").exits(1);
    let mut approve = world.command("approve --workspace --yes");
    Ran::of(approve.current_dir(world.path("sub")), "").exits(0);
    world.ok("scan --base HEAD").says("3. Not approved: 0.");
}

#[test]
fn removing_the_entry_that_switched_a_server_off_is_a_change() {
    let world = fresh_runner();
    world.servers(".pi/mcp.json", json!({"db": {"enabled": false}}));
    world.commit();
    fs::remove_file(world.path(".pi/mcp.json")).unwrap();
    assert_eq!(changes(&world, "HEAD"), ["db changed"]);
}

#[test]
fn a_removed_guard_is_reported_only_while_the_allow_rules_beside_it_stay() {
    let guard = json!({"PreToolUse": [{"hooks": [{"type": "command", "command": "true"}]}]});
    let allow = json!({"permissions": {"allow": ["Bash(git:*)"]}});
    for file in [".claude/settings.json", "sub/.claude/settings.json"] {
        let world = fresh_runner();
        let mut all = allow.clone();
        all["permissions"]["deny"] = json!(["Bash(git push:*)"]);
        all["hooks"] = guard.clone();
        world.write(file, all);
        world.commit();
        world.write(file, "{}");
        assert_eq!(changes(&world, "HEAD"), NONE);

        world.write(file, &allow);
        let found = changes(&world, "HEAD");
        assert_eq!(found.len(), 2, "{found:?}");
        assert!(found.iter().all(|it| it.ends_with(" removed")), "{found:?}");
        let mut approve = world.command("approve --workspace --yes");
        let folder = world.path(file.trim_end_matches(".claude/settings.json"));
        Ran::of(approve.current_dir(folder), "").exits(0);
        world.ok("scan --base HEAD").says("git push");
    }
}

#[test]
fn links_are_followed_in_the_revision_and_never_into_the_checkout() {
    let world = fresh_runner();
    let link = |target: &Path, name: &str| {
        _ = fs::remove_file(world.path(name));
        symlink(target, world.path(name)).unwrap();
    };
    fs::rename(world.path(".claude"), world.path("shared")).unwrap();
    link(Path::new("shared"), ".claude");
    for file in ["real/db.sh", "real/docs.sh", "~/outside.sh"] {
        world.write(file, "one");
    }
    link(&world.path("real/db.sh"), "tools/db.sh");
    link(Path::new("../../repo/real/docs.sh"), "tools/docs.sh");
    link(Path::new("../../home/outside.sh"), "tools/hook.sh");
    link(Path::new(".cursor"), ".cursor");
    world.commit();
    assert_eq!(changes(&world, "HEAD"), NONE);

    world.write("real/db.sh", "two");
    world.write("real/docs.sh", "two");
    link(Path::new("../real/db.sh"), "tools/hook.sh");
    let edited =
        ["db", "docs", "hook"].map(|it| format!("{it} script-changed tools/{it}.sh was edited"));
    assert_eq!(changes(&world, "HEAD"), edited);
}

#[test]
fn a_scripts_name_does_not_give_away_a_variable() {
    let mut world = fresh_runner();
    world.env.push(("TOKEN", "s3cret".into()));
    let entry = json!({"command": "sh", "args": ["${TOKEN}.sh"]});
    world.servers(".mcp.json", json!({"x": entry}));
    world.write("s3cret.sh", "true");
    assert_eq!(changes(&world, "HEAD"), ["x new ${TOKEN}.sh appeared"]);
}

#[test]
fn the_documented_pre_commit_hook_stops_a_commit_until_the_change_is_approved() {
    let world = World::new();
    world.git("init --quiet");
    let docs = include_str!("../../../../../docs/pull-requests.md");
    let (_, recipe) = docs.split_once("```sh\n#!").unwrap();
    let hook = ".git/hooks/pre-commit";
    world.write(hook, format!("#!{}", recipe.split("```").next().unwrap()));
    fs::set_permissions(world.path(hook), Permissions::from_mode(0o755)).unwrap();
    let binaries = Path::new(env!("CARGO_BIN_EXE_mcpgate")).parent().unwrap();
    let commit = || {
        world.git("add --all");
        let mut git = Command::new("git");
        git.args(["-c", "user.name=t", "-c", "user.email=t@example.com"])
            .args(["commit", "--all", "--message", "change"])
            .env_clear()
            .envs(world.env.clone())
            .env("PATH", format!("{}:/usr/bin:/bin", binaries.display()));
        Ran::of(git.current_dir(&world.repo), "")
    };
    world.servers(".mcp.json", json!({"db": {"command": "true"}}));
    commit().exits(1).says("db: not approved");
    world.ok("approve --yes");
    commit().exits(0);

    world.ok("reset db");
    world.write("README.md", "unrelated");
    commit().exits(0);

    let personal = ".claude/settings.local.json";
    world.write(".gitignore", format!(".env\n{personal}\n"));
    world.write(".env", "NODE_OPTIONS=--inspect");
    world.write(
        personal,
        json!({"permissions": {"allow": ["Bash"]}}).to_string(),
    );
    world.run("scan --base HEAD").exits(1).says(personal);
    commit().exits(0);
    world.git(&format!("add --force {personal}"));
    commit().exits(1).says(personal);
}
