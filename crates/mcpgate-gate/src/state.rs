//! The one state that every surface prints or enforces.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    path::{Path, PathBuf},
};

use mcpgate_config::{
    Config, Context, Entry, Fragment, Problem, ProblemKind, Project, Reader, users_fragment,
    variable_uses, variable_uses_of,
};
use serde_json::{Value, json};

use crate::{
    AdminError, AdminPolicy, Admitted, ApprovedEntry, Blocked, Held, HeldKind, Preview, Server,
    State, StrictStart, Strictness, Tuning, blocked,
    candidate::login_command,
    claim::launch_keys,
    judge::Judge,
    store::{self, Store},
    variables,
    workspace::WorkspaceRecord,
};

/// Every server of a project with its state, and all that is wrong with the config.
#[derive(Clone, PartialEq)]
pub struct GateState {
    pub(crate) config: Config,
    read_in: ReadIn,
    pub(crate) store: Store,
    /// By name, and within a name the user's row first.
    pub(crate) servers: Vec<Server>,
    blocked: Vec<Blocked>,
    admin: Result<AdminPolicy, AdminError>,
}

/// Where a state was read, which its previews need. It has no part in whether two states are equal.
#[derive(Clone)]
struct ReadIn(Context);

impl PartialEq for ReadIn {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// The store. One that cannot be used approves nothing, and becomes a problem of `config`.
fn read_store(context: &Context, config: &mut Config, reader: &mut Reader) -> Store {
    let Some(project) = &config.project else {
        return Store::default();
    };
    Store::read(context, Some(project), reader).unwrap_or_else(|error| {
        config.report_outside_layers(
            ProblemKind::UnreadableStore,
            store::file(context),
            error.cause(),
            error.remedy(),
        );
        Store::default()
    })
}

fn terms_not_kept(name: &str) -> Held {
    Held::new(
        HeldKind::State(State::Invalid),
        format!("{name} cannot start on its terms: one of its paths is not valid UTF-8"),
        "rename that folder".into(),
    )
}

fn problem_json(problem: &Problem) -> Value {
    json!({
        "kind": problem.kind.as_str(),
        "scope": problem.scope.as_str(),
        "file": problem.file.to_string_lossy(),
        "detail": problem.detail,
        "remedy": problem.remedy,
    })
}

impl GateState {
    pub(crate) fn read(context: &Context, reader: &mut Reader) -> Self {
        Self::read_for(context, reader, |_| true)
    }

