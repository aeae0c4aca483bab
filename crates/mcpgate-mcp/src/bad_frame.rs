//! A line that is not a message that we accept, and what can still be told about it.

use mcpgate_text::json::{Envelope, Object, StructureError};

use crate::error_object::code;

/// How much of each end of a line is searched for its id.
pub(crate) const SEARCHED_BYTES: usize = 512;

/// What is wrong with a line.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FrameFault {
    /// It is longer than the largest frame.
    #[error("it is larger than the limit of 64 MiB")]
    TooLarge,
    /// Its bytes are not text.
    #[error("it is not UTF-8")]
    NotUtf8,
    /// Its syntax is wrong.
    #[error("it is not JSON: {detail}")]
    NotJson {
        /// What the parser found, and where.
        detail: String,
    },
    /// It is some other JSON value.
    #[error("it is not one JSON object")]
    NotAnObject,
    /// Its depth or its keys are refused.
    #[error(transparent)]
    Structure(StructureError),
    /// It does not name JSON-RPC 2.0.
    #[error("`jsonrpc` must be \"2.0\"")]
    WrongVersion,
    /// Its parameters are not an object.
    #[error("`params` must be an object")]
    InvalidParams,
    /// Its id has the wrong type.
    #[error("`id` must be a string or a number")]
    InvalidId,
    /// It is neither a call nor a response.
    #[error("it has no `method`, `result` or `error`")]
    NoPayload,
}

/// A line that is not a message that we accept.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BadFrame {
    /// The JSON-RPC error code that answers it.
    pub code: i32,
    /// What is wrong with it.
    pub fault: FrameFault,
    /// Its id, where that can be told, so that whoever waits on it hears.
    pub id: Option<String>,
    /// Whether it looks like a response, which must not itself be answered.
    pub is_response: bool,
}

/// The raw `id`, if it is a string or a number.
pub(crate) fn valid_id(id: Option<&str>) -> Option<&str> {
    id.filter(|id| matches!(id.as_bytes().first(), Some(b'"' | b'-' | b'0'..=b'9')))
}

impl BadFrame {
    fn new(fault: FrameFault, id: Option<&str>, is_response: bool) -> Self {
        let is_syntax = matches!(fault, FrameFault::NotUtf8 | FrameFault::NotJson { .. });
        let code = if is_syntax {
            code::PARSE_ERROR
        } else {
            code::INVALID_REQUEST
        };
        Self {
            code,
            fault,
            id: id.map(String::from),
            is_response,
        }
    }

    /// For a line that could be split into members.
    #[cold]
    pub(crate) fn of_members(fault: FrameFault, envelope: &Envelope<'_>) -> Self {
        let is_response = envelope.method.is_none() && envelope.result.or(envelope.error).is_some();
        Self::new(fault, valid_id(envelope.id), is_response)
    }

    /// For a line that cannot be parsed as a whole. Writers put the id before the payload, or last.
    pub(crate) fn of_unparsed(fault: FrameFault, line: &[u8]) -> Self {
        let head = String::from_utf8_lossy(&line[..line.len().min(SEARCHED_BYTES)]);
        let tail = String::from_utf8_lossy(&line[line.len().saturating_sub(SEARCHED_BYTES)..]);
        let payload_keys = ["\"params\"", "\"result\"", "\"error\""];
        let Some(payload_at) = payload_keys.iter().filter_map(|key| head.find(key)).min() else {
            return Self::new(fault, None, false);
        };
        let is_response = !head[payload_at..].starts_with("\"params\"");

        // Each end is completed to a whole object, so that the parser can read the id from it.
        let head_object = format!("{}\"\":0}}", &head[..payload_at]);
        let tail_object = tail.rfind("\"id\"").map(|at| format!("{{{}", &tail[at..]));
        let id = valid_id(Object::of(Some(&head_object)).get("id"))
            .or_else(|| valid_id(Object::of(tail_object.as_deref()).get("id")));
        Self::new(fault, id, is_response)
    }
}
