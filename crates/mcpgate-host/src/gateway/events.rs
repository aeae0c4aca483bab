//! Passing what the servers report to the parts above them.

use std::rc::Rc;

use futures_util::{FutureExt, future::LocalBoxFuture};
use mcpgate_mcp::{Failure, Outbox};

use crate::{
    apps::LiveApps,
    client::ClientConnection,
    consent::ConsentQueue,
    question::{Abilities, Question},
    servers::{ServerEvent, ServerOwner},
    session::{ChangeNotices, Layout},
};

pub(super) struct EventRouter {
    pub(super) client: Rc<ClientConnection>,
    pub(super) layout: Rc<Layout>,
    pub(super) notices: Rc<ChangeNotices>,
    pub(super) apps: Rc<LiveApps>,
    pub(super) consent: Rc<ConsentQueue>,
}

impl ServerOwner for EventRouter {
    fn handle(&self, event: ServerEvent<'_>) {
        match event {
            ServerEvent::CatalogueRestored => self.layout.catalogues_changed(),
            ServerEvent::ListsChanged => {
                self.layout.catalogues_changed();
                self.notices.announce_changed_lists();
            }
            ServerEvent::Revoked { server, generation } => {
                self.consent.revoke(server);
                self.apps.close_generation(server, generation);
            }
            ServerEvent::ResourceUpdated {
                server,
                uri,
                params,
            } => {
                self.notices.announce_resource(server, uri, params);
            }
            ServerEvent::ElicitationComplete(params) => {
                if self.client.has_session() {
                    self.client
                        .notify("notifications/elicitation/complete", &params);
                }
            }
        }
    }

    fn offered_capabilities(&self, project_as_root: bool) -> String {
        self.client.offered_capabilities(project_as_root)
    }

    fn session_abilities(&self) -> Abilities {
        self.client.session_abilities()
    }

    fn ask<'a>(
        &self,
        questions: &'a [Question],
    ) -> LocalBoxFuture<'a, Result<Vec<String>, Failure>> {
        let client = self.client.clone();
        async move { client.ask(questions).await }.boxed_local()
    }

    fn client_output(&self) -> Outbox {
        self.client.output().clone()
    }
}
