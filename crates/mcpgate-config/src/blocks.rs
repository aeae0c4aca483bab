//! The parts of an imported file that can hold servers.

use std::path::Path;

use mcpgate_clients::{EntryRules, any_switches_off};
use mcpgate_files::{Member, ReadError, Reader, is_about_servers};

use crate::{Entry, Fragment, ImportKind, Project};

/// The whole file, or its block for one project.
pub(crate) struct Block<'a> {
    pub(crate) content: &'a Entry,
    pub(crate) rules: &'static EntryRules,
}

/// The keys under which a file can have a block for `project`, in the order in which they win.
fn project_keys(project: Option<&Project>) -> Vec<&str> {
    let mut keys: Vec<_> = project
        .iter()
        .flat_map(|project| [&project.root, &project.repository])
        .filter_map(|folder| folder.to_str())
        .collect();
    keys.dedup();
    keys
}

/// Reads what a client's settings say about servers. Such a file can hold megabytes of other things.
pub(crate) fn read(
    file: &Path,
    kind: ImportKind,
    project: Option<&Project>,
    reader: &mut Reader,
) -> Result<Entry, ReadError> {
    let blocks_key = kind
        .dialect()
        .and_then(|dialect| dialect.project_blocks_key);
    let project_keys = project_keys(project);
    reader.server_settings(file, blocks_key, |keys| match keys {
        [key] if Some(key.as_str()) == blocks_key && !project_keys.is_empty() => Member::Enter,
        [_, folder] if project_keys.contains(&folder.as_str()) => Member::Enter,
        [key] | [_, _, key] if is_about_servers(key) => Member::Keep,
        _ => Member::Skip,
    })
}

/// Any blocks for `project`, then the whole file.
pub(crate) fn of<'a>(
    content: &'a Entry,
    kind: ImportKind,
    project: Option<&Project>,
) -> Vec<Block<'a>> {
    let mut blocks = Vec::new();
    if let Some(dialect) = kind.dialect()
        && let Some(by_project) = dialect.project_blocks_key.and_then(|key| content.get(key))
    {
        for folder in project_keys(project) {
            if let Some(content) = by_project[folder].as_object() {
                let rules = dialect.project_block_entries;
                blocks.push(Block { content, rules });
            }
        }
    }
    let rules = kind.rules();
    blocks.push(Block { content, rules });
    blocks
}

/// Switches off each of `fragments` that one of `blocks` switches off from outside its entry.
pub(crate) fn apply_switches(blocks: &[Block<'_>], fragments: &mut [Fragment]) {
    for fragment in fragments {
        let name = &fragment.name;
        if blocks
            .iter()
            .any(|block| any_switches_off(block.content, name))
        {
            fragment.switch_off();
        }
    }
}
