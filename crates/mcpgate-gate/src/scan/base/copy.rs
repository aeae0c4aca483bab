//! A revision in a temporary folder, into which only the paths that are asked for are written.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    ffi::OsStr,
    fs, io,
    ops::Bound,
    path::{Path, PathBuf},
};

use mcpgate_config::{Context, Problem, Project, ReadError};
use mcpgate_files::MAX_FILE_BYTES;
use tempfile::TempDir;

use super::{
    BaseError,
    error::git_in,
    git::{GitProgram, Repository},
    tree::{self, Kind},
};
use crate::{
    scan::{paths::inside, walk::Patterns},
    workspace,
};

const MAX_BYTES: u64 = 2 * 1024 * 1024 * 1024;
/// Linux follows no more in one path.
const MAX_LINKS: usize = 40;
/// A plugin keeps its hooks in this file, and needs no manifest that would show its folder.
const PLUGIN_HOOKS: &str = "hooks.json";

struct Entry {
    kind: Kind,
    id: Box<str>,
    /// Which of the repositories has the object.
    repository: usize,
}

/// Whether git makes `working` of `committed` when it ends lines with CRLF.
fn is_with_crlf(working: &[u8], committed: &[u8]) -> bool {
    let lines: Vec<_> = committed.split(|byte| *byte == b'\n').collect();
    !committed.contains(&b'\r') && lines.join(&b"\r\n"[..]) == working
}

/// Whether CRLF changes what the file does. A guard whose first line ends in it does not start at all.
fn depends_on_line_endings(path: &Path, content: &[u8]) -> bool {
    let extension = path.extension().unwrap_or_default();
    ["bash", "sh", "zsh"].iter().any(|it| extension == *it) || content.starts_with(b"#!")
}

pub(in crate::scan) struct BaseCopy {
    /// The commit, unless the branch has none yet.
    pub(in crate::scan) commit: Option<String>,
    /// The submodules that differ from the revision's, and whose files are not there to look at.
    pub(in crate::scan) unseen: Vec<Problem>,
    checkout: PathBuf,
    top: PathBuf,
    entries: BTreeMap<PathBuf, Entry>,
    repositories: Vec<Repository>,
    written: HashSet<PathBuf>,
    /// Where each written link leads from the top, unless that is outside.
    links: HashMap<PathBuf, Option<PathBuf>>,
    bytes_left: u64,
    _scratch: TempDir,
}

impl BaseCopy {
    /// The revision of `project`'s checkout, with every file that a client would look for.
    pub(in crate::scan) fn of(
        revision: &str,
        project: &Project,
        context: &Context,
    ) -> Result<Self, BaseError> {
        let checkout = &project.repository;
        let git = GitProgram::find(context, project)?;
        let repository = Repository::open(&git, checkout)?;
        let repository = repository.ok_or_else(|| BaseError::NoRepository(checkout.clone()))?;
        let scratch = tempfile::tempdir()?;
        let name = checkout.file_name().unwrap_or(OsStr::new("base"));
        let mut copy = Self {
            commit: repository.commit(revision)?,
            unseen: Vec::new(),
            checkout: checkout.clone(),
            top: scratch.path().canonicalize()?.join(name),
            entries: BTreeMap::new(),
            repositories: Vec::new(),
            written: HashSet::new(),
            links: HashMap::new(),
            bytes_left: MAX_BYTES,
            _scratch: scratch,
        };
        fs::create_dir(&copy.top)?;
        copy.add_repository(&git, repository, copy.commit.clone(), Path::new(""))?;
        copy.write_clients_files()?;
        Ok(copy)
    }

    pub(in crate::scan) fn top(&self) -> &Path {
        &self.top
    }

    /// How many paths are written so far.
    pub(in crate::scan) fn size(&self) -> usize {
        self.written.len()
    }

