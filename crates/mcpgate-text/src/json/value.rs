//! Reading and writing JSON strings and lists as text.

use std::borrow::Cow;

use super::token::next_special;

/// A JSON string, which is borrowed from its input unless it has an escape.
#[derive(serde::Deserialize)]
pub(super) struct Text<'a>(#[serde(borrow)] pub(super) Cow<'a, str>);

/// The string that `json` holds.
pub fn text(json: &str) -> Option<Cow<'_, str>> {
    if let Some(inside) = json
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'))
        && next_special(json.as_bytes(), 1) == Some(json.len() - 1)
    {
        return Some(Cow::Borrowed(inside));
    }
    let Text(text) = serde_json::from_str(json).ok()?;
    Some(text)
}

/// Appends `text` as a JSON string.
#[inline]
pub fn push_quoted(out: &mut String, text: &str) {
    if next_special(text.as_bytes(), 0).is_some() {
        out.push_str(&serde_json::Value::from(text).to_string());
    } else {
        out.push('"');
        out.push_str(text);
        out.push('"');
    }
}

/// `text` as a JSON string.
pub fn quoted(text: &str) -> String {
    let mut json = String::with_capacity(text.len() + 2);
    push_quoted(&mut json, text);
    json
}

/// A list of raw items.
pub fn list(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut json = String::from("[");
    for item in items {
        if json != "[" {
            json.push(',');
        }
        json.push_str(item.as_ref());
    }
    json + "]"
}

/// Valid JSON on one line. A bare carriage return ends a line for some readers, and could smuggle a frame.
pub fn one_line(json: &str) -> Cow<'_, str> {
    if memchr::memchr2(b'\n', b'\r', json.as_bytes()).is_some() {
        Cow::Owned(json.replace(['\n', '\r'], " "))
    } else {
        Cow::Borrowed(json)
    }
}
