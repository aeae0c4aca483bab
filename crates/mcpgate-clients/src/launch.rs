//! What goes into one start of a client, and the plan that comes out.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
};

use mcpgate_files::ReadError;
use mcpgate_text::{Digest, visible};
use serde_json::{Map, Value};

use crate::{
    gateway::{GATEWAY, Gateway},
    locations::Locations,
    mirror::MirrorPlan,
};

/// How much of the repository a client obeys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    /// All that it has alone, with only its own MCP loading off.
    Open,
    /// None of the active items, but the instructions, the restrictions and a working shell.
    Restricted,
}

/// For which of a server's tools the client's own prompt is turned off, because the broker asks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PreAllowed {
    /// For none.
    Nothing,
    /// For these, by the server's own names.
    Tools(Vec<String>),
    /// For every one.
    All,
}

/// Whether the client knows a server under the server's own name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Naming {
    /// It does, so its rules still match.
    Kept,
    /// It does not, so the broker enforces its rules.
    Replaced,
}

/// A ready server that gets a gateway of its own.
#[derive(Clone, Debug)]
pub struct ServedServer {
    /// Its name.
    pub name: String,
    /// Whether the repository had a say in it.
    pub is_gated: bool,
    /// Its merged entry, with one spelling of each key and nothing expanded. It may hold secrets.
    pub entry: Map<String, Value>,
    /// The tools for which the client must not ask.
    pub pre_allowed: PreAllowed,
    /// How its gateway is started under the server's own name.
    pub gateway: Gateway,
}

/// One start of a client.
pub struct LaunchRequest<'a> {
    /// Where the command runs.
    pub locations: &'a Locations,
    /// How much of the repository the client obeys.
    pub start: Start,
    /// The gateway named `gate`, which serves every server that has none of its own.
    pub gateway: &'a Gateway,
    /// The servers that each get a gateway. There are none in the merged layout.
    pub servers: &'a [ServedServer],
    /// The shell command of our hook for this session.
    pub hook_command: &'a str,
    /// A secret of this user's, which never changes.
    pub name_secret: &'a str,
    /// The folders in which the client looks for the repository's config.
    pub project_folders: &'a [PathBuf],
    /// The folders below the start that hold some client's files.
    pub folders_below: &'a [PathBuf],
    /// A private folder for the plan's files, which is this session's alone and is removed after it.
    pub scratch_folder: &'a Path,
    /// The user's own arguments for the client, which follow the plan's.
    pub user_args: &'a [OsString],
}

impl LaunchRequest<'_> {
    /// How the gateway of `server` is started.
    pub fn only(&self, server: &ServedServer, naming: Naming) -> Gateway {
        let mut gateway = server.gateway.clone();
        if naming == Naming::Replaced {
            gateway.args.push("--renamed".into());
        }
        gateway
    }

    /// A name in place of `name` that is the same at every start, and that no repository can guess.
    pub fn private_name(&self, name: &str) -> String {
        let digest = Digest::of(format!("{}\0{name}", self.name_secret)).hex();
        format!("{name}-{}", &digest[..10])
    }
}

/// How to start a client behind the gateway.
#[derive(Debug, Default)]
pub struct LaunchPlan {
    /// The arguments that go before the user's.
    pub args: Vec<OsString>,
    /// What the client gets in place of the user's arguments, if not those.
    pub user_args: Option<Vec<OsString>>,
    /// The variables to set, on top of those that the client inherits.
    pub variables: Vec<(&'static str, OsString)>,
    /// Further variables, from a `.env` that the client would load too late. The user's own reach the gateways.
    pub env_file_variables: Vec<(String, String)>,
    /// What must be on disk before the client starts.
    pub files: Vec<LaunchFile>,
    /// What differs from the client alone in this start, in whole sentences.
    pub notices: Vec<String>,
}

/// Something to write before a client starts. Only the user may read it.
#[derive(Debug)]
pub enum LaunchFile {
    /// One file.
    Text {
        /// Where it goes.
        path: PathBuf,
        /// What it holds.
        text: String,
    },
    /// A file that the client can run.
    Executable {
        /// Where it goes.
        path: PathBuf,
        /// What it holds.
        text: String,
    },
    /// A stand-in for the user's home, whose changes are carried back.
    Home(MirrorPlan),
}

/// Why a client cannot be started safely.
#[derive(Debug, thiserror::Error)]
pub enum LaunchError {
    /// One of the user's arguments would open again what the launch closes.
    #[error(
        "{} would let {client} load what the gate has not seen\n  {remedy}",
        visible(argument)
    )]
    ReopeningArgument {
        /// The argument.
        argument: String,
        /// The client's command.
        client: &'static str,
        /// What to do instead.
        remedy: String,
    },
    /// The client cannot be started without the workspace's active items.
    #[error(
        "{}\n  review the workspace with `mcpgate approve --workspace`",
        visible(cause)
    )]
    NoRestrictedStart {
        /// Why not, with the file at fault.
        cause: String,
    },
    /// The repository has a server that the client cannot be told to leave alone.
    #[error(
        "{} has a server named {}, which {client} cannot be kept from starting\n  rename that entry",
        file.display(),
        visible(name)
    )]
    UnstoppableServer {
        /// The repository's file.
        file: PathBuf,
        /// The server's name.
        name: String,
        /// The client's full name.
        client: &'static str,
    },
    /// The client's managed config admits no server but its own, and the gateway is not among them.
    #[error(
        "{} lets {client} start no other server, and mcpgate's gateway is not in it\n  \
         have your administrator run `sudo mcpgate setup {client} --system`",
        file.display()
    )]
    NotInManagedConfig {
        /// The administrator's file.
        file: PathBuf,
        /// The client's command.
        client: &'static str,
    },
    /// A settings file that decides the start cannot be read.
    #[error("{}\n  mend that file, and run the command again", visible(&.0.to_string()))]
    Unreadable(#[from] ReadError),
    /// The user has a server of the gateway's name, and the client would merge the two.
    #[error("your own server named {GATEWAY} in {} would be merged with the gateway\n  rename it", file.display())]
    UserHasGatewayName {
        /// The user's file.
        file: PathBuf,
    },
}
