//! The one way to the file system, which records each path that it tried.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    path::{Path, PathBuf},
};

use mcpgate_os::{Ownership, Stamp, read_link};
use mcpgate_text::Digest;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use crate::{
    digests,
    error::{ReadCause, ReadError},
    extracts::{self, Extract},
    members::{Member, parse_members},
    saves::{Content, Saves, StillBeingWritten},
    syntax::{BOM, parse_settings},
    text_file,
};

/// Each path that a [`Reader`] tried, absent ones too, and what was there.
#[derive(Debug, Default)]
pub struct Inputs {
    stamps: BTreeMap<PathBuf, Stamp>,
    /// Where each path that was resolved led.
    resolved: BTreeMap<PathBuf, Option<PathBuf>>,
    /// The target of each path that was asked about as a symlink, or `None` if it was none.
    links: BTreeMap<PathBuf, Option<PathBuf>>,
    /// Who could change each path of which that was asked.
    owned: BTreeMap<PathBuf, Option<Ownership>>,
    /// The files that were changed so lately that their stamps could miss another change.
    unsettled: BTreeSet<PathBuf>,
    passing_fault: Option<ReadError>,
}

impl Inputs {
    /// Every path that was tried.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.stamps
            .keys()
            .chain(self.resolved.keys())
            .chain(self.links.keys())
            .chain(self.owned.keys())
            .map(PathBuf::as_path)
    }

    /// A file that could not be read for a reason that passes by itself, such as too many open files.
    pub fn passing_fault(&self) -> Option<&ReadError> {
        self.passing_fault.as_ref()
    }

    /// Whether reading again is sure to give the same result.
    pub fn unchanged(&self) -> bool {
        self.unchanged_where(|_| true)
    }

    /// The same, whatever has been written to `file`.
    pub fn unchanged_apart_from(&self, file: &Path) -> bool {
        self.unchanged_where(|path| path.as_os_str() != file)
    }

    fn unchanged_where(&self, counts: impl Fn(&Path) -> bool) -> bool {
        !self.unsettled.iter().any(|path| counts(path))
            && self.passing_fault.is_none()
            && self
                .stamps
                .iter()
                .all(|(path, stamp)| Stamp::of(path) == *stamp || !counts(path))
            && self
                .resolved
                .iter()
                .all(|(path, real)| path.canonicalize().ok() == *real)
            && self
                .links
                .iter()
                .all(|(path, target)| read_link(path).is_ok_and(|now| now == *target))
            && self
                .owned
                .iter()
                .all(|(path, ownership)| Ownership::of(path) == *ownership)
    }

    /// A reader that adds to this record.
    pub fn reopen(self) -> Reader {
        Reader {
            inputs: self,
            saves: None,
        }
    }
}

/// Reads files, and keeps the record under which the result may be cached.
#[derive(Debug, Default)]
pub struct Reader {
    inputs: Inputs,
    /// `None` if files are taken as they are, with no wait for a save.
    saves: Option<Saves>,
}

impl Reader {
    /// A reader for one look at files that it has not seen before, which waits for each that has only just changed.
    pub fn waiting() -> Self {
        Self {
            inputs: Inputs::default(),
            saves: Some(Saves::default()),
        }
    }

    /// Runs `read` with a reader that waits for each file that is being saved. It may run twice.
    pub fn after_saves<T>(saves: &mut Saves, mut read: impl FnMut(&mut Self) -> T) -> (T, Inputs) {
        let mut may_miss_a_file = saves.is_first_reading();
        loop {
            let mut reader = Self {
                inputs: Inputs::default(),
                saves: Some(std::mem::take(saves)),
            };
            let result = read(&mut reader);
            *saves = reader.saves.unwrap_or_default();
            let stamps = reader.inputs.stamps.iter();
            let absent = stamps
                .filter(|(_, stamp)| stamp.is_absent())
                .map(|(path, _)| path.as_path());
            let has_missed_one = may_miss_a_file && saves.any_turns_up(absent);
            saves.end_reading();
            if !has_missed_one {
                return (result, reader.inputs);
            }
            may_miss_a_file = false;
        }
    }

    /// What `read` gives for the file, or `None` if it is absent. `content` says whether that is all of it.
    fn read_whole<T>(
        &mut self,
        path: &Path,
        read: impl Fn() -> io::Result<T>,
        content: impl Fn(&T) -> Content,
    ) -> io::Result<Option<T>> {
        if !self.exists(path) {
            return Ok(None);
        }
        let read_and_judge = || match read() {
            Ok(value) => {
                let content = content(&value);
                (Ok(Some(value)), content)
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => (Ok(None), Content::CutOff),
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                (Err(error), Content::CutOff)
            }
            Err(error) => (Err(error), Content::Unreadable),
        };
        let waited = match &mut self.saves {
            Some(saves) => saves.whole(path, read_and_judge),
            None => Ok(read().map(Some)),
        };
        let error = match waited {
            Ok(Err(error)) if mcpgate_os::is_passing(&error) => error,
            Ok(result) => return result,
            Err(StillBeingWritten) => io::Error::other("it is still being written"),
        };
        self.inputs.passing_fault = Some(ReadError::new(path, &error));
        Err(error)
    }

