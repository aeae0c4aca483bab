//! From a name's fragments to its rows: who had a say, and what state follows.

use std::{path::PathBuf, sync::Arc};

use mcpgate_config::{
    Config, Context, Definition, Expander, Field, Fragment, OAuthUse, Origin, ProblemKind, Project,
    Reader, Source, Target, Values, key, unhonoured_keys,
};
use mcpgate_text::{Digest, command_line, shell};

use crate::{
    AdminPolicy, Launch, Server, ServerKey, SignIn, State, Terms,
    approval_verdict::{self, check_approved, check_not_rejected},
    candidate::{Candidate, edit_remedy, login_command, obstructed},
    claim::{Approval, Change, Claim},
    code::ProjectCode,
    decisions::Decisions,
    own_folder::NeutralFolder,
    programs::program_name,
    record::{Record, Subject},
    resolve::{self, Obstacle, ProcessResolver},
    resolve_remote::RemoteResolver,
    server::ReadyLaunch,
    server_state::Verdict,
    store::Store,
    strict::{in_force::InForce, offered::has_code_to_confine},
    surroundings::Surroundings,
    team_review::Waiting,
};

pub(crate) struct Judge<'a> {
    context: &'a Context,
    config: &'a Config,
    admin: &'a AdminPolicy,
    project: Option<&'a Project>,
    reader: &'a mut Reader,
    surroundings: Arc<Surroundings>,
    /// `None` without a project.
    decisions: Option<Decisions<'a>>,
}

/// Whether the entry starts this very gateway, also behind `sh -c` or `env`.
fn is_the_gateway(definition: &Definition) -> bool {
    definition
        .command_line()
        .flat_map(shell::literal_words)
        .skip_while(|word| program_name(word) != "mcpgate")
        .any(|word| word == "serve")
}

/// A value that changes with the launch, with the review that allowed it, with its terms, and with the hosts
/// that those keep from it.
fn identity(
    launch: &Launch,
    claim: Option<&Claim>,
    terms: Option<&Terms>,
    admin: &AdminPolicy,
) -> Digest {
    let review = match claim.and_then(|claim| claim.record) {
        Some(Record::Approved { review, digest, .. }) => Some(review.unwrap_or(digest)),
        Some(Record::Rejected { .. }) | None => None,
    };
    let mut banned = String::new();
    if terms.is_some_and(Terms::is_confined) {
        banned.extend(
            admin
                .banned_hosts()
                .into_iter()
                .map(|host| String::from(host) + " "),
        );
    }
    let terms = terms.map_or(String::new(), |terms| format!("{terms:?}{banned}"));
    Digest::of(format!("{review:?}{}{terms}", launch.to_hash()))
}

impl<'a> Judge<'a> {
    pub(crate) fn new(
        context: &'a Context,
        config: &'a Config,
        store: &'a Store,
        admin: &'a AdminPolicy,
        reader: &'a mut Reader,
    ) -> Self {
        let project = config.project.as_ref();
        Self {
            decisions: project
                .map(|project| Decisions::read(context, project, store, admin, reader)),
            context,
            config,
            admin,
            project,
            reader,
            surroundings: Arc::new(Surroundings::new(context, project)),
        }
    }

    /// The user's own row, then the repository's. Either may be missing.
    pub(crate) fn rows(&mut self, fragments: &[&Fragment]) -> Vec<Server> {
        let (gated, own): (Vec<_>, Vec<_>) = fragments
            .iter()
            .copied()
            .partition(|fragment| fragment.source.is_gated());
        let mut rows = Vec::new();
        if gated.is_empty() || own.iter().any(|fragment| fragment.defines()) {
            rows.extend(self.own_row(fragments, &own));
        }
        if !gated.is_empty() {
            rows.extend(self.repository_row_as_approved(fragments, &gated));
        }
        rows
    }

