//! The files that a client's launcher needs, and what it adds to each.

use std::{env, path::PathBuf};

use mcpgate_clients::{IdeExtension, profile};
use mcpgate_gate::{Client, Context};

use super::addition::Addition;
use crate::{
    error::CommandResult,
    launchers::{ides, script, shells},
};

/// A file that a launcher needs an addition in.
pub(super) struct Target {
    pub(super) file: PathBuf,
    pub(super) addition: Addition,
    /// The client that the addition is for. Without one it serves every launcher.
    pub(super) client: Option<String>,
}

/// The scripts come first, so that nothing ever names one that is missing.
pub(super) fn targets(context: &Context, client: Client) -> CommandResult<Vec<Target>> {
    let mcpgate = env::current_exe()?;
    let own = |file, addition| Target {
        file,
        addition,
        client: Some(client.to_string()),
    };
    let shared = |file, addition| Target {
        file,
        addition,
        client: None,
    };
    let launcher = Addition::Program(script::launcher_text(context, client, &mcpgate));
    let mut targets = vec![own(script::launcher_file(context, client), launcher)];
    if let IdeExtension::Wrapped { setting } = profile(client).ide_extension() {
        let wrapper = script::wrapper_file(context, client);
        let addition = Addition::Setting {
            key: setting.into(),
            value: wrapper.to_string_lossy().into(),
        };
        let text = script::wrapper_text(context, client, &mcpgate, setting);
        targets.push(own(wrapper, Addition::Program(text)));
        for file in ides::settings_files(context) {
            targets.push(own(file, addition.clone()));
        }
    }
    let path_script = Addition::Script(shells::path_script_text(context));
    targets.push(shared(shells::path_script(context), path_script));
    for file in shells::startup_files(context) {
        targets.push(shared(file, Addition::Line(shells::startup_line(context))));
    }
    if shells::has_fish(context) {
        let fish_script = Addition::Script(shells::fish_script_text(context));
        targets.push(shared(shells::fish_script(context), fish_script));
    }
    Ok(targets)
}
