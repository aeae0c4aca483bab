//! The review that the administrator's `approved` lists, which has nothing of one user's machine in it.

use std::path::{Path, PathBuf};

use mcpgate_config::{Context, Project, Reader, Values};
use mcpgate_confine::Level;
use mcpgate_text::Digest;
use serde_json::{Value, json};

use crate::{
    Server, ServerKey, Terms,
    access::Proposal,
    admin::{AdminPolicy, Reached},
    claim::{Approval, Claim, Listing},
    locked_package,
    review::Review,
    strict::offered::has_code_to_confine,
};

/// What an administrator puts into `approved`, so that a server needs no asking.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ApprovedEntry {
    /// The digest of its review, without the user's own credentials.
    pub digest: Digest,
    /// The project's folder, if the server runs the project's code.
    pub project: Option<String>,
    /// The pinned files, which must be the same in a colleague's checkout.
    pub files: Vec<String>,
}

/// One way in which a server can run on strict terms, and the review of that.
struct TeamReview {
    review: Review,
    project_copy: Option<PathBuf>,
    runs_project_code: bool,
}

impl TeamReview {
    /// The way that a person's approval would take comes first.
    fn all(claim: &Claim, values: Values<'_>, project: &Project, reader: &mut Reader) -> Vec<Self> {
        let definition = values.definition;
        let review = claim.review(definition, reader).ok();
        let Some(mut review) = review.filter(|_| claim.is_all_the_repositorys()) else {
            return Vec::new();
        };
        let mut all = Vec::new();
        if let Some(copy) = locked_package::project_copy(values, project) {
            all.push(Self {
                review: review.clone(),
                project_copy: Some(copy),
                runs_project_code: true,
            });
        }
        let reaches_project = if locked_package::is_lockable(values, project) {
            locked_package::drop_pins_behind_lock(&mut review.pins, definition);
            claim.code.reaching_variable.is_some()
        } else {
            let withheld = definition.without(&review.credentials);
            let values = Values {
                definition: &withheld,
                ..values
            };
            // What cannot be pinned, such as a compose file, is the project's to choose as well.
            !claim.code.is_empty()
                || !claim.code.not_pinned.is_empty()
                || Reached::by(values, reader).searches_its_folder
        };
        all.push(Self {
            runs_project_code: reaches_project || !review.pins.is_empty(),
            review,
            project_copy: None,
        });
        all
    }

    fn digest(&self) -> Digest {
        let mut review = self.review.clone();
        review.credentials.clear();
        review.digest()
    }

    fn entry(&self, project: &Project, context: &Context) -> ApprovedEntry {
        let home = context.home().canonicalize().unwrap_or_default();
        let folder = match project.root.strip_prefix(&home) {
            Ok(inside) if home.is_absolute() => Path::new("~").join(inside),
            Ok(_) | Err(_) => project.root.clone(),
        };
        ApprovedEntry {
            digest: self.digest(),
            project: self
                .runs_project_code
                .then(|| folder.to_string_lossy().into()),
            files: self.review.pins.keys().cloned().collect(),
        }
    }

    fn terms(&self, key: &ServerKey, values: Values<'_>, project: &Project) -> Terms {
        Terms {
            id: Digest::of(format!("{key}{}", self.digest())).hex(),
            level: if has_code_to_confine(values.definition, self.runs_project_code) {
                Level::available()
            } else {
                Level::No
            },
            grants: Proposal::of(values, Some(project)).grants,
            pins_tools: true,
            lock: locked_package::is_lockable(values, project).then(|| key.clone()),
            project_copy: self.project_copy.clone(),
        }
    }
}

impl ApprovedEntry {
    pub(crate) fn of(server: &Server, project: &Project, context: &Context) -> Option<Self> {
        let values = Values::new(&server.definition, context, Some(project));
        let claim = server.claim.as_ref().filter(|_| server.ban.is_none())?;
        let reviews = TeamReview::all(claim, values, project, &mut Reader::default());
        Some(reviews.first()?.entry(project, context))
    }

    /// The item of the TOML list.
    pub fn to_toml(&self) -> String {
        match &self.project {
            Some(project) => format!(
                "{{ digest = \"{}\", project = {} }}",
                self.digest,
                Value::from(project.as_str())
            ),
            None => format!("\"{}\"", self.digest),
        }
    }

    /// `approvedEntry` in `mcpgate get --json`.
    pub fn to_json(&self) -> Value {
        json!({
            "digest": self.digest.to_string(),
            "project": self.project,
            "files": self.files,
            "toml": self.to_toml(),
        })
    }
}

/// A server that waits for a person, and where it is.
pub(crate) struct Waiting<'a> {
    pub(crate) key: &'a ServerKey,
    pub(crate) values: Values<'a>,
    pub(crate) project: &'a Project,
    /// The main checkout, if the project is a worktree that shares with it.
    pub(crate) main: Option<&'a Project>,
    /// Whether the user has a server of that name, whose place and whose rules it would get.
    pub(crate) replaces_users_server: bool,
}

impl AdminPolicy {
    /// Approves `claim` on strict terms if `approved` lists it, unless the user has decided on it as it is.
    pub(crate) fn apply_approved(
        &self,
        claim: &mut Claim,
        server: &Waiting<'_>,
        reader: &mut Reader,
    ) {
        if self.approved.is_empty()
            || !matches!(claim.approval, Approval::Pending | Approval::Changed(_))
        {
            return;
        }
        let Waiting {
            values, project, ..
        } = *server;
        let context = values.expander.context;
        for team in TeamReview::all(claim, values, project, reader) {
            let digests = [team.digest(), team.review.digest()];
            for listed in self
                .approved
                .iter()
                .filter(|it| digests.contains(&it.digest))
            {
                let mut checkouts = std::iter::once(project).chain(server.main);
                let why_not = if server.replaces_users_server {
                    "it would take the place of your own server of that name".into()
                } else if listed.project.is_none() && team.runs_project_code {
                    let entry = team.entry(project, context).to_toml();
                    format!(
                        "it runs this project's code, which any clone can change, so that counts only as {entry}"
                    )
                } else if !checkouts.any(|it| listed.covers(&it.root, context, reader)) {
                    "only for another project".into()
                } else {
                    let mut terms = team.terms(server.key, values, project);
                    self.drop_banned_grants(&mut terms);
                    terms.grants.only_net |=
                        claim.terms.as_ref().is_some_and(|it| it.grants.only_net);
                    let mut withheld = team.review.credentials.clone();
                    withheld.retain(|_| listed.digest == digests[0]);
                    claim.approval = Approval::Approved { withheld };
                    claim.terms = Some(terms);
                    claim.decided_in = None;
                    claim.listing = Some(Listing::Applies(self.file().into()));
                    return;
                };
                let sentence = format!("{} lists its digest, but {why_not}", self.file().display());
                claim.listing = Some(Listing::DoesNotCount(sentence));
            }
        }
    }
}
