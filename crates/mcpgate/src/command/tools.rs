//! `mcpgate tools`

use std::io;

use clap::Args;
use mcpgate_broker::{Effect, Policy};
use mcpgate_host::{Inspection, ListedTool, mode_notice};
use serde::Serialize;
use serde_json::json;

use crate::{
    error::{CommandError, CommandResult},
    options::{PolicyOptions, SharedOptions},
    output::{self, BAD, BOLD, DIM, GOOD, Output, PLAIN, WARNING},
    policy::{
        argument_rule::ArgumentRule,
        tools::{PolicyServer, argument_names, ground_in_words, hint, server_names},
    },
};

#[derive(Args)]
pub(crate) struct Tools {
    /// The server's name [default: every server]
    server: Option<String>,
    /// Start the servers and ask them, even where their tools are remembered
    #[arg(long)]
    refresh: bool,
    #[command(flatten)]
    policy: PolicyOptions,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ToolRow {
    name: String,
    description: Option<String>,
    arguments: Vec<String>,
    read_only_hint: Option<bool>,
    destructive_hint: Option<bool>,
    #[serde(serialize_with = "effect_name")]
    effect: Effect,
    decided_by: String,
    /// The rules that give some calls another effect.
    argument_rules: Vec<ArgumentRule>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct ServerRow {
    name: String,
    /// Whether a repository had a say in it, so that its hints count for nothing.
    gated: bool,
    tools: Vec<ToolRow>,
    /// What was left out of its lists.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
    /// Why its tools are not known.
    error: Option<String>,
}

fn effect_name<S: serde::Serializer>(effect: &Effect, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(effect.as_str())
}

impl Tools {
    pub(crate) fn run(self, shared: &SharedOptions) -> CommandResult {
        let context = shared.context()?;
        let whole = Inspection::read(&self.policy.host_options(context.clone()));
        let policy = whole.policy().map_err(CommandError::problem)?;
        let find = |name: &str| PolicyServer::find(&context, &self.policy, "tools", name);
        let mut rows = Vec::new();
        if let Some(name) = &self.server {
            rows.push(self.server_row(&find(name)?)?);
        } else {
            for name in server_names(&context) {
                let row = find(&name).and_then(|server| self.server_row(&server));
                rows.push(row.unwrap_or_else(|error| ServerRow {
                    name,
                    error: error.message().map(Into::into),
                    ..ServerRow::default()
                }));
            }
        }
        if shared.json {
            return Ok(output::json(
                &json!({"mode": policy.mode().as_str(), "servers": rows}),
            )?);
        }
        let out = &mut Output::stdout();
        if rows.is_empty() {
            return Ok(out.line("No MCP servers were found.")?);
        }
        if let Some(notice) = mode_notice(policy) {
            out.styled(WARNING, format!("{notice}."))?;
        }
        for row in &rows {
            row.print(out)?;
        }
        Ok(out.styled(
            DIM,
            "To be asked less, see `mcpgate suggest` and `mcpgate allow SERVER TOOL`.",
        )?)
    }

    fn server_row(&self, server: &PolicyServer) -> CommandResult<ServerRow> {
        let tools = if self.refresh {
            server.fetched_tools()?
        } else {
            server.tools()?
        };
        let inspection = Inspection::read(&server.options);
        let policy = inspection.policy().map_err(CommandError::problem)?;
        Ok(ServerRow {
            name: server.name().into(),
            gated: server.server.requires_approval(),
            tools: tools.iter().map(|tool| ToolRow::of(tool, policy)).collect(),
            notes: inspection.definition_notes(server.name()),
            error: None,
        })
    }
}

impl ServerRow {
    fn print(&self, out: &mut Output) -> io::Result<()> {
        let note = if self.gated {
            " (a repository's server: its hints are only its own claim)"
        } else {
            ""
        };
        out.parts(&[(BOLD, &self.name), (DIM, note)])?;
        match &self.error {
            Some(error) => out.block(WARNING, error)?,
            None if self.tools.is_empty() => out.line("  It has no tools.")?,
            None => {}
        }
        let names = self.tools.iter().map(|tool| tool.name.chars().count());
        let width = names.max().unwrap_or_default().min(MAX_NAME_WIDTH);
        for tool in &self.tools {
            tool.print(out, width)?;
        }
        for note in &self.notes {
            out.styled(WARNING, format!("  Note: {note}"))?;
        }
        out.line("")
    }
}

/// One long name must not push every other line off the screen.
const MAX_NAME_WIDTH: usize = 40;

impl ToolRow {
    fn of(tool: &ListedTool, policy: &Policy) -> Self {
        let mut argument_rules = Vec::new();
        let (effect, decided_by) = match &tool.ruled {
            Ok((target, ruling)) => {
                argument_rules = ArgumentRule::all_for(policy, target);
                (
                    ruling.effect,
                    ground_in_words(ruling.ground, target, policy.mode()),
                )
            }
            Err(refusal) => (Effect::Deny, refusal.text_for_user()),
        };
        Self {
            name: tool.name.clone(),
            description: tool.definition["description"].as_str().map(Into::into),
            arguments: argument_names(tool).map(Into::into).collect(),
            read_only_hint: hint(tool, "readOnlyHint"),
            destructive_hint: hint(tool, "destructiveHint"),
            effect,
            decided_by,
            argument_rules,
        }
    }

    fn print(&self, out: &mut Output, width: usize) -> io::Result<()> {
        let hints = match (self.read_only_hint, self.destructive_hint) {
            (Some(true), _) => "read-only",
            (_, Some(true)) => "destructive",
            (Some(false), _) | (_, Some(false)) => "writes",
            (None, None) => "no hint",
        };
        let style = match self.effect {
            Effect::Allow => GOOD,
            Effect::Ask => WARNING,
            Effect::Deny => BAD,
        };
        let mut why = self.decided_by.clone();
        for rule in &self.argument_rules {
            why += &format!("; {rule}");
        }
        out.parts(&[
            (PLAIN, &format!("  {:width$}  {hints:11}  ", self.name)),
            (style, &format!("{:5}  ", self.effect.as_str())),
            (DIM, &why),
        ])
    }
}
