//! Adding `allow` rules to the policy: the draft, its diff, the question and the write.

use std::{
    fs,
    path::{Path, PathBuf},
};

use clap::Args;
use mcpgate_broker::{Mode, Policy};
use mcpgate_files::Reader;
use mcpgate_gate::{Context, GateState};
use mcpgate_host::{PolicyLoadError, load_administrator_policy, policy_file};
use mcpgate_os::Access;
use mcpgate_text::shell_word;
use serde_json::{Value, json};

use super::tools::PolicyServer;
use crate::{
    error::{CommandError, CommandResult},
    file_edit::{
        diff,
        draft::{Draft, FileChange},
        replacement::link_target,
    },
    options::PolicyOptions,
    output::{GOOD, Output},
    spelling::has_wildcard,
};

const NEW_FILE_MODE: u32 = 0o600;

#[derive(Args)]
pub(crate) struct EditOptions {
    /// Write without asking
    #[arg(long, short)]
    yes: bool,
    /// Show the diff, and write nothing
    #[arg(long, conflicts_with = "yes")]
    dry_run: bool,
    /// Edit this agent's section of the policy
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
}

impl EditOptions {
    pub(crate) fn policy(&self) -> PolicyOptions {
        PolicyOptions {
            mode: None,
            agent: self.agent.clone(),
        }
    }
}

/// Why the policy is not edited.
#[derive(Debug, thiserror::Error)]
enum EditFault {
    #[error("{} cannot be used, so it is left as it is: {cause}\n  mend that file, and check it with `mcpgate doctor`", file.display())]
    Unusable { file: PathBuf, cause: String },
    #[error("{} lies inside the project, so its `allow` rules are ignored\n  move it out of the project", .0.display())]
    InProject(PathBuf),
    #[error("{} names mode default, in which every call asks and `allow` rules do nothing\n  change it to `mode = \"client\"`, and run this again", .0.display())]
    AsksForAll(PathBuf),
    #[error("{} allows no mode in which `allow` rules count, so nothing was written\n  only an administrator can change its `modes`", .0.display())]
    NoModeForAllow(PathBuf),
    #[error("every call is refused, so the policy is left as it is: {0}\n  {remedy}", remedy = .0.remedy())]
    Administrator(PolicyLoadError),
    #[error(
        "the policy would read {0} as a pattern, and allow more than you meant\n  write the rule yourself, with `?` for each `*`"
    )]
    Wildcard(String),
    #[error("there is no project here to limit the rule to\n  name one with --project")]
    NoProject,
    #[error("nothing was written, since there is no terminal to ask on\n  pass --yes to write it")]
    NoTerminal,
    #[error("cannot write {}: {cause}\n  add the lines above to it yourself", file.display())]
    Unwritable {
        file: PathBuf,
        cause: std::io::Error,
    },
}

impl From<EditFault> for CommandError {
    fn from(fault: EditFault) -> Self {
        Self::problem(fault)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum EditOutcome {
    Written,
    /// The policy has it all already.
    Unchanged,
    /// It was a dry run.
    Shown,
    Declined,
}

impl EditOutcome {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Written => "written",
            Self::Unchanged => "unchanged",
            Self::Shown => "dry-run",
            Self::Declined => "declined",
        }
    }
}

/// A policy file in which `allow` rules can take effect.
pub(crate) struct PolicyEditor<'a> {
    pub(crate) file: PathBuf,
    options: &'a EditOptions,
    project: Option<PathBuf>,
    home: PathBuf,
    /// The mode for a policy that names none: `client`, if the administrator allows it.
    new_mode: Mode,
}

impl<'a> PolicyEditor<'a> {
    pub(crate) fn open(
        context: &Context,
        state: &GateState,
        options: &'a EditOptions,
    ) -> CommandResult<Self> {
        let reader = &mut Reader::default();
        let administrator = load_administrator_policy(context, state.checkout(), reader)
            .map_err(EditFault::Administrator)?;
        let new_mode = administrator
            .modes()
            .at_most(Mode::Client)
            .filter(|mode| mode.honours_allow_rules());
        let mut editor = Self {
            new_mode: new_mode
                .ok_or_else(|| EditFault::NoModeForAllow(context.admin_file().into()))?,
            file: policy_file(context),
            options,
            project: state.project().map(Path::to_owned),
            home: context.home().into(),
        };
        if state
            .checkout()
            .is_some_and(|project| project.controls(&editor.file))
        {
            return Err(EditFault::InProject(editor.file).into());
        }
        let policy = editor.check(reader.text(&editor.file)?.as_deref())?;
        // A rule for the main checkout then holds in every worktree, and outlives this one.
        if policy.shares_worktrees()
            && let Some(main) = state
                .checkout()
                .and_then(|project| project.confirmed_main_checkout(reader))
        {
            editor.project = Some(main.root);
        }
        Ok(editor)
    }

    /// Gives the policy in `text`, unless an `allow` rule would do nothing there.
    fn check(&self, text: Option<&str>) -> Result<Policy, EditFault> {
        let agent = self.options.agent.as_deref();
        let policy = Policy::parse(text.unwrap_or_default(), agent, |_| true).map_err(|error| {
            EditFault::Unusable {
                file: self.file.clone(),
                cause: error.to_string(),
            }
        })?;
        if policy.names_mode() && policy.mode() == Mode::Default {
            return Err(EditFault::AsksForAll(self.file.clone()));
        }
        Ok(policy)
    }

