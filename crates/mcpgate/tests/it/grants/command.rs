//! `mcpgate grant`, and the terms in `list`, `get` and `doctor`.

use mcpgate_confine::Level;
use serde_json::json;

use super::setting::{approved, entry, grants, machine_has, path, reads_the_note, terms, world};
use crate::support::GLOBAL;

#[test]
fn a_grant_and_its_removal_reach_a_running_server() {
    if !machine_has(Level::Files) {
        return;
    }
    let world = approved();
    let mut session = world.serve("");
    assert!(!reads_the_note(&mut session, &world));
    for (flags, reads) in [
        ("--read ~/notes", true),
        ("--remove --read ../home/notes/", false),
        ("--unconfined", true),
        ("--remove --unconfined", false),
    ] {
        world.ok(&format!("grant db {flags} --yes"));
        assert_eq!(reads_the_note(&mut session, &world), reads, "{flags}");
    }
    world.ok("log --outcome granted").says("db");
}

#[test]
fn every_flag_is_recorded_and_can_be_taken_back() {
    if !machine_has(Level::Files) {
        return;
    }
    let world = approved();
    let before = terms(&world);
    let flags = "--read ~/notes --write ~/out --socket ~/app.sock --net DB.example.com:5432 \
                 --net *.example.org --only-net --any-tools";
    let after = world.ok(&format!("grant db {flags} --yes --json"));
    assert_eq!(after.json()["terms"]["toolsPinned"], false);
    after.says("/out does not exist");
    assert_eq!(grants(&world, "read"), [path(&world, "~/notes")]);
    assert_eq!(grants(&world, "write"), [path(&world, "~/out")]);
    assert_eq!(grants(&world, "socket"), [path(&world, "~/app.sock")]);
    assert_eq!(
        grants(&world, "net"),
        ["db.example.com:5432", "*.example.org"]
    );
    assert_eq!(terms(&world)["grants"]["onlyNet"], true);
    world.ok("list").says("6 grants, any tools");
    world.ok("get db").says("connect to db.example.com:5432");
    world.ok(&format!("grant db {flags}")).says("already");

    world.ok(&format!("grant db --remove {flags} --yes"));
    assert_eq!(terms(&world), before);
}

#[test]
fn a_grant_needs_a_yes_on_a_terminal_or_the_flag() {
    if !machine_has(Level::Files) {
        return;
    }
    let world = approved();
    world.run("grant db --read ~/notes").exits(2).says("--yes");
    assert!(grants(&world, "read").is_empty());
    for (answer, count) in [("", 0), ("y", 1)] {
        let mut terminal = world.terminal("grant db --read ~/notes");
        terminal.exp_string("be able to read").unwrap();
        terminal
            .exp_string("Change the terms of db? [y/N]")
            .unwrap();
        terminal.send_line(answer).unwrap();
        terminal.exp_eof().unwrap();
        assert_eq!(grants(&world, "read").len(), count);
    }
}

#[test]
fn a_yes_to_a_grant_does_not_undo_a_rejection_made_meanwhile() {
    if !machine_has(Level::Files) {
        return;
    }
    let world = approved();
    let mut terminal = world.terminal("grant db --read ~/notes");
    terminal.exp_string("[y/N]").unwrap();
    world.ok("reject db");
    terminal.send_line("y").unwrap();
    terminal.exp_eof().unwrap();
    assert_eq!(world.state("db"), "rejected");
}

#[test]
fn what_amounts_to_full_rights_or_credentials_is_called_that() {
    if !machine_has(Level::Files) {
        return;
    }
    let world = approved();
    world.write("~/other/.git/config", "");
    world.write("~/.ssh/id", "decoy");
    std::os::unix::fs::symlink(world.path("~/.ssh"), world.path("~/pictures")).unwrap();
    let shown = |flag: &str| world.run(&format!("grant db {flag}")).exits(2);
    for flag in [
        "--write .git",
        "--write .git/hooks",
        "--write .claude",
        "--write ~",
        "--write ~/notes/..",
        "--write /",
        "--write ~/.bashrc",
        "--write ~/.config",
        "--write ~/.local/bin",
        "--write ~/.local/share/mcpgate/path.sh",
        "--write ~/other",
        "--write /usr/local",
        "--socket ~/docker.sock",
        "--net localhost:2375",
        "--unconfined",
    ] {
        shown(flag).says("full rights");
    }
    for flag in [
        "--read ~",
        "--read ~/.ssh/id",
        "--read ~/pictures",
        "--socket ~/agent.7",
    ] {
        shown(flag).says("hands over your credentials");
    }
    for flag in [
        "--read ~/notes",
        "--write ~/notes",
        "--net db.example.com:5432",
    ] {
        shown(flag).hides("full rights").hides("credentials");
    }
}

#[test]
fn a_bad_grant_changes_nothing_and_says_what_to_do() {
    if !machine_has(Level::Files) {
        return;
    }
    let world = approved();
    let before = terms(&world);
    for (flags, code, words) in [
        ("--net https://example.com/a", 2, "no scheme"),
        ("--net localhost", 2, "localhost:5432"),
        ("--remove", 2, "`mcpgate grant db`"),
        ("--remove --read ~/notes", 1, "has no grant"),
        (
            "--read ~/notes --read ~/.local/state/mcpgate/tokens",
            1,
            "belongs to mcpgate",
        ),
        ("--write ~/.config/mcpgate", 1, "belongs to mcpgate"),
        ("--unconfined --only-net", 1, "--remove --unconfined"),
    ] {
        world
            .run(&format!("grant db {flags} --yes"))
            .exits(code)
            .says(words);
    }
    assert_eq!(terms(&world), before);
}

#[test]
fn a_link_in_the_project_is_granted_as_where_it_leads_now() {
    if !machine_has(Level::Files) {
        return;
    }
    let world = approved();
    std::os::unix::fs::symlink(world.path("~/notes"), world.path("link")).unwrap();
    world.ok("grant db --read link --yes");
    assert_eq!(grants(&world, "read"), [path(&world, "~/notes")]);
    world.ok("grant db --remove --read link --yes");
}

#[test]
fn a_server_without_terms_gets_no_grant_and_is_told_how_to_get_them() {
    let world = world();
    world.servers(".mcp.json", json!({"db": entry(&world, &[])}));
    world.servers(GLOBAL, json!({"own": entry(&world, &[])}));
    let grant = |name: &str| world.run(&format!("grant {name} --any-tools --yes"));
    grant("own").exits(1).says("\"confine\": true");
    grant("nobody").exits(2).says("mcpgate list");
    grant("db").exits(1).says("pending-approval");
    world.ok("approve db --yes").says("full rights");
    grant("db").exits(1).says("`mcpgate approve --strict db`");
}

#[test]
fn doctor_names_the_machines_level_and_the_command_that_tightens_a_loose_approval() {
    let world = world();
    world.servers(".mcp.json", json!({"db": entry(&world, &[])}));
    world.ok("approve db --yes");
    let level = Level::available().as_str();
    world
        .ok("doctor")
        .says(&format!("Confinement: {level}."))
        .says("tighten it with `mcpgate approve --strict db`");
    assert_eq!(
        world.ok("doctor --json").json()["confinement"]["level"],
        level
    );

    world.ok("approve --strict db --yes");
    world.ok("doctor").says("tools pinned").hides("tighten");
}