    fn own_row(&mut self, all: &[&Fragment], own: &[&Fragment]) -> Option<Server> {
        // The repository may switch the user's server off without asking.
        let effective = all
            .iter()
            .copied()
            .filter(|fragment| !fragment.source.is_gated() || fragment.only_disables());
        let definition = Definition::merge(effective);
        let code = self.project_code(&definition);
        let claim = (!code.is_empty()).then(|| Claim::new(own, code));
        self.row(own, definition, claim)
    }

    /// An approval that read the entry without its client's dialect goes on reading it so.
    fn repository_row_as_approved(
        &mut self,
        all: &[&Fragment],
        gated: &[&Fragment],
    ) -> Option<Server> {
        if !self.was_approved_without_dialect(gated) {
            return self.repository_row(all, gated);
        }
        let mut as_approved = Vec::new();
        for fragment in all {
            if fragment.source.is_gated() {
                as_approved.push(fragment.without_dialect());
            } else {
                as_approved.push((*fragment).clone());
            }
        }
        let all: Vec<_> = as_approved.iter().collect();
        let mut gated = all.clone();
        gated.retain(|fragment| fragment.source.is_gated());
        self.repository_row(&all, &gated)
    }

    fn was_approved_without_dialect(&mut self, gated: &[&Fragment]) -> bool {
        let (Some(decisions), Some(first)) = (&self.decisions, gated.first()) else {
            return false;
        };
        let record = decisions.latest(&first.name, Subject::Repository);
        record.is_some()
            && Claim::new(gated, ProjectCode::default()).was_approved_without_dialect(
                record,
                self.context,
                self.reader,
            )
    }

    fn project_code(&mut self, definition: &Definition) -> ProjectCode {
        let values = Values {
            definition,
            expander: self.expander(),
        };
        ProjectCode::of(values, self.project, self.reader)
    }

    fn repository_row(&mut self, all: &[&Fragment], gated: &[&Fragment]) -> Option<Server> {
        let definition = Definition::merge(all.iter().copied());
        let only_disables = gated.iter().all(|fragment| fragment.only_disables());
        if only_disables && definition.disabled_by.is_some() {
            return self.row(gated, definition, None);
        }
        let code = self.project_code(&definition);
        self.row(gated, definition, Some(Claim::new(gated, code)))
    }

