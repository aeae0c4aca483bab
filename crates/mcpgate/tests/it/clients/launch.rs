//! What a launcher does when it is started.

use std::{fs, os::unix::fs::symlink, process::Command};

use mcpgate_clients::LAUNCHER_MARK;
use serde_json::json;

use super::stand_in::with_stand_ins;
use crate::support::{Ran, World};

const PRINT_CALL: &str = r#"echo "$0 in $PWD:" "$@""#;

/// Writes the shell script `name`, and gives its path.
fn script(world: &World, name: &str, body: &str) -> String {
    world.write("~/draft", format!("#!/bin/sh\n{body}\n"));
    let path = world.path(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    // Another test's fork could inherit a file that we write, and then it cannot be run.
    let mut install = Command::new("install");
    install.arg(world.path("~/draft")).arg(&path);
    assert!(install.status().unwrap().success());
    path.display().to_string()
}

fn launcher(world: &World, name: &str) {
    let mcpgate = env!("CARGO_BIN_EXE_mcpgate");
    let body = format!("{LAUNCHER_MARK}\nexec '{mcpgate}' launch claude -- \"$@\"");
    script(world, name, &body);
}

/// A world whose `PATH` has these entries, and then the system's.
fn with_path(entries: &str) -> World {
    let mut world = World::new();
    let home = world.path("~/").display().to_string();
    let path = format!("{}:/usr/bin:/bin", entries.replace("~/", &home));
    world.env.push(("PATH", path));
    world
}

fn started_once(ran: &Ran) {
    assert_eq!(
        ran.stdout.matches("--mcp-config=").count(),
        1,
        "{}",
        ran.stdout
    );
}

#[test]
fn launchers_links_to_them_and_relative_entries_are_never_the_client() {
    let world = with_path("~/first:.::tools:~/linked:~/second:~/first:~/new:~/old");
    launcher(&world, "~/first/claude");
    launcher(&world, "~/second/claude");
    symlink(world.path("~/first"), world.path("~/linked")).unwrap();
    script(&world, "claude", PRINT_CALL);
    script(&world, "tools/claude", PRINT_CALL);
    let lines = ["launch claude -- -v", "launch claude", "run claude"];
    for line in lines {
        world.run(line).exits(1).says("no folder on PATH has it");
    }
    // An update may put the client somewhere else.
    for name in ["~/old/claude", "~/new/claude"] {
        let real = script(&world, name, PRINT_CALL);
        for line in lines {
            assert!(world.ok(line).stdout.starts_with(&real), "{line}");
        }
    }
}

#[test]
fn a_shim_that_looks_the_client_up_again_leads_on_to_it_with_one_set_of_flags() {
    for shim in [r#"exec claude "$@""#, r#"claude "$@"; exit"#] {
        let world = with_path("~/first:~/shims:~/real");
        launcher(&world, "~/first/claude");
        script(&world, "~/shims/claude", shim);
        let real = script(&world, "~/real/claude", PRINT_CALL);
        for line in ["launch claude -- go", "run claude -- go"] {
            let ran = world.ok(line);
            assert!(ran.stdout.starts_with(&real));
            started_once(&ran);
        }
    }
}

#[test]
fn a_client_that_starts_itself_is_behind_the_gate_once() {
    for again in [
        r#"exec claude "$@""#,
        "exec claude --resume",
        "claude -p go; exit",
    ] {
        let world = with_path("~/first:~/real");
        launcher(&world, "~/first/claude");
        let body = format!("[ -n \"$AGAIN\" ] || {{ export AGAIN=1; {again}; }}\n{PRINT_CALL}");
        script(&world, "~/real/claude", &body);
        started_once(&world.ok("launch claude"));
    }
}

#[test]
fn a_program_that_only_ever_calls_the_launcher_is_named() {
    let world = with_path("~/first:~/shims");
    launcher(&world, "~/first/claude");
    let shim = script(&world, "~/shims/claude", r#"exec claude "$@""#);
    for line in ["launch claude", "launch claude -- -v"] {
        let message = format!("{shim} keeps leading back to the launcher");
        world.run(line).exits(1).says(&message);
    }
}

#[test]
fn a_harmless_command_passes_with_its_exit_code_and_sees_the_project_only_if_it_must() {
    let world = with_path("~/real");
    let home = world.path("~/real").parent().unwrap().display().to_string();
    let repo = world.repo.display().to_string();
    for (client, args, folder) in [
        ("claude", "mcp add x -- npx --help", &repo),
        ("claude", "auth status --json", &home),
        ("claude", "mcp list --help", &home),
        ("codex", "login", &home),
        ("gemini", "mcp add x y", &repo),
        ("gemini", "--version", &home),
        ("pi", "mcp add -l x -- y", &repo),
        ("pi", "update", &home),
    ] {
        let body = format!("{PRINT_CALL}; exit 7");
        let real = script(&world, &format!("~/real/{client}"), &body);
        let ran = world.run(&format!("launch {client} -- {args}"));
        assert_eq!(ran.stdout, format!("{real} in {folder}: {args}\n"));
        ran.exits(7);
    }
    let ran = world.run("launch pi -- install ../tool");
    assert!(ran.stdout.ends_with(&format!("install {repo}/../tool\n")));
}

#[test]
fn all_else_is_a_start_and_a_refusal_names_the_client_itself() {
    let world = with_path("~/real");
    let claude = script(&world, "~/real/claude", PRINT_CALL);
    for args in [
        "-p update",
        "updates",
        "--name --help",
        "-- -h",
        "plugin test",
    ] {
        started_once(&world.ok(&format!("launch claude -- {args}")));
    }
    world
        .run("launch claude -- mcp list")
        .exits(2)
        .says(&claude);
    world.servers("~/.claude.json", json!({"own": {"command": "true"}}));
    world
        .run("launch claude -- mcp get own")
        .exits(2)
        .says("`mcpgate get NAME --client claude`");
    world.ok("get own --client claude");
    let pi = script(&world, "~/real/pi", PRINT_CALL);
    world.run("launch pi -- install -l x").exits(2).says(&pi);
}

#[test]
fn a_plugin_is_not_saved_in_the_copy_of_a_restricted_start() {
    let world = with_path("~/real");
    script(&world, "~/real/claude", PRINT_CALL);
    world.write(".claude/settings.json", r#"{"env": {"A": "b"}}"#);
    let line = "launch claude -- plugin install p --scope project";
    world.run(line).exits(1).says("approve --workspace");
    world.ok("launch claude -- plugin install p");
    world.ok("approve --workspace --yes --client claude");
    world.ok(line);
}

#[test]
fn an_ide_may_name_a_binary_a_runtime_with_a_script_or_nothing() {
    let world = with_path("~/real");
    let real = script(&world, "~/real/claude", PRINT_CALL);
    let node = script(&world, "~/real/node", PRINT_CALL);
    let bundled = script(&world, "~/ide/claude", PRINT_CALL);
    let repo = world.repo.display();
    for (call, program, first) in [
        (format!("{bundled} -- --verbose"), &bundled, ""),
        (
            "node -- /ide/cli.js --verbose".into(),
            &node,
            "/ide/cli.js ",
        ),
        ("--verbose --".into(), &real, ""),
    ] {
        let ran = world.ok(&format!("launch claude --program {call}"));
        let start = format!("{program} in {repo}: {first}--strict-mcp-config");
        assert!(ran.stdout.starts_with(&start), "{}", ran.stdout);
        assert!(ran.stdout.ends_with(" --verbose\n"), "{}", ran.stdout);
    }
}

#[test]
fn a_help_flag_of_a_sandboxed_program_does_not_move_it_to_the_home_folder() {
    let world = with_path("~/real");
    let real = script(&world, "~/real/codex", PRINT_CALL);
    let ran = world.ok("launch codex -- sandbox du -h");
    let start = format!("{real} in {}: ", world.repo.display());
    assert!(ran.stdout.starts_with(&start), "{}", ran.stdout);
}

#[test]
fn only_servers_inside_the_ide_may_come_with_mcp_config() {
    let world = with_path("~/real");
    script(&world, "~/real/claude", PRINT_CALL);
    let with = |servers: &str| {
        world.run(&format!(
            r#"launch claude -- --mcp-config '{{"mcpServers":{{{servers}}}}}'"#
        ))
    };
    with(r#""ide":{"type":"sdk"}"#).exits(0);
    with(r#""gate":{"type":"sdk"}"#).exits(2);
    with(r#""ide":{"type":"sdk"},"x":{"command":"x"}"#).exits(2);
}

#[test]
fn the_client_asks_by_default_even_with_no_terminal() {
    let world = with_stand_ins();
    for (line, client_asks) in [("launch claude", true), ("run claude", false)] {
        let _session = world.headless(line);
        let flags = world.gateway_flags("gate");
        assert_eq!(flags.contains("--default-mode=client"), client_asks);
    }
}
