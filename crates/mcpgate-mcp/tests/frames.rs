//! The frame reader against serde_json, and the line reader against any way of cutting its input.

use std::collections::HashSet;

use mcpgate_mcp::{
    Lines,
    frame::Frame,
    json::{self, Arguments, ArgumentsError, Keys, Object, StructureError},
};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::Value;
use tokio::io::AsyncWriteExt;

#[derive(Clone, Debug)]
struct Document {
    text: String,
    has_duplicate: bool,
}

/// A key as it is written, and a number that is the same for keys that decode alike.
type Key = (&'static str, u8);

const KEYS: &[Key] = &[
    (r#""a""#, 0),
    (r#""\u0061""#, 0),
    (r#""b\"""#, 1),
    (r#""""#, 2),
    (r#""c:""#, 3),
];

fn object_of(members: Vec<(Key, Document)>) -> Document {
    let mut seen = HashSet::new();
    let mut has_duplicate = false;
    let mut written = Vec::new();
    for ((key, identity), value) in members {
        let is_new = seen.insert(identity);
        has_duplicate |= !is_new || value.has_duplicate;
        written.push(format!("{key} : {}", value.text));
    }
    Document {
        text: format!("{{{}}}", written.join(",")),
        has_duplicate,
    }
}

fn list_of(items: Vec<Document>) -> Document {
    Document {
        text: json::list(items.iter().map(|item| &item.text)),
        has_duplicate: items.iter().any(|item| item.has_duplicate),
    }
}

fn documents() -> impl Strategy<Value = Document> {
    let scalar = prop_oneof![
        r#""(\\"|\\\\|[a:{}\[\],é]){0,4}""#,
        "-?[1-9][0-9]{0,25}",
        "null"
    ];
    let leaf = scalar.prop_map(|text| Document {
        text,
        has_duplicate: false,
    });
    leaf.prop_recursive(4, 24, 4, |inner| {
        let member = (prop::sample::select(KEYS), inner.clone());
        let object = prop::collection::vec(member, 0..4).prop_map(object_of);
        let list = prop::collection::vec(inner, 0..4).prop_map(list_of);
        prop_oneof![object, list]
    })
}

fn call_with(arguments: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":1,"method":"m","params":{{"arguments":{arguments}}}}}"#)
}

fn params_of(frame: &str, keys: Keys) -> Option<Object<'_>> {
    let Ok(Frame::Request { params, .. }) = Frame::parse(frame.as_bytes(), keys) else {
        return None;
    };
    Some(params)
}

/// Sends `text` through a pipe that holds `chunk` bytes, and gives the lines that come out.
async fn lines_through_pipe(text: String, chunk: usize) -> Vec<Vec<u8>> {
    let (mut writer, reader) = tokio::io::duplex(chunk);
    tokio::spawn(async move { writer.write_all(text.as_bytes()).await });
    let mut lines = Lines::new(reader);
    let mut received = Vec::new();
    while lines.fill().await {
        while let Some(line) = lines.take() {
            received.push(line.unwrap_or_default().to_vec());
        }
    }
    received
}

#[test]
fn a_value_that_is_put_into_checked_parameters_is_checked_too() {
    let frame = call_with("{}");
    let params = params_of(&frame, Keys::Unique).unwrap();
    let changed = params.with("arguments", r#"{"k":1,"k":2}"#);
    assert_eq!(
        changed.arguments("arguments"),
        Some(Err(ArgumentsError::DuplicateKey))
    );
}

#[test]
fn arguments_from_a_frame_with_line_breaks_are_on_one_line() {
    let frame = call_with("{\r\n}");
    let params = params_of(&frame, Keys::Unique).unwrap();
    let arguments = params.arguments("arguments").unwrap().unwrap();
    assert_eq!(arguments.as_str(), "{  }");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_duplicate_key_is_found_exactly_when_there_is_one(document in documents()) {
        let expected = document.has_duplicate.then_some(StructureError::DuplicateKey);
        prop_assert_eq!(json::check(&document.text, Keys::Unique).err(), expected);
    }

    #[test]
    fn a_frame_gives_the_same_arguments_as_the_full_check(document in documents()) {
        let frame = call_with(&document.text);
        prop_assert_eq!(params_of(&frame, Keys::Unique).is_none(), document.has_duplicate);
        let expected = (document.text != "null").then(|| Arguments::parse(&document.text));
        for keys in [Keys::Unique, Keys::Any] {
            if let Some(params) = params_of(&frame, keys) {
                prop_assert_eq!(&params.arguments("arguments"), &expected);
            }
        }
    }

    #[test]
    fn members_come_out_as_they_went_in(Document { text, .. } in documents()) {
        let object = format!(r#"{{"k":{text},"z":[{text}]}}"#);
        prop_assert_eq!(Object::parse(&object).unwrap().to_json(), object);
    }

    #[test]
    fn a_damaged_frame_is_accepted_only_if_it_is_still_json(
        document in documents(),
        at in any::<prop::sample::Index>(),
        byte in r#"[\\"{}\[\],:0e.\x00-]"#,
    ) {
        let mut frame = call_with(&document.text).into_bytes();
        let at = at.index(frame.len());
        frame[at] = byte.as_bytes()[0];
        let is_json = serde_json::from_slice::<Box<serde_json::value::RawValue>>(&frame).is_ok();
        match Frame::parse(&frame, Keys::Any) {
            Ok(_) => prop_assert!(is_json),
            Err(bad) => {
                prop_assert_eq!(bad.code == -32700, !is_json);
                prop_assert!(bad.id.iter().all(|id| serde_json::from_str::<Value>(id).is_ok()));
            }
        }
    }

    #[test]
    fn lines_are_the_same_however_the_stream_is_cut(
        sent in prop::collection::vec("\r?[a-z][a-z\r]{0,8}", 0..9),
        chunk in 1..20_usize,
    ) {
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        let received = runtime.block_on(lines_through_pipe(sent.join("\n\n"), chunk));
        let expected: Vec<_> = sent.iter().map(|line| line.replace('\r', "\t").into_bytes()).collect();
        prop_assert_eq!(received, expected);
    }
}
