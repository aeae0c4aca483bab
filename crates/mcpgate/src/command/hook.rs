//! `mcpgate hook`. Clients let a call through on any exit but 2, so every failure here is a 2.

mod event;
mod messages;
mod policy;
mod prompt;
mod shell;

use std::{
    io,
    path::{Path, PathBuf},
};

use clap::Args;
use mcpgate_clients::{UNDER_RUN, client_names, profile};
use mcpgate_gate::{Client, Context, Gate, guard};
use mcpgate_mcp::json::Object;

use self::{
    event::{Event, EventFault, ToolUse},
    policy::{Question, Start},
    prompt::Gateways,
};
use crate::{
    error::{CommandError, CommandResult},
    options::SharedOptions,
    output,
    session::{self, Answer, Occasion, SESSION_VARIABLE},
};

#[derive(Args)]
pub(crate) struct Hook {
    #[arg(help = client_names("or"))]
    pub(crate) client: Client,
    /// The socket of the `mcpgate run` that started the client
    #[arg(long, value_name = "PATH")]
    pub(crate) session: Option<PathBuf>,
}

impl Hook {
    pub(crate) fn run(self, shared: &SharedOptions) -> CommandResult {
        std::panic::set_hook(Box::new(|panic| {
            output::fail(&panic.to_string());
            std::process::exit(2);
        }));
        // A usage error is the one that exits with 2.
        self.handle_event(shared).map_err(|error| match error {
            CommandError::Problem(message) | CommandError::Usage(message) => {
                CommandError::Usage(message)
            }
            CommandError::Reported | CommandError::PipeClosed => {
                CommandError::usage("the hook could not write its answer")
            }
        })
    }

    fn handle_event(&self, shared: &SharedOptions) -> CommandResult {
        let text = io::read_to_string(io::stdin())?;
        let object =
            Object::parse(&text).map_err(|error| EventFault::NotAnObject(error.to_string()))?;
        let event = Event::read(&object, self.client)?;
        if let Event::ToolUse(tool_use) = &event
            && let Some(verb) = tool_use.user_only_command()
        {
            let error = CommandError::Problem(format!(
                "`mcpgate {verb}` is the user's to run, not an agent's\n  \
                 ask them to run it in a terminal of their own"
            ));
            return Err(self.reported(error, &[]));
        }
        match &self.session {
            Some(socket) => self.handle_in_session(shared, socket, &object, event),
            None => self.handle_alone(shared, &object, event),
        }
    }

    /// Tells the session of a denial. A client ignores the output of a hook that denies, so `unshown` go back.
    fn reported(&self, denial: CommandError, unshown: &[String]) -> CommandError {
        if let Some(socket) = &self.session
            && let CommandError::Problem(reason) | CommandError::Usage(reason) = &denial
        {
            session::report_denial(socket, reason, unshown.to_vec());
        }
        denial
    }

    /// The hook that `run` registered.
    fn handle_in_session(
        &self,
        shared: &SharedOptions,
        socket: &Path,
        object: &Object<'_>,
        event: Event,
    ) -> CommandResult {
        let occasion = match &event {
            Event::AdministratorSettingsChange => return Ok(()),
            Event::AfterWork => {
                // A failure here would have the client take up its work again.
                if let Ok(session) = session::ask(socket, &Occasion::Hook) {
                    _ = messages::show(self.client, &session.messages);
                }
                return Ok(());
            }
            Event::UserSettingsChange | Event::PermissionRequest => Occasion::Reload,
            Event::RepositorySettingsChange => Occasion::ConfigChange,
            Event::TypedCommand => Occasion::Load,
            Event::ToolUse(tool_use) if tool_use.loads_files => Occasion::Load,
            Event::ToolUse(_) | Event::SessionStart | Event::Prompt => Occasion::Hook,
        };
        let gateways = Gateways::of(self.client, socket, object);
        // This comes first, since the prompt is on the screen already.
        if let Some(gateways) = &gateways {
            gateways.report(&event);
        }
        let session = session::ask(socket, &occasion)?;
        if let Some(objection) = session.objection {
            if matches!(event, Event::PermissionRequest) {
                return Ok(messages::deny_permission(&objection)?);
            }
            return Err(CommandError::Problem(objection));
        }
        if let Event::ToolUse(tool_use) = event {
            let reported = |error| self.reported(error, &session.messages);
            let question = self.guard_in_session(shared, &session, *tool_use);
            if let Some(question) = question.map_err(reported)? {
                return Ok(question.ask(self.client, session.messages)?);
            }
            if let Some(gateways) = gateways {
                let advice = gateways.before_call().map_err(reported)?;
                return Ok(messages::advise(self.client, advice, session.messages)?);
            }
        }
        Ok(messages::show(self.client, &session.messages)?)
    }

