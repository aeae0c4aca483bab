//! What Claude Code's files mean to it.

use serde_json::{Map, Value};

use crate::{
    dialect::{Dialect, SharedLayer, list_contains},
    entry_rules::{
        EntryRules, HelperFolder, HelperRules, Inheritance, Notation, Syntax, TimeoutMeaning,
        Unfilled,
    },
};

const NOTATION: Notation = Notation::new(Syntax::Braced, Unfilled::StaysAsWritten);

const HELPER: HelperRules = HelperRules {
    folder: HelperFolder::Project,
    inheritance: Inheritance::Everything,
    name_variable: Some("CLAUDE_CODE_MCP_SERVER_NAME"),
    url_variable: Some("CLAUDE_CODE_MCP_SERVER_URL"),
};

const PROJECT_BLOCK_ENTRIES: EntryRules = EntryRules {
    arguments: NOTATION,
    values: NOTATION,
    address: NOTATION,
    expands_home_in_arguments: false,
    runs_commands: false,
    header_variables_are_optional: false,
    hidden_from_remotes: &[
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_AUTH_TOKEN",
        "ANTHROPIC_FOUNDRY_API_KEY",
        "AWS_BEARER_TOKEN_BEDROCK",
        "AWS_SECRET_ACCESS_KEY",
        "AWS_SESSION_TOKEN",
        "CLAUDE_CODE_OAUTH_TOKEN",
        "NPM_TOKEN",
    ],
    inheritance: Inheritance::Everything,
    project_variable: Some("CLAUDE_PROJECT_DIR"),
    marker_variable: Some("CLAUDECODE"),
    helper: HELPER,
    timeout: Some(TimeoutMeaning::CallMilliseconds),
    callback_host: "localhost",
    ignored_keys: &["cwd"],
};

const ENTRIES: EntryRules = EntryRules {
    helper: HelperRules {
        folder: HelperFolder::Settings {
            variable: "CLAUDE_CONFIG_DIR",
            default: ".claude",
        },
        ..HELPER
    },
    ..PROJECT_BLOCK_ENTRIES
};

const PLUGIN_ENTRIES: EntryRules = EntryRules {
    helper: HelperRules {
        folder: HelperFolder::Plugin,
        inheritance: Inheritance::AllButCredentials,
        ..HELPER
    },
    ..PROJECT_BLOCK_ENTRIES
};

/// `.mcp.json` keeps the placeholders of our layers, so that one approval holds under every client.
const SHARED_ENTRIES: EntryRules = EntryRules {
    arguments: Notation::new(Syntax::LayersInArguments, Unfilled::StaysAsWritten),
    values: Notation::new(Syntax::Layers, Unfilled::StaysAsWritten),
    address: Notation::new(Syntax::Layers, Unfilled::StaysAsWritten),
    project_variable: ENTRIES.project_variable,
    marker_variable: ENTRIES.marker_variable,
    helper: HELPER,
    timeout: ENTRIES.timeout,
    ..EntryRules::LAYERS
};

pub(super) const DIALECT: Dialect = Dialect {
    entries: &ENTRIES,
    project_block_entries: &PROJECT_BLOCK_ENTRIES,
    plugin_entries: &PLUGIN_ENTRIES,
    shared_layers: &[SharedLayer {
        scope: "project",
        is_exclusive: false,
        entries: &SHARED_ENTRIES,
    }],
    client_keys: &["alwaysLoad"],
    project_blocks_key: Some(super::state::PROJECTS),
    switches_off,
};

fn switches_off(settings: &Map<String, Value>, name: &str) -> bool {
    list_contains(settings.get("disabledMcpServers"), name) == Some(true)
}
