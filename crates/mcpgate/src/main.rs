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
    exit::code(cli::Cli::parse().run())
}
