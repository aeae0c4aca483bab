//! Reading the audit log, oldest entry first, and on through rotations.

use std::{
    collections::VecDeque,
    fs::File,
    io::{self, BufRead, BufReader, Seek, SeekFrom},
    path::{Path, PathBuf},
};

use mcpgate_gate::Context;
use mcpgate_os::is_same_file;
use serde_json::Value;

use super::file::{KEPT, log_file, rotated};

const RECENT_BYTES: u64 = 512 * 1024;

pub(super) fn open_if_present(path: &Path) -> io::Result<Option<File>> {
    match mcpgate_os::open_regular(path) {
        Ok(file) => Ok(Some(file)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => {
            let text = format!("cannot read {}: {error}", path.display());
            Err(io::Error::new(error.kind(), text))
        }
    }
}

struct OpenFile {
    reader: BufReader<File>,
    unfinished_line: Vec<u8>,
}

impl OpenFile {
    fn next_line(&mut self) -> io::Result<Option<Vec<u8>>> {
        self.reader.read_until(b'\n', &mut self.unfinished_line)?;
        if self.unfinished_line.ends_with(b"\n") {
            Ok(Some(std::mem::take(&mut self.unfinished_line)))
        } else {
            Ok(None)
        }
    }
}

/// The entries not yet read.
pub struct Tail {
    path: PathBuf,
    /// Oldest first.
    files: VecDeque<OpenFile>,
}

impl Tail {
    /// Starts at the oldest entry that is kept.
    pub fn all(context: &Context) -> io::Result<Self> {
        Self::from_age(context, KEPT)
    }

    /// Starts within the last 512 KiB of each of the two newest files, which is enough to show what happened lately.
    pub fn recent(context: &Context) -> io::Result<Self> {
        let mut tail = Self::from_age(context, 1)?;
        for file in &mut tail.files {
            let length = file.reader.get_ref().metadata()?.len();
            let start = length.saturating_sub(RECENT_BYTES);
            file.reader.seek(SeekFrom::Start(start))?;
        }
        Ok(tail)
    }

    fn from_age(context: &Context, oldest: u32) -> io::Result<Self> {
        let mut tail = Self {
            path: log_file(context),
            files: VecDeque::new(),
        };
        for age in (0..=oldest).rev() {
            tail.open(age)?;
        }
        Ok(tail)
    }

    fn open(&mut self, age: u32) -> io::Result<()> {
        if let Some(file) = open_if_present(&rotated(&self.path, age))? {
            self.files.push_back(OpenFile {
                reader: BufReader::new(file),
                unfinished_line: Vec::new(),
            });
        }
        Ok(())
    }

    /// Hands `each` all that has been written since the last call. A line that a full disk cut is skipped.
    pub fn read(&mut self, mut each: impl FnMut(Value) -> io::Result<()>) -> io::Result<()> {
        let newest = self.files.back();
        if !newest.is_some_and(|file| is_same_file(file.reader.get_ref(), &self.path)) {
            self.open(0)?;
        }
        for file in &mut self.files {
            while let Some(line) = file.next_line()? {
                if let Ok(entry) = serde_json::from_slice(&line) {
                    each(entry)?;
                }
            }
        }
        // Two files stay open, because a gateway may write to one for a moment after it was rotated.
        self.files.drain(..self.files.len().saturating_sub(2));
        Ok(())
    }
}
