//! The broker: the one owner of consent for tool calls. It does no I/O; the clock and ids are passed in.
//!
//! A host builds a [`Call`] and hands it to [`Broker::evaluate`], with the agent's [`Policy`]. The call
//! is allowed, is refused, or waits for a person. The only way to get its arguments back for sending is
//! a [`Permit`], which is good for that one call. Nothing is remembered.
//!
//! ```
//! use std::time::Duration;
//! use mcpgate_broker::{
//!     Arguments, ArgumentsError, Broker, Call, Evaluation, Outcome, Policy, Source, Standing, Target,
//! };
//!
//! let ambiguous = Arguments::parse(r#"{"path":"a.txt","path":"b.txt"}"#);
//! assert_eq!(ambiguous, Err(ArgumentsError::DuplicateKey));
//!
//! let arguments = Arguments::parse(r#"{"path":"a.txt"}"#)?;
//! let target = Target::new("files".into(), 1, "write".into(), Standing::Gated);
//! let call = Call::checked("chat".into(), Source::Model, target, arguments);
//! let nobody = || None;
//! match Broker::default().evaluate(&Policy::default(), call, Duration::ZERO, nobody) {
//!     Evaluation::Refused(refusal) => assert_eq!(refusal.outcome, Outcome::NoApprover),
//!     _ => unreachable!("with no policy, every call asks"),
//! }
//! # Ok::<(), ArgumentsError>(())
//! ```
//!
//! A person and a server could read arguments with duplicate keys differently, so [`Arguments`] refuses
//! them. A host that uses [`Call::new`] must refuse them itself. `examples/host.rs` is a whole host.

mod administrator;
mod broker;
mod call;
mod condition;
mod decoded;
mod effect;
mod matcher;
mod mode;
mod outcome;
mod pattern;
mod permit;
mod place;
mod policy;
mod policy_file;
mod request;
mod rule;
mod rule_entry;
mod ruling;
mod tokens;
mod view;

pub use administrator::{ADMINISTRATOR_FILE, AdministratorRules};
pub use broker::{Asking, Broker, Evaluation, MAX_PENDING, MAX_PENDING_PER_APP};
pub use call::{
    AppId, Call, ClientRule, ConversationId, RequestId, Source, Standing, SurfaceId, Target,
};
pub use effect::Effect;
pub use mcpgate_text::{Arguments, ArgumentsError, Digest};
pub use mode::{AllowedModes, Mode};
pub use outcome::{Decider, Outcome, Refusal};
pub use permit::Permit;
pub use place::{Place, Reach, ReadLink};
pub use policy::Policy;
pub use policy_file::PolicyError;
pub use request::{Answer, Decision, Ended, Request};
pub use rule::{Rule, Unused};
pub use ruling::{Ground, Ruling};
pub use view::{CallView, LineKind, MAX_VIEW_BYTES, Room, View, ViewLine};
