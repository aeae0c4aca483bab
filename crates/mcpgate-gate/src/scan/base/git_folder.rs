//! A git folder of our own, which borrows a clone's objects and refs and nothing else.
//!
//! Git takes config, hooks, attributes and grafts from its folder (gitrepository-layout(5)). This one has none of them.

use std::{
    collections::HashSet,
    fs, io,
    path::{Path, PathBuf},
};

use mcpgate_config::{Reader, path_named_in};

use super::BaseError;

/// What all worktrees share.
const SHARED: [&str; 6] = [
    "objects",
    "refs",
    "packed-refs",
    "reftable",
    "logs",
    "shallow",
];
/// What each worktree has for itself, beside `HEAD`.
const OF_WORKTREE: [&str; 6] = [
    "refs",
    "reftable",
    "logs",
    "FETCH_HEAD",
    "ORIG_HEAD",
    "MERGE_HEAD",
];

/// The git folders of a checkout.
pub(super) struct GitFolders {
    own: PathBuf,
    /// It differs from `own` in a linked worktree.
    common: PathBuf,
}

fn text_of(file: &Path) -> io::Result<String> {
    let text = Reader::default().text(file).map_err(io::Error::other)?;
    Ok(text.unwrap_or_default())
}

/// Links each of `names` that is a file or a folder. Git would wait for ever on a pipe.
fn link(names: &[&str], from: &Path, into: &Path) -> io::Result<()> {
    for name in names {
        let target = from.join(name);
        if (target.is_file() || target.is_dir()) && !into.join(name).exists() {
            mcpgate_os::symlink(target, into.join(name))?;
        }
    }
    Ok(())
}

/// Holds that `objects` borrows only from other repositories, as after `git clone --reference`.
fn check_alternates(objects: PathBuf) -> Result<(), BaseError> {
    let mut seen = HashSet::new();
    let mut unvisited = vec![objects];
    while let Some(objects) = unvisited.pop() {
        let file = objects.join("info/alternates");
        let odd = || BaseError::OddAlternate(file.clone());
        for line in text_of(&file).map_err(|_| odd())?.split('\n') {
            if line.is_empty() || line.starts_with('#') {
                continue;
            }
            let other = objects.join(line).canonicalize().map_err(|_| odd())?;
            // Git reads a line in quotes as another path than it spells.
            if line.starts_with('"')
                || !other.ends_with("objects")
                || !other.with_file_name("HEAD").is_file()
            {
                return Err(odd());
            }
            if seen.insert(other.clone()) {
                unvisited.push(other);
            }
        }
    }
    Ok(())
}

impl GitFolders {
    pub(super) fn of(checkout: &Path) -> Option<Self> {
        let reader = &mut Reader::default();
        let dot_git = checkout.join(".git");
        let own = if dot_git.is_dir() {
            dot_git
        } else {
            path_named_in(&dot_git, "gitdir:", reader)?
        };
        let common = path_named_in(&own.join("commondir"), "", reader).unwrap_or(own.clone());
        let is_repository = own.join("HEAD").is_file() && common.join("objects").is_dir();
        is_repository.then_some(Self { own, common })
    }

    pub(super) fn is_shallow(&self) -> bool {
        self.common.join("shallow").exists()
    }

    /// The two settings without which git cannot read what is borrowed, in our own words.
    fn config(&self) -> String {
        let theirs = text_of(&self.common.join("config")).unwrap_or_default();
        let theirs = theirs.to_ascii_lowercase().replace([' ', '\t'], "");
        let mut config = "[core]\nrepositoryformatversion = 1\nbare = true\n".to_owned();
        config += "commitGraph = false\n[extensions]\n";
        for setting in ["objectformat=sha256", "refstorage=reftable"] {
            if theirs.lines().any(|line| line == setting) {
                config += &format!("{setting}\n");
            }
        }
        config
    }

    /// Fills the empty folder `scratch`, and gives the path for `GIT_DIR`.
    pub(super) fn borrow_into(&self, scratch: &Path) -> Result<PathBuf, BaseError> {
        check_alternates(self.common.join("objects"))?;
        fs::write(scratch.join("config"), self.config())?;
        link(&SHARED, &self.common, scratch)?;
        let mut own = scratch.to_owned();
        if self.own != self.common {
            own.push("worktrees/own");
            fs::create_dir_all(&own)?;
            fs::write(own.join("commondir"), "../..\n")?;
        }
        link(&OF_WORKTREE, &self.own, &own)?;
        fs::write(own.join("HEAD"), text_of(&self.own.join("HEAD"))?)?;
        Ok(own)
    }
}
