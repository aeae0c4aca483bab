//! The start-up files of bash, zsh and fish, and what puts the launchers first on `PATH` in each.

use std::{
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use mcpgate_clients::{LAUNCHER_MARK, launcher_folder, programs_on_path};
use mcpgate_gate::Context;

use super::beside_launchers;

/// The file that the start-up files of bash and zsh read.
pub(crate) fn path_script(context: &Context) -> PathBuf {
    beside_launchers(context, "path.sh")
}

pub(crate) fn path_script_text(context: &Context) -> String {
    with_launcher_folder(context, include_str!("path.sh"))
}

/// The file that fish reads by itself.
pub(crate) fn fish_script(context: &Context) -> PathBuf {
    context.config_folder().join("fish/conf.d/mcpgate.fish")
}

pub(crate) fn fish_script_text(context: &Context) -> String {
    with_launcher_folder(context, include_str!("path.fish"))
}

pub(crate) fn has_fish(context: &Context) -> bool {
    installed_shell(context, "fish").is_some() || context.config_folder().join("fish").is_dir()
}

/// The line for a start-up file. It does nothing on a machine that shares the file and has no launcher.
pub(crate) fn startup_line(context: &Context) -> String {
    let script = format!("\"$HOME/{}\"", below_home(context, &path_script(context)));
    format!("if [ -r {script} ]; then . {script}; fi {LAUNCHER_MARK}")
}

/// The last of the user's files that a login shell reads, and the one for an interactive shell, in bash and zsh.
pub(crate) fn startup_files(context: &Context) -> Vec<PathBuf> {
    let mut files = vec![bash_login_file(context), context.home().join(".bashrc")];
    if let Some(zsh) = installed_shell(context, "zsh") {
        let folder = ask_for_folder(context, &zsh).unwrap_or(exported_zsh_folder(context));
        files.extend([folder.join(".zlogin"), folder.join(".zshrc")]);
    }
    files
}

/// The files in which people define aliases. Finding them starts no shell.
pub(crate) fn alias_files(context: &Context) -> Vec<PathBuf> {
    let home = context.home();
    let zsh = exported_zsh_folder(context);
    vec![
        bash_login_file(context),
        home.join(".bashrc"),
        home.join(".bash_aliases"),
        home.join(".aliases"),
        zsh.join(".zshenv"),
        zsh.join(".zprofile"),
        zsh.join(".zshrc"),
        context.config_folder().join("fish/config.fish"),
    ]
}

/// Bash reads only the first of these that exists, so a new file must be the last of them.
fn bash_login_file(context: &Context) -> PathBuf {
    let files = [".bash_profile", ".bash_login"].map(|name| context.home().join(name));
    let existing = files.into_iter().find(|file| file.exists());
    existing.unwrap_or(context.home().join(".profile"))
}

fn exported_zsh_folder(context: &Context) -> PathBuf {
    context.locations().folder_from("ZDOTDIR", "")
}

/// `ZDOTDIR` is usually set in `.zshenv`, so that only zsh itself knows it.
fn ask_for_folder(context: &Context, zsh: &Path) -> Option<PathBuf> {
    let output = Command::new(zsh)
        .args(["-c", r#"printf '\0%s\0' "${ZDOTDIR:-$HOME}""#])
        .current_dir(context.home())
        .stdin(Stdio::null())
        .output()
        .ok()?;
    let text = String::from_utf8_lossy(&output.stdout);
    Some(context.home().join(text.rsplit('\0').nth(1)?))
}

fn installed_shell(context: &Context, name: &str) -> Option<PathBuf> {
    let login_shell = context.var("SHELL").map(PathBuf::from);
    login_shell
        .filter(|shell| shell.is_absolute() && shell.ends_with(name))
        .or_else(|| {
            programs_on_path(context.locations(), name)
                .into_iter()
                .next()
        })
}

fn with_launcher_folder(context: &Context, template: &str) -> String {
    let folder = launcher_folder(context.locations());
    template.replace("@LAUNCHERS@", &below_home(context, &folder))
}

fn below_home(context: &Context, path: &Path) -> String {
    let relative = path.strip_prefix(context.home()).unwrap_or(path);
    relative.to_string_lossy().into_owned()
}
