//! Pi, which is closed by an extension.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use mcpgate_config::{Client, Context};
use mcpgate_os::Access;
use serde_json::json;

use super::{CALL_SECONDS, Gateway, Start};
use crate::exit::{Exit, Outcome};

/// Where `setup` puts the extension.
pub(crate) fn installed_extension(context: &Context) -> PathBuf {
    Client::Pi.user_folder(context).join("extensions/mcpgate.ts")
}

/// The extension's source. `adapter_config` is an empty config to shut pi-mcp-adapter in, under `run`.
pub(crate) fn extension(gateway: &Gateway, adapter_config: Option<&Path>) -> String {
    let adapter_config = adapter_config.map(Path::to_string_lossy);
    let launch = json!({"program": gateway.program, "args": gateway.args, "timeout": CALL_SECONDS, "adapterConfig": adapter_config});
    include_str!("pi-extension.ts")
        .replace("declare const LAUNCH: Launch;", &format!("const LAUNCH: Launch = {launch};"))
}

pub(super) fn prepare(start: &Start<'_>, command: &mut Command) -> Outcome<&'static str> {
    let folder = start.scratch(Client::Pi);
    let (source, empty) = (folder.join("mcpgate.ts"), folder.join("no-servers.json"));
    for (file, text) in
        [(&source, extension(&start.gateway, Some(&empty))), (&empty, r#"{"mcpServers":{}}"#.into())]
    {
        mcpgate_os::write_atomically(file, text.as_bytes(), Access::Private).map_err(|error| {
            Exit::Problem(format!("cannot write {}: {error}\n  make that folder writable", file.display()))
        })?;
    }
    command.arg("--no-approve").arg("--extension").arg(source).env("PI_MCP_CONFIG_MODE", "exclusive");
    Ok("This also turns off the repository's .pi extensions, packages and settings.")
}
