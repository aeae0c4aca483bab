//! Pi's pre-tool hook, which our extension runs.

use crate::hook::{HookAsking, HookFacts, StartWarning};

pub(super) const FACTS: HookFacts = HookFacts {
    built_in_tools: &[
        "list_mcp_resource_templates",
        "list_mcp_resources",
        "read_mcp_resource",
        "tool_search",
    ],
    gateway_tool_prefix: "mcp__gate__",
    start_folder_variable: "PI_PROJECT_DIR",
    server_field: None,
    tool_field: None,
    has_server_proxies: true,
    trims_names: false,
    asking: HookAsking::Dialog,
    patch_tools: &[],
    prompt: None,
    starts_servers_field: Some("adapter"),
    start_warnings: &[StartWarning {
        field: "adapter",
        text: "pi-mcp-adapter is loaded. Its calls to servers that wait are stopped, but its \
            connections cannot be, so it may start them. Remove it, or start Pi with `mcpgate run pi`.",
    }],
};
