//! `--help` and the man pages.

use serde_json::json;

use crate::support::{GLOBAL, World};

const SHARED: [&str; 5] = ["--project", "--scope", "--config", "--client", "--json"];

/// A command line, and the shared flags that do nothing in it. Every other command uses them all.
const IGNORED: [(&str, &[&str]); 10] = [
    ("demo", &SHARED),
    ("completions bash", &SHARED),
    ("man pages", &SHARED),
    ("watch", &["--project", "--scope", "--config", "--client"]),
    ("scan", &["--scope", "--config", "--client"]),
    ("log", &["--scope", "--config", "--client"]),
    ("run claude", &["--client", "--json"]),
    ("setup claude --dry-run", &["--json"]),
    ("serve", &["--json"]),
    ("hook claude", &["--json"]),
];

/// The commands in the text of `mcpgate --help`.
pub(crate) fn listed_commands(help: &str) -> Vec<&str> {
    help.lines()
        .take_while(|line| *line != "Options:")
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .collect()
}

fn with_value(flag: &str) -> String {
    let value = match flag {
        "--project" => "../home",
        "--scope" => "project",
        "--config" => "other.json",
        "--client" => "codex",
        _ => "",
    };
    format!("{flag} {value}")
}

#[test]
fn every_way_to_ask_for_help_gives_the_commands_by_task() {
    let world = World::new();
    let help = world
        .ok("--help")
        .says("Get started:\n  demo ")
        .hides("Commands:")
        .hides("\u{1b}")
        .stdout;
    assert!(!listed_commands(&help).contains(&"launch"));
    assert_eq!(world.ok("-h").stdout, help);
    assert_eq!(world.ok("help").stdout, help);
    assert_eq!(world.run("").exits(2).stderr, help);
    assert_eq!(world.ok("help scan").stdout, world.ok("scan -h").stdout);
}

/// The man pages are made from the definition, without the table of tasks.
#[test]
fn each_visible_command_is_under_exactly_one_task() {
    let world = World::new();
    world.ok("man pages");
    let mut visible = vec!["help".to_owned()];
    for page in std::fs::read_dir(world.path("pages")).unwrap() {
        let file = page.unwrap().file_name().into_string().unwrap();
        if let Some(command) = file.strip_prefix("mcpgate-") {
            visible.push(command.trim_end_matches(".1").to_owned());
        }
    }
    let help = world.ok("--help").stdout;
    let mut grouped = listed_commands(&help);
    visible.sort_unstable();
    grouped.sort_unstable();
    assert_eq!(grouped, visible);
}

#[test]
fn a_commands_help_and_man_page_show_only_the_shared_flags_that_it_uses() {
    let world = World::new();
    world.ok("man pages");
    let overview = world.ok("--help").stdout;
    let mut commands = listed_commands(&overview);
    commands.retain(|command| *command != "help");

    for command in commands {
        let help = world.ok(&format!("{command} --help")).stdout;
        let page = world.read(&format!("pages/mcpgate-{command}.1"));
        let page = page.replace("\\-", "-");
        let ignored = IGNORED
            .iter()
            .find(|(line, _)| line.split(' ').next() == Some(command))
            .map_or(&[][..], |(_, flags)| flags);
        for flag in SHARED {
            let in_help = help
                .lines()
                .any(|line| line.split_whitespace().next() == Some(flag));
            let in_page = page.contains(&format!("\\fB{flag}\\fR"));
            let is_used = !ignored.contains(&flag);
            assert_eq!((in_help, in_page), (is_used, is_used), "{command} {flag}");
        }
    }
}

#[test]
fn a_hidden_flag_is_accepted_and_changes_no_output() {
    let world = World::new();
    world.servers(GLOBAL, json!({"own": world.mock("own", &[])}));
    world.servers(".mcp.json", json!({"theirs": world.mock("theirs", &[])}));
    world.servers("other.json", json!({"other": world.mock("other", &[])}));
    world.write("~/.codex/config.toml", "[mcp_servers.x]\ncommand = 'x'");
    world.ok("reject theirs");

    // The demo names a new temporary folder each time.
    let flags = SHARED.map(with_value).join(" ");
    world.ok(&format!("demo {flags}")).says("Approved notes");
    for (line, ignored) in IGNORED.iter().filter(|(line, _)| *line != "demo") {
        let flags: Vec<_> = ignored.iter().copied().map(with_value).collect();
        let plain = world.run(line);
        let flagged = world.run(&format!("{line} {}", flags.join(" ")));
        assert_eq!(
            (flagged.code, flagged.stdout, flagged.stderr),
            (plain.code, plain.stdout, plain.stderr),
            "{line}"
        );
    }
}

#[test]
fn no_comment_on_a_struct_of_flags_replaces_a_commands_description() {
    let definition = include_str!("../../src/cli.rs");
    let help = World::new().ok("--help").stdout;
    for command in listed_commands(&help) {
        let start = format!("  {command} ");
        let description = help.lines().find_map(|line| line.strip_prefix(&start));
        let comment = format!("/// {}\n", description.unwrap().trim());
        assert!(
            command == "help" || definition.contains(&comment),
            "{command}: {comment}"
        );
    }
}
