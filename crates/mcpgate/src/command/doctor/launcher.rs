//! Whether this shell and the IDEs start a client through its launcher.

use std::{
    env, io,
    path::{Path, PathBuf},
};

use mcpgate_clients::{IdeExtension, is_launcher, profile, real_program};
use mcpgate_gate::{Client, Context};
use mcpgate_text::shell_word;
use serde_json::{Value, json};

use crate::{
    launchers::{
        aliases,
        ides::{self, Wrapper},
        script,
    },
    output::{GOOD, Output, WARNING},
};

pub(super) struct LauncherReport {
    client: Client,
    is_installed: bool,
    /// Why this shell does not go through the launcher, with what to do.
    shell_problem: Option<String>,
    /// A warning for each alias that bypasses the launcher.
    aliases: Vec<String>,
    ides: Vec<IdeReport>,
}

struct IdeReport {
    settings: PathBuf,
    problem: Option<String>,
}

impl LauncherReport {
    pub(super) fn read(context: &Context, client: Client) -> Self {
        let aliases = aliases::bypassing(context, client);
        let mut shell_problem = shell_problem(context, client);
        if aliases.iter().any(|alias| alias.name == client.as_str()) {
            shell_problem.get_or_insert(format!("an alias takes the place of `{client}`"));
        }
        Self {
            client,
            is_installed: is_launcher(&script::launcher_file(context, client)),
            shell_problem,
            aliases: aliases.iter().map(|alias| alias.warning(client)).collect(),
            ides: ide_reports(context, client),
        }
    }

    pub(super) fn covers_this_shell(&self) -> bool {
        self.shell_problem.is_none()
    }

    pub(super) fn to_json(&self) -> Value {
        let ides = self.ides.iter().map(|ide| {
            json!({
                "settings": ide.settings.to_string_lossy(),
                "goesThrough": ide.problem.is_none(),
                "problem": ide.problem,
            })
        });
        json!({
            "installed": self.is_installed,
            "shell": { "goesThrough": self.covers_this_shell(), "problem": self.shell_problem },
            "aliases": self.aliases,
            "ides": ides.collect::<Value>(),
        })
    }

    pub(super) fn print(&self, out: &mut Output) -> io::Result<()> {
        if !self.is_installed && !self.covers_this_shell() {
            return out.line(format!("  {}", no_launcher(self.client)));
        }
        print_place(out, "this shell", self.shell_problem.as_deref())?;
        for warning in &self.aliases {
            out.styled(WARNING, format!("  {warning}"))?;
        }
        for ide in &self.ides {
            let place = format!("the IDE of {}", ide.settings.display());
            print_place(out, &place, ide.problem.as_deref())?;
        }
        Ok(())
    }
}

fn print_place(out: &mut Output, place: &str, problem: Option<&str>) -> io::Result<()> {
    match problem {
        None => out.styled(GOOD, format!("  {place} goes through the launcher")),
        Some(problem) => out.styled(
            WARNING,
            format!("  {place} does not go through the launcher: {problem}"),
        ),
    }
}

fn setup_command(client: Client) -> String {
    format!("`mcpgate setup {client} --launcher`")
}

fn no_launcher(client: Client) -> String {
    format!(
        "it has no launcher: {} makes plain `{client}` go through mcpgate",
        setup_command(client)
    )
}

fn shell_problem(context: &Context, client: Client) -> Option<String> {
    // A shell obeys a relative entry too.
    let first = env::split_paths(context.var("PATH").unwrap_or_default())
        .map(|folder| context.cwd().join(folder).join(client.as_str()))
        .find(|program| mcpgate_os::is_executable(program));
    let cause = match first {
        Some(launcher) if is_launcher(&launcher) => {
            if real_program(context.locations(), client.as_str()).is_none() {
                return Some(format!(
                    "{client} itself is not on PATH; install it, or add its folder"
                ));
            }
            return script_problem(&launcher, client);
        }
        _ if !script::launcher_file(context, client).exists() => return Some(no_launcher(client)),
        Some(other) => format!(
            "{} comes first on PATH",
            shell_word(&other.to_string_lossy())
        ),
        None => "its folder is not on PATH".into(),
    };
    Some(format!(
        "{cause}; open a new terminal, and if that does not help, run {}",
        setup_command(client)
    ))
}

/// Why the launcher or wrapper `file` would start nothing.
fn script_problem(file: &Path, client: Client) -> Option<String> {
    let cause = match script::mcpgate_of(file).filter(|_| mcpgate_os::is_executable(file)) {
        Some(mcpgate) if mcpgate_os::is_executable(&mcpgate) => return None,
        Some(mcpgate) => format!("mcpgate is gone from {}", mcpgate.display()),
        None => format!("{} is missing or damaged", file.display()),
    };
    Some(format!("{cause}; run {}", setup_command(client)))
}

fn ide_reports(context: &Context, client: Client) -> Vec<IdeReport> {
    let mut reports = Vec::new();
    for settings in ides::settings_files(context) {
        let problem = match profile(client).ide_extension() {
            IdeExtension::UsesTerminal => continue,
            IdeExtension::OwnCopy => Some(ides::own_copy_warning(client)),
            IdeExtension::Wrapped { setting } => {
                wrapper_problem(context, client, &settings, setting)
            }
        };
        reports.push(IdeReport { settings, problem });
    }
    reports
}

fn wrapper_problem(
    context: &Context,
    client: Client,
    settings: &Path,
    setting: &str,
) -> Option<String> {
    let ours = script::wrapper_file(context, client);
    let command = setup_command(client);
    match Wrapper::read(context, client, settings, setting) {
        Ok(Wrapper::Ours | Wrapper::CallsOurs) => script_problem(&ours, client),
        Ok(Wrapper::Unset) => Some(format!("{setting} is not set; run {command}")),
        Ok(Wrapper::Other(program)) => Some(format!(
            "{setting} is your own {program}; {}",
            ides::chaining_advice(client, &ours)
        )),
        Err(_) => Some(format!(
            "that file cannot be read; {command} says what is wrong with it"
        )),
    }
}
