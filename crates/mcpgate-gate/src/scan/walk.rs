//! Finding the files that can hold servers.

use std::{
    collections::HashSet,
    ffi::{OsStr, OsString},
    fs,
    io::{self, ErrorKind},
    path::{Component, Path, PathBuf},
};

use mcpgate_clients::{FORMATS, Format, Layout};
use mcpgate_config::{
    Context, ContextError, Fragment, ImportKind, Problem, ProblemKind, ReadError, Reader,
    read_carried, read_unserved, repository_files,
};

/// Folders in which nobody opens a client.
const SKIPPED: [&str; 2] = [".git", "node_modules"];
const LAYERS: [&str; 2] = [".mcp.json", ".pi/mcp.json"];

/// An entry, and where it was found.
pub(super) struct Found {
    pub(super) fragment: Fragment,
    /// The project or plugin that its file belongs to.
    pub(super) folder: PathBuf,
    /// What loads its file, if mcpgate never serves from that.
    pub(super) only_loaded_by: Option<&'static str>,
}

/// All that is at and below one folder.
#[derive(Default)]
pub(super) struct Walk {
    pub(super) found: Vec<Found>,
    pub(super) unreadable: Vec<Problem>,
    pub(super) files_read: HashSet<PathBuf>,
    /// Each manifest, with a path in which it says that its servers are.
    pub(super) named_files: Vec<(PathBuf, PathBuf)>,
    folders_reported: HashSet<PathBuf>,
}

struct Listed {
    name: OsString,
    /// It is a folder and not a link to one, so a walk that enters it cannot loop.
    is_worth_entering: bool,
}

fn list(folder: &Path) -> io::Result<Vec<Listed>> {
    let mut listing = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name();
        let is_skipped = SKIPPED.iter().any(|skipped| name == *skipped);
        listing.push(Listed {
            is_worth_entering: entry.file_type()?.is_dir() && !is_skipped,
            name,
        });
    }
    listing.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(listing)
}

/// Case does not count, since some file systems ignore it.
fn name_matches(name: &OsStr, part: &str) -> bool {
    let Some(ending) = part.strip_prefix('*') else {
        return name.eq_ignore_ascii_case(part);
    };
    let name = name.as_encoded_bytes();
    name[name.len().saturating_sub(ending.len())..].eq_ignore_ascii_case(ending.as_bytes())
}

/// Whether the last of `names` are those that `parts` describe.
fn ends_as(names: &[&OsStr], parts: &[&str]) -> bool {
    match (names.split_last(), parts.split_last()) {
        (_, None) => true,
        (_, Some((&"**", parts))) => (0..=names.len()).any(|end| ends_as(&names[..end], parts)),
        (Some((name, names)), Some((part, parts))) => {
            name_matches(name, part) && ends_as(names, parts)
        }
        (None, Some(_)) => false,
    }
}

