//! Building the parts from the bottom up, keeping them going, and shutting them down.

use std::{cell::RefCell, io, rc::Rc, time::Duration};

use mcpgate_mcp::Task;

use super::events::EventRouter;
use crate::{
    apps::LiveApps,
    audit::{AuditLog, AuditedClient},
    calls::CallPipeline,
    client::ClientConnection,
    configuration::{Configuration, ConfigurationSource},
    consent::ConsentQueue,
    disk, log,
    options::Options,
    policy::mode_notice,
    servers::{ServerContext, Servers},
    session::{ChangeNotices, Layout, Resolver, Session},
};

/// How soon a gateway notices a change while a call is under way. A new call always looks for itself.
const TICK: Duration = Duration::from_millis(250);
/// How soon an idle one does. A session has a gateway for each server, so these wake-ups add up.
const IDLE_TICK: Duration = Duration::from_millis(500);
/// How long the gateway waits, as it ends, for files that are still being written.
const DISK_LIMIT: Duration = Duration::from_secs(2);

pub(super) struct Gateway {
    pub(super) session: Session,
    pub(super) resolver: Rc<Resolver>,
    pub(super) pipeline: Rc<CallPipeline>,
    pub(super) client: Rc<ClientConnection>,
    pub(super) configuration: Rc<ConfigurationSource>,
    apps: Rc<LiveApps>,
    consent: Rc<ConsentQueue>,
    servers: Rc<Servers>,
    audit: Rc<AuditLog>,
    /// What was last said of the administrator's `modes`.
    mode_notice: RefCell<Option<String>>,
    /// The servers refer to it weakly, so it is kept alive here.
    _events: Rc<EventRouter>,
}

impl Gateway {
    /// The gateway, and the tasks that must live as long as it runs.
    pub(super) fn start(options: &Options, client_name: &str) -> io::Result<(Rc<Self>, [Task; 2])> {
        let gateway = Rc::new(Self::new(options, client_name)?);
        gateway.apply(&gateway.configuration.latest());
        let weak = Rc::downgrade(&gateway);
        gateway.configuration.on_change(move |configuration| {
            if let Some(gateway) = weak.upgrade() {
                gateway.apply(configuration);
            }
        });
        let audit = gateway.audit.clone();
        let flushing = Task::spawn(async move { audit.keep_flushing().await });
        let ticking = Task::spawn(gateway.clone().tick());
        Ok((gateway, [flushing, ticking]))
    }

    fn new(options: &Options, client_name: &str) -> io::Result<Self> {
        let context = &options.context;
        let client = Rc::new(ClientConnection::new(client_name)?);
        let configuration = ConfigurationSource::new(options.clone());
        let audit = Rc::new(AuditLog::open(
            context,
            configuration.latest().state.project(),
            Some(AuditedClient {
                name: client.shared_name(),
                connection: client.conversation(None),
            }),
        ));
        let server_context = Rc::new(ServerContext::new(
            context.clone(),
            configuration.clone(),
            audit.clone(),
        ));
        let servers = Servers::new(server_context.clone());
        let consent = ConsentQueue::new(options, client.clone(), configuration.clone());
        let pipeline = Rc::new(CallPipeline {
            configuration: configuration.clone(),
            consent: consent.clone(),
            servers: servers.clone(),
            audit: audit.clone(),
        });
        let apps = LiveApps::new(context, client.clone(), pipeline.clone());
        let layout = Layout::new(configuration.clone(), servers.clone());
        let notices = ChangeNotices::new(client.clone(), layout.clone());
        let resolver = Rc::new(Resolver {
            layout: layout.clone(),
            configuration: configuration.clone(),
            servers: servers.clone(),
            audit: audit.clone(),
        });
        let session = Session::new(
            client.clone(),
            resolver.clone(),
            notices.clone(),
            pipeline.clone(),
            apps.clone(),
        );
        let events = Rc::new(EventRouter {
            client: client.clone(),
            layout,
            notices,
            apps: apps.clone(),
            consent: consent.clone(),
        });
        server_context.set_owner(events.clone());
        Ok(Self {
            session,
            resolver,
            pipeline,
            client,
            configuration,
            apps,
            consent,
            servers,
            audit,
            mode_notice: RefCell::default(),
            _events: events,
        })
    }

    fn apply(&self, configuration: &Configuration) {
        self.audit.set_project(configuration.state.project());
        self.servers.reconcile(configuration);
        let notice = configuration.policy().ok().and_then(mode_notice);
        if self.mode_notice.replace(notice.clone()) != notice
            && let Some(notice) = notice
        {
            log::line("mcpgate", &notice);
        }
    }

    async fn tick(self: Rc<Self>) {
        loop {
            let requests = self.session.open_requests();
            tokio::time::sleep(if requests.has_work() { TICK } else { IDLE_TICK }).await;
            if requests.has_work() {
                self.configuration.refresh().await;
            } else {
                self.configuration.refresh_while_idle().await;
            }
            self.consent.show_on_new_approvers();
            self.apps.greet_new_consoles();
            let longest_wait = self
                .configuration
                .latest()
                .policy()
                .map_or(Duration::ZERO, |policy| policy.timeout());
            requests.abort_abandoned(longest_wait);
            self.servers.stop_or_restart_if_due();
            self.audit.follow_rotation();
        }
    }

    /// Ends every request for consent, and asks the client nothing more.
    pub(super) fn disconnect_client(&self) {
        self.consent.end_all_conversations();
        self.client.set_left();
        self.audit.note_client_left();
    }

    /// Ends every request and every server, and writes what is still unwritten.
    pub(super) async fn shut_down(&self) {
        self.session.open_requests().abort_all();
        self.servers.shut_down().await;
        // An aborted call writes its audit entry when the runtime drops its task.
        tokio::task::yield_now().await;
        self.audit.flush();
        _ = tokio::time::timeout(DISK_LIMIT, disk::finished()).await;
        log::flush();
    }
}
