//! JSON-RPC messages: reading one strictly, and writing one.

use std::borrow::Cow;

use mcpgate_text::json::{self, Envelope, Keys, Message, Object};
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use crate::bad_frame::valid_id;
pub use crate::{
    bad_frame::{BadFrame, FrameFault},
    error_object::code,
};

/// The largest frame that is read.
pub const MAX_FRAME_BYTES: usize = 64 * 1024 * 1024;

const MAX_BATCH_ITEMS: usize = 1024;

/// One message. Ids, results and the values of parameters are raw JSON.
#[derive(Debug)]
#[expect(missing_docs, reason = "the fields are JSON-RPC's own")]
pub enum Frame<'a> {
    /// Wants a response.
    Request {
        id: &'a str,
        method: Cow<'a, str>,
        params: Object<'a>,
    },
    /// Wants none.
    Notification {
        method: Cow<'a, str>,
        params: Object<'a>,
    },
    /// A result, or an error object.
    Response {
        id: Option<&'a str>,
        outcome: Result<&'a str, &'a str>,
    },
}

impl<'a> Frame<'a> {
    /// Reads one message.
    ///
    /// With [`Keys::Unique`], [`Object::arguments`] takes checked arguments from its `params` without
    /// reading them again.
    pub fn parse(line: &'a [u8], keys: Keys) -> Result<Self, BadFrame> {
        let text = simdutf8::basic::from_utf8(line)
            .map_err(|_| BadFrame::of_unparsed(FrameFault::NotUtf8, line))?;
        let message = match Message::scan(text, keys) {
            Some(message) => message,
            None => read_in_steps(text, keys)?,
        };
        let envelope = message.envelope();
        let invalid = |fault| BadFrame::of_members(fault, envelope);
        if envelope.jsonrpc != Some("\"2.0\"") {
            return Err(invalid(FrameFault::WrongVersion));
        }
        let Some(method) = envelope.method.and_then(json::text) else {
            return Self::response(envelope).ok_or_else(|| invalid(FrameFault::NoPayload));
        };
        if envelope.has_unsplit_params {
            return Err(invalid(FrameFault::InvalidParams));
        }
        if envelope.id.is_none() {
            let params = message.into_params();
            return Ok(Self::Notification { method, params });
        }
        let id = valid_id(envelope.id).ok_or_else(|| invalid(FrameFault::InvalidId))?;
        let params = message.into_params();
        Ok(Self::Request { id, method, params })
    }

    fn response(envelope: &Envelope<'a>) -> Option<Self> {
        let outcome = match (envelope.error, envelope.result) {
            (Some(error), _) if error != "null" => Err(error),
            // A `null` result counts as an empty one.
            (_, Some("null")) => Ok("{}"),
            (_, result) => Ok(result?),
        };
        let id = envelope.id.filter(|id| *id != "null");
        Some(Self::Response { id, outcome })
    }
}

/// Reads a message that the one-pass scan has turned down, to say what is wrong with it.
#[cold]
fn read_in_steps(text: &str, keys: Keys) -> Result<Message<'_>, BadFrame> {
    let mut message = split(text).map_err(|fault| BadFrame::of_unparsed(fault, text.as_bytes()))?;
    match message.check(keys) {
        Ok(()) => Ok(message),
        Err(error) => Err(BadFrame::of_members(
            FrameFault::Structure(error),
            message.envelope(),
        )),
    }
}

fn split(text: &str) -> Result<Message<'_>, FrameFault> {
    Message::parse(text).map_err(|error| {
        if serde_json::from_str::<IgnoredAny>(text).is_ok() {
            FrameFault::NotAnObject
        } else {
            let detail = error.to_string();
            FrameFault::NotJson { detail }
        }
    })
}

/// The messages of a line that is a batch of at most 1,024 objects.
pub fn batch(line: &[u8]) -> Option<Vec<&[u8]>> {
    if !line.trim_ascii_start().starts_with(b"[") {
        return None;
    }
    let items: Vec<&RawValue> = serde_json::from_slice(line).ok()?;
    let all_are_objects = items.iter().all(|item| item.get().starts_with('{'));
    if items.is_empty() || items.len() > MAX_BATCH_ITEMS || !all_are_objects {
        return None;
    }
    Some(
        items
            .into_iter()
            .map(|item| item.get().as_bytes())
            .collect(),
    )
}

/// Appends a response. `outcome` is the JSON text of its result, or of its error object.
pub fn write_response(out: &mut String, id: &str, outcome: Result<&str, &str>) {
    out.push_str(r#"{"jsonrpc":"2.0","id":"#);
    out.push_str(id);
    match outcome {
        Ok(_) => out.push_str(r#","result":"#),
        Err(_) => out.push_str(r#","error":"#),
    }
    let (Ok(payload) | Err(payload)) = outcome;
    out.push_str(payload);
    out.push_str("}\n");
}

/// Appends a request, or with no id a notification. `params` appends the members of its parameters.
pub fn write_call(
    out: &mut String,
    id: Option<&str>,
    method: &str,
    params: impl FnOnce(&mut String),
) {
    out.push_str(r#"{"jsonrpc":"2.0","#);
    if let Some(id) = id {
        out.push_str(r#""id":"#);
        out.push_str(id);
        out.push(',');
    }
    out.push_str(r#""method":"#);
    json::push_quoted(out, method);
    out.push_str(r#","params":{"#);
    params(out);
    out.push_str("}}\n");
}
