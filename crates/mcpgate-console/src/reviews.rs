//! What the routes that record decisions keep between requests.

use std::{
    collections::VecDeque,
    sync::{Mutex, MutexGuard, PoisonError},
};

use crate::backend::{Backend, PreparedUpdate};

pub(crate) struct Reviews {
    pub(crate) backend: Box<dyn Backend>,
    deciding: Mutex<()>,
    pub(crate) updates: OfferedUpdates,
}

impl Reviews {
    pub(crate) fn new(backend: Box<dyn Backend>) -> Self {
        Self {
            backend,
            deciding: Mutex::default(),
            updates: OfferedUpdates::default(),
        }
    }

    /// Held from reading the state to recording, so that the second of two equal decisions sees the first.
    pub(crate) fn one_at_a_time(&self) -> MutexGuard<'_, ()> {
        self.deciding.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Each holds a folder on disk.
const MAX_OFFERS: usize = 8;

#[derive(Default)]
struct Offers {
    last_number: u64,
    oldest_first: VecDeque<(u64, Box<dyn PreparedUpdate>)>,
}

/// The updates that a page has been shown. They are kept, since a registry may answer otherwise the next time.
#[derive(Default)]
pub(crate) struct OfferedUpdates(Mutex<Offers>);

impl OfferedUpdates {
    fn offers(&self) -> MutexGuard<'_, Offers> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn keep(&self, update: Box<dyn PreparedUpdate>) -> u64 {
        let mut offers = self.offers();
        offers.last_number += 1;
        let number = offers.last_number;
        offers.oldest_first.push_back((number, update));
        if offers.oldest_first.len() > MAX_OFFERS {
            offers.oldest_first.pop_front();
        }
        number
    }

    pub(crate) fn take(&self, number: u64) -> Option<Box<dyn PreparedUpdate>> {
        let offers = &mut self.offers().oldest_first;
        let position = offers.iter().position(|(kept, _)| *kept == number)?;
        offers.remove(position).map(|(_, update)| update)
    }
}
