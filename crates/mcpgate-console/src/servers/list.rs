//! Every project's servers, workspace and faults.

use std::{collections::BTreeSet, path::Path, sync::Arc};

use axum::extract::State;
use mcpgate_gate::{Context, GateState, Reader, Server};
use mcpgate_host::{
    Options,
    apps::{ServerState, ServerStates},
    load_policy,
};
use serde_json::{Value, json};

use super::route::{RouteResult, gate, on_other_thread};
use crate::{backend::Row, site::Site};

/// What the gateways of its project say of `server`.
fn gateway_states<'a>(
    server: &Server,
    project: Option<&Path>,
    gateways: &'a [ServerStates],
) -> Vec<&'a ServerState> {
    gateways
        .iter()
        .filter(|gateway| gateway.project.as_deref().map(Path::new) == project)
        .flat_map(|gateway| &gateway.servers)
        .filter(|it| it.name == server.name() && Path::new(&it.file) == server.file())
        .collect()
}

fn policy_fault(state: &GateState, context: &Context) -> Option<String> {
    let options = Options::new(context.clone());
    let policy = load_policy(&options, state.checkout(), &mut Reader::default());
    policy.err().map(|error| error.to_string())
}

fn project_json(
    site: &Site,
    state: &GateState,
    context: &Context,
    gateways: &[ServerStates],
) -> Value {
    let mut project = state.to_json();
    project["policyFault"] = policy_fault(state, context).into();
    let rows = project["servers"].as_array_mut().into_iter().flatten();
    for (json, server) in rows.zip(state.servers()) {
        json["target"] = server.target().into();
        json["awaitsReview"] = server.awaits_review().into();
        json["approved"] = server.is_approved().into();
        json["approvedStrictly"] = server.is_approved_strictly().into();
        json["inGateways"] = json!(gateway_states(server, state.project(), gateways));
        if let Some(terms) = server.terms() {
            json["locksPackage"] = (terms.lock.is_some() && terms.project_copy.is_none()).into();
        }
        let row = Row {
            server,
            state,
            context,
        };
        site.reviews.backend.add_to_row(row, json);
    }
    project
}

/// The console's own project, then those with a running gateway, then all others that have a decision.
pub(super) async fn list(State(site): State<Arc<Site>>) -> RouteResult {
    let running = site.gateways.running_projects();
    let gateways = site.gateways.server_states();
    on_other_thread(move || {
        let decided = GateState::decided_projects(&site.context);
        let others = running.iter().chain(&decided);
        let mut folders = vec![None];
        folders.extend(others.map(|path| Some(path.as_path())));
        let mut seen = BTreeSet::new();
        let mut projects = Vec::new();
        for folder in folders {
            let Ok(mut gate) = gate(&site, folder) else {
                continue;
            };
            let state = gate.state_with_all_client_servers();
            if seen.insert(state.project().map(Path::to_owned)) {
                let mut project = project_json(&site, &state, gate.context(), &gateways);
                let is_running = running.iter().any(|it| Some(&**it) == state.project());
                project["running"] = is_running.into();
                project["workspace"] = gate.workspace().to_json();
                projects.push(project);
            }
        }
        Ok(projects.into())
    })
    .await
}
