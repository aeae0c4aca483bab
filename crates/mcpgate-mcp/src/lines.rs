//! Reading a stream as lines of bounded length.

use tokio::io::{AsyncRead, AsyncReadExt};

use crate::{
    bad_frame::{BadFrame, FrameFault, SEARCHED_BYTES},
    frame::MAX_FRAME_BYTES,
};

const CHUNK: usize = 64 * 1024;
/// An overlong line is cut down to its two ends, in which its id is searched for.
const BOTH_ENDS: usize = 2 * SEARCHED_BYTES;

/// Splits a stream into lines. One read can give many, which the caller handles as a batch.
pub struct Lines<R> {
    stream: R,
    buffer: Vec<u8>,
    /// Where the next line starts.
    start: usize,
    /// Up to where that line is known to have no line feed.
    searched: usize,
    overlong: bool,
}

impl<R: AsyncRead + Unpin> Lines<R> {
    /// Lines from `stream`.
    pub fn new(stream: R) -> Self {
        Self {
            stream,
            buffer: Vec::new(),
            start: 0,
            searched: 0,
            overlong: false,
        }
    }

    /// Reads more, and says whether there may be more lines. It is safe to cancel.
    pub async fn fill(&mut self) -> bool {
        self.buffer.drain(..self.start);
        self.searched -= self.start;
        self.start = 0;
        if self.searched > MAX_FRAME_BYTES || (self.overlong && self.searched > BOTH_ENDS) {
            self.buffer
                .drain(SEARCHED_BYTES..self.searched - SEARCHED_BYTES);
            self.searched = BOTH_ENDS;
            self.overlong = true;
        }
        if self.buffer.len() <= BOTH_ENDS && self.buffer.capacity() > 64 * CHUNK {
            self.buffer.shrink_to(CHUNK);
        }
        self.buffer.reserve(CHUNK);
        match self.stream.read_buf(&mut self.buffer).await {
            Ok(1..) => true,
            _ if self.buffer.is_empty() => false,
            // The last line counts without its line feed.
            _ => {
                self.buffer.push(b'\n');
                true
            }
        }
    }

    /// How much was read that [`take`](Self::take) has not looked at.
    pub(crate) fn unsearched_bytes(&self) -> usize {
        self.buffer.len() - self.searched
    }

    /// The next whole line that is not blank, if one was read.
    pub fn take(&mut self) -> Option<Result<&[u8], BadFrame>> {
        loop {
            let found = memchr::memchr2(b'\n', b'\r', &self.buffer[self.searched..]);
            let Some(end) = found.map(|length| self.searched + length) else {
                self.searched = self.buffer.len();
                return None;
            };
            self.searched = end + 1;
            // JSON allows a bare carriage return as a blank, but some readers end a line at it.
            if self.buffer[end] == b'\r' {
                self.buffer[end] = b'\t';
                continue;
            }
            let range = self.start..end;
            self.start = end + 1;
            let line = &self.buffer[range.clone()];
            if std::mem::take(&mut self.overlong) || line.len() > MAX_FRAME_BYTES {
                return Some(Err(BadFrame::of_unparsed(FrameFault::TooLarge, line)));
            }
            if !line.trim_ascii().is_empty() {
                let line = &self.buffer[range];
                return Some(Ok(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line)));
            }
        }
    }
}
