//! A tool call that a client is about to make, and which servers its names could stand for.

/// A tool call that a client is about to make.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Attempt {
    /// The names under which the tool is called: the client's, and any inside a proxy call.
    pub tools: Vec<String>,
    /// The servers that the client, or a proxy call, names outright.
    pub servers: Vec<String>,
    /// Whether it is known to go to some MCP server.
    pub is_mcp: bool,
    /// Whether it can reach every server, as a script can.
    pub reaches_all: bool,
    /// Whether the server called `gate` is known to be our gateway.
    pub gateway_is_ours: bool,
    /// The names of further servers that are known to be our gateways, and so enforce the gate themselves.
    pub own_gateways: Vec<String>,
    /// How it says which tool it is for.
    pub route: Route,
}

/// How a call says which of a server's tools it is for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Route {
    /// By the client's name for the tool.
    #[default]
    Direct,
    /// The client gives both names unchanged.
    Exact {
        /// The server's name.
        server: String,
        /// The tool's name on that server.
        tool: String,
    },
    /// By the arguments of a proxy tool.
    Proxy {
        /// The server, if the call names it.
        server: Option<String>,
        /// The tool, with or without its server's prefix.
        tool: String,
    },
    /// It runs a script, which can call any tool.
    Script,
    /// It calls no tool, as when it reads a resource.
    NoTool,
}

/// Clients shorten a tool's name to about this length.
pub(crate) const SHORTENED_NAME_LENGTH: usize = 63;
/// A shortened name is sure to keep this much of its start.
const KEPT_PREFIX_LENGTH: usize = 20;

/// `name` as lower-case words, each followed by `_`.
///
/// Clients replace, drop or repeat what a tool's name cannot hold, so only letters and digits are compared.
pub(crate) fn comparable(name: &str) -> String {
    name.split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(|word| word.to_ascii_lowercase() + "_")
        .collect()
}

/// `name` as pi-mcp-adapter writes it, with other characters as their code points.
fn with_code_points(name: &str) -> String {
    let mut written = String::new();
    for character in name.chars() {
        if character.is_ascii_alphanumeric() || "_-".contains(character) {
            written.push(character);
        } else {
            written += &format!("_{:x}_", u32::from(character));
        }
    }
    written
}

/// The comparable ways in which the name of a tool of `server` can start.
pub(crate) fn prefixes_of(server: &str) -> Vec<String> {
    let mut prefixes = Vec::new();
    for full in [comparable(server), comparable(&with_code_points(server))] {
        prefixes.extend(full.strip_suffix("mcp_").map(comparable));
        prefixes.push(full);
    }
    prefixes.retain(|prefix| !prefix.is_empty());
    prefixes
}

fn has_prefix(tool: &str, prefixes: &[String]) -> bool {
    let name = comparable(tool);
    let without_mcp = name.strip_prefix("mcp_").unwrap_or(&name);
    prefixes.iter().any(|prefix| {
        let mut prefix = prefix.as_str();
        if tool.len() >= SHORTENED_NAME_LENGTH {
            prefix = &prefix[..prefix.len().min(KEPT_PREFIX_LENGTH)];
        }
        name.starts_with(prefix) || without_mcp.starts_with(prefix)
    })
}

impl Attempt {
    pub(crate) fn may_reach(&self, server: &str) -> bool {
        let prefixes = prefixes_of(server);
        // A name with no letter or digit leaves no trace in a tool's name.
        let is_untraceable = self.is_mcp && prefixes.is_empty() && !self.tools.is_empty();
        self.reaches_all
            || is_untraceable
            || self
                .servers
                .iter()
                .any(|named| comparable(named) == comparable(server))
            || self.tools.iter().any(|tool| has_prefix(tool, &prefixes))
    }
}
