//! `mcpgate serve`

use std::{env, path::PathBuf, process::Command};

use clap::Args;
use mcpgate_broker::Mode;
use mcpgate_clients::{Client, Naming};
use mcpgate_host::{Options, Served};

use crate::{
    error::{CommandError, CommandResult},
    options::{PolicyOptions, SharedOptions},
    session::{self, Answer, Occasion, SESSION_VARIABLE},
};

#[derive(Args)]
pub(crate) struct Serve {
    #[command(flatten)]
    policy: PolicyOptions,
    /// A name under which `watch --channel` serves this gateway alone
    #[arg(long, value_name = "NAME")]
    channel: Option<String>,
    /// Serve this one server, under its own names and instructions
    #[arg(long, value_name = "NAME", conflicts_with_all = ["except", "rest"])]
    only: Option<String>,
    /// The client knows that server under another name, so its rules no longer match there
    #[arg(long, requires = "only")]
    renamed: bool,
    /// Leave out a server that has a gateway of its own. It can be repeated, and implies --rest
    #[arg(long, value_name = "NAME")]
    except: Vec<String>,
    /// Show the model nothing while there is no server to serve and none waits
    #[arg(long)]
    rest: bool,
    /// The client does not prompt for these tools, so mode client is treated as auto_approve
    #[arg(long)]
    broker_asks: bool,
    /// The same for one tool. It can be repeated
    #[arg(long, value_name = "TOOL", requires = "only")]
    broker_asks_for: Vec<String>,
    /// The server is the user's own, so the broker asks if a repository's takes its name later
    #[arg(long, requires = "only")]
    own: bool,
    /// The mode for a policy that names none
    #[arg(long, value_name = "MODE")]
    default_mode: Option<Mode>,
    /// Enforce this client's own rules without reading its servers [default: that of --client]
    #[arg(long, value_name = "CLIENT")]
    rules_of: Option<Client>,
    /// The socket of the `mcpgate run` whose folder and environment to take
    #[arg(long, value_name = "PATH")]
    session: Option<PathBuf>,
    /// The process has that folder and environment already
    #[arg(long, hide = true, requires = "session")]
    in_session: bool,
    /// The entry is in a managed config, so `mcpgate run` cannot give it flags of its own
    #[arg(long, hide = true, conflicts_with = "session")]
    managed: bool,
}

/// Becomes the gateway of the `run` that started this client, if one did.
///
/// A client that an agent starts by itself inherits the variable too, and so does a shell that outlives the session.
fn become_gateway_of_run(shared: &SharedOptions) -> CommandResult {
    let context = shared.context()?;
    let Some(socket) = context.var(SESSION_VARIABLE).map(PathBuf::from) else {
        return Ok(());
    };
    let session = match session::ask(&socket, &Occasion::Describe) {
        Err(gone) if gone.has_ended() => return Ok(()),
        answer => answer?,
    };
    if shared.client != session.client.parse().ok() || context.cwd() != session.folder() {
        return Ok(());
    }
    let mut command = Command::new(env::current_exe()?);
    Err(mcpgate_os::become_program(command.args(&session.gateway_args)).into())
}

impl Serve {
    /// Joins the session, if there is one, and gives its description.
    fn join_session(&self) -> CommandResult<Answer> {
        let Some(socket) = &self.session else {
            return Ok(Answer::default());
        };
        if self.in_session {
            return Ok(session::ask(socket, &Occasion::Describe)?);
        }
        let session = session::ask(socket, &Occasion::GatewayStart)?;
        // A server's own gateway may start late in a conversation that is open already.
        if self.only.is_none()
            && let Some(objection) = session.objection
        {
            return Err(CommandError::Problem(objection));
        }
        let error = session::enter(&session);
        Err(CommandError::Problem(format!(
            "cannot start the gateway in {}: {error}\n  quit the client, and start it again with `mcpgate run`",
            session.folder().display()
        )))
    }

    fn served(&self) -> Served {
        if let Some(server) = self.only.clone() {
            let naming = if self.renamed {
                Naming::Replaced
            } else {
                Naming::Kept
            };
            Served::Only { server, naming }
        } else if self.rest || !self.except.is_empty() {
            let except = self.except.clone();
            Served::Rest { except }
        } else {
            Served::All
        }
    }

    pub(crate) fn run(self, shared: &SharedOptions) -> CommandResult {
        if mcpgate_os::is_kept() {
            return Err(CommandError::Problem(
                "this is mcpgate's own entry, started by a gateway as one of its servers, so it is skipped\n  \
                 take it out of the config that `mcpgate list` shows it in"
                    .into(),
            ));
        }
        if self.managed {
            become_gateway_of_run(shared)?;
        }
        let joined = self.join_session()?;
        let options = Options {
            hook_link: self
                .session
                .as_deref()
                .and_then(|socket| joined.hook_link(socket)),
            client_args: joined.client_args,
            served: self.served(),
            on_refusal: self.session.clone().map(session::refusal_listener),
            channel: self.channel,
            broker_asks: self.broker_asks,
            started_as_own: self.own,
            broker_asks_for: self.broker_asks_for,
            default_mode: self.default_mode,
            rules_of: self.rules_of,
            ..self.policy.host_options(shared.context()?)
        };
        Ok(mcpgate_host::run(mcpgate_host::serve(options))??)
    }
}
