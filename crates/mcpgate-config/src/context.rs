//! Where a command runs: its environment, its folder, and the places that follow from them.

use std::{
    ffi::OsStr,
    io,
    path::{Path, PathBuf},
};

use mcpgate_clients::{Environment, Locations, pi_user_folder};

use crate::{Client, Project, Reader, Scope};

const ADMIN_FILE: &str = "/etc/mcpgate/policy.toml";

/// Says whether the linked worktrees of a project share their approvals.
///
/// What it reads through the [`Reader`] is watched, so an edit applies to the next state.
pub type SharingRule = fn(&Context, &Project, &mut Reader) -> bool;

/// Why there is no place to work from.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ContextError {
    /// There is no usable home folder.
    #[error("HOME is not an absolute path, so there is nowhere to keep decisions; export HOME")]
    NoHome,
    /// The working directory or the named project is not a folder.
    #[error("cannot use the folder {}: {}; name one that exists with --project", .0.display(), .1)]
    Folder(PathBuf, io::Error),
}

/// All that decides which config applies, other than the files themselves.
#[derive(Clone)]
pub struct Context {
    locations: Locations,
    /// The home folder in the user database, which `HOME` cannot move.
    pub(crate) account_home: PathBuf,
    pub(crate) project: Option<PathBuf>,
    replaced_layer: Option<(Scope, PathBuf)>,
    client: Option<Client>,
    /// Whether the user's own servers for `client` are read, and not only the repository's.
    pub(crate) reads_clients_user_files: bool,
    pub(crate) sharing_rule: Option<SharingRule>,
    strict_starter: Option<PathBuf>,
    hosts_admin_file: Option<PathBuf>,
}

fn canonical_folder(path: &Path) -> Result<PathBuf, ContextError> {
    let unusable = |error| ContextError::Folder(path.into(), error);
    let folder = path.canonicalize().map_err(unusable)?;
    if !folder.is_dir() {
        return Err(unusable(io::ErrorKind::NotADirectory.into()));
    }
    Ok(folder)
}

impl Context {
    /// The context of this process.
    pub fn current() -> Result<Self, ContextError> {
        Self::new(std::env::vars_os().collect(), Path::new("."))
    }

    /// The context of a process with these variables and this working directory.
    pub fn new(env: Environment, cwd: &Path) -> Result<Self, ContextError> {
        let account_home = mcpgate_os::account_home();
        let home = env
            .get(OsStr::new("HOME"))
            .filter(|home| !home.is_empty())
            .map(PathBuf::from)
            .or(account_home.clone())
            .filter(|home| home.is_absolute())
            .ok_or(ContextError::NoHome)?;
        Ok(Self {
            account_home: account_home.unwrap_or(home.clone()),
            locations: Locations {
                env,
                home,
                cwd: canonical_folder(cwd)?,
            },
            project: None,
            replaced_layer: None,
            client: None,
            reads_clients_user_files: false,
            sharing_rule: None,
            strict_starter: None,
            hosts_admin_file: None,
        })
    }

    /// Names the project, so that it is not looked for.
    pub fn with_project(mut self, project: &Path) -> Result<Self, ContextError> {
        self.project = Some(canonical_folder(&self.cwd().join(project))?);
        Ok(self)
    }

    /// Moves to another working directory.
    pub fn with_cwd(mut self, cwd: &Path) -> Result<Self, ContextError> {
        self.locations.cwd = canonical_folder(cwd)?;
        Ok(self)
    }

    /// Moves to the home folder, and leaves any project that was named.
    pub fn at_home(mut self) -> Result<Self, ContextError> {
        self.locations.cwd = canonical_folder(self.home())?;
        self.project = None;
        Ok(self)
    }

    /// Reads `file` in place of the layer `scope`.
    pub fn with_layer(mut self, scope: Scope, file: &Path) -> Self {
        self.replaced_layer = Some((scope, self.cwd().join(file)));
        self
    }

    /// Also reads the servers that `client` would load here by itself.
    pub fn with_client(mut self, client: Client) -> Self {
        self.reads_clients_user_files = true;
        self.with_repository_files_of(client)
    }

    /// Like [`with_client`](Self::with_client), but without the user's own servers for that client.
    pub fn with_repository_files_of(mut self, client: Client) -> Self {
        self.client = Some(client);
        self
    }

    /// Lets linked worktrees share their approvals whenever `rule` says so. Without a rule they never do.
    pub fn with_worktree_sharing(mut self, rule: SharingRule) -> Self {
        self.sharing_rule = Some(rule);
        self
    }

    /// Names the mcpgate program, which starts the servers that have strict terms. Without it they are held.
    ///
    /// A relative path counts from the working directory, and is never looked up on `PATH`.
    pub fn with_strict_starter(mut self, mcpgate: &Path) -> Self {
        self.strict_starter = Some(self.cwd().join(mcpgate));
        self
    }

    /// Takes back [`with_strict_starter`](Self::with_strict_starter).
    pub fn without_strict_starter(mut self) -> Self {
        self.strict_starter = None;
        self
    }

    /// The program that [`with_strict_starter`](Self::with_strict_starter) named.
    pub fn strict_starter(&self) -> Option<&Path> {
        self.strict_starter.as_deref()
    }

    /// Reads `file` as the administrator's, for a host's tests. The user of this process may own it too.
    ///
    /// The mcpgate program never calls this, so no flag or variable moves the file.
    pub fn with_admin_file(mut self, file: &Path) -> Self {
        self.hosts_admin_file = Some(self.cwd().join(file));
        self
    }

    /// Whether [`with_admin_file`](Self::with_admin_file) named the administrator's file.
    pub fn has_hosts_admin_file(&self) -> bool {
        self.hosts_admin_file.is_some()
    }

    /// The administrator's file, `/etc/mcpgate/policy.toml`.
    pub fn admin_file(&self) -> &Path {
        self.hosts_admin_file
            .as_deref()
            .unwrap_or(Path::new(ADMIN_FILE))
    }

    /// The client whose own servers are read too.
    pub fn client(&self) -> Option<Client> {
        self.client
    }

    /// Every environment variable.
    pub fn env(&self) -> &Environment {
        &self.locations.env
    }

    /// One variable. An empty one counts as unset.
    pub fn var(&self, name: &str) -> Option<&str> {
        self.locations.var(name)
    }

    /// The folder that `HOME` names.
    pub fn home(&self) -> &Path {
        &self.locations.home
    }

    /// The canonical working directory.
    pub fn cwd(&self) -> &Path {
        &self.locations.cwd
    }

    /// The environment, the home folder and the working directory together.
    pub fn locations(&self) -> &Locations {
        &self.locations
    }

    /// `~/.local/state/mcpgate`. It follows from `HOME` alone, because Codex strips `XDG_*` from servers.
    pub fn state_folder(&self) -> PathBuf {
        self.home().join(".local/state/mcpgate")
    }

    /// The folder in which the user's programs keep their settings.
    pub fn config_folder(&self) -> PathBuf {
        self.locations.folder_from("XDG_CONFIG_HOME", ".config")
    }

    /// The file of a layer. The repository's layers have none without a project.
    pub fn layer_file(&self, scope: Scope, project: Option<&Path>) -> Option<PathBuf> {
        if let Some((replaced, file)) = &self.replaced_layer
            && *replaced == scope
        {
            return Some(file.clone());
        }
        Some(match scope {
            Scope::Global => self.config_folder().join("mcp/mcp.json"),
            Scope::PiGlobal => pi_user_folder(&self.locations).join("mcp.json"),
            Scope::Project | Scope::PiProject => project?.join(scope.repository_file()?),
        })
    }
}
