//! What a host tells the policy about the project and the file system, which the broker cannot look at.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    ffi::OsString,
    io,
    path::{Component, Path, PathBuf},
};

/// As many as Linux follows in one path.
const MAX_LINKS: usize = 40;

/// These lead elsewhere in the server's process than in ours.
const DIFFERENT_IN_EACH_PROCESS: [&str; 2] = ["/proc", "/dev/fd"];

/// Gives the target of the symlink at a path, or `None` if something else or nothing is there.
pub type ReadLink = fn(&Path) -> io::Result<Option<PathBuf>>;

/// Where the calls are made. With the default, no `under` can be judged.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Place {
    /// What `~/` stands for.
    pub home: Option<PathBuf>,
    /// What `./` stands for, with no symlink in it.
    pub project: Option<PathBuf>,
    /// What `~/` also stands for in a `deny` or an `ask`.
    pub other_home: Option<PathBuf>,
    /// What `./` also stands for in a `deny` or an `ask`.
    pub other_projects: Vec<PathBuf>,
    /// How to follow symlinks.
    pub read_link: Option<ReadLink>,
    /// The project, if the host watches that no link comes to stand on the way to it.
    pub(crate) watched_project: Option<String>,
}

/// How far beyond the folder that it names a rule's `project` reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// No further.
    Exact,
    /// To the same folder in each worktree whose link the main checkout confirms.
    SharedWorktrees,
    /// To all that is below it, there and in linked worktrees.
    SubfoldersAndWorktrees,
}

/// Resolves the paths of one ruling, and shares what it learns of one with the next.
pub(crate) struct PathResolver<'a> {
    place: &'a Place,
    links: RefCell<BTreeMap<OsString, Option<PathBuf>>>,
}

/// Follows `path` from `real`, and leaves that at its end.
fn walk(
    real: &mut PathBuf,
    path: &Path,
    links_left: &mut usize,
    link_at: &mut impl FnMut(&Path) -> io::Result<Option<PathBuf>>,
) -> Option<()> {
    for component in path.components() {
        match component {
            Component::Prefix(_) | Component::RootDir => real.push(component),
            Component::CurDir => {}
            Component::ParentDir => _ = real.pop(),
            Component::Normal(name) => {
                real.push(name);
                if DIFFERENT_IN_EACH_PROCESS
                    .iter()
                    .any(|folder| real.as_os_str() == *folder)
                {
                    return None;
                }
                if let Some(target) = link_at(real).ok()? {
                    *links_left = links_left.checked_sub(1)?;
                    real.pop();
                    walk(real, &target, links_left, link_at)?;
                }
            }
        }
    }
    Some(())
}

/// Where the absolute `path` leads, with each name on the way put to `link_at`.
///
/// A resolved path has one spelling, so it is given as text, which is faster to compare than by component.
pub(crate) fn resolve_by_names(
    path: &Path,
    link_at: &mut impl FnMut(&Path) -> io::Result<Option<PathBuf>>,
) -> Option<String> {
    let mut real = PathBuf::new();
    let mut links_left = MAX_LINKS;
    walk(&mut real, path, &mut links_left, link_at)?;
    real.into_os_string().into_string().ok()
}

impl<'a> PathResolver<'a> {
    pub(crate) fn new(place: &'a Place) -> Self {
        Self {
            place,
            links: RefCell::default(),
        }
    }

    /// Where the absolute `path` leads, once the folders that it lacks are made. `None` if that is not known.
    pub(crate) fn resolve(&self, path: &Path) -> Option<String> {
        resolve_by_names(path, &mut |path| self.link_at(path))
    }

    /// Whether the absolute `path` is resolved already, as most are. It finds that out with no copy.
    pub(crate) fn leads_to_itself(&self, path: &str) -> bool {
        let Some(read_link) = self.place.read_link else {
            return false;
        };
        if DIFFERENT_IN_EACH_PROCESS
            .iter()
            .any(|folder| path.starts_with(folder))
        {
            return false;
        }
        let project = self.place.watched_project.as_deref();
        let in_project = project.and_then(|project| path.strip_prefix(project)?.strip_prefix('/'));
        let Some(unknown) = in_project.or_else(|| path.strip_prefix('/')) else {
            return false;
        };
        let mut start = path.len() - unknown.len();
        unknown.as_bytes().split(|byte| *byte == b'/').all(|name| {
            let reached = &path[..start + name.len()];
            start += name.len() + 1;
            !matches!(name, b"" | b"." | b"..") && matches!(read_link(reached.as_ref()), Ok(None))
        })
    }

    fn link_at(&self, path: &Path) -> io::Result<Option<PathBuf>> {
        let mut links = self.links.borrow_mut();
        if let Some(known) = links.get(path.as_os_str()) {
            return Ok(known.clone());
        }
        let read_link = self.place.read_link.ok_or(io::ErrorKind::Unsupported)?;
        let target = read_link(path)?;
        links.insert(path.into(), target.clone());
        Ok(target)
    }
}
