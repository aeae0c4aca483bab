//! Holding an entry against the administrator's `banned`.

use std::{
    collections::BTreeSet,
    fmt,
    path::{Path, PathBuf},
};

use mcpgate_config::{Context, Reader, Values};
use mcpgate_confine::{BannedHost, Host, HostRule, authority};
use mcpgate_os::Stamp;
use serde_json::{Value, json};
use url::Url;

use super::{
    AdminPolicy,
    ban_rule::{BanRule, package_name},
    reached::Reached,
};
use crate::{
    State,
    programs::{last_part, program_name},
    server_state::Verdict,
};

/// Why the administrator's file keeps a server from starting.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ban {
    file: PathBuf,
    /// The kind and the text of the entry of `banned`. `None` if the server is too involved to check.
    rule: Option<(&'static str, String)>,
}

impl Ban {
    /// The administrator's file.
    pub fn file(&self) -> &Path {
        &self.file
    }

    pub(crate) fn remedy(&self) -> String {
        format!(
            "no approval lifts that: ask your administrator, who can edit `banned` in {}",
            self.file.display()
        )
    }

    pub(crate) fn verdict(&self) -> Verdict {
        Verdict::new(State::Rejected, self.to_string(), self.remedy())
    }

    pub(crate) fn to_json(&self) -> Value {
        let (kind, rule) = self.rule.clone().unzip();
        json!({"file": self.file.to_string_lossy(), "kind": kind, "rule": rule})
    }

    fn of_host(file: &Path, rule: &BanRule) -> Self {
        Self {
            file: file.into(),
            rule: Some(("host", rule.written.clone())),
        }
    }
}

impl fmt::Display for Ban {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "banned by {}, ", self.file.display())?;
        match &self.rule {
            Some((kind, rule)) => write!(f, "which lists the {kind} {rule}"),
            None => f.write_str("since its command is too long or too deeply nested to check"),
        }
    }
}

/// The host of what follows a URL's `://`, as a plain parser and as a browser would read it.
fn add_host(text: &str, hosts: &mut BTreeSet<Host>) {
    let before_path = text.split(['/', '?', '#']).next().unwrap_or(text);
    let without_user = before_path.rsplit('@').next().unwrap_or(before_path);
    // A database's URL may list several hosts, and its options may follow a semicolon.
    for piece in without_user.split([',', ';']).chain([before_path]) {
        let plain = piece.split(':').next().and_then(authority);
        let url = Url::parse(&format!("http://{piece}")).ok();
        let by_browser = url.as_ref().and_then(Url::host_str).and_then(authority);
        hosts.extend(plain.into_iter().chain(by_browser).map(|(host, _)| host));
    }
}

fn hosts_of(reached: &Reached) -> BTreeSet<Host> {
    let mut hosts = BTreeSet::new();
    for text in reached.words.iter().chain(&reached.values) {
        let url = Url::parse(text).ok();
        add_host(
            url.as_ref().and_then(Url::host_str).unwrap_or_default(),
            &mut hosts,
        );
        for rest in text.split("://").skip(1) {
            let mut pieces = rest.split(|c: char| c.is_whitespace() || "\"'`<>()&".contains(c));
            add_host(pieces.next().unwrap_or(rest), &mut hosts);
        }
    }
    for word in &reached.words {
        // A bare number would be read as an address, and a bare word is seldom a host.
        let value = word.rsplit('=').next().unwrap_or(word);
        if value
            .split('/')
            .next()
            .is_some_and(|it| it.contains(['.', ':']))
        {
            add_host(value, &mut hosts);
        }
    }
    hosts
}

fn is_package(banned: &str, name: &str) -> bool {
    match banned.strip_suffix('*') {
        Some(start) => name.starts_with(start),
        None => name
            .strip_prefix(banned)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('/')),
    }
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    let stamp = Stamp::of(one);
    matches!(stamp, Stamp::File { .. }) && stamp == Stamp::of(other)
}

fn runs_command(banned: &str, programs: &BTreeSet<PathBuf>, context: &Context) -> bool {
    let mut files = programs.iter().filter(|path| path.is_absolute());
    if banned.starts_with('/') {
        let banned = Path::new(banned);
        return files.any(|path| path == banned || is_same_file(path, banned));
    }
    let has_name = |path: &PathBuf| {
        let path = path.to_string_lossy();
        [last_part(&path), program_name(&path)]
            .iter()
            .any(|name| name.eq_ignore_ascii_case(banned))
    };
    // A hard link has no trace of the name. A symlink of that name may lead to a file that is many programs.
    let search_path = context.var("PATH").unwrap_or_default();
    programs.iter().any(has_name)
        || std::env::split_paths(search_path)
            .map(|folder| folder.join(banned))
            .filter(|installed| installed.symlink_metadata().is_ok_and(|it| it.is_file()))
            .any(|installed| files.clone().any(|path| is_same_file(path, &installed)))
}

impl AdminPolicy {
    /// The hosts to which no confined server connects.
    pub fn banned_hosts(&self) -> Vec<BannedHost> {
        self.banned
            .iter()
            .filter_map(|rule| rule.host.clone())
            .collect()
    }

    pub(crate) fn ban_on_grant(&self, grant: &HostRule) -> Option<Ban> {
        let granted = BannedHost::parse(&grant.to_string())?;
        let mut rules = self.banned.iter();
        let rule = rules.find(|rule| {
            rule.host
                .as_ref()
                .is_some_and(|it| it.covers_all_of(&granted))
        })?;
        Some(Ban::of_host(&self.file, rule))
    }

    /// The first ban that the entry falls under.
    pub(crate) fn ban_on(&self, values: Values<'_>, reader: &mut Reader) -> Option<Ban> {
        if self.banned.is_empty() {
            return None;
        }
        let reached = Reached::by(values, reader);
        let hosts = hosts_of(&reached);
        // In `alias@npm:name` and in Deno's `npm:name`, the last name is what is fetched.
        let specifiers = reached
            .packages
            .iter()
            .filter_map(|it| it.rsplit("npm:").next());
        let packages: Vec<_> = specifiers.filter_map(package_name).collect();
        let context = values.expander.context;
        let kind_that_matches = |rule: &BanRule| {
            let BanRule {
                command,
                package,
                host,
                ..
            } = rule;
            if package
                .as_ref()
                .is_some_and(|it| packages.iter().any(|name| is_package(it, name)))
            {
                Some("package")
            } else if command
                .as_ref()
                .is_some_and(|it| runs_command(it, &reached.programs, context))
            {
                Some("command")
            } else {
                let host = host.as_ref()?;
                hosts.iter().any(|it| host.covers(it)).then_some("host")
            }
        };
        let mut rules = self.banned.iter();
        let rule = rules.find_map(|rule| Some((kind_that_matches(rule)?, rule.written.clone())));
        (rule.is_some() || reached.is_too_involved).then(|| Ban {
            file: self.file.clone(),
            rule,
        })
    }
}
