//! The one trait that every client implements.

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
    rules::{ClientRules, RulesRequest},
    session::SessionFacts,
    setup::{SetupPlan, SetupRequest},
    system::{SystemError, SystemPlan, SystemRegistration, SystemRequest},
    workspace::{Inventory, WorkspaceFolder},
};

/// All that mcpgate knows of one client.
///
/// No method has a default, so a new client does not compile until it answers every question.
pub trait Profile {
    /// The command that starts the client, which is also its name on our command line.
    fn command(&self) -> &'static str;

    /// The folder of the client's own settings.
    fn user_folder(&self, locations: &Locations) -> PathBuf;

    /// How the client is started from an IDE.
    fn ide_extension(&self) -> IdeExtension;

    /// Where the client finds its servers.
    fn server_files(&self) -> &'static ServerFiles;

    /// Where the client itself saves the user's servers, unless that is one of our layers.
    fn server_table(&self, locations: &Locations) -> Option<ServerTable>;

    /// What the client's files mean to it.
    fn dialect(&self) -> &'static Dialect;

    /// The servers of the user's own plugins or extensions. Every file is read through `reader`.
    fn plugin_servers(&self, locations: &Locations, reader: &mut Reader) -> Vec<PluginServer>;

    /// The names of the files and folders, such as `.claude`, that make a folder part of the workspace.
    fn workspace_markers(&self) -> &'static [&'static str];

    /// Adds what the client would obey in `folder`, other than servers and plain instructions.
    fn read_workspace(&self, folder: WorkspaceFolder<'_>, inventory: &mut Inventory);

    /// The client's own ways to allow, ask about or forbid a server or tool. Every file is read through `reader`.
    fn rules(
        &self,
        request: &RulesRequest<'_>,
        reader: &mut Reader,
    ) -> Result<Box<dyn ClientRules>, ReadError>;

    /// What the pre-tool hook must know.
    fn hook(&self) -> &'static HookFacts;

    /// What `run` must know while the client runs.
    fn session(&self) -> &'static SessionFacts;

    /// The commands that open no project, which a launcher lets pass.
    fn passing_commands(&self) -> &'static PassingCommands;

    /// How to start the client with the gateway as its only MCP server.
    fn launch(&self, request: &LaunchRequest<'_>) -> Result<LaunchPlan, LaunchError>;

    /// The edits that register the gateway and the hook in the client's own files.
    fn setup(&self, request: &SetupRequest<'_>) -> SetupPlan;

    /// The edits that register the gateway in the client's managed config.
    fn system_setup(&self, request: &SystemRequest<'_>) -> Result<SystemPlan, SystemError>;

    /// What the client's managed config holds now, if the gateway is in it.
    fn system_registration(&self) -> Option<SystemRegistration>;

    /// The gateway's name in the client's managed config, if it is there. A launch then has no other gateway.
    fn managed_gateway(&self) -> Option<String> {
        None
    }

    /// Whether the managed gateway does not get this user's `variable` when the client is started by itself.
    fn withholds_from_managed_gateway(&self, _locations: &Locations, _variable: &str) -> bool {
        false
    }

    /// What the user's own files leave open when the client is started by itself in `project`.
    fn user_exposure(&self, locations: &Locations, project: Option<&Path>) -> UserExposure;

    /// What the repository's files in `folder` can do through the client, other than name a server.
    fn repository_exposure(&self, folder: &Path) -> Vec<String>;
}
