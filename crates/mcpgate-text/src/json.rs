//! JSON that stays text, so that unknown fields and big numbers pass unchanged.

mod arguments;
mod check;
mod envelope;
mod message;
mod object;
mod scan;
#[cfg(test)]
mod tests;
mod token;
mod value;

pub use arguments::{Arguments, ArgumentsError};
pub use check::{Keys, MAX_DEPTH, StructureError, check};
pub use envelope::Envelope;
pub use message::Message;
pub use object::Object;
pub use value::{list, one_line, push_quoted, quoted, text};
