//! Codex's pre-tool hook.

use super::files;
use crate::{
    hook::{HookAsking, HookFacts, HookList},
    locations::Locations,
};

pub(super) const FACTS: HookFacts = HookFacts {
    built_in_tools: &[
        "apply_patch",
        "close_agent",
        "create_goal",
        "exec_command",
        "get_goal",
        "image_gen",
        "list_agent_models",
        "list_agents",
        "list_mcp_resource_templates",
        "list_mcp_resources",
        "multi_agent_v1close_agent",
        "multi_agent_v1resume_agent",
        "multi_agent_v1send_input",
        "multi_agent_v1wait_agent",
        "read_mcp_resource",
        "request_permissions",
        "request_plugin_install",
        "request_user_input",
        "resume_agent",
        "send_input",
        "send_message",
        "shell_command",
        "spawn_agent",
        "tool_search",
        "update_goal",
        "update_plan",
        "view_image",
        "wait_agent",
        "web_search",
        "write_stdin",
    ],
    gateway_tool_prefix: "mcp__gate__",
    start_folder_variable: "CODEX_PROJECT_DIR",
    server_field: None,
    tool_field: None,
    has_server_proxies: false,
    trims_names: true,
    // Codex takes `ask` for a failure of the hook, and makes the call.
    asking: HookAsking::Impossible,
    patch_tools: &["apply_patch"],
    prompt: None,
    starts_servers_field: None,
    start_warnings: &[],
};

pub(super) fn list(locations: &Locations) -> HookList {
    HookList {
        file: files::user_folder(locations).join("hooks.json"),
        path: ["hooks", "PreToolUse"],
    }
}
