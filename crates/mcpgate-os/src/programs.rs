//! Running other programs.

use std::{io, os::unix::process::CommandExt, process::Command};

/// The program that opens a URL in the user's browser, unless `BROWSER` names one.
pub const URL_OPENER: &str = if cfg!(target_os = "macos") {
    "open"
} else {
    "xdg-open"
};

/// Replaces this process with `command`, and so returns only an error.
pub fn become_program(command: &mut Command) -> io::Error {
    command.exec()
}

/// The id of this process's parent.
pub fn parent_id() -> u32 {
    std::os::unix::process::parent_id()
}

/// A command that runs `script` in the system's shell.
pub fn shell_command(script: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.arg("-c").arg(script);
    command
}
