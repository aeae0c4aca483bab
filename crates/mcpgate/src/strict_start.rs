//! The hidden command that starts a server on the terms of its strict approval.
//!
//! It stays outside the confinement until the server ends. Messages do not pass through it.

mod checkout;
mod error;
mod git_config;
mod home;
mod installation;
mod launch;
mod package;
mod plan;
mod protected;
mod reach;
mod read_only_code;
mod route;
mod runtime;
#[cfg(test)]
mod tests;
mod user_files;
mod variables;

use std::{
    ffi::{OsStr, OsString},
    path::Path,
    process::ExitCode,
};

use mcpgate_config::{Context, Project, Reader};
use mcpgate_confine::Level;
use mcpgate_gate::{AdminPolicy, Gate, StrictStart};

pub(crate) use self::package::with_installer;
use self::{
    error::StartError,
    launch::{Launch, Package},
};
use crate::{output, sharing};

/// What a shell exits with when it finds a program and cannot run it.
const CANNOT_RUN: u8 = 126;

/// Runs `program` on the terms in `start`, which is a [`StrictStart`] as JSON.
pub(crate) fn run(start: &OsStr, program: &OsStr, args: &[OsString]) -> ExitCode {
    match start_and_wait(start, program, args) {
        Ok(code) => ExitCode::from(code),
        Err(error) => {
            output::fail(&error.to_string());
            ExitCode::from(CANNOT_RUN)
        }
    }
}

fn start_and_wait(start: &OsStr, program: &OsStr, args: &[OsString]) -> Result<u8, StartError> {
    let start: StrictStart = serde_json::from_slice(start.as_encoded_bytes())?;
    let environment = std::env::vars_os().collect();
    let mut context = Context::new(StrictStart::users_environment(&environment), Path::new("."))?;
    let mut project = None;
    if let Some(root) = &start.project {
        context = context.with_project(root)?;
        project = Project::discover(&context, &mut Reader::default());
    }
    let admin = AdminPolicy::read(&context, &mut Reader::default())?;
    let variables = StrictStart::variables(&environment);
    // It holds the tree until the server ends.
    let package = package::program(&start, program, args, &context)?;
    let gate = Gate::new(sharing::as_in_policy(context.clone()));
    let pinned_files = gate
        .pinned_workspace_files()
        .map_err(StartError::Workspace)?;
    let mut launch = Launch {
        server: start.server.clone(),
        level: start.terms.level,
        grants: start.terms.grants.clone(),
        home: start.key.home(&context),
        refusals: start.key.refusals_file(&context),
        pinned_files,
        project,
        cwd: start.cwd.clone(),
        client_folder: start.client_folder.clone(),
        program: program.into(),
        args: args.into(),
        inherited: variables.inherited,
        entry: variables.entry,
        package: None,
    };
    if let Some(package) = &package {
        launch.program = package.program.clone().into();
        launch.args = package.args.iter().map(OsString::from).collect();
        launch.package = Some(Package {
            tree: package.tree.clone(),
            path: package.path.clone(),
            runtime: package.runtime.clone(),
        });
    }

    if launch.level == Level::No {
        let error = mcpgate_os::become_program(&mut launch.unconfined_command());
        return Err(StartError::Program(launch.program.into(), error));
    }
    let (mut plan, program) = plan::prepare(&launch, &context)?;
    plan.network.banned = admin.banned_hosts();
    mcpgate_confine::run(&plan, &program, mcpgate_relay::serve)
        .map_err(|error| StartError::confining(&launch.server, error))
}
