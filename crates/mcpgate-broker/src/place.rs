//! What a host tells the policy about the project and the file system, which the broker cannot look at.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    ffi::OsString,
    io,
    path::{Component, Path, PathBuf},
};

/// As many as Linux follows in one path.
const MAX_LINKS: usize = 40;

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

/// Resolves the paths of one ruling, and looks at each file once.
pub(crate) struct PathResolver<'a> {
    place: &'a Place,
    links: RefCell<BTreeMap<OsString, Option<PathBuf>>>,
    resolved: RefCell<BTreeMap<OsString, PathBuf>>,
    met_relative_path: Cell<bool>,
}

impl<'a> PathResolver<'a> {
    pub(crate) fn new(place: &'a Place) -> Self {
        Self {
            place,
            links: RefCell::default(),
            resolved: RefCell::default(),
            met_relative_path: Cell::default(),
        }
    }

    pub(crate) fn note_relative_path(&self) {
        self.met_relative_path.set(true);
    }

    pub(crate) fn met_relative_path(&self) -> bool {
        self.met_relative_path.get()
    }

    /// Where the absolute `path` leads, once the folders that it lacks are made. `None` if that is not known.
    pub(crate) fn resolve(&self, path: &Path) -> Option<PathBuf> {
        if let Some(known) = self.resolved.borrow().get(path.as_os_str()) {
            return Some(known.clone());
        }
        let mut real = PathBuf::with_capacity(path.as_os_str().len());
        let mut links_left = MAX_LINKS;
        self.walk(&mut real, path, &mut links_left)?;
        self.resolved.borrow_mut().insert(path.into(), real.clone());
        Some(real)
    }

    fn walk(&self, real: &mut PathBuf, path: &Path, links_left: &mut usize) -> Option<()> {
        for component in path.components() {
            match component {
                Component::Prefix(_) | Component::RootDir => real.push(component),
                Component::CurDir => {}
                Component::ParentDir => _ = real.pop(),
                Component::Normal(name) => {
                    real.push(name);
                    // These lead elsewhere in the server's process than in ours.
                    if real.as_os_str() == "/proc" || real.as_os_str() == "/dev/fd" {
                        return None;
                    }
                    if let Some(target) = self.link_at(real).ok()? {
                        *links_left = links_left.checked_sub(1)?;
                        real.pop();
                        self.walk(real, &target, links_left)?;
                    }
                }
            }
        }
        Some(())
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
