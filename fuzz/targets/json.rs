//! Our JSON scanner accepts what serde_json accepts, finds the same members, and misses no ambiguity.
#![no_main]

use std::{collections::HashSet, fmt, path::Path};

use mcpgate_files::{Member, parse_members, parse_settings};
use mcpgate_text::json::{self, Arguments, Keys, MAX_DEPTH, Message, Object, check};
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::{Value, value::RawValue};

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

    let scanned = Message::scan(text, Keys::Unique);
    assert!(passes || scanned.is_none());
    assert!(members.is_some() || Message::scan(text, Keys::Any).is_none());
    let Some(members) = members.filter(|_| passes) else {
        return;
    };
    let params = members.iter().find(|(key, _)| key == "params");
    let params = params.map_or("null", |(_, value)| value);
    assert!(scanned.is_some() || !(params == "null" || params.starts_with('{')));
    let mut parsed = Message::parse(text).expect("a message");
    assert_eq!(parsed.check(Keys::Unique), Ok(()));
    let envelope = *parsed.envelope();
    for message in scanned.into_iter().chain([parsed]) {
        assert_eq!(*message.envelope(), envelope);
        let found = message.into_params();
        assert_eq!(
            our_members(&found),
            serde_members(params).unwrap_or_default()
        );
        for (key, _) in found.members() {
            assert_eq!(found.arguments(key), found.get(key).map(Arguments::parse));
        }
    }
}

fn compare_strings(text: &str) {
    let literal = format!("\"{text}\"");
    let expected = serde_json::from_str::<String>(&literal).ok();
    assert_eq!(json::text(&literal).as_deref(), expected.as_deref());
    let written = serde_json::from_str::<String>(&json::quoted(text));
    assert_eq!(written.ok().as_deref(), Some(text));
}

/// The quick reading of a large settings file gives a chosen member as the whole reading does.
fn compare_settings(text: &str) {
    let file = Path::new("settings.json");
    let Ok(whole) = parse_settings(file, text) else {
        return;
    };
    let chosen = parse_members(file, text, |keys| match keys {
        [key] if key == "params" => Member::Enter,
        [.., key] if key == "a" || key == "c" => Member::Keep,
        _ => Member::Skip,
    });
    let (chosen, whole) = (Value::from(chosen.expect("settings")), Value::from(whole));
    for member in ["/a", "/params/c"] {
        assert_eq!(chosen.pointer(member), whole.pointer(member));
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    compare_strings(text);
    compare_settings(text);
    compare(text);
    compare(&format!(r#"{{"params":{{"arguments":{text}}}}}"#));
});
