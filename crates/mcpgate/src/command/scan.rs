//! `mcpgate scan`

mod changes;
mod lines;
mod sarif;

use std::{
    collections::BTreeSet,
    io,
    path::{Path, PathBuf},
};

use clap::{Args, ValueEnum};
use mcpgate_gate::{
    BaseError, Context, Finding, NextStep, Problem, Project, Reader, Workspace, WorkspaceItem,
};
use mcpgate_text::shell_word;
use serde_json::{Value, json};

use crate::{
    error::{CommandError, CommandResult},
    options::SharedOptions,
    output::{self, BAD, BOLD, DIM, GOOD, Output, PLAIN, WARNING},
    sharing,
    workspace::print_items,
};

#[derive(Args)]
pub(crate) struct Scan {
    /// The folder to look through [default: the repository of the working directory]
    path: Option<PathBuf>,
    /// Also exit with 1 for a hook, setting or rule that is not approved
    #[arg(long)]
    workspace: bool,
    /// Report only what differs from this git revision, such as origin/main
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// How to print the report [default: text]
    #[arg(long, value_enum)]
    format: Option<Format>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Text,
    Json,
    Sarif,
}

impl From<BaseError> for CommandError {
    /// A check that could not compare has found nothing, so it never ends as one that has.
    fn from(error: BaseError) -> Self {
        Self::usage(error)
    }
}

/// The top of the checkout that `context` is in, or else its working directory.
fn top_of(context: &Context) -> PathBuf {
    let project = Project::discover(context, &mut Reader::default());
    project.map_or(context.cwd().into(), |project| project.repository)
}

fn to_json(finding: &Finding) -> Value {
    let (review, not_reviewable) = match &finding.next_step {
        Some(NextStep::Run { folder, command }) => (Some(pasteable(folder, command)), None),
        Some(NextStep::NotReviewable(why)) => (None, Some(why)),
        None => (None, None),
    };
    json!({
        "name": finding.name,
        "file": finding.file.to_string_lossy(),
        "approved": finding.cleared,
        "state": finding.state.map(|state| state.as_str()),
        "target": finding.target,
        "receives": finding.receives,
        "entry": finding.entry,
        "review": review,
        "notReviewable": not_reviewable,
    })
}

impl Scan {
    pub(crate) fn run(self, shared: &SharedOptions) -> CommandResult {
        let format = match (self.format, shared.json) {
            (None | Some(Format::Json), true) => Format::Json,
            (Some(Format::Text | Format::Sarif), true) => {
                let fault = "--json and --format name different formats\n  leave one of them out";
                return Err(CommandError::usage(fault));
            }
            (format, false) => format.unwrap_or(Format::Text),
        };
        let context = crate::options::keeping_terms(sharing::as_in_policy(Context::current()?));
        let repository = || {
            Project::discover(&context, &mut Reader::default()).map(|project| project.repository)
        };
        let folder = self
            .path
            .or(shared.project.clone())
            .or_else(repository)
            .unwrap_or(".".into());
        let context = context.clone().with_cwd(&folder)?;
        if let Some(revision) = &self.base {
            return changes::report(&context, revision, format);
        }
        let scan = mcpgate_gate::scan(&context)?;
        let has_unapproved_server = scan.findings.iter().any(|finding| !finding.cleared);
        let has_closed_workspace = scan.workspaces.iter().any(|workspace| !workspace.is_open());
        match format {
            Format::Text => print(&scan, context.cwd())?,
            Format::Json => output::json(&scan_to_json(&scan, context.cwd()))?,
            Format::Sarif => {
                output::json(&sarif::of_scan(&scan, self.workspace, &top_of(&context)))?
            }
        }
        CommandError::if_problem_found(
            has_unapproved_server
                || !scan.unreadable.is_empty()
                || (self.workspace && has_closed_workspace),
        )
    }
}

/// All the workspaces as one, in the state of the first that is not open.
fn workspaces_to_json(workspaces: &[Workspace]) -> Value {
    let closed = workspaces.iter().find(|workspace| !workspace.is_open());
    let mut shown = closed
        .or(workspaces.first())
        .map(Workspace::to_json)
        .unwrap_or_default();
    let items = workspaces.iter().flat_map(Workspace::items);
    shown["items"] = items.map(WorkspaceItem::to_json).collect();
    shown
}

fn problem_to_json(problem: &Problem) -> Value {
    json!({"file": problem.file.to_string_lossy(), "detail": problem.detail})
}

