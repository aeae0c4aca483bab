//! Reading the layers, their imports and the files that a repository carries.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    sync::Arc,
};

use mcpgate_clients::{EntryRules, profile};
use mcpgate_files::{ReadError, Reader};
use serde_json::Value;

use crate::{
    Author, Config, Context, Entry, Fragment, ImportKind, Layer, Origin, Problem, ProblemKind,
    Project, Scope, Source, blocks,
    dialects::layer_rules,
    ownership::Ownership,
    permissions,
    precedence::{self, rank},
    repository_files, repository_files_of, settings,
    shape::{self, Purpose},
};

struct Loader<'a> {
    context: &'a Context,
    reader: &'a mut Reader,
    config: Config,
    files_read: HashSet<PathBuf>,
}

impl Config {
    /// Reads the config that applies in `context`.
    pub fn load(context: &Context, reader: &mut Reader) -> Self {
        let project = Project::discover(context, reader);
        let mut loader = Loader::new(context, project, reader);
        for scope in Scope::ALL {
            loader.read_layer(scope);
        }
        if let Some((client, kind)) = context.client().zip(clients_user_files(context)) {
            precedence::settle_clients_own(&mut loader.config, client, kind);
        }
        let carried = loader.read_carried_files();
        precedence::add_carried(&mut loader.config, carried);
        loader.config
    }
}

/// Reads one file of a repository by itself: its fragments, and its problems.
pub fn read_carried(
    context: &Context,
    file: &Path,
    kind: Option<ImportKind>,
    reader: &mut Reader,
) -> (Vec<Fragment>, Vec<Problem>) {
    let project = Project::outside_git(context.cwd());
    let mut loader = Loader::new(context, Some(project), reader);
    let fragments = loader.read_carried_file(file.into(), kind);
    (fragments, loader.config.problems)
}

/// The kind of the client's own files, if `context` reads those without any layer importing them.
fn clients_user_files(context: &Context) -> Option<ImportKind> {
    let client = context
        .client()
        .filter(|_| context.reads_clients_user_files)?;
    ImportKind::user_files_of(client)
}

/// The names in a layer's `imports`, each once.
fn import_names(layer: &Entry) -> Vec<String> {
    let listed = match layer.get("imports") {
        Some(Value::Array(items)) => items.as_slice(),
        None | Some(Value::Null) => &[],
        Some(single) => std::slice::from_ref(single),
    };
    let mut seen = HashSet::new();
    listed
        .iter()
        .map(|item| item.as_str().map_or(item.to_string(), Into::into))
        .filter(|name| seen.insert(name.clone()))
        .collect()
}

impl<'a> Loader<'a> {
    fn new(context: &'a Context, project: Option<Project>, reader: &'a mut Reader) -> Self {
        Self {
            context,
            reader,
            config: Config {
                project,
                ..Config::default()
            },
            files_read: HashSet::new(),
        }
    }

    fn project_root(&self) -> Option<&Path> {
        Some(&self.config.project.as_ref()?.root)
    }

    fn ownership(&self, file: &Path) -> Ownership {
        Ownership::of(file, self.config.project.as_ref(), self.context)
    }

    fn parse(&mut self, file: &Path) -> Result<Entry, ReadError> {
        self.files_read.insert(file.into());
        mcpgate_files::parse(file, &self.reader.text(file)?.unwrap_or_default())
    }

    fn read_layer(&mut self, scope: Scope) {
        let Some(file) = self.context.layer_file(scope, self.project_root()) else {
            return;
        };
        let mut source = Source {
            scope,
            origin: Origin::Layer,
            file,
            author: Author::User,
            chosen_by: Author::User,
            rules: layer_rules(scope, self.context.client()),
        };
        let mut imported = Vec::new();
        if scope == Scope::Global
            && let Some(kind) = clients_user_files(self.context)
        {
            imported = self.read_import(&source, kind).unwrap_or_default();
            imported.extend(self.read_plugin_servers(&source, kind));
        }

        let mut written = Vec::new();
        if self.reader.exists(&source.file) {
            let ownership = self.ownership(&source.file);
            source.author = ownership.author;
            source.chosen_by = if scope.is_repository() {
                Author::Repository
            } else {
                ownership.chosen_by
            };
            let source = Arc::new(source);
            match self.parse(&source.file) {
                Ok(content) => {
                    imported.extend(self.read_imports_of(&source, &content));
                    written = self.read_layer_content(&source, &content);
                }
                Err(error) => self.config.report(
                    ProblemKind::UnreadableLayer,
                    &source,
                    error.to_string(),
                    "mend the file; none of its servers is loaded until then",
                ),
            }
        }
        self.config.fragments.extend(rank(imported));
        self.config.fragments.extend(rank(written));
    }

