//! Finding where a JSON string, number or literal ends (RFC 8259, sections 3, 6 and 7).
//!
//! Each function takes the offset of a token's first byte. It gives the offset after its last, or `None` if the
//! token is not valid.

use wide::u8x16;

const STEP: usize = 16;
const STEPS_IN_BLOCK: usize = 4;
/// Most strings end within this many steps. Only a longer run of plain text repays a search by blocks.
const STEPS_BEFORE_BLOCKS: usize = 8;

/// Whether a string cannot hold `byte` as it is.
#[inline]
fn is_special(byte: u8) -> bool {
    (byte < b' ') | (byte == b'"') | (byte == b'\\')
}

/// The same test on all bytes of `step` at once.
#[inline(always)]
fn test_step(step: [u8; STEP]) -> u8x16 {
    let bytes = u8x16::from_array(step);
    // Flipping bit 1 turns the quote into 0x20, next to the control characters, so one comparison finds both.
    let flipped = bytes ^ u8x16::splat(0x02);
    flipped.min(u8x16::splat(0x20)).simd_eq(flipped) | bytes.simd_eq(u8x16::splat(b'\\'))
}

#[inline(always)]
fn special_in_step(step: [u8; STEP]) -> Option<usize> {
    let found = test_step(step).to_bitmask();
    (found != 0).then(|| found.trailing_zeros() as usize)
}

/// The offset of the first special byte from `at` on.
#[inline(always)]
pub(super) fn next_special(bytes: &[u8], at: usize) -> Option<usize> {
    let Some(step) = bytes.get(at..at + STEP).and_then(<[u8]>::as_array) else {
        return next_special_near_end(bytes, at);
    };
    match special_in_step(*step) {
        Some(offset) => Some(at + offset),
        None => next_special_far(bytes, at + STEP),
    }
}

/// For an `at` that has less than a step after it.
#[inline(never)]
fn next_special_near_end(bytes: &[u8], at: usize) -> Option<usize> {
    let rest = bytes.get(at..)?;
    let Some(last_step) = bytes.last_chunk() else {
        return Some(at + rest.iter().position(|byte| is_special(*byte))?);
    };
    let found = test_step(*last_step).to_bitmask() >> (STEP - rest.len());
    (found != 0).then(|| at + found.trailing_zeros() as usize)
}

#[inline(never)]
fn next_special_far(bytes: &[u8], mut at: usize) -> Option<usize> {
    loop {
        let (steps, _) = bytes.get(at..)?.as_chunks();
        for step in steps.iter().take(STEPS_BEFORE_BLOCKS) {
            if let Some(offset) = special_in_step(*step) {
                return Some(at + offset);
            }
            at += STEP;
        }
        let Some(later_steps) = steps.get(STEPS_BEFORE_BLOCKS..) else {
            return next_special_near_end(bytes, at);
        };
        let (blocks, _) = later_steps.as_chunks();
        at += STEP * STEPS_IN_BLOCK * blocks.iter().take_while(|block| is_plain(block)).count();
    }
}

#[inline]
fn is_plain(block: &[[u8; STEP]; STEPS_IN_BLOCK]) -> bool {
    let [first, second, third, fourth] = block.map(test_step);
    (first | second | third | fourth).to_bitmask() == 0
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
