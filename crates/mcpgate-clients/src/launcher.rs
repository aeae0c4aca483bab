//! Where the launchers are, how to recognise one, and how to find the client behind them.

use std::{
    env,
    ffi::OsStr,
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use crate::locations::Locations;

/// The second line of every launcher. It marks those of any installation, under any name and through any link.
pub const LAUNCHER_MARK: &str = "# mcpgate launcher";

/// The mark lies within this many bytes of a launcher's start.
const HEAD_LENGTH: u64 = 256;

/// The folder that holds the user's launchers, each under its client's command.
pub fn launcher_folder(locations: &Locations) -> PathBuf {
    locations.home.join(".local/share/mcpgate/bin")
}

/// Whether `program` is a launcher.
pub fn is_launcher(program: &Path) -> bool {
    let mut head = Vec::new();
    let is_read = program.is_file()
        && File::open(program)
            .and_then(|file| file.take(HEAD_LENGTH).read_to_end(&mut head))
            .is_ok();
    let head = String::from_utf8_lossy(&head);
    is_read && head.lines().any(|line| line.starts_with(LAUNCHER_MARK))
}

/// Every program named `command` on `PATH`, in order and with the launchers.
///
/// A relative or empty entry is left out, since it would let the repository supply the program.
pub fn programs_on_path(locations: &Locations, command: &str) -> Vec<PathBuf> {
    let search_path = locations.env.get(OsStr::new("PATH")).cloned();
    env::split_paths(&search_path.unwrap_or_default())
        .filter(|folder| folder.is_absolute())
        .map(|folder| folder.join(command))
        .filter(|program| mcpgate_os::is_executable(program))
        .collect()
}

/// The first program named `command` on `PATH` that is no launcher.
pub fn real_program(locations: &Locations, command: &str) -> Option<PathBuf> {
    let mut programs = programs_on_path(locations, command).into_iter();
    programs.find(|program| !is_launcher(program))
}
