//! The cached state against a fresh one.

use std::{fs, os::unix::fs::symlink, sync::Arc, thread::sleep, time::Duration};

use mcpgate_gate::{Context, Gate};
use proptest::{prelude::*, test_runner::RngSeed};

const FILES: [&str; 11] = [
    "home/.config/mcp/mcp.json",
    "home/.pi/agent/mcp.json",
    "home/.cursor/mcp.json",
    "home/.pi/piagent-mcp-approvals.json",
    "repo/.mcp.json",
    "repo/.pi/mcp.json",
    "repo/.vscode/mcp.json",
    "repo/sub/.mcp.json",
    "repo/sub/.git",
    "repo/serve.sh",
    "elsewhere/linked.json",
];
const CONTENTS: [&str; 6] = [
    r#"{"mcpServers": {"a": {"command": "sh", "args": ["serve.sh"]}}}"#,
    r#"{"mcpServers": {"b": {"command": "sh", "args": ["serve.sh"]}}}"#,
    r#"{"mcpServers": {"a": {"command": "true"}}, "settings": {"directTools": true}}"#,
    r#"{"imports": ["cursor", "vscode"], "settings": {"toolPrefix": "none"}}"#,
    r#"{"mcpServers": {"a": {"enabled": false}}}"#,
    "{",
];

#[derive(Clone, Debug)]
enum Step {
    Write(usize, usize),
    Delete(usize),
    DeleteFolder(usize),
    Link(usize),
    Approve,
}

fn steps() -> impl Strategy<Value = Vec<(Step, bool)>> {
    let file = || 0..FILES.len();
    let step = prop_oneof![
        6 => (file(), 0..CONTENTS.len()).prop_map(|(file, content)| Step::Write(file, content)),
        2 => file().prop_map(Step::Delete),
        1 => file().prop_map(Step::DeleteFolder),
        1 => file().prop_map(Step::Link),
        2 => Just(Step::Approve),
    ];
    prop::collection::vec((step, prop::bool::weighted(0.7)), 16)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, max_shrink_iters: 30, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn the_cached_state_equals_a_fresh_one_after_any_edits(steps in steps()) {
        let root = tempfile::tempdir().unwrap();
        let path = |name: &str| root.path().join(name);
        ["repo/.git", "repo/sub"].iter().for_each(|folder| fs::create_dir_all(path(folder)).unwrap());
        let context = Context::new([("HOME".into(), path("home").into())].into(), &path("repo/sub")).unwrap();
        let mut gate = Gate::new(context.clone());
        for (step, settles) in steps {
            let ready = |file: usize| fs::create_dir_all(path(FILES[file]).parent().unwrap()).map(|()| path(FILES[file]));
            _ = match step {
                Step::Write(file, content) => ready(file).and_then(|file| fs::write(file, CONTENTS[content])),
                Step::Delete(file) => fs::remove_file(path(FILES[file])),
                Step::DeleteFolder(file) if FILES[file].matches("/.").count() == 1 && FILES[file].ends_with("/mcp.json") => {
                    fs::remove_dir_all(path(FILES[file]).parent().unwrap())
                }
                Step::DeleteFolder(_) => Ok(()),
                Step::Link(file) => ready(file).and_then(|file| symlink(path(FILES[10]), file)),
                Step::Approve => {
                    let state = gate.state();
                    state.servers().iter().for_each(|server| _ = gate.approve(state.preview(server)));
                    Ok(())
                }
            };
            prop_assert_eq!(gate.watched_state(), Gate::new(context.clone()).state());
            // A file that was just written is never trusted, so let time pass to put the cache to use.
            if settles {
                sleep(Duration::from_millis(25));
                let state = gate.state();
                prop_assert!((0..20).all(|_| Arc::ptr_eq(&state, &gate.watched_state())));
            }
        }
    }
}
