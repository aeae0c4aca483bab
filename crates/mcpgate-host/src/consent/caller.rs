//! Whoever made a call, and where they can be asked about it.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use futures_util::future::LocalBoxFuture;
use mcpgate_broker::{Decision, RequestId, Source, SurfaceId};

use super::{
    dialog,
    wire::{AskingApp, ConsentPrompt},
};
use crate::client::ClientRequest;

/// Asks at a terminal, given the request and its full arguments. `None` means that nobody answered.
pub type Terminal = Box<dyn Fn(ConsentPrompt, String) -> LocalBoxFuture<'static, Option<Decision>>>;

/// Whether one App may ask for consent, and the requests that it waits on.
pub(crate) struct AppAccess {
    pub(crate) app: AskingApp,
    is_suspended: Cell<bool>,
    pub(super) waiting: RefCell<Vec<RequestId>>,
}

impl AppAccess {
    pub(crate) fn new(app: AskingApp) -> Self {
        Self {
            app,
            is_suspended: Cell::new(false),
            waiting: RefCell::default(),
        }
    }

    pub(crate) fn is_suspended(&self) -> bool {
        self.is_suspended.get()
    }

    pub(crate) fn set_suspended(&self, is_suspended: bool) {
        self.is_suspended.set(is_suspended);
    }
}

pub(crate) enum Caller<'a> {
    /// The model, through one request of the client.
    Client(&'a Rc<ClientRequest>),
    /// `mcpgate call`, with its terminal if it has one.
    User(Option<&'a Terminal>),
    /// An App in the console.
    App(&'a AppAccess),
}

impl Caller<'_> {
    pub(crate) fn source(&self) -> Source {
        match self {
            Self::Client(_) => Source::Model,
            Self::User(_) => Source::User,
            Self::App(_) => Source::McpApp,
        }
    }

    pub(crate) fn client_request(&self) -> Option<&Rc<ClientRequest>> {
        match self {
            Self::Client(request) => Some(request),
            Self::User(_) | Self::App(_) => None,
        }
    }

    /// The caller's own surface, if it has one that may be used.
    pub(super) fn surface(&self, asks_in_client: bool) -> Option<SurfaceId> {
        match self {
            Self::Client(request) => {
                (asks_in_client && request.profile.abilities.form).then(|| "client".into())
            }
            Self::User(Some(_)) => Some("terminal".into()),
            Self::User(None) | Self::App(_) => None,
        }
    }

    /// Whether a question at its own surface stays there until it is answered there.
    pub(super) fn keeps_question(&self) -> bool {
        self.client_request()
            .is_some_and(|request| !dialog::can_be_withdrawn(request))
    }

    pub(super) fn is_suspended(&self) -> bool {
        matches!(self, Self::App(access) if access.is_suspended())
    }
}
