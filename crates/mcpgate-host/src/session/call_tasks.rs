//! The tasks that run the client's tool calls. Starting a task costs more than a small call, so each is used again.

use std::{cell::RefCell, collections::VecDeque, rc::Rc};

use mcpgate_mcp::{Slot, Task};

use super::{params::Params, tools::ToolCalls};
use crate::{client::ClientRequest, configuration::Snapshot};

const MAX_IDLE_TASKS: usize = 128;

struct QueuedCall {
    snapshot: Snapshot,
    request: Rc<ClientRequest>,
    params: Params,
}

/// A task with no call. It takes the next one once `wake_up` has given it its own handle.
struct IdleTask {
    handle: Task,
    wake_up: Rc<Slot<Task>>,
}

pub(super) struct CallTasks {
    tool_calls: ToolCalls,
    /// All tasks take from this one queue, so calls start in their order whichever task runs first.
    queued: RefCell<VecDeque<QueuedCall>>,
    idle: RefCell<Vec<IdleTask>>,
}

impl CallTasks {
    pub(super) fn new(tool_calls: ToolCalls) -> Rc<Self> {
        Rc::new(Self {
            tool_calls,
            queued: RefCell::default(),
            idle: RefCell::default(),
        })
    }

    /// Has the call of `request` run and answered.
    pub(super) fn start(
        self: &Rc<Self>,
        snapshot: Snapshot,
        request: Rc<ClientRequest>,
        params: Params,
    ) {
        self.queued.borrow_mut().push_back(QueuedCall {
            snapshot,
            request,
            params,
        });
        let idle = self.idle.borrow_mut().pop();
        let IdleTask { handle, wake_up } = idle.unwrap_or_else(|| self.spawn());
        wake_up.put(handle);
    }

    fn spawn(self: &Rc<Self>) -> IdleTask {
        let wake_up = Rc::new(Slot::default());
        // It is boxed because the runtime copies a future several times on its way into a task.
        let handle = Task::spawn(Box::pin(self.clone().run_calls(wake_up.clone())));
        IdleTask { handle, wake_up }
    }

    async fn run_calls(self: Rc<Self>, wake_up: Rc<Slot<Task>>) {
        while let Some(handle) = self.run_next_call(wake_up.take().await).await {
            let mut idle = self.idle.borrow_mut();
            if idle.len() == MAX_IDLE_TASKS {
                return;
            }
            let wake_up = wake_up.clone();
            idle.push(IdleTask { handle, wake_up });
        }
    }

    /// The request holds the task's `handle` during its call, so cancelling it ends the task. Otherwise it is given back.
    async fn run_next_call(&self, handle: Task) -> Option<Task> {
        let call = self.queued.borrow_mut().pop_front()?;
        let request = &call.request;
        if !request.keep_task(handle) {
            return None;
        }
        let reply = self
            .tool_calls
            .call(&call.snapshot, request, call.params)
            .await;
        request.finish(reply).await
    }
}
