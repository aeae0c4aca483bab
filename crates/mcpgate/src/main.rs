//! The `mcpgate` command line.

mod browser;
mod card;
mod cli;
mod command;
mod error;
mod failure;
mod file_edit;
mod gateway;
mod handover;
mod help;
mod launchers;
mod layer;
mod lookup;
mod notice;
mod options;
mod output;
mod packages;
mod policy;
mod session;
mod sharing;
mod spelling;
mod strict_start;
mod system_program;
mod terms;
mod tool_result;
mod unhonoured;
mod workspace;

use std::{ffi::OsString, process::ExitCode};

use crate::{cli::Cli, command::hook::Hook, options::SharedOptions};

/// What a shell exits with when it cannot start a program.
const CANNOT_START: u8 = 127;

fn main() -> ExitCode {
    let words: Vec<_> = std::env::args_os().skip(1).collect();
    if let [first, program, args @ ..] = &words[..]
        && first == mcpgate_os::KEEPER_ARGUMENT
    {
        return run_as_keeper(program, args);
    }
    if let [first, program, args @ ..] = &words[..]
        && first == mcpgate_os::SERVER_ARGUMENT
    {
        return cannot_start(program, &mcpgate_os::become_kept_server(program, args));
    }
    if let [first, program, args @ ..] = &words[..]
        && first == mcpgate_os::FOREGROUND_ARGUMENT
    {
        return become_client(program, args);
    }
    if let [first, start, program, args @ ..] = &words[..]
        && first == mcpgate_gate::StrictStart::ARGUMENT
    {
        return strict_start::run(start, program, args);
    }
    if let [first, step @ ..] = &words[..]
        && first == mcpgate_lock::SCRIPT_ARGUMENT
    {
        return run_install_script(step);
    }
    // The hook runs before every tool, and need not wait for the whole command line's definition to be built.
    if let [first, client] = &words[..]
        && first == "hook"
        && let Some(Ok(client)) = client.to_str().map(str::parse)
    {
        let hook = Hook {
            client,
            session: None,
        };
        return error::report(hook.run(&SharedOptions::default()));
    }
    error::report(Cli::from_arguments().run())
}

fn run_as_keeper(program: &OsString, args: &[OsString]) -> ExitCode {
    match mcpgate_os::keep(program, args) {
        Ok(code) => ExitCode::from(code as u8),
        Err(error) => cannot_start(program, &error),
    }
}

fn run_install_script(step: &[OsString]) -> ExitCode {
    match mcpgate_lock::run_install_script(step, mcpgate_relay::serve) {
        Ok(code) => ExitCode::from(code),
        Err(error) => {
            output::fail(&error.to_string());
            ExitCode::from(CANNOT_START)
        }
    }
}

fn cannot_start(program: &OsString, error: &std::io::Error) -> ExitCode {
    output::warn(format!("cannot start {}: {error}", program.display()));
    ExitCode::from(CANNOT_START)
}

fn become_client(program: &OsString, args: &[OsString]) -> ExitCode {
    let error = mcpgate_os::become_foreground_child(program, args);
    output::fail(&format!(
        "cannot start {}: {error}\n  install it, and put it on PATH",
        program.display()
    ));
    ExitCode::FAILURE
}
