//! Reading a file's text within the limit.

use std::{
    fs::File,
    io::{self, Read},
};

/// The largest config file that is read.
pub const MAX_FILE_BYTES: u64 = 16 * 1024 * 1024;

const LARGE_FILE_BYTES: usize = 128 * 1024;
/// glibc gives a freed block of over 32 MiB back to the system, and may keep a smaller one for the life of the
/// process. Only the pages that are written take memory.
const LARGE_FILE_CAPACITY: usize = 33 * 1024 * 1024;

pub(crate) fn read(file: &File) -> io::Result<String> {
    let size = file.metadata()?.len();
    if size > MAX_FILE_BYTES {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    let mut text = String::with_capacity(match size as usize {
        size @ ..LARGE_FILE_BYTES => size + 1,
        _ => LARGE_FILE_CAPACITY,
    });
    // The file can grow after its size was taken, so the read has a limit too.
    let length = file.take(MAX_FILE_BYTES + 1).read_to_string(&mut text)?;
    if length as u64 > MAX_FILE_BYTES {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    Ok(text)
}
