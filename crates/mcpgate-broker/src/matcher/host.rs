//! The `host` matcher.

use std::borrow::Cow;

use url::{Host, Url};

use super::{findings::Findings, verdict::Verdict};
use crate::pattern::Pattern;

/// A host's name, in which `*` stands for any text.
#[derive(Clone, Debug)]
pub(crate) struct HostPattern(Pattern);

impl HostPattern {
    /// `None` if `text` is more than a host, such as a URL or a host with a port.
    pub(crate) fn new(text: &str) -> Option<Self> {
        let name = normal_name(&Host::parse(text).ok()?);
        (!name.is_empty()).then(|| Self(Pattern::new(&name)))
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

/// The host of a web URL whose authority is a name that no parser rewrites. Most URLs are such.
fn plain_host(url: &str) -> Option<&str> {
    let rest = url
        .strip_prefix("https://")
        .or_else(|| url.strip_prefix("http://"))?;
    let mut last_label = 0;
    let mut length = 0;
    for byte in rest.bytes() {
        match byte {
            b'/' | b'?' | b'#' => break,
            b'.' => last_label = length + 1,
            // Two hyphens in a row can mark Punycode.
            b'-' if !rest[..length].ends_with('-') => {}
            b'a'..=b'z' | b'0'..=b'9' => {}
            _ => return None,
        }
        length += 1;
    }
    // A last label that starts with a digit can make the name an address.
    let first_of_last_label = rest.as_bytes()[last_label..length].first()?;
    first_of_last_label
        .is_ascii_lowercase()
        .then(|| &rest[..length])
}

/// The host of `text`, unless URL parsers could disagree on it.
fn parsed_host(text: &str) -> Option<String> {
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

pub(super) fn judge<'a>(
    patterns: &[HostPattern],
    url: &'a str,
    findings: &Findings<'a>,
) -> Verdict {
    let host_of_url = || {
        plain_host(url)
            .map(Cow::from)
            .or_else(|| parsed_host(url).map(Cow::from))
    };
    match &*findings.host.get_or_make(url, host_of_url) {
        Some(host) => Verdict::of(patterns.iter().any(|pattern| pattern.0.matches(host))),
        None => Verdict::CannotJudge,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_host_is_the_one_that_the_parser_finds() {
        let pieces = [
            "a", "xn", "0x", "1", "-", ".", "A", "é", ":", "@", "/", "?", "#", "\\", "\t",
        ];
        let mut urls = vec![String::from("https://")];
        let mut plain_urls = 0;
        for _ in 0..5 {
            let longer = |start: &String| pieces.map(|piece| format!("{start}{piece}"));
            urls = urls.iter().flat_map(longer).collect();
            for url in &urls {
                if let Some(host) = plain_host(url) {
                    assert_eq!(parsed_host(url).as_deref(), Some(host), "{url}");
                    plain_urls += 1;
                }
            }
        }
        assert!(plain_urls > 10_000, "{plain_urls}");
    }
}
