//! Which paths git tracks, read from the index itself. Running git would obey the clone's config.

use std::{
    ffi::CStr,
    fs,
    ops::Range,
    path::{Path, PathBuf},
};

/// An entry starts with ten 32-bit numbers.
const STAT_BYTES: usize = 40;
const EXTENDED_FLAG: u16 = 0x4000;
const SHA1_BYTES: usize = 20;
const SHA256_BYTES: usize = 32;
/// Linux's `PATH_MAX`. In version 4 a short entry repeats the path before it, so longer ones could fill the memory.
const MAX_PATH_BYTES: usize = 4096;

/// The paths in a repository's index, in lower case, since some file systems ignore case.
pub(crate) struct TrackedPaths {
    repository: PathBuf,
    paths: PathList,
}

/// Many paths in one allocation.
#[derive(Default)]
struct PathList {
    bytes: Vec<u8>,
    places: Vec<Range<usize>>,
}

impl PathList {
    fn push(&mut self, path: &[u8]) {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(path);
        self.places.push(start..self.bytes.len());
    }

    /// The index is in order but for case, which this kind of sort makes use of.
    fn sort_in_lower_case(&mut self) {
        self.bytes.make_ascii_lowercase();
        self.places.sort_by_key(|place| &self.bytes[place.clone()]);
    }

    /// The first of the sorted paths that is not less than `key`.
    fn first_from(&self, key: &[u8]) -> Option<&[u8]> {
        let path_at = |place: &Range<usize>| &self.bytes[place.clone()];
        let first = self.places.partition_point(|place| path_at(place) < key);
        self.places.get(first).map(path_at)
    }
}

/// The folder that holds the index. In a linked worktree `.git` is a file that names it.
fn git_folder(repository: &Path) -> Option<PathBuf> {
    let dot_git = repository.join(".git");
    if dot_git.is_dir() {
        return Some(dot_git);
    }
    let text = mcpgate_config::Reader::default().text(&dot_git).ok()??;
    Some(repository.join(text.strip_prefix("gitdir:")?.trim()))
}

fn take<'a>(bytes: &mut &'a [u8], count: usize) -> Option<&'a [u8]> {
    bytes.split_off(..count)
}

fn take_u32(bytes: &mut &[u8]) -> Option<u32> {
    Some(u32::from_be_bytes(take(bytes, 4)?.try_into().ok()?))
}

/// The variable-length number of gitformat-pack(5), "offset encoding".
fn take_offset(bytes: &mut &[u8]) -> Option<usize> {
    let mut number: usize = 0;
    loop {
        let byte = *bytes.split_off_first()?;
        number = number
            .checked_mul(128)?
            .checked_add(usize::from(byte & 0x7f))?;
        if byte & 0x80 == 0 {
            return Some(number);
        }
        number = number.checked_add(1)?;
    }
}

/// The paths of an index in gitformat-index(5), unless it is damaged or keeps some in another file.
fn parse(mut bytes: &[u8], hash_bytes: usize) -> Option<PathList> {
    if take(&mut bytes, 4)? != b"DIRC" {
        return None;
    }
    let version = take_u32(&mut bytes).filter(|version| (2..=4).contains(version))?;
    let mut paths = PathList::default();
    let mut path = Vec::new();
    for _ in 0..take_u32(&mut bytes)? {
        let length_before = bytes.len();
        take(&mut bytes, STAT_BYTES + hash_bytes)?;
        let flags = u16::from_be_bytes(take(&mut bytes, 2)?.try_into().ok()?);
        if flags & EXTENDED_FLAG != 0 {
            take(&mut bytes, 2)?;
        }
        // Version 4 says how much of the previous path to drop. The others give the whole path.
        let dropped = if version == 4 {
            take_offset(&mut bytes)?
        } else {
            path.len()
        };
        path.truncate(path.len().checked_sub(dropped)?);
        let length = CStr::from_bytes_until_nul(bytes).ok()?.count_bytes();
        path.extend_from_slice(take(&mut bytes, length)?);
        let padding = if version == 4 {
            1
        } else {
            8 - (length_before - bytes.len()) % 8
        };
        take(&mut bytes, padding)?;
        if path.len() > MAX_PATH_BYTES || usize::from(flags & 0xfff) != path.len().min(0xfff) {
            return None;
        }
        paths.push(&path);
    }
    while bytes.len() > hash_bytes {
        let is_split_index = take(&mut bytes, 4)? == b"link";
        let length = take_u32(&mut bytes)?;
        take(&mut bytes, length as usize).filter(|_| !is_split_index)?;
    }
    (bytes.len() == hash_bytes).then_some(paths)
}

