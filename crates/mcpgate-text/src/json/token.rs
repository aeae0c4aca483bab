//! Finding where a JSON string, number or literal ends (RFC 8259, sections 3, 6 and 7).
//!
//! Each function takes the offset of a token's first byte. It gives the offset after its last, or `None` if the
//! token is not valid.

const WORD: usize = 8;
const BLOCK: usize = 64;
/// Most strings end within this many words. Only a longer run of plain text repays a search by blocks.
const WORDS_BEFORE_BLOCKS: usize = 8;

/// Whether a string cannot hold `byte` as it is.
#[inline]
fn is_special(byte: u8) -> bool {
    (byte < b' ') | (byte == b'"') | (byte == b'\\')
}

/// The offset of the first special byte in `word`, found by testing all eight as one number.
#[inline]
fn special_in_word(word: [u8; WORD]) -> Option<usize> {
    let each = |byte| u64::from_le_bytes([byte; WORD]);
    let word = u64::from_le_bytes(word);
    // An ASCII byte gains its top bit when a greater one is subtracted. The borrow spoils only later bytes.
    // Flipping bit 1 turns the quote into 0x20, next to the control characters, so one subtraction finds both.
    let control_or_quote = (word ^ each(0x02)).wrapping_sub(each(0x21));
    let backslash = (word ^ each(b'\\')).wrapping_sub(each(0x01));
    let found = (control_or_quote | backslash) & !word & each(0x80);
    (found != 0).then(|| found.trailing_zeros() as usize / 8)
}

/// The offset of the first special byte from `at` on.
#[inline(always)]
pub(super) fn next_special(bytes: &[u8], at: usize) -> Option<usize> {
    let Some(word) = bytes.get(at..at + WORD).and_then(<[u8]>::as_array) else {
        return next_special_far(bytes, at);
    };
    match special_in_word(*word) {
        Some(offset) => Some(at + offset),
        None => next_special_far(bytes, at + WORD),
    }
}

#[inline(never)]
fn next_special_far(bytes: &[u8], mut at: usize) -> Option<usize> {
    loop {
        for _ in 0..WORDS_BEFORE_BLOCKS {
            let rest = bytes.get(at..)?;
            let Some(word) = rest.first_chunk() else {
                return Some(at + rest.iter().position(|byte| is_special(*byte))?);
            };
            if let Some(offset) = special_in_word(*word) {
                return Some(at + offset);
            }
            at += WORD;
        }
        let (blocks, _) = bytes.get(at..)?.as_chunks();
        at += BLOCK * blocks.iter().take_while(|block| is_plain(block)).count();
    }
}

/// It has no early exit, so that the compiler tests the whole block with vector instructions.
#[inline]
fn is_plain(block: &[u8; BLOCK]) -> bool {
    let mut lowest = u8::MAX;
    let mut has_backslash = false;
    for byte in block {
        lowest = lowest.min(byte ^ 0x02);
        has_backslash |= *byte == b'\\';
    }
    // As in `special_in_word`, the flipped bit puts the quote next to the control characters.
    lowest > 0x20 && !has_backslash
}

/// Where a string ends, and whether it has an escape. The grammar allows a lone surrogate.
#[inline(always)]
pub(super) fn string_end(bytes: &[u8], at: usize) -> Option<(usize, bool)> {
    let special = next_special(bytes, at + 1)?;
    if *bytes.get(special)? == b'"' {
        Some((special + 1, false))
    } else {
        Some((escaped_string_end(bytes, special)?, true))
    }
}

#[inline(never)]
fn escaped_string_end(bytes: &[u8], mut special: usize) -> Option<usize> {
    loop {
        let length = match bytes.get(special..)? {
            [b'"', ..] => return Some(special + 1),
            [
                b'\\',
                b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't',
                ..,
            ] => 2,
            [b'\\', b'u', rest @ ..] if rest.get(..4)?.iter().all(u8::is_ascii_hexdigit) => 6,
            _ => return None,
        };
        special = next_special(bytes, special + length)?;
    }
}

/// Where a number ends. Any size is valid, since it stays text.
#[inline(always)]
pub(super) fn number_end(bytes: &[u8], mut at: usize) -> Option<usize> {
    if bytes.get(at) == Some(&b'-') {
        at += 1;
    }
    at = match bytes.get(at)? {
        b'0' => at + 1,
        _ => digits_end(bytes, at)?,
    };
    if bytes.get(at) == Some(&b'.') {
        at = digits_end(bytes, at + 1)?;
    }
    if let Some(b'e' | b'E') = bytes.get(at) {
        let has_sign = matches!(bytes.get(at + 1), Some(b'+' | b'-'));
        at = digits_end(bytes, at + 1 + usize::from(has_sign))?;
    }
    Some(at)
}

#[inline(always)]
fn digits_end(bytes: &[u8], start: usize) -> Option<usize> {
    let mut at = start;
    while bytes.get(at).is_some_and(u8::is_ascii_digit) {
        at += 1;
    }
    (at > start).then_some(at)
}

/// Where `literal` ends.
#[inline(always)]
pub(super) fn literal_end(bytes: &[u8], at: usize, literal: &[u8]) -> Option<usize> {
    let end = at + literal.len();
    (bytes.get(at..end)? == literal).then_some(end)
}
