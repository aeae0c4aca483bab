//! From a launch to the plan that confines it, and the program that runs inside.

use std::{
    ffi::OsStr,
    io,
    path::{Path, PathBuf},
};

use mcpgate_config::{Context, Environment};
use mcpgate_confine::{NetworkRules, PROXY_VARIABLES, Plan, Program};

use super::{
    checkout::Checkout,
    error::StartError,
    git_config::{GitConfig, path_in},
    home::PrivateHome,
    installation::MISE,
    launch::{Launch, search_path},
    reach::Reach,
    read_only_code,
    route::{is_inside, is_the_systems, name_of, real_or_planned},
    runtime::{Runtimes, find_program, program_after_env},
    user_files, variables,
};

/// The names under which `uv run` and scripts look for a project's virtual environment.
const VENV_NAMES: [&str; 2] = [".venv", "venv"];
/// How many arguments are looked at for a folder of the project.
const MAX_FOLDER_ARGUMENTS: usize = 16;

/// Adds what the program and the usual files of its project need, and gives the program's file.
fn add_runtime_of(
    launch: &Launch,
    environment: &Environment,
    cwd: &Path,
    runtimes: &mut Runtimes,
) -> Option<PathBuf> {
    let find = |name: &OsStr| find_program(name, search_path(environment), cwd);
    let program = find(&launch.program)?;
    let words = || launch.args.iter().filter_map(|word| word.to_str());
    if let Some(package) = &launch.package {
        // An install script may have written anything in the tree, so nothing there is followed.
        runtimes.add_program(&find(package.runtime.as_os_str())?);
        return Some(program);
    }
    runtimes.add_program(&program);
    if name_of(&program) == "env"
        && let Some(wrapped) = program_after_env(words()).and_then(|it| find(it.as_ref()))
    {
        runtimes.add_program(&wrapped);
    }
    if let Some(script) = words().find(|word| !word.starts_with('-')) {
        runtimes.add_script(&cwd.join(script));
    }
    if let Some(project) = &launch.project {
        let mut folders: Vec<_> = project.folders(cwd).map(PathBuf::from).collect();
        let values = words().map(|word| word.rsplit('=').next().unwrap_or(word));
        folders.extend(values.take(MAX_FOLDER_ARGUMENTS).map(|it| cwd.join(it)));
        for folder in folders {
            for name in VENV_NAMES {
                runtimes.add_venv(&folder.join(name));
            }
        }
    }
    Some(program)
}

/// The user's list of files that git ignores everywhere. Without it, `git add` would take their `.env` files.
fn add_ignored_files(
    users_own: &GitConfig,
    context: &Context,
    environment: &mut Environment,
) -> PathBuf {
    let Some(value) = users_own.value("core.excludesfile") else {
        return context.config_folder().join("git/ignore");
    };
    let file = path_in(value, context.home(), context.home());
    if !environment.contains_key(OsStr::new("GIT_CONFIG_COUNT")) {
        environment.insert("GIT_CONFIG_COUNT".into(), "1".into());
        environment.insert("GIT_CONFIG_KEY_0".into(), "core.excludesFile".into());
        environment.insert("GIT_CONFIG_VALUE_0".into(), file.clone().into());
    }
    file
}

/// Tells each version manager where its files are, and gives the settings that were written for one.
fn add_version_managers(
    runtimes: &Runtimes,
    context: &Context,
    launch: &Launch,
    home: &PrivateHome,
    environment: &mut Environment,
) -> io::Result<Option<PathBuf>> {
    for (name, root) in &runtimes.variables {
        variables::set_unless_set(environment, name, root);
    }
    if !runtimes.variables.contains_key(MISE) {
        return Ok(None);
    }
    // Its record of trusted projects is hidden, and whatever this one's settings run is confined.
    if let Some(project) = &launch.project {
        variables::set_unless_set(
            environment,
            "MISE_TRUSTED_CONFIG_PATHS",
            &project.repository,
        );
    }
    let Some(versions) = user_files::mise_versions(context) else {
        return Ok(None);
    };
    let file = home.keep_beside("mise.toml", &versions)?;
    environment.insert("MISE_GLOBAL_CONFIG_FILE".into(), file.clone().into());
    Ok(Some(file))
}

fn network(launch: &Launch, context: &Context) -> NetworkRules {
    let proxies = PROXY_VARIABLES.iter().filter_map(|name| context.var(name));
    NetworkRules {
        named: launch.grants.net.iter().cloned().collect(),
        only_named: launch.grants.only_net,
        proxies: proxies.map(String::from).collect(),
        ..NetworkRules::default()
    }
}

