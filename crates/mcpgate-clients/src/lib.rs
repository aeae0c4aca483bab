//! What mcpgate knows of each coding agent: its files, dialect, launch, hook and set-up.
//!
//! Each client has a folder that implements [`Profile`], and one line in the table in `client.rs`. Other
//! crates ask [`profile`], and never match on a [`Client`]. This crate reads a client's files but writes
//! none: a launch and a set-up are plans, which the command line carries out.
//!
//! Of this crate, only [`Client`] is a stable API, as `mcpgate-gate` re-exports it.

mod claude;
mod client;
mod codex;
mod dialect;
mod dialog;
mod entry_rules;
mod exposure;
mod files;
mod formats;
mod front_matter;
mod gateway;
mod gemini;
mod hook;
mod ide;
mod launch;
mod launcher;
mod locations;
mod mirror;
mod passing;
mod pi;
mod plugins;
mod profile;
mod registered;
mod rules;
mod session;
mod settings;
mod setup;
mod state_file;
mod system;
mod workspace;

pub use client::{Client, any_switches_off, client_names, is_location_variable, profile};
pub use dialect::{Dialect, SharedLayer};
pub use dialog::{DialogFacts, dialog_facts};
pub use entry_rules::{
    EntryRules, HelperFolder, HelperRules, Inheritance, NameFilter, Notation, Syntax,
    TimeoutMeaning, Unfilled,
};
pub use exposure::UserExposure;
pub use files::{RepositoryFile, ServerFiles, ServerTable};
pub use formats::{
    Declared, FORMATS, Format, Layout, PLUGIN_FOLDER_PLACEHOLDERS, PROJECT_FOLDER_PLACEHOLDER,
};
pub use gateway::{GATEWAY, Gateway, MANAGED_FLAG, SESSION_VARIABLE, UNDER_RUN, is_ours};
pub use hook::{HookAsking, HookFacts, PromptFacts, PromptSetting, StartWarning};
pub use ide::IdeExtension;
pub use launch::{
    LaunchError, LaunchFile, LaunchPlan, LaunchRequest, Naming, PreAllowed, ServedServer, Start,
};
pub use launcher::{LAUNCHER_MARK, is_launcher, launcher_folder, programs_on_path, real_program};
pub use locations::{Environment, Locations};
pub use mirror::MirrorPlan;
pub use passing::{Passage, PassingCommands};
pub use pi::pi_user_folder;
pub use plugins::PluginServer;
pub use profile::Profile;
pub use registered::registered_gateways;
pub use rules::{ClientRule, ClientRules, RuleEffect, RuledServer, RuledTool, RulesRequest};
pub use session::{HookMessages, SessionFacts};
pub use settings::{members, to_toml};
pub use setup::{EntryPermission, SetupEdit, SetupPlan, SetupRequest};
pub use state_file::StateFile;
pub use system::{
    SystemChange, SystemEdit, SystemError, SystemPlan, SystemRegistration, SystemRequest,
};
pub use workspace::{
    Inventory, Place, Role, ShellText, UNREADABLE, WorkspaceEntry, WorkspaceFolder,
};
