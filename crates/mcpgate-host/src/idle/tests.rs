use std::fs;

use mcpgate_gate::Environment;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::*;

/// A home, which is also the session's folder, whose state file calls for a pause of two seconds.
struct Home {
    folder: TempDir,
    context: Context,
}

impl Home {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let environment = Environment::from([("HOME".into(), folder.path().into())]);
        let context = Context::new(environment, folder.path()).unwrap();
        let context = context.with_admin_file(Path::new("administrator.toml"));
        let context = context.with_client(StateFile::WRITER);
        let home = Self { folder, context };
        home.write_state(json!({}));
        home
    }

    fn write_state(&self, mut state: Value) {
        state["history"] = "x".repeat(1 << 20).into();
        let file = StateFile::of(self.context.locations());
        fs::write(file.path(), state.to_string()).unwrap();
    }

    fn follower(&self) -> StateFileFollower {
        let follower = StateFileFollower::start(&self.context, self.folder.path());
        follower.unwrap().unwrap()
    }

    fn signals(&self) -> u64 {
        Stamp::of(&self.folder.path().join(SIGNAL_FILE)).size()
    }

    fn settled_gate(&self) -> Gate {
        let mut gate = Gate::new(self.context.clone());
        while gate.cached_state().is_none() {
            gate.state();
        }
        gate
    }
}

#[test]
fn only_a_change_of_the_servers_is_signalled_and_only_after_the_pause() {
    let home = Home::new();
    let mut follower = home.follower();
    let mut now = Instant::now();
    follower.check(now);
    let project = |block| json!({"projects": {"/a": block}});
    for (state, signals) in [
        (json!({"numStartups": 2}), 0),
        (project(json!({"lastCost": 1})), 0),
        (json!({"mcpServers": {"a": {"command": "a"}}}), 1),
        (project(json!({"mcpServers": {"a": {"command": "a"}}})), 1),
        (project(json!({"disabledMcpServers": ["a"]})), 1),
        (project(json!({"disabledMcpjsonServers": ["a"]})), 1),
    ] {
        let before = home.signals();
        home.write_state(state.clone());
        follower.check(now + Duration::from_secs(1));
        assert_eq!(home.signals(), before, "{state}");
        now += LONGEST_PAUSE;
        follower.check(now);
        assert_eq!(home.signals(), before + signals, "{state}");
    }
}

#[test]
fn an_edit_before_the_first_reading_is_signalled() {
    let home = Home::new();
    let mut follower = home.follower();
    home.write_state(json!({"mcpServers": {}}));
    follower.check(Instant::now());
    assert_eq!(home.signals(), 1);
}

#[test]
fn in_a_session_the_state_is_kept_until_the_signal() {
    let home = Home::new();
    let mut follower = home.follower();
    let mut check = IdleCheck::new(&home.context, Some(home.folder.path()));
    let gate = home.settled_gate();
    home.write_state(json!({"mcpServers": {}}));
    check.last_full_check -= LONGEST_PAUSE;
    assert!(check.kept_state(&gate).is_some());
    follower.check(Instant::now());
    assert!(check.kept_state(&gate).is_none());
}

#[test]
fn outside_a_session_the_state_is_kept_for_the_pause_unless_another_file_changes() {
    let home = Home::new();
    let mut check = IdleCheck::new(&home.context, None);
    let gate = home.settled_gate();
    home.write_state(json!({"numStartups": 2}));
    check.last_full_check -= LONGEST_PAUSE;
    assert!(check.kept_state(&gate).is_none());

    // The pause cannot end while the test runs.
    check.last_full_check += Duration::from_secs(3600);
    assert!(check.kept_state(&gate).is_some());
    fs::write(home.folder.path().join(".mcp.json"), "{}").unwrap();
    fs::create_dir(home.folder.path().join(".git")).unwrap();
    assert!(check.kept_state(&gate).is_none());
}

#[test]
fn a_ban_waits_for_no_signal() {
    let home = Home::new();
    let _follower = home.follower();
    let mut check = IdleCheck::new(&home.context, Some(home.folder.path()));
    let gate = home.settled_gate();
    home.write_state(json!({"numStartups": 2}));
    assert!(check.kept_state(&gate).is_some());
    fs::write(home.context.admin_file(), "banned = ['node']").unwrap();
    assert!(check.kept_state(&gate).is_none());
}
