//! The proxy that a turn's programs use. One port speaks both HTTP and SOCKS5.

mod client;
mod http;
mod socks;

use std::sync::Arc;

pub use client::connect_standard_streams;
use tokio::net::TcpStream;

use crate::gate::Gate;

/// The proxy's port on the turn's loopback. It lies above the range from which the kernel picks ports.
pub const PORT: u16 = 61080;

/// The variables that make a turn's programs use the proxy for all but the turn's own loopback.
pub fn proxy_variables() -> Vec<(String, String)> {
    let (proxy, local) = (format!("http://127.0.0.1:{PORT}"), "localhost,127.0.0.1,::1,0.0.0.0");
    let mut variables = vec![("NODE_USE_ENV_PROXY".into(), "1".into())];
    // A program that is given a SOCKS proxy may fail for want of a library, even if it has no use for that proxy.
    for (name, value) in [("HTTP_PROXY", &*proxy), ("HTTPS_PROXY", &proxy), ("ALL_PROXY", &proxy), ("NO_PROXY", local)]
    {
        variables.extend([name.into(), name.to_lowercase()].map(|name| (name, value.into())));
    }
    variables
}

pub async fn serve(gate: Arc<Gate>, client: TcpStream) {
    let mut first = [0];
    match client.peek(&mut first).await {
        Ok(1) if first == [socks::VERSION] => drop(socks::serve(gate, client).await),
        Ok(1) => http::serve(gate, client).await,
        _ => {}
    }
}