/// Makes the private home ready, and says what runs with what.
pub(super) fn prepare(launch: &Launch, context: &Context) -> Result<(Plan, Program), StartError> {
    let unprepared = |error| StartError::Folder(launch.home.clone(), error);
    mcpgate_os::private_folder(&launch.home).map_err(unprepared)?;
    let home = PrivateHome {
        folder: &real_or_planned(&launch.home),
        real: &real_or_planned(context.home()),
    };
    let checkout = launch
        .project
        .as_ref()
        .map(|it| Checkout::at(&it.repository, context));
    let reach = Reach::of(launch, context, checkout.as_ref())?;
    let cwd = launch
        .cwd
        .as_deref()
        .map_or(home.folder.into(), real_or_planned);

    let mut inherited = launch.inherited.clone();
    variables::follow_home(&mut inherited, &home);
    variables::leave_desktop(&mut inherited, &reach.sockets);
    let mut environment = launch.environment_over(inherited);
    let users_git = GitConfig::read(context, None, &[]);
    let git = checkout.as_ref().map_or(&users_git, |it| &it.config);
    variables::add_git_identity(&mut environment, git);

    let mut runtimes = Runtimes::of_user(context, &reach.untrusted);
    let program = add_runtime_of(launch, &environment, &cwd, &mut runtimes);
    let program = program.ok_or_else(|| {
        let runtime = launch.package.as_ref().map(|it| it.runtime.clone());
        let missing = runtime.unwrap_or(launch.program.clone().into());
        StartError::Program(missing, io::ErrorKind::NotFound.into())
    })?;
    let real_program = real_or_planned(&program);
    let adapted = read_only_code::adapt(&mut environment, &real_program, &launch.args, &home);
    let settings = add_version_managers(&runtimes, context, launch, &home, &mut environment);

    let mut needed: Vec<_> = runtimes.read.into_iter().collect();
    needed.extend(user_files::certificates(
        &environment,
        home.real,
        &reach.untrusted,
    ));
    needed.extend(user_files::browsers(
        context,
        &mut environment,
        &reach.untrusted,
    ));
    let ignored = add_ignored_files(&users_git, context, &mut environment);
    if ignored.is_file() && !reach.untrusted.steers(&ignored) {
        needed.push(ignored);
    }
    needed.extend(user_files::python_indexes(context));
    needed.retain(|path| !is_inside(&real_or_planned(path), &reach.hidden));
    let granted = [&reach.read[..], &reach.write, &reach.sockets].concat();
    home.link(&granted, &needed).map_err(unprepared)?;
    needed.extend(adapted.map_err(unprepared)?);
    needed.extend(settings.map_err(unprepared)?);
    if let Some(registries) = user_files::npm_registries(context) {
        let file = home.keep_beside("npmrc", &registries).map_err(unprepared)?;
        variables::set_unless_set(&mut environment, "NPM_CONFIG_USERCONFIG", &file);
        needed.push(file);
    }
    needed.extend(
        launch
            .package
            .iter()
            .filter_map(|it| it.tree.as_deref())
            .map(real_or_planned),
    );

    for (what, path) in [("its folder", &cwd), ("its program", &real_program)] {
        let is_readable = reach.covers(path)
            || is_inside(path, &needed)
            || path.starts_with(home.folder)
            || is_the_systems(path, home.real);
        if !is_readable && path.parent().is_some() {
            let server = launch.server.clone();
            let path = path.clone();
            return Err(StartError::Hidden { server, what, path });
        }
    }

    let mut hidden = reach.hidden.clone();
    hidden.extend(runtimes.hidden.into_iter().filter(|it| !reach.covers(it)));
    if home
        .real
        .parent()
        .is_some_and(|above| is_the_systems(above, home.real))
        && !reach.covers(home.real)
    {
        hidden.push(home.real.into());
    }
    let plan = Plan {
        level: launch.level,
        read: [reach.read, needed].concat(),
        write: reach.write,
        protected: reach.protected,
        hidden,
        sockets: reach.sockets,
        home: home.folder.into(),
        network: network(launch, context),
        refusals: Some(launch.refusals.clone()),
    };
    let program = Program {
        path: program.into(),
        args: launch.args.clone(),
        env: environment.into_iter().collect(),
        cwd,
    };
    Ok((plan, program))
}
