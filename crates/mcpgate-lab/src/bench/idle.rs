//! What a session with ten servers holds and costs while nothing is asked, and `~/.claude.json` is rewritten.

use std::{
    fs,
    io::{self, Write},
    process::Command,
    thread::sleep,
    time::{Duration, Instant},
};

use serde_json::Value;

use super::{
    claude_state,
    client::{EchoClient, text_arguments},
    table::heading,
};
use crate::{
    error::Result,
    peer::Peer,
    process::{children, processor_time, status_field},
    world::World,
};

const SERVERS: usize = 10;
/// Each process reads the file again soon after the start, which is not idling yet.
const SETTLING_SECONDS: u32 = 5;
/// It holds two of the longest pauses for which a reading may be put off.
const MEASURED_SECONDS: u32 = 60;

/// It prints the servers that it was given, and ends with its input.
const STAND_IN: &str = r#"#!/bin/sh
for word; do case $word in --mcp-config=*) printf '%s\n' "${word#*=}";; esac; done
exec cat
"#;

fn start_session(world: &mut World) -> Result<(Peer, Value)> {
    fs::create_dir(world.path("bin"))?;
    fs::write(world.path("bin/claude"), STAND_IN)?;
    let mut chmod = world.command("chmod", &["+x", "../bin/claude"]);
    chmod.status()?;
    world.search_path = format!("{}:/usr/bin:/bin", world.path("bin").display()).into();
    let mut session = Peer::start(&mut world.mcpgate(&["run", "claude"]))?;
    let config: Value = serde_json::from_slice(session.line()?)?;
    Ok((session, config))
}

fn gateway_command(world: &World, config: &Value, name: &str) -> Result<Command> {
    let entry = &config["mcpServers"][name];
    let program = entry["command"].as_str().ok_or("a gateway is missing")?;
    let args: Vec<String> = serde_json::from_value(entry["args"].clone())?;
    let mut command = world.command(program, &[]);
    command.args(args);
    Ok(command)
}

/// Replaces the file once a second, as Claude Code does while it works.
fn keep_rewriting(world: &World, text: &str, seconds: u32) -> Result {
    let began = Instant::now();
    for second in 1..=seconds {
        let draft = world.path("draft");
        fs::write(&draft, format!("{{\"turns\": {second},{}", &text[1..]))?;
        fs::rename(draft, world.path("home/.claude.json"))?;
        sleep(Duration::from_secs(second.into()).saturating_sub(began.elapsed()));
    }
    Ok(())
}

/// The sum of `measure` over each group of processes.
fn sums(groups: &[Vec<u32>], measure: impl Fn(u32) -> Result<f64>) -> Result<Vec<f64>> {
    let sum = |group: &Vec<u32>| group.iter().map(|process| measure(*process)).sum();
    groups.iter().map(sum).collect()
}

fn row(title: &str, unit: &str, values: &[f64]) -> Result {
    let total = values.iter().sum();
    let mut row = format!("| {title} |");
    for value in values.iter().chain([&total]) {
        row += &format!(" {value:.2}{unit} |");
    }
    Ok(writeln!(io::stdout(), "{row}")?)
}

pub(super) fn run(binary: &str) -> Result {
    let mut world = World::with_servers(binary, SERVERS, 1)?;
    let text = claude_state::text(&world);
    fs::write(world.path("home/.claude.json"), &text)?;
    let (session, config) = start_session(&mut world)?;
    let mut clients = Vec::new();
    for number in 0..SERVERS {
        let mut command = gateway_command(&world, &config, &format!("s{number}"))?;
        let mut client = EchoClient::connect(&mut command, "t0")?;
        client.round_trip(&text_arguments(100), 1)?;
        clients.push(client);
    }
    let mut rest = Peer::start(&mut gateway_command(&world, &config, "gate")?)?;
    rest.shake_hands()?;

    // A call after a rewrite makes each gateway read the file again, and that memory must go back too.
    for _ in 0..2 {
        keep_rewriting(&world, &text, 1)?;
        for client in &mut clients {
            client.round_trip(&text_arguments(100), 1)?;
        }
    }
    keep_rewriting(&world, &text, SETTLING_SECONDS)?;

    let gateways: Vec<_> = clients.iter().map(EchoClient::peer_process).collect();
    let mut keepers = Vec::new();
    for gateway in &gateways {
        keepers.push(*children(*gateway)?.first().ok_or("no keeper")?);
    }
    let groups = [
        gateways,
        keepers,
        vec![rest.child.id()],
        vec![session.child.id()],
    ];
    let seconds_used = |process| Ok(processor_time(process)?.as_secs_f64());
    let began = Instant::now();
    let before = sums(&groups, seconds_used)?;
    keep_rewriting(&world, &text, MEASURED_SECONDS)?;
    let after = sums(&groups, seconds_used)?;
    let window = began.elapsed().as_secs_f64();
    let share = |(after, before): (&f64, &f64)| (after - before) / window * 100.0;
    let shares: Vec<_> = after.iter().zip(&before).map(share).collect();
    let private = sums(&groups, |process| {
        Ok(status_field(process, "RssAnon")? / 1024.0)
    })?;

    heading(&[
        "Ten `--only` gateways",
        "Their keepers",
        "The gateway `gate`",
        "`run`",
        "In all",
    ])?;
    row("Private memory", " MiB", &private)?;
    row("Share of a core", "%", &shares)
}
