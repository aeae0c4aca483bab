//! Splitting a JSON-RPC message and its `params` in one pass.

use serde::Deserializer;

use super::{
    check::{Keys, StructureError, assure},
    envelope::Envelope,
    object::{Object, Splitter},
    scan,
};

/// A message, split into members. It keeps its text, so that a check applies to exactly these members.
pub struct Message<'a> {
    text: &'a str,
    envelope: Envelope<'a>,
    params: Object<'a>,
}

fn envelope_of<'a>(members: &Object<'a>) -> Envelope<'a> {
    let mut envelope = Envelope::default();
    for (key, value) in members.members() {
        envelope.add(key, value);
    }
    envelope
}

impl<'a> Message<'a> {
    /// Does the work of [`parse`](Self::parse) and [`check`](Self::check) in one pass.
    ///
    /// It gives `None` if either would fail, or if `params` cannot be split. Those two then say why.
    #[inline(always)]
    pub fn scan(text: &'a str, rule: Keys) -> Option<Self> {
        let (envelope, params) = scan::message(text, rule)?;
        Some(Self {
            text,
            envelope,
            params: Object::of_members(params),
        })
    }

    /// Splits `text`, and checks the syntax of all of it.
    pub fn parse(text: &'a str) -> serde_json::Result<Self> {
        Self::parse_with_params(text).or_else(|_| {
            Ok(Self {
                text,
                envelope: envelope_of(&serde_json::from_str(text)?),
                params: Object::default(),
            })
        })
    }

    fn parse_with_params(text: &'a str) -> serde_json::Result<Self> {
        let mut reader = serde_json::Deserializer::from_str(text);
        let nested_key = Some("params");
        let (members, params) = reader.deserialize_map(Splitter { nested_key })?;
        reader.end()?;
        Ok(Self {
            text,
            envelope: envelope_of(&members),
            params: params.unwrap_or_default(),
        })
    }

    /// Its members, but for `params`.
    #[inline]
    pub fn envelope(&self) -> &Envelope<'a> {
        &self.envelope
    }

    /// Checks the depth and keys of the whole message. After a pass with [`Keys::Unique`],
    /// [`Object::arguments`] on its parameters has nothing left to check.
    pub fn check(&mut self, rule: Keys) -> Result<(), StructureError> {
        self.params.assurance = assure(self.text, rule)?;
        Ok(())
    }

    /// The members of `params`.
    #[inline]
    pub fn into_params(self) -> Object<'a> {
        self.params
    }
}
