//! The terms of a strict approval: how a server is confined, and what of it is locked and pinned.

mod grants;
mod key;
pub(crate) mod mark;

use std::path::PathBuf;

use mcpgate_config::{Context, Reader};
use mcpgate_confine::Level;
use mcpgate_text::Digest;
use serde::{Deserialize, Serialize};

pub use self::{grants::Grants, key::ServerKey};
use crate::{DecideError, review_file};

const VERSION: u32 = 1;

/// What a strictly approved server is held to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct Terms {
    /// Hex digits that name the approval. A grant keeps them, and so does approving the same again.
    pub id: String,
    /// The least confinement that it starts with.
    pub level: Level,
    /// What it may reach beyond the defaults.
    pub grants: Grants,
    /// Whether a tool that changes is withheld.
    pub pins_tools: bool,
    /// The key under which its package is locked, if it names one. With `None` it runs as written.
    pub lock: Option<ServerKey>,
    /// The project's own copy of its package, from the project's root, which runs in place of a locked one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project_copy: Option<PathBuf>,
}

#[derive(Serialize, Deserialize)]
struct TermsFile {
    version: u32,
    terms: Terms,
}

impl Terms {
    /// Whether any of it is confined.
    pub fn is_confined(&self) -> bool {
        self.level != Level::No
    }

    /// Whether these allow something that `other` forbids.
    pub(crate) fn is_looser_than(&self, other: &Self) -> bool {
        self.level < other.level
            || (other.is_confined() && !self.grants.is_within(&other.grants))
            || (other.pins_tools && !self.pins_tools)
    }

    /// Text that differs whenever the terms do, whichever approval they belong to.
    pub(crate) fn text_without_id(&self) -> String {
        let without_id = Self {
            id: String::new(),
            ..self.clone()
        };
        format!("{without_id:?}")
    }

    /// The terms that have `digest`, unless they are missing or were altered.
    pub(crate) fn read(context: &Context, digest: Digest, reader: &mut Reader) -> Option<Self> {
        let file: TermsFile = review_file::read(context, digest, reader)?;
        (file.version == VERSION).then_some(file.terms)
    }

    /// Keeps the terms, and gives their digest.
    pub(crate) fn write(&self, context: &Context) -> Result<Digest, DecideError> {
        let file = TermsFile {
            version: VERSION,
            terms: self.clone(),
        };
        let text = serde_json::to_string(&file).map_err(|_| DecideError::GrantNotText)?;
        review_file::write(context, &text)
    }
}
