//! An empty user database. The C library's own may ask a daemon over a socket, and names the real home.

use std::ffi::{c_int, c_void};

const ENOENT: c_int = 2;

/// Takes the place of getpwuid_r(3) when a target is linked. It uses none of its arguments.
#[unsafe(no_mangle)]
extern "C" fn getpwuid_r(
    _user: u32,
    _entry: *mut c_void,
    _buffer: *mut c_void,
    _length: usize,
    _found: *mut c_void,
) -> c_int {
    ENOENT
}
