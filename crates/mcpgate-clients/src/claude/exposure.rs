//! What stays open when Claude Code is started by itself.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use super::{dialect::DIALECT, files, hook, system, workspace};
use crate::{
    exposure::{self, UserExposure},
    locations::Locations,
    workspace::Role,
};

pub(super) fn in_user_files(locations: &Locations, project: Option<&Path>) -> UserExposure {
    let table = files::server_table(locations);
    let mut exposure = exposure::of_registration(
        files::COMMAND,
        &DIALECT,
        &table,
        &hook::list(locations),
        project,
    );
    if let Err(error) = system::starts_gateway() {
        exposure.starts_repository_servers = false;
        exposure.routes = vec![error.to_string().replace("\n  ", ": ")];
    }
    exposure
}

/// A sentence for each file with active items, since Claude Code alone obeys them approved or not.
pub(super) fn in_repository(folder: &Path) -> Vec<String> {
    let mut kinds_by_file = BTreeMap::<_, BTreeSet<_>>::new();
    for entry in exposure::active_items(folder, workspace::read) {
        // Claude Code's own "don't ask again" writes the local allow rules, and they open no route past us.
        if entry.role != Role::LocalAllowRule {
            kinds_by_file
                .entry(entry.file)
                .or_default()
                .insert(entry.kind);
        }
    }
    let sentences = kinds_by_file.into_iter().map(|(file, kinds)| {
        let kinds = Vec::from_iter(kinds).join(", ");
        format!(
            "{} has active items ({kinds}), which only `mcpgate run claude` holds back",
            file.display()
        )
    });
    sentences.collect()
}
