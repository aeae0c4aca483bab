//! Which projects a rule's `project` covers.

use std::path::{Path, PathBuf};

use mcpgate_broker::Reach;
use mcpgate_gate::{Project, Reader};
use wildmatch::WildMatchPattern;

/// A folder's name with `*`. No name has a NUL, so a `?` stands only for itself.
type NamePattern = WildMatchPattern<'*', '\0'>;

/// A rule's `project`, with its symlinks resolved.
pub(super) struct ProjectPattern {
    /// The folder that has exactly this path, even if a `*` is in it.
    literal: Option<PathBuf>,
    /// The folder before the first `*`, and the names from there on.
    wildcard: Option<(PathBuf, Vec<NamePattern>)>,
}

impl ProjectPattern {
    pub(super) fn new(text: &str, home: &Path, reader: &mut Reader) -> Self {
        let mut resolve = |text: &str| {
            let path = match text.strip_prefix("~/") {
                Some(rest) => home.join(rest),
                None => text.into(),
            };
            reader.canonical(&path).map(PathBuf::from)
        };
        let literal = resolve(text);
        let wildcard = text.find('*').and_then(|star| {
            let (start, rest) = text.split_at(text[..star].rfind('/')? + 1);
            let names = rest.split('/').filter(|name| !["", "."].contains(name));
            Some((resolve(start)?, names.map(NamePattern::new).collect()))
        });
        Self { literal, wildcard }
    }

    /// The folders through which the pattern covers `project`, or `None` if it does not.
    pub(super) fn covers(
        &self,
        project: &Project,
        reach: Reach,
        reader: &mut Reader,
    ) -> Option<Vec<PathBuf>> {
        let is_covered = match reach {
            Reach::SubfoldersAndWorktrees => {
                let folders = self.folders_around(project, reader);
                return (!folders.is_empty()).then_some(folders);
            }
            Reach::Exact => self.allows(&project.root),
            Reach::SharedWorktrees => {
                self.allows(&project.root)
                    || project
                        .confirmed_main_checkout(reader)
                        .is_some_and(|main| self.allows(&main.root))
            }
        };
        is_covered.then(|| vec![project.root.clone()])
    }

    /// The named folders that `path` is in.
    pub(super) fn folders_holding(&self, path: &Path) -> Vec<PathBuf> {
        let named = path.ancestors().filter(|folder| self.restricts(folder));
        named.map(PathBuf::from).collect()
    }

    /// The named folders that hold `project`, and for a linked worktree those that hold its main checkout.
    fn folders_around(&self, project: &Project, reader: &mut Reader) -> Vec<PathBuf> {
        let mut folders = self.folders_holding(&project.root);
        // Each folder above is tried, since a repository can be nested in a worktree.
        let mut nested = project.clone();
        for checkout in project.repository.ancestors() {
            nested.repository = checkout.into();
            let Some(main) = nested.main_checkout(reader) else {
                continue;
            };
            for folder in main.project.root.ancestors() {
                if self.restricts(folder) {
                    folders.push(folder.into());
                    let inside = folder.strip_prefix(&main.project.repository).ok();
                    folders.extend(inside.map(|inside| checkout.join(inside)));
                }
            }
        }
        folders
    }

    /// An `allow` for a folder that really has a `*` in its name is for that folder alone.
    fn allows(&self, folder: &Path) -> bool {
        match &self.literal {
            Some(literal) => literal == folder,
            None => self.wildcard_matches(folder),
        }
    }

    /// Making a folder called `*` must not end a restriction.
    fn restricts(&self, folder: &Path) -> bool {
        self.literal.as_deref() == Some(folder) || self.wildcard_matches(folder)
    }

    fn wildcard_matches(&self, folder: &Path) -> bool {
        let Some((start, patterns)) = &self.wildcard else {
            return false;
        };
        folder.strip_prefix(start).is_ok_and(|rest| {
            let mut pairs = patterns.iter().zip(rest);
            rest.iter().count() == patterns.len()
                && pairs.all(|(pattern, name)| pattern.matches(&name.to_string_lossy()))
        })
    }
}
