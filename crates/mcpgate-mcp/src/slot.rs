//! Handing a value to another task of the same thread.

use std::{
    cell::Cell,
    future::poll_fn,
    task::{Poll, Waker},
};

/// Holds one value until one task takes it. A call passes three of these, and the runtime's channels would lock for each.
pub struct Slot<T> {
    value: Cell<Option<T>>,
    taker: Cell<Option<Waker>>,
}

impl<T> Default for Slot<T> {
    fn default() -> Self {
        Self {
            value: Cell::new(None),
            taker: Cell::new(None),
        }
    }
}

impl<T> Slot<T> {
    /// Leaves `value` for the taker, in place of any that it has not taken.
    pub fn put(&self, value: T) {
        self.value.set(Some(value));
        if let Some(taker) = self.taker.take() {
            taker.wake();
        }
    }

    /// Waits for a value. It is safe to cancel.
    pub fn take(&self) -> impl Future<Output = T> {
        poll_fn(|context| match self.value.take() {
            Some(value) => Poll::Ready(value),
            None => {
                self.taker.set(Some(context.waker().clone()));
                Poll::Pending
            }
        })
    }
}
