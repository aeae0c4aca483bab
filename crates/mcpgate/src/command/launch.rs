//! `mcpgate launch`: what a launcher runs. A harmless command passes to the client, and all else is a start.

use std::{
    ffi::OsString,
    path::{Component, Path},
    process::Command,
};

use clap::Args;
use mcpgate_clients::{Client, Passage, profile};
use mcpgate_gate::Context;

use super::run::Run;
use crate::{
    error::{CommandError, CommandResult},
    handover::{ClientProgram, HANDOVER_VARIABLE},
    options::SharedOptions,
};

#[derive(Args)]
pub(crate) struct Launch {
    client: Client,
    /// The first argument that an IDE gave its wrapper, which is its own copy of the client if it has one
    #[arg(long, allow_hyphen_values = true)]
    program: Option<OsString>,
    /// The client's own arguments
    #[arg(last = true)]
    args: Vec<OsString>,
}

impl Launch {
    pub(crate) fn run(self, shared: &SharedOptions) -> CommandResult {
        let context = shared.context()?;
        let mut args = self.args;
        let program = ClientProgram::find(&context, self.client, self.program, &mut args)?;
        let passage = if program.is_behind_gate() {
            Some(Passage::InPlace)
        } else {
            profile(self.client).passing_commands().passage(&args)
        };
        match passage {
            Some(passage) => Err(pass(program, passage, args, &context)),
            None => Run::by_launcher(self.client, args).start(shared, program),
        }
    }
}

/// Replaces this process with the client, and so returns only an error.
fn pass(
    program: ClientProgram,
    passage: Passage,
    args: Vec<OsString>,
    context: &Context,
) -> CommandError {
    let mut command = Command::new(&program.path);
    command.args(&program.script);
    command.env(HANDOVER_VARIABLE, program.note_for_passing());
    match passage {
        Passage::InPlace => command.args(args),
        Passage::InHome => command
            .args(args.into_iter().map(|arg| anchored(arg, context.cwd())))
            .current_dir(context.home())
            .env("PWD", context.home()),
    };
    let error = mcpgate_os::become_program(&mut command);
    CommandError::Problem(format!("cannot start {}: {error}", program.path.display()))
}

/// `arg` as it must be written in another folder, if it is a path that starts with `.` or `..`.
fn anchored(arg: OsString, folder: &Path) -> OsString {
    match Path::new(&arg).components().next() {
        Some(Component::CurDir | Component::ParentDir) => folder.join(arg).into(),
        _ => arg,
    }
}
