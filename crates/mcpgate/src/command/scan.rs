//! `mcpgate scan`

mod changes;
mod json;
mod lines;
mod sarif;
mod text;

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use mcpgate_gate::{BaseError, Comparison, Context, Project, Reader};

use crate::{
    error::{CommandError, CommandResult},
    options::SharedOptions,
    output, sharing,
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
    /// With --base, leave out files that git does not track
    #[arg(long, requires = "base")]
    tracked: bool,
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
            let mut comparison = mcpgate_gate::scan_against(&context, revision)?;
            if self.tracked {
                comparison.keep_tracked(&top_of(&context));
            }
            return report_changes(&comparison, &context, revision, format);
        }
        let scan = mcpgate_gate::scan(&context)?;
        let has_unapproved_server = scan.findings.iter().any(|finding| !finding.cleared);
        let has_closed_workspace = scan.workspaces.iter().any(|workspace| !workspace.is_open());
        match format {
            Format::Text => text::print(&scan, context.cwd())?,
            Format::Json => output::json(&json::of_scan(&scan, context.cwd()))?,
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

fn report_changes(
    comparison: &Comparison,
    context: &Context,
    revision: &str,
    format: Format,
) -> CommandResult {
    let printed = match format {
        Format::Text => changes::print(comparison, revision, context.cwd()),
        Format::Json => output::json(&json::of_comparison(comparison, revision, context.cwd())),
        Format::Sarif => output::json(&sarif::of_comparison(comparison, &top_of(context))),
    };
    // A reader that stops early, as `head` does, must not turn a failed check into a passed one.
    CommandError::if_problem_found(changes::count_unapproved(comparison) > 0)?;
    Ok(printed?)
}
