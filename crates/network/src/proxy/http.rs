//! The proxy's HTTP side: tunnels for `CONNECT`, and plain requests, each checked by itself. It follows no redirect.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;

use http_body_util::{Either, Full};
use hyper::body::{Bytes, Incoming};
use hyper::client::conn::http1::{self as client, SendRequest};
use hyper::ext::ReasonPhrase;
use hyper::header::{CONTENT_TYPE, HOST, HeaderValue, PROXY_AUTHORIZATION};
use hyper::server::conn::http1 as server;
use hyper::service::service_fn;
use hyper::upgrade::{self, OnUpgrade};
use hyper::{Method, Request, StatusCode, Uri};
use hyper_util::rt::TokioIo;
use neuron_model::Destination;
use parking_lot::Mutex;
use tokio::net::TcpStream;

use crate::configured::destination_of;
use crate::gate::{Counted, Failure, Gate, Outbound};
use crate::parent::{Peer, Purpose};
use crate::pump::pump;

type Response = hyper::Response<Either<Incoming, Full<Bytes>>>;

/// The connection on which a client's last plain request went out.
struct Upstream {
    destination: Destination,
    sender: SendRequest<Incoming>,
    peer: Peer,
    _counted: Counted,
}

/// One client's connection to the proxy.
struct Conversation {
    gate: Arc<Gate>,
    upstream: Mutex<Option<Upstream>>,
}

pub async fn serve(gate: Arc<Gate>, client: TcpStream) {
    let conversation = &Conversation { gate, upstream: Mutex::default() };
    let service = service_fn(|request| async move { Ok::<_, Infallible>(conversation.answer(request).await) });
    let mut options = server::Builder::new();
    options.preserve_header_case(true).auto_date_header(false).half_close(true);
    let _ = options.serve_connection(TokioIo::new(client), service).with_upgrades().await;
}

/// Most programs show only the status line of a proxy's answer, so the text is there too.
fn explain(status: StatusCode, text: String) -> Response {
    let mut response = Response::new(Either::Right(Full::from(format!("{text}\n"))));
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("text/plain; charset=utf-8"));
    if let Ok(phrase) = ReasonPhrase::try_from(text) {
        response.extensions_mut().insert(phrase);
    }
    response
}

/// Writes the request's destination as `peer` is to read it.
fn address(request: &mut Request<Incoming>, peer: &Peer) {
    // A server that hosts many sites would go by this header, and not by the name that was checked.
    let authority = request.uri().authority().and_then(|authority| authority.as_str().rsplit('@').next()?.parse().ok());
    let headers = request.headers_mut();
    headers.remove(HOST);
    headers.extend(authority.map(|authority| (HOST, authority)));
    headers.remove("proxy-connection");
    headers.remove(PROXY_AUTHORIZATION);
    match peer {
        Peer::HttpProxy { credentials } => {
            headers.extend(credentials.clone().map(|value| (PROXY_AUTHORIZATION, value)))
        }
        Peer::Destination => {
            *request.uri_mut() = request.uri().path_and_query().cloned().map(Uri::from).unwrap_or_default()
        }
    }
}

impl Conversation {
    async fn answer(&self, request: Request<Incoming>) -> Response {
        let (uri, is_tunnel) = (request.uri(), request.method() == Method::CONNECT);
        let destination = match uri.scheme_str() {
            None if is_tunnel => uri.authority().and_then(|authority| authority.as_str().parse().ok()),
            Some("http" | "ws") => destination_of(uri),
            _ => None,
        };
        let outcome = match destination {
            Some(destination) if is_tunnel => self.tunnel(destination, request).await,
            Some(destination) => self.forward(destination, request).await,
            None => {
                let text = "neuron-store's proxy takes CONNECT HOST:PORT, or a request for a whole http:// URL";
                return explain(StatusCode::BAD_REQUEST, text.into());
            }
        };
        outcome.unwrap_or_else(|failure| match failure {
            Failure::Refused(_) => explain(StatusCode::FORBIDDEN, failure.to_string()),
            Failure::Unreachable(..) => explain(StatusCode::BAD_GATEWAY, failure.to_string()),
        })
    }

    async fn tunnel(&self, destination: Destination, request: Request<Incoming>) -> Result<Response, Failure> {
        let Outbound { stream, counted, .. } = self.gate.connect(destination, Purpose::Tunnel).await?;
        let unsent = self.gate.unsent();
        tokio::spawn(async move {
            let _counted = counted;
            if let Ok(client) = upgrade::on(request).await {
                pump(TokioIo::new(client), stream, unsent).await;
            }
        });
        Ok(Response::new(Either::Right(Full::default())))
    }

    async fn upstream_to(&self, destination: &Destination) -> Result<Upstream, Failure> {
        let last = self.upstream.lock().take();
        if let Some(mut last) = last.filter(|last| last.destination == *destination)
            && last.sender.ready().await.is_ok()
        {
            return Ok(last);
        }
        let Outbound { stream, peer, counted } = self.gate.connect(destination.clone(), Purpose::PlainHttp).await?;
        let handshake = client::Builder::new().preserve_header_case(true).handshake(TokioIo::new(stream)).await;
        let (sender, connection) =
            handshake.map_err(|error| Failure::Unreachable(destination.clone(), io::Error::other(error)))?;
        tokio::spawn(connection.with_upgrades());
        Ok(Upstream { destination: destination.clone(), sender, peer, _counted: counted })
    }

    async fn forward(&self, destination: Destination, mut request: Request<Incoming>) -> Result<Response, Failure> {
        let mut upstream = self.upstream_to(&destination).await?;
        address(&mut request, &upstream.peer);
        let client_upgrade = request.extensions_mut().remove::<OnUpgrade>();
        let sent = upstream.sender.send_request(request).await;
        let mut response = sent.map_err(|error| Failure::Unreachable(destination, io::Error::other(error)))?;
        match client_upgrade.filter(|_| response.status() == StatusCode::SWITCHING_PROTOCOLS) {
            Some(client) => {
                let (server, unsent) = (upgrade::on(&mut response), self.gate.unsent());
                tokio::spawn(async move {
                    let _counted = upstream;
                    if let Ok((client, server)) = tokio::try_join!(client, server) {
                        pump(TokioIo::new(client), TokioIo::new(server), unsent).await;
                    }
                });
            }
            None => *self.upstream.lock() = Some(upstream),
        }
        Ok(response.map(Either::Left))
    }
}
