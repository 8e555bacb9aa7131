//! The person's own proxy, which their `HTTP_PROXY`, `HTTPS_PROXY`, `ALL_PROXY` and `NO_PROXY` describe.

use std::error::Error;
use std::io;

use hyper::Uri;
use hyper::header::HeaderValue;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use neuron_model::Destination;
use tokio::net::TcpStream;
use tower_service::Service;

/// What a connection is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    PlainHttp,
    /// Any bytes, which the relay does not read.
    Tunnel,
}

/// Who reads what is sent on a connection.
pub enum Peer {
    Destination,
    /// A proxy that takes plain HTTP requests.
    HttpProxy {
        credentials: Option<HeaderValue>,
    },
}

pub struct ParentProxies(Matcher);

pub struct ParentProxy(Intercept);

fn uri(destination: &Destination, purpose: Purpose) -> io::Result<Uri> {
    let scheme = if purpose == Purpose::PlainHttp { "http" } else { "https" };
    format!("{scheme}://{destination}").parse().map_err(io::Error::other)
}

fn failed(error: impl Error) -> io::Error {
    let cause = error.source().map(|cause| format!(": {cause}")).unwrap_or_default();
    io::Error::other(format!("the person's own proxy failed: {error}{cause}"))
}

impl ParentProxies {
    pub fn from_environment() -> Self {
        Self(Matcher::from_env())
    }

    pub fn for_destination(&self, destination: &Destination, purpose: Purpose) -> Option<ParentProxy> {
        let proxy = self.0.intercept(&uri(destination, purpose).ok()?);
        proxy.filter(|_| !destination.host.is_localhost()).map(ParentProxy)
    }
}

impl ParentProxy {
    pub async fn connect(&self, destination: &Destination, purpose: Purpose) -> io::Result<(TcpStream, Peer)> {
        let (proxy, mut connector) = (self.0.uri().clone(), HttpConnector::new());
        connector.enforce_http(false);
        let (credentials, destination) = (self.0.basic_auth().cloned(), uri(destination, purpose)?);
        let stream = match (proxy.scheme_str(), purpose) {
            (Some("http"), Purpose::PlainHttp) => {
                return Ok((
                    connector.call(proxy).await.map_err(failed)?.into_inner(),
                    Peer::HttpProxy { credentials },
                ));
            }
            (Some("http"), Purpose::Tunnel) => {
                let mut tunnel = credentials.into_iter().fold(Tunnel::new(proxy, connector), Tunnel::with_auth);
                tunnel.call(destination).await.map_err(failed)?
            }
            (Some("socks5" | "socks5h"), _) => {
                let mut socks = SocksV5::new(proxy, connector);
                if let Some((user, password)) = self.0.raw_auth() {
                    socks = socks.with_auth(user.into(), password.into());
                }
                socks.call(destination).await.map_err(failed)?
            }
            _ => return Err(io::Error::other("the person's own proxy is neither an http:// nor a socks5:// one")),
        };
        Ok((stream.into_inner(), Peer::Destination))
    }
}
