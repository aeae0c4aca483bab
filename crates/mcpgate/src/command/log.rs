//! `mcpgate log`

mod text;

use std::{collections::VecDeque, io, path::Path, time::Duration};

use clap::Args;
use jiff::Timestamp;
use mcpgate_gate::Context;
use mcpgate_host::audit::{Filter, Search, Tail, log_file, logged_project, parse_time};
use serde_json::Value;

use crate::{error::CommandResult, options::SharedOptions, output};

const FOLLOW_INTERVAL: Duration = Duration::from_millis(200);

#[derive(Args)]
pub(crate) struct Log {
    /// Only this server
    #[arg(long, value_name = "NAME")]
    server: Option<String>,
    /// Only this tool
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// Only this outcome, such as allowed, denied, revoked or approved
    #[arg(long)]
    outcome: Option<String>,
    /// Only this source: model, mcp-app or user
    #[arg(long)]
    source: Option<String>,
    /// Only since then: a span such as 2h, 7d or 1w, or a local date with or without a time
    #[arg(long, value_name = "WHEN", value_parser = parse_time)]
    since: Option<Timestamp>,
    /// Only before then, in the forms that --since takes
    #[arg(long, value_name = "WHEN", value_parser = parse_time)]
    until: Option<Timestamp>,
    /// Only the last N entries
    #[arg(long, short = 'n', value_name = "N")]
    last: Option<usize>,
    /// Keep printing entries as they are written
    #[arg(long, short)]
    follow: bool,
}

fn print(entry: &Value, json: bool) -> io::Result<()> {
    if json {
        output::print(&entry.to_string())
    } else {
        text::print(entry)
    }
}

/// The log's name for a project. A folder that is gone must be in the log, or it is taken for a typing error.
fn known_project(context: &Context, typed: &Path) -> CommandResult<String> {
    let project = logged_project(context, typed);
    let Err(unusable) = context.clone().with_project(Path::new(&project)) else {
        return Ok(project);
    };
    let mut search = Search::open(&log_file(context))?;
    while let Some(entry) = search.next_entry()? {
        if entry["project"] == project {
            return Ok(project);
        }
    }
    Err(unusable.into())
}

impl Log {
    pub(crate) fn run(self, shared: &SharedOptions) -> CommandResult {
        let context = Context::current()?;
        let project = match &shared.project {
            Some(typed) => Some(known_project(&context, typed)?),
            None => None,
        };
        let filter = Filter {
            server: self.server,
            tool: self.tool,
            outcome: self.outcome,
            source: self.source,
            project,
            since: self.since,
            until: self.until,
        };
        let mut tail = Tail::all(&context)?;
        let mut limit = self.last;
        loop {
            let mut latest = VecDeque::new();
            tail.read(|entry| {
                if !filter.selects(&entry) {
                    return Ok(());
                }
                let Some(limit) = limit else {
                    return print(&entry, shared.json);
                };
                latest.push_back(entry);
                if latest.len() > limit {
                    latest.pop_front();
                }
                Ok(())
            })?;
            for entry in &latest {
                print(entry, shared.json)?;
            }
            if !self.follow {
                return Ok(());
            }
            // --last limits only the entries that were there at the start.
            limit = None;
            std::thread::sleep(FOLLOW_INTERVAL);
        }
    }
}
