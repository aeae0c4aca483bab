//! The paths of a commit.

use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Folder,
    File { is_executable: bool },
    Link,
    Submodule,
}

/// One line of a listing.
pub(super) struct Listed<'a> {
    pub(super) path: &'a Path,
    pub(super) kind: Kind,
    pub(super) id: &'a str,
}

/// Git checks out no other path, though a commit can be made to hold one.
fn can_be_checked_out(path: &[u8]) -> bool {
    let mut names = path.split(|byte| *byte == b'/');
    names.all(|name| !matches!(name, b"" | b"." | b"..") && !name.eq_ignore_ascii_case(b".git"))
}

/// `MODE TYPE ID`, a tab and the path.
fn parse_line(line: &[u8]) -> Option<Listed<'_>> {
    let tab = line.iter().position(|byte| *byte == b'\t')?;
    let path = Some(&line[tab + 1..]).filter(|path| can_be_checked_out(path))?;
    let mut fields = str::from_utf8(&line[..tab]).ok()?.split(' ');
    let kind = match fields.next()? {
        "040000" => Kind::Folder,
        "120000" => Kind::Link,
        "160000" => Kind::Submodule,
        mode => Kind::File {
            is_executable: mode == "100755",
        },
    };
    Some(Listed {
        path: mcpgate_os::path_from_bytes(path),
        kind,
        id: fields.nth(1)?,
    })
}

/// The entries in what `git ls-tree -z` printed.
pub(super) fn entries(listing: &[u8]) -> impl Iterator<Item = Listed<'_>> {
    listing.split(|byte| *byte == 0).filter_map(parse_line)
}

#[cfg(test)]
mod tests {
    use std::path::Component;

    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn only_plain_paths_are_listed(
            names in prop::collection::vec(prop::sample::select(&["a", "b\t\n", "", ".", "..", ".GIT"][..]), 1..4),
        ) {
            let listing = format!("100644 blob 12\t{}\0", names.join("/"));
            let listed: Vec<_> = entries(listing.as_bytes()).collect();
            let is_plain = names.iter().all(|name| name.starts_with(['a', 'b']));
            prop_assert_eq!(listed.len(), usize::from(is_plain));
            for entry in listed {
                prop_assert!(entry.path.components().all(|part| matches!(part, Component::Normal(_))));
                prop_assert_eq!(entry.id, "12");
            }
        }
    }
}
