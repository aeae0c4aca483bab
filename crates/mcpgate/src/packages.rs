//! A server's locked package, as `approve`, `get` and `update` use it.

use std::path::PathBuf;

use mcpgate_config::{Context, Project, Reader};
use mcpgate_gate::{Server, Terms};
use mcpgate_lock::{LockStore, Recognition, ServerLock, Unlockable, recognise};
use serde_json::{Value, json};

use crate::{
    error::CommandResult,
    output::{GOOD, Output, WARNING},
    strict_start::with_installer,
};

/// Why a server has no lock.
#[derive(Debug, thiserror::Error)]
pub(crate) enum NotLocked {
    #[error("it is not approved strictly")]
    NoTerms,
    #[error("it names no npx or uvx package")]
    NoPackage,
    #[error(transparent)]
    Unlockable(Unlockable),
    #[error("it runs the project's own {}", .0.display())]
    ProjectCopy(PathBuf),
}

pub(crate) fn store(context: &Context) -> LockStore {
    LockStore::in_state_folder(&context.state_folder())
}

/// The lock of a server that is ready to start. It may not have been made yet.
pub(crate) fn lock_of(server: &Server, context: &Context) -> Result<ServerLock, NotLocked> {
    let (program, args) = server.plain_process().ok_or(NotLocked::NoPackage)?;
    let project = Project::discover(context, &mut Reader::default());
    let repository = project.as_ref().map(|it| it.repository.as_path());
    let request = match recognise(program, args, repository) {
        Recognition::NoPackage => return Err(NotLocked::NoPackage),
        Recognition::Unlockable(why) => return Err(NotLocked::Unlockable(why)),
        Recognition::Package(request) => request,
    };
    let Some(Terms {
        lock: Some(key),
        project_copy,
        ..
    }) = server.terms()
    else {
        return Err(NotLocked::NoTerms);
    };
    if let Some(copy) = project_copy {
        return Err(NotLocked::ProjectCopy(copy.clone()));
    }
    let root = project.as_ref().map(|it| it.root.as_path());
    let lock = ServerLock::new(store(context), &key.to_string(), request);
    Ok(lock.kept_for(server.approved_in().or(root)))
}

/// Locks and installs the package of a server that was just approved. A failure leaves the approval standing.
pub(crate) fn lock_after_approval(
    server: &Server,
    context: &Context,
    out: &mut Output,
) -> CommandResult {
    let Ok(lock) = lock_of(server, context) else {
        return Ok(());
    };
    let name = server.name();
    let installed = with_installer(context, |installer| lock.program(installer));
    match installed.and_then(|_| lock.read()) {
        Ok(Some(lock)) => out.styled(GOOD, format!("Locked {name} to {lock}"))?,
        Ok(None) => {}
        Err(error) => {
            let remedy = error.remedy(name);
            let text = format!(
                "The package of {name} is not installed yet: {error}\nIts first start tries again.\n  {remedy}"
            );
            out.block(WARNING, &text)?;
        }
    }
    Ok(())
}

/// `terms.lock` in JSON.
pub(crate) fn lock_json(server: &Server, context: &Context) -> Value {
    let Ok(place) = lock_of(server, context) else {
        return Value::Null;
    };
    let Ok(Some(lock)) = place.read() else {
        return Value::Null;
    };
    let program = place.installed_program().unwrap_or_default();
    json!({
        "manager": place.request().manager().as_str(),
        "package": lock.package(),
        "version": lock.version(),
        "packages": lock.count(),
        "tree": program.and_then(|it| it.tree).map(|it| it.to_string_lossy().into_owned()),
    })
}
