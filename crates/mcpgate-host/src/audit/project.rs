//! A project as people write it, and as the log names it.

use std::path::Path;

use mcpgate_gate::Context;

/// The name in the log of the project at `typed`, which may be relative or start with `~`.
///
/// Links are followed in as much of the path as exists, so a project that has been deleted is still found.
pub fn logged_project(context: &Context, typed: &Path) -> String {
    let path = match typed.strip_prefix("~") {
        Ok(rest) => context.home().join(rest),
        Err(_) => context.cwd().join(typed),
    };
    let resolved = path.ancestors().find_map(|ancestor| {
        let mut folder = ancestor.canonicalize().ok()?;
        folder.extend(path.strip_prefix(ancestor).ok()?);
        Some(folder)
    });
    resolved.unwrap_or(path).to_string_lossy().into_owned()
}
