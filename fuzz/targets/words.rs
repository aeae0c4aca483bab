//! Short texts that need no file. The first byte picks the parser.
#![no_main]

// These parsers are private and pure. Their callers would open a socket or start git, so their source is included.
#[expect(dead_code, reason = "the relay uses the rest")]
#[path = "../../crates/mcpgate-relay/src/dns.rs"]
mod dns;
#[expect(dead_code, reason = "the relay uses the rest")]
#[path = "../../crates/mcpgate-relay/src/proxy.rs"]
mod proxy;
#[expect(dead_code, reason = "the gate uses the rest")]
#[path = "../../crates/mcpgate-gate/src/scan/base/tree.rs"]
mod tree;

use std::{net::IpAddr, path::Component};

use mcpgate_confine::{BannedHost, HostRule, NetworkRules, authority};
use mcpgate_host::audit::{Filter, parse_time};
use mcpgate_lock::{Recognition, recognise};
use mcpgate_text::{shell, shell_word};
use serde_json::json;

/// Any text splits, and what we quote comes back as one word.
fn check_shell(text: &str) {
    _ = shell::split(text);
    _ = shell::literal_words(text);
    let quoted = shell_word(text);
    if !quoted.starts_with('$') {
        assert_eq!(
            shell::first_command(&format!("echo {quoted}")),
            ["echo", text]
        );
    }
}

/// A rule is stored as it is printed, and a ban outweighs a grant.
fn check_host(text: &str) {
    for rule in [text.parse().ok(), HostRule::of_url(text)]
        .into_iter()
        .flatten()
    {
        assert_eq!(rule.to_string().parse(), Ok(rule));
    }
    if let Some((host, port)) = authority(text) {
        let ban = BannedHost::parse(&host.to_string()).expect("a host");
        assert!(ban.covers(&host));
        if let (mcpgate_confine::Host::Address(address), Ok(rule)) = (host, text.parse()) {
            let rules = NetworkRules {
                named: vec![rule],
                banned: vec![ban],
                ..NetworkRules::default()
            };
            assert!(!rules.allows(&[], address, port.unwrap_or(443)));
        }
    }
    if let Some(ban) = BannedHost::parse(text) {
        assert_eq!(BannedHost::parse(&String::from(ban.clone())), Some(ban));
    }
}

/// A package's name can be neither a flag nor a path for the installer.
fn check_package(text: &str) {
    let args: Vec<_> = text.split('\n').map(String::from).collect();
    for runner in ["npx", "npm", "uvx", "uv", "env", "sh"] {
        if let Recognition::Package(request) = recognise(runner, &args, None) {
            let name = request.package();
            assert!(
                !name.is_empty() && !name.starts_with(['-', '.', '/']),
                "{name:?}"
            );
            assert!(
                !name.contains(|c: char| c == ':' || !c.is_ascii_graphic()),
                "{name:?}"
            );
        }
    }
}

/// An entry made at a time is since that time, and not until it.
fn check_time(text: &str) {
    let Ok(time) = parse_time(text) else {
        return;
    };
    let entry = json!({ "time": time.to_string() });
    let mut filter = Filter {
        since: Some(time),
        ..Filter::default()
    };
    assert!(filter.selects(&entry));
    filter.until = Some(time);
    assert!(!filter.selects(&entry));
}

/// An answer fits in a datagram, has the query's id, and is never taken for a query.
fn check_query(message: &[u8]) {
    let Some(query) = dns::Query::parse(message) else {
        return;
    };
    let addresses = [[IpAddr::from([1; 4]); 20], [IpAddr::from([1_u8; 16]); 20]].concat();
    for answer in [query.answer(&addresses), query.no_such_name()] {
        assert!(answer.len() <= dns::MAX_MESSAGE_BYTES);
        assert_eq!(answer[..2], message[..2]);
        assert!(dns::Query::parse(&answer).is_none());
    }
}

/// The user's proxy gets one request, which names the host that was judged and no other.
fn check_proxy_request(head: &[u8]) {
    let Some(request) = proxy::ProxyRequest::parse(head) else {
        return;
    };
    let mut headers = [httparse::EMPTY_HEADER; 256];
    let mut passed = httparse::Request::new(&mut headers);
    let length = passed.parse(&request.head).expect("a request");
    assert_eq!(length, httparse::Status::Complete(request.head.len()));

    let values = |name: &str| -> Vec<_> {
        let headers = passed.headers.iter();
        let named = headers.filter(|header| header.name.eq_ignore_ascii_case(name));
        named.map(|header| header.value).collect()
    };
    assert!(values("content-length").len() + values("transfer-encoding").len() <= 1);
    let [host_header] = values("host")[..] else {
        panic!("not one Host header");
    };
    let target = passed.path.expect("a target");
    let target = target.split_once("://").map_or(target, |(_, rest)| rest);
    for place in [target, str::from_utf8(host_header).expect("text")] {
        let (host, port) = authority(place).expect("a host");
        assert_eq!(host, request.host);
        assert!(port.is_none_or(|port| port == request.port));
    }
}

/// No path of a commit leads out of its copy, or into a git folder.
fn check_listing(listing: &[u8]) {
    for entry in tree::entries(listing) {
        assert!(entry.path.components().all(
            |part| matches!(part, Component::Normal(name) if !name.eq_ignore_ascii_case(".git"))
        ));
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((parser, bytes)) = input.split_first() else {
        return;
    };
    let text = String::from_utf8_lossy(bytes);
    match parser {
        b'd' => check_query(bytes),
        b'h' => check_host(&text),
        b'l' => check_listing(bytes),
        b'p' => check_package(&text),
        b'r' => check_proxy_request(bytes),
        b's' => check_shell(&text),
        b't' => check_time(&text),
        _ => {}
    }
});
