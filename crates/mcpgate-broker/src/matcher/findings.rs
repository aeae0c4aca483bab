//! What the rules of one ruling have found out about its values, so that the next rule need not do so again.

use std::{
    borrow::Cow,
    cell::{Cell, RefCell, RefMut},
};

use crate::place::{PathResolver, Place};

/// What was made of the value that was last asked about.
#[derive(Default)]
pub(super) struct Last<'a, T>(RefCell<Option<(&'a str, T)>>);

impl<'a, T> Last<'a, T> {
    pub(super) fn get_or_make(&self, text: &'a str, make: impl FnOnce() -> T) -> RefMut<'_, T> {
        RefMut::map(self.0.borrow_mut(), |last| {
            last.take_if(|(known, _)| !std::ptr::eq(*known, text));
            let (_, made) = last.get_or_insert_with(|| (text, make()));
            made
        })
    }
}

/// The places that a path can mean.
pub(super) enum Places {
    /// Only the one that it spells.
    AsWritten,
    Resolved(Vec<String>),
}

pub(crate) struct Findings<'a> {
    pub(super) paths: PathResolver<'a>,
    pub(super) places: Last<'a, Option<Places>>,
    /// The host of a URL.
    pub(super) host: Last<'a, Option<Cow<'a, str>>>,
    pub(crate) met_relative_path: Cell<bool>,
}

impl<'a> Findings<'a> {
    pub(crate) fn new(place: &'a Place) -> Self {
        Self {
            paths: PathResolver::new(place),
            places: Last::default(),
            host: Last::default(),
            met_relative_path: Cell::new(false),
        }
    }
}
