//! The launcher and the IDE's wrapper, which are small POSIX shell scripts.

use std::path::{Path, PathBuf};

use mcpgate_clients::{LAUNCHER_MARK, launcher_folder};
use mcpgate_gate::{Client, Context, Reader};
use mcpgate_text::shell_word;

use super::beside_launchers;

/// The start of the line that holds mcpgate's path.
const ASSIGNMENT: &str = "mcpgate=";

pub(crate) fn launcher_file(context: &Context, client: Client) -> PathBuf {
    launcher_folder(context.locations()).join(client.as_str())
}

pub(crate) fn wrapper_file(context: &Context, client: Client) -> PathBuf {
    beside_launchers(context, "ide").join(client.as_str())
}

pub(crate) fn launcher_text(context: &Context, client: Client, mcpgate: &Path) -> String {
    let file = launcher_file(context, client);
    let removal = format!(
        "run `rm {}` and open a new terminal",
        shell_word(&file.to_string_lossy())
    );
    let check = check_for(mcpgate, client, &removal);
    format!("{check}exec \"$mcpgate\" launch {client} -- \"$@\"\n")
}

/// The IDE calls it with the client's program and then that program's arguments.
pub(crate) fn wrapper_text(
    context: &Context,
    client: Client,
    mcpgate: &Path,
    setting: &str,
) -> String {
    let file = wrapper_file(context, client);
    let removal = format!(
        "remove {setting} from the IDE's settings and run `rm {}`",
        shell_word(&file.to_string_lossy())
    );
    let check = check_for(mcpgate, client, &removal);
    format!(
        "{check}program=${{1:?the first argument must be the program of {client}}}\n\
         shift\n\
         exec \"$mcpgate\" launch {client} --program \"$program\" -- \"$@\"\n"
    )
}

/// The mcpgate that `script` starts, if it is a launcher or a wrapper.
pub(crate) fn mcpgate_of(script: &Path) -> Option<PathBuf> {
    let text = Reader::default().text(script).ok()??;
    let (_, rest) = text.split_once(&format!("\n{ASSIGNMENT}"))?;
    shlex::Shlex::new(rest).next().map(PathBuf::from)
}

/// A script's first lines, which end it if mcpgate is gone.
fn check_for(mcpgate: &Path, client: Client, removal: &str) -> String {
    let mcpgate = quoted(&mcpgate.to_string_lossy());
    let renewal = quoted(&format!(
        "  install it again, and run `mcpgate setup {client} --launcher`"
    ));
    let removal = quoted(&format!("  or, to use {client} without it, {removal}"));
    format!(
        r#"#!/bin/sh
{LAUNCHER_MARK}
{ASSIGNMENT}{mcpgate}
if [ ! -f "$mcpgate" ] || [ ! -x "$mcpgate" ]; then
  printf '%s\n' "{client} was not started: mcpgate is gone from $mcpgate" \
    {renewal} \
    {removal} >&2
  exit 127
fi
"#
    )
}

/// `text` as one word of any POSIX shell, which may not know the `$'…'` that `shell_word` can give.
fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
