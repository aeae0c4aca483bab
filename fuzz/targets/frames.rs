//! A frame that we accept is JSON with no duplicate key at any depth, and its members come out as they went in.
#![no_main]

use std::collections::HashSet;

use mcpgate_mcp::{
    frame::Frame,
    json::{Arguments, Keys, Object},
};
use serde_json::{Value, value::RawValue};

/// The slow and plain way to find a duplicate key.
fn has_unique_keys(json: &str) -> bool {
    if let Ok(object) = serde_json::from_str::<Object>(json) {
        let mut seen = HashSet::new();
        for (key, value) in object.members() {
            if !seen.insert(key) || !has_unique_keys(value) {
                return false;
            }
        }
        return true;
    }
    if let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(json) {
        return items.iter().all(|item| has_unique_keys(item.get()));
    }
    !json.trim_start().starts_with(['{', '['])
}

fn check_params(params: &Object<'_>, line: &[u8]) {
    for (key, _) in params.members() {
        assert_eq!(params.arguments(key), params.get(key).map(Arguments::parse));
    }
    if let Ok(message) = serde_json::from_slice::<Value>(line) {
        let written: Value = serde_json::from_str(&params.to_json()).expect("JSON");
        let had_none = params.is_empty() && message["params"].is_null();
        assert!(had_none || written == message["params"]);
    }
}

fn check(line: &[u8]) {
    match Frame::parse(line, Keys::Unique) {
        Ok(frame) => {
            let whole: &RawValue = serde_json::from_slice(line).expect("JSON");
            assert!(has_unique_keys(whole.get()));
            if let Frame::Request { params, .. } = frame {
                check_params(&params, line);
            }
        }
        Err(bad) => {
            if let Some(id) = bad.id {
                assert!(Object::parse(&format!("{{\"id\":{id}}}")).is_ok());
            }
        }
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    check(bytes);
    // Random bytes seldom make a whole request, so they are also tried as the members of its parameters.
    let request_start = br#"{"jsonrpc":"2.0","id":1,"method":"m","params":{"#;
    check(&[request_start, bytes, b"}}"].concat());
});
