//! The shell command that prints a remote server's headers.

use std::{collections::BTreeMap, path::PathBuf, process::Command};

use mcpgate_clients::HelperFolder;
use mcpgate_config::{Context, Definition, Environment, Field};

use crate::{shell_output::LaunchError, surroundings::Surroundings};

/// What the command is called in a message.
pub(crate) const NAME: &str = mcpgate_config::key::HEADERS_HELPER;

/// Whether its headers helper is the repository's, or runs the repository's code.
pub(crate) fn has_repositorys_helper(definition: &Definition, names_project_code: bool) -> bool {
    let helper = definition.headers_helper.as_ref();
    helper.is_some_and(|helper| helper.source.is_gated() || names_project_code)
}

/// A command that is ready to be run for each new connection.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct HeadersHelper {
    pub(crate) command: String,
    /// The program and the arguments that go before the shell, to confine it.
    pub(crate) starter: Option<(String, Vec<String>)>,
    /// `None` is the neutral folder.
    pub(crate) folder: Option<PathBuf>,
    pub(crate) inherited: Environment,
    /// The variables that the entry passes on, and those that say which server is meant.
    pub(crate) variables: BTreeMap<String, String>,
}

impl HeadersHelper {
    pub(crate) fn shell(&self, surroundings: &Surroundings) -> Command {
        let folder = match &self.folder {
            Some(folder) => folder.clone(),
            None => surroundings.neutral_folder(),
        };
        let mut shell = mcpgate_os::shell_command(&self.command);
        if let Some((program, arguments)) = &self.starter {
            let mut confined = Command::new(program);
            confined
                .args(arguments)
                .arg(shell.get_program())
                .args(shell.get_args());
            shell = confined;
        }
        shell
            .env_clear()
            .envs(&self.inherited)
            .envs(&self.variables)
            .current_dir(folder);
        shell
    }
}

/// The folder of the user's in which the client runs `helper`, unless it runs that in the project.
pub(crate) fn helper_folder(helper: &Field<String>, context: &Context) -> Option<PathBuf> {
    if helper.source.is_gated() {
        return None;
    }
    match helper.source.rules.helper.folder {
        HelperFolder::Project => None,
        HelperFolder::Settings { variable, default } => {
            Some(context.locations().folder_from(variable, default))
        }
        HelperFolder::Plugin => {
            // A plugin's manifest lies in a hidden folder inside it.
            let folder = helper.source.file.parent()?;
            let is_hidden = folder.file_name()?.to_string_lossy().starts_with('.');
            if is_hidden {
                folder.parent().map(Into::into)
            } else {
                Some(folder.into())
            }
        }
    }
}

/// Adds the headers that a helper `printed`, each in the place of any other of its name.
pub(crate) fn add_printed(
    headers: &mut Vec<(String, String)>,
    printed: &str,
) -> Result<(), LaunchError> {
    // The parser's own message could quote a token.
    let printed: BTreeMap<String, String> =
        serde_json::from_str(printed).map_err(|_| LaunchError::HeadersNotJson)?;
    for (name, value) in printed {
        headers.retain(|(other, _)| !other.eq_ignore_ascii_case(&name));
        headers.push((name, value));
    }
    Ok(())
}
