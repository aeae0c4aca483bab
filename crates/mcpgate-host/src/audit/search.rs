//! Reading the audit log newest entry first, between positions that outlast its growth and its rotations.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    path::Path,
};

use mcpgate_gate::Digest;
use mcpgate_os::is_same_file;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    file::{KEPT, rotated},
    read::open_if_present,
};

/// How much is in memory at once. A longer line is no entry of ours, and is skipped.
const WINDOW_BYTES: u64 = 128 * 1024;
const HEAD_BYTES: u64 = 1024;

/// The end of one entry's line.
#[derive(Serialize, Deserialize)]
pub struct Position {
    /// The digest of the file's first bytes. Its name changes at each rotation, and its inode may be used again.
    file: String,
    offset: u64,
}

/// Why a search has no answer.
#[derive(Debug, thiserror::Error)]
pub enum SearchError {
    /// The file of a position is gone.
    #[error("Those entries are no longer kept, since the log has been rotated or removed.")]
    NoLongerKept,
    /// A file cannot be read.
    #[error(transparent)]
    Read(#[from] io::Error),
}

/// A file, and the part of it that is still to be read.
struct Part {
    file: File,
    head: Vec<u8>,
    start: u64,
    end: u64,
}

impl Part {
    fn whole(file: File) -> io::Result<Self> {
        let end = file.metadata()?.len();
        Ok(Self {
            head: read_range(&file, 0, end.min(HEAD_BYTES))?,
            file,
            start: 0,
            end,
        })
    }

    /// Only bytes before `offset` count, because a short file's head still grows.
    fn position(&self, offset: u64) -> Position {
        let head = &self.head[..self.head.len().min(offset as usize)];
        Position {
            file: Digest::of(head).to_string(),
            offset,
        }
    }

    fn holds(&self, position: &Position) -> bool {
        position.offset <= self.end && self.position(position.offset).file == position.file
    }

    /// Takes some whole lines from the end, each with the offset of its own end, oldest first.
    fn take_last_lines(&mut self) -> io::Result<Vec<(u64, Vec<u8>)>> {
        let from = self.end.saturating_sub(WINDOW_BYTES).max(self.start);
        let window = read_range(&self.file, from, self.end)?;
        // The first line may begin before the window. It is left for the next one, unless it fills this one.
        let cut = match memchr::memchr(b'\n', &window) {
            _ if from == self.start => 0,
            Some(at) if at + 1 < window.len() => at + 1,
            _ => {
                self.end = from;
                return Ok(Vec::new());
            }
        };
        self.end = from + cut as u64;
        let mut offset = self.end;
        let mut lines = Vec::new();
        for line in window[cut..].split_inclusive(|byte| *byte == b'\n') {
            offset += line.len() as u64;
            if line.ends_with(b"\n") {
                lines.push((offset, line.to_vec()));
            }
        }
        Ok(lines)
    }
}

fn read_range(mut file: &File, start: u64, end: u64) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; (end - start) as usize];
    file.seek(SeekFrom::Start(start))?;
    file.read_exact(&mut bytes)?;
    Ok(bytes)
}

/// The entries that were in the log when this was opened.
pub struct Search {
    /// Oldest first.
    parts: Vec<Part>,
    /// Lines taken from the last part, oldest first.
    lines: Vec<(u64, Vec<u8>)>,
    /// Where the entry that was given last ends.
    offset: u64,
}

impl Search {
    /// Opens the log at `path` and its rotated files.
    pub fn open(path: &Path) -> io::Result<Self> {
        let mut parts: Vec<Part> = Vec::new();
        // A rotation moves files the way that this loop goes, so it may meet one twice but misses none.
        for age in 0..=KEPT {
            let path = rotated(path, age);
            if !parts.iter().any(|part| is_same_file(&part.file, &path))
                && let Some(file) = open_if_present(&path)?
            {
                parts.insert(0, Part::whole(file)?);
            }
        }
        Ok(Self {
            parts,
            lines: Vec::new(),
            offset: 0,
        })
    }

    fn index_of(&self, position: &Position) -> Result<usize, SearchError> {
        let index = self.parts.iter().position(|part| part.holds(position));
        index.ok_or(SearchError::NoLongerKept)
    }

    /// Leaves the entry at `position` and those older.
    pub fn from(mut self, position: &Position) -> Result<Self, SearchError> {
        let index = self.index_of(position)?;
        self.parts.truncate(index + 1);
        self.parts[index].end = position.offset;
        Ok(self)
    }

    /// Leaves the entries that are newer than the one at `position`.
    pub fn after(mut self, position: &Position) -> Result<Self, SearchError> {
        let index = self.index_of(position)?;
        self.parts[index].start = position.offset;
        self.parts.drain(..index);
        Ok(self)
    }

    /// The newest entry not yet given. A line that a full disk cut is skipped.
    pub fn next_entry(&mut self) -> io::Result<Option<Value>> {
        while let Some(part) = self.parts.last_mut() {
            if let Some((offset, line)) = self.lines.pop() {
                if let Ok(entry) = serde_json::from_slice(&line) {
                    self.offset = offset;
                    return Ok(Some(entry));
                }
            } else if part.start < part.end {
                self.lines = part.take_last_lines()?;
            } else {
                self.parts.pop();
            }
        }
        Ok(None)
    }

    /// Where the entry is that [`next_entry`](Self::next_entry) has just given.
    pub fn position(&self) -> Option<Position> {
        self.parts.last().map(|part| part.position(self.offset))
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    use super::*;

    const WINDOW: usize = WINDOW_BYTES as usize;

    /// Writes files of lines of these lengths, and gives the numbers of the entries that fit a window, newest first.
    fn write_log(path: &Path, files: &[Vec<usize>]) -> Vec<u64> {
        let mut numbers = Vec::new();
        let mut number = 0;
        for (age, lengths) in files.iter().enumerate().rev() {
            let mut text = String::new();
            for &length in lengths {
                number += 1;
                let entry = format!("{{\"number\":{number}}}");
                text += &format!("{entry}{}\n", " ".repeat(length - entry.len() - 1));
                if length < WINDOW {
                    numbers.insert(0, number);
                }
            }
            fs::write(rotated(path, age as u32), text + "{\"cut").unwrap();
        }
        numbers
    }

    fn read_all(mut search: Search) -> (Vec<u64>, Vec<Position>) {
        let next = || {
            let number = search.next_entry().unwrap()?["number"].as_u64();
            Some((number.unwrap(), search.position().unwrap()))
        };
        std::iter::from_fn(next).unzip()
    }

    fn line_length() -> impl Strategy<Value = usize> {
        prop_oneof![
            20..2000usize,
            WINDOW / 2 - 2..WINDOW / 2 + 2,
            WINDOW - 2..WINDOW,
            WINDOW + 1..3 * WINDOW
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 24, ..Default::default() })]

        #[test]
        fn any_position_splits_the_log_with_no_entry_lost_or_repeated(files in vec(vec(line_length(), 0..5), 1..4)) {
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().join("audit.jsonl");
            let expected = write_log(&path, &files);
            let open = || Search::open(&path).unwrap();
            let (numbers, positions) = read_all(open());
            prop_assert_eq!(&numbers, &expected);
            for (index, position) in positions.iter().enumerate() {
                prop_assert_eq!(read_all(open().after(position).unwrap()).0, &expected[..index]);
                prop_assert_eq!(read_all(open().from(position).unwrap()).0, &expected[index..]);
            }
        }
    }
}