    /// The state with only the servers whose name `is_wanted`, and those that could block the config.
    pub(crate) fn read_for(
        context: &Context,
        reader: &mut Reader,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Self {
        let mut config = Config::load(context, reader);
        let store = read_store(context, &mut config, reader);
        Self::judged(context, config, store, reader, is_wanted)
    }

    /// The state in another `context`. Within one repository it keeps the store, which can be large.
    pub(crate) fn read_reusing(self, context: &Context) -> Self {
        let reader = &mut Reader::default();
        let mut config = Config::load(context, reader);
        let repositories = self.checkout().zip(config.project.as_ref());
        let is_reusable = self.store != Store::default()
            && repositories.is_some_and(|(old, new)| old.repository == new.repository);
        let store = if is_reusable {
            self.store
        } else {
            read_store(context, &mut config, reader)
        };
        Self::judged(context, config, store, reader, |_| true)
    }

    fn judged(
        context: &Context,
        config: Config,
        store: Store,
        reader: &mut Reader,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Self {
        let mut by_name = BTreeMap::<&str, Vec<&Fragment>>::new();
        for fragment in &config.fragments {
            by_name.entry(&fragment.name).or_default().push(fragment);
        }
        if !blocked::depends_on_servers(&config) {
            by_name.retain(|name, _| is_wanted(name));
        }
        let admin = AdminPolicy::read(context, reader);
        let silent = AdminPolicy::default();
        let mut judge = Judge::new(
            context,
            &config,
            &store,
            admin.as_ref().unwrap_or(&silent),
            reader,
        );
        let mut servers: Vec<_> = by_name
            .values()
            .flat_map(|fragments| judge.rows(fragments))
            .collect();
        for server in &mut servers {
            server.read_tool_pins(context, reader);
        }
        let mut blocked = Vec::from_iter(admin.as_ref().err().map(Blocked::by_admin_file));
        blocked.extend(blocked::find(&config, &servers));
        Self {
            blocked,
            admin,
            config,
            read_in: ReadIn(context.clone()),
            store,
            servers,
        }
    }

    /// The project's folder, unless the working directory cannot be in a project.
    pub fn project(&self) -> Option<&Path> {
        self.checkout().map(|project| project.root.as_path())
    }

    /// The project together with the repository around it.
    pub fn checkout(&self) -> Option<&Project> {
        self.config.project.as_ref()
    }

    /// Every row, by name. A name has at most two: the user's own, then the repository's.
    pub fn servers(&self) -> &[Server] {
        &self.servers
    }

    /// The rows of one name.
    pub fn rows(&self, name: &str) -> &[Server] {
        let start = self
            .servers
            .partition_point(|server| server.name.as_str() < name);
        let length = self.servers[start..]
            .iter()
            .take_while(|server| server.name == name)
            .count();
        &self.servers[start..start + length]
    }

    /// The row that answers to `name`: the repository's once it is approved, and until then the user's own.
    pub fn active(&self, name: &str) -> Option<&Server> {
        let rows = self.rows(name);
        rows.iter()
            .rfind(|server| server.is_approved())
            .or(rows.first())
    }

    /// The [`active`](Self::active) row of every name.
    pub fn all_active(&self) -> impl Iterator<Item = &Server> {
        self.servers
            .chunk_by(|a, b| a.name == b.name)
            .filter_map(|rows| self.active(&rows[0].name))
    }

    /// The reasons for which every tool call is refused.
    pub fn blocked(&self) -> &[Blocked] {
        &self.blocked
    }

    /// The administrator's file. While it cannot be used, that is the first of [`blocked`](Self::blocked).
    pub fn admin(&self) -> Result<&AdminPolicy, &AdminError> {
        self.admin.as_ref()
    }

    /// What could not be read, or was ignored.
    pub fn problems(&self) -> &[Problem] {
        &self.config.problems
    }

    /// The tuning keys that apply to `server`.
    pub fn tuning(&self, server: &Server) -> Tuning {
        Tuning::of(&server.definition, &self.config.settings)
    }

    /// Why every call is refused, if it is.
    pub fn held(&self) -> Option<Held> {
        let blocked = self.blocked.first()?;
        Some(Held::new(
            HeldKind::BlockedConfig,
            format!("every tool call is blocked: {}", blocked.detail),
            format!("{}; then check with `mcpgate doctor`", blocked.remedy),
        ))
    }

    fn named(&self, name: &str) -> Result<&Server, Held> {
        if let Some(held) = self.held() {
            return Err(held);
        }
        if let Some(server) = self.active(name) {
            return Ok(server);
        }
        let mut cause = format!("no server is named {name}");
        for problem in self
            .problems()
            .iter()
            .filter(|problem| problem.kind.is_fault())
        {
            cause += &format!("; {}", problem.detail);
        }
        let remedy = "see `mcpgate list`".into();
        Err(Held::new(HeldKind::UnknownServer, cause, remedy))
    }

    /// The row that would start under `name`, without admitting it.
    pub fn ready(&self, name: &str) -> Result<&Server, Held> {
        let server = self.named(name)?;
        server.held().map_or(Ok(server), Err)
    }

    /// Admits the server that answers to `name`.
    pub fn admit(&self, name: &str) -> Result<Admitted, Held> {
        self.ready(name)?;
        self.admit_to_sign_in(name)
    }

    /// Like [`admit`](Self::admit), but also for a server that lacks only a sign-in.
    pub fn admit_to_sign_in(&self, name: &str) -> Result<Admitted, Held> {
        let server = self.named(name)?;
        match (&server.launch, server.held()) {
            (Some(ready), _) => {
                let launch = ready.launch.clone();
                StrictStart::keeping_terms(launch, server, self.checkout(), &self.read_in.0)
                    .map(|launch| Admitted::new(launch, ready.identity))
                    .ok_or_else(|| terms_not_kept(name))
            }
            (None, Some(held)) => Err(held),
            (None, None) => unreachable!("a ready server has a launch"),
        }
    }

    /// The command that signs in to the server that answers to `name` in `context`, where this state was read.
    pub fn login_command(&self, context: &Context, name: &str) -> String {
        login_command(context, &self.config, name)
    }

    /// The preview of `server`. It reads the scripts that the server names, and starts nothing.
    ///
    /// Approving it gives an approval with no terms, unless the administrator demands them. See
    /// [`preview_as`](Self::preview_as).
    pub fn preview(&self, server: &Server) -> Preview {
        self.preview_under(self.admin().ok(), server, None)
    }

    /// The preview of `server` as it is, to describe it and not to approve it.
    pub fn description(&self, server: &Server) -> Preview {
        self.preview_under(None, server, None)
    }

    fn preview_under(
        &self,
        admin: Option<&AdminPolicy>,
        server: &Server,
        strictness: Option<Strictness>,
    ) -> Preview {
        let silent = AdminPolicy::default();
        let admin = admin.unwrap_or(&silent);
        Preview::of(
            server,
            strictness,
            self.checkout(),
            &self.store,
            admin,
            &self.read_in.0,
        )
    }

    /// What the administrator's `approved` would list for `server`, if the repository alone defines it.
    pub fn approved_entry(&self, server: &Server) -> Option<ApprovedEntry> {
        ApprovedEntry::of(server, self.checkout()?, &self.read_in.0)
    }

    /// Like [`preview`](Self::preview), with the terms that `strictness` gives. Approving it records them.
    pub fn preview_as(&self, server: &Server, strictness: Strictness) -> Preview {
        self.preview_under(self.admin().ok(), server, Some(strictness))
    }

    /// The row that a repository's entry is part of, or is an exact copy of for another client.
    pub(crate) fn row_for(&self, fragment: &Fragment) -> Option<&Server> {
        let file = &fragment.source.file;
        let is_at_top = self
            .project()
            .is_some_and(|project| is_at_top_of(project, file));
        let is_the_same = |part: &Fragment| {
            (part.source.file == *file && part.entry == fragment.entry)
                || (is_at_top && launch_keys(part) == launch_keys(fragment))
        };
        self.rows(&fragment.name).iter().rfind(|row| {
            let claim = row.claim.as_ref();
            claim.is_some_and(|claim| claim.fragments.iter().any(is_the_same))
        })
    }

    /// Every project that the store has a decision for.
    pub fn decided_projects(context: &Context) -> Vec<PathBuf> {
        let store = Store::read(context, None, &mut Reader::default());
        let mut projects = store.map(|store| store.projects()).unwrap_or_default();
        for project in WorkspaceRecord::decided_projects(context) {
            if !projects.contains(&project) {
                projects.push(project);
            }
        }
        projects
    }

    /// The variables that a gateway needs from a client that passes on only those that it is told to.
    ///
    /// `coming` are entries for the user's own layers that are not in the config yet.
    pub fn needed_variables<'a>(
        &self,
        context: &Context,
        coming: impl Iterator<Item = &'a Entry>,
    ) -> BTreeSet<String> {
        let mut uses = Vec::new();
        for server in &self.servers {
            uses.extend(variable_uses(server.definition.as_written()));
        }
        for entry in coming {
            uses.extend(variable_uses_of(&users_fragment(entry)));
        }
        let mut needed: BTreeSet<_> = uses.into_iter().map(|used| used.variable).collect();
        needed.retain(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'));

        for name in context.env().keys().filter_map(|name| name.to_str()) {
            if variables::is_inherited(name)
                || variables::is_commonly_needed(name)
                || variables::locates_our_files(name)
            {
                needed.insert(name.into());
            }
        }
        needed
    }

    /// The state as `mcpgate list --json` prints it.
    pub fn to_json(&self) -> Value {
        self.to_json_with(&self.servers.iter().collect::<Vec<_>>())
    }

    /// Like [`to_json`](Self::to_json), with only these rows.
    pub fn to_json_with(&self, rows: &[&Server]) -> Value {
        let (faults, notes): (Vec<_>, Vec<_>) = self
            .problems()
            .iter()
            .partition(|problem| problem.kind.is_fault());
        json!({
            "project": self.project().map(Path::to_string_lossy),
            "usable": self.blocked.is_empty(),
            "blockingConfig": self.blocked.iter().map(Blocked::to_json).collect::<Value>(),
            "servers": rows.iter().map(|row| row.to_json()).collect::<Value>(),
            "unreadableLayers": faults.into_iter().map(problem_json).collect::<Value>(),
            "notes": notes.into_iter().map(problem_json).collect::<Value>(),
        })
    }
}

/// Whether `file` lies directly in `project`, or in one of its dot folders such as `.cursor`.
fn is_at_top_of(project: &Path, file: &Path) -> bool {
    let Some(folder) = file.parent() else {
        return false;
    };
    let folder_name = folder.file_name().unwrap_or_default().to_string_lossy();
    folder == project || (folder_name.starts_with('.') && folder.parent() == Some(project))
}

impl fmt::Debug for GateState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GateState")
            .field("servers", &self.servers)
            .field("blocked", &self.blocked)
            .finish_non_exhaustive()
    }
}
