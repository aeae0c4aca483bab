//! Gemini CLI's pre-tool hook.

use super::files;
use crate::{
    hook::{HookAsking, HookFacts, HookList},
    locations::Locations,
};

pub(super) const FACTS: HookFacts = HookFacts {
    built_in_tools: &[
        "activate_skill",
        "ask_user",
        "complete_task",
        "enter_plan_mode",
        "exit_plan_mode",
        "get_internal_docs",
        "google_web_search",
        "grep_search",
        "invoke_agent",
        "list_background_processes",
        "list_directory",
        "list_mcp_resources",
        "read_background_output",
        "read_file",
        "read_many_files",
        "read_mcp_resource",
        "run_shell_command",
        "save_memory",
        "tracker_add_dependency",
        "tracker_create_task",
        "tracker_get_task",
        "tracker_list_tasks",
        "tracker_update_task",
        "tracker_visualize",
        "update_topic",
        "web_fetch",
        "write_file",
        "write_todos",
    ],
    gateway_tool_prefix: "mcp_gate_",
    start_folder_variable: "GEMINI_PROJECT_DIR",
    server_field: Some(["mcp_context", "server_name"]),
    tool_field: Some("tool_name"),
    has_server_proxies: false,
    trims_names: false,
    // Gemini CLI takes `ask`, but shows no prompt if the entry says `trust` or the tool is allowed for the session.
    asking: HookAsking::Impossible,
    patch_tools: &[],
    prompt: None,
    starts_servers_field: None,
    start_warnings: &[],
};

pub(super) fn list(locations: &Locations) -> HookList {
    HookList {
        file: files::server_table(locations).file,
        path: ["hooks", "BeforeTool"],
    }
}
