//! Which tools of which servers a client's call could be for. Clients rewrite names, so there may be several.

use crate::attempt::{Attempt, Route, SHORTENED_NAME_LENGTH, comparable, prefixes_of};

/// What a client's name for a tool tells of the real name of the tool, or of its server.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TracedName {
    /// It is this.
    Exact(String),
    /// It is this, but for the characters that are neither letters nor digits.
    Simplified(String),
    /// It starts like this, but for those characters.
    Start(String),
}

impl TracedName {
    const ANY: Self = Self::Start(String::new());

    /// As much of the name as is known.
    pub fn text(&self) -> &str {
        match self {
            Self::Exact(text) | Self::Simplified(text) | Self::Start(text) => text,
        }
    }
}

/// One tool that a call could be for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Destination {
    /// The server's name.
    pub server: TracedName,
    /// The tool's name on that server.
    pub tool: TracedName,
}

/// The fewest hexadecimal digits that a client adds to a name that is too long or is taken.
const HASH_LENGTH: usize = 8;

fn without_hash(name: &str) -> Option<&str> {
    let (start, end) = name.rsplit_once('_')?;
    (end.len() >= HASH_LENGTH && end.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(start)
}

/// The readings of a `part` of a name. An end that looks like a hash may be one, or may be the name's own.
fn readings(part: &str, is_shortened: bool) -> Vec<TracedName> {
    let mut names = vec![TracedName::Simplified(part.into())];
    match without_hash(part) {
        Some(start) if is_shortened => names.push(TracedName::Start(start.into())),
        Some(start) => names.push(TracedName::Simplified(start.into())),
        None => {}
    }
    names
}

/// Each way to divide `name` at a `separator`, also where several overlap.
fn divisions<'a>(name: &'a str, separator: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
    name.char_indices()
        .filter_map(move |(at, _)| Some((&name[..at], name[at..].strip_prefix(separator)?)))
}

/// What follows each prefix in `name` that stands for `server`.
fn after_prefix<'a>(name: &'a str, server: &str) -> Vec<&'a str> {
    let prefixes = prefixes_of(server);
    let stands_for_server = |start: &str| {
        let start = comparable(start);
        let without_mcp = start.strip_prefix("mcp_").unwrap_or(&start);
        prefixes
            .iter()
            .any(|prefix| *prefix == start || prefix == without_mcp)
    };
    divisions(name, "_")
        .chain(divisions(name, "-"))
        .filter(|(start, rest)| !rest.is_empty() && stands_for_server(start))
        .map(|(_, rest)| rest)
        .collect()
}

struct Tracer<'a> {
    known: &'a [&'a str],
    found: Vec<Destination>,
}

