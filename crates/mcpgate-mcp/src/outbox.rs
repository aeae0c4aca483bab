//! Frames waiting to be written. All that queue up before the writer runs go out in one write.

use std::{
    cell::{Cell, RefCell},
    future::poll_fn,
    pin::pin,
    rc::Rc,
    task::ready,
};

use tokio::{
    io::{AsyncWrite, AsyncWriteExt},
    sync::Notify,
};

use crate::slot::Slot;

/// Past this backlog, whatever feeds the outbox should wait.
const HIGH_WATER: usize = 1024 * 1024;

#[derive(Default)]
struct Shared {
    queued: RefCell<String>,
    writing: Cell<usize>,
    closed: Cell<bool>,
    has_written: Cell<bool>,
    filled: Slot<()>,
    drained: Notify,
}

/// The sending end of a stream.
#[derive(Clone, Default)]
pub struct Outbox(Rc<Shared>);

impl Outbox {
    /// Lets `write` append whole lines.
    pub fn push(&self, write: impl FnOnce(&mut String)) {
        if !self.0.closed.get() {
            let mut queued = self.0.queued.borrow_mut();
            if queued.is_empty() {
                self.0.filled.put(());
            }
            write(&mut queued);
        }
    }

    /// The bytes not yet written.
    pub fn backlog(&self) -> usize {
        self.0.queued.borrow().len() + self.0.writing.get()
    }

    /// Whether any write has succeeded.
    pub(crate) fn has_written(&self) -> bool {
        self.0.has_written.get()
    }

    /// Whether the reader is far behind.
    pub fn is_full(&self) -> bool {
        self.backlog() > HIGH_WATER
    }

    /// Waits until the reader has caught up.
    pub async fn room(&self) {
        self.drained_to(HIGH_WATER).await;
    }

    /// Runs `work`, but pauses it whenever the reader is far behind, so that it builds no reply then.
    pub async fn while_room<T>(&self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        let mut room = pin!(self.room());
        poll_fn(|context| {
            ready!(room.as_mut().poll(context));
            room.set(self.room());
            work.as_mut().poll(context)
        })
        .await
    }

    /// Waits until all is written, or never can be.
    pub async fn flushed(&self) {
        self.drained_to(0).await;
    }

    async fn drained_to(&self, backlog: usize) {
        while self.backlog() > backlog && !self.0.closed.get() {
            self.0.drained.notified().await;
        }
    }

    /// Writes to `stream` until it fails.
    pub async fn drain(self, stream: impl AsyncWrite + Unpin) {
        self.drain_with(stream, || {}).await;
    }

    /// Like [`drain`](Self::drain), and calls `before_write` once each batch is complete.
    pub(crate) async fn drain_with(
        self,
        mut stream: impl AsyncWrite + Unpin,
        before_write: impl Fn(),
    ) {
        let mut batch = String::new();
        while !self.0.closed.get() {
            self.0.filled.take().await;
            std::mem::swap(&mut batch, &mut self.0.queued.borrow_mut());
            self.0.writing.set(batch.len());
            before_write();
            let failed =
                stream.write_all(batch.as_bytes()).await.is_err() || stream.flush().await.is_err();
            self.0.closed.set(failed);
            self.0.has_written.update(|before| before || !failed);
            self.0.writing.set(0);
            batch.clear();
            batch.shrink_to(4 * HIGH_WATER);
            self.0.drained.notify_waiters();
        }
    }
}
