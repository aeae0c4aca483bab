//! The administrator's file, which nothing of the user's or the repository's loosens.

mod ban;
mod ban_rule;
mod error;
mod listed;
mod reached;
mod trust;

use std::path::{Path, PathBuf};

use mcpgate_config::{Context, ReadError, Reader};
use serde_json::Value;

pub(crate) use self::reached::Reached;
pub use self::{ban::Ban, error::AdminError};
use self::{ban_rule::BanRule, error::KeyFault, listed::Listed};

/// The keys that the broker reads from [`AdminPolicy::text`].
const BROKERS_KEYS: [&str; 4] = ["ask", "deny", "modes", "version"];

/// The administrator's file, known to be root's alone. An absent file gives one that says nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AdminPolicy {
    file: PathBuf,
    text: Option<String>,
    is_strict: bool,
    pub(crate) approved: Vec<Listed>,
    banned: Vec<BanRule>,
}

fn each<T>(
    key: &'static str,
    value: &Value,
    parse: impl Fn(&Value) -> Result<T, KeyFault>,
) -> Result<Vec<T>, KeyFault> {
    let items = value.as_array().ok_or(KeyFault::NotAList(key))?;
    items.iter().map(parse).collect()
}

impl AdminPolicy {
    /// Reads [`Context::admin_file`]. `reader` also notes who may write it and the folders above it.
    pub fn read(context: &Context, reader: &mut Reader) -> Result<Self, AdminError> {
        let file = context.admin_file();
        let text = reader.text(file)?;
        if text.is_none() && reader.ownership(file).is_none() {
            // Whoever can write the folder may have removed the file.
            if let Some(folder) = file.parent()
                && reader.ownership(folder).is_some()
            {
                trust::check(folder, context, reader)?;
            }
            return Ok(Self {
                file: file.into(),
                ..Self::default()
            });
        }
        trust::check(file, context, reader)?;
        let text = text.ok_or_else(|| ReadError::new(file, "it links to a file that is absent"))?;
        Self::parse(file, &text)
    }

    /// What `text` would say as the administrator's `file`. It checks no owner, and none of the broker's rules.
    pub fn parse(file: &Path, text: &str) -> Result<Self, AdminError> {
        let mut policy = Self {
            file: file.into(),
            text: Some(text.trim_start_matches(mcpgate_files::BOM).into()),
            ..Self::default()
        };
        let keys =
            mcpgate_files::parse(Path::new("policy.toml"), text).map_err(|error| ReadError {
                file: file.into(),
                ..error
            })?;
        for (key, value) in &keys {
            policy
                .set(key, value)
                .map_err(|fault| ReadError::new(file, fault))?;
        }
        Ok(policy)
    }

    fn set(&mut self, key: &str, value: &Value) -> Result<(), KeyFault> {
        match key {
            "strict" => self.is_strict = value.as_bool().ok_or(KeyFault::Strict)?,
            "approved" => self.approved = each("approved", value, Listed::parse)?,
            "banned" => self.banned = each("banned", value, BanRule::parse)?,
            _ if BROKERS_KEYS.contains(&key) => {}
            _ => return Err(KeyFault::Unknown(key.into())),
        }
        Ok(())
    }

    /// Whether both say the same of which servers may run.
    pub(crate) fn gates_like(&self, other: &Self) -> bool {
        self.is_strict == other.is_strict
            && self.approved == other.approved
            && self.banned == other.banned
    }

    /// Where the file is, or would be.
    pub fn file(&self) -> &Path {
        &self.file
    }

    /// Its text without a BOM, for the broker's `deny`, `ask` and `modes`. `None` if there is no file.
    pub fn text(&self) -> Option<&str> {
        self.text.as_deref()
    }

    /// Whether every new approval is strict, and no server may be unconfined on request.
    pub fn is_strict(&self) -> bool {
        self.is_strict
    }

    /// How many entries `approved` has.
    pub fn approved_count(&self) -> usize {
        self.approved.len()
    }

    /// How many entries `banned` has.
    pub fn banned_count(&self) -> usize {
        self.banned.len()
    }
}