    /// The client's servers are those of the session's folder, wherever the agent has gone since.
    fn guard_in_session(
        &self,
        shared: &SharedOptions,
        session: &Answer,
        mut tool_use: ToolUse,
    ) -> CommandResult<Option<Question>> {
        let context = Context::new(session.environment_here(), session.folder())?;
        tool_use
            .attempt
            .own_gateways
            .clone_from(&session.gateway_names);
        policy::check(
            shared.apply_to(context)?,
            self.client,
            &tool_use,
            Start::UnderRun,
        )
    }

    /// The hook that `setup` registered, which also runs in a client that `run` started.
    fn handle_alone(
        &self,
        shared: &SharedOptions,
        object: &Object<'_>,
        event: Event,
    ) -> CommandResult {
        let mut tool_use = match event {
            Event::ToolUse(tool_use) => *tool_use,
            Event::SessionStart => {
                let gate = Gate::new(context_of(object, shared)?);
                return Ok(messages::show_state(self.client, gate, object)?);
            }
            Event::Prompt
            | Event::AfterWork
            | Event::TypedCommand
            | Event::RepositorySettingsChange
            | Event::PermissionRequest
            | Event::AdministratorSettingsChange
            | Event::UserSettingsChange => return Ok(()),
        };
        let context = context_of(object, shared)?;
        let other_start = self.other_start_folder(&context);
        let start = other_start.as_ref().unwrap_or(&context);
        let question = if let Some(session) = self.inherited_session(start) {
            self.guard_in_session(shared, &session, tool_use)?
        } else {
            tool_use.attempt.gateway_is_ours = context.var(UNDER_RUN).is_some();
            if other_start.is_some() {
                guard(context.clone(), self.client, &tool_use.attempt)
                    .map_err(CommandError::problem)?;
            }
            // An agent can change folder, but its client loaded the servers of the one that it started in.
            policy::check(start.clone(), self.client, &tool_use, Start::Alone)?
        };
        if let Some(question) = question {
            question.ask(self.client, Vec::new())?;
        }
        Ok(())
    }

    /// The session that started this client in the folder of `start`, if one did.
    ///
    /// A client that an agent starts by itself inherits the variable too, so the variable alone proves nothing.
    fn inherited_session(&self, start: &Context) -> Option<Answer> {
        let socket = Path::new(start.var(SESSION_VARIABLE)?);
        let session = session::ask(socket, &Occasion::Describe).ok()?;
        let session_folder = socket.parent()?.canonicalize().ok()?;
        // A restricted start may give the client a stand-in for the project, which lies beside the socket.
        let is_same_start =
            start.cwd() == session.folder() || start.cwd().starts_with(session_folder);
        (is_same_start && session.client == self.client.as_str()).then_some(session)
    }

    /// The context of the folder in which the client was started, if that is not the working directory.
    fn other_start_folder(&self, context: &Context) -> Option<Context> {
        let folder = context.var(profile(self.client).hook().start_folder_variable)?;
        let start = context.clone().with_cwd(Path::new(folder)).ok()?;
        (start.cwd() != context.cwd()).then_some(start)
    }
}

/// The context of the folder that the event names.
fn context_of(event: &Object<'_>, shared: &SharedOptions) -> CommandResult<Context> {
    let cwd = event.text("cwd").ok_or(EventFault::Missing("cwd"))?;
    Ok(shared.context()?.with_cwd(Path::new(&*cwd))?)
}
