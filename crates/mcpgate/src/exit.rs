//! How a command ends: 0 is success, 1 a problem found, and 2 a usage error.

use std::{io, process::ExitCode};

use mcpgate_config::{ContextError, EditError};
use mcpgate_gate::DecideError;

use crate::out;

pub(crate) type Outcome<T = ()> = Result<T, Exit>;

/// An ending other than success. A message has the cause, and on its next line what to do.
#[derive(Debug)]
pub(crate) enum Exit {
    Problem(String),
    Usage(String),
    /// The output has said what the problem is.
    Reported,
    /// Whoever reads our output has stopped.
    PipeClosed,
}

impl Exit {
    /// Success, unless a problem was `found` and printed.
    pub(crate) fn if_found(found: bool) -> Outcome {
        if found { Err(Self::Reported) } else { Ok(()) }
    }
}

impl From<io::Error> for Exit {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::PipeClosed,
            io::ErrorKind::InvalidInput => Self::Usage(error.to_string()),
            _ => Self::Problem(error.to_string()),
        }
    }
}

impl From<ContextError> for Exit {
    fn from(error: ContextError) -> Self {
        Self::Usage(error.to_string())
    }
}

impl From<EditError> for Exit {
    fn from(error: EditError) -> Self {
        Self::Problem(error.to_string())
    }
}

impl From<DecideError> for Exit {
    fn from(error: DecideError) -> Self {
        match error {
            DecideError::NotGated(_) | DecideError::NoProject => Self::Usage(error.to_string()),
            _ => Self::Problem(error.to_string()),
        }
    }
}

pub(crate) fn code(outcome: Outcome) -> ExitCode {
    let (code, message) = match outcome {
        Ok(()) | Err(Exit::PipeClosed) => (0, None),
        Err(Exit::Reported) => (1, None),
        Err(Exit::Problem(message)) => (1, Some(message)),
        Err(Exit::Usage(message)) => (2, Some(message)),
    };
    message.inspect(|message| out::fail(message));
    ExitCode::from(code)
}
