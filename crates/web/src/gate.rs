//! Decides who may use the page, and adds the headers that keep a project's content from running in it.
//!
//! A turn shares the network and can read a browser's profile, so it may well have the token. Turns are therefore kept
//! out by tracing each connection to its process. The token and `Origin` keep other sites out. `Host` keeps out a site
//! whose name has been made to resolve to loopback.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::extract::connect_info::Connected;
use axum::extract::{ConnectInfo, Request, State};
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use axum::serve::IncomingStream;
use neuron_model::api::ErrorCode;
use tokio::net::TcpListener;
use tokio::sync::OnceCell;

use crate::refusal::deny;
use crate::secret;
use crate::site::Site;

/// The content security policy of every response that does not set its own.
const INERT: &str = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'self'";

const ALWAYS: [(&str, &str); 5] = [
    ("cache-control", "no-store"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "no-referrer"),
    ("x-content-type-options", "nosniff"),
];

/// The other end of one connection. Its process is looked up once, at the first request.
#[derive(Clone)]
pub struct Peer {
    ends: Option<(SocketAddr, SocketAddr)>,
    is_trusted: Arc<OnceCell<bool>>,
}

impl Connected<IncomingStream<'_, TcpListener>> for Peer {
    fn connect_info(stream: IncomingStream<'_, TcpListener>) -> Self {
        Self { ends: stream.io().local_addr().ok().map(|own| (*stream.remote_addr(), own)), is_trusted: Arc::default() }
    }
}

impl Peer {
    async fn is_trusted(&self) -> bool {
        let Some((SocketAddr::V4(peer), SocketAddr::V4(own))) = self.ends else { return false };
        let look = move || neuron_sandbox::is_peer_outside_turns(peer, own);
        *self.is_trusted.get_or_init(|| async move { tokio::task::spawn_blocking(look).await.unwrap_or(false) }).await
    }
}

pub async fn guard(
    State(site): State<Arc<Site>>,
    ConnectInfo(peer): ConnectInfo<Peer>,
    request: Request,
    next: Next,
) -> Response {
    let [host, origin, token] = [header::HOST, header::ORIGIN, header::AUTHORIZATION]
        .map(|name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default().to_owned()));
    let host = host.unwrap_or_default();
    let is_ours = ["127.0.0.1", "localhost"].iter().any(|name| host == format!("{name}:{}", site.port));
    let has_token = token.is_some_and(|token| secret::matches(&token, &format!("Bearer {}", site.token)));

    let mut response = if !peer.is_trusted().await {
        let why = "the caller is inside a turn, is another user's, or cannot be told from one that is";
        deny(StatusCode::FORBIDDEN, ErrorCode::InsideTurn, why)
    } else if !is_ours || origin.is_some_and(|origin| origin != format!("http://{host}")) {
        deny(StatusCode::FORBIDDEN, ErrorCode::Usage, "the request is for another host, or from another site")
    } else if request.uri().path().starts_with("/api") && !has_token {
        deny(StatusCode::UNAUTHORIZED, ErrorCode::Usage, "the request does not have this launch's token")
    } else {
        next.run(request).await
    };
    let headers = response.headers_mut();
    headers.extend(ALWAYS.map(|(name, value)| (HeaderName::from_static(name), HeaderValue::from_static(value))));
    headers.entry(header::CONTENT_SECURITY_POLICY).or_insert(HeaderValue::from_static(INERT));
    response
}