/// A checkout writes its files first and the index last, and holds a lock in between.
pub(super) fn is_index_locked(repository: &Path) -> bool {
    git_folder(repository).is_some_and(|folder| folder.join("index.lock").exists())
}

impl TrackedPaths {
    /// The tracked paths of `repository`, or `None` if they cannot be known.
    pub(crate) fn read(repository: &Path) -> Option<Self> {
        let index = git_folder(repository)?.join("index");
        let mut paths = if index.is_file() {
            let bytes = fs::read(index).ok()?;
            parse(&bytes, SHA1_BYTES).or_else(|| parse(&bytes, SHA256_BYTES))?
        } else {
            // Nothing was ever added.
            PathList::default()
        };
        paths.sort_in_lower_case();
        Some(Self {
            repository: repository.into(),
            paths,
        })
    }

    fn key(&self, path: &Path) -> Option<Vec<u8>> {
        let inside = path.strip_prefix(&self.repository).ok()?;
        Some(inside.as_os_str().as_encoded_bytes().to_ascii_lowercase())
    }

    /// Whether git tracks `path`, something below it, or a submodule or symlink above it.
    pub(crate) fn covers(&self, path: &Path) -> bool {
        let Some(mut prefix) = self.key(path) else {
            return true;
        };
        prefix.push(b'/');
        let has_below = self
            .paths
            .first_from(&prefix)
            .is_some_and(|tracked| tracked.starts_with(&prefix));
        let mut itself_and_above = path.ancestors().filter_map(|part| self.key(part));
        has_below || itself_and_above.any(|key| self.paths.first_from(&key) == Some(&key[..]))
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn git(folder: &Path, args: &[&str]) {
        let mut git = Command::new("git");
        git.env_clear().env("PATH", "/usr/local/bin:/usr/bin:/bin");
        git.env("HOME", folder).env("GIT_CONFIG_NOSYSTEM", "1");
        let output = git.current_dir(folder).args(args).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }

    fn repository(object_format: &str) -> tempfile::TempDir {
        let root = tempfile::tempdir().unwrap();
        git(root.path(), &["init", object_format]);
        for file in ["a/b/one", "a/b/two", "a-b", "later"] {
            fs::create_dir_all(root.path().join(file).parent().unwrap()).unwrap();
            fs::write(root.path().join(file), "").unwrap();
        }
        git(root.path(), &["add", "a", "a-b"]);
        git(root.path(), &["add", "--intent-to-add", "later"]);
        root
    }

    #[test]
    fn every_index_format_gives_the_paths_that_git_added() {
        for object_format in ["--object-format=sha1", "--object-format=sha256"] {
            let root = repository(object_format);
            for version in ["2", "3", "4"] {
                git(root.path(), &["update-index", "--index-version", version]);
                let tracked = TrackedPaths::read(root.path()).unwrap();
                let covers = |path| tracked.covers(&root.path().join(path));
                assert!(
                    ["a", "A/b/TWO", "a-b", "a-b/inside", "later"]
                        .into_iter()
                        .all(covers)
                );
                assert!(!["a/c", "a/b/on", "b"].into_iter().any(covers));
            }
        }
    }

    #[test]
    fn a_split_index_is_not_guessed_at() {
        let root = repository("--object-format=sha1");
        git(root.path(), &["update-index", "--split-index"]);
        assert!(TrackedPaths::read(root.path()).is_none());
    }

    #[test]
    fn an_index_with_a_path_that_no_file_can_have_is_not_used() {
        let index_with_path_of = |length| {
            let entry = [&[0; STAT_BYTES + SHA1_BYTES][..], &[0x0f, 0xff, 0]].concat();
            let header = b"DIRC\0\0\0\x04\0\0\0\x01";
            [
                header,
                &entry[..],
                &vec![b'a'; length],
                &[0; 1 + SHA1_BYTES],
            ]
            .concat()
        };
        assert!(parse(&index_with_path_of(4096), SHA1_BYTES).is_some());
        assert!(parse(&index_with_path_of(4097), SHA1_BYTES).is_none());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn a_damaged_index_gives_no_more_paths_than_it_has_room_for(
            version in 2..=4_u8,
            count in 0..4_u8,
            body in prop::collection::vec(prop_oneof![Just(0), any::<u8>()], 0..300),
        ) {
            let index = [b"DIRC", &[0, 0, 0, version, 0, 0, 0, count][..], &body].concat();
            let paths = parse(&index, SHA1_BYTES).unwrap_or_default();
            prop_assert!(paths.places.len() * (STAT_BYTES + SHA1_BYTES) <= body.len());
        }
    }
}
