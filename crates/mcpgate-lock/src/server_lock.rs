//! One server's lock: making it, starting from it, and updating it.

use std::{
    fs::File,
    path::{Path, PathBuf},
};

use mcpgate_os::Access;

use crate::{
    Installer, Lock, LockError, LockStore, Manager, PackageProgram, Request, VersionChange, npm,
    store::{StoredLock, VERSION, remove_oldest_locks},
    tree::Tree,
    uv,
};

/// The place of the lock that one server has for one request. There may be no lock in it yet.
pub struct ServerLock {
    store: LockStore,
    request: Request,
    project: Option<PathBuf>,
    folder: PathBuf,
    file: PathBuf,
}

/// What the registry gives today. Nothing changes until it is passed to [`ServerLock::apply`].
#[must_use]
pub struct Update {
    tree: Tree,
    earlier: Option<Lock>,
    lock: Lock,
}

impl Update {
    /// The lock that it would record.
    pub fn lock(&self) -> &Lock {
        &self.lock
    }

    /// The versions that differ from those of the present lock.
    pub fn changes(&self) -> Vec<VersionChange> {
        self.lock.changes_from(self.earlier.as_ref())
    }

    /// The packages that keep their version while their archives differ.
    pub fn altered(&self) -> Vec<String> {
        let earlier = self.earlier.as_ref();
        earlier.map_or(Vec::new(), |earlier| self.lock.altered_from(earlier))
    }

    /// Whether the present lock has these versions and these hashes.
    pub fn changes_nothing(&self) -> bool {
        self.earlier
            .as_ref()
            .is_some_and(|it| it.hashes == self.lock.hashes)
    }
}

impl ServerLock {
    /// Nothing is read yet. `key` names the server, and is used as the name of a folder.
    pub fn new(store: LockStore, key: &str, request: Request) -> Self {
        let folder = store.server_folder(key);
        Self {
            file: folder.join(format!("{}.json", request.digest().hex())),
            project: None,
            folder,
            store,
            request,
        }
    }

    /// Has a tree that is installed from now on removed once the folder `project` is gone.
    pub fn kept_for(mut self, project: Option<&Path>) -> Self {
        self.project = project.map(PathBuf::from);
        self
    }

    /// What the entry asks for.
    pub fn request(&self) -> &Request {
        &self.request
    }

    /// The lock, if one has been made.
    pub fn read(&self) -> Result<Option<Lock>, LockError> {
        Ok(StoredLock::read(&self.file)?.map(|stored| stored.lock))
    }

    fn open_tree(&self, stored: &StoredLock) -> Option<Tree> {
        let tree = Tree::open(&self.store.trees().join(&stored.tree)).ok()?;
        let has_interpreter = stored.interpreter.as_ref().is_none_or(|it| it.exists());
        (has_interpreter && tree.installed().exists()).then_some(tree)
    }

    /// The program in the lock's tree, if both are there. It runs no tool and writes nothing.
    pub fn installed_program(&self) -> Result<Option<PackageProgram>, LockError> {
        let Some(stored) = StoredLock::read(&self.file)? else {
            return Ok(None);
        };
        self.open_tree(&stored)
            .map(|tree| PackageProgram::in_tree(&self.request, &stored, tree))
            .transpose()
    }

    /// Waits until no other process installs for this server.
    fn wait_for_others(&self, installer: &Installer<'_>) -> Result<File, LockError> {
        let wait = || {
            mcpgate_os::private_folder(&self.folder)?;
            let folder = File::open(&self.folder)?;
            if folder.try_lock().is_err() {
                (installer.progress)("waiting for another install of the same package");
                folder.lock()?;
            }
            Ok(folder)
        };
        wait().map_err(LockError::at(&self.folder))
    }

    fn resolve(&self, installer: &Installer<'_>, tree: &Tree) -> Result<Lock, LockError> {
        match self.request.manager {
            Manager::Npm => npm::resolve(installer, &self.request, tree),
            Manager::Uv => uv::resolve(installer, &self.request, tree),
        }
    }

    /// Fills `tree`, and only then writes the one file that makes it count.
    fn install(
        &self,
        installer: &Installer<'_>,
        lock: Lock,
        tree: Tree,
    ) -> Result<PackageProgram, LockError> {
        let interpreter = match self.request.manager {
            Manager::Npm => npm::install(installer, &self.request, &lock, &tree).map(|()| None)?,
            Manager::Uv => Some(uv::install(installer, &lock, &tree)?),
        };
        tree.remove_scratch();
        let stored = StoredLock {
            version: VERSION,
            project: self.project.as_ref().map(|it| it.to_string_lossy().into()),
            tree: tree.name(),
            interpreter,
            lock,
        };
        let program = PackageProgram::in_tree(&self.request, &stored, tree)?;
        let record = || {
            mcpgate_os::write_atomically(&self.file, &serde_json::to_vec(&stored)?, Access::Private)
        };
        record().map_err(LockError::at(&self.file))?;
        remove_oldest_locks(&self.folder);
        Ok(program)
    }

    fn install_if_missing(&self, installer: &Installer<'_>) -> Result<PackageProgram, LockError> {
        let _only_installer = self.wait_for_others(installer)?;
        if let Some(program) = self.installed_program()? {
            return Ok(program);
        }
        let tree = Tree::create(&self.store.trees())?;
        let lock = match self.read()? {
            Some(lock) => lock,
            None => self.resolve(installer, &tree)?,
        };
        self.install(installer, lock, tree)
    }

    /// The program to run. A missing lock is made, and a missing tree is installed from the lock's hashes.
    pub fn program(&self, installer: &Installer<'_>) -> Result<PackageProgram, LockError> {
        let program = self.install_if_missing(installer);
        self.store.remove_unused_trees();
        program
    }

    /// Resolves the request anew. A damaged lock counts as none, so that an update mends it.
    pub fn prepare_update(&self, installer: &Installer<'_>) -> Result<Update, LockError> {
        let tree = Tree::create(&self.store.trees())?;
        Ok(Update {
            earlier: self.read().unwrap_or_default(),
            lock: self.resolve(installer, &tree)?,
            tree,
        })
    }

    /// Whether the lock is still the one that `update` was compared with.
    pub fn is_as_before(&self, update: &Update) -> bool {
        self.read().unwrap_or_default() == update.earlier
    }

    /// Installs exactly what `update` showed, and makes it the lock. The earlier tree stays until it is removed.
    pub fn apply(&self, installer: &Installer<'_>, update: Update) -> Result<(), LockError> {
        let _only_installer = self.wait_for_others(installer)?;
        self.install(installer, update.lock, update.tree).map(drop)
    }
}
