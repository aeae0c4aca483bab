//! Splitting an object into raw members, and putting members together again.

use std::{borrow::Cow, fmt};

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::{
    check::Assurance,
    scan::{self, Member, Members},
    value::{Text, push_quoted, text},
};

/// An object's members in order, each value as the text that it was written as.
#[derive(Clone, Debug, Default)]
pub struct Object<'a> {
    members: Vec<Member<'a>>,
    /// What is known about every value.
    pub(super) assurance: Assurance,
}

/// Splits an object, and in the same pass the object under `nested_key`, which it gives apart.
pub(super) struct Splitter {
    pub(super) nested_key: Option<&'static str>,
}

impl<'de> Visitor<'de> for Splitter {
    type Value = (Object<'de>, Option<Object<'de>>);

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut members = Vec::with_capacity(6);
        let mut nested = None;
        while let Some(Text(key)) = map.next_key()? {
            if self.nested_key == Some(&key) {
                nested = map.next_value()?;
            } else {
                let value = map.next_value::<&RawValue>()?.get();
                members.push(Member { key, value });
            }
        }
        Ok((Object::of_members(Members::unchecked(members)), nested))
    }
}

impl<'de> Deserialize<'de> for Object<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (object, _) = deserializer.deserialize_map(Splitter { nested_key: None })?;
        Ok(object)
    }
}

impl<'a> Object<'a> {
    pub(super) fn of_members(members: Members<'a>) -> Self {
        Self {
            members: members.list,
            assurance: members.assurance,
        }
    }

    /// Splits `json`, and checks the syntax of all of it.
    pub fn parse(json: &'a str) -> serde_json::Result<Self> {
        match scan::object(json) {
            Some(members) => Ok(Self::of_members(members)),
            None => serde_json::from_str(json),
        }
    }

    /// The members of `json`, or none if it is missing or not an object.
    #[inline]
    pub fn of(json: Option<&'a str>) -> Self {
        json.and_then(|json| Self::parse(json).ok())
            .unwrap_or_default()
    }

    /// A member's raw value. `null` counts as missing.
    #[inline]
    pub fn get(&self, key: &str) -> Option<&'a str> {
        let member = self.members.iter().rfind(|member| member.key == key)?;
        (member.value != "null").then_some(member.value)
    }

    /// Whether it has a member under `key`, even one that is `null`.
    #[inline]
    pub fn has(&self, key: &str) -> bool {
        self.members.iter().any(|member| member.key == key)
    }

    /// A member that is a string.
    #[inline]
    pub fn text(&self, key: &str) -> Option<Cow<'a, str>> {
        text(self.get(key)?)
    }

    /// A member that is an object, or else an empty one.
    #[inline]
    pub fn object(&self, key: &str) -> Self {
        Self::of(self.get(key))
    }

    /// The raw items of a member that is a list.
    pub fn items(&self, key: &str) -> Vec<&'a str> {
        let Some(list) = self.get(key) else {
            return Vec::new();
        };
        let items: Vec<&RawValue> = serde_json::from_str(list).unwrap_or_default();
        items.into_iter().map(RawValue::get).collect()
    }

    /// Every key, with its raw value.
    pub fn members(&self) -> impl Iterator<Item = (&str, &'a str)> {
        self.members
            .iter()
            .map(|member| (member.key.as_ref(), member.value))
    }

    /// Whether it has no members.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    /// The object less the keys that `drops` picks.
    pub fn without(mut self, drops: impl Fn(&str) -> bool) -> Self {
        self.members.retain(|member| !drops(&member.key));
        self
    }

    /// The object with `key` set to the JSON text `value`, or without it for `None`.
    #[inline]
    pub fn with(mut self, key: &'a str, value: impl Into<Option<&'a str>>) -> Self {
        let existing = self.members.iter().position(|member| member.key == key);
        let position = existing.unwrap_or(self.members.len());
        if existing.is_some() {
            self.members.retain(|member| member.key != key);
        }
        if let Some(value) = value.into() {
            let key = key.into();
            self.members.insert(position, Member { key, value });
            // The new value has passed no check.
            self.assurance = Assurance::SyntaxOnly;
        }
        self
    }

    /// Appends the members to `out`, with no braces around them.
    pub fn write_members(&self, out: &mut String) {
        for (position, member) in self.members.iter().enumerate() {
            if position > 0 {
                out.push(',');
            }
            push_quoted(out, &member.key);
            out.push(':');
            out.push_str(member.value);
        }
    }

    /// The object as JSON text.
    pub fn to_json(&self) -> String {
        let mut json = String::from("{");
        self.write_members(&mut json);
        json + "}"
    }
}