    /// Lists `commit` as the content of `folder`, and so with each submodule that is checked out.
    fn add_repository(
        &mut self,
        git: &GitProgram,
        repository: Repository,
        commit: Option<String>,
        folder: &Path,
    ) -> Result<(), BaseError> {
        let mut earlier_submodules = BTreeMap::new();
        if let Some(commit) = &commit {
            for listed in tree::entries(&repository.listing(commit)?) {
                let path = folder.join(listed.path);
                if listed.kind == Kind::Submodule {
                    earlier_submodules.insert(path.clone(), listed.id.to_owned());
                }
                self.entries.entry(path).or_insert(Entry {
                    kind: listed.kind,
                    id: listed.id.into(),
                    repository: self.repositories.len(),
                });
            }
        }
        let mut submodules = BTreeMap::new();
        if self.checkout.join(folder).join(".gitmodules").is_file()
            && let Some(head) = repository.commit("HEAD")?
        {
            for listed in tree::entries(&repository.listing(&head)?) {
                if listed.kind == Kind::Submodule {
                    submodules.insert(folder.join(listed.path), listed.id.to_owned());
                }
            }
        }
        self.repositories.push(repository);
        if self.write(folder)?.as_deref() == Some(folder) && self.top.join(folder).is_dir() {
            // With an index that cannot be read, every file counts as tracked.
            fs::create_dir(self.top.join(folder).join(".git"))?;
            fs::write(self.top.join(folder).join(".git/index"), "")?;
        }

        for (path, id) in submodules {
            let there = self.checkout.join(&path);
            let earlier = earlier_submodules.remove(&path);
            let is_reached_by_link = there.canonicalize().is_ok_and(|real| real != there);
            match Repository::open(git, &there)?.filter(|_| !is_reached_by_link) {
                Some(submodule) => {
                    let commit = match earlier {
                        Some(earlier) => submodule.commit(&earlier)?,
                        None => None,
                    };
                    self.add_repository(git, submodule, commit, &path)?;
                }
                None if earlier == Some(id) => {}
                None => {
                    let fetch = git_in(&self.checkout, "submodule update --init --recursive");
                    let fault =
                        "this submodule is new or at another commit, and is not checked out";
                    let mut problem = Problem::unreadable_carried(&ReadError::new(&there, fault));
                    problem.remedy = format!("check it out with `{fetch}`, and scan again");
                    self.unseen.push(problem);
                }
            }
        }
        Ok(())
    }

    fn write_clients_files(&mut self) -> Result<(), BaseError> {
        let patterns = Patterns::all();
        let is_marker =
            |name: &OsStr| name.as_encoded_bytes().starts_with(b".") && workspace::is_marker(name);
        let mut unvisited = Vec::new();
        for (path, entry) in &self.entries {
            let is_wanted = match entry.kind {
                Kind::Folder | Kind::Submodule => false,
                Kind::File { .. } => patterns.match_file(path) || path.ends_with(PLUGIN_HOOKS),
                Kind::Link => patterns.match_file(path) || patterns.lead_through(path),
            };
            if is_wanted || path.file_name().is_some_and(is_marker) {
                unvisited.push(path.clone());
            }
        }
        let mut visited = HashSet::new();
        while let Some(path) = unvisited.pop() {
            let Some(real) = self.write(&path)? else {
                continue;
            };
            if visited.insert(real.clone()) {
                let after = (Bound::Excluded(real.as_path()), Bound::Unbounded);
                let paths = self.entries.range::<Path, _>(after).map(|(path, _)| path);
                let below = paths.take_while(|path| path.starts_with(&real));
                unvisited.extend(below.filter(|path| path.parent() == Some(&real)).cloned());
            }
        }
        Ok(())
    }

