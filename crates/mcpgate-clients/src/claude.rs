//! Claude Code.

mod arguments;
mod checkout;
mod dialect;
mod exposure;
mod files;
mod hook;
mod keys;
mod launch;
mod markdown;
mod passing;
mod pattern;
mod plugins;
mod prompt;
mod rules;
mod session;
mod setup;
mod sources;
pub(crate) mod state;
mod system;
#[cfg(test)]
mod tests;
mod workspace;

use std::path::{Path, PathBuf};

use mcpgate_files::{ReadError, Reader};

use crate::{
    dialect::Dialect,
    exposure::UserExposure,
    files::{ServerFiles, ServerTable},
    gateway::GATEWAY,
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

pub(crate) struct Claude;

impl Profile for Claude {
    fn command(&self) -> &'static str {
        files::COMMAND
    }

    fn user_folder(&self, locations: &Locations) -> PathBuf {
        files::user_folder(locations)
    }

    fn ide_extension(&self) -> IdeExtension {
        IdeExtension::Wrapped {
            setting: "claudeCode.claudeProcessWrapper",
        }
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

    fn system_setup(&self, request: &SystemRequest<'_>) -> Result<SystemPlan, SystemError> {
        system::plan(request)
    }

    fn system_registration(&self) -> Option<SystemRegistration> {
        system::registration()
    }

    fn managed_gateway(&self) -> Option<String> {
        system::registration().map(|_| GATEWAY.into())
    }

    fn user_exposure(&self, locations: &Locations, project: Option<&Path>) -> UserExposure {
        exposure::in_user_files(locations, project)
    }

    fn repository_exposure(&self, folder: &Path) -> Vec<String> {
        exposure::in_repository(folder)
    }
}