    /// The rule for `tools`. It names the project where `only_here` asks for that, and for a repository's
    /// server, whose name any other repository can take.
    pub(crate) fn rule(
        &self,
        server: &PolicyServer,
        tools: &[&str],
        only_here: bool,
    ) -> CommandResult<Value> {
        let mut rule = json!({"server": exact(server.name())?, "tool": one_or_list(tools)});
        if only_here || server.server.requires_approval() {
            let project = self.project.as_ref().ok_or(EditFault::NoProject)?;
            let path = match project.strip_prefix(&self.home) {
                Ok(rest) => format!("~/{}", rest.display()),
                Err(_) => project.display().to_string(),
            };
            rule["project"] = exact(&path)?.into();
        }
        Ok(rule)
    }

    /// Shows the diff that adds `rules` and a mode, and writes it on a yes.
    pub(crate) fn add(&self, rules: &[Value], out: &mut Output) -> CommandResult<EditOutcome> {
        loop {
            let (change, notes) = self.draft(rules)?;
            if change.before == change.after {
                return Ok(EditOutcome::Unchanged);
            }
            diff::print(out, &[&change])?;
            for note in notes {
                out.line(note)?;
            }
            if self.options.dry_run {
                return Ok(EditOutcome::Shown);
            }
            if !self.options.yes && !out.can_ask() {
                return Err(EditFault::NoTerminal.into());
            }
            if !self.options.yes && !out.confirm("Write this to the policy?")? {
                out.line("Nothing was written.")?;
                return Ok(EditOutcome::Declined);
            }
            if self.write_unless_changed(&change)? {
                out.styled(GOOD, "Written. It applies to the next call.")?;
                return Ok(EditOutcome::Written);
            }
            out.line("The policy was edited meanwhile. This is the change to it as it is now:")?;
        }
    }

    /// The change, and a sentence on each part of it that the user did not ask for.
    fn draft(&self, rules: &[Value]) -> CommandResult<(FileChange, Vec<String>)> {
        let mut draft = Draft::read(&self.file)?;
        let policy = self.check(draft.text()?.as_deref())?;
        let mut notes = Vec::new();
        if !policy.names_mode() {
            draft.set(&self.key("mode"), Some(&self.new_mode.as_str().into()))?;
            notes.push(format!(
                "The policy named no mode. In mode {}, all `allow` rules count, and the tools that your \
                 own servers mark read-only pass.",
                self.new_mode.as_str()
            ));
        }
        let list = self.key("allow");
        if !rules.is_empty() && draft.value(&list)?.is_none() {
            let inherited = draft
                .value(&["allow".into()])?
                .and_then(Value::as_array)
                .cloned();
            for rule in inherited.iter().flatten() {
                draft.push(&list, rule)?;
            }
            if inherited.is_some_and(|rules| !rules.is_empty()) {
                notes.push("An agent's `allow` replaces the top-level list, so the rules of that are copied into it.".into());
            }
        }
        for rule in rules {
            draft.push(&list, rule)?;
        }
        let change = draft.finish()?;
        let agent = self.options.agent.as_deref();
        match Policy::parse(change.after.as_deref().unwrap_or_default(), agent, |_| true) {
            Ok(edited) if edited.mode() == Mode::Client && self.new_mode == Mode::Client => notes
                .push(
                "Under `mcpgate run`, a client that has prompts of its own still shows them. With \
                 `mode = \"auto_approve\"` the policy alone decides."
                    .into(),
            ),
            Ok(_) => {}
            Err(error) => {
                return Err(CommandError::Usage(format!(
                    "the rule is not valid, so nothing was written: {}",
                    error.message
                )));
            }
        }
        Ok((change, notes))
    }

    fn key(&self, name: &str) -> Vec<String> {
        match &self.options.agent {
            Some(agent) => vec!["agents".into(), agent.clone(), name.into()],
            None => vec![name.into()],
        }
    }

    /// Whether the file was written, which it is only if it still holds the text that was edited.
    fn write_unless_changed(&self, change: &FileChange) -> CommandResult<bool> {
        let target = link_target(&self.file);
        let unwritable = |cause| EditFault::Unwritable {
            file: target.clone(),
            cause,
        };
        if let Some(folder) = target.parent() {
            fs::create_dir_all(folder).map_err(unwritable)?;
        }
        let _lock = mcpgate_os::lock(&target).map_err(unwritable)?;
        if Reader::default().text(&self.file)? != change.before {
            return Ok(false);
        }
        let text = change.after.as_deref().unwrap_or_default();
        mcpgate_os::write_atomically(&target, text.as_bytes(), Access::Kept(NEW_FILE_MODE))
            .map_err(unwritable)?;
        Ok(true)
    }
}

fn exact(name: &str) -> Result<&str, EditFault> {
    if has_wildcard(name) {
        return Err(EditFault::Wildcard(mcpgate_text::visible(name).into()));
    }
    Ok(name)
}

/// The policy takes a single value without the brackets of a list.
pub(crate) fn one_or_list<T: Clone + Into<Value>>(items: &[T]) -> Value {
    match items {
        [only] => only.clone().into(),
        all => all.to_vec().into(),
    }
}

/// The command that allows a tool, ready to paste. Each of `conditions` is a flag and its value.
pub(crate) fn allow_command(
    server: &str,
    tool: &str,
    conditions: &[(&str, String)],
    agent: Option<&str>,
) -> String {
    let mut flags = String::new();
    for (flag, value) in conditions {
        flags += &format!(" {flag} {}", shell_word(value));
    }
    if let Some(agent) = agent {
        flags += &format!(" --agent {}", shell_word(agent));
    }
    let names = format!("{} {}", shell_word(server), shell_word(tool));
    if server.starts_with('-') || tool.starts_with('-') {
        format!("mcpgate allow{flags} -- {names}")
    } else {
        format!("mcpgate allow {names}{flags}")
    }
}
