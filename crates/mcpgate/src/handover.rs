//! Choosing the program that is the client, so that no launcher ever leads back to itself.
//!
//! What stands behind a launcher may look the client up on `PATH` again, as a version manager's shim does, or a
//! client that executes itself anew. So each start leaves a note in a variable, by which a launcher that is
//! reached again knows to go on to the next program.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    process,
};

use mcpgate_clients::{Client, is_launcher, programs_on_path, real_program};
use mcpgate_gate::Context;
use mcpgate_text::Digest;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{error::CommandError, session::SESSION_VARIABLE};

pub(crate) const HANDOVER_VARIABLE: &str = "MCPGATE_SESSION_HANDOVER";

/// A client may start another, but a chain of this length is a loop.
const DEEPEST_CHAIN: u32 = 12;

/// An IDE may name one of these in place of the client, with the client's script as the first argument.
const RUNTIMES: [&str; 2] = ["bun", "node"];

#[derive(Debug, thiserror::Error)]
pub(crate) enum ProgramError {
    #[error(
        "cannot start {0}: no folder on PATH has it, not counting launchers and relative entries\n  \
         install it, or add its folder to PATH as an absolute path"
    )]
    NotFound(String),
    #[error(
        "cannot start {client}: {} keeps leading back to the launcher\n  \
         have it call the client by its full path, or run `mcpgate setup {client} --launcher --undo`",
        program.display()
    )]
    Loop { client: Client, program: PathBuf },
}

impl From<ProgramError> for CommandError {
    fn from(error: ProgramError) -> Self {
        Self::problem(error)
    }
}

/// The note that a start leaves.
#[derive(Clone, Default, Deserialize, Serialize)]
struct Handover {
    client: String,
    /// The process that became the program, if mcpgate did not stay as its parent.
    process: Option<u32>,
    /// The `run` that is the program's parent, if there is one.
    parent: Option<u32>,
    /// A digest of each argument that the plan added, unless the command only passed.
    planned: Option<Vec<String>>,
    folder: String,
    /// The programs that this start has been handed to.
    tried: Vec<String>,
    /// How often mcpgate has handed over, in this start and in those around it.
    depth: u32,
}

/// The program to run for a client.
pub(crate) struct ClientProgram {
    pub(crate) path: PathBuf,
    /// The client's script, if `path` is a runtime.
    pub(crate) script: Option<OsString>,
    note: Handover,
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

fn digest(word: &OsString) -> String {
    Digest::of(word.as_encoded_bytes()).hex()[..16].to_owned()
}

/// The program and script that an IDE names. An IDE with no copy of the client puts an argument in that place.
fn named_by_ide(
    context: &Context,
    first: OsString,
    args: &mut Vec<OsString>,
) -> Result<Option<(PathBuf, Option<OsString>)>, ProgramError> {
    let path = PathBuf::from(&first);
    let program = if path.is_absolute() {
        path
    } else if let Some(runtime) = RUNTIMES.into_iter().find(|runtime| first == *runtime) {
        real_program(context.locations(), runtime).ok_or(ProgramError::NotFound(runtime.into()))?
    } else {
        args.insert(0, first);
        return Ok(None);
    };
    let is_script = |arg: &OsString| {
        let path = Path::new(arg);
        path.is_absolute() && path.extension().is_some_and(|ending| ending == "js")
    };
    let script = args.first().is_some_and(is_script).then(|| args.remove(0));
    Ok((!is_launcher(&program)).then_some((program, script)))
}

/// The first program on `PATH` that has not had this start. When all have, the last one has executed itself anew.
fn next_on_path(context: &Context, client: Client, tried: &[String]) -> Option<PathBuf> {
    let mut programs = programs_on_path(context.locations(), client.as_str());
    programs.retain(|program| !is_launcher(program));
    let untried = programs.iter().find(|it| !tried.contains(&text(it)));
    untried.or(programs.last()).cloned()
}

/// The folder of the session in the environment, if that session still runs.
fn running_session(context: &Context) -> Option<String> {
    let socket = Path::new(context.var(SESSION_VARIABLE)?);
    socket.parent().filter(|_| socket.exists()).map(text)
}

impl ClientProgram {
    /// `named` is what an IDE gave its wrapper first. Afterwards `args` holds only the client's own arguments.
    pub(crate) fn find(
        context: &Context,
        client: Client,
        named: Option<OsString>,
        args: &mut Vec<OsString>,
    ) -> Result<Self, ProgramError> {
        let earlier = context.var(HANDOVER_VARIABLE).unwrap_or_default();
        let earlier: Handover = serde_json::from_str(earlier).unwrap_or_default();
        let session = running_session(context);

        // All that the client runs inherits the note, so the note alone does not show the same start.
        let is_same_process = earlier.process == Some(process::id())
            || earlier.parent == Some(mcpgate_os::parent_id());
        let has_session_flags = session.as_ref().is_some_and(|folder| {
            let mut words = args.iter();
            words.any(|word| word.to_string_lossy().contains(folder))
        });
        let is_same_start =
            earlier.client == client.as_str() && (is_same_process || has_session_flags);
        let mut tried = if is_same_start {
            earlier.tried
        } else {
            Vec::new()
        };

        let named = named.map(|first| named_by_ide(context, first, args));
        let (path, script) = match named.transpose()?.flatten() {
            Some(found) => found,
            None => match next_on_path(context, client, &tried) {
                Some(path) => (path, None),
                None => return Err(ProgramError::NotFound(client.to_string())),
            },
        };
        if earlier.depth >= DEEPEST_CHAIN {
            return Err(ProgramError::Loop {
                client,
                program: path,
            });
        }
        tried.push(text(&path));
        let folder = text(context.cwd());
        let given: Vec<_> = args.iter().map(digest).collect();
        let planned = earlier.planned.filter(|planned| {
            let is_whole = planned.iter().all(|word| given.contains(word));
            is_same_start && is_whole && session.is_some() && earlier.folder == folder
        });
        Ok(Self {
            path,
            script,
            note: Handover {
                client: client.to_string(),
                process: Some(process::id()),
                parent: None,
                planned,
                folder,
                tried,
                depth: earlier.depth + 1,
            },
        })
    }

    /// Whether a running session has planned this very start, which has come back to a launcher on its way.
    pub(crate) fn is_behind_gate(&self) -> bool {
        self.note.planned.is_some()
    }

    /// The value of [`HANDOVER_VARIABLE`] if this process becomes the program.
    pub(crate) fn note_for_passing(&self) -> String {
        json!(self.note).to_string()
    }

    /// The value of [`HANDOVER_VARIABLE`] if the program is started as a child, with the plan's arguments.
    pub(crate) fn note_for_start(&self, planned: &[OsString]) -> String {
        let note = Handover {
            process: None,
            parent: Some(process::id()),
            planned: Some(planned.iter().map(digest).collect()),
            ..self.note.clone()
        };
        json!(note).to_string()
    }
}