fn scan_to_json(scan: &mcpgate_gate::Scan, folder: &Path) -> Value {
    json!({
        "path": folder.to_string_lossy(),
        "servers": scan.findings.iter().map(to_json).collect::<Value>(),
        "unreadable": scan.unreadable.iter().map(problem_to_json).collect::<Value>(),
        "workspace": workspaces_to_json(&scan.workspaces),
    })
}

fn print_finding(out: &mut Output, finding: &Finding) -> io::Result<()> {
    let (style, verdict) = match (finding.cleared, finding.state) {
        (true, Some(_)) => (GOOD, "approved".into()),
        (true, None) => (DIM, "only switches a server off".into()),
        (false, Some(state)) => (WARNING, format!("not approved ({state})")),
        (false, None) => (WARNING, "not approved".into()),
    };
    out.parts(&[(PLAIN, &format!("  {}: ", finding.name)), (style, &verdict)])?;
    let has_target = !finding.target.is_empty();
    if has_target {
        out.line(format!("    {}", finding.target))?;
    }
    for (key, value) in &finding.entry {
        let is_in_target = has_target && matches!(key.as_str(), "command" | "args" | "url");
        if !is_in_target {
            out.styled(DIM, format!("    {key} = {value}"))?;
        }
    }
    for received in &finding.receives {
        out.styled(WARNING, format!("    receives: {received}"))?;
    }
    if let Some(NextStep::NotReviewable(why)) = &finding.next_step {
        out.line(format!("    It cannot be approved: {why}."))?;
    }
    Ok(())
}

fn print(scan: &mcpgate_gate::Scan, folder: &Path) -> io::Result<()> {
    let out = &mut Output::stdout();
    for group in scan.findings.chunk_by(|a, b| a.file == b.file) {
        let file = &group[0].file;
        out.styled(
            BOLD,
            file.strip_prefix(folder).unwrap_or(file).to_string_lossy(),
        )?;
        for finding in group {
            print_finding(out, finding)?;
        }
        out.line("")?;
    }
    for workspace in &scan.workspaces {
        print_items(out, workspace.items())?;
    }
    for problem in &scan.unreadable {
        out.finding(
            BAD,
            "Cannot tell what this carries:",
            &problem.detail,
            Some("read it yourself before you open the folder in a client"),
        )?;
    }
    print_server_summary(out, &scan.findings, folder)?;
    print_workspace_summary(out, &scan.workspaces)
}

/// `command`, in a form that works when it is pasted in this process's working directory.
fn pasteable(folder: &Path, command: &str) -> String {
    if std::env::current_dir().is_ok_and(|here| here == folder) {
        command.into()
    } else {
        format!(
            "(cd {} && {command})",
            shell_word(&folder.to_string_lossy())
        )
    }
}

fn run_in(folder: &Path, command: &str) -> String {
    format!("`{}`", pasteable(folder, command))
}

fn print_server_summary(out: &mut Output, findings: &[Finding], folder: &Path) -> io::Result<()> {
    let total = findings.len();
    let unapproved: Vec<_> = findings.iter().filter(|finding| !finding.cleared).collect();
    if total == 0 {
        return out.line(format!("Found no MCP server in {}.", folder.display()));
    }
    if unapproved.is_empty() {
        return out.line(format!("All {total} are approved."));
    }
    let mut commands = BTreeSet::new();
    let mut not_reviewable = 0;
    for step in findings
        .iter()
        .filter_map(|finding| finding.next_step.as_ref())
    {
        match step {
            NextStep::Run { folder, command } => {
                commands.insert(run_in(folder, command));
            }
            NextStep::NotReviewable(_) => not_reviewable += 1,
        }
    }
    let commands = Vec::from_iter(commands).join(" and ");
    let advice = if commands.is_empty() {
        "No command can review them, for the reasons above.".into()
    } else if not_reviewable == 0 {
        format!("Review them with {commands}, and start your client with `mcpgate run`.")
    } else {
        format!(
            "No command can review {not_reviewable} of them, for the reasons above. \
             Review the rest with {commands}, and start your client with `mcpgate run`."
        )
    };
    out.line(format!(
        "{} of {total} are not approved. {advice}",
        unapproved.len()
    ))
}

fn print_workspace_summary(out: &mut Output, workspaces: &[Workspace]) -> io::Result<()> {
    for workspace in workspaces.iter().filter(|workspace| !workspace.is_open()) {
        let command = run_in(
            workspace.folder().unwrap_or(Path::new(".")),
            "mcpgate approve --workspace",
        );
        out.line(format!(
            "The workspace is {}. Review its hooks and settings with {command}.",
            workspace.state()
        ))?;
    }
    Ok(())
}
