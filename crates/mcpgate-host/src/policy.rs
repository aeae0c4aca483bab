//! Finding and reading the policy file.

mod administrator;
mod project_pattern;

use std::{io, path::PathBuf};

use mcpgate_broker::{
    ADMINISTRATOR_FILE, AdministratorRules, AllowedModes, Mode, Place, Policy, PolicyError,
};
use mcpgate_gate::{AdminError, AdminPolicy, Context, Project, ReadError, Reader};

use self::project_pattern::ProjectPattern;
use crate::options::Options;

/// Why the policy file cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum PolicyLoadError {
    /// It cannot be read.
    #[error(transparent)]
    Unreadable(#[from] ReadError),
    /// It is not a valid policy.
    #[error("{}: {error}", file.display())]
    Invalid {
        /// The policy file.
        file: PathBuf,
        /// What is wrong in it.
        error: PolicyError,
    },
    /// The administrator's file cannot be read or trusted.
    #[error(transparent)]
    Administrator(#[from] AdminError),
    /// A rule or the `modes` of the administrator's file are not valid.
    #[error("{}: {error}", file.display())]
    AdministratorInvalid {
        /// The administrator's file.
        file: PathBuf,
        /// What is wrong in it.
        error: PolicyError,
    },
    /// The user's mode is stricter than each that the administrator allows.
    #[error("{} does not allow mode {}, only {}", file.display(), wanted.as_str(), mode_names(allowed))]
    ForbiddenMode {
        /// The administrator's file.
        file: PathBuf,
        /// The mode that the user's policy or a flag names.
        wanted: Mode,
        /// The modes that are allowed.
        allowed: AllowedModes,
    },
}

/// The names of `modes`, with commas between them.
pub fn mode_names(modes: &AllowedModes) -> String {
    let names: Vec<_> = modes.as_slice().iter().map(|mode| mode.as_str()).collect();
    names.join(", ")
}

impl PolicyLoadError {
    /// What to do about it.
    pub fn remedy(&self) -> String {
        match self {
            Self::Unreadable(_) | Self::Invalid { .. } => "mend that file".into(),
            Self::Administrator(error) => error.remedy().to_string(),
            Self::AdministratorInvalid { file, .. } => {
                format!(
                    "have an administrator mend it with `sudoedit {}`",
                    file.display()
                )
            }
            Self::ForbiddenMode { .. } => {
                "name an allowed mode or none, in `--mode` and in ~/.config/mcpgate/policy.toml"
                    .into()
            }
        }
    }
}

/// The administrator's rules and modes for `project`. They restrict nothing if there is no such file.
pub fn load_administrator_policy(
    context: &Context,
    project: Option<&Project>,
    reader: &mut Reader,
) -> Result<AdministratorRules, PolicyLoadError> {
    let trusted = AdminPolicy::read(context, reader)?;
    let Some(text) = trusted.text() else {
        return Ok(AdministratorRules::default());
    };
    administrator::parse(text, context, project, reader).map_err(|error| {
        let file = trusted.file().into();
        PolicyLoadError::AdministratorInvalid { file, error }
    })
}

/// Where the policy is. It follows from `HOME` alone, so no other variable can swap it.
pub fn policy_file(context: &Context) -> PathBuf {
    context.home().join(".config/mcpgate/policy.toml")
}

/// The policy in force, or why every call is refused.
pub fn load_policy(
    options: &Options,
    project: Option<&Project>,
    reader: &mut Reader,
) -> Result<Policy, PolicyLoadError> {
    let text = reader.text(&policy_file(&options.context))?;
    policy_from_text(options, project, reader, &text.unwrap_or_default())
}

/// `policy` with its folders in the project resolved, if it names any folder. `reader` records the way to them.
pub(crate) fn with_watched_folders(
    policy: &Policy,
    project: &Project,
    reader: &mut Reader,
) -> Option<Policy> {
    let mut rules = policy.rules().iter();
    if rules.all(|rule| rule.path_arguments().is_empty()) {
        return None;
    }
    Some(policy.clone().with_watched_folders(|path| {
        // An idle gateway looks at every recorded path too. Outside the project, that could wait for a network drive.
        if path.starts_with(&project.root) || project.root.starts_with(path) {
            reader.link(path)
        } else {
            Err(io::ErrorKind::Unsupported.into())
        }
    }))
}

/// The policy that would be in force if the file held `text`.
pub fn policy_from_text(
    options: &Options,
    project: Option<&Project>,
    reader: &mut Reader,
    text: &str,
) -> Result<Policy, PolicyLoadError> {
    let administrator = load_administrator_policy(&options.context, project, reader)?;
    let file = policy_file(&options.context);
    let mut place = Place::default();
    place.home = Some(options.context.home().into());
    place.project = project.map(|project| project.root.clone());
    place.read_link = Some(mcpgate_os::read_link);
    let covers = |text: &str, reach| {
        ProjectPattern::new(text, options.context.home(), reader).covers(project?, reach, reader)
    };
    let policy = match Policy::parse_at(text, options.agent.as_deref(), place, covers) {
        Ok(policy) => policy,
        Err(error) => return Err(PolicyLoadError::Invalid { file, error }),
    };
    let repository_can_write_it =
        || !text.is_empty() && project.is_some_and(|project| project.controls(&file));
    let named_mode = if options.mode == Some(Mode::FullAccess) {
        options.mode
    } else if repository_can_write_it() {
        // The default mode ignores `allow` rules, so such a policy can only tighten.
        Some(Mode::Default)
    } else {
        options
            .mode
            .or(policy.names_mode().then_some(policy.mode()))
    };
    let policy = policy.restricted_by(administrator);
    let policy = match named_mode {
        Some(mode) => policy.with_mode(mode),
        None => policy.with_default_mode(options.default_mode.unwrap_or_default()),
    };
    // A flag that was overruled must not bring a repository's `allow` rules to life.
    let is_brought_to_life = policy.mode().honours_allow_rules() && repository_can_write_it();
    let policy = if is_brought_to_life {
        policy.with_mode(Mode::Default)
    } else {
        policy
    };
    if policy.has_forbidden_mode() {
        return Err(PolicyLoadError::ForbiddenMode {
            file: options.context.admin_file().into(),
            wanted: policy.mode(),
            allowed: policy.allowed_modes().clone(),
        });
    }
    Ok(policy)
}

/// A sentence for the user, if the administrator's `modes` put another mode in place of the one asked for.
pub fn mode_notice(policy: &Policy) -> Option<String> {
    Some(format!(
        "{ADMINISTRATOR_FILE} does not allow mode {}, so the mode is {}",
        policy.overruled_mode()?.as_str(),
        policy.mode().as_str()
    ))
}
