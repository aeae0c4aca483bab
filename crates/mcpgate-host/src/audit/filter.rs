//! Which entries are asked for, by `mcpgate log` and by the console alike.

use jiff::Timestamp;
use serde_json::Value;

/// Selects the entries that meet all of its conditions. A name must equal the whole of its field.
#[derive(Default)]
pub struct Filter {
    /// The server's name.
    pub server: Option<String>,
    /// The tool's name on its server.
    pub tool: Option<String>,
    /// Such as `allowed`, `denied` or `approved`.
    pub outcome: Option<String>,
    /// `model`, `mcp-app` or `user`.
    pub source: Option<String>,
    /// The project's canonical path.
    pub project: Option<String>,
    /// The earliest time that is selected.
    pub since: Option<Timestamp>,
    /// The earliest time that is too late.
    pub until: Option<Timestamp>,
}

impl Filter {
    /// Whether `entry` is one of those asked for.
    pub fn selects(&self, entry: &Value) -> bool {
        let names = [
            ("server", &self.server),
            ("tool", &self.tool),
            ("outcome", &self.outcome),
            ("source", &self.source),
            ("project", &self.project),
        ];
        let has_names = names
            .into_iter()
            .all(|(key, wanted)| wanted.as_ref().is_none_or(|wanted| entry[key] == *wanted));
        entry.is_object() && has_names && self.selects_time(entry)
    }

    fn selects_time(&self, entry: &Value) -> bool {
        if self.since.is_none() && self.until.is_none() {
            return true;
        }
        let Some(Ok(time)) = entry["time"].as_str().map(str::parse::<Timestamp>) else {
            return false;
        };
        self.since.is_none_or(|since| time >= since) && self.until.is_none_or(|until| time < until)
    }
}
