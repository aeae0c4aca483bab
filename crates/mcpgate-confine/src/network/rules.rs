//! Which connections are allowed. Nothing here does I/O.

use std::collections::BTreeSet;
use std::net::IpAddr;

use super::address::AddressKind;
use super::banned_host::BannedHost;
use super::host::{Host, Name, authority};
use super::host_rule::{HostRule, Hosts, WEB_PORTS};

/// The variables in which a user names a proxy.
pub const PROXY_VARIABLES: [&str; 6] = [
    "http_proxy",
    "HTTP_PROXY",
    "https_proxy",
    "HTTPS_PROXY",
    "all_proxy",
    "ALL_PROXY",
];

/// The default allows public addresses on ports 80 and 443.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NetworkRules {
    /// The granted hosts.
    pub named: Vec<HostRule>,
    /// Whether the public addresses that are not named are refused.
    pub only_named: bool,
    /// The URLs of the user's proxies.
    pub proxies: Vec<String>,
    /// The hosts that are refused, whatever is granted.
    pub banned: Vec<BannedHost>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Proxy {
    pub(super) host: Host,
    pub(super) port: u16,
    /// Whether it takes plain HTTP, whose requests can be judged. SOCKS and TLS cannot.
    pub(super) is_http: bool,
}

impl Proxy {
    fn parse(url: &str) -> Option<Self> {
        let (scheme, rest) = url.trim().split_once("://").unwrap_or(("http", url.trim()));
        let (host, port) = authority(rest)?;
        let usual_port = match scheme.to_ascii_lowercase().as_str() {
            "http" => 80,
            "https" => 443,
            _ => 1080,
        };
        Some(Self {
            host,
            port: port.unwrap_or(usual_port),
            is_http: scheme.eq_ignore_ascii_case("http"),
        })
    }
}

/// What becomes of a connection.
#[must_use]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It goes to the host.
    Allowed,
    /// It goes to the user's proxy, and the request that it makes there is judged in turn.
    HttpProxy,
    /// No rule allows it.
    Refused,
    /// It goes to a proxy whose requests cannot be held to the named hosts.
    RefusedProxy,
}

impl NetworkRules {
    /// Whether `rule` adds nothing to the public addresses, as far as can be told without resolving it.
    pub fn allows_by_default(&self, rule: &HostRule) -> bool {
        let is_public = match &rule.hosts {
            Hosts::One(Host::Localhost) => false,
            Hosts::One(Host::Address(address)) => AddressKind::of(*address) == AddressKind::Public,
            Hosts::One(Host::Name(name)) | Hosts::Below(name) => {
                let last = name.as_str().rsplit_once('.').map(|(_, last)| last);
                !matches!(
                    last,
                    None | Some("arpa" | "corp" | "home" | "internal" | "lan" | "local")
                )
            }
        };
        is_public && rule.ports().iter().all(|port| self.opens_public(*port))
    }

    /// Every TCP port on which some host is allowed, for a level that cannot tell hosts apart.
    pub fn ports(&self) -> Vec<u16> {
        let web = WEB_PORTS.into_iter().filter(|_| !self.only_named);
        let named = self.named.iter().flat_map(HostRule::ports).copied();
        let proxies = self.user_proxies().filter(|_| !self.allows_nothing());
        let ports: BTreeSet<_> = web
            .chain(named)
            .chain(proxies.map(|proxy| proxy.port))
            .collect();
        ports.into_iter().collect()
    }

    pub(super) fn user_proxies(&self) -> impl Iterator<Item = Proxy> {
        self.proxies.iter().filter_map(|url| Proxy::parse(url))
    }

    /// Whether a resolver may be asked about `name`. The question itself carries data out.
    pub fn may_resolve(&self, name: &Name) -> bool {
        let host = Host::Name(name.clone());
        if self.is_banned(&host) {
            return false;
        }
        !self.only_named
            || self.named.iter().any(|rule| rule.names(&host))
            || self.user_proxies().any(|proxy| proxy.host == host)
    }

    /// Judges a connection to `address`, which each of `names` has resolved to.
    pub fn judge(&self, names: &[Name], address: IpAddr, port: u16) -> Verdict {
        let is_dialled = |host: &Host| match host {
            Host::Name(name) => names.contains(name),
            Host::Localhost => AddressKind::of(address) == AddressKind::Loopback,
            Host::Address(own) => *own == address.to_canonical(),
        };
        let proxies: Vec<_> = (self.user_proxies())
            .filter(|proxy| proxy.port == port && is_dialled(&proxy.host))
            .collect();
        // One port may serve both HTTP and SOCKS.
        let has_http = proxies.iter().any(|proxy| proxy.is_http);
        let has_other = proxies.iter().any(|proxy| !proxy.is_http);
        if has_other && !self.only_named {
            Verdict::Allowed
        } else if has_http {
            Verdict::HttpProxy
        } else if has_other {
            Verdict::RefusedProxy
        } else if self.allows(names, address, port) {
            Verdict::Allowed
        } else {
            Verdict::Refused
        }
    }

    /// Like [`Self::judge`], with no regard to proxies.
    pub fn allows(&self, names: &[Name], address: IpAddr, port: u16) -> bool {
        if self.is_banned(&Host::of_address(address)) {
            return false;
        }
        let by_address = self.is_named(&Host::of_address(address), port);
        let by_name = (names.iter()).any(|name| self.is_named(&Host::Name(name.clone()), port));
        match AddressKind::of(address) {
            AddressKind::Public => by_address || by_name || self.opens_public(port),
            AddressKind::Private => by_address || by_name,
            AddressKind::Loopback | AddressKind::Sensitive => by_address,
            AddressKind::Unusable => false,
        }
    }

    /// Whether `name` is allowed provided that its addresses are public.
    pub fn allows_name(&self, name: &Name, port: u16) -> bool {
        let host = Host::Name(name.clone());
        !self.is_banned(&host) && (self.opens_public(port) || self.is_named(&host, port))
    }

    fn is_banned(&self, host: &Host) -> bool {
        self.banned.iter().any(|banned| banned.covers(host))
    }

    fn is_named(&self, host: &Host, port: u16) -> bool {
        (self.named.iter()).any(|rule| rule.names(host) && rule.ports().contains(&port))
    }

    fn opens_public(&self, port: u16) -> bool {
        !self.only_named && WEB_PORTS.contains(&port)
    }

    fn allows_nothing(&self) -> bool {
        self.only_named && self.named.is_empty()
    }
}
