//! `mcpgate explain`

mod changes;

use std::{io, path::Path};

use clap::Args;
use mcpgate_broker::{Arguments, Effect, Ground, Mode};
use mcpgate_clients::Naming;
use mcpgate_gate::Reader;
use mcpgate_host::{
    Options, RequestError, Served, ToolInspection, inspect_call, load_policy, mode_notice,
    policy_file,
};
use serde_json::json;

use self::changes::{PolicyChange, possible_changes};
use crate::{
    error::{CommandError, CommandResult},
    options::{PolicyOptions, SharedOptions},
    output::{self, BAD, BOLD, DIM, GOOD, Output, PLAIN, WARNING},
    policy::{
        argument_rule::ArgumentRule,
        tools::{PolicyServer, ground_in_words},
        unused,
    },
    spelling::did_you_mean,
};

#[derive(Args)]
pub(crate) struct Explain {
    /// The server's name
    server: String,
    /// The tool's name, as its server gives it
    tool: String,
    /// The call's arguments, as a JSON object [default: rules on arguments are only named]
    #[arg(value_name = "JSON", value_parser = Arguments::parse)]
    arguments: Option<Arguments>,
    #[command(flatten)]
    policy: PolicyOptions,
}

impl Explain {
    pub(crate) fn run(self, shared: &SharedOptions) -> CommandResult {
        let mut gate = shared.gate()?;
        let state = gate.state();
        let server = PolicyServer::find(gate.context(), &self.policy, "explain", &self.server)?;
        let options = &server.options;
        let file = policy_file(&options.context);
        let policy =
            load_policy(options, state.checkout(), &mut Reader::default()).map_err(|error| {
                CommandError::Problem(format!(
                    "every call is refused: {error}\n  {}",
                    error.remedy()
                ))
            })?;
        let inspection = match self.inspect(options) {
            Ok(inspection) => inspection,
            Err(refusal) => return Ok(self.print_refusal(&refusal, shared.json)?),
        };

        let ruling = inspection.ruling;
        let decided_by = ruling.ground.describe(&inspection.target).to_string();
        let is_left_to_client = ruling.effect == Effect::Ask && self.is_left_to_client(options);
        let project = state.project().and_then(Path::to_str);
        let agent = self.policy.agent.as_deref();
        let mut changes = possible_changes(&policy, ruling, &inspection.target, project, agent);
        if !inspection.is_known && server.cached_tools().is_ok_and(|tools| tools.is_some()) {
            // A rule for a misspelt tool would do nothing.
            changes.clear();
        }
        let argument_rules = ArgumentRule::all_for(&policy, &inspection.target);
        let unused_rules = unused::find(gate.context(), &state, &self.policy);
        let deciding_file = if ruling.ground.is_administrators() {
            options.context.admin_file()
        } else {
            &file
        };
        if shared.json {
            output::json(&json!({
                "server": self.server,
                "tool": self.tool,
                "effect": ruling.effect.as_str(),
                "decidedBy": decided_by,
                "hint": ruling.hint(),
                "leftToClientUnderRun": is_left_to_client,
                "mode": policy.mode().as_str(),
                "overruledMode": policy.overruled_mode().map(Mode::as_str),
                "file": deciding_file.to_string_lossy(),
                "changes": changes,
                "argumentRules": argument_rules,
                "unusedRules": unused_rules,
            }))?;
            return Ok(());
        }
        let decided_by = ground_in_words(ruling.ground, &inspection.target, policy.mode());
        let out = &mut Output::stdout();
        let verdict = match ruling.effect {
            Effect::Allow => (GOOD, " is allowed without asking"),
            Effect::Ask => (WARNING, " asks a person first"),
            Effect::Deny => (BAD, " is denied"),
        };
        out.parts(&[(BOLD, &self.heading()), verdict])?;
        if matches!(ruling.ground, Ground::ClientRule(_)) || ruling.ground.is_administrators() {
            out.line(format!("  decided by: {decided_by}"))?;
        } else {
            out.line(format!("  decided by: {decided_by} ({})", file.display()))?;
        }
        if let Some(notice) = mode_notice(&policy) {
            out.line(format!("  {notice}"))?;
        }
        if let Some(hint) = ruling.hint() {
            out.line(format!("  {hint}"))?;
        }
        if is_left_to_client {
            out.line(
                "  When `mcpgate run` starts a client that has prompts of its own on a terminal, mode client \
                 leaves this call to those prompts.",
            )?;
        }
        for rule in &argument_rules {
            let state = match (&self.arguments, ruling.ground) {
                (None, _) => "give the arguments as JSON to have it judged",
                (Some(_), Ground::Mode(_) | Ground::AdministratorMode(_) | Ground::ReadOnly) => {
                    "it does not hold for these arguments"
                }
                (Some(_), _) => continue,
            };
            out.line(format!("  {rule}: {state}"))?;
            for reminder in &rule.reminders {
                out.styled(DIM, format!("    {reminder}"))?;
            }
        }
        if !inspection.is_known {
            out.styled(DIM, self.unknown_tool_note(&server))?;
        }
        self.print_changes(out, &changes)?;
        if !unused_rules.is_empty() {
            out.line("")?;
        }
        Ok(unused::print(out, &unused_rules)?)
    }

