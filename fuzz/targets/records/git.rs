//! Git's index and config.

use mcpgate_gate::Gate;

use crate::{git_config::worktree_in, machine::Machine};

const HASH: [u8; 20] = [0; 20];

/// Whether the gate looks into `target`, which it may pass over only if git tracks nothing there.
fn reviews_build_folder(index: &[u8]) -> bool {
    let machine = Machine::new();
    machine.write(".git/index", index);
    machine.write("target/.claude/settings.json", "{}");
    let workspace = Gate::new(machine.context.clone()).workspace();
    !workspace.folders_below().is_empty()
}

/// An index in version 2 of gitformat-index(5).
fn index_of(paths: &[&[u8]]) -> Vec<u8> {
    let mut index = b"DIRC\0\0\0\x02".to_vec();
    index.extend((paths.len() as u32).to_be_bytes());
    for path in paths {
        let flags = (path.len().min(0xfff) as u16).to_be_bytes();
        let entry = [&[0; 40][..], &HASH, &flags, path].concat();
        index.extend(&entry);
        index.extend(vec![0; 8 - entry.len() % 8]);
    }
    index.extend(HASH);
    index
}

/// What is no index hides nothing.
pub fn check_any_index(index: &[u8]) {
    assert!(reviews_build_folder(index) || index.starts_with(b"DIRC"));
}

/// The folder is reviewed exactly if one of the paths is in it.
pub fn check_index_of_paths(list: &[u8]) {
    let paths = list.split(|byte| *byte == 0);
    let paths: Vec<_> = paths.filter(|path| !path.is_empty()).collect();
    let is_tracked = paths.iter().any(|path| {
        let top = path.split(|byte| *byte == b'/').next();
        top.is_some_and(|top| top.eq_ignore_ascii_case(b"target"))
    });
    assert_eq!(reviews_build_folder(&index_of(&paths)), is_tracked);
}

/// No text hides the setting after it, and a quoted value comes back whole.
pub fn check_config(text: &str) {
    let quoted = text.replace('\\', r"\\").replace('"', r#"\""#);
    let quoted = quoted.replace('\n', r"\n");
    let machine = Machine::new();
    let config = format!("{text}\n\n[core]\nworktree = \"{quoted}\"\n");
    let file = machine.write(".git/config", config);
    assert_eq!(worktree_in(&file).as_deref(), Some(text));
}
