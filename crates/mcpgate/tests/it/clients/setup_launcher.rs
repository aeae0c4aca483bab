//! What `mcpgate setup --launcher` writes and takes back. `interop/` starts the real shells.

use std::{
    collections::BTreeMap,
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::{Value, json};

use crate::support::{Ran, World};

const SET_UP: &str = "setup claude --launcher --yes";
const UNDO: &str = "setup claude --launcher --undo --yes";
const LAUNCHER: &str = "~/.local/share/mcpgate/bin/claude";
const WRAPPER: &str = "~/.local/share/mcpgate/ide/claude";
const CODE: &str = "~/.config/Code/User/settings.json";
const SETTING: &str = "claudeCode.claudeProcessWrapper";
const MARK: &str = "# mcpgate launcher";

/// The mode and the content, or the link's target, of everything in the home.
fn snapshot(world: &World) -> BTreeMap<PathBuf, String> {
    let mut found = BTreeMap::new();
    let mut pending = vec![world.path("~/")];
    while let Some(path) = pending.pop() {
        let metadata = fs::symlink_metadata(&path).unwrap();
        let content = if metadata.is_symlink() {
            fs::read_link(&path).unwrap().display().to_string()
        } else if metadata.is_dir() {
            pending.extend(
                fs::read_dir(&path)
                    .unwrap()
                    .map(|entry| entry.unwrap().path()),
            );
            String::new()
        } else {
            fs::read(&path).unwrap().escape_ascii().to_string()
        };
        found.insert(
            path,
            format!("{:o} {content}", metadata.permissions().mode()),
        );
    }
    found
}

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

/// A home with files as people save them.
fn lived_in() -> World {
    let world = World::new();
    world.write("~/dotfiles/bashrc", "export API_KEY=s3cret");
    mcpgate_os::symlink(Path::new("dotfiles/bashrc"), world.path("~/.bashrc")).unwrap();
    world.write("~/.profile", "umask 022\r\n");
    world.write("~/.config/fish/config.fish", "");
    world.write(
        CODE,
        "\u{feff}{\r\n\t// mine\r\n\t\"editor.tabSize\": 2, /* too */\r\n}",
    );
    world.write("~/.config/Code/User/profiles/1a/settings.json", "");
    world.write(
        "~/.config/Cursor/User/settings.json",
        json!({SETTING: null}),
    );
    world.write("~/.vscode-server/data/machineid", "1");
    world
}

/// Puts `folders`, and after them a folder with a decoy client, on `PATH`.
fn set_path(world: &mut World, folders: &[&str]) {
    world.write("~/real/claude", "#!/bin/sh\ntouch \"$HOME/started\"\n");
    set_mode(&world.path("~/real/claude"), 0o755);
    let folders = folders
        .iter()
        .chain(&["~/real"])
        .map(|name| world.path(name));
    let path = std::env::join_paths(folders.chain(["/usr/bin".into(), "/bin".into()])).unwrap();
    world.env.push(("PATH", path.into_string().unwrap()));
}

fn doctor(world: &World) -> Value {
    let report = world.run("doctor --json").json();
    let mut clients = report["clients"].as_array().unwrap().iter();
    clients.find(|row| row["client"] == "claude").unwrap()["launcher"].clone()
}

#[test]
fn undoing_leaves_no_trace_with_two_clients_in_either_order() {
    for make in [World::new, lived_in] {
        for [first, second] in [["claude", "codex"], ["codex", "claude"]] {
            let world = make();
            let before = snapshot(&world);
            world
                .ok("setup claude --launcher --dry-run")
                .hides("s3cret");
            world.run("setup claude --launcher").exits(2).says("--yes");
            assert_eq!(snapshot(&world), before);

            world.ok(SET_UP);
            world.ok("setup codex --launcher --yes");
            let with_both = snapshot(&world);
            world.ok(SET_UP).says("set up already");
            assert_eq!(snapshot(&world), with_both);

            world.ok(&format!("setup {first} --launcher --undo --yes"));
            assert_eq!(world.read("~/.bashrc").matches(MARK).count(), 1);
            world
                .ok(&format!("setup {second} --launcher --yes"))
                .says("set up already");
            world
                .ok(&format!("setup {second} --launcher --undo --yes"))
                .hides("s3cret");
            assert_eq!(snapshot(&world), before);
            world.ok(UNDO).says("nothing to undo");
        }
    }
}

#[test]
fn every_ide_gets_the_wrapper_and_no_file_loses_a_comment_its_mode_or_its_link() {
    let world = lived_in();
    set_mode(&world.path("~/.profile"), 0o640);
    world.ok(SET_UP);
    for file in [
        CODE,
        "~/.config/Code/User/profiles/1a/settings.json",
        "~/.config/Cursor/User/settings.json",
        "~/.vscode-server/data/Machine/settings.json",
    ] {
        let settings = mcpgate_files::parse_settings(Path::new(file), &world.read(file)).unwrap();
        assert_eq!(settings[SETTING], json!(world.path(WRAPPER)), "{file}");
    }
    let code = world.read(CODE);
    assert!(
        code.contains("// mine") && code.contains("/* too */"),
        "{code}"
    );
    assert!(snapshot(&world)[&world.path("~/.profile")].starts_with("100640 "));
    assert!(world.path("~/.bashrc").is_symlink());
    assert!(!world.path("~/.bash_profile").exists());
}

#[test]
fn edits_made_in_between_stay_whether_or_not_setup_ran_again() {
    for runs_again in [false, true] {
        let world = World::new();
        world.write("~/.bashrc", "one\n");
        world.write(CODE, "{\n  // mine\n  \"a\": 1\n}\n");
        world.ok(SET_UP);
        for file in ["~/.bashrc", "~/.profile"] {
            world.write(file, world.read(file) + "two\n");
        }
        world.write(CODE, world.read(CODE).replace("\"a\": 1", "\"a\": 2"));
        if runs_again {
            world.ok(SET_UP);
            assert!(world.read("~/.bashrc").starts_with("one\ntwo\nif "));
        }
        world.ok(UNDO);
        assert_eq!(world.read("~/.bashrc"), "one\ntwo\n");
        assert_eq!(world.read("~/.profile"), "two\n");
        assert_eq!(world.read(CODE), "{\n  // mine\n  \"a\": 2\n}\n");
        assert!(!world.path("~/.local").exists());
    }
}

#[test]
fn the_launcher_and_a_plain_setup_leave_each_other_alone() {
    let world = lived_in();
    world.servers("~/.claude.json", json!({"own": {"command": "true"}}));
    let original = world.read("~/.claude.json");
    world.ok("setup claude --yes");
    let with_plain = snapshot(&world);
    world.ok(SET_UP);
    world.ok("setup claude --yes").says("set up already");
    world.ok(UNDO);
    assert_eq!(snapshot(&world), with_plain);

    world.ok(SET_UP);
    world
        .ok("setup claude --undo --yes")
        .says("--launcher --undo");
    assert_eq!(world.read("~/.claude.json"), original);
    world.ok(SET_UP).says("set up already");
}

#[test]
fn a_file_that_cannot_be_edited_is_left_alone_with_what_to_add_by_hand() {
    let world = World::new();
    world.write("~/.bashrc", "managed\n");
    set_mode(&world.path("~/.bashrc"), 0o444);
    fs::write(world.path("~/.profile"), b"# caf\xe9\n").unwrap();
    world.write(CODE, "{ broken");
    let before = snapshot(&world);
    world
        .ok(SET_UP)
        .says(".bashrc is read-only; add this as its last line yourself: if [ -r")
        .says(".profile")
        .says("add this to it yourself");
    let after = snapshot(&world);
    assert!(before.iter().all(|(path, state)| after[path] == *state));
    world.ok(UNDO);
    assert_eq!(snapshot(&world), before);
}

#[test]
fn undoing_finds_its_lines_and_settings_without_the_record() {
    let world = lived_in();
    world.ok(SET_UP);
    let record = "~/.local/share/mcpgate/launchers.json";
    world.write(record, "{");
    world.run(UNDO).exits(1).says("launchers.json is damaged");
    fs::remove_file(world.path(record)).unwrap();
    world.ok(UNDO);
    for (path, state) in snapshot(&world) {
        assert!(!state.contains("mcpgate"), "{}", path.display());
    }
}

#[test]
fn a_wrapper_of_the_users_stays_and_doctor_sees_when_it_calls_ours() {
    let world = World::new();
    world.write("~/mine", "#!/bin/sh\nexec \"$@\"\n");
    world.write(CODE, json!({SETTING: world.path("~/mine")}));
    let settings = world.read(CODE);
    world
        .ok(SET_UP)
        .says("keeps your own")
        .says("end that script with");
    assert_eq!(doctor(&world)["ides"][0]["goesThrough"], false);
    world.write("~/mine", format!("#!/bin/sh\nexec {WRAPPER} \"$@\"\n"));
    assert_eq!(doctor(&world)["ides"][0]["goesThrough"], true);
    world.ok(UNDO).says("no longer");
    assert_eq!(world.read(CODE), settings);
}

#[test]
fn without_mcpgate_nothing_starts_and_running_setup_again_follows_the_binary() {
    let mut world = World::new();
    set_path(&mut world, &["~/.local/share/mcpgate/bin"]);
    let start = |program: &Path, line: &str| {
        let mut command = Command::new(program);
        command
            .args(line.split(' '))
            .env_clear()
            .envs(world.env.clone());
        Ran::of(command.current_dir(&world.repo), "")
    };
    let old = world.root.join("it's $old");
    // A copy made by this process could still be open for writing in another test's child.
    let mut copy = Command::new("cp");
    copy.arg(world.command("").get_program()).arg(&old);
    assert!(copy.status().unwrap().success());
    start(&old, SET_UP).exits(0);
    fs::remove_file(&old).unwrap();

    for script in [LAUNCHER, WRAPPER] {
        start(&world.path(script), "--version")
            .exits(127)
            .says(&format!("mcpgate is gone from {}", old.display()))
            .says(&format!("`rm {}`", world.path(script).display()));
    }
    assert!(!world.path("~/started").exists());
    world.run("doctor").says("mcpgate is gone");

    world.ok(SET_UP);
    start(&world.path(LAUNCHER), "--version").exits(0);
    assert!(world.path("~/started").exists());
}

#[test]
fn doctor_says_whether_this_shell_and_the_ide_go_through_the_launcher() {
    let mut world = World::new();
    world.write(CODE, "{}");
    set_path(&mut world, &[]);
    world
        .run("doctor")
        .says("`mcpgate setup claude --launcher`");
    assert_eq!(doctor(&world)["installed"], false);
    assert_eq!(doctor(&world)["ides"][0]["goesThrough"], false);

    world.ok(SET_UP);
    world
        .run("doctor")
        .says("real/claude comes first on PATH; open a new terminal");
    set_path(&mut world, &["~/.local/share/mcpgate/bin"]);
    world
        .run("doctor")
        .says("this shell goes through the launcher");
    let expected = json!({
        "installed": true,
        "shell": {"goesThrough": true, "problem": null},
        "aliases": [],
        "ides": [{"settings": world.path(CODE), "goesThrough": true, "problem": null}],
    });
    assert_eq!(doctor(&world), expected);

    let harmless =
        "alias claude='claude --resume'\nalias c='cd ~/src/claude'\n# alias claude=/x/claude\n";
    world.write("~/.bash_aliases", harmless);
    assert_eq!(doctor(&world), expected);
    world.write("~/.config/fish/config.fish", "alias cl ~/real/claude\n");
    world.run("doctor").says("the alias cl on line 1");
    assert_eq!(doctor(&world)["shell"]["goesThrough"], true);
    world.write(
        "~/.bash_aliases",
        "\nalias claude=\"~/.claude/local/claude\"\r\n",
    );
    world.run("doctor").says("the alias claude on line 2");
    assert_eq!(doctor(&world)["shell"]["goesThrough"], false);
}

#[cfg(target_os = "linux")]
#[test]
fn root_is_refused_in_another_users_home() {
    let world = World::new();
    // Whoever runs the test is root in the namespace, where every other owner is nobody.
    let mut home = PathBuf::from("/usr");
    if mcpgate_os::is_root() {
        home = world.path("~/");
        std::os::unix::fs::chown(&home, Some(1), None).unwrap();
        set_mode(&home, 0o755);
    }
    let mut command = Command::new("unshare");
    command
        .args(["--map-root-user", env!("CARGO_BIN_EXE_mcpgate")])
        .args(["setup", "claude", "--launcher", "--dry-run"])
        .env_clear()
        .envs(world.env.clone())
        .env("HOME", home);
    Ran::of(command.current_dir(&world.repo), "")
        .exits(1)
        .says("without sudo");
}
