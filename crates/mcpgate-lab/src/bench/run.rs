//! What `mcpgate run` adds before the client starts.

use std::{
    fs,
    io::{BufRead, BufReader},
    os::unix::fs::PermissionsExt,
    path::Path,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use serde_json::json;

use super::{
    claude_state,
    table::{difference_row, heading, medians, ratio_row},
};
use crate::{error::Result, world::World};

const CLIENTS: [&str; 4] = ["claude", "codex", "gemini", "pi"];
const STAND_IN: &str = "#!/bin/sh\necho started\n";

const FILES_PER_FOLDER: usize = 10;
const FOLDERS_PER_PACKAGE: usize = 100;
const SMALL_FILES: usize = 200;
const LARGE_FILES: usize = 200_000;

/// A file that may still be in the middle of a save is waited for, which is not the usual case.
const TIME_TO_REST: Duration = Duration::from_millis(600);

pub(super) fn run(binary: &str) -> Result {
    let small = world_with_files(binary, SMALL_FILES)?;
    let large = world_with_files(binary, LARGE_FILES)?;
    fs::write(large.path("home/.claude.json"), claude_state::text(&large))?;
    std::thread::sleep(TIME_TO_REST);

    heading(&["The client alone", "200 files", "200,000 files"])?;
    for client in CLIENTS {
        let mut commands = [
            small.command(small.path("bin").join(client), &[]),
            small.mcpgate(&["run", client]),
            large.mcpgate(&["run", client]),
        ];
        let times = medians(&mut commands, millis_until_started)?;
        ratio_row(&format!("`run {client}`"), "ms", &times)?;
        difference_row("Added to that start", "ms", &times)?;
    }
    Ok(())
}

fn millis_until_started(command: &mut Command) -> Result<f64> {
    let began = Instant::now();
    let mut child = command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .spawn()?;
    let mut line = String::new();
    BufReader::new(child.stdout.take().ok_or("no pipe")?).read_line(&mut line)?;
    let elapsed = began.elapsed();
    if !child.wait()?.success() || line != "started\n" {
        return Err(format!("{command:?} did not start the client").into());
    }
    Ok(elapsed.as_secs_f64() * 1e3)
}

/// A repository with three servers and a hook, all approved, and a stand-in for each client.
fn world_with_files(binary: &str, files: usize) -> Result<World> {
    let mut world = World::with_servers(binary, 3, 1)?;
    fs::create_dir(world.path("bin"))?;
    for client in CLIENTS {
        let program = world.path("bin").join(client);
        fs::write(&program, STAND_IN)?;
        fs::set_permissions(program, fs::Permissions::from_mode(0o755))?;
    }
    let mut search_path = world.path("bin").into_os_string();
    search_path.push(":");
    search_path.push(&world.search_path);
    world.search_path = search_path;

    let repository = world.path("repo");
    write_packages(&repository, files)?;
    let hooks = json!({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}});
    fs::create_dir(repository.join(".claude"))?;
    fs::write(repository.join(".claude/settings.json"), hooks.to_string())?;
    for args in [&["init", "--quiet"], &["add", "."]] {
        if !world.command("git", args).status()?.success() {
            return Err(format!("git {args:?} failed").into());
        }
    }
    world.run(&["approve", "--workspace", "--yes"])?;
    Ok(world)
}

/// Each package has a `node_modules` that git does not track, so that the index must be read too.
fn write_packages(repository: &Path, files: usize) -> Result {
    for number in 0..files / FILES_PER_FOLDER {
        let package = repository.join(format!("packages/package-{}", number / FOLDERS_PER_PACKAGE));
        if number % FOLDERS_PER_PACKAGE == 0 {
            fs::create_dir_all(package.join("node_modules"))?;
        }
        let folder = package.join(format!("src/feature-{}/part-{number}", number / 10 % 10));
        fs::create_dir_all(&folder)?;
        for file in 0..FILES_PER_FOLDER {
            fs::write(folder.join(format!("component-{file}.ts")), "")?;
        }
    }
    Ok(())
}
