//! The `mcpgate` command line.

mod browser;
mod cli;
mod client;
mod command;
mod exit;
mod out;

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    let words: Vec<_> = std::env::args_os().skip(1).collect();
    if let [keeper, program, args @ ..] = &words[..]
        && keeper == mcpgate_os::KEEPER_ARGUMENT
    {
        return ExitCode::from(mcpgate_os::keep(program, args).unwrap_or_else(|error| {
            out::warn(format!("cannot start {}: {error}", program.display()));
            127
        }) as u8);
    }
    // The hook runs before every tool, and need not wait for the whole command line's definition to be built.
    if let [hook, client] = &words[..]
        && let (true, Some(Ok(client))) = (hook == "hook", client.to_str().map(str::parse))
    {
        return exit::code(command::hook::Hook { client }.run(&cli::Shared::default()));
    }
    exit::code(cli::Cli::parse().run())
}
