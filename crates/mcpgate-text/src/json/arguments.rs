//! A tool call's arguments, once it is known that every reader takes them the same way.

use super::{
    check::{Assurance, Keys, StructureError, check},
    object::Object,
    scan,
    value::one_line,
};

/// One JSON object on one line, with no duplicate key at any depth, nested at most 128 deep.
///
/// Readers differ on which of two equal keys counts, so a person could allow one value and the server
/// act on the other. Only a check can make this type. The default is `{}`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Arguments(String);

/// Why some text cannot be a call's arguments.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ArgumentsError {
    /// It is not JSON, or it is some other value.
    #[error("the arguments are not a JSON object: {detail}")]
    NotAnObject {
        /// What the parser found, and where.
        detail: String,
    },
    /// It is nested more than 128 deep.
    #[error("the arguments were refused: {}", StructureError::TooDeep)]
    TooDeep,
    /// An object in it has a key twice.
    #[error("the arguments were refused: {}", StructureError::DuplicateKey)]
    DuplicateKey,
    /// A key holds a lone surrogate, which readers replace in different ways.
    #[error("the arguments were refused: {}", StructureError::BrokenKey)]
    BrokenKey,
}

impl Arguments {
    /// Checks `json`. Blanks around it are dropped and line breaks become spaces; all else stays as written.
    pub fn parse(json: &str) -> Result<Self, ArgumentsError> {
        if !scan::is_unambiguous_object(json) {
            find_fault(json)?;
        }
        Ok(Self(one_line(json.trim()).into_owned()))
    }

    /// The JSON text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The JSON text, owned.
    pub fn into_string(self) -> String {
        self.0
    }
}

/// Reads `json` the slow way, which says what is wrong.
pub(super) fn find_fault(json: &str) -> Result<(), ArgumentsError> {
    if let Err(error) = serde_json::from_str::<Object<'_>>(json) {
        let detail = error.to_string();
        return Err(ArgumentsError::NotAnObject { detail });
    }
    check(json, Keys::Unique).map_err(|error| match error {
        StructureError::TooDeep => ArgumentsError::TooDeep,
        StructureError::DuplicateKey => ArgumentsError::DuplicateKey,
        StructureError::BrokenKey => ArgumentsError::BrokenKey,
    })
}

impl Default for Arguments {
    fn default() -> Self {
        Self("{}".into())
    }
}

impl<'a> Object<'a> {
    /// The members of `arguments`, which need no second check.
    pub fn of_arguments(arguments: &'a Arguments) -> Self {
        let mut object = Self::of(Some(arguments.as_str()));
        object.assurance = Assurance::Unambiguous;
        object
    }

    /// The member under `key` as arguments, or `None` if it is missing.
    ///
    /// It is checked now, unless this object is part of a text that has passed the same check.
    pub fn arguments(&self, key: &str) -> Option<Result<Arguments, ArgumentsError>> {
        let json = self.get(key)?;
        if self.assurance == Assurance::Unambiguous && json.starts_with('{') {
            Some(Ok(Arguments(json.to_owned())))
        } else {
            Some(Arguments::parse(json))
        }
    }
}