    fn read_imports_of(&mut self, layer: &Arc<Source>, content: &Entry) -> Vec<Fragment> {
        let file = layer.file.display();
        let imports = import_names(content);
        let mut imported = Vec::new();
        for name in &imports {
            let Some(kind) = ImportKind::named(name) else {
                self.config.report(
                    ProblemKind::UnknownImport,
                    layer,
                    format!("{file} imports {name}, an unknown kind"),
                    format!("the kinds are {}", ImportKind::names()),
                );
                continue;
            };
            match self.read_import(layer, kind) {
                Some(fragments) => imported.extend(fragments),
                None => self.config.report(
                    ProblemKind::AbsentImport,
                    layer,
                    format!("{file} imports {kind}, and no file of that kind exists here"),
                    "nothing to do, unless you expected its servers",
                ),
            }
        }
        let source = layer.clone();
        self.config.layers.push(Layer { source, imports });
        imported
    }

    fn read_layer_content(&mut self, layer: &Arc<Source>, content: &Entry) -> Vec<Fragment> {
        let mut dropped = Vec::new();
        if let Some(block) = content.get("settings").and_then(Value::as_object) {
            self.report_unknown_values(layer, "settings", block);
            for (name, value) in block {
                self.config.settings.set(name, value, layer);
            }
            for path in permissions::paths(block) {
                dropped.push(format!("settings.{}", path.join(".")));
            }
        }
        let fragments = self.fragments(layer, content, Purpose::Servers, dropped);
        for fragment in &fragments {
            if let Ok(keys) = &fragment.normal {
                self.report_unknown_values(layer, &fragment.name, keys);
            }
        }
        fragments
    }

    fn report_unknown_values(&mut self, source: &Source, owner: &str, keys: &Entry) {
        let file = source.file.display();
        for (key, expected) in settings::unknown_values(keys) {
            self.config.report(
                ProblemKind::UnknownValue,
                source,
                format!("{file} gives {owner}.{key} an unknown value, which is ignored"),
                format!("it takes {expected}"),
            );
        }
    }

    /// The fragments in the files of one kind, or `None` if it has no file here.
    fn read_import(&mut self, layer: &Source, kind: ImportKind) -> Option<Vec<Fragment>> {
        let mut files = kind.user_files(self.context);
        if let Some(root) = self.project_root() {
            files.splice(
                ..0,
                kind.repository_files().iter().map(|file| root.join(file)),
            );
        }
        files.retain(|file| self.reader.exists(file));
        if files.is_empty() {
            return None;
        }

        let mut fragments = Vec::new();
        for file in files {
            let source = self.imported_source(layer, kind, file);
            match self.parse_imported(&source, kind) {
                Ok(content) => fragments.extend(self.imported_fragments(&source, kind, &content)),
                Err(error) => self.report_unreadable_import(layer, &source, kind, &error),
            }
        }
        Some(fragments)
    }

    fn imported_source(&self, layer: &Source, kind: ImportKind, file: PathBuf) -> Source {
        let ownership = self.ownership(&file);
        Source {
            scope: layer.scope,
            origin: Origin::Import(kind),
            file,
            author: ownership.author,
            chosen_by: match ownership.chosen_by {
                Author::Repository => Author::Repository,
                Author::User => layer.chosen_by,
            },
            rules: kind.rules(),
        }
    }

    fn parse_imported(&mut self, source: &Source, kind: ImportKind) -> Result<Entry, ReadError> {
        let file = &source.file;
        if source.author == Author::Repository || Purpose::of(file) == Purpose::Servers {
            return self.parse(file);
        }
        self.files_read.insert(file.clone());
        blocks::read(file, kind, self.config.project.as_ref(), self.reader)
    }

    /// The servers of the user's plugins for the client, whose own files are of `kind`.
    fn read_plugin_servers(&mut self, layer: &Source, kind: ImportKind) -> Vec<Fragment> {
        let Some(client) = self.context.client().map(profile) else {
            return Vec::new();
        };
        let mut fragments = Vec::new();
        for server in client.plugin_servers(self.context.locations(), self.reader) {
            let source = self.imported_source(layer, kind, server.file);
            let source = source.with_rules(client.dialect().plugin_entries);
            let (fragment, _) = Fragment::new(&server.name, source, &server.entry);
            fragments.push(fragment);
        }
        fragments
    }

