//! Turning the user's command and the gate's state into the plan of one start.

use std::{
    ffi::OsString,
    io,
    path::{self, Path, PathBuf},
};

use clap::Args;
use mcpgate_broker::Mode;
use mcpgate_clients::{
    GATEWAY, LaunchError, LaunchPlan, LaunchRequest, RulesRequest, Start, client_names, profile,
};
use mcpgate_gate::{Client, Context, GateState, Reader, Workspace};
use mcpgate_host::{Inspection, Options};
use mcpgate_text::shell_word;

use super::{
    changes::start_for,
    files::{self, SessionFolder},
    layout::LayoutRequest,
};
use crate::{
    error::{CommandError, CommandResult},
    handover::ClientProgram,
    options::{PolicyOptions, SharedOptions},
    output::Output,
};

// What the user asks for.
#[derive(Args)]
pub(super) struct LaunchOptions {
    #[arg(help = client_names("or"))]
    pub(super) client: Client,
    #[command(flatten)]
    policy: PolicyOptions,
    /// Leave the client's own per-tool prompts on where the broker asks too, and in mode full_access
    #[arg(long)]
    pub(super) client_prompts: bool,
    /// Serve every server through the one named gate, in place of a gateway for each
    #[arg(long)]
    merged: bool,
    /// The client's own arguments
    #[arg(last = true)]
    pub(super) args: Vec<OsString>,
    /// Whether a launcher starts the client. An IDE has no terminal, and still shows the client's prompts.
    #[arg(skip)]
    is_by_launcher: bool,
}

/// What is on disk and in the store once the user has answered.
pub(super) struct Situation<'a> {
    pub(super) context: &'a Context,
    pub(super) state: &'a GateState,
    pub(super) workspace: &'a Workspace,
    pub(super) folder: &'a SessionFolder,
    pub(super) program: &'a ClientProgram,
}

/// One start of a client.
pub(super) struct Launch {
    /// Its notices include those of `run` that hold for the whole session.
    pub(super) plan: LaunchPlan,
    /// Every name under which the client may know one of our gateways.
    pub(super) gateway_names: Vec<String>,
    /// The arguments of the gateway named `gate`.
    pub(super) gateway_args: Vec<String>,
    /// The folders in which the client may look for the repository's config.
    pub(super) folders: Vec<PathBuf>,
    pub(super) start: Start,
}

/// The flags with which another command sees the same project and layers as this one.
pub(super) fn config_flags(shared: &SharedOptions) -> io::Result<Vec<String>> {
    let mut flags = Vec::new();
    if let Some(project) = &shared.project {
        flags.push(format!("--project={}", path::absolute(project)?.display()));
    }
    if let Some(config) = &shared.config {
        flags.push(format!("--config={}", path::absolute(config)?.display()));
        if let Some(scope) = shared.scope {
            flags.push(format!("--scope={scope}"));
        }
    }
    Ok(flags)
}

/// `program` and `args` as a line for a shell.
pub(super) fn shell_line(program: &str, args: &[String]) -> String {
    let mut words = vec![shell_word(program)];
    words.extend(args.iter().map(|arg| shell_word(arg)));
    words.join(" ")
}

fn session_flag(socket: &Path) -> String {
    format!("--session={}", socket.display())
}

impl LaunchOptions {
    pub(super) fn by_launcher(client: Client, args: Vec<OsString>) -> Self {
        Self {
            client,
            policy: PolicyOptions::default(),
            client_prompts: false,
            merged: false,
            args,
            is_by_launcher: true,
        }
    }

    /// The flags with which `explain` sees the policy as this start does.
    pub(super) fn explain_flags(&self) -> Vec<String> {
        let mut flags = Vec::new();
        if let Some(mode) = self.policy.mode {
            flags.push(format!("--mode={}", mode.as_str()));
        }
        if let Some(agent) = &self.policy.agent {
            flags.push(format!("--agent={agent}"));
        }
        flags
    }

    pub(super) fn launch(
        &self,
        shared: &SharedOptions,
        situation: &Situation<'_>,
    ) -> CommandResult<Launch> {
        let Situation {
            context,
            state,
            workspace,
            folder,
            program,
        } = *situation;
        let options = self.host_options(context);
        let inspection = Inspection::read(&options);
        let mut common_flags = config_flags(shared)?;
        common_flags.push(session_flag(&folder.socket()));
        let managed_gateway = profile(self.client).managed_gateway();
        let layout = LayoutRequest {
            client: self.client,
            state,
            inspection: &inspection,
            flags: [self.policy_flags(&options), common_flags.clone()].concat(),
            merged: self.merged || managed_gateway.is_some(),
            client_prompts: self.client_prompts,
        }
        .layout()?;

        let project_folders: Vec<_> = match state.checkout() {
            Some(project) => project.folders(context.cwd()).map(PathBuf::from).collect(),
            None => Vec::new(),
        };
        let folders_below = workspace.folders_below();
        let request = LaunchRequest {
            locations: context.locations(),
            start: start_for(workspace),
            gateway: &layout.gate,
            servers: &layout.servers,
            hook_command: &self.hook_command(&layout.gate.program, common_flags),
            name_secret: &files::name_secret(context, state.checkout())?,
            project_folders: &project_folders,
            folders_below: &folders_below,
            scratch_folder: folder.path(),
            user_args: &self.args,
        };
        let mut plan = profile(self.client)
            .launch(&request)
            .map_err(|error| self.refusal(error, program))?;

        plan.notices.extend(layout.notices);
        plan.notices.extend(self.policy_notice(&options, state));
        plan.notices.extend(self.rules_notice(&request));
        Ok(Launch {
            plan,
            gateway_names: [gateway_names(&request), Vec::from_iter(managed_gateway)].concat(),
            gateway_args: layout.gate.args.clone(),
            start: request.start,
            folders: [project_folders.as_slice(), &folders_below].concat(),
        })
    }

