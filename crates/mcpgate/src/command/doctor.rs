//! `mcpgate doctor`. It only reads.

mod exposure;
mod launcher;
mod policy;
mod withheld;

use std::io;

use mcpgate_config::{Config, Layer};
use mcpgate_gate::{Context, GateState, ProblemKind, Reader, Server, State, Workspace};
use mcpgate_host::{ServerRecords, sign_in::Account};
use mcpgate_mcp::oauth::Storage;
use serde_json::{Value, json};

use self::{exposure::Exposure, policy::PolicyReport};
use crate::{
    error::{CommandError, CommandResult},
    failure,
    notice::print_blocked,
    options::SharedOptions,
    output::{self, BAD, BOLD, DIM, GOOD, Output, WARNING, style_of},
    terms, unhonoured, workspace,
};

/// All that is said, in words or as JSON.
struct Report<'a> {
    context: &'a Context,
    state: &'a GateState,
    policy: PolicyReport,
    /// The layers that have `imports`.
    importing_layers: Vec<Layer>,
    clients: Vec<Exposure>,
    workspace: Workspace,
}

pub(crate) fn run(shared: &SharedOptions) -> CommandResult {
    let mut gate = shared.gate()?;
    let state = gate.state_with_client_servers();
    let context = gate.context();
    let mut importing_layers = Config::load(context, &mut Reader::default()).layers;
    importing_layers.retain(|layer| !layer.imports.is_empty());
    let report = Report {
        context,
        state: &state,
        policy: PolicyReport::read(context, &state),
        importing_layers,
        workspace: gate.workspace(),
        clients: exposure::of_installed_clients(context, &state),
    };
    if shared.json {
        output::json(&report.to_json())?;
    } else {
        report.print(&mut Output::stdout())?;
    }
    CommandError::if_problem_found(report.problem_count() > 0)
}

fn imports_to_json(layer: &Layer) -> Value {
    json!({
        "scope": layer.source.scope.as_str(),
        "file": layer.source.file.to_string_lossy(),
        "kinds": layer.imports,
    })
}

