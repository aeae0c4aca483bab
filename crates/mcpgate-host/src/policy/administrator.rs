//! Reading the administrator's rules so that no flag or variable moves what they cover.

use std::path::{Path, PathBuf};

use mcpgate_broker::{AdministratorRules, Place, PolicyError};
use mcpgate_gate::{Context, Project, Reader};

use super::project_pattern::ProjectPattern;

/// The checkout around the working directory, whatever `--project` names.
fn working_checkout(context: &Context, reader: &mut Reader) -> Option<Project> {
    let here = context.clone().with_project(context.cwd()).ok()?;
    Project::discover(&here, reader)
}

/// In the rules of `text`, `~/` is both the account's home and `HOME`. A project is both the gateway's and the
/// one that it works in.
pub(super) fn parse(
    text: &str,
    context: &Context,
    project: Option<&Project>,
    reader: &mut Reader,
) -> Result<AdministratorRules, PolicyError> {
    let working = working_checkout(context, reader);
    let projects: Vec<_> = project.into_iter().chain(&working).collect();
    let account_home = mcpgate_os::account_home();

    let mut place = Place::default();
    // With no account to ask, `HOME` alone would decide. A folder that is not known matches every path.
    place.other_home = account_home.as_ref().map(|_| context.home().into());
    place.home.clone_from(&account_home);
    place.read_link = Some(mcpgate_os::read_link);
    for project in &projects {
        let is_in_repository = |folder: &&Path| folder.starts_with(&project.repository);
        let folders = project.root.ancestors().take_while(is_in_repository);
        place.other_projects.extend(folders.map(PathBuf::from));
    }
    place.other_projects.sort();
    place.other_projects.dedup();

    AdministratorRules::parse_at(text, &place, |pattern, reach| {
        if account_home.is_none() && pattern.starts_with("~/") {
            return Some(Vec::new());
        }
        let mut folders = Vec::new();
        for home in account_home.as_deref().into_iter().chain([context.home()]) {
            let pattern = ProjectPattern::new(pattern, home, reader);
            folders.extend(pattern.folders_holding(context.cwd()));
            for project in &projects {
                folders.extend(pattern.covers(project, reach, reader).unwrap_or_default());
            }
        }
        folders.sort();
        folders.dedup();
        (!folders.is_empty()).then_some(folders)
    })
}
