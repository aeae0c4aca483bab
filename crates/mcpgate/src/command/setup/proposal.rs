//! Everything that one run of `setup` would write and say.

use std::collections::BTreeSet;

use mcpgate_clients::{Environment, SetupRequest, profile};
use mcpgate_gate::{Client, Context, Entry, Gate};
use mcpgate_host::policy_file;

use super::{
    global::GlobalLayer,
    notes::Notes,
    plan::{Plan, PlannedFile},
    policy::{PolicyChoice, PolicyEditor},
    record::SetupRecord,
    servers::{ClientServers, ServerMover},
    upgrade,
};
use crate::{error::CommandResult, gateway};

pub(super) struct Proposal {
    /// In the order in which they are to be written.
    pub(super) files: Vec<PlannedFile>,
    /// The names in the global layer of the servers that move.
    pub(super) needed_servers: Vec<String>,
    /// What the user should know before agreeing.
    pub(super) notes: Vec<String>,
    /// What the user should know afterwards.
    pub(super) notice: &'static str,
}

impl Proposal {
    pub(super) fn new(
        context: &Context,
        client: Client,
        record: &SetupRecord,
        policy_choice: PolicyChoice,
    ) -> CommandResult<Self> {
        // The config is read from the home folder, so that no repository has a say in what is written.
        let at_home = context.clone().at_home()?;
        let mut plan = Plan::default();
        let servers = ClientServers::read(&mut plan, context, client)?;

        let state = Gate::new(at_home.clone()).state();
        let entries: Vec<&Entry> = servers.iter().flat_map(ClientServers::entries).collect();
        let variables = state.needed_variables(context, entries.iter().copied());
        let named_variables =
            state.needed_variables(&with_home_alone(context)?, entries.into_iter());
        let registration = profile(client).setup(&SetupRequest {
            locations: context.locations(),
            gateway: &registered_gateway(client, variables)?,
            named_variables: &named_variables,
            settings: servers
                .as_ref()
                .map_or(&serde_json::Value::Null, ClientServers::settings),
        });

        let policy = PolicyEditor {
            file: &policy_file(context),
            choice: policy_choice,
            permissions_in: registration.permissions_in,
        };
        policy.add_starter(&mut plan)?;
        let mut notes = Notes::new(client);
        let mut needed_servers = Vec::new();
        if let Some(servers) = servers {
            let mut global = GlobalLayer::read(&mut plan, &at_home)?;
            if !record.is_translated {
                upgrade::translate_moved_servers(
                    &mut plan, &mut notes, record, client, &global, &policy,
                )?;
            }
            let mover = ServerMover {
                plan: &mut plan,
                notes: &mut notes,
                global: &mut global,
                policy: &policy,
                registration: &registration,
            };
            needed_servers = mover.move_all(&servers)?;
            global.import_repository_files(&mut plan, client)?;
        }
        for edit in registration.edits {
            plan.add(edit)?;
        }
        Ok(Self {
            files: plan.finish(policy.file)?,
            needed_servers,
            notes: notes.finish(),
            notice: registration.notice,
        })
    }
}

/// The client no longer knows the servers by name, so the gateway applies the client's rules for it.
fn registered_gateway(
    client: Client,
    variables: BTreeSet<String>,
) -> std::io::Result<mcpgate_clients::Gateway> {
    gateway::serving_with(vec!["--rules-of".into(), client.to_string()], variables)
}

/// In this context a gateway needs no variable merely because it is set.
fn with_home_alone(context: &Context) -> CommandResult<Context> {
    let environment = Environment::from([("HOME".into(), context.home().into())]);
    Ok(Context::new(environment, context.home())?)
}
