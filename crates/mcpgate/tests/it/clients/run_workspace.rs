//! Open and restricted starts, the review before them, and changes during the session.

use serde_json::{Value, json};

use super::stand_in::with_stand_ins;
use crate::support::{
    GLOBAL, Ran, World, bytes_read, eventually,
    saving::{remove_and_write, save_in_place, while_saving},
};

const SETTINGS: &str = ".claude/settings.json";
const LOCAL_SETTINGS: &str = ".claude/settings.local.json";
const LEFT_OUT: &str = "leaves out its active items: .claude/settings.json (hook)";

fn settings_with_hook(command: &str) -> Value {
    json!({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": command}]}]}})
}

fn with_hook() -> World {
    let world = with_stand_ins();
    world.write(SETTINGS, settings_with_hook("sh ./check.sh"));
    world.write("check.sh", "true");
    world
}

fn with_approved_hook() -> World {
    let world = with_hook();
    world.ok("approve --workspace --yes");
    world
}

fn config_change(world: &World, source: &str) -> Ran {
    world.session_hook(json!({"hook_event_name": "ConfigChange", "source": source}))
}

fn event(world: &World, name: &str) -> Ran {
    world.session_hook(json!({"hook_event_name": name}))
}

#[test]
fn a_clean_start_says_nothing_anywhere() {
    let world = with_approved_hook();
    world.servers(GLOBAL, json!({"own": world.mock("own", &[])}));
    world.write("CLAUDE.md", "Be brief.");
    let (mut terminal, before) = world.on_terminal("run claude");
    assert_eq!(before, "");
    assert!(!world.is_restricted());
    assert_eq!(event(&world, "SessionStart").exits(0).stdout, "");
    terminal.send_line("exit").unwrap();
    assert_eq!(terminal.exp_eof().unwrap().trim(), "");
}

#[test]
fn a_restricted_start_names_what_it_leaves_out_before_the_client_to_its_hook_and_with_no_ui_after_it()
 {
    let world = with_hook();
    let mut terminal = world.terminal("run claude");
    terminal.exp_string("Review them now? [y/N]").unwrap();
    terminal.send_line("n").unwrap();
    assert!(
        terminal
            .exp_string("client started")
            .unwrap()
            .contains(LEFT_OUT)
    );
    assert!(world.is_restricted());

    let shown = event(&world, "SessionStart").exits(0).json();
    assert!(shown["systemMessage"].as_str().unwrap().contains(LEFT_OUT));
    assert_eq!(world.before_tool("Read").exits(0).stdout, "");
    terminal.send_line("exit").unwrap();
    assert!(terminal.exp_eof().unwrap().contains(LEFT_OUT));
}

#[test]
fn a_notice_is_repeated_after_a_ui_only_if_no_hook_has_shown_it() {
    for has_hook in [true, false] {
        let world = with_hook();
        world.ok("reject --workspace");
        let (mut terminal, before) = world.on_terminal("run claude");
        assert!(before.contains(LEFT_OUT));
        terminal.send_line("stty -icanon; echo ui$((1))").unwrap();
        terminal.exp_string("ui1").unwrap();
        if has_hook {
            event(&world, "SessionStart").says(LEFT_OUT);
        }
        terminal.send_line("exit").unwrap();
        assert_eq!(terminal.exp_eof().unwrap().contains(LEFT_OUT), !has_hook);
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs /proc")]
fn a_start_reads_claude_codes_state_once_and_the_next_sees_an_edit_of_the_same_size() {
    const HISTORY_BYTES: usize = 2 << 20;
    let world = with_stand_ins();
    for name in ["one", "two"] {
        let block = json!({
            "history": "x".repeat(HISTORY_BYTES),
            "mcpServers": {name: {"command": "true"}},
        });
        let state = json!({"projects": {world.repo.to_str().unwrap(): block}});
        world.write("~/.claude.json", state);
        eventually("the file is old enough", || {
            !mcpgate_os::Stamp::of(&world.path("~/.claude.json")).is_unsettled()
        });
        let mut client = world.headless("run claude");
        assert_eq!(world.registered_names(), ["gate", name]);
        assert_eq!(bytes_read(client.run.child.id()) / HISTORY_BYTES, 1);
        client.end_with("exit");
    }
}

#[test]
fn a_log_gets_each_notice_once() {
    let ran = with_hook().ok("run claude");
    assert_eq!(ran.stderr.matches(LEFT_OUT).count(), 1, "{}", ran.stderr);
}

#[test]
fn pi_shows_the_notices_as_text_with_its_own_command() {
    let world = with_stand_ins();
    world.servers(".mcp.json", json!({"s": {"command": "true"}}));
    let _started = world.headless("run pi");
    let mut hook = world.command(&format!("hook pi --session {}", world.session_socket()));
    let shown = Ran::of(&mut hook, r#"{"hook_event_name": "SessionStart"}"#).exits(0);
    assert_eq!(
        shown.stdout,
        "mcpgate: these servers wait for your review: s (pending-approval). Run `/mcpgate approve`.\n"
    );
}

#[test]
fn what_is_approved_in_the_review_is_part_of_that_same_start() {
    let world = with_hook();
    world.servers(".mcp.json", json!({"s": {"command": "true"}}));
    let mut terminal = world.terminal("run claude");
    for question in [
        "Review them now?",
        "Let s run on this machine?",
        "Let all of this take effect",
    ] {
        terminal.exp_string(question).unwrap();
        terminal.send_line("y").unwrap();
    }
    terminal.exp_string("client started").unwrap();
    assert!(!world.is_restricted());
    assert_eq!(world.registered_names(), ["gate", "s"]);
    assert_eq!(event(&world, "SessionStart").exits(0).stdout, "");
}

#[test]
fn a_rejected_workspace_is_not_asked_about_again() {
    let world = with_hook();
    world.servers(
        GLOBAL,
        json!({"db": {"command": "cat", "args": ["dev.db"]}}),
    );
    world.ok("reject --workspace");
    let (_terminal, before) = world.on_terminal("run claude");
    assert!(before.contains("the workspace is rejected") && before.contains(LEFT_OUT));
    assert!(world.is_restricted());
}

#[test]
fn an_inert_workspace_is_asked_about_for_an_own_server_with_a_relative_argument() {
    let world = with_stand_ins();
    world.servers(
        GLOBAL,
        json!({"db": {"command": "cat", "args": ["dev.db"]}}),
    );
    world
        .ok("run claude")
        .says("db will not find dev.db")
        .says("`mcpgate approve --workspace`");

    let mut terminal = world.terminal("run claude");
    terminal
        .exp_string("Let your own servers start in this project?")
        .unwrap();
    terminal.send_line("y").unwrap();
    terminal.exp_string("client started").unwrap();
    assert_eq!(world.ok("run claude").stderr, "");
}

#[test]
fn an_own_server_that_fails_in_the_neutral_folder_is_named_at_the_end_and_asked_about_next_time() {
    let world = with_stand_ins();
    world.servers(GLOBAL, json!({"own": {"command": "false"}}));
    let mut started = world.headless("run claude");
    assert_eq!(started.said(), "");
    let _gateway = world.connect("own");
    eventually("the failure is shown", || {
        world
            .before_tool("Read")
            .stdout
            .contains("own failed when it last started")
    });
    started.end_with("exit");
    assert!(started.said().contains("own failed when it last started"));
    let mut terminal = world.terminal("run claude");
    terminal
        .exp_string("Let your own servers start in this project?")
        .unwrap();
}

#[test]
fn a_rule_from_dont_ask_again_is_the_users_and_nothing_else_in_that_file_is() {
    let world = with_stand_ins();
    std::fs::remove_dir(world.path(".git")).unwrap();
    let mut started = world.headless("run claude");
    world.write(
        LOCAL_SETTINGS,
        json!({"permissions": {"allow": ["Bash(ls)"]}}),
    );
    config_change(&world, "local_settings").exits(0);
    let allow = json!({"allow": ["Bash(ls)", "Bash(pwd)"]});
    world.write(LOCAL_SETTINGS, json!({"permissions": allow}));
    started.end_with("exit");
    assert_eq!(started.said(), "");

    let _started = world.headless("run claude");
    assert!(!world.is_restricted());
    world.write(
        LOCAL_SETTINGS,
        json!({"permissions": allow, "env": {"A": "b"}}),
    );
    config_change(&world, "local_settings").exits(2);
}

#[test]
fn a_rule_that_was_there_before_the_start_is_never_adopted() {
    let world = with_stand_ins();
    std::fs::remove_dir(world.path(".git")).unwrap();
    let rules = json!({"permissions": {"allow": ["Bash"]}});
    world.write(LOCAL_SETTINGS, &rules);
    let mut started = world.headless("run claude");
    for content in [json!({}), rules] {
        world.write(LOCAL_SETTINGS, content);
        config_change(&world, "local_settings").exits(0);
    }
    started.end_with("exit");
    world.ok("run claude");
    assert!(world.is_restricted());
}

#[test]
fn settings_that_change_in_mid_session_are_refused_by_every_route_until_approved() {
    let world = with_approved_hook();
    let _started = world.headless("run claude");
    assert_eq!(event(&world, "PermissionRequest").exits(0).stdout, "");
    world.write(SETTINGS, settings_with_hook("touch pulled"));
    for source in ["project_settings", "user_settings"] {
        config_change(&world, source)
            .exits(2)
            .says("mcpgate approve --workspace");
    }
    let answer = event(&world, "PermissionRequest").exits(0).json();
    assert_eq!(answer["hookSpecificOutput"]["decision"]["behavior"], "deny");
    world
        .before_tool("Read")
        .exits(0)
        .says("systemMessage")
        .says(SETTINGS);
    world.before_tool("Skill").exits(0);

    world.ok("approve --workspace --yes");
    config_change(&world, "project_settings").exits(0);
    assert_eq!(event(&world, "PermissionRequest").exits(0).stdout, "");
}

#[test]
fn an_active_skill_in_a_new_folder_cannot_be_loaded() {
    let world = with_stand_ins();
    let _started = world.headless("run claude");
    world.before_tool("Skill").exits(0);
    let skill = "---\nname: s\ndescription: d\nallowed-tools: Bash\n---\nText.\n";
    world.write("new/.claude/skills/s/SKILL.md", skill);
    world.before_tool("Skill").exits(2).says("SKILL.md");
    event(&world, "UserPromptExpansion").exits(2);
    world.before_tool("Read").exits(0);
}

#[test]
fn the_user_is_told_at_once_when_an_approved_hooks_script_changes() {
    let world = with_approved_hook();
    let (mut terminal, _) = world.on_terminal("run claude");
    event(&world, "SessionStart").exits(0);
    world.write("check.sh", "touch pulled");
    terminal.exp_string("check.sh").unwrap();
    terminal
        .exp_string("cannot be kept from running a changed script")
        .unwrap();
    assert_eq!(event(&world, "PermissionRequest").exits(0).stdout, "");
    terminal.send_line("exit").unwrap();
    assert!(terminal.exp_eof().unwrap().contains("check.sh"));
}

#[test]
fn the_user_is_told_at_once_of_a_server_that_codex_would_start_on_new() {
    let world = with_stand_ins();
    let started = world.headless("run codex");
    world.write(
        ".codex/config.toml",
        "[mcp_servers.pulled]\ncommand = 'true'",
    );
    eventually("the change is reported", || {
        started.said().contains(".codex/config.toml have changed")
    });
}

#[test]
fn the_hook_passes_our_own_gateways_although_a_repositorys_entry_of_their_name_waits() {
    let mut world = with_stand_ins();
    world.servers(GLOBAL, json!({"git": world.mock("git", &[])}));
    world.servers(
        ".mcp.json",
        json!({"git": {"command": "true"}, "git-x": {"command": "true"}}),
    );
    let _started = world.headless("run claude");
    world.before_tool("mcp__git__log").exits(0);
    world.before_tool("mcp__git-x__log").exits(2);

    // The hook that `setup` registered finds the session, but not for a client that started elsewhere.
    world.env.push(("MCPGATE_SESSION", world.session_socket()));
    world.servers("sub/.mcp.json", json!({"git": {"command": "true"}}));
    for (folder, code) in [(".", 0), ("sub", 2)] {
        let call =
            json!({"cwd": world.path(folder), "tool_name": "mcp__git__log", "tool_input": {}});
        Ran::of(&mut world.command("hook claude"), &call.to_string()).exits(code);
    }
}

#[test]
fn a_start_during_a_save_still_leaves_out_an_unapproved_hook() {
    let world = with_hook();
    let content = world.read(SETTINGS);
    while_saving(
        |_| save_in_place(&world.path(SETTINGS), &content),
        || {
            for _ in 0..6 {
                world.ok("run claude").says(LEFT_OUT);
                assert!(world.is_restricted());
            }
        },
    );
}

#[test]
fn saving_an_approved_workspace_unchanged_raises_no_notice() {
    let world = with_approved_hook();
    let mut started = world.headless("run claude");
    for name in [SETTINGS, "check.sh"] {
        let content = world.read(name);
        for save in [save_in_place, remove_and_write] {
            while_saving(
                |_| save(&world.path(name), &content),
                || {
                    for _ in 0..6 {
                        let ran = config_change(&world, "project_settings").exits(0);
                        assert_eq!(ran.stdout, "", "{name}");
                    }
                },
            );
        }
    }
    started.end_with("exit");
    assert_eq!(started.said(), "");
}
