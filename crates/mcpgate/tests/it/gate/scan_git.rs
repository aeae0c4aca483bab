//! How `scan --base` reads a revision: from every kind of clone, and with nothing of the clone's obeyed.

use std::{
    fs::{self, Permissions},
    os::unix::fs::{PermissionsExt, symlink},
    process::Command,
};

use serde_json::json;

use super::scan_base::{NONE, changes, fresh_runner};
use crate::support::{Ran, World};

const EDITED: [&str; 1] = ["db script-changed tools/db.sh was edited"];

fn shell(world: &World, script: &str) -> Ran {
    let mut shell = Command::new("sh");
    shell
        .args(["-ec", script])
        .env_clear()
        .envs(world.env.clone());
    for role in ["AUTHOR", "COMMITTER"] {
        shell.env(format!("GIT_{role}_NAME"), "t");
        shell.env(format!("GIT_{role}_EMAIL"), "t@example.com");
    }
    Ran::of(shell.current_dir(&world.repo), "")
}

/// `main` has the project, and the branch `work`, which is checked out, edits a script.
fn branched() -> World {
    let world = fresh_runner();
    world.git("checkout --quiet -b work");
    world.write("tools/db.sh", "edited");
    world.commit();
    world
}

/// Runs the command that the refusal of `revision` names.
fn follow_remedy(world: &World, revision: &str, cause: &str) {
    let ran = world
        .run(&format!("scan --base {revision}"))
        .exits(2)
        .says(cause);
    shell(world, ran.stderr.split('`').nth(1).unwrap()).exits(0);
}

/// A program that notes its name in `~/fired`.
fn decoy(world: &World, file: &str) -> String {
    let fired = world.path("~/fired");
    let script = format!("#!/bin/sh\necho {file} >> {}\nexit 1\n", fired.display());
    world.write(file, script);
    fs::set_permissions(world.path(file), Permissions::from_mode(0o755)).unwrap();
    world.path(file).display().to_string()
}

#[test]
fn every_way_to_name_a_commit_works_loose_packed_and_in_a_worktree() {
    let mut world = branched();
    world.git("tag --annotate --message one v1 main");
    let id = shell(&world, "git rev-parse --short main").stdout;
    let check = |world: &World| {
        for revision in [
            "main",
            "v1",
            "HEAD~1",
            "HEAD^",
            "refs/heads/main",
            id.trim(),
        ] {
            assert_eq!(changes(world, revision), EDITED, "{revision}");
        }
        assert_eq!(changes(world, "HEAD"), NONE);
    };
    check(&world);
    world.git("gc --quiet");
    world.git("worktree add --quiet --detach ../linked");
    world.git("checkout --quiet main");
    world.enter("linked");
    check(&world);
    for revision in [
        "nothing",
        "--all",
        "HEAD:tools",
        "main..work",
        "^main",
        "''",
    ] {
        let ran = world.run(&format!("scan --base={revision}"));
        ran.exits(2).says("names no commit");
    }
}

#[test]
fn sha256_and_borrowed_objects_are_read_and_a_folder_without_git_is_refused() {
    let mut world = World::new();
    world
        .run("scan --base HEAD")
        .exits(2)
        .says("not in a git repository");
    world.git("init --quiet --object-format=sha256 --initial-branch main");
    world.commit_project();
    world.git("clone --quiet --shared . ../borrower");
    world.enter("borrower");
    world.write("tools/db.sh", "edited");
    assert_eq!(changes(&world, "origin/main"), EDITED);

    shell(
        &world,
        "mkfifo ~/pipe; echo ~/pipe >> .git/objects/info/alternates",
    )
    .exits(0);
    world
        .run("scan --base HEAD")
        .exits(2)
        .says("info/alternates");
}

#[test]
fn a_shallow_clone_is_refused_with_the_fetch_that_mends_it() {
    let mut world = branched();
    let origin = world.repo.display().to_string();
    for (clone, revision) in [("one", "origin/main"), ("two", "HEAD~1")] {
        world.git(&format!(
            "clone --quiet --depth 1 file://{origin} ../{clone}"
        ));
        world.enter(clone);
        follow_remedy(&world, revision, "shallow");
        assert_eq!(changes(&world, revision), EDITED);
    }
}

#[test]
fn a_partial_clone_fetches_nothing_and_needs_no_unrelated_file() {
    let mut world = fresh_runner();
    world.write("unrelated", "one");
    world.commit();
    world.write("tools/db.sh", "edited");
    world.commit();
    world.write("unrelated", "two");
    world.commit();
    world.git("config uploadpack.allowFilter true");
    let origin = world.repo.display().to_string();
    world.git(&format!(
        "clone --quiet --filter=blob:none file://{origin} ../partial"
    ));
    world.enter("partial");
    let fetcher = decoy(&world, ".git/fetcher");
    world.git(&format!("config remote.origin.uploadpack {fetcher}"));

    assert_eq!(changes(&world, "HEAD~1"), NONE);
    world.run("scan --base HEAD~2").exits(2).says("tools/db.sh");
    assert!(!world.path("~/fired").exists());
    shell(&world, "git cat-file -p HEAD~1:unrelated");
    assert!(world.read("~/fired").contains("fetcher"));

    world.git("config --unset remote.origin.uploadpack");
    follow_remedy(&world, "HEAD~2", "partial clone");
    assert_eq!(changes(&world, "HEAD~2"), EDITED);
}

