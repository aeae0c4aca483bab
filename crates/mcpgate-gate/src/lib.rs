//! The gate: a server that a repository brings does not start until a person here approves it.
//!
//! A [`Gate`] gives the [`GateState`] of a project, cached until a file that it read changes. The only
//! way to a server's [`Launch`] is an [`Admitted`], which [`GateState::admit`] alone can make.
//!
//! ```no_run
//! use mcpgate_gate::{Admitted, Context, Gate, Launch};
//!
//! let mut gate = Gate::new(Context::current()?);
//! match gate.state().admit("internal").map(Admitted::into_launch) {
//!     Ok(Launch::Process(process)) => _ = process.command()?.status()?,
//!     Ok(Launch::Remote(remote)) => println!("connect to {}", remote.url),
//!     Err(held) => eprintln!("{held}"),
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Start a process with [`Process::command`], which sets the environment and the folder that the gate chose.
//!
//! A server with [`Terms`] starts by way of the mcpgate program, which confines it. It is held unless the host
//! has named that program with [`Context::with_strict_starter`].
//!
//! Names, reasons and paths may quote a repository, so escape them before you show them. The lines of a
//! [`Preview`] are escaped already. `examples/review.rs` is a whole approval.

mod access;
mod account;
mod admin;
mod admin_terms;
mod admit;
mod approval_verdict;
mod approving;
mod attempt;
mod blocked;
mod broken_files;
mod cache;
mod candidate;
mod claim;
mod code;
mod data;
mod decide_error;
mod decisions;
mod describe;
mod digest;
mod dotenv;
mod earlier_pins;
mod gate;
mod guard;
mod headers_helper;
mod held;
mod history;
mod inert_names;
mod inheritance;
mod judge;
mod kept_texts;
mod launch;
mod lines;
mod locked_package;
mod mask;
mod named;
mod operands;
mod outcome;
mod own_folder;
mod pin;
mod preview;
mod programs;
mod record;
mod resolve;
mod resolve_remote;
mod review;
mod review_file;
mod runners;
mod scan;
mod script_diff;
mod script_texts;
mod search;
mod server;
mod server_state;
mod shadowing;
mod sharing;
mod shell_output;
mod shell_paths;
mod sign_in;
mod state;
mod store;
mod strict;
mod surroundings;
mod team_review;
mod terms;
mod terms_change;
mod tool_pins;
mod trace;
mod tuning;
mod unpinned;
mod unused_texts;
mod variables;
mod visit;
mod workspace;

pub use access::{Ability, Access, Grant, Hints, PathFault, Places, Risk, Severity};
pub use account::AmbientAccount;
pub use admin::{AdminError, AdminPolicy, Ban};
pub use admit::Admitted;
pub use attempt::{Attempt, Route};
pub use blocked::Blocked;
pub use decide_error::DecideError;
pub use digest::entry_digest;
pub use gate::Gate;
pub use guard::{TracedCall, guard, guard_and_trace, strict_servers_loaded_by};
pub use held::{Held, HeldKind};
pub use launch::{Launch, OAuthClient, Process, Remote, Setting};
pub use lines::{Line, Tone};
pub use mask::mask_entry;
pub use mcpgate_clients::Locations;
pub use mcpgate_config::{
    Client, Context, ContextError, DirectTools, Entry, Environment, Inputs, Lifecycle,
    MainCheckout, Problem, ProblemKind, Project, ReadError, Reader, Scope, SharingRule, ToolPrefix,
    Transport, WorktreeLink,
};
pub use mcpgate_confine::{HostRule, Level};
pub use mcpgate_files::{Position, ReadCause};
pub use mcpgate_text::Digest;
pub use own_folder::NeutralFolder;
pub use preview::Preview;
pub use scan::{
    BaseError, Change, ChangedItem, Comparison, Difference, Finding, NextStep, Scan, scan,
    scan_against,
};
pub use server::Server;
pub use server_state::State;
pub use shell_output::LaunchError;
pub use sign_in::SignIn;
pub use state::GateState;
pub use strict::{ServerVariables, StrictStart, Strictness};
pub use team_review::ApprovedEntry;
pub use terms::{Grants, ServerKey, Terms};
pub use tool_pins::{ToolChange, ToolChanges, ToolList, ToolPins};
pub use trace::{Destination, TracedName};
pub use tuning::Tuning;
pub use workspace::{Workspace, WorkspaceItem, WorkspacePreview, WorkspaceState};
