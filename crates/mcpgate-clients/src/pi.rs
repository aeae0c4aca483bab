//! Pi.

mod adapter;
mod args;
mod code;
mod dialect;
mod exposure;
mod extension;
mod files;
mod hook;
mod keys;
mod launch;
mod mcp_switch;
mod passing;
mod plugins;
mod reopening;
mod restricted;
mod rules;
mod session;
mod setup;
mod workspace;

use std::path::{Path, PathBuf};

pub use self::files::user_folder as pi_user_folder;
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

pub(crate) struct Pi;

impl Profile for Pi {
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

    fn server_table(&self, _: &Locations) -> Option<ServerTable> {
        None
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
        Ok(Box::new(rules::Rules::read(request, reader)))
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
            cause: "Pi has no managed config, so no file of the system's can keep a server from starting",
        })
    }

    fn system_registration(&self) -> Option<SystemRegistration> {
        None
    }

    fn user_exposure(&self, locations: &Locations, _: Option<&Path>) -> UserExposure {
        exposure::in_user_files(locations)
    }

    fn repository_exposure(&self, folder: &Path) -> Vec<String> {
        exposure::in_repository(folder)
    }
}
