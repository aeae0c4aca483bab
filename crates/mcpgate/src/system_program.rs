//! Whether a program is fit to be started for every user of the machine.

use std::path::Path;

use mcpgate_os::{Ownership, Rights};
use mcpgate_text::shell_word;

const SHARED_PLACE: &str = "/usr/local/bin/mcpgate";

/// The file, or the nearest folder above it, through which a user other than root can replace `path`.
pub(crate) fn replaceable_part(path: &Path) -> Option<&Path> {
    let mut parts = path.ancestors().filter(|part| part.parent().is_some());
    parts.find(|part| {
        Ownership::of(part).is_some_and(|owner| !owner.is_roots() || owner.lets_others_write())
    })
}

/// What is wrong with `program` as the gateway in the managed config of `client`, each with its remedy.
pub(crate) fn faults(program: &Path, client: &str) -> Vec<String> {
    let name = program.display();
    let Ok(real) = program.canonicalize() else {
        return vec![format!(
            "{name} cannot be found, so {client} has no gateway: run `sudo mcpgate setup {client} --system`"
        )];
    };
    let remedy = format!(
        "run `sudo install -m 755 {} {SHARED_PLACE} && sudo {SHARED_PLACE} setup {client} --system`",
        shell_word(&real.to_string_lossy())
    );
    let mut faults = Vec::new();
    let is_closed = |part: &&Path| Rights::of(part).is_ok_and(|rights| !rights.lets_everyone_run());
    if let Some(closed) = real.ancestors().find(is_closed) {
        faults.push(format!(
            "other users cannot run {name}, since {} is closed to them: {remedy}",
            closed.display()
        ));
    }
    if let Some(open) = replaceable_part(&real) {
        faults.push(format!(
            "a user other than root can replace {name}, since {} is not root's alone: {remedy}",
            open.display()
        ));
    }
    faults
}
