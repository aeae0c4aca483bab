//! `mcpgate get`

use clap::Args;
use mcpgate_gate::{Context, DecideError, GateState, Line, Server};

use crate::{
    error::CommandResult,
    failure::{self, FailedStarts},
    lookup::{find_server, gate_with_server},
    options::SharedOptions,
    output::{self, DIM, Output, PLAIN},
    terms,
};

#[derive(Args)]
pub(crate) struct Get {
    /// The server's name
    #[arg(required_unless_present = "workspace")]
    name: Option<String>,
    /// Show the workspace: the hooks, settings and rules that the repository has for your clients
    #[arg(long, conflicts_with = "name")]
    workspace: bool,
}

fn print_preview(out: &mut Output, lines: &[Line], remedy: Option<&str>) -> CommandResult {
    out.styled_lines(lines)?;
    if let Some(remedy) = remedy {
        out.line("")?;
        out.line(format!("Next: {remedy}"))?;
    }
    Ok(())
}

fn show_workspace(shared: &SharedOptions) -> CommandResult {
    let gate = shared.gate()?;
    let workspace = gate.workspace();
    if workspace.project().is_none() {
        return Err(DecideError::NoProject.into());
    }
    let preview = gate.preview_workspace(&workspace);
    if shared.json {
        let mut shown = workspace.to_json();
        shown["reviewDigest"] = preview.digest().map(|digest| digest.to_string()).into();
        return Ok(output::json(&shown)?);
    }
    print_preview(&mut Output::stdout(), preview.lines(), workspace.remedy())
}

/// The entry, what it is able to do, and why it last failed to start.
pub(super) fn print(
    out: &mut Output,
    server: &Server,
    state: &GateState,
    context: &Context,
) -> CommandResult {
    let failure = FailedStarts::new(context, state).of(server);
    let mut lines = state.description(server).lines().to_vec();
    if failure.is_some()
        && let Some(heading) = lines.first_mut()
    {
        heading.text += ", failed";
    }
    lines.extend(terms::lines(server, state, context));
    out.styled_lines(&lines)?;
    terms::print_tool_pins(out, server)?;
    print_preview(out, &[], server.remedy())?;
    if let Some(failure) = failure {
        out.line("")?;
        failure::print_cause(out, server.name(), &failure)?;
        if let Some((_cause, more)) = failure.text.split_once('\n') {
            out.block(PLAIN, more)?;
        }
        failure::print_remedy(out, server.name())?;
    }
    Ok(())
}

/// What a team's lead pastes into the administrator's file.
fn print_approved_entry(
    out: &mut Output,
    server: &Server,
    state: &GateState,
    context: &Context,
) -> CommandResult {
    let Some(entry) = state
        .approved_entry(server)
        .filter(|_| server.approved_by().is_none())
    else {
        return Ok(());
    };
    out.line("")?;
    out.styled(
        DIM,
        format!(
            "To approve it for a team, add this to `approved` in {}:",
            context.admin_file().display()
        ),
    )?;
    out.styled(DIM, format!("  {}", entry.to_toml()))?;
    if !entry.files.is_empty() {
        out.styled(
            DIM,
            format!(
                "  It holds where these are as they are here: {}",
                entry.files.join(", ")
            ),
        )?;
    }
    Ok(())
}

impl Get {
    pub(crate) fn run(self, shared: &SharedOptions) -> CommandResult {
        let Some(name) = &self.name else {
            return show_workspace(shared);
        };
        let mut state = shared.gate()?.state_with_client_servers();
        if state.rows(name).is_empty() {
            state = gate_with_server(shared.context()?, "get", name)?.state();
        }
        if state.rows(name).is_empty() {
            state = shared.gate()?.state_with_all_client_servers();
        }
        let server = find_server(&state, name, shared.scope)?;
        let context = shared.context()?;
        if shared.json {
            let mut row = server.to_json();
            row["reviewDigest"] = state
                .description(server)
                .review_digest()
                .map(|digest| digest.to_string())
                .into();
            row["approvedEntry"] = state.approved_entry(server).map(|it| it.to_json()).into();
            row["terms"] = terms::to_json(server, &context);
            row["access"] = serde_json::json!(terms::access(server, &state, &context));
            FailedStarts::new(&context, &state).add_to_row(&mut row, server);
            return Ok(output::json(&row)?);
        }
        let out = &mut Output::stdout();
        print(out, server, &state, &context)?;
        print_approved_entry(out, server, &state, &context)
    }
}