/// The patterns that a walk looks for, to hold a path against without any file system.
pub(super) struct Patterns(Vec<Vec<&'static str>>);

impl Patterns {
    pub(super) fn all() -> Self {
        let served = repository_files().map(|(_, pattern)| pattern);
        let unserved = FORMATS.iter().map(|format| format.pattern);
        let patterns = LAYERS.into_iter().chain(served).chain(unserved);
        Self(patterns.map(|it| it.split('/').collect()).collect())
    }

    /// Whether a walk would read a file at `path`.
    pub(super) fn match_file(&self, path: &Path) -> bool {
        let names: Vec<_> = path.iter().collect();
        self.0.iter().any(|parts| ends_as(&names, parts))
    }

    /// Whether a walk would look into a link at `path`.
    pub(super) fn lead_through(&self, path: &Path) -> bool {
        let names: Vec<_> = path.iter().collect();
        let leads = |parts: &Vec<&str>| (1..parts.len()).any(|end| ends_as(&names, &parts[..end]));
        self.0.iter().any(leads)
    }
}

impl Walk {
    pub(super) fn through(context: &Context) -> Result<Self, ContextError> {
        let top = context.cwd();
        fs::read_dir(top).map_err(|error| ContextError::Folder(top.into(), error))?;
        let layers = LAYERS.into_iter().map(|file| (None, file));
        let served: Vec<_> = layers.chain(repository_files()).collect();
        let mut walk = Self::default();
        let mut folders = vec![top.to_owned()];
        while let Some(folder) = folders.pop() {
            let listing = walk.list(&folder);
            for (kind, pattern) in &served {
                for file in walk.matching(&folder, &listing, pattern) {
                    walk.read_served(context, &folder, &file, *kind);
                }
            }
            for format in FORMATS {
                for file in walk.matching(&folder, &listing, format.pattern) {
                    walk.read_unserved(context, &folder, &file, *format);
                }
            }
            let below = listing.iter().rev().filter(|entry| entry.is_worth_entering);
            folders.extend(below.map(|entry| folder.join(&entry.name)));
        }
        Ok(walk)
    }

    fn report(&mut self, path: &Path, fault: impl ToString) {
        let error = ReadError::new(path, fault);
        self.unreadable.push(Problem::unreadable_carried(&error));
    }

    fn list(&mut self, folder: &Path) -> Vec<Listed> {
        list(folder).unwrap_or_else(|error| {
            let is_absent = matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory);
            if !is_absent && self.folders_reported.insert(folder.into()) {
                self.report(folder, format!("the folder cannot be listed: {error}"));
            }
            Vec::new()
        })
    }

    /// The paths that `pattern` matches from `folder`, whose entries are `listing`.
    fn matching(&mut self, folder: &Path, listing: &[Listed], pattern: &str) -> Vec<PathBuf> {
        let (part, rest) = pattern.split_once('/').unwrap_or((pattern, ""));
        let mut paths = Vec::new();
        if part == "**" {
            paths = self.matching(folder, listing, rest);
        }
        for entry in listing {
            let pattern_below = match part {
                "**" if entry.is_worth_entering => pattern,
                _ if name_matches(&entry.name, part) => rest,
                _ => continue,
            };
            let path = folder.join(&entry.name);
            if pattern_below.is_empty() {
                paths.push(path);
            } else {
                let below = self.list(&path);
                paths.extend(self.matching(&path, &below, pattern_below));
            }
        }
        paths
    }

    fn add(&mut self, fragments: Vec<Fragment>, folder: &Path, loaded_by: Option<&'static str>) {
        self.found
            .extend(fragments.into_iter().map(|fragment| Found {
                fragment,
                folder: folder.into(),
                only_loaded_by: loaded_by,
            }));
    }

    fn read_served(
        &mut self,
        context: &Context,
        folder: &Path,
        file: &Path,
        kind: Option<ImportKind>,
    ) {
        // `.warp/.mcp.json` and the like were read from the folder above.
        if !self.files_read.insert(file.into()) {
            return;
        }
        let (fragments, mut problems) = read_carried(context, file, kind, &mut Reader::default());
        problems.retain(|problem| problem.kind == ProblemKind::UnreadableCarried);
        self.unreadable.extend(problems);
        self.add(fragments, folder, None);
    }

    fn read_unserved(&mut self, context: &Context, folder: &Path, file: &Path, format: Format) {
        if file.is_dir() || self.files_read.contains(file) {
            return;
        }
        let content = match read_unserved(context, folder, file, format.layout) {
            Ok(content) => content,
            Err(error) => {
                self.files_read.insert(file.into());
                return self.unreadable.push(Problem::unreadable_carried(&error));
            }
        };
        // A manifest may yet name a file in which this layout finds nothing.
        let is_whole = format.layout == Layout::Servers;
        if is_whole || !content.fragments.is_empty() || !content.named_files.is_empty() {
            self.files_read.insert(file.into());
        }
        self.add(content.fragments, folder, Some(format.loaded_by));
        for (plugin, path) in content.named_files {
            let plugin: PathBuf = plugin.components().collect();
            let named: PathBuf = plugin.join(&path).components().collect();
            self.named_files.push((file.into(), named.clone()));
            let path = path.display();
            let goes_up = named.components().any(|part| part == Component::ParentDir);
            if goes_up || !named.starts_with(folder) || !named.is_file() {
                self.report(
                    file,
                    format!("its servers are in {path}, which is not a file of the plugin"),
                );
            } else if named
                .extension()
                .is_some_and(|end| end == "mcpb" || end == "dxt")
            {
                self.report(
                    file,
                    format!("its servers are in {path}, which is an archive"),
                );
            } else if named == plugin.join(LAYERS[0]) {
                self.read_served(context, &plugin, &named, None);
            } else {
                let layout = Layout::Servers;
                self.read_unserved(context, &plugin, &named, Format { layout, ..format });
            }
        }
    }
}