    /// Every read stamps first, so an edit made while reading shows as a change.
    fn stamp(&mut self, path: &Path) -> Stamp {
        if let Some(stamp) = self.inputs.stamps.get(path) {
            return *stamp;
        }
        let stamp = match &mut self.saves {
            Some(saves) => saves.stamp(path),
            None => Stamp::of(path),
        };
        if stamp.is_unsettled() {
            self.inputs.unsettled.insert(path.into());
        }
        self.inputs.stamps.insert(path.into(), stamp);
        stamp
    }

    /// Whether anything is at `path`.
    pub fn exists(&mut self, path: &Path) -> bool {
        !self.stamp(path).is_absent()
    }

    /// Whether `path` is a folder.
    pub fn is_folder(&mut self, path: &Path) -> bool {
        self.stamp(path) == Stamp::Folder
    }

    /// Who may change `path` itself, if it can be reached. A new owner or mode counts as a change.
    pub fn ownership(&mut self, path: &Path) -> Option<Ownership> {
        let known = self.inputs.owned.entry(path.into());
        *known.or_insert_with(|| Ownership::of(path))
    }

    /// Where `path` leads, through symlinks.
    pub fn canonical(&mut self, path: &Path) -> Option<&Path> {
        self.inputs
            .resolved
            .entry(path.into())
            .or_insert_with(|| {
                let Some(saves) = &mut self.saves else {
                    return path.canonicalize().ok();
                };
                let real = path.canonicalize().ok();
                let is_there = !saves.stamp(path).is_absent();
                real.or_else(|| is_there.then(|| path.canonicalize().ok())?)
            })
            .as_deref()
    }

    /// The target of the symlink at `path`, or `None` if something else or nothing is there. An error is not recorded.
    pub fn link(&mut self, path: &Path) -> io::Result<Option<PathBuf>> {
        if let Some(target) = self.inputs.links.get(path) {
            return Ok(target.clone());
        }
        let target = read_link(path)?;
        self.inputs.links.insert(path.into(), target.clone());
        Ok(target)
    }

    /// Whether any of `candidates` can be run.
    ///
    /// If one can, only that one is recorded, since no change to the others could alter the answer.
    pub fn any_executable(&mut self, candidates: &[PathBuf]) -> bool {
        let found = candidates
            .iter()
            .find(|path| mcpgate_os::is_executable(path));
        // Each path is tested again after it is stamped, so that a change in between is noticed.
        for path in found.into_iter().chain(candidates) {
            if self.exists(path) && mcpgate_os::is_executable(path) {
                return true;
            }
        }
        false
    }

    /// The text of a regular file of at most [`MAX_FILE_BYTES`](crate::MAX_FILE_BYTES), or `None` if it is absent.
    pub fn text(&mut self, path: &Path) -> Result<Option<String>, ReadError> {
        let read = || text_file::read(&mcpgate_os::open_regular(path)?);
        let text = self.read_whole(path, read, |text| content_of(path, text));
        text.map_err(|error| read_error(path, error))
    }

    /// The chosen members of a file in which a client keeps much else, as [`parse_members`] gives them.
    ///
    /// Only a member whose key speaks of servers or of MCP can be chosen, at the top or in a project's block
    /// under `blocks_key`. Those stay in memory, so the file is not read again until it changes.
    pub fn server_settings(
        &mut self,
        path: &Path,
        blocks_key: Option<&'static str>,
        choose: impl Fn(&[String]) -> Member,
    ) -> Result<Map<String, Value>, ReadError> {
        let content = |extract: &Extract| match extract {
            Extract::Members(_) => Content::Whole,
            Extract::Text(text) => content_of(path, text),
        };
        let extract = self.read_whole(path, || extracts::of_file(path, blocks_key), content);
        match extract.map_err(|error| read_error(path, error))? {
            None => Ok(Map::new()),
            Some(Extract::Text(text)) => parse_settings(path, &text),
            Some(Extract::Members(members)) => {
                parse_members(path, &members, &choose).or_else(|_| {
                    // A fault is reported with its place in the file.
                    parse_members(path, &self.text(path)?.unwrap_or_default(), &choose)
                })
            }
        }
    }

    /// The digest of a regular file of at most 1 GiB, or `None` if it is absent.
    pub fn digest(&mut self, path: &Path) -> io::Result<Option<Digest>> {
        self.read_whole(
            path,
            || digests::of_file(path),
            |digest| Content::Pinned(*digest),
        )
    }

    /// The record of all that was tried.
    pub fn finish(self) -> Inputs {
        self.inputs
    }
}

/// No first part of a JSON object is one too, so text that parses as one is whole.
fn content_of(path: &Path, text: &str) -> Content {
    let json = text.trim_start_matches(BOM).trim_start();
    let is_named_json = path
        .extension()
        .is_some_and(|it| it == "json" || it == "jsonc");
    let is_object = || {
        serde_json::from_str::<IgnoredAny>(json).is_ok()
            || (is_named_json
                && json.trim_end().ends_with('}')
                && parse_settings(path, text).is_ok())
    };
    if json.starts_with('{') && is_object() {
        Content::Whole
    } else if json.starts_with('{') && is_named_json && !json.trim_end().ends_with('}') {
        Content::CutOff
    } else {
        Content::Text(Digest::of(text))
    }
}

fn read_error(path: &Path, error: io::Error) -> ReadError {
    let cause = if error.kind() == io::ErrorKind::FileTooLarge {
        ReadCause::TooLarge
    } else {
        error.into()
    };
    ReadError::with_cause(path, cause)
}
