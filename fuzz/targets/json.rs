//! Our JSON scanner accepts what serde_json accepts, finds the same members, and misses no ambiguity.
#![no_main]

use std::{collections::HashSet, fmt};

use mcpgate_text::json::{Arguments, Keys, MAX_DEPTH, Message, Object, check};
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

struct Members;

impl<'a> Visitor<'a> for Members {
    type Value = Vec<(String, &'a str)>;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut object: A) -> Result<Self::Value, A::Error> {
        let mut members = Vec::new();
        while let Some((key, value)) = object.next_entry::<String, &RawValue>()? {
            members.push((key, value.get()));
        }
        Ok(members)
    }
}

fn serde_members(json: &str) -> Option<Vec<(String, &str)>> {
    let mut reader = serde_json::Deserializer::from_str(json);
    let members = reader.deserialize_map(Members).ok()?;
    reader.end().ok()?;
    Some(members)
}

fn our_members<'a>(object: &Object<'a>) -> Vec<(String, &'a str)> {
    let members = object.members();
    members.map(|(key, value)| (key.into(), value)).collect()
}

/// Whether valid `json`, inside `depth` others, is within the limit and has only whole and unique keys.
fn is_unambiguous(json: &str, depth: usize) -> bool {
    let values: Vec<&str> = if json.starts_with('{') {
        let Some(members) = serde_members(json) else {
            return false;
        };
        let keys: HashSet<_> = members.iter().map(|(key, _)| key).collect();
        if keys.len() < members.len() {
            return false;
        }
        members.iter().map(|(_, value)| *value).collect()
    } else if json.starts_with('[') {
        let items: Vec<&RawValue> = serde_json::from_str(json).expect("a list");
        items.into_iter().map(RawValue::get).collect()
    } else {
        return true;
    };
    depth < MAX_DEPTH && values.iter().all(|value| is_unambiguous(value, depth + 1))
}

fn compare(text: &str) {
    let members = serde_members(text);
    let object = Object::parse(text).ok();
    assert_eq!(object.as_ref().map(our_members), members);

    let whole = serde_json::from_str::<&RawValue>(text).ok();
    let passes = whole.is_some_and(|whole| is_unambiguous(whole.get(), 0));
    if whole.is_some() {
        assert_eq!(check(text, Keys::Unique).is_ok(), passes);
    }

    let arguments = Arguments::parse(text);
    assert_eq!(arguments.is_ok(), passes && members.is_some());
    if let Ok(arguments) = arguments {
        assert_eq!(arguments.as_str(), text.trim().replace(['\r', '\n'], " "));
    }

    let message = Message::parse(text);
    assert_eq!(message.is_ok(), members.is_some());
    if let (Ok(mut message), Some(members)) = (message, members) {
        assert_eq!(message.check(Keys::Unique).is_ok(), passes);
        if passes {
            let params = members.iter().find(|(key, _)| key == "params");
            let expected = params.and_then(|(_, value)| serde_members(value));
            let params = message.into_params();
            assert_eq!(our_members(&params), expected.unwrap_or_default());
            for (key, _) in params.members() {
                assert_eq!(params.arguments(key), params.get(key).map(Arguments::parse));
            }
        }
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    compare(text);
    compare(&format!(r#"{{"params":{{"arguments":{text}}}}}"#));
});
