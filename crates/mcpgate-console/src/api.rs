//! The console's routes.

use std::{convert::Infallible, sync::Arc};

use axum::{
    Json, Router,
    body::Body,
    extract::{DefaultBodyLimit, Path, State},
    http::{HeaderMap, StatusCode, header},
    middleware::from_fn_with_state,
    response::IntoResponse,
    routing::{get, post},
};
use mcpgate_host::{apps::AppCommand, wire::Reply};
use serde::Deserialize;
use tokio::sync::{mpsc, oneshot};

use crate::{
    access, audit,
    commands::{AppRequest, Command, GatewaysHandle},
    servers,
    site::Site,
};

macro_rules! asset {
    ($name:literal, $kind:literal) => {
        (
            concat!("/", $name),
            concat!($kind, "; charset=utf-8"),
            include_str!(concat!("../assets/", $name)),
        )
    };
}

/// Each file's path, media type and text.
const ASSETS: &[(&str, &str, &str)] = &[
    (
        "/",
        "text/html; charset=utf-8",
        include_str!("../assets/index.html"),
    ),
    asset!("aim.js", "text/javascript"),
    asset!("app-card.js", "text/javascript"),
    asset!("app-frame.js", "text/javascript"),
    asset!("app-text.js", "text/javascript"),
    asset!("apps.css", "text/css"),
    asset!("apps.js", "text/javascript"),
    asset!("audit.css", "text/css"),
    asset!("audit.js", "text/javascript"),
    asset!("console.css", "text/css"),
    asset!("focus.js", "text/javascript"),
    asset!("icon.svg", "image/svg+xml"),
    asset!("main.js", "text/javascript"),
    asset!("page.js", "text/javascript"),
    asset!("request-card.js", "text/javascript"),
    asset!("server-review.js", "text/javascript"),
    asset!("server-row.js", "text/javascript"),
    asset!("server-terms.js", "text/javascript"),
    asset!("servers.css", "text/css"),
    asset!("servers.js", "text/javascript"),
    asset!("sign-in.js", "text/javascript"),
    asset!("waiting-card.js", "text/javascript"),
    asset!("waiting.css", "text/css"),
    asset!("waiting.js", "text/javascript"),
];

const MAX_BODY_BYTES: usize = 16 * 1024 * 1024;

type Refusal = (StatusCode, &'static str);

pub(crate) fn routes(site: Arc<Site>) -> Router {
    // A layer applies only to the routes before it, so the assets and `/api/enter` need no secret.
    let mut router = Router::new()
        .route("/api/events/{page}", get(events))
        .route("/api/reply", post(reply))
        .merge(servers::routes())
        .route("/api/audit", get(audit::latest))
        .route("/api/audit/search", post(audit::search))
        .route("/api/audit/names", get(audit::names))
        .route("/api/signed-in", get(async || StatusCode::OK))
        .route("/api/apps/request", post(app_request))
        .route("/api/apps/cancel", post(app_cancel))
        .route("/api/apps/{id}/order", post(app_action))
        .layer(from_fn_with_state(site.clone(), access::check_secret));
    for &(path, media_type, text) in ASSETS {
        let asset = async move || ([(header::CONTENT_TYPE, media_type)], text);
        router = router.route(path, get(asset));
    }
    router
        .route("/api/enter", post(enter))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(from_fn_with_state(site.clone(), access::check_origin))
        .with_state(site)
}

/// Exchanges the single-use code for the secret.
async fn enter(State(site): State<Arc<Site>>, headers: HeaderMap) -> Result<String, Refusal> {
    let spent = site
        .entry_code()
        .take_if(|code| access::presents(&headers, code));
    if spent.is_none() {
        let text = "That link works only once, so this page does not have the console's secret. \
            Open the URL that `mcpgate console` printed.";
        return Err((StatusCode::UNAUTHORIZED, text));
    }
    Ok(site.secret.clone())
}

/// A page's stream of lines. The page counts as open until this is dropped.
struct PageStream {
    page: String,
    lines: mpsc::UnboundedReceiver<String>,
    gateways: GatewaysHandle,
}

impl Drop for PageStream {
    fn drop(&mut self) {
        let page = self.page.clone();
        self.gateways.send(Command::PageClosed { page });
    }
}

/// A line of JSON for each new overview and each reply to an App. The page is a surface for as long as it reads this.
async fn events(State(site): State<Arc<Site>>, Path(page): Path<String>) -> impl IntoResponse {
    let (sender, lines) = mpsc::unbounded_channel();
    site.gateways.send(Command::PageOpened {
        page: page.clone(),
        lines: sender,
    });
    let stream = PageStream {
        page,
        lines,
        gateways: site.gateways.clone(),
    };
    let lines = futures_util::stream::unfold(stream, async |mut stream| {
        let line = stream.lines.recv().await?;
        Some((Ok::<_, Infallible>(line), stream))
    });
    let headers = [(header::CONTENT_TYPE, "application/x-ndjson")];
    (headers, Body::from_stream(lines))
}

async fn reply(State(site): State<Arc<Site>>, Json(reply): Json<Reply>) -> Result<String, Refusal> {
    let (done, is_done) = oneshot::channel();
    site.gateways.send(Command::Reply { reply, done });
    is_done
        .await
        .map_err(|_| (StatusCode::GONE, "That request has ended."))
}

async fn app_request(State(site): State<Arc<Site>>, Json(request): Json<AppRequest>) {
    site.gateways.send(Command::AppRequest(request));
}

async fn app_cancel(State(site): State<Arc<Site>>, Json((page, serial)): Json<(String, u64)>) {
    site.gateways
        .send(Command::CancelAppRequest { page, serial });
}

/// What the user can do with an App.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum AppAction {
    Retry,
    Close,
}

async fn app_action(
    State(site): State<Arc<Site>>,
    Path(app): Path<String>,
    Json(action): Json<AppAction>,
) {
    let command = match action {
        AppAction::Retry => AppCommand::Retry,
        AppAction::Close => AppCommand::Close,
    };
    site.gateways.send(Command::ToApp { app, command });
}
