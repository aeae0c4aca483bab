//! The flags that several commands share.

use std::path::PathBuf;

use clap::Args;
use mcpgate_broker::Mode;
use mcpgate_clients::client_names;
use mcpgate_gate::{Client, Context, Gate, Scope};

use crate::{error::CommandResult, sharing};

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Shared options")]
pub(crate) struct SharedOptions {
    /// The project's folder [default: found from the working directory]
    #[arg(long, global = true, value_name = "PATH")]
    pub(crate) project: Option<PathBuf>,
    /// One layer of config: global, pi-global, project or pi-project
    #[arg(long, global = true)]
    pub(crate) scope: Option<Scope>,
    /// A file to use as the layer that --scope names [default scope: global]
    #[arg(long, global = true, value_name = "FILE")]
    pub(crate) config: Option<PathBuf>,
    #[arg(long = "client", id = "also_client", global = true, value_name = "CLIENT", help = client_help())]
    pub(crate) client: Option<Client>,
    /// Print JSON
    #[arg(long, global = true)]
    pub(crate) json: bool,
}

fn client_help() -> String {
    let names = client_names("or");
    format!("Also read the servers that this client would load by itself: {names}")
}

/// `context`, with this program as the one that starts strictly approved servers.
pub(crate) fn keeping_terms(context: Context) -> Context {
    match mcpgate_os::own_binary() {
        Ok(program) => context.with_strict_starter(&program),
        Err(_) => context,
    }
}

impl SharedOptions {
    pub(crate) fn context(&self) -> CommandResult<Context> {
        self.apply_to(Context::current()?)
    }

    /// `context` with the project, the layer and the client that the flags name.
    pub(crate) fn apply_to(&self, mut context: Context) -> CommandResult<Context> {
        context = keeping_terms(sharing::as_in_policy(context));
        if let Some(project) = &self.project {
            context = context.with_project(project)?;
        }
        if let Some(file) = &self.config {
            context = context.with_layer(self.scope.unwrap_or(Scope::Global), file);
        }
        if let Some(client) = self.client {
            context = context.with_client(client);
        }
        Ok(context)
    }

    pub(crate) fn gate(&self) -> CommandResult<Gate> {
        self.context().map(Gate::new)
    }

    /// Whether --scope is absent or names `scope`.
    pub(crate) fn includes(&self, scope: Scope) -> bool {
        self.scope.is_none_or(|chosen| chosen == scope)
    }
}

// Whose policy applies.
#[derive(Args, Clone, Default)]
pub(crate) struct PolicyOptions {
    /// Override the policy's mode: default, client, auto_approve or full_access
    #[arg(long)]
    pub(crate) mode: Option<Mode>,
    /// Use this agent's section of the policy
    #[arg(long, value_name = "NAME")]
    pub(crate) agent: Option<String>,
}

impl PolicyOptions {
    pub(crate) fn host_options(&self, context: Context) -> mcpgate_host::Options {
        mcpgate_host::Options {
            mode: self.mode,
            agent: self.agent.clone(),
            ..mcpgate_host::Options::new(context)
        }
    }
}
