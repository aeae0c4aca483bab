//! A connection to a server with which a revision is agreed.

use std::{
    cell::RefCell,
    process::Command,
    rc::Rc,
    time::{Duration, Instant},
};

use mcpgate_text::json::Object;
use tokio::time::timeout;

use crate::{
    channel::{Channel, SentRequest, Transport},
    exchange::Exchange,
    failure::{Failure, Reply},
    handshake::{self, Agreement},
    http::{HttpTransport, Remote},
    http_session::{HttpSession, SessionState},
    last_process::LastProcess,
    listener::ServerListener,
    process::ServerProcess,
    request::OutgoingRequest,
    revision::Era,
};

/// A second start runs the command as it was admitted for the first, so it must follow soon.
const SECOND_START_WINDOW: Duration = Duration::from_secs(15);

/// Where a server is.
pub enum Endpoint {
    /// It is started as a child, with exactly the environment that is set on the command.
    Command(Command),
    /// It is reached over HTTP.
    Remote(Remote),
}

/// What we bring to a new connection.
pub struct ConnectOptions {
    /// Our capabilities, as JSON.
    pub capabilities: String,
    /// The era that the server spoke last time. It is tried first.
    pub known_era: Option<Era>,
    /// Where the process is noted, if one is started.
    pub last_process: LastProcess,
    /// Who hears from the server.
    pub listener: Rc<dyn ServerListener>,
}

/// An open connection. Dropping it ends the server's processes, or its session.
pub struct Connection {
    channel: Channel,
    era: Era,
    server_description: RefCell<String>,
    http_session: SessionState,
}

fn connect(endpoint: &Endpoint, options: &ConnectOptions) -> Result<Channel, Failure> {
    let exchange = Exchange::new(options.listener.clone());
    let transport = match endpoint {
        Endpoint::Command(command) => {
            let process = ServerProcess::spawn(command, &exchange)
                .map_err(|error| Failure::Broken(format!("it cannot be started: {error}")))?;
            options.last_process.set(process.keeper.clone());
            Transport::Process(process)
        }
        Endpoint::Remote(remote) => Transport::Http(HttpTransport::new(remote, &exchange)?),
    };
    Ok(Channel {
        exchange,
        transport,
        capabilities: options.capabilities.clone(),
    })
}

impl Connection {
    /// Starts or connects to a server, and agrees on a revision.
    pub async fn open(endpoint: &Endpoint, options: &ConnectOptions) -> Result<Self, Failure> {
        if let Endpoint::Command(_) = endpoint {
            return Self::open_process(endpoint, options).await;
        }
        let mut channel = connect(endpoint, options)?;
        if options.known_era == Some(Era::Handshake) {
            match handshake::initialize(&channel).await {
                // It turned `initialize` down, so it may have been upgraded.
                Err(
                    Failure::Rpc(_) | Failure::Status(400) | Failure::Rejected { status: 400, .. },
                ) => channel = connect(endpoint, options)?,
                result => return Ok(Self::new(channel, result?)),
            }
        }
        let agreement = handshake::probe(&channel).await?;
        Ok(Self::new(channel, agreement))
    }

    /// A child that read its first request and left may not bear that era, so it is started once more for the other.
    async fn open_process(endpoint: &Endpoint, options: &ConnectOptions) -> Result<Self, Failure> {
        let started = Instant::now();
        let channel = connect(endpoint, options)?;
        let failure = match handshake::open_process(&channel, options.known_era).await {
            Ok(agreement) => return Ok(Self::new(channel, agreement)),
            Err(failure) => failure,
        };
        if !(channel.exchange.has_ended() && channel.has_read_input()) {
            return Err(failure);
        }
        drop(channel);
        options.last_process.clone().gone().await;
        if started.elapsed() > SECOND_START_WINDOW {
            return Err(failure);
        }
        let channel = connect(endpoint, options)?;
        let (_, era) = handshake::process_eras(options.known_era);
        let opening = handshake::open_in(era, &channel);
        let agreement = match era {
            Era::Handshake => opening.await?,
            // An older server that crashed on `initialize` may ignore the probe, and its crash is what to report.
            Era::Stateless => match timeout(SECOND_START_WINDOW, opening).await {
                Ok(Ok(agreement)) => agreement,
                Ok(Err(_)) | Err(_) => return Err(failure),
            },
        };
        Ok(Self::new(channel, agreement))
    }

    fn new(channel: Channel, agreement: Agreement) -> Self {
        if let Transport::Process(process) = &channel.transport {
            process.stop_watching_input();
        }
        Self {
            channel,
            era: agreement.era,
            server_description: RefCell::new(agreement.server_description),
            http_session: SessionState::default(),
        }
    }

    /// How the server speaks.
    pub fn era(&self) -> Era {
        self.era
    }

    /// Whether it is the older HTTP+SSE, where the connection ends with its stream.
    pub fn is_sse(&self) -> bool {
        matches!(&self.channel.transport, Transport::Http(http) if http.is_sse())
    }

    /// Whether tool arguments are mirrored in headers, so that a tool's `x-mcp-header` must be valid.
    pub fn mirrors_arguments(&self) -> bool {
        matches!(self.channel.transport, Transport::Http(_)) && self.era == Era::Stateless
    }

    /// The server's answer to `initialize` or `server/discover`, with its capabilities and instructions.
    pub fn server_description(&self) -> String {
        self.server_description.borrow().clone()
    }

    /// Sends a request and waits for its reply. Dropping the future cancels the request.
    pub async fn request(&self, request: &OutgoingRequest<'_>) -> Reply {
        if let Transport::Http(http) = &self.channel.transport
            && self.era == Era::Handshake
        {
            let session = HttpSession {
                state: &self.http_session,
                channel: &self.channel,
                http,
                server_description: &self.server_description,
            };
            // The box keeps this rare path from enlarging the future of every call.
            Box::pin(session.request(request)).await
        } else {
            self.channel.request(self.era, request).await
        }
    }

    /// Whether [`send`](Self::send) does all that [`request`](Self::request) would.
    pub fn never_resends(&self) -> bool {
        matches!(self.channel.transport, Transport::Process(_))
    }

    /// Sends a request once, so that the caller need not keep it while it waits.
    pub fn send(&self, request: &OutgoingRequest<'_>) -> Result<SentRequest<'_>, Failure> {
        self.channel.send(self.era, request)
    }

    /// Sends a notification.
    pub fn notify(&self, method: &str, params: Object<'_>) {
        self.channel.notify(method, params);
    }

    /// Waits until the connection has ended, and says why.
    pub async fn ended(&self) -> String {
        self.channel.exchange.ended().await
    }

    /// Whether the connection has ended.
    pub fn has_ended(&self) -> bool {
        self.channel.exchange.has_ended()
    }

    /// Fails every open request with `why`, and lets the server go. The future says when it is gone.
    pub fn close(&self, why: &str) -> impl Future<Output = ()> + use<> {
        self.channel.close(why)
    }
}
