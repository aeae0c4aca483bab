//! Parsing the few members that we need of a file in which a client keeps much else.

use std::{fmt, path::Path};

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value, value::RawValue};

use crate::{
    error::ReadError,
    syntax::{BOM, parse, parse_settings},
};

/// What to do with one member of an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Member {
    /// Parse all of it.
    Keep,
    /// Pass over it.
    Skip,
    /// Choose again among its own members.
    Enter,
}

/// Passes once over a value, and gives the text of its chosen members if it is an object.
struct Choice<'a, F> {
    /// The keys that lead to the value.
    keys: &'a mut Vec<String>,
    choose: &'a F,
}

impl<'de, F: Fn(&[String]) -> Member> DeserializeSeed<'de> for Choice<'_, F> {
    type Value = Option<String>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de, F: Fn(&[String]) -> Member> Visitor<'de> for Choice<'_, F> {
    type Value = Option<String>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Self::Value, A::Error> {
        let Self { keys, choose } = self;
        let mut chosen = Vec::new();
        while let Some(key) = object.next_key::<&RawValue>()? {
            keys.push(serde_json::from_str(key.get()).unwrap_or_default());
            match choose(keys) {
                Member::Keep => {
                    let value: &RawValue = object.next_value()?;
                    chosen.push(format!("{key}:{value}"));
                }
                Member::Skip => {
                    object.next_value::<IgnoredAny>()?;
                }
                Member::Enter => {
                    if let Some(inner) = object.next_value_seed(Choice { keys, choose })? {
                        chosen.push(format!("{key}:{inner}"));
                    }
                }
            }
            keys.pop();
        }
        Ok(Some(format!("{{{}}}", chosen.join(","))))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
        IgnoredAny.visit_seq(list).map(|_| None)
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(None)
    }

    fn visit_bool<E>(self, _: bool) -> Result<Self::Value, E> {
        Ok(None)
    }

    fn visit_i64<E>(self, _: i64) -> Result<Self::Value, E> {
        Ok(None)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Self::Value, E> {
        Ok(None)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Self::Value, E> {
        Ok(None)
    }

    fn visit_str<E>(self, _: &str) -> Result<Self::Value, E> {
        Ok(None)
    }
}

/// The `text` of an object with only its chosen members, if it is plain JSON.
pub(crate) fn chosen_text(text: &str, choose: &impl Fn(&[String]) -> Member) -> Option<String> {
    let mut json = serde_json::Deserializer::from_str(text.strip_prefix(BOM).unwrap_or(text));
    let keys = &mut Vec::new();
    let chosen = Choice { keys, choose }.deserialize(&mut json).ok()?;
    json.end().ok()?;
    chosen
}

/// Like [`parse_settings`], but quick for a large file. `choose` gets the keys that lead to each member.
///
/// The result may hold more than was chosen.
pub fn parse_members(
    file: &Path,
    text: &str,
    choose: impl Fn(&[String]) -> Member,
) -> Result<Map<String, Value>, ReadError> {
    let chosen = chosen_text(text, &choose);
    match chosen.and_then(|chosen| parse(file, &chosen).ok()) {
        Some(content) => Ok(content),
        // Only the parser of the whole text knows comments, and can say where in the file a fault is.
        None => parse_settings(file, text),
    }
}