    fn report_unreadable_import(
        &mut self,
        layer: &Source,
        source: &Source,
        kind: ImportKind,
        error: &ReadError,
    ) {
        let problem = match layer.chosen_by {
            Author::Repository => ProblemKind::UnverifiableImport,
            Author::User => ProblemKind::UnreadableImport,
        };
        let layer = layer.file.display();
        let file = source.file.display();
        self.config.report(
            problem,
            source,
            format!("{layer} imports {kind}, whose file cannot be read: {error}"),
            format!("mend {file}, or take \"{kind}\" out of `imports` in {layer}"),
        );
    }

    fn imported_fragments(
        &mut self,
        source: &Source,
        kind: ImportKind,
        content: &Entry,
    ) -> Vec<Fragment> {
        let blocks = blocks::of(content, kind, self.config.project.as_ref());
        let purpose = Purpose::of(&source.file);
        let mut fragments = Vec::new();
        for block in &blocks {
            let source = source.with_rules(block.rules);
            fragments.extend(self.fragments(&source, block.content, purpose, Vec::new()));
        }
        if source.author == Author::User {
            blocks::apply_switches(&blocks, &mut fragments);
        }
        fragments
    }

    /// A file in our own format means in any folder what it would mean as a layer.
    fn carried_rules(&self, file: &Path, kind: Option<ImportKind>) -> &'static EntryRules {
        let is_file_of = |scope: &Scope| {
            let layer = scope.repository_file();
            layer.is_some_and(|layer| file.ends_with(layer))
        };
        match (kind, Scope::ALL.into_iter().find(is_file_of)) {
            (Some(kind), _) => kind.rules(),
            (None, Some(scope)) => layer_rules(scope, self.context.client()),
            (None, None) => &EntryRules::LAYERS,
        }
    }

    /// The entries of the repository's files that nothing imports.
    fn read_carried_files(&mut self) -> Vec<Fragment> {
        let Some(project) = &self.config.project else {
            return Vec::new();
        };
        let mut files: Vec<_> = repository_files()
            .map(|(kind, file)| (kind, project.root.join(file)))
            .collect();
        if let Some(client) = self.context.client() {
            for folder in project.folders(self.context.cwd()) {
                files.extend(
                    repository_files_of(client).map(|(kind, file)| (kind, folder.join(file))),
                );
            }
        }
        let mut fragments = Vec::new();
        for (kind, file) in files {
            if !self.files_read.contains(&file) {
                fragments.extend(self.read_carried_file(file, kind));
            }
        }
        fragments
    }

    fn read_carried_file(&mut self, file: PathBuf, kind: Option<ImportKind>) -> Vec<Fragment> {
        if !self.reader.exists(&file) {
            return Vec::new();
        }
        let source = Arc::new(Source {
            scope: Scope::Project,
            origin: Origin::Carried(kind),
            author: self.ownership(&file).author,
            chosen_by: Author::Repository,
            rules: self.carried_rules(&file, kind),
            file,
        });
        match self.parse(&source.file) {
            Ok(content) => self.fragments(&source, &content, Purpose::of(&source.file), Vec::new()),
            Err(error) => {
                self.config.report(
                    ProblemKind::UnreadableCarried,
                    &source,
                    error.to_string(),
                    "nothing imports this file; mend it if you want its servers",
                );
                Vec::new()
            }
        }
    }

    /// The servers in `content`. `dropped` are permission keys that were found elsewhere in its file.
    fn fragments(
        &mut self,
        source: &Arc<Source>,
        content: &Entry,
        purpose: Purpose,
        mut dropped: Vec<String>,
    ) -> Vec<Fragment> {
        let file = source.file.display();
        let servers = shape::servers(content, purpose).unwrap_or_else(|why| {
            let kind = match source.origin {
                Origin::Carried(_) => ProblemKind::UnreadableCarried,
                Origin::Layer | Origin::Import(_) => ProblemKind::UnknownShape,
            };
            let remedy = "put the servers in an object under \"mcpServers\"";
            self.config.report(
                kind,
                source,
                format!("{file} has an unknown shape: {why}"),
                remedy,
            );
            Vec::new()
        });

        let mut fragments = Vec::new();
        for server in servers {
            let (fragment, paths) = Fragment::new(server.name, source.clone(), server.entry);
            for path in paths {
                dropped.push(format!("{}.{}", server.name, path.join(".")));
            }
            fragments.push(fragment);
        }
        if !dropped.is_empty() {
            let mut remedy = "policy lives in ~/.config/mcpgate/policy.toml".to_owned();
            if source.origin == Origin::Layer {
                remedy += "; `mcpgate migrate` removes them";
            }
            let keys = dropped.join(", ");
            let detail = format!("{file} has permission keys, which are ignored: {keys}");
            self.config
                .report(ProblemKind::PermissionKeys, source, detail, remedy);
        }
        fragments
    }
}
