//! What a scan says about one entry.

use std::path::PathBuf;

use mcpgate_config::{Author, Entry, Fragment, VariableUse, key, variable_uses_of};
use serde_json::Value;

use crate::{
    Digest, GateState, Server, State, entry_digest, mask::mask_entry, server::target_text,
};

/// What a person can do about an entry that is not approved.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum NextStep {
    /// A command shows it.
    Run {
        /// Where the command must run.
        folder: PathBuf,
        /// The command line.
        command: String,
    },
    /// No command can review it. The text says why, and what to do instead.
    NotReviewable(String),
}

/// One entry in one file of a repository. Its text is the repository's, so escape it to show it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding {
    /// The server's name.
    pub name: String,
    /// The file that holds it.
    pub file: PathBuf,
    /// The entry, as written.
    pub entry: Entry,
    /// Its command line or URL.
    pub target: String,
    /// Which of the user's variables and credentials would go where.
    pub receives: Vec<String>,
    /// Its state, if mcpgate would serve this entry or reviews it with the workspace.
    pub state: Option<State>,
    /// Whether the administrator has banned it.
    pub is_banned: bool,
    /// Whether it is approved here, or only switches a server off.
    pub cleared: bool,
    /// The project in which it would be approved.
    pub project: Option<PathBuf>,
    /// How it can be reviewed, unless it is cleared.
    pub next_step: Option<NextStep>,
}

impl Finding {
    /// The digest of the entry, in which spacing and the order of keys do not count.
    pub fn digest(&self) -> Digest {
        entry_digest(&self.entry)
    }

    /// `row` is the server that the entry is part of, or a copy of, in `state`.
    pub(super) fn of(mut fragment: Fragment, row: Option<&Server>, state: &GateState) -> Self {
        let uses = variable_uses_of(&fragment);
        let mut receives: Vec<_> = uses.iter().map(VariableUse::sentence).collect();
        // The repository's file is a link to one of the user's, which may hold secrets.
        if fragment.source.author == Author::User {
            fragment.entry = mask_entry(&fragment.entry);
            fragment.normal = fragment.normal.map(|keys| mask_entry(&keys));
        }
        let keys = fragment.normal.as_ref().unwrap_or(&fragment.entry);
        for name in [key::HEADERS_HELPER, key::HTTP_HEADERS_HELPER] {
            if let Some(command) = keys.get(name).and_then(Value::as_str) {
                receives.push(format!("the headers that this command prints: {command}"));
            }
        }
        if let Some(file) = keys.get(key::ENV_FILE).and_then(Value::as_str) {
            receives.push(format!("the variables in {file}"));
        }
        for name in row
            .iter()
            .flat_map(|row| row.definition.as_written().credentials())
        {
            receives.push(format!("{name} from your own config"));
        }
        Self {
            target: target_text(keys),
            cleared: fragment.only_disables() || row.is_some_and(Server::is_approved),
            project: state.project().map(Into::into),
            is_banned: row.is_some_and(|row| row.ban().is_some()),
            state: row.map(Server::state),
            file: fragment.source.file.clone(),
            name: fragment.name,
            entry: fragment.entry,
            receives,
            next_step: None,
        }
    }
}
