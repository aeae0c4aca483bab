//! Binding the console's two ports, and serving them.

use std::{
    io,
    net::Ipv4Addr,
    sync::{Arc, Mutex},
};

use mcpgate_gate::Context;
use tokio::net::TcpListener;

use crate::{
    api, backend::Backend, gateways::Gateways, reviews::Reviews, sandbox::Sandbox, site::Site,
};

/// A console that listens, on loopback only.
pub struct Console {
    site: Arc<Site>,
    gateways: Gateways,
    page_listener: TcpListener,
    apps_listener: TcpListener,
}

impl Console {
    /// Takes `port`, or any free one for 0, and a second port as the origin of the Apps.
    pub async fn bind(context: Context, port: u16, backend: Box<dyn Backend>) -> io::Result<Self> {
        let bound = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
        let page_listener = bound.map_err(|error| {
            let text = format!(
                "cannot listen on 127.0.0.1:{port}: {error}\n  choose another --port, or none"
            );
            io::Error::new(error.kind(), text)
        })?;
        let apps_listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let sandbox = Sandbox::new(apps_listener.local_addr()?.port());
        let (gateways, handle) = Gateways::new(&context, sandbox.clone())?;
        let site = Site {
            context,
            port: page_listener.local_addr()?.port(),
            secret: mcpgate_os::random_id()?,
            entry_code: Mutex::new(Some(mcpgate_os::random_id()?)),
            gateways: handle,
            sandbox,
            reviews: Reviews::new(backend),
        };
        Ok(Self {
            site: Arc::new(site),
            gateways,
            page_listener,
            apps_listener,
        })
    }

    /// The page's URL. Its fragment is the secret, which a browser sends nowhere.
    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/#{}", self.site.port, self.site.secret)
    }

    /// A URL that works once. It is the one to hand to a browser, whose arguments other users can read.
    pub fn single_use_url(&self) -> String {
        let code = self.site.entry_code().clone().unwrap_or_default();
        format!("http://127.0.0.1:{}/#once-{code}", self.site.port)
    }

    /// Serves until it is dropped.
    pub async fn serve(self) -> io::Result<()> {
        tokio::select! {
            ended = axum::serve(self.apps_listener, self.site.sandbox.clone().routes()) => ended,
            ended = axum::serve(self.page_listener, api::routes(self.site)) => ended,
            () = self.gateways.run() => Ok(()),
        }
    }
}
