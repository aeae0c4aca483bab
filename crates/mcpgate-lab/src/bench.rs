//! Costs as ratios within one run: all processes on one core, contestants interleaved, medians compared.

mod claude_state;
mod client;
mod decisions;
mod idle;
mod rules;
mod run;
mod strict;
mod table;

use std::{
    fs::{self, File},
    io::{self, BufReader, Write},
    net::TcpStream,
    path::Path,
    process::{Command, Stdio},
};

use serde_json::json;

use self::{
    client::{EchoClient, text_arguments},
    table::{compare, heading, median_micros, micros},
};
use crate::{
    echo,
    error::Result,
    peer::{Peer, call_frame},
    process::{children, on_path, status_field},
    world::{World, wait_for_files_to_age},
};

const VEX_CONFIG: &str = "[server]\nid = 'echo'\n[policy]\ndefault_action = 'deny'\nallowed_tools = ['t0']\n[audit]\npath = 'vex.log'";

/// Measures a binary and prints the results.
type Table = fn(&str) -> Result;

/// Each table under the name that selects it, in the order of a whole run.
const TABLES: &[(&str, Table)] = &[
    ("stdio", against_pipes),
    ("rules", rules::run),
    ("http", over_http),
    ("tools", with_many_tools),
    ("commands", commands),
    ("decisions", decisions::run),
    ("run", run::run),
    ("idle", idle::run),
    ("strict", strict::run),
];

pub(crate) fn run(binary: &str) -> Result {
    pin_to_one_core()?;
    for (_, table) in TABLES {
        table(binary)?;
    }
    Ok(())
}

pub(crate) fn run_one(binary: &str, name: &str) -> Result {
    let Some((_, table)) = TABLES.iter().find(|(known, _)| *known == name) else {
        let names: Vec<_> = TABLES.iter().map(|(name, _)| *name).collect();
        return Err(format!(
            "no table is called {name}: give one of {}",
            names.join(", ")
        )
        .into());
    };
    pin_to_one_core()?;
    table(binary)
}

#[cfg(target_os = "linux")]
fn pin_to_one_core() -> Result {
    use nix::{sched, unistd::Pid};
    let allowed = sched::sched_getaffinity(Pid::this())?;
    let last_core = (0..sched::CpuSet::count())
        .rfind(|core| allowed.is_set(*core) == Ok(true))
        .ok_or("no core")?;
    let mut chosen = sched::CpuSet::new();
    chosen.set(last_core)?;
    Ok(sched::sched_setaffinity(Pid::this(), &chosen)?)
}

#[cfg(not(target_os = "linux"))]
fn pin_to_one_core() -> Result {
    Err("the benchmark needs Linux".into())
}

fn nested_arguments() -> String {
    let item =
        json!({"id": 123_456, "name": "item", "tags": ["a", "b"], "at": {"x": 1.5, "y": null}});
    json!({"items": vec![item; 1400]}).to_string()
}

fn vex_command(world: &World) -> Result<Command> {
    let program = on_path("vex-mcp")?;
    fs::write(world.path("home/vex.toml"), VEX_CONFIG)?;
    let mut command = world.command(program, &[&world.lab, "echo", "1"]);
    command.current_dir(world.path("home"));
    Ok(command)
}

fn idle_memory_rows(gateway: u32, vex: u32) -> Result<String> {
    let mebibytes = |process, field| status_field(process, field).map(|kib| kib / 1024.0);
    let keeper = *children(gateway)?.first().ok_or("no keeper")?;
    let gateway_resident = mebibytes(gateway, "VmRSS")?;
    let vex_resident = mebibytes(vex, "VmRSS")?;
    let gateway_private = mebibytes(gateway, "RssAnon")?;
    let keeper_private = mebibytes(keeper, "RssAnon")?;
    Ok(format!(
        "| Idle memory, resident | | {gateway_resident:.1} MiB | {vex_resident:.1} MiB |\n\
         | Of that, private | | {gateway_private:.1} MiB, and {keeper_private:.1} MiB for each keeper | |"
    ))
}

