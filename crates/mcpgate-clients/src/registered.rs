//! The gateways that a client starts by itself.

use crate::{Client, gateway::is_ours, locations::Locations, profile, settings};

/// The names under which the user's own file, or the managed config, has the client start a gateway of ours.
pub fn registered_gateways(client: Client, locations: &Locations) -> Vec<String> {
    let mut names = Vec::from_iter(profile(client).managed_gateway());
    if let Some(table) = profile(client).server_table(locations) {
        let content = settings::read(&table.file).unwrap_or_default();
        let ours = settings::members(&content[table.key]).filter(|(_, entry)| is_ours(entry));
        names.extend(ours.map(|(name, _)| name.clone()));
    }
    names
}
