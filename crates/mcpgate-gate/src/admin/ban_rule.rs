//! One entry of the administrator's `banned`.

use mcpgate_confine::BannedHost;
use serde_json::Value;
use url::Url;

use super::error::KeyFault;

/// What one entry bans. A plain string is each of the three that it can be.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct BanRule {
    pub(crate) written: String,
    pub(crate) command: Option<String>,
    pub(crate) package: Option<String>,
    pub(crate) host: Option<BannedHost>,
}

/// A package's name without its version or extras, as Python compares names (PEP 503).
pub(crate) fn package_name(written: &str) -> Option<String> {
    let written = written.trim();
    let (scope, rest) = written.split_at(usize::from(written.starts_with('@')));
    let is_of_name = |c: char| c.is_ascii_alphanumeric() || "-_./".contains(c);
    let name = rest.split(|c| !is_of_name(c)).next()?;
    if !name.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_') {
        return None;
    }
    let mut normal = String::from(scope);
    for character in name.chars() {
        if !"-_.".contains(character) {
            normal.push(character.to_ascii_lowercase());
        } else if !normal.ends_with('-') {
            normal.push('-');
        }
    }
    Some(normal)
}

/// A name, or the start of names with a `*` after it.
fn package_pattern(text: &str) -> Option<String> {
    let start = text.strip_suffix('*');
    let name = start.unwrap_or(text);
    if name.contains('*') || name.contains("://") {
        return None;
    }
    Some(package_name(name)? + start.map_or("", |_| "*"))
}

/// A name that is not ASCII is taken as a browser would send it.
fn host_pattern(text: &str) -> Option<BannedHost> {
    if text.is_ascii() {
        return BannedHost::parse(text);
    }
    BannedHost::parse(Url::parse(&format!("http://{text}")).ok()?.host_str()?)
}

impl BanRule {
    pub(super) fn parse(value: &Value) -> Result<Self, KeyFault> {
        let fault = || KeyFault::Banned(value.to_string());
        let (kind, text) = match value.as_object() {
            Some(keys) if keys.len() == 1 => {
                let (kind, text) = keys.iter().next().ok_or_else(fault)?;
                (Some(kind.as_str()), text)
            }
            Some(_) | None => (None, value),
        };
        let text = text.as_str().ok_or_else(fault)?.trim();
        let is_path = text.starts_with('/');
        if text.is_empty() || (text.contains(char::is_whitespace) && !is_path) {
            return Err(fault());
        }
        let as_kind = |name: &str| kind.is_none_or(|kind| kind == name).then_some(text);
        let is_command = |text: &&str| {
            (is_path || !text.contains('/')) && !text.contains('*') && !text.ends_with('/')
        };
        let is_host =
            |text: &&str| kind.is_some() || text.contains("://") || !text.contains(['/', '@']);
        let rule = Self {
            written: text.into(),
            command: as_kind("command").filter(is_command).map(String::from),
            package: as_kind("package").and_then(package_pattern),
            host: as_kind("host").filter(is_host).and_then(host_pattern),
        };
        if rule.command.is_none() && rule.package.is_none() && rule.host.is_none() {
            return Err(fault());
        }
        Ok(rule)
    }
}