    fn expander(&self) -> Expander<'a> {
        Expander {
            context: self.context,
            project: self.project.map(|project| project.root.as_path()),
        }
    }

    /// A file's name, short where it lies in the project.
    fn short_name(&self, source: &Source) -> String {
        let inside = self
            .project
            .and_then(|project| source.file.strip_prefix(&project.root).ok());
        inside.unwrap_or(&source.file).display().to_string()
    }

    fn row(
        &mut self,
        fragments: &[&Fragment],
        definition: Definition,
        mut claim: Option<Claim>,
    ) -> Option<Server> {
        let main = fragments
            .iter()
            .rfind(|fragment| fragment.defines() && !fragment.outranked)
            .or(fragments.last())?;
        if let Some(claim) = &mut claim
            && let Some(decisions) = &self.decisions
        {
            decisions.apply_to(claim, &main.name, &definition, self.reader);
        }
        let key = match (self.project, &claim) {
            (Some(project), Some(claim)) => {
                ServerKey::in_project(&project.root, &main.name, claim.subject)
            }
            (None, _) | (_, None) => ServerKey::of_own(&main.name),
        };
        let values = Values::new(&definition, self.context, self.project);
        let ban = self.admin.ban_on(values, self.reader);
        match &mut claim {
            Some(claim) if ban.is_some() => claim.approval = Approval::Rejected,
            Some(claim) => self.apply_admin_policy(claim, &main.name, &key, values),
            None => {}
        }
        let candidate = Candidate {
            name: &main.name,
            source: &main.source,
            file: self.short_name(&main.source),
            definition: &definition,
            claim: claim.as_ref(),
            folder: self.default_folder(&definition, claim.as_ref()),
        };
        let depends_on_folder = definition.command().is_some() && definition.cwd.is_none();
        let neutral_folder = candidate.folder.clone().err().filter(|_| depends_on_folder);
        let InForce { terms, obstacle } = InForce::of(
            &candidate,
            &key,
            values,
            self.project,
            self.admin,
            self.reader,
        );
        let launch = match &ban {
            Some(ban) => Err(ban.verdict()),
            None => self.launch(&candidate),
        };
        let (verdict, launch) = match launch.and_then(|launch| obstacle.map_or(Ok(launch), Err)) {
            Ok(launch) => {
                let verdict = self.verdict_with_launch(&candidate, &launch);
                let identity = identity(&launch, candidate.claim, terms.as_ref(), self.admin);
                (verdict, Some(ReadyLaunch { launch, identity }))
            }
            Err(verdict) => (verdict, None),
        };
        let mut unhonoured_keys = unhonoured_keys(&definition);
        if claim.is_some() && definition.inherits_everything {
            unhonoured_keys.push(key::INHERIT_ENV.into());
        }
        let withheld_variables = match launch.as_ref().map(|ready| &ready.launch) {
            Some(Launch::Process(process)) => process.withheld_variables(),
            Some(Launch::Remote(_)) | None => Vec::new(),
        };
        Some(Server {
            unhonoured_keys,
            withheld_variables,
            tool_pins: None,
            ban,
            name: main.name.clone(),
            source: main.source.clone(),
            definition,
            claim,
            key,
            terms,
            verdict,
            neutral_folder: neutral_folder.filter(|_| launch.is_some()),
            launch,
        })
    }

    /// Applies the administrator's `strict` and `approved` to what the user has decided.
    fn apply_admin_policy(
        &mut self,
        claim: &mut Claim,
        name: &str,
        key: &ServerKey,
        values: Values<'_>,
    ) {
        if matches!(claim.approval, Approval::Approved { .. })
            && has_code_to_confine(values.definition, !claim.code.is_empty())
            && claim
                .terms
                .as_ref()
                .is_some_and(|it| self.admin.forbids_unconfined(it))
        {
            claim.approval = Approval::Changed(Change::Unconfined(self.admin.file().into()));
        }
        let (Some(project), Some(decisions)) = (self.project, &self.decisions) else {
            return;
        };
        let mut problems = self.config.problems.iter();
        // A store that cannot be read may hold a rejection.
        if self.admin.approved_count() == 0
            || problems.any(|it| it.kind == ProblemKind::UnreadableStore)
        {
            return;
        }
        let mut fragments = self.config.fragments.iter();
        let server = Waiting {
            key,
            values,
            project,
            main: decisions.main(),
            replaces_users_server: fragments
                .any(|it| it.name == name && !it.source.is_gated() && it.defines()),
        };
        self.admin.apply_approved(claim, &server, self.reader);
    }

    fn default_folder(
        &mut self,
        definition: &Definition,
        claim: Option<&Claim>,
    ) -> Result<PathBuf, NeutralFolder> {
        let (Some(project), Some(decisions)) = (self.project, &self.decisions) else {
            // The working directory is the user's home or above it.
            return Ok(self.context.cwd().into());
        };
        if claim.is_some() {
            return Ok(project.root.clone());
        }
        decisions.own_folder(definition, self.reader)
    }

    /// The launch, or the first thing that stops it. Nothing is resolved before it is approved.
    fn launch(&mut self, candidate: &Candidate<'_>) -> Result<Launch, Verdict> {
        self.check_switched_on(candidate)?;
        check_not_rejected(candidate)?;
        let target = self.check_entry(candidate)?;
        check_approved(candidate, self.context)?;

        let withheld = candidate.claim.map_or(&[][..], Claim::withheld);
        let reduced = (!withheld.is_empty()).then(|| candidate.definition.without(withheld));
        let values = Values {
            definition: reduced.as_ref().unwrap_or(candidate.definition),
            expander: self.expander(),
        };
        self.resolve(candidate, values, target)
            .map_err(|obstacle| obstructed(obstacle, &candidate.file))
    }

    fn resolve(
        &mut self,
        candidate: &Candidate<'_>,
        values: Values<'_>,
        target: &Field<Target>,
    ) -> Result<Launch, Obstacle> {
        let is_gated = candidate.claim.is_some();
        match &target.value {
            Target::Command(command) => {
                let resolver = ProcessResolver {
                    values,
                    surroundings: &self.surroundings,
                    default_folder: candidate.folder.clone().ok(),
                    is_gated,
                };
                let process = resolver.process(&target.source, command, self.reader)?;
                Ok(Launch::Process(process))
            }
            Target::Http(url) | Target::Sse(url) => {
                let resolver = RemoteResolver {
                    name: candidate.name,
                    values,
                    surroundings: &self.surroundings,
                    is_gated,
                    names_project_code: candidate.claim.is_some_and(|claim| !claim.code.is_empty()),
                };
                let sse = matches!(target.value, Target::Sse(_));
                Ok(Launch::Remote(resolver.remote(&target.source, url, sse)?))
            }
        }
    }

    fn check_switched_on(&self, candidate: &Candidate<'_>) -> Result<(), Verdict> {
        let Some(source) = &candidate.definition.disabled_by else {
            return Ok(());
        };
        let remedy = match source.origin {
            Origin::Layer => {
                let enable = format!("enable --scope {}", source.scope);
                format!(
                    "switch it on with `{}`",
                    command_line(&enable, candidate.name)
                )
            }
            Origin::Import(_) | Origin::Carried(_) => edit_remedy(source),
        };
        let detail = format!("switched off in {}", self.short_name(source));
        Err(Verdict::new(State::Disabled, detail, remedy))
    }

    fn check_entry<'c>(&self, candidate: &Candidate<'c>) -> Result<&'c Field<Target>, Verdict> {
        let Candidate {
            source,
            file,
            definition,
            ..
        } = candidate;
        let invalid = |detail, source| Verdict::new(State::Invalid, detail, edit_remedy(source));
        if let Some(fault) = definition.as_written().fault() {
            let detail = format!("in {}, {}", self.short_name(&fault.source), fault.value);
            return Err(invalid(detail, &*fault.source));
        }
        let Some(target) = &definition.target else {
            let detail = format!("neither {file} nor a lower layer gives it a `command` or `url`");
            return Err(invalid(detail, source));
        };
        if let Some(key) = resolve::key_with_repositorys_command(definition) {
            let detail = format!(
                "in {file}, `{key}` holds a `!command`, which runs only from your own layers"
            );
            return Err(invalid(detail, source));
        }
        if is_the_gateway(definition) && !source.is_gated() {
            let detail = format!("this is mcpgate's own entry in {file}, so it is skipped");
            return Err(Verdict::without_remedy(State::Disabled, detail));
        }
        Ok(target)
    }

    fn verdict_with_launch(&mut self, candidate: &Candidate<'_>, launch: &Launch) -> Verdict {
        let Candidate { name, file, .. } = candidate;
        if self.needs_sign_in(launch, candidate.definition) {
            return Verdict::new(
                State::NeedsAuth,
                format!("it needs a sign-in ({file})"),
                format!("run `{}`", login_command(self.context, self.config, name)),
            );
        }
        approval_verdict::ready(candidate)
    }

    fn needs_sign_in(&mut self, launch: &Launch, definition: &Definition) -> bool {
        let Launch::Remote(remote) = launch else {
            return false;
        };
        if remote.oauth.is_none() {
            return false;
        }
        match SignIn::read(self.context, &remote.url, self.reader) {
            SignIn::Required => true,
            SignIn::Unknown => definition.oauth_use == OAuthUse::Required,
            SignIn::Done => false,
        }
    }
}