fn against_pipes(binary: &str) -> Result {
    let world = World::with_servers(binary, 1, 1)?;
    let mut cats = world.command("/bin/sh", &["-c", "cat | \"$0\" echo 1 | cat", &world.lab]);
    let mut gateway = world.mcpgate(&["serve"]);
    let mut vex = vex_command(&world)?;
    let mut clients = [
        EchoClient::connect(&mut cats, "t0")?,
        EchoClient::connect(&mut gateway, "s0_t0")?,
        EchoClient::connect(&mut vex, "t0")?,
    ];
    wait_for_files_to_age();
    let memory_rows = idle_memory_rows(clients[1].peer_process(), clients[2].peer_process())?;

    let small = text_arguments(100);
    let large = text_arguments(1_000_000);
    let nested = nested_arguments();
    heading(&["Two `cat`s", "mcpgate", "vex-mcp"])?;
    compare("Round trip, 100 B, p50", "µs", &mut clients, |client| {
        client.round_trip(&small, 1000)
    })?;
    compare(
        "Calls per second, 64 in flight",
        "thousand",
        &mut clients,
        |client| client.rate(&small),
    )?;
    compare("Round trip, 1 MB", "µs", &mut clients, |client| {
        client.round_trip(&large, 7)
    })?;
    compare(
        "Round trip, 100 KB of nested JSON",
        "µs",
        &mut clients,
        |client| client.round_trip(&nested, 15),
    )?;
    drop(clients);

    let mut commands = [cats, gateway, vex];
    compare("Start to first tool list", "µs", &mut commands, |command| {
        micros(|| Peer::connect(command))
    })?;
    compare(
        "The same, with no cached catalogue",
        "µs",
        &mut commands,
        |command| {
            _ = fs::remove_dir_all(world.path("home/.local/state/mcpgate/servers"));
            micros(|| Peer::connect(command))
        },
    )?;
    writeln!(io::stdout(), "{memory_rows}")?;
    Ok(())
}

fn over_http(binary: &str) -> Result {
    let world = World::new(binary)?;
    let mut server = Peer::start(&mut world.command(&world.lab, &["echo-http"]))?;
    let address = String::from_utf8(server.line()?.trim_ascii().into())?;
    world.write_servers(json!({"s0": {"url": format!("http://{address}/mcp")}}))?;
    world.run(&["approve", "--yes"])?;
    let mut client = EchoClient::connect(&mut world.mcpgate(&["serve"]), "s0_t0")?;
    let arguments = text_arguments(100);
    let mut socket = BufReader::new(TcpStream::connect(address)?);
    let body = call_frame(1, "t0", &arguments);
    let post = format!(
        "POST /mcp HTTP/1.1\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    );
    wait_for_files_to_age();

    let mut direct = || {
        median_micros(300, || {
            socket.get_mut().write_all(post.as_bytes())?;
            echo::read_http(&mut socket, &mut Vec::new())
        })
    };
    let mut through_gateway = || client.round_trip(&arguments, 300);
    let mut contestants: [&mut dyn FnMut() -> Result<f64>; 2] = [&mut direct, &mut through_gateway];
    heading(&["A bare socket", "mcpgate"])?;
    compare(
        "Round trip to an HTTP server, 100 B",
        "µs",
        &mut contestants,
        |measure| measure(),
    )
}

fn with_many_tools(binary: &str) -> Result {
    let worlds = [
        World::with_servers(binary, 1, 1)?,
        World::with_servers(binary, 20, 100)?,
        World::with_servers(binary, 20, 1000)?,
    ];
    let mut clients = Vec::new();
    for world in &worlds {
        clients.push(EchoClient::connect(
            &mut world.mcpgate(&["serve"]),
            "s0_t0",
        )?);
    }
    wait_for_files_to_age();
    heading(&["1 server of 1 tool", "20 of 100", "20 of 1,000"])?;
    compare("Round trip, 100 B", "µs", &mut clients, |client| {
        client.round_trip(&text_arguments(100), 1000)
    })
}

fn run_with_input(command: &mut Command, input: &Path) -> Result {
    let status = command
        .stdin(File::open(input)?)
        .stdout(Stdio::null())
        .status()?;
    if !status.success() {
        return Err(format!("a measured command failed: {status}").into());
    }
    Ok(())
}

fn commands(binary: &str) -> Result {
    let mut worlds = Vec::new();
    for servers in [10, 100, 1000] {
        let world = World::with_servers(binary, servers, 1)?;
        let event =
            json!({"cwd": world.path("repo"), "tool_name": "mcp__s0__t0", "tool_input": {}});
        fs::write(world.path("event"), event.to_string())?;
        worlds.push(world);
    }
    heading(&["`/bin/true`", "10 servers", "100", "1,000"])?;
    for (title, args) in [("`hook`", &["hook", "claude"][..]), ("`list`", &["list"])] {
        let baseline = worlds[0].command("/bin/true", &[]);
        let mut contestants = vec![(baseline, worlds[0].path("event"))];
        for world in &worlds {
            contestants.push((world.mcpgate(args), world.path("event")));
        }
        compare(title, "µs", &mut contestants, |(command, event)| {
            median_micros(5, || run_with_input(command, event))
        })?;
    }
    Ok(())
}
