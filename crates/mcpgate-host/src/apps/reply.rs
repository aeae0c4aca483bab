//! What an App is sent in reply, and how large that may be.

use mcpgate_mcp::frame::{MAX_FRAME_BYTES, code};
use serde_json::json;

use super::wire::{AppMethod, AppReply};
use crate::error::{RequestError, error_with_data};

pub(super) const MAX_RESULT_BYTES: usize = MAX_FRAME_BYTES / 4;
/// A page comes with its tool's input and result. Escaping it for the console can double it, and it
/// must then still fit in a frame.
const MAX_PAGE_BYTES: usize = MAX_FRAME_BYTES / 2 - 1024;

pub(super) fn result_too_large() -> RequestError {
    too_large("the result is larger than an App's limit of 16 MiB")
}

fn too_large(text: &str) -> RequestError {
    let data = json!({"reason": "too-large"});
    RequestError::Rpc(error_with_data(code::INTERNAL_ERROR, text, data))
}

pub(super) fn app_reply(method: AppMethod, reply: Result<String, RequestError>) -> AppReply {
    let reply = reply.and_then(|result| match method {
        AppMethod::Page if result.len() >= MAX_PAGE_BYTES => Err(too_large(
            "its page, input and result together are larger than the limit of 32 MiB",
        )),
        AppMethod::CallTool | AppMethod::ReadResource if result.len() >= MAX_RESULT_BYTES => {
            Err(result_too_large())
        }
        AppMethod::Page | AppMethod::CallTool | AppMethod::ReadResource => Ok(result),
    });
    let reply = match method {
        AppMethod::CallTool => reply.or_else(RequestError::into_tool_reply),
        AppMethod::Page | AppMethod::ReadResource => reply.map_err(RequestError::into_rpc_error),
    };
    match reply {
        Ok(result) => AppReply::Result(result),
        Err(error) => AppReply::Error(error.as_json().into()),
    }
}
