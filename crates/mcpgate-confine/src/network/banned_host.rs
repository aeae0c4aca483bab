//! A host that the administrator has banned, on every port.

use serde::{Deserialize, Serialize};

use super::host::{Host, Name, authority};

/// `HOST` or `*.HOST`. A scheme, a port or a path may be written, and narrows nothing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum BannedHost {
    /// That host.
    One(Host),
    /// Every name below this one, at any depth, and not the name itself.
    Below(Name),
}

impl BannedHost {
    /// `None` for a text that is no host.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.split_once("://").map_or(text, |(_, rest)| rest);
        let Some(domain) = text.strip_prefix("*.") else {
            return Some(Self::One(authority(text)?.0));
        };
        match authority(domain)?.0 {
            Host::Name(domain) => Some(Self::Below(domain)),
            Host::Localhost => Some(Self::One(Host::Localhost)),
            Host::Address(_) => None,
        }
    }

    /// Whether the ban is on `host`.
    pub fn covers(&self, host: &Host) -> bool {
        match self {
            Self::One(banned) => banned == host,
            Self::Below(domain) => matches!(host, Host::Name(name) if name.is_below(domain)),
        }
    }

    /// Whether the ban is on every host of `other`.
    pub fn covers_all_of(&self, other: &Self) -> bool {
        match other {
            Self::One(host) => self.covers(host),
            Self::Below(domain) => {
                self == other
                    || (matches!(self, Self::Below(_)) && self.covers(&Host::Name(domain.clone())))
            }
        }
    }
}

impl TryFrom<String> for BannedHost {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Self::parse(&text).ok_or("not a host")
    }
}

impl From<BannedHost> for String {
    fn from(banned: BannedHost) -> Self {
        match banned {
            BannedHost::One(host) => host.to_string(),
            BannedHost::Below(domain) => format!("*.{}", domain.as_str()),
        }
    }
}
