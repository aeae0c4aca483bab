//! Claude Code's pre-tool hook.

use super::{files, prompt};
use crate::{
    hook::{HookAsking, HookFacts, HookList},
    locations::Locations,
};

pub(super) const FACTS: HookFacts = HookFacts {
    // Claude Code's own tools, such as `WebSearch`, have no `_` and so never look like a server's.
    built_in_tools: &[],
    gateway_tool_prefix: "mcp__gate__",
    start_folder_variable: "CLAUDE_PROJECT_DIR",
    server_field: Some(["mcp_server", "name"]),
    tool_field: None,
    has_server_proxies: false,
    trims_names: false,
    asking: HookAsking::Prompt,
    patch_tools: &[],
    prompt: Some(&prompt::FACTS),
    starts_servers_field: None,
    start_warnings: &[],
};

pub(super) fn list(locations: &Locations) -> HookList {
    HookList {
        file: files::settings_file(locations),
        path: ["hooks", "PreToolUse"],
    }
}
