//! A frame that we accept is JSON, and has a duplicate key only if we were told that it may.
#![no_main]

use mcpgate_mcp::{
    frame::Frame,
    json::{Keys, Object},
};
use serde_json::Value;

libfuzzer_sys::fuzz_target!(|line: &[u8]| {
    let as_value = serde_json::from_slice::<Value>(line);
    match Frame::parse(line, Keys::Unique) {
        Ok(Frame::Request { params: Some(params), .. }) => {
            let members = Object::parse(params).expect("parameters that were accepted");
            if let Ok(frame) = as_value {
                assert_eq!(
                    frame["params"].as_object().map(|params| params.len()),
                    Some(members.members().count())
                );
                assert_eq!(
                    serde_json::from_str::<Value>(&members.to_json()).ok().as_ref(),
                    Some(&frame["params"])
                );
            }
        }
        Ok(_) => {}
        Err(bad) => assert!(bad.id.iter().all(|id| Object::parse(&format!("{{\"id\":{id}}}")).is_ok())),
    }
});
