//! `mcpgate run`: offer the review, plan the start, and stay beside the client until it ends.

mod changes;
mod files;
mod launch;
mod layout;
mod messages;
mod mirror;
mod notices;
mod refusals;
mod review;
mod session;
mod supervise;

use std::{collections::BTreeSet, ffi::OsString, io, process::Command};

use clap::Args;
use mcpgate_clients::{LaunchPlan, Start, UNDER_RUN};
use mcpgate_gate::{Client, Context, Gate};
use mcpgate_host::idle::{IdleCheck, StateFileFollower};
use mcpgate_os::Ending;

use self::{
    changes::Changes,
    files::SessionFolder,
    launch::{Launch, LaunchOptions, Situation},
    messages::Messages,
    notices::Notices,
    refusals::Refusals,
    session::Session,
};
use crate::{
    error::{CommandError, CommandResult},
    handover::{ClientProgram, HANDOVER_VARIABLE},
    options::SharedOptions,
    output,
    session::{Answer, SESSION_VARIABLE},
};

#[derive(Args)]
pub(crate) struct Run {
    #[command(flatten)]
    options: LaunchOptions,
}

impl Run {
    /// The start that a launcher asks for.
    pub(crate) fn by_launcher(client: Client, args: Vec<OsString>) -> Self {
        Self {
            options: LaunchOptions::by_launcher(client, args),
        }
    }

    pub(crate) fn run(mut self, shared: &SharedOptions) -> CommandResult {
        let LaunchOptions { client, args, .. } = &mut self.options;
        let program = ClientProgram::find(&shared.context()?, *client, None, args)?;
        self.start(shared, program)
    }

    pub(crate) fn start(self, shared: &SharedOptions, program: ClientProgram) -> CommandResult {
        self.run_client(shared, &program)?.repeat()
    }

    /// Everything that the start has put on disk is gone when this returns.
    fn run_client(&self, shared: &SharedOptions, program: &ClientProgram) -> CommandResult<Ending> {
        let client = self.options.client;
        let context = shared.context()?.with_client(client);
        let mut gate = Gate::new(context.clone());
        if let Err(error) = gate.note_visit() {
            output::warn(format!(
                "cannot write in {}: {error}; `list` and `approve` will need --client {client}",
                context.state_folder().display()
            ));
        }
        let notices = Notices {
            context: context.clone(),
            program: launch::shell_line("mcpgate", &launch::config_flags(shared)?),
            explain_flags: self.options.explain_flags(),
        };
        let mut messages = Messages::new();
        let workspace = review::offer(&mut gate, &notices, &mut messages)?;

        let folder = SessionFolder::create(&context, client)?;
        let follower = StateFileFollower::start(&context, folder.path())?;
        let idle_check = IdleCheck::new(&context, Some(folder.path()));
        let (state, ()) = gate.state_after_saves(|_, _| ());
        let situation = Situation {
            context: &context,
            state: &state,
            workspace: &workspace,
            folder: &folder,
            program,
        };
        let launch = self.options.launch(shared, &situation)?;
        // A mirror carries the client's changes back until it is dropped, which is before the folder is.
        let mut mirrors = Vec::new();
        for file in &launch.plan.files {
            mirrors.extend(files::write(file)?);
        }
        let mut command = self.command(program, &launch.plan, &folder)?;

        let mut session = Session {
            description: self.description(&context, &launch),
            changes: Changes::new(&gate, client, workspace, &launch.folders, &notices.program),
            lasting_notices: launch.plan.notices,
            refusals: Refusals::default(),
            messages,
            notices,
            gate,
            follower,
            idle_check,
        };
        session.begin();
        let ending = supervise::until_client_ends(&mut command, &mut session, folder.path())
            .map_err(|error| CommandError::Problem(format!("cannot start {client}: {error}")))?;
        session.end();
        Ok(ending)
    }

    fn command(
        &self,
        program: &ClientProgram,
        plan: &LaunchPlan,
        folder: &SessionFolder,
    ) -> io::Result<Command> {
        let mut command = mcpgate_os::foreground_command(&program.path)?;
        command.args(&program.script);
        command.args(&plan.args);
        command.args(plan.user_args.as_ref().unwrap_or(&self.options.args));
        command.env(UNDER_RUN, "1");
        command.env(HANDOVER_VARIABLE, program.note_for_start(&plan.args));
        command.env(SESSION_VARIABLE, folder.socket());
        command.envs(plan.variables.iter().cloned());
        command.envs(plan.env_file_variables.iter().cloned());
        Ok(command)
    }

    /// What the session tells each gateway and hook.
    fn description(&self, context: &Context, launch: &Launch) -> Answer {
        let mut set_by_launch =
            BTreeSet::from([UNDER_RUN, SESSION_VARIABLE, HANDOVER_VARIABLE].map(OsString::from));
        for (name, _) in &launch.plan.variables {
            set_by_launch.insert(name.into());
        }
        Answer {
            client: self.options.client.to_string(),
            client_args: self.options.args.clone(),
            folder: context.cwd().into(),
            environment: context.env().clone().into_iter().collect(),
            client_only_variables: set_by_launch,
            gateway_names: launch.gateway_names.clone(),
            gateway_args: launch.gateway_args.clone(),
            open_folders: (launch.start == Start::Open)
                .then(|| launch.folders.iter().map(Into::into).collect()),
            client_prompts: self.options.client_prompts,
            ..Answer::default()
        }
    }
}
