//! One pass over a JSON object that checks its syntax, depth and keys, and finds its members.
//!
//! The scanner says only yes or no. What it turns down is read again by serde_json and `check`, which name the fault.

use std::{borrow::Cow, ops::Range};

use super::{
    check::{Assurance, Keys, MAX_DEPTH, has_duplicate},
    envelope::Envelope,
    token::{literal_end, number_end, string_end},
    value::text,
};

#[derive(Clone, Debug)]
pub(super) struct Member<'a> {
    pub(super) key: Cow<'a, str>,
    pub(super) value: &'a str,
}

/// An object's members, and what is known about every value.
pub(super) struct Members<'a> {
    pub(super) list: Vec<Member<'a>>,
    pub(super) assurance: Assurance,
}

impl<'a> Members<'a> {
    /// Members whose values have had only their syntax checked.
    pub(super) fn unchecked(list: Vec<Member<'a>>) -> Self {
        Self {
            list,
            assurance: Assurance::SyntaxOnly,
        }
    }
}

/// Whether `json` is one object within the depth limit, with no broken or duplicate key.
pub(super) fn is_unambiguous_object(json: &str) -> bool {
    let scan = Scanner::<true>::new(json)
        .whole(|scanner, at| scanner.nested_object(json.as_bytes(), at, 0));
    scan.is_some()
}

/// The members of the object `json`, if it is within the depth limit.
pub(super) fn object(json: &str) -> Option<Members<'_>> {
    let mut members = Vec::with_capacity(6);
    Scanner::<false>::new(json).whole(|scanner, at| scanner.split(at, 0, &mut members))?;
    Some(Members::unchecked(members))
}

/// A message's envelope, and the members of its `params`, which must be an object or `null`.
#[inline(always)]
pub(super) fn message(json: &str, rule: Keys) -> Option<(Envelope<'_>, Members<'_>)> {
    match rule {
        Keys::Unique => Scanner::<true>::new(json).message(),
        Keys::Any => Scanner::<false>::new(json).message(),
    }
}

/// Where a key is, with its quotes.
struct Key {
    span: Range<usize>,
    has_escape: bool,
}

/// Methods take the offset of a value's first byte and the number of containers around it, and give the offset
/// after its last byte. `bytes` is always `json`: as an argument, it stays in registers.
struct Scanner<'a, const UNIQUE_KEYS: bool> {
    json: &'a str,
    /// Where the keys of all open objects are, outermost first.
    open_keys: Vec<Range<usize>>,
    has_line_break: bool,
}

impl<'a, const UNIQUE_KEYS: bool> Scanner<'a, UNIQUE_KEYS> {
    fn new(json: &'a str) -> Self {
        Self {
            json,
            open_keys: Vec::with_capacity(if UNIQUE_KEYS { 16 } else { 0 }),
            has_line_break: false,
        }
    }

    /// Lets `read` take the object that must be the whole text, but for blanks.
    fn whole(&mut self, read: impl FnOnce(&mut Self, usize) -> Option<usize>) -> Option<()> {
        let bytes = self.json.as_bytes();
        let start = self.expect(bytes, 0, b'{')?;
        let end = read(self, start)?;
        (self.skip_blanks(bytes, end) == bytes.len()).then_some(())
    }

    #[inline(always)]
    fn message(mut self) -> Option<(Envelope<'a>, Members<'a>)> {
        let bytes = self.json.as_bytes();
        let mut envelope = Envelope::default();
        let mut params = Vec::new();
        self.whole(|scanner, at| {
            scanner.object(bytes, at, 0, |scanner, key, at| {
                let key = scanner.decode(key)?;
                if key != "params" {
                    let (value, end) = scanner.raw_value(at, 1)?;
                    envelope.add(&key, value);
                    return Some(end);
                }
                params = Vec::with_capacity(4);
                let (at, first) = scanner.next_token(bytes, at)?;
                match first {
                    b'{' => scanner.split(at, 1, &mut params),
                    _ => literal_end(bytes, at, b"null"),
                }
            })
        })?;
        let assurance = if UNIQUE_KEYS && !self.has_line_break {
            Assurance::Unambiguous
        } else {
            Assurance::SyntaxOnly
        };
        Some((
            envelope,
            Members {
                list: params,
                assurance,
            },
        ))
    }

    /// Reads an object, and adds its members to `members`.
    fn split(&mut self, at: usize, depth: usize, members: &mut Vec<Member<'a>>) -> Option<usize> {
        self.object(self.json.as_bytes(), at, depth, |scanner, key, at| {
            let key = scanner.decode(key)?;
            let (value, end) = scanner.raw_value(at, depth + 1)?;
            members.push(Member { key, value });
            Some(end)
        })
    }

    /// Reads a value, and gives its text too.
    #[inline(always)]
    fn raw_value(&mut self, at: usize, depth: usize) -> Option<(&'a str, usize)> {
        let bytes = self.json.as_bytes();
        let (start, _) = self.next_token(bytes, at)?;
        let end = self.value(bytes, start, depth)?;
        Some((self.json.get(start..end)?, end))
    }