#[test]
fn no_program_runs_that_the_clones_config_path_or_variables_name() {
    let world = branched();
    world.write(".gitattributes", "* filter=x diff=x");
    world.commit();
    let settings = [
        ("core.fsmonitor", "git status"),
        ("filter.x.smudge", "git cat-file --filters main:tools/db.sh"),
        ("filter.x.clean", "git hash-object tools/db.sh"),
        ("diff.x.textconv", "git diff main HEAD"),
    ];
    let included = world.path(".git/included").display().to_string();
    for (key, _) in settings {
        let program = decoy(&world, key);
        world.git(&format!("config --file {included} {key} {program}"));
    }
    world.git(&format!("config include.path {included}"));
    world.write("~/.gitconfig", world.read(".git/included"));
    decoy(&world, ".git/hooks/post-index-change");
    decoy(&world, "bin/git");
    let own_git = decoy(&world, "git");
    fs::create_dir(world.path("~/bin")).unwrap();
    symlink(own_git, world.path("~/bin/git")).unwrap();
    let [bin, linked] = ["bin", "~/bin"].map(|it| world.path(it).display().to_string());
    let trace = world.path("~/trace");

    let mut scan = world.command("scan --base main");
    scan.env("PATH", format!(":.:bin:{bin}:{linked}:/usr/bin:/bin"))
        .env("GIT_TRACE", &trace)
        .env("GIT_CONFIG_GLOBAL", &included)
        .env("GIT_EXEC_PATH", &bin);
    for variable in [
        "GIT_DIR",
        "GIT_COMMON_DIR",
        "GIT_OBJECT_DIRECTORY",
        "GIT_INDEX_FILE",
    ] {
        scan.env(variable, &bin);
    }
    Ran::of(&mut scan, "")
        .exits(1)
        .says("tools/db.sh was edited");
    assert!(!world.path("~/fired").exists() && !trace.exists());

    for (name, script) in settings.into_iter().chain([
        (".git/hooks/post-index-change", "git add git"),
        ("bin/git", "PATH=bin:$PATH git version"),
        ("git", "PATH=~/bin:$PATH git version"),
    ]) {
        world.write("~/fired", "");
        shell(&world, script);
        assert!(world.read("~/fired").lines().any(|it| it == name), "{name}");
    }
    shell(&world, "GIT_TRACE=~/trace git version");
    assert!(trace.exists());
}

#[test]
fn replacements_and_grafts_do_not_hide_a_change() {
    let world = branched();
    world.git("commit --quiet --allow-empty --message empty");
    let script = "git replace main:tools/db.sh HEAD:tools/db.sh
        echo $(git rev-parse HEAD main) > .git/info/grafts
        git rev-parse HEAD~1 main | uniq | wc -l
        git cat-file -p main:tools/db.sh";
    shell(&world, script).exits(0).says("1\nedited");
    assert_eq!(changes(&world, "main"), EDITED);
    assert_eq!(changes(&world, "HEAD~1"), NONE);
}

#[test]
fn a_tree_with_hostile_paths_writes_nothing_outside_the_temporary_folder() {
    let world = fresh_runner();
    let script = r#"mkdir ~/tmp ~/victim
        file=$(echo {} | git hash-object -w --stdin)
        link=$(printf %s ~/victim | git hash-object -w --stdin)
        inner=$(printf '100644 blob %s\t.mcp.json\n' $file | git mktree)
        up=$(printf '040000 tree %s\t..\n' $inner | git mktree)
        tree=$({ git ls-tree HEAD
            printf '040000 tree %s\t%s\n' $up .. $inner .git $inner .cursor $inner .codex $inner $(printf %0300d 0)
            printf '120000 blob %s\t%s\n' $link .cursor $link .codex; } | git mktree)
        git branch hostile $(git commit-tree -m hostile $tree)"#;
    shell(&world, script).exits(0);
    let mut scan = world.command("scan --base hostile");
    Ran::of(scan.env("TMPDIR", world.path("~/tmp")), "").exits(0);
    for folder in ["~/tmp", "~/victim"] {
        assert_eq!(fs::read_dir(world.path(folder)).unwrap().count(), 0);
    }
}

#[test]
fn a_submodule_is_compared_at_its_commits_or_said_to_be_unseen() {
    let mut world = branched();
    world.git("init --quiet ../outer");
    world.enter("outer");
    world.git("submodule add --quiet ../repo vendor");
    world.git("-C vendor checkout --quiet origin/main");
    let entry = json!({"command": "sh", "args": ["vendor/tools/db.sh"]});
    world.servers(".mcp.json", json!({"outer": entry}));
    world.commit();
    assert_eq!(changes(&world, "HEAD"), NONE);

    world.git("-C vendor checkout --quiet work");
    world.commit();
    let edited =
        ["outer", "db"].map(|it| format!("{it} script-changed vendor/tools/db.sh was edited"));
    assert_eq!(changes(&world, "HEAD~1"), edited);
    world.enter("outer/vendor");
    assert_eq!(changes(&world, "HEAD~1"), EDITED);

    world.enter("outer");
    world.git("submodule deinit --quiet --force vendor");
    assert_eq!(changes(&world, "HEAD"), NONE);
    assert_eq!(changes(&world, "HEAD~1"), ["vendor unreadable"]);
}
