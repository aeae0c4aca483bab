//! The states of config in which no tool call may go through.

use std::path::PathBuf;

use mcpgate_config::{Config, Fragment, ProblemKind, Scope, Settings, key};
use serde_json::{Value, json};

use crate::{AdminError, Server, State};

/// A reason to refuse every tool call.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Blocked {
    /// The layer at fault.
    pub scope: Scope,
    /// The file to mend.
    pub file: PathBuf,
    /// The cause, with both files named.
    pub detail: String,
    /// What to do about it.
    pub remedy: String,
}

impl Blocked {
    pub(crate) fn by_admin_file(error: &AdminError) -> Self {
        Self {
            scope: Scope::Global,
            file: error.file().into(),
            detail: error.to_string(),
            remedy: error.remedy(),
        }
    }

    /// Its item in `blockingConfig`.
    pub fn to_json(&self) -> Value {
        json!({
            "scope": self.scope.as_str(),
            "file": self.file.to_string_lossy(),
            "detail": self.detail,
            "remedy": self.remedy,
        })
    }
}

/// Whether some server's keys could block the config, so that every server must be judged to know.
pub(crate) fn depends_on_servers(config: &Config) -> bool {
    let sets_prefix = |fragment: &Fragment| {
        let keys = fragment.normal.as_ref();
        keys.is_ok_and(|keys| keys.contains_key(key::TOOL_PREFIX))
    };
    config.settings.prefix_removed_by().is_some() || config.fragments.iter().any(sets_prefix)
}

pub(crate) fn find(config: &Config, servers: &[Server]) -> Vec<Blocked> {
    let mut found = Vec::new();
    for problem in &config.problems {
        if problem.kind == ProblemKind::UnverifiableImport {
            found.push(Blocked {
                scope: problem.scope,
                file: problem.file.clone(),
                detail: problem.detail.clone(),
                remedy: problem.remedy.clone(),
            });
        }
    }

    let gated = servers.iter().find(|server| server.requires_approval());
    found.extend(untraceable(&config.settings, "all servers", gated));
    for server in servers {
        let own = &server.definition.settings;
        let has_own_keys = own.direct_tools.is_some() || own.tool_prefix.is_some();
        if has_own_keys && server.state() != State::Disabled {
            found.extend(untraceable(
                &own.over(&config.settings),
                &server.name,
                gated,
            ));
        }
    }
    found.dedup();
    found
}

/// Direct tools with no prefix cannot be traced to a server by a client that owns its connections.
fn untraceable(settings: &Settings, for_whom: &str, gated: Option<&Server>) -> Option<Blocked> {
    let direct = settings.direct_tools_turned_on_by()?;
    let prefix = settings.prefix_removed_by()?;
    let by_repository = [prefix, direct]
        .into_iter()
        .find(|source| source.is_gated());
    let mut detail = format!(
        "for {for_whom}, {} turns `directTools` on and {} sets `toolPrefix` to \"none\", \
         so a tool's name does not say whose it is",
        direct.file.display(),
        prefix.file.display()
    );
    if by_repository.is_none() {
        let gated = gated?;
        detail += &format!(
            ", while {} brings {}, which needs approval",
            gated.file().display(),
            gated.name
        );
    }
    let at_fault = by_repository.unwrap_or(prefix);
    Some(Blocked {
        scope: at_fault.scope,
        file: at_fault.file.clone(),
        detail,
        remedy: format!(
            "set `toolPrefix` to \"server\" in {}, or turn `directTools` off",
            prefix.file.display()
        ),
    })
}