impl Report<'_> {
    fn problem_count(&self) -> usize {
        let state = self.state;
        // An import that cannot be verified blocks every call, and is counted with the blocks.
        let faults = state.problems().iter().filter(|problem| {
            problem.kind.is_fault() && problem.kind != ProblemKind::UnverifiableImport
        });
        let servers = state
            .servers()
            .iter()
            .filter(|server| server.state().needs_something() || server.has_tool_changes());
        faults.count()
            + servers.count()
            + state.blocked().len()
            + usize::from(self.policy.refuses_every_call())
    }

    /// A sentence on where the server's OAuth tokens are, if it has any.
    fn token_storage(&self, server: &Server) -> Option<String> {
        let active = self.state.active(server.name())?;
        if !std::ptr::eq(active, server) {
            return None;
        }
        let account = Account::of(self.context, self.state, server.name()).ok()?;
        match account.storage()? {
            Storage::Keyring => Some("its tokens are in the OS keyring".into()),
            Storage::File(file) => Some(format!(
                "there is no OS keyring, so its tokens are in the 0600 file {}",
                file.display()
            )),
        }
    }

    fn last_failure(&self, server: &Server) -> Option<String> {
        let records = ServerRecords::new(self.context, self.state);
        Some(records.last_failure(server)?.text)
    }

    fn to_json(&self) -> Value {
        let mut report = self.state.to_json();
        let rows = report["servers"].as_array_mut().into_iter().flatten();
        for (row, server) in rows.zip(self.state.servers()) {
            row["lastFailure"] = self.last_failure(server).into();
            row["tokens"] = self.token_storage(server).into();
        }
        let layers = &self.importing_layers;
        report["imports"] = layers.iter().map(imports_to_json).collect();
        report["repositoryImports"] = layers
            .iter()
            .filter(|layer| layer.source.is_gated())
            .map(imports_to_json)
            .collect();
        report["unverifiableConfig"] = report["blockingConfig"].clone();
        report["clients"] = self.clients.iter().map(Exposure::to_json).collect();
        report["workspace"] = self.workspace.to_json();
        report["confinement"] = terms::machine_json(self.state);
        report["policy"] = self.policy.to_json();
        report
    }

    fn print(&self, out: &mut Output) -> io::Result<()> {
        match self.state.project() {
            Some(path) => out.line(format!("Project: {}", path.display()))?,
            None => out.line("No project here: only your own servers apply.")?,
        }
        self.policy.print(out)?;
        print_blocked(out, self.state)?;
        self.print_problems(out)?;
        self.print_imports(out)?;
        out.line("")?;
        self.print_servers(out)?;
        unhonoured::print(out, self.state.servers())?;
        workspace::print_state(out, &self.workspace)?;
        workspace::print_neutral_folders(out, self.state)?;
        out.line("")?;
        terms::print_machine(out, self.state)?;
        out.line("")?;
        self.print_clients(out)?;
        let has_failed = |server| self.last_failure(server).is_some();
        match self.problem_count() {
            // The exit code stays 0, since the cause may be gone by the next start.
            0 if self.state.servers().iter().any(has_failed) => out.styled(
                WARNING,
                "A server failed the last time that it was started.",
            ),
            // The exit code stays 0, since one policy serves machines that have different servers.
            0 if self.policy.has_unused_rules() => {
                out.styled(WARNING, "Rules in the policy need attention.")
            }
            // The exit code stays 0, since a pipeline that checks its servers has no workspace decision.
            0 if self.workspace.state().waits() => {
                out.styled(WARNING, "Only the workspace needs attention.")
            }
            0 => out.styled(GOOD, "Nothing in the config needs attention."),
            1 => out.styled(WARNING, "1 thing needs attention."),
            count => out.styled(WARNING, format!("{count} things need attention.")),
        }
    }

    fn print_problems(&self, out: &mut Output) -> io::Result<()> {
        for problem in self.state.problems() {
            let (style, label) = match problem.kind {
                ProblemKind::UnverifiableImport => continue,
                ProblemKind::UnreadableLayer => (BAD, "Layer does not parse:"),
                ProblemKind::UnreadableImport => (BAD, "Unreadable import:"),
                ProblemKind::UnknownShape => (BAD, "Unknown shape:"),
                ProblemKind::UnreadableStore => (BAD, "Store:"),
                _ => (WARNING, "Note:"),
            };
            out.finding(style, label, &problem.detail, Some(&problem.remedy))?;
        }
        Ok(())
    }

    fn print_imports(&self, out: &mut Output) -> io::Result<()> {
        for layer in &self.importing_layers {
            let mut line = format!(
                "{} imports {}",
                layer.source.file.display(),
                layer.imports.join(", ")
            );
            if layer.source.is_gated() {
                line += "; their servers need approval";
            }
            out.line(line)?;
        }
        Ok(())
    }

    fn print_servers(&self, out: &mut Output) -> io::Result<()> {
        if self.state.servers().is_empty() {
            return out.line("No MCP servers were found. `mcpgate list --client CLIENT` also reads a client's own files.");
        }
        for server in self.state.servers() {
            let mut about = format!("{} ({})", server.name(), server.scope());
            if server.detail() != State::Ready.as_str() {
                about += &format!(": {}", server.detail());
            }
            let state = server.state();
            out.finding(
                style_of(state),
                server.state_word(),
                &about,
                server.remedy(),
            )?;
            if let Some(summary) = terms::summary(server, self.state, self.context) {
                out.styled(DIM, format!("  {summary}"))?;
            }
            if let Some(storage) = self.token_storage(server) {
                out.styled(DIM, format!("  {storage}"))?;
            }
            if let Some(failure) = self.last_failure(server) {
                out.block(WARNING, &format!("Last time, {failure}"))?;
                failure::print_remedy(out, server.name())?;
            }
        }
        Ok(())
    }

    fn print_clients(&self, out: &mut Output) -> io::Result<()> {
        for Exposure {
            client,
            system,
            routes,
            launcher,
            withheld_variables,
        } in &self.clients
        {
            let verdict = if routes.is_empty() {
                (GOOD, "is protected here")
            } else if launcher.covers_this_shell() {
                (GOOD, "is protected here when started from this shell")
            } else {
                (WARNING, "is not protected here when started by itself")
            };
            out.parts(&[(BOLD, &format!("{client} ")), verdict])?;
            if let Some(system) = system {
                out.line(format!(
                    "  the gateway is set up for every user in {}",
                    system.file.display()
                ))?;
            }
            withheld::print(out, *client, withheld_variables)?;
            launcher.print(out)?;
            let mut indent = "  ";
            if launcher.covers_this_shell() && !routes.is_empty() {
                out.styled(DIM, "  only where the launcher is bypassed:")?;
                indent = "    ";
            }
            for route in routes {
                out.line(format!("{indent}{route}"))?;
            }
            out.line("")?;
        }
        Ok(())
    }
}
