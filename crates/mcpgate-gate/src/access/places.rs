//! The folders against which a granted path is judged.

use std::path::{Component, Path, PathBuf};

use mcpgate_config::{Client, Context, Project, Scope, profile};

use crate::{Grants, store};

/// Why a path cannot be granted.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PathFault {
    /// It lies in the folders that hold decisions, the policy and the sessions' sockets.
    #[error("it belongs to mcpgate, whose files no confined server sees")]
    Ours,
    /// It passes a link that the repository or the server could point anywhere. This is where it leads now.
    #[error("it leads to {} through a link that the repository or the server can change", .0.display())]
    SteeredLink(PathBuf),
    /// Terms are kept as JSON.
    #[error("its name is not valid UTF-8")]
    NotText,
}

/// The user's home, the project and the other folders that decide what a path means.
pub struct Places {
    pub(super) home: PathBuf,
    pub(super) project: Option<Project>,
    ours: Vec<PathBuf>,
    /// The folders on `PATH`.
    pub(super) programs: Vec<PathBuf>,
    /// The user's settings for each client, and the user's own layers.
    pub(super) client_settings: Vec<PathBuf>,
    /// The folders in which the user's session keeps its sockets.
    pub(super) session: Vec<PathBuf>,
    pub(super) ssh_agent: Option<PathBuf>,
}

/// The absolute `path` without `.` and `..`.
pub(crate) fn normal(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            normal.pop();
        } else {
            normal.push(part);
        }
    }
    normal
}

/// Where `path` leads, as far as it exists.
pub(super) fn real(path: &Path) -> PathBuf {
    for known in path.ancestors() {
        if let (Ok(real), Ok(rest)) = (known.canonicalize(), path.strip_prefix(known)) {
            return normal(&real.join(rest));
        }
    }
    path.into()
}

pub(super) fn is_inside(path: &Path, folders: &[impl AsRef<Path>]) -> bool {
    folders.iter().any(|folder| path.starts_with(folder))
}

impl Places {
    /// The places of `context`, in `project` if there is one.
    pub fn new(context: &Context, project: Option<&Project>) -> Self {
        let home = context.home();
        let variable = |name| context.var(name).map(|value| real(Path::new(value)));
        let programs = std::env::split_paths(context.var("PATH").unwrap_or_default());
        let clients = Client::ALL
            .iter()
            .map(|client| profile(*client).user_folder(context.locations()));
        let layers = Scope::ALL
            .into_iter()
            .filter_map(|scope| context.layer_file(scope, None));
        let ours = [
            context.state_folder(),
            home.join(".config/mcpgate"),
            home.join(".config/mcp"),
            store::file(context),
        ];
        let session = ["/run", "/var/run", "/tmp", "/proc", "/dev"].map(PathBuf::from);
        Self {
            home: real(home),
            project: project.cloned(),
            ours: ours.iter().map(|path| real(path)).collect(),
            programs: programs
                .filter(|folder| folder.is_absolute())
                .map(|folder| real(&folder))
                .collect(),
            client_settings: clients.chain(layers).map(|path| real(&path)).collect(),
            session: session
                .into_iter()
                .chain(variable("XDG_RUNTIME_DIR"))
                .collect(),
            ssh_agent: variable("SSH_AUTH_SOCK"),
        }
    }

    /// `written` as a grant holds it: absolute from `base`, with a leading `~` as the home folder.
    pub fn absolute(&self, written: &Path, base: &Path) -> PathBuf {
        match written.strip_prefix("~") {
            Ok(rest) => normal(&self.home.join(rest)),
            Err(_) => normal(&base.join(written)),
        }
    }

    /// Whether the absolute `path` can be granted to a server that has `given` already.
    pub fn check(&self, path: &Path, given: &Grants) -> Result<(), PathFault> {
        let real_path = real(path);
        if path.to_str().is_none() {
            return Err(PathFault::NotText);
        }
        if is_inside(&real_path, &self.ours) {
            return Err(PathFault::Ours);
        }
        let mut changeable: Vec<_> = given.write.iter().map(|folder| real(folder)).collect();
        changeable.extend(self.project.iter().map(|it| it.repository.clone()));
        let is_steered = path.ancestors().any(|step| {
            let folder = step.parent().unwrap_or(step);
            step.is_symlink() && is_inside(&real(folder), &changeable)
        });
        if is_steered {
            return Err(PathFault::SteeredLink(real_path));
        }
        Ok(())
    }

    /// Whether `path` lies in the project, which a confined server reads and mostly writes.
    pub(super) fn is_in_project(&self, path: &Path) -> bool {
        let project = self.project.as_ref();
        project.is_some_and(|project| real(path).starts_with(&project.root))
    }
}