    fn inspect(&self, options: &Options) -> Result<ToolInspection, RequestError> {
        let arguments = self.arguments.as_ref().map(Arguments::as_str);
        inspect_call(options, &self.server, &self.tool, arguments)
    }

    fn unknown_tool_note(&self, server: &PolicyServer) -> String {
        let Ok(Some(tools)) = server.cached_tools() else {
            return "  No gateway has seen this tool yet, so its name and any readOnlyHint are unchecked.".into();
        };
        let meant = did_you_mean(&self.tool, tools.iter().map(|tool| tool.name.as_str()));
        format!("  {} has listed no tool of this name{meant}", self.server)
    }

    /// Whether mode `client` lets the call pass through the gateway that `run` gives the server on a terminal.
    fn is_left_to_client(&self, options: &Options) -> bool {
        let under_run = Options {
            served: Served::Only {
                server: self.server.clone(),
                naming: Naming::Kept,
            },
            default_mode: Some(Mode::Client),
            ..options.clone()
        };
        self.inspect(&under_run).is_ok_and(|inspection| {
            inspection.ruling.ground.mode() == Some(Mode::Client)
                && inspection.ruling.effect == Effect::Allow
        })
    }

    fn heading(&self) -> String {
        format!("{} on {}", self.tool, self.server)
    }

    fn print_refusal(&self, refusal: &RequestError, as_json: bool) -> io::Result<()> {
        let detail = refusal.text_for_user();
        let decided_by = if let RequestError::Forbidden { origin, .. } = refusal {
            origin
        } else {
            "gate"
        };
        if as_json {
            return output::json(&json!({
                "server": self.server,
                "tool": self.tool,
                "effect": "deny",
                "decidedBy": decided_by,
                "detail": detail,
            }));
        }
        let out = &mut Output::stdout();
        out.parts(&[
            (BOLD, &self.heading()),
            (BAD, " is refused before any rule applies:"),
        ])?;
        out.block(PLAIN, &detail)
    }

    fn print_changes(&self, out: &mut Output, changes: &[PolicyChange]) -> io::Result<()> {
        for change in changes {
            out.line("")?;
            out.line(&change.what)?;
            if let Some(command) = &change.command {
                out.block(BOLD, command)?;
                out.line("  or by hand:")?;
            }
            out.block(BOLD, &change.lines.join("\n"))?;
        }
        if changes.iter().all(|change| change.lines.is_empty()) {
            return Ok(());
        }
        let place = match &self.policy.agent {
            Some(name) => format!(
                "under [agents.{name}], where `allow` and `ask` replace the top-level lists"
            ),
            None => "above any [agents.…] section".into(),
        };
        out.line("")?;
        out.styled(
            DIM,
            format!(
                "Lines go {place}. Where the key is there already, change it or add to its list."
            ),
        )
    }
}
