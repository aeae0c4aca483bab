//! The command line as `--help` and the man pages show it.
//!
//! It is built only when help is asked for, so that no other command waits for it.

use clap::{Arg, Command};

/// Every visible command, under the task that it serves.
const TASKS: &[(&str, &[&str])] = &[
    ("Get started", &["demo", "setup", "run", "doctor"]),
    (
        "Review what a repository brings",
        &["scan", "approve", "reject", "reset", "grant", "update"],
    ),
    ("Look at servers", &["list", "get", "logs"]),
    (
        "Manage servers",
        &[
            "add", "remove", "enable", "disable", "restart", "login", "logout", "migrate",
        ],
    ),
    (
        "Answer and follow tool calls",
        &["watch", "console", "call", "log"],
    ),
    (
        "Write your policy",
        &["tools", "explain", "suggest", "allow"],
    ),
    ("For clients to start", &["serve", "hook"]),
    ("Get help", &["help", "man", "completions"]),
];

/// Whether the shared flag `--flag` changes nothing in `command`, which accepts it all the same.
fn is_ignored(command: &str, flag: &str) -> bool {
    match command {
        "demo" | "completions" | "man" => true,
        // It answers every gateway, whatever its project or config.
        "watch" => flag != "json",
        // These read none of the user's layers.
        "scan" | "log" => matches!(flag, "scope" | "config" | "client"),
        // The client is its argument.
        "run" => matches!(flag, "client" | "json"),
        // These print a diff, or what a protocol asks for.
        "setup" | "serve" | "hook" => flag == "json",
        _ => false,
    }
}

/// `definition`, with its commands grouped by task and each ignored flag hidden.
pub(crate) fn arrange(definition: Command) -> Command {
    let shared: Vec<Arg> = definition
        .get_arguments()
        .filter(|flag| flag.is_global_set())
        .cloned()
        .collect();
    let template = template(&definition);
    definition
        .help_template(template)
        .mut_subcommands(|command| hide_ignored_flags(command, &shared))
}

/// Clap hands a shared flag down only to the commands that have no copy of their own.
fn hide_ignored_flags(mut command: Command, shared: &[Arg]) -> Command {
    for flag in shared {
        if is_ignored(command.get_name(), flag.get_long().unwrap_or_default()) {
            command = command.arg(flag.clone().hide(true));
        }
    }
    command
}

/// Clap has only one heading for all commands, so the groups are written into its template.
fn template(definition: &Command) -> String {
    // Building adds the command `help`.
    let mut built = definition.clone();
    built.build();
    let header = built.get_styles().get_header();
    let literal = built.get_styles().get_literal();
    let names = TASKS.iter().flat_map(|(_, names)| *names);
    let width = names.map(|name| name.len()).max().unwrap_or_default();

    let mut text = String::from("{about-with-newline}\n{usage-heading} {usage}\n");
    for (task, names) in TASKS {
        text += &format!("\n{header}{task}:{header:#}\n");
        for command in names.iter().filter_map(|name| built.find_subcommand(name)) {
            let name = command.get_name();
            let about = command.get_about().cloned().unwrap_or_default();
            text += &format!("  {literal}{name:width$}{literal:#}  {about}\n");
        }
    }
    text + &format!("\n{header}Options:{header:#}\n{{options}}{{after-help}}")
}
