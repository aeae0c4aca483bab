//! Starting Gemini CLI in a trusted folder without the repository's settings file.
//!
//! No switch does that. But Gemini CLI reads its settings before its flags, so when a variable withholds
//! trust and `--skip-trust` then gives it, the file is left out. Instructions, skills, commands, agents,
//! servers and the shell all work as in a trusted folder. The user's stand-in settings then carry as much
//! of the file as is wanted.

use std::path::Path;

use mcpgate_files::Reader;

use super::{files::COMMAND, inputs::StartInputs, scopes::read_object};
use crate::{launcher::real_program, locations::Locations};

/// The order of settings and flags is not a promise of Gemini CLI's, so it is relied on only where it is tested.
const TESTED_VERSION: &str = "0.72";

/// Why a start cannot leave out the repository's settings file.
#[derive(Debug, thiserror::Error)]
pub(super) enum Obstacle {
    #[error("that is known to work only with Gemini CLI {TESTED_VERSION} as npm installs it")]
    UntestedVersion,
    #[error("Gemini CLI would read them again inside its sandbox")]
    Sandbox,
    #[error("that would overrule your IDE on whether this folder is trusted")]
    Ide,
}

/// The version in the package of the `gemini` that will start. Running it to ask would load the repository's `.env`.
fn installed_version(locations: &Locations) -> Option<String> {
    let program = real_program(locations, COMMAND)?;
    let script = program.canonicalize().ok()?;
    let package_folder = script.parent().and_then(Path::parent)?;
    let package = read_object(&package_folder.join("package.json"), &mut Reader::default()).ok()?;
    let version = package["version"].as_str()?;
    (package["name"] == "@google/gemini-cli").then(|| version.into())
}

fn may_connect_to_ide(inputs: &StartInputs<'_>) -> bool {
    let locations = inputs.locations;
    let scopes = inputs.scopes.all();
    let is_enabled = scopes.iter().any(|it| it.content["ide"]["enabled"] == true);
    let mut names = locations.env.keys();
    is_enabled
        && (locations.var("TERM_PROGRAM") == Some("vscode")
            || names.any(|name| name.to_string_lossy().starts_with("GEMINI_CLI_IDE_")))
}

pub(super) fn obstacle(inputs: &StartInputs<'_>) -> Option<Obstacle> {
    let version = installed_version(inputs.locations).unwrap_or_default();
    if !version.starts_with(&format!("{TESTED_VERSION}.")) {
        Some(Obstacle::UntestedVersion)
    } else if inputs.may_use_sandbox() {
        Some(Obstacle::Sandbox)
    } else if may_connect_to_ide(inputs) {
        Some(Obstacle::Ide)
    } else {
        None
    }
}