impl Tracer<'_> {
    fn add(&mut self, server: &TracedName, tool: TracedName) {
        let server = server.clone();
        self.found.push(Destination { server, tool });
    }

    /// The known servers that a client could have written as `written`, or else that name itself.
    fn servers(&self, written: TracedName) -> Vec<TracedName> {
        let TracedName::Simplified(text) = &written else {
            return vec![written];
        };
        let words = comparable(text);
        let alike = self.known.iter().filter(|name| comparable(name) == words);
        let mut servers: Vec<_> = alike.map(|name| exact(name)).collect();
        if !self.known.contains(&text.as_str()) {
            servers.push(written);
        }
        servers
    }

    /// `mcp__SERVER__TOOL`, without its `mcp__`. Either name can hold `__` too.
    fn divided(&mut self, name: &str, is_shortened: bool) {
        for (server, tool) in divisions(name, "__") {
            for reading in readings(server, false) {
                for server in self.servers(reading) {
                    for tool in readings(tool, is_shortened) {
                        self.add(&server, tool);
                    }
                }
            }
        }
        // Of a name with a very long server, only the start of the server's is left.
        if let Some(start) = without_hash(name).filter(|_| is_shortened) {
            let start = start.trim_end_matches('_');
            if !start.contains("__") {
                self.add(&TracedName::Start(start.into()), TracedName::ANY);
            }
        }
    }

    /// `SERVER_TOOL`. pi-mcp-adapter adds no prefix to a tool's name that has it already.
    fn prefixed(&mut self, name: &str, server: &str) {
        let tools = after_prefix(name, server);
        let whole = (!tools.is_empty()).then(|| name.trim_start_matches("mcp__"));
        for tool in tools.into_iter().chain(whole) {
            self.add(&exact(server), TracedName::Simplified(tool.into()));
        }
    }

    /// The client names the server, and its name for the tool starts with that server's.
    fn on_server(&mut self, name: &str, server: &str) {
        let mut divided = divisions(name.strip_prefix("mcp__").unwrap_or_default(), "__");
        match divided.find(|(start, _)| comparable(start) == comparable(server)) {
            Some((written, tool)) => {
                // A plugin's server has colons in its name, and rules know it as its tools' names do.
                for server in [server, written] {
                    self.add(&exact(server), TracedName::Simplified(tool.into()));
                }
            }
            None => self.add(&exact(server), TracedName::ANY),
        }
    }

    fn direct(&mut self, name: &str, attempt: &Attempt) {
        if let Some(server) = attempt.servers.first() {
            return self.on_server(name, server);
        }
        self.by_name(name);
        if self.found.is_empty() && attempt.is_mcp {
            self.add(&TracedName::ANY, TracedName::ANY);
        }
    }

    fn by_name(&mut self, name: &str) {
        if let Some(rest) = name.strip_prefix("mcp__") {
            self.divided(rest, name.len() >= SHORTENED_NAME_LENGTH);
        }
        if self.found.is_empty() {
            for server in self.known {
                self.prefixed(name, server);
            }
        }
    }

    /// The proxy takes a tool's name with or without a prefix, and looks in every server unless one is named.
    fn proxied(&mut self, tool: &str, server: Option<&str>) {
        let servers = match server {
            Some(server) => self.servers(TracedName::Simplified(server.into())),
            None => self.known.iter().map(|name| exact(name)).collect(),
        };
        for server in &servers {
            self.prefixed(tool, server.text());
        }
        let is_untraced = server.is_none() && self.found.is_empty();
        for server in &servers {
            self.add(server, TracedName::Simplified(tool.into()));
        }
        if is_untraced {
            let endings = divisions(tool, "_").map(|(_, rest)| rest);
            for tool in endings.chain([tool]) {
                self.add(&TracedName::ANY, TracedName::Simplified(tool.into()));
            }
        }
    }
}

fn exact(name: &str) -> TracedName {
    TracedName::Exact(name.into())
}

/// No client gives a tool a longer name. One that is longer could be for anything.
const MAX_TRACED_LENGTH: usize = 512;

/// The tools that `attempt` could be for, the likeliest first, given the names of the `known` servers.
pub(crate) fn destinations(attempt: &Attempt, known: &[&str]) -> Vec<Destination> {
    let mut tracer = Tracer {
        known,
        found: Vec::new(),
    };
    let name = attempt.tools.first().map_or("", String::as_str);
    let is_too_long = |name: &str| name.len() > MAX_TRACED_LENGTH;
    match &attempt.route {
        Route::NoTool => {}
        Route::Exact { server, tool } => tracer.add(&exact(server), exact(tool)),
        Route::Direct if !is_too_long(name) => tracer.direct(name, attempt),
        Route::Proxy { server, tool } if !is_too_long(name) && !is_too_long(tool) => {
            // A tool with an argument named `tool` looks like a server's own proxy.
            tracer.by_name(name);
            tracer.proxied(tool, server.as_deref());
        }
        Route::Script | Route::Direct | Route::Proxy { .. } => {
            tracer.add(&TracedName::ANY, TracedName::ANY);
        }
    }
    tracer.found.dedup();
    tracer.found
}
