//! The state, kept for as long as nothing that it was read from has changed.

use std::{path::Path, sync::Arc};

use mcpgate_config::{Context, Inputs, ReadError, Reader};
use mcpgate_files::Saves;
use mcpgate_os::Watch;

use crate::GateState;

/// Setting a watch up costs about as much as checking every path this many times.
const CHECKS_BEFORE_WATCHING: u32 = 16;

struct CachedState {
    inputs: Inputs,
    state: Arc<GateState>,
    /// Whether the watch covers `inputs`.
    is_watched: bool,
    checks: u32,
}

#[derive(Default)]
pub(crate) struct StateCache {
    cached: Option<CachedState>,
    watch: Option<Watch>,
    saves: Saves,
    /// The one server that is judged, if not all are.
    only_server: Option<String>,
}

impl StateCache {
    pub(crate) fn for_server(name: &str) -> Self {
        Self {
            only_server: Some(name.into()),
            ..Self::default()
        }
    }

    fn keep(&mut self, inputs: Inputs, state: Arc<GateState>) {
        self.cached = Some(CachedState {
            inputs,
            state,
            is_watched: false,
            checks: 0,
        });
    }

    /// Reads the state anew.
    pub(crate) fn read(&mut self, context: &Context) -> Arc<GateState> {
        let mut reader = Reader::default();
        let is_wanted = |name: &str| self.only_server.as_ref().is_none_or(|only| only == name);
        let state = Arc::new(GateState::read_for(context, &mut reader, is_wanted));
        self.keep(reader.finish(), state.clone());
        state
    }

    /// Reads the state anew, and what `read` reads, waiting for each file that is being saved.
    pub(crate) fn read_after_saves<T>(
        &mut self,
        context: &Context,
        mut read: impl FnMut(&GateState, &mut Reader) -> T,
    ) -> (Arc<GateState>, T) {
        let is_wanted = |name: &str| self.only_server.as_ref().is_none_or(|only| only == name);
        let ((state, along), inputs) = Reader::after_saves(&mut self.saves, |reader| {
            let state = GateState::read_for(context, reader, is_wanted);
            let along = read(&state, reader);
            (Arc::new(state), along)
        });
        self.keep(inputs, state.clone());
        (state, along)
    }

    pub(crate) fn passing_fault(&self) -> Option<&ReadError> {
        self.cached.as_ref()?.inputs.passing_fault()
    }

    /// The kept state, if every path that it was read from is as it was.
    pub(crate) fn checked(&self) -> Option<Arc<GateState>> {
        let cached = self.cached.as_ref()?;
        cached.inputs.unchanged().then(|| cached.state.clone())
    }

    pub(crate) fn checked_apart_from(&self, file: &Path) -> Option<Arc<GateState>> {
        let cached = self.cached.as_ref()?;
        let is_unchanged = cached.inputs.unchanged_apart_from(file);
        is_unchanged.then(|| cached.state.clone())
    }

    /// Like [`checked`](Self::checked), but asks the kernel once the state has lasted a while.
    pub(crate) fn watched(&mut self) -> Option<Arc<GateState>> {
        let cached = self.cached.as_mut()?;
        if cached.is_watched {
            if self.watch.as_mut().is_some_and(Watch::is_quiet) {
                return Some(cached.state.clone());
            }
            cached.is_watched = false;
            cached.checks = 0;
        }
        if cached.checks == CHECKS_BEFORE_WATCHING {
            self.watch = self.watch.take().or_else(Watch::new);
            if let Some(watch) = &mut self.watch {
                cached.is_watched = watch.cover(cached.inputs.paths());
            }
        }
        cached.checks = cached.checks.saturating_add(1);

        // This check sees whatever changed before the watch was in place.
        let state = self.checked();
        if state.is_none() {
            self.cached = None;
        }
        state
    }

    /// Adds what `read` reads to the inputs of the kept state.
    pub(crate) fn read_along<T>(&mut self, read: impl FnOnce(&mut Reader) -> T) -> T {
        let Some(cached) = self.cached.take() else {
            return read(&mut Reader::default());
        };
        let mut reader = cached.inputs.reopen();
        let result = read(&mut reader);
        self.keep(reader.finish(), cached.state);
        result
    }
}
