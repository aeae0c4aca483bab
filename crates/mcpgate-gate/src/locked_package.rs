//! What strict terms mean for an entry that names a package: a lock, or the project's own copy.

use std::path::{Path, PathBuf};

use mcpgate_config::{Context, Definition, Project, Values};
use mcpgate_lock::{LockStore, Recognition, Request, ServerLock, find_project_copy, recognise};
use mcpgate_text::command_line;

use crate::{
    ServerKey, Terms, Tone,
    code::command_words,
    lines::Lines,
    pin::{PinChange, Pins},
    record::Subject,
    runners::is_settings_pin,
};

const HEADING: &str = "Its package";

fn recognition(values: Values<'_>, project: &Project) -> Recognition {
    let words: Vec<_> = command_words(values)
        .into_iter()
        .map(|word| word.text)
        .collect();
    match words.split_first() {
        Some((program, args)) => recognise(program, args, Some(&project.repository)),
        None => Recognition::NoPackage,
    }
}

/// Whether the entry names a package that a lock can hold.
pub(crate) fn is_lockable(values: Values<'_>, project: &Project) -> bool {
    matches!(recognition(values, project), Recognition::Package(_))
}

/// The program of the project that `npx` would run now.
pub(crate) fn project_copy(values: Values<'_>, project: &Project) -> Option<PathBuf> {
    let Recognition::Package(request) = recognition(values, project) else {
        return None;
    };
    let cwd = match &values.definition.cwd {
        Some(cwd) => project.root.join(values.path_of(cwd).ok()?.text),
        None => project.root.clone(),
    };
    find_project_copy(&request, &project.root, &cwd)
}

/// Whether a locked tree runs in place of the entry's runner.
pub(crate) fn runs_locked(terms: &Terms, values: Values<'_>, project: &Project) -> bool {
    terms.lock.is_some() && terms.project_copy.is_none() && is_lockable(values, project)
}

/// Whether only the runner reads the pin `name`: its settings, or a copy of the package in the project.
fn is_read_only_by_runner(name: &str, request: &Request) -> bool {
    let name = format!("/{name}");
    is_settings_pin(&name)
        || name.contains("/node_modules/.bin/")
        || name.contains(&format!("/node_modules/{}/", request.package()))
}

/// Drops the changes that cannot reach a locked server, so that an `npm install` in the project asks nothing.
pub(crate) fn drop_changes_behind_lock(
    changes: &mut Vec<PinChange>,
    terms: Option<&Terms>,
    definition: &Definition,
) {
    let is_locked = terms.is_some_and(|it| it.lock.is_some() && it.project_copy.is_none());
    if is_locked && let Some(request) = request_behind_lock(definition) {
        changes.retain(|it| {
            !it.name()
                .is_some_and(|name| is_read_only_by_runner(name, &request))
        });
    }
}

/// Drops the pins that cannot reach a locked server, which differ from one checkout to the next.
pub(crate) fn drop_pins_behind_lock(pins: &mut Pins, definition: &Definition) {
    if let Some(request) = request_behind_lock(definition) {
        pins.retain(|name, _| !is_read_only_by_runner(name, &request));
    }
}

/// The entry's package, if a lock keeps the runner's files from it.
fn request_behind_lock(definition: &Definition) -> Option<Request> {
    // A runner that is named by its path may lie in the repository, and is then not locked.
    let runner = definition.command().filter(|it| !it.contains('/'))?;
    let Recognition::Package(request) = recognise(runner, definition.args(), None) else {
        return None;
    };
    // The server itself may be told to load such a file.
    let entry = serde_json::Value::from(definition.as_written().to_entry()).to_string();
    (!entry.contains("node_modules") && !entry.contains(".npmrc")).then_some(request)
}

fn describe_lock(lock: &ServerLock, name: &str, pins: &Pins, lines: &mut Lines) {
    let manager = lock.request().manager().as_str();
    let update = command_line("update", name);
    let mut notes = vec![match lock.read() {
        Ok(Some(lock)) => format!("It is locked to {lock}, until `{update}`."),
        Ok(None) => format!(
            "It gets locked to what your own {manager} settings resolve it to, until `{update}`."
        ),
        Err(error) => format!("It cannot start, because {error}. `{update}` mends that."),
    }];
    notes.push(
        "No copy in the project runs in its place, and install scripts run only confined.".into(),
    );
    lines.section(HEADING, Tone::Plain, &notes);
    if pins.keys().any(|pin| is_settings_pin(pin)) {
        let note = format!(
            "  The project's {manager} settings are not used: a private package's registry must be in your own."
        );
        lines.push(Tone::Warning, note);
    }
}

/// Says which code the entry's package is, if it names one.
pub(crate) fn describe(
    name: &str,
    terms: &Terms,
    values: Values<'_>,
    project: &Project,
    pins: &Pins,
    lines: &mut Lines,
) {
    let warning = match (recognition(values, project), &terms.project_copy) {
        (Recognition::NoPackage, _) => return,
        (Recognition::Unlockable(why), _) => {
            format!("It cannot be locked, because {why}. Each start may fetch different code.")
        }
        (Recognition::Package(_), Some(copy)) => format!(
            "The project's own {} runs. That is the repository's code, and not the published package.",
            copy.display()
        ),
        (Recognition::Package(request), None) => {
            let Some(key) = &terms.lock else {
                return;
            };
            let lock = ServerLock::new(store(values.expander.context), &key.to_string(), request);
            return describe_lock(&lock, name, pins, lines);
        }
    };
    lines.section(HEADING, Tone::Warning, &[warning]);
}

fn store(context: &Context) -> LockStore {
    LockStore::in_state_folder(&context.state_folder())
}

/// Drops the locks and trees of a server whose approvals in `project` are gone.
pub(crate) fn forget(project: &Path, name: &str, subject: Subject, context: &Context) {
    store(context).forget(&ServerKey::in_project(project, name, subject).to_string());
}