    /// Writes what is at `path` from the top, and each folder and link on the way.
    ///
    /// Gives the path that it comes to without links, if the revision has that.
    pub(in crate::scan) fn write(&mut self, path: &Path) -> Result<Option<PathBuf>, BaseError> {
        let mut ahead: Vec<_> = path.iter().rev().map(OsStr::to_owned).collect();
        let mut reached = PathBuf::new();
        let mut links_followed = 0;
        while let Some(name) = ahead.pop() {
            if name == "." {
                continue;
            }
            if name == ".." {
                if reached.pop() {
                    continue;
                }
                return Ok(None);
            }
            reached.push(name);
            if !self.write_entry(&reached)? {
                return Ok(None);
            }
            if let Some(target) = self.links.get(&reached) {
                links_followed += 1;
                let Some(target) = target.as_ref().filter(|_| links_followed <= MAX_LINKS) else {
                    return Ok(None);
                };
                ahead.extend(target.iter().rev().map(OsStr::to_owned));
                reached.clear();
            }
        }
        Ok(Some(reached))
    }

    /// Writes one entry into a folder that is written already, and says whether it is there.
    ///
    /// Each call that makes something fails on what exists, so nothing is written through a link.
    fn write_entry(&mut self, path: &Path) -> Result<bool, BaseError> {
        let Some(entry) = self.entries.get(path) else {
            return Ok(false);
        };
        if self.written.contains(path) {
            return Ok(true);
        }
        let place = self.top.join(path);
        let repository = &mut self.repositories[entry.repository];
        let made = match entry.kind {
            Kind::Folder | Kind::Submodule => fs::create_dir(&place),
            Kind::File { is_executable } => match mcpgate_os::create_private(&place, is_executable)
            {
                Ok(mut file) => {
                    repository.copy_blob(&entry.id, path, &mut file, &mut self.bytes_left)?;
                    self.take_line_endings(path)
                }
                Err(error) => Err(error),
            },
            Kind::Link => {
                let mut target = Vec::new();
                repository.copy_blob(&entry.id, path, &mut target, &mut self.bytes_left)?;
                self.write_link(path, mcpgate_os::path_from_bytes(&target))
            }
        };
        match made {
            Ok(()) => self.written.insert(path.into()),
            Err(error) if cannot_exist(&error) => return Ok(false),
            Err(error) => return Err(error.into()),
        };
        Ok(true)
    }

    /// A link that leaves the checkout leads where it would from there, and one that stays leads into the copy.
    fn write_link(&mut self, path: &Path, target: &Path) -> io::Result<()> {
        let in_checkout = self.checkout.join(path).with_file_name("").join(target);
        let from_top = inside(&in_checkout, &self.checkout);
        let target = match &from_top {
            // Some clients' items hold a link's own text.
            Some(from_top) if path.with_file_name("").join(target) == *from_top => target.into(),
            Some(from_top) => self.top.join(from_top),
            None => in_checkout,
        };
        mcpgate_os::symlink(target, self.top.join(path))?;
        self.links.insert(path.into(), from_top);
        Ok(())
    }

    /// Gives the copy of `path` the CRLF that the checkout gave the file, if nothing else differs.
    fn take_line_endings(&self, path: &Path) -> io::Result<()> {
        let working = self.checkout.join(path);
        let copy = self.top.join(path);
        let Ok(file) = working.metadata() else {
            return Ok(());
        };
        if file.is_file()
            && file.len() <= MAX_FILE_BYTES
            && file.len() > copy.metadata()?.len()
            && let Ok(working) = fs::read(working)
            && !depends_on_line_endings(path, &working)
            && is_with_crlf(&working, &fs::read(&copy)?)
        {
            fs::write(copy, working)?;
        }
        Ok(())
    }
}

/// Whether no checkout on this file system could have the path either.
fn cannot_exist(error: &io::Error) -> bool {
    use io::ErrorKind::{AlreadyExists, InvalidFilename, InvalidInput, NotADirectory, NotFound};
    matches!(
        error.kind(),
        AlreadyExists | InvalidFilename | InvalidInput | NotADirectory | NotFound
    )
}
