//! The Apps' origin. It serves only the outer frame of MCP Apps 2026-01-26, "Sandbox proxy", under a CSP
//! that the App inside inherits.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use axum::{
    Router,
    extract::{Path, State},
    http::{HeaderMap, StatusCode, header},
    response::{Html, IntoResponse},
    routing::get,
};
use base64::{Engine, engine::general_purpose::STANDARD};
use mcpgate_host::apps::MAX_APPS;
use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};

use crate::{csp::AppPolicy, origin::local_origin};

const MAX_HTML_BYTES: usize = 16 * 1024 * 1024;
const FRAME: &str = concat!(
    "<!doctype html><meta charset=utf-8><style>html,body,iframe{margin:0;border:0;width:100%;height:100%;display:block}",
    "p{margin:0;padding:1em;height:100%;box-sizing:border-box;font:14px system-ui;color-scheme:light dark;color:CanvasText;background:Canvas}</style>",
    "<template><script>",
    include_str!("../assets/sandbox-links.js"),
    "</script></template><body><script type=module>",
    include_str!("../assets/sandbox.js"),
    "</script>",
);

pub(crate) struct Sandbox {
    port: u16,
    /// Each App's id and CSP, newest first.
    policies: Mutex<VecDeque<(String, String)>>,
}

/// What a gateway gives for an App's page.
///
/// The tool's input and result stay raw, because they may hold a lone surrogate, which `Value` cannot.
#[derive(Deserialize)]
struct AppPage<'a> {
    page: Value,
    /// The resource as the server listed it.
    #[serde(default)]
    listed: Value,
    #[serde(borrow)]
    tool: &'a RawValue,
    input: &'a RawValue,
    result: &'a RawValue,
}

/// What the console's page needs to show an App.
#[derive(Serialize)]
struct PreparedPage<'a> {
    tool: &'a RawValue,
    input: &'a RawValue,
    result: &'a RawValue,
    frame: String,
    html: String,
    domains: Vec<String>,
    version: &'static str,
}

/// Why an App's page cannot be shown.
#[derive(Debug, thiserror::Error)]
pub(crate) enum PageError {
    #[error(transparent)]
    Malformed(#[from] serde_json::Error),
    #[error("Its resource is not of the type text/html;profile=mcp-app.")]
    WrongType,
    #[error("Its resource has no HTML.")]
    NoHtml,
    #[error("Its page is larger than the limit of 16 MiB.")]
    TooLarge,
}

/// A resource's content as text, whether it came as text or as a blob.
fn text_of(content: &Value) -> Option<String> {
    if let Some(text) = content["text"].as_str() {
        return Some(text.into());
    }
    let bytes = STANDARD.decode(content["blob"].as_str()?).ok()?;
    String::from_utf8(bytes).ok()
}

fn html_of(content: &Value) -> Result<String, PageError> {
    let media_type = content["mimeType"].as_str().unwrap_or_default();
    if media_type.replace(' ', "") != "text/html;profile=mcp-app" {
        return Err(PageError::WrongType);
    }
    let html = text_of(content).ok_or(PageError::NoHtml)?;
    if html.len() > MAX_HTML_BYTES {
        return Err(PageError::TooLarge);
    }
    Ok(html)
}

impl Sandbox {
    pub(crate) fn new(port: u16) -> Arc<Self> {
        Arc::new(Self {
            port,
            policies: Default::default(),
        })
    }

    pub(crate) fn origin(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    pub(crate) fn routes(self: Arc<Self>) -> Router {
        Router::new().route("/{id}", get(frame)).with_state(self)
    }

    /// Checks an App's page, gives it a frame, and returns all that the console's page needs to show it.
    pub(crate) fn prepare_page(&self, id: &str, page: &str) -> Result<String, PageError> {
        let page: AppPage<'_> = serde_json::from_str(page)?;
        let content = &page.page["contents"][0];
        let html = html_of(content)?;
        let declared = content.pointer("/_meta/ui/csp");
        let policy = AppPolicy::new(declared.unwrap_or(&page.listed["_meta"]["ui"]["csp"]));
        self.set_policy(id, policy.header);
        let prepared = PreparedPage {
            tool: page.tool,
            input: page.input,
            result: page.result,
            frame: format!("{}/{id}", self.origin()),
            html,
            domains: policy.domains,
            version: env!("CARGO_PKG_VERSION"),
        };
        Ok(serde_json::to_string(&prepared)?)
    }

    fn policies(&self) -> MutexGuard<'_, VecDeque<(String, String)>> {
        self.policies.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn set_policy(&self, id: &str, header: String) {
        let mut policies = self.policies();
        policies.retain(|(known, _)| known != id);
        policies.push_front((id.into(), header));
        policies.truncate(2 * MAX_APPS);
    }

    fn policy(&self, id: &str) -> Option<String> {
        let policies = self.policies();
        let (_, header) = policies.iter().find(|(known, _)| known == id)?;
        Some(header.clone())
    }
}

async fn frame(
    State(sandbox): State<Arc<Sandbox>>,
    Path(id): Path<String>,
    headers: HeaderMap,
) -> Result<impl IntoResponse, StatusCode> {
    local_origin(&headers, sandbox.port).ok_or(StatusCode::FORBIDDEN)?;
    let policy = sandbox.policy(&id).ok_or(StatusCode::NOT_FOUND)?;
    let headers = [
        (header::CONTENT_SECURITY_POLICY, policy),
        (header::CACHE_CONTROL, "no-store".into()),
        (header::REFERRER_POLICY, "no-referrer".into()),
    ];
    Ok((headers, Html(FRAME)))
}
