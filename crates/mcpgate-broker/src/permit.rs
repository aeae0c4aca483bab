//! The proof that one call may be sent.

use mcpgate_text::Digest;

use crate::{
    call::{Call, Target},
    outcome::Decider,
};

/// Permission to send one call, once. It cannot be cloned, deserialised or built anywhere else.
#[derive(Debug)]
#[must_use = "a permit that is dropped sends nothing"]
pub struct Permit {
    call: Call,
    decider: Decider,
}

impl Permit {
    pub(crate) fn new(call: Call, decider: Decider) -> Self {
        Self { call, decider }
    }

    /// The call that it was issued for.
    pub fn call(&self) -> &Call {
        &self.call
    }

    /// The arguments, to read.
    pub fn arguments(&self) -> &str {
        self.call.arguments()
    }

    /// Who or what allowed it.
    pub fn decider(&self) -> &Decider {
        &self.decider
    }

    /// Spends the permit, for the tool and the argument bytes to send.
    ///
    /// Bytes that waited for a person are hashed again, and `None` means that they are not the ones shown.
    pub fn redeem(self) -> Option<(Target, String)> {
        let waited = matches!(self.decider, Decider::Person(_));
        let intact = !waited || Digest::of(self.call.arguments()) == self.call.hash();
        intact.then(|| self.call.into_parts())
    }
}
