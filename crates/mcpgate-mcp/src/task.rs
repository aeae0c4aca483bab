//! A background task that ends with its owner.

use tokio::task::{AbortHandle, spawn_local};

/// Aborts its task when it is dropped.
#[must_use = "the task ends when this is dropped"]
pub struct Task(AbortHandle);

impl Task {
    /// Runs `work` on the current `LocalSet`.
    pub fn spawn(work: impl Future<Output = ()> + 'static) -> Self {
        Self(spawn_local(work).abort_handle())
    }

    /// Whether the task has ended by itself.
    pub fn is_finished(&self) -> bool {
        self.0.is_finished()
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}
