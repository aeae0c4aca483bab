//! Gemini CLI.

mod agents;
mod arguments;
mod dialect;
mod dotenv;
mod entry;
mod exposure;
mod extensions;
mod files;
mod home;
mod hook;
mod inputs;
mod keys;
mod late_trust;
mod launch;
mod merge;
mod notices;
mod passing;
mod plugins;
mod policy;
mod policy_sources;
mod pre_allowed;
mod registration;
mod restricted;
mod rules;
mod scopes;
mod server_lists;
mod session;
mod setup;
#[cfg(test)]
mod tests;
mod trust;
mod variables;
mod workspace;

use std::path::{Path, PathBuf};

use mcpgate_files::{ReadError, Reader};

use crate::{
    dialect::Dialect,
    exposure::UserExposure,
    files::{ServerFiles, ServerTable},
    hook::HookFacts,
    ide::IdeExtension,
    launch::{LaunchError, LaunchPlan, LaunchRequest},
    locations::Locations,
    passing::PassingCommands,
    plugins::PluginServer,
    profile::Profile,
    rules::{ClientRules, RulesRequest},
    session::SessionFacts,
    setup::{SetupPlan, SetupRequest},
    system::{SystemError, SystemPlan, SystemRegistration, SystemRequest},
    workspace::{Inventory, WorkspaceFolder},
};

pub(crate) struct Gemini;

impl Profile for Gemini {
    fn command(&self) -> &'static str {
        files::COMMAND
    }

    fn user_folder(&self, locations: &Locations) -> PathBuf {
        files::user_folder(locations)
    }

    fn ide_extension(&self) -> IdeExtension {
        IdeExtension::UsesTerminal
    }

    fn server_files(&self) -> &'static ServerFiles {
        &files::SERVER_FILES
    }

    fn server_table(&self, locations: &Locations) -> Option<ServerTable> {
        Some(files::server_table(locations))
    }

    fn dialect(&self) -> &'static Dialect {
        &dialect::DIALECT
    }

    fn plugin_servers(&self, locations: &Locations, reader: &mut Reader) -> Vec<PluginServer> {
        plugins::servers(locations, reader)
    }

    fn workspace_markers(&self) -> &'static [&'static str] {
        workspace::MARKERS
    }

    fn read_workspace(&self, folder: WorkspaceFolder<'_>, inventory: &mut Inventory) {
        workspace::read(folder, inventory);
    }

    fn rules(
        &self,
        request: &RulesRequest<'_>,
        reader: &mut Reader,
    ) -> Result<Box<dyn ClientRules>, ReadError> {
        Ok(Box::new(rules::Rules::read(request, reader)?))
    }

    fn hook(&self) -> &'static HookFacts {
        &hook::FACTS
    }

    fn session(&self) -> &'static SessionFacts {
        &session::FACTS
    }

    fn passing_commands(&self) -> &'static PassingCommands {
        &passing::COMMANDS
    }

    fn launch(&self, request: &LaunchRequest<'_>) -> Result<LaunchPlan, LaunchError> {
        launch::plan(request)
    }

    fn setup(&self, request: &SetupRequest<'_>) -> SetupPlan {
        setup::plan(request)
    }

    fn system_setup(&self, _: &SystemRequest<'_>) -> Result<SystemPlan, SystemError> {
        Err(SystemError::Unsupported {
            client: self.command(),
            cause: "Gemini CLI's system settings cannot keep a repository's servers from starting, because a \
                    repository's own `mcp.allowed` lifts the administrator's list",
        })
    }

    fn system_registration(&self) -> Option<SystemRegistration> {
        None
    }

    fn user_exposure(&self, locations: &Locations, project: Option<&Path>) -> UserExposure {
        exposure::in_user_files(locations, project)
    }

    fn repository_exposure(&self, folder: &Path) -> Vec<String> {
        exposure::in_repository(folder)
    }
}
