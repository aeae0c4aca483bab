//! The gateways that a client starts by itself.

use mcpgate_files::{Member, Reader};
use serde_json::Value;

use crate::{Client, gateway::is_ours, locations::Locations, profile, settings};

/// The names under which the user's own file, or the managed config, has the client start a gateway of ours.
pub fn registered_gateways(client: Client, locations: &Locations) -> Vec<String> {
    let mut names = Vec::from_iter(profile(client).managed_gateway());
    if let Some(table) = profile(client).server_table(locations) {
        let blocks_key = profile(client).dialect().project_blocks_key;
        let choose = |keys: &[String]| match keys {
            [key] if key == table.key => Member::Keep,
            _ => Member::Skip,
        };
        let content = Reader::waiting().server_settings(&table.file, blocks_key, choose);
        let content = Value::from(content.unwrap_or_default());
        let ours = settings::members(&content[table.key]).filter(|(_, entry)| is_ours(entry));
        names.extend(ours.map(|(name, _)| name.clone()));
    }
    names
}