    fn refusal(&self, error: LaunchError, program: &ClientProgram) -> CommandError {
        if !matches!(error, LaunchError::ReopeningArgument { .. }) {
            return CommandError::problem(error);
        }
        if !self.is_by_launcher {
            return CommandError::usage(error);
        }
        // A remedy may be to start the client by itself, and its plain name now leads back here.
        CommandError::Usage(format!(
            "{error}\n  `{}` is mcpgate's launcher; the client by itself, without the gate, is {}",
            self.client,
            shell_word(&program.path.to_string_lossy())
        ))
    }

    /// The options that the gateways will have, but for the servers that each serves.
    fn host_options(&self, context: &Context) -> Options {
        let has_permission_system = profile(self.client).session().has_permission_system;
        let client_can_ask =
            has_permission_system && (self.is_by_launcher || Output::stdout().can_ask());
        Options {
            default_mode: client_can_ask.then_some(Mode::Client),
            broker_asks: !has_permission_system,
            client_args: self.args.clone(),
            ..self.policy.host_options(context.clone())
        }
    }

    fn policy_flags(&self, options: &Options) -> Vec<String> {
        let mut flags = vec![format!("--client={}", self.client)];
        if let Some(mode) = options.mode {
            flags.push(format!("--mode={}", mode.as_str()));
        }
        if let Some(mode) = options.default_mode {
            flags.push(format!("--default-mode={}", mode.as_str()));
        }
        if let Some(agent) = &options.agent {
            flags.push(format!("--agent={agent}"));
        }
        flags
    }

    fn hook_command(&self, program: &str, flags: Vec<String>) -> String {
        let mut args = vec!["hook".to_owned(), self.client.to_string()];
        args.extend(flags);
        // Any exit but 2 lets the call through, and that includes a binary that is gone.
        format!("{} || exit 2", shell_line(program, &args))
    }

    fn rules_notice(&self, launch: &LaunchRequest<'_>) -> Option<String> {
        let request = RulesRequest {
            locations: launch.locations,
            project_folders: launch.project_folders,
            user_args: launch.user_args,
        };
        let rules = profile(self.client).rules(&request, &mut Reader::waiting());
        let error = rules.err()?;
        Some(format!(
            "every tool call will be refused, because the rules of {} cannot be read: {error}",
            self.client
        ))
    }

    fn policy_notice(&self, options: &Options, state: &GateState) -> Option<String> {
        match mcpgate_host::load_policy(options, state.checkout(), &mut Reader::waiting()) {
            Err(error) => Some(format!(
                "every tool call will be refused: {error}; {}",
                error.remedy()
            )),
            Ok(policy)
                if policy.overruled_mode().is_some() && policy.mode() != Mode::FullAccess =>
            {
                mcpgate_host::mode_notice(&policy)
            }
            Ok(policy) if policy.mode() == Mode::FullAccess && !self.client_prompts => {
                let mut notice = "the mode is full_access, so nobody asks before a call".to_owned();
                if profile(self.client).session().has_permission_system {
                    notice += &format!("; --client-prompts leaves that to {}", self.client);
                }
                Some(notice)
            }
            Ok(policy)
                if policy.mode() != Mode::FullAccess
                    && policy.allowed_modes().as_slice().contains(&Mode::Client)
                    && policy_displaces_client(options, policy.mode()) =>
            {
                Some(format!(
                    "the policy names mode {}, so mcpgate asks in place of {client}. For {client}'s own prompts, \
                     set `mode = \"client\"` in {}.",
                    policy.mode().as_str(),
                    mcpgate_host::policy_file(&options.context).display(),
                    client = self.client
                ))
            }
            Ok(_) => None,
        }
    }
}

/// Whether the client would be the one to ask, had the policy not named `mode`.
fn policy_displaces_client(options: &Options, mode: Mode) -> bool {
    options.mode.is_none() && options.default_mode.is_some_and(|default| default != mode)
}

fn gateway_names(request: &LaunchRequest<'_>) -> Vec<String> {
    let served = request.servers.iter().map(|server| server.name.as_str());
    let mut names = Vec::new();
    for name in served.chain([GATEWAY]) {
        names.push(name.to_owned());
        names.push(request.private_name(name));
    }
    names
}
