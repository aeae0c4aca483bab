//! The `host` matcher.

use url::{Host, Url};
use wildmatch::WildMatch;

use super::{findings::Findings, verdict::Verdict};

/// A host's name, in which `*` stands for any text.
#[derive(Clone, Debug)]
pub(crate) struct HostPattern(WildMatch);

impl HostPattern {
    /// `None` if `text` is more than a host, such as a URL or a host with a port.
    pub(crate) fn new(text: &str) -> Option<Self> {
        let name = normal_name(&Host::parse(text).ok()?);
        (!name.is_empty()).then(|| Self(WildMatch::new(&name)))
    }
}

fn normal_name(host: &Host<impl AsRef<str>>) -> String {
    match host {
        Host::Domain(name) => name.as_ref().trim_end_matches('.').into(),
        Host::Ipv4(address) => address.to_string(),
        Host::Ipv6(address) => match address.to_ipv4_mapped() {
            Some(address) => address.to_string(),
            None => host.to_string(),
        },
    }
}

/// The host of `text`, unless URL parsers could disagree on it.
fn host_of(text: &str) -> Option<String> {
    let (scheme, rest) = text.split_once("://")?;
    let authority = rest.split(['/', '?', '#']).next()?;
    // The WHATWG parser drops or rewrites these, and those that follow RFC 3986 do not.
    let is_disputed = |c: char| c == '\\' || c.is_whitespace() || c.is_control();
    if authority.is_empty() || authority.contains(is_disputed) || authority.matches('@').count() > 1
    {
        return None;
    }
    let url = Url::parse(text).ok()?;
    if !url.scheme().eq_ignore_ascii_case(scheme) {
        return None;
    }
    if url.is_special() {
        return Some(normal_name(&url.host()?));
    }
    // The host of a scheme such as `ssh` is kept as it was written, so it is parsed once more.
    Some(normal_name(&Host::parse(url.host_str()?).ok()?))
}

pub(super) fn judge(patterns: &[HostPattern], url: &str, findings: &Findings<'_>) -> Verdict {
    match &*findings.host.get_or_make(url, || host_of(url)) {
        Some(host) => Verdict::of(patterns.iter().any(|pattern| pattern.0.matches(host))),
        None => Verdict::CannotJudge,
    }
}
