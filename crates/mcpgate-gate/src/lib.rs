//! The gate: a server that a repository brings does not start until a person here approves it.
//!
//! A [`Gate`] gives the [`GateState`] of a project, cached until a file that it read changes. The only
//! way to a server's [`Launch`] is an [`Admitted`], which [`GateState::admit`] alone can make.
//!
//! ```no_run
//! use mcpgate_gate::{Context, Gate};
//!
//! let mut gate = Gate::new(Context::current()?);
//! match gate.state().admit("internal") {
//!     Ok(admitted) => { let launch = admitted.into_launch(); /* start it */ }
//!     Err(held) => eprintln!("{held}"),
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Names, reasons and paths may quote a repository, so escape them before you show them. The lines of a
//! [`Preview`] are escaped already. `examples/review.rs` is a whole approval.

mod admit;
mod blocked;
mod cache;
mod claim;
mod code;
mod decide;
mod digest;
mod guard;
mod judge;
mod launch;
mod mask;
mod operands;
mod preview;
mod resolve;
mod review;
mod scan;
mod server;
mod sign_in;
mod state;
mod store;
mod unpinned;
mod visit;

pub use admit::{Admitted, Held};
pub use blocked::Blocked;
pub use cache::Gate;
pub use decide::DecideError;
pub use launch::{Launch, OAuthClient, Process, Remote, Setting};
pub use mcpgate_config::{
    Client, Context, ContextError, Entry, Environment, Problem, ProblemKind, Scope, Transport,
};
pub use mcpgate_text::Digest;
pub use preview::{Line, Preview, Tone};
pub use scan::{Finding, Scan, scan};
pub use server::{Server, State};
pub use state::GateState;

/// What only the other crates of mcpgate need. Like every hidden item, it may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::{
        digest::entry_digest,
        guard::{Attempt, guard},
        mask::mask_entry,
        sign_in::SignIn,
    };
}
