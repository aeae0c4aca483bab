//! The routes that stay open in each client when it is started without `mcpgate run`.

use std::path::Path;

use mcpgate_clients::{GATEWAY, SystemRegistration, profile, real_program};
use mcpgate_config::{read_carried, repository_files_of};
use mcpgate_gate::{Client, Context, GateState, ProblemKind, Reader};
use serde_json::{Value, json};

use super::{launcher::LauncherReport, withheld};
use crate::{launchers::script::launcher_file, system_program};

pub(super) struct Exposure {
    pub(super) client: Client,
    /// The managed config that has the gateway, if one does.
    pub(super) system: Option<SystemRegistration>,
    /// Each open route, with how to close it.
    pub(super) routes: Vec<String>,
    pub(super) launcher: LauncherReport,
    pub(super) withheld_variables: Vec<String>,
}

impl Exposure {
    pub(super) fn to_json(&self) -> Value {
        json!({
            "client": self.client.as_str(),
            "system": self.system.as_ref().map(|system| json!({
                "file": system.file.to_string_lossy(),
                "exclusive": system.is_exclusive,
            })),
            "protected": self.routes.is_empty(),
            "openRoutes": self.routes,
            "launcher": self.launcher.to_json(),
            "withheldVariables": self.withheld_variables,
        })
    }
}

/// The exposure of each client that is on `PATH` or set up.
pub(super) fn of_installed_clients(context: &Context, state: &GateState) -> Vec<Exposure> {
    let mut exposures = Vec::new();
    for &client in Client::ALL {
        let user = profile(client).user_exposure(context.locations(), state.project());
        let system = profile(client).system_registration();
        if system.is_none()
            && !user.is_set_up
            && real_program(context.locations(), client.as_str()).is_none()
            && !launcher_file(context, client).exists()
        {
            continue;
        }
        let is_exclusive = system.as_ref().is_some_and(|system| system.is_exclusive);
        let mut routes = if is_exclusive {
            Vec::new()
        } else {
            user.routes
        };
        if let Some(system) = &system {
            routes.extend_from_slice(&system.routes);
            routes.extend(system_program::faults(&system.program, client.as_str()));
        }
        if let Some(project) = state.checkout() {
            for folder in project.folders(context.cwd()) {
                if user.starts_repository_servers && !is_exclusive {
                    routes.extend(repository_servers(
                        client,
                        context,
                        folder,
                        user.unread_files,
                    ));
                }
                routes.extend(profile(client).repository_exposure(folder));
            }
        }
        exposures.push(Exposure {
            client,
            system,
            routes,
            launcher: LauncherReport::read(context, client),
            withheld_variables: withheld::variables(context, client),
        });
    }
    exposures
}

/// The routes that the servers in `folder` open, since `client` starts them itself.
fn repository_servers(
    client: Client,
    context: &Context,
    folder: &Path,
    unread_files: &[&str],
) -> Vec<String> {
    let remedy = format!("start it with `mcpgate run {client}`");
    let mut routes = Vec::new();
    for (kind, path) in repository_files_of(client) {
        if unread_files.contains(&path) {
            continue;
        }
        let path = folder.join(path);
        let file = path.display();
        let (entries, problems) = read_carried(context, &path, kind, &mut Reader::default());
        let names: Vec<_> = entries
            .iter()
            .filter(|entry| !entry.only_disables())
            .map(|entry| entry.name.as_str())
            .collect();
        if !names.is_empty() {
            routes.push(format!(
                "it starts {} from {file} itself, and a hook can stop only their calls: {remedy}",
                names.join(", ")
            ));
        }
        if names.contains(&GATEWAY) {
            routes.push(format!(
                "{file} has a server named {GATEWAY}, which can take the gateway's place: remove it"
            ));
        }
        if problems
            .iter()
            .any(|problem| problem.kind == ProblemKind::UnreadableCarried)
        {
            routes.push(format!(
                "{file} cannot be read, so it may start anything: {remedy}"
            ));
        }
    }
    routes
}
