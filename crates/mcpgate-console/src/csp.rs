//! The Content Security Policy of an App, from the domains that it declares.

use serde_json::Value;

const MAX_DOMAINS: usize = 32;

/// What an App may load and reach.
///
/// It follows the reference host (`examples/basic-host` of `modelcontextprotocol/ext-apps`), less `'self'`,
/// which would be loopback, and form posts. `eval`, `blob:` and `data:` give an App's own inline script
/// nothing more to reach, since what they run inherits this policy.
pub(crate) struct AppPolicy {
    /// The value of the `Content-Security-Policy` header.
    pub(crate) header: String,
    /// Every domain in it, sorted.
    pub(crate) domains: Vec<String>,
}

fn is_label(label: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-';
    (1..64).contains(&label.len()) && label.bytes().all(is_allowed)
}

fn is_public_name(host: &str) -> bool {
    let Some((_, last_label)) = host.rsplit_once('.') else {
        return false;
    };
    // A last label that starts with a digit is part of an IP address, in one of its many notations.
    host.split('.').all(is_label)
        && last_label.starts_with(|c: char| c.is_ascii_alphabetic())
        && !["localhost", "localdomain"].contains(&last_label)
}

/// A declared domain as a CSP source, if it is a public name over TLS and nothing else.
fn source(declared: &str) -> Option<String> {
    let (scheme, rest) = declared.split_once("://").unwrap_or(("https", declared));
    let authority = rest.strip_suffix('/').unwrap_or(rest).to_ascii_lowercase();
    let (host, port) = authority.split_once(':').unwrap_or((&authority, "443"));
    let is_port = port.bytes().all(|byte| byte.is_ascii_digit()) && port.parse::<u16>().is_ok();
    let is_allowed = matches!(scheme, "https" | "wss")
        && is_public_name(host.strip_prefix("*.").unwrap_or(host))
        && is_port;
    is_allowed.then(|| format!("{scheme}://{authority}"))
}

fn sources(declared: &Value) -> Vec<String> {
    let declared = declared.as_array().into_iter().flatten();
    declared
        .filter_map(|domain| source(domain.as_str()?))
        .take(MAX_DOMAINS)
        .collect()
}

fn list_or_none(sources: &[String]) -> String {
    if sources.is_empty() {
        "'none'".into()
    } else {
        sources.join(" ")
    }
}

impl AppPolicy {
    /// The policy for an App whose `_meta.ui.csp` is `declared`.
    pub(crate) fn new(declared: &Value) -> Self {
        let connect = sources(&declared["connectDomains"]);
        let resource = sources(&declared["resourceDomains"]);
        let frame = sources(&declared["frameDomains"]);
        let base = sources(&declared["baseUriDomains"]);
        let workers = format!("blob: {}", resource.join(" "));
        let resources = format!("data: {workers}");
        let header = format!(
            "default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval' {resources}; \
             style-src 'unsafe-inline' {resources}; img-src {resources}; media-src {resources}; \
             font-src {resources}; worker-src {workers}; \
             connect-src {}; frame-src {}; base-uri {}; object-src 'none'; form-action 'none'",
            list_or_none(&connect),
            list_or_none(&frame),
            list_or_none(&base),
        );
        let mut domains = [connect, resource, frame, base].concat();
        domains.sort();
        domains.dedup();
        Self { header, domains }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_public_names_over_tls_get_into_the_policy() {
        let refused = [
            "*",
            "https://*",
            "https://*.com",
            "http://example.test",
            "https://localhost:1",
            "https://a.LOCALHOST",
            "https://127.0.0.1",
            "https://0x7f.1",
            "https://[::1]",
            "https://2130706433",
            "https://a.test; script-src *",
            "https://a.test 'self'",
            "https://a.test:*",
            "'unsafe-eval'",
            "data:",
        ];
        let AppPolicy { header, domains } = AppPolicy::new(
            &json!({"connectDomains": ([&refused[..], &["wss://*.example.test:8443", "cdn.example.test"]].concat())}),
        );
        assert_eq!(
            domains,
            ["https://cdn.example.test", "wss://*.example.test:8443"]
        );
        assert!(
            header.contains(
                "connect-src wss://*.example.test:8443 https://cdn.example.test; frame-src 'none';"
            ) && !header.contains("'self'")
        );
    }
}
