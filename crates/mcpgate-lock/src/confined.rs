//! The steps that run a package's code. Each has the tree, an empty home and public hosts, and no more.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    process::Command,
};

use mcpgate_confine::{HostRule, Level, NetworkRules, PROXY_VARIABLES, Plan, Program, Serve};
use serde::{Deserialize, Serialize};

use crate::{Installer, LockError, tree::Tree};

/// The hidden first argument of the process that confines a step.
pub const SCRIPT_ARGUMENT: &str = "__install-script";
/// The user's variables that a script gets, besides those of the proxy.
const PASSED_VARIABLES: [&str; 5] = ["LANG", "LC_ALL", "TZ", "NO_PROXY", "no_proxy"];

/// What a step may reach. It travels as an argument, so it holds no secret.
#[derive(Serialize, Deserialize)]
struct Reach {
    level: Level,
    read: Vec<PathBuf>,
    hidden: Vec<PathBuf>,
    installed: PathBuf,
    home: PathBuf,
    hosts: Vec<HostRule>,
}

/// What one step needs beyond the tree.
pub(crate) struct Needs<'a> {
    /// The user's programs that it runs. The first is the one that starts.
    pub(crate) programs: &'a [&'a Path],
    pub(crate) files: &'a [&'a Path],
    pub(crate) hosts: Vec<HostRule>,
}

/// The command that starts a step confined. Its arguments are the caller's to add.
pub(crate) fn command(
    installer: &Installer<'_>,
    tree: &Tree,
    needs: Needs<'_>,
) -> Result<Command, LockError> {
    let mut paths = (installer.runtime_paths)(needs.programs);
    paths.read.extend(needs.files.iter().map(PathBuf::from));
    let reach = Reach {
        level: installer.level,
        read: paths.read,
        hidden: paths.hidden,
        installed: tree.installed(),
        home: tree.scripts_home(),
        hosts: needs.hosts,
    };
    let reach = serde_json::to_string(&reach)
        .map_err(|error| LockError::File(tree.installed(), error.into()))?;
    let mut command = Command::new(installer.mcpgate);
    command
        .args([SCRIPT_ARGUMENT, &reach])
        .args(needs.programs.first())
        .env_clear()
        .env("PATH", installer.path())
        .env("NO_COLOR", "1")
        .current_dir("/");
    for name in PASSED_VARIABLES.into_iter().chain(PROXY_VARIABLES) {
        command.envs(installer.variable(name).map(|value| (name, value)));
    }
    Ok(command)
}

/// Runs the step that the words after [`SCRIPT_ARGUMENT`] describe, and gives its exit code.
///
/// It forks, so the process must have one thread.
pub fn run_install_script<T>(
    words: &[OsString],
    serve: Serve<T>,
) -> Result<u8, Box<dyn std::error::Error>> {
    let [reach, program, args @ ..] = words else {
        return Err("no step was given".into());
    };
    let reach: Reach = serde_json::from_slice(reach.as_encoded_bytes())?;
    let proxies = PROXY_VARIABLES.into_iter().map(std::env::var);
    let plan = Plan {
        level: reach.level.max(Level::Files),
        read: reach.read,
        write: vec![reach.installed.clone()],
        protected: Vec::new(),
        hidden: reach.hidden,
        sockets: Vec::new(),
        home: reach.home,
        network: NetworkRules {
            named: reach.hosts,
            proxies: proxies.flatten().collect(),
            ..NetworkRules::default()
        },
        refusals: None,
    };
    let program = Program {
        path: program.clone(),
        args: args.to_vec(),
        env: std::env::vars_os().collect(),
        cwd: reach.installed,
    };
    Ok(mcpgate_confine::run(&plan, &program, serve)?)
}
