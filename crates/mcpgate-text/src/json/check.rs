//! Refusing JSON that the grammar allows, but that two readers could take in different ways.

use std::{borrow::Cow, collections::HashSet};

use super::value::text;

/// The deepest nesting that is accepted.
pub const MAX_DEPTH: usize = 128;

/// Up to this many keys, sorting finds a duplicate sooner than hashing does.
const MAX_SORTED_KEYS: usize = 64;

/// Whether two members of one object may share a key.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keys {
    /// No: we decide on this text, and must read it as its receiver will.
    Unique,
    /// Yes: we only relay it.
    Any,
}

/// What the grammar allows and we do not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum StructureError {
    /// It nests past [`MAX_DEPTH`].
    #[error("it is nested deeper than the limit of {MAX_DEPTH}")]
    TooDeep,
    /// An object has a key twice.
    #[error("an object in it has a duplicate key")]
    DuplicateKey,
    /// A key holds a lone surrogate, which readers replace in different ways.
    #[error("a key in it is not valid Unicode")]
    BrokenKey,
}

/// What is known about some JSON text beyond its syntax.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Assurance {
    #[default]
    SyntaxOnly,
    /// It is within the depth limit, has no duplicate key and is on one line. So is every part of it.
    Unambiguous,
}

/// Checks depth and keys, in one pass over JSON whose syntax is known to be valid.
pub fn check(json: &str, rule: Keys) -> Result<(), StructureError> {
    assure(json, rule)?;
    Ok(())
}

/// Like [`check`], and says what the pass has shown.
pub(super) fn assure(json: &str, rule: Keys) -> Result<Assurance, StructureError> {
    let bytes = json.as_bytes();
    if rule == Keys::Any && !could_be_too_deep(bytes) {
        return Ok(Assurance::SyntaxOnly);
    }
    // These are the keys of all open objects, outermost first.
    let mut keys: Vec<Cow<'_, str>> = match rule {
        Keys::Unique => Vec::with_capacity(16),
        Keys::Any => Vec::new(),
    };
    let mut first_key_at_depth = [0_u32; MAX_DEPTH];
    let mut depth = 0;
    let mut last_string = 0..0;
    let mut is_one_line = true;
    let mut at = 0;
    while let Some(byte) = bytes.get(at) {
        match byte {
            b'"' => {
                let closing_quote = string_end(bytes, at + 1);
                last_string = at..closing_quote + 1;
                at = closing_quote;
            }
            b':' if rule == Keys::Unique => {
                let key = json.get(last_string.clone()).and_then(decode_key);
                keys.push(key.ok_or(StructureError::BrokenKey)?);
            }
            b'{' | b'[' => {
                if depth == MAX_DEPTH {
                    return Err(StructureError::TooDeep);
                }
                first_key_at_depth[depth] = keys.len() as u32;
                depth += 1;
            }
            b'}' | b']' if depth > 0 => {
                depth -= 1;
                let first_key = first_key_at_depth[depth] as usize;
                if has_duplicate(&mut keys[first_key..]) {
                    return Err(StructureError::DuplicateKey);
                }
                keys.truncate(first_key);
            }
            // Valid JSON has no raw line break inside a string, so none is skipped.
            b'\n' | b'\r' => is_one_line = false,
            _ => {}
        }
        at += 1;
    }
    if rule == Keys::Unique && is_one_line {
        Ok(Assurance::Unambiguous)
    } else {
        Ok(Assurance::SyntaxOnly)
    }
}

fn could_be_too_deep(bytes: &[u8]) -> bool {
    let mut opening_brackets = memchr::memchr2_iter(b'{', b'[', bytes);
    opening_brackets.nth(MAX_DEPTH).is_some()
}

/// The offset of the quote that closes the string whose content starts at `at`.
fn string_end(bytes: &[u8], mut at: usize) -> usize {
    while let Some(rest) = bytes.get(at..)
        && let Some(found) = memchr::memchr2(b'"', b'\\', rest)
    {
        if rest[found] == b'"' {
            return at + found;
        }
        // The byte after a backslash cannot close the string.
        at += found + 2;
    }
    bytes.len() - 1
}

fn decode_key(quoted: &str) -> Option<Cow<'_, str>> {
    match quoted.get(1..quoted.len().saturating_sub(1)) {
        Some(inside) if !inside.contains('\\') => Some(Cow::Borrowed(inside)),
        _ => text(quoted),
    }
}

pub(super) fn has_duplicate(keys: &mut [Cow<'_, str>]) -> bool {
    if keys.len() > MAX_SORTED_KEYS {
        let mut seen = HashSet::with_capacity(keys.len());
        return !keys.iter().all(|key| seen.insert(key));
    }
    // Any order brings equal keys together, and lengths are the cheapest thing to compare.
    keys.sort_unstable_by(|a, b| a.len().cmp(&b.len()).then_with(|| a.cmp(b)));
    keys.windows(2).any(|pair| pair[0] == pair[1])
}
