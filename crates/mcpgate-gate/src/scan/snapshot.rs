//! A scan of one checkout, with all that a comparison with another needs.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::{Path, PathBuf},
};

use mcpgate_config::{Context, ContextError, Definition, Reader};
use mcpgate_text::Digest;

use super::{
    Scan,
    footprint::Footprint,
    go_by_agent_reviews, judge,
    paths::inside,
    walk::{Found, Walk},
};
use crate::{Server, Workspace, entry_digest, workspace};

/// What decides whether an entry is as it was.
pub(super) struct ServerFacts {
    /// The digest of the entry, with its permission keys.
    pub(super) written: Digest,
    /// The digest of all the repository's entries that make up its server.
    pub(super) merged: Option<Digest>,
    pub(super) footprint: Footprint,
}

#[derive(Default)]
pub(super) struct Snapshot {
    pub(super) top: PathBuf,
    pub(super) scan: Scan,
    /// One for each of the scan's findings.
    pub(super) servers: Vec<ServerFacts>,
    /// The workspace of every folder, with the items that an earlier one has too.
    pub(super) workspaces: Vec<Workspace>,
    /// What each item pins, by its identity.
    pub(super) items: HashMap<(PathBuf, Digest), Footprint>,
    /// The files in which each manifest says that its servers are, from the top.
    pub(super) named_files: HashMap<PathBuf, Vec<PathBuf>>,
    /// Every path that was tried, from the top.
    pub(super) paths: BTreeSet<PathBuf>,
}

impl ServerFacts {
    fn of(
        found: &Found,
        row: Option<(&Server, &Context)>,
        context: &Context,
        top: &Path,
        reader: &mut Reader,
    ) -> Self {
        let fragment = &found.fragment;
        let mut footprint = Footprint::default();
        // The file's own client starts the entry by itself, whatever mcpgate would merge it with.
        if let Ok(there) = context.clone().with_project(&found.folder) {
            footprint.add_server(&Definition::merge([fragment]), &there, top, reader);
        }
        let row = row.filter(|_| found.only_loaded_by.is_none());
        if let Some((row, there)) = row {
            footprint.add_server(&row.definition, there, top, reader);
        }
        let with_permissions = fragment.entry_with_permissions.as_ref();
        Self {
            written: entry_digest(with_permissions.unwrap_or(&fragment.entry)),
            merged: row.and_then(|(row, _)| Some(row.claim.as_ref()?.digest)),
            footprint,
        }
    }
}

impl Snapshot {
    /// Scans the working directory of `context`, which is in the checkout at `top`.
    pub(super) fn of(context: &Context, top: &Path) -> Result<Self, ContextError> {
        let mut reader = Reader::default();
        let walk = Walk::through(context)?;
        let mut servers = BTreeMap::new();
        let mut findings = judge(walk.found, context, |position, found, row| {
            let facts = ServerFacts::of(found, row, context, top, &mut reader);
            servers.insert(position, facts);
        })?;
        let workspaces = workspace::all_below(context, &mut reader);
        let shown = workspace::with_own_items(&workspaces);
        go_by_agent_reviews(&mut findings, &shown);

        let inputs = reader.finish();
        let tried = inputs.paths().chain(walk.files_read.iter().map(|it| &**it));
        let mut paths: BTreeSet<_> = tried.filter_map(|path| inside(path, top)).collect();
        let mut items = HashMap::<_, Footprint>::new();
        for item in workspaces
            .iter()
            .flat_map(Workspace::items_and_restrictions)
        {
            if let Some(identity) = item.identity(top) {
                paths.insert(identity.0.clone());
                items.entry(identity).or_default().add_item(item, top);
            }
        }
        let of_servers = servers.values().map(|facts| &facts.footprint);
        for footprint in items.values().chain(of_servers) {
            paths.extend(footprint.files().cloned());
        }
        let mut named_files = HashMap::<_, Vec<_>>::new();
        for (manifest, named) in walk.named_files {
            if let Some((manifest, named)) = inside(&manifest, top).zip(inside(&named, top)) {
                paths.insert(named.clone());
                named_files.entry(manifest).or_default().push(named);
            }
        }
        Ok(Self {
            top: top.into(),
            scan: Scan {
                findings,
                unreadable: walk.unreadable,
                workspaces: shown,
            },
            servers: servers.into_values().collect(),
            workspaces,
            items,
            named_files,
            paths,
        })
    }

    /// That of a checkout which lacks the folder.
    pub(super) fn empty(top: &Path) -> Self {
        Self {
            top: top.into(),
            ..Self::default()
        }
    }

    /// `path` from the top.
    pub(super) fn short<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.top).unwrap_or(path)
    }
}
