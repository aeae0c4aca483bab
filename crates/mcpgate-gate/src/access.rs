//! What a confined server may reach, in a person's terms: single grants, their risks, and what to propose.

mod arguments;
mod grant;
mod hint;
mod known;
mod mentions;
mod places;
mod proposal;
mod risk;
mod words;

pub use grant::Grant;
pub use hint::Hints;
pub(crate) use places::normal;
pub use places::{PathFault, Places};
pub(crate) use proposal::Proposal;
pub use risk::{Risk, Severity};
pub use words::{Ability, Access};
