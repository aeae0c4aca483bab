//! What every route shares.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use mcpgate_gate::Context;

use crate::{commands::GatewaysHandle, reviews::Reviews, sandbox::Sandbox};

pub(crate) struct Site {
    pub(crate) context: Context,
    pub(crate) port: u16,
    pub(crate) secret: String,
    /// A code that can be exchanged for the secret once.
    pub(crate) entry_code: Mutex<Option<String>>,
    pub(crate) gateways: GatewaysHandle,
    pub(crate) sandbox: Arc<Sandbox>,
    pub(crate) reviews: Reviews,
}

impl Site {
    pub(crate) fn entry_code(&self) -> MutexGuard<'_, Option<String>> {
        self.entry_code
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}