    #[inline(always)]
    fn decode(&self, key: Key) -> Option<Cow<'a, str>> {
        if key.has_escape {
            return text(self.json.get(key.span)?);
        }
        let inside = self.json.get(key.span.start + 1..key.span.end - 1)?;
        Some(Cow::Borrowed(inside))
    }

    /// Reads any value, with the blanks before it.
    #[inline(always)]
    fn value(&mut self, bytes: &[u8], at: usize, depth: usize) -> Option<usize> {
        let (at, first) = self.next_token(bytes, at)?;
        if first == b'"' {
            return Some(string_end(bytes, at)?.0);
        }
        if first <= b'9' {
            return number_end(bytes, at);
        }
        match first {
            b'{' => self.nested_object(bytes, at, depth),
            b'[' => self.list(bytes, at, depth),
            b't' => literal_end(bytes, at, b"true"),
            b'f' => literal_end(bytes, at, b"false"),
            _ => literal_end(bytes, at, b"null"),
        }
    }

    fn list(&mut self, bytes: &[u8], at: usize, depth: usize) -> Option<usize> {
        if depth == MAX_DEPTH {
            return None;
        }
        let (mut at, first) = self.next_token(bytes, at + 1)?;
        if first == b']' {
            return Some(at + 1);
        }
        loop {
            let end = self.value(bytes, at, depth + 1)?;
            if let Some(comma) = self.expect(bytes, end, b',') {
                at = comma + 1;
            } else {
                return Some(self.expect(bytes, end, b']')? + 1);
            }
        }
    }

    fn nested_object(&mut self, bytes: &[u8], at: usize, depth: usize) -> Option<usize> {
        self.object(bytes, at, depth, |scanner, _, at| {
            scanner.value(bytes, at, depth + 1)
        })
    }

    /// Reads an object. `read_value` is given each key and the offset after its colon.
    #[inline(always)]
    fn object(
        &mut self,
        bytes: &[u8],
        at: usize,
        depth: usize,
        mut read_value: impl FnMut(&mut Self, Key, usize) -> Option<usize>,
    ) -> Option<usize> {
        if depth == MAX_DEPTH {
            return None;
        }
        let (mut at, first) = self.next_token(bytes, at + 1)?;
        if first == b'}' {
            return Some(at + 1);
        }
        let first_key = self.open_keys.len();
        // Keys that have no escape and differ in their fingerprints need no comparing.
        let mut fingerprints = 0;
        let mut must_compare = false;
        let closing_brace = loop {
            let start = self.expect(bytes, at, b'"')?;
            let (end, has_escape) = string_end(bytes, start)?;
            let span = start..end;
            if UNIQUE_KEYS {
                let fingerprint = fingerprint(bytes, &span);
                must_compare |= has_escape | (fingerprints & fingerprint != 0);
                fingerprints |= fingerprint;
                self.open_keys.push(span.clone());
            }
            let colon = self.expect(bytes, end, b':')?;
            let end = read_value(self, Key { span, has_escape }, colon + 1)?;
            if let Some(comma) = self.expect(bytes, end, b',') {
                at = comma + 1;
            } else {
                break self.expect(bytes, end, b'}')?;
            }
        };
        if must_compare && !self.keys_differ(first_key) {
            return None;
        }
        if UNIQUE_KEYS {
            self.open_keys.truncate(first_key);
        }
        Some(closing_brace + 1)
    }

    /// Whether the open keys from `first_key` on are all valid Unicode, and all differ once decoded.
    #[inline(never)]
    fn keys_differ(&self, first_key: usize) -> bool {
        let spans = &self.open_keys[first_key..];
        let mut keys = Vec::with_capacity(spans.len());
        for span in spans {
            match text(&self.json[span.clone()]) {
                Some(key) => keys.push(key),
                None => return false,
            }
        }
        !has_duplicate(&mut keys)
    }

    /// The offset of the next byte that is not a blank, if it is `wanted`.
    #[inline(always)]
    fn expect(&mut self, bytes: &[u8], at: usize, wanted: u8) -> Option<usize> {
        if *bytes.get(at)? == wanted {
            return Some(at);
        }
        let (at, found) = self.next_token(bytes, at)?;
        (found == wanted).then_some(at)
    }

    /// The next byte that is not a blank, and its offset.
    #[inline(always)]
    fn next_token(&mut self, bytes: &[u8], at: usize) -> Option<(usize, u8)> {
        let byte = *bytes.get(at)?;
        if byte > b' ' {
            return Some((at, byte));
        }
        std::hint::cold_path();
        let at = self.skip_blanks(bytes, at);
        Some((at, *bytes.get(at)?))
    }

    #[inline(always)]
    fn skip_blanks(&mut self, bytes: &[u8], mut at: usize) -> usize {
        loop {
            match bytes.get(at) {
                Some(b' ' | b'\t') => {}
                Some(b'\n' | b'\r') => self.has_line_break = true,
                _ => return at,
            }
            at += 1;
        }
    }
}

/// One bit of 64, chosen by the length and the outer characters of the quoted key at `span`.
#[inline(always)]
fn fingerprint(bytes: &[u8], span: &Range<usize>) -> u64 {
    let first = usize::from(bytes[span.start + 1]);
    let last = usize::from(bytes[span.end - 2]);
    1 << ((first + 2 * last + span.len()) % 64)
}
