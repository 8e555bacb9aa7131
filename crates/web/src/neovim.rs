//! Connects the page to the Neovim that has the project. The bytes are Neovim's own RPC, and are passed on unread.
//!
//! There is one connection at a time, so that one tab has the input. A new connection ends the one before it.

use std::io;
use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::{Path, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};
use neuron_model::At;
use neuron_model::api::{ApiError, ErrorCode, FindUiSocket};
use tokio::net::UnixStream;

use crate::refusal::Refusal;
use crate::site::Site;

/// The next bytes from Neovim. `None` once the connection has ended.
async fn receive(socket: &UnixStream) -> Option<Vec<u8>> {
    let mut bytes = vec![0; 1 << 16];
    loop {
        socket.readable().await.ok()?;
        match socket.try_read(&mut bytes) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            Ok(0) | Err(_) => return None,
            Ok(len) => return Some(bytes[..len].into()),
        }
    }
}

async fn send_all(socket: &UnixStream, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        socket.writable().await?;
        match socket.try_write(bytes) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            written => bytes = &bytes[written?..],
        }
    }
    Ok(())
}

/// Opens the connection `name`, and streams what Neovim sends on it.
pub async fn open(State(site): State<Arc<Site>>, Path(name): Path<String>) -> Result<Response, Refusal> {
    let found = site.clone().with_daemon(|site, mut daemon| daemon.call(FindUiSocket { place: site.place.clone() }));
    let path = found.await?.ok_or_else(|| ApiError::new(ErrorCode::NotFound, "no Neovim is bound to this project"))?;
    let socket = UnixStream::connect(path.as_path()).await.at("connect to Neovim at", path.as_path());
    let socket = Arc::new(socket.map_err(ApiError::from)?);
    let (_, earlier) = std::mem::replace(&mut *site.neovim.0.lock(), (name, Arc::downgrade(&socket)));
    if let Some(earlier) = earlier.upgrade() {
        // This fails only if that connection has ended already.
        let _ = rustix::net::shutdown(&*earlier, rustix::net::Shutdown::Both);
    }
    let output = futures_util::stream::unfold(socket, async |socket| {
        receive(&socket).await.map(|bytes| (Ok::<_, io::Error>(bytes), socket))
    });
    // A browser may hold a response back until its body has begun. MessagePack's nil is no message, and the page skips it.
    let nil = futures_util::stream::iter([Ok(vec![0xc0])]);
    let body = Body::from_stream(futures_util::StreamExt::chain(nil, output));
    Ok(([(header::CONTENT_TYPE, "application/msgpack")], body).into_response())
}

/// Sends the request's body to Neovim, if `name` is still the open connection.
pub async fn send(State(site): State<Arc<Site>>, Path(name): Path<String>, body: Bytes) -> Result<(), Refusal> {
    let ended = || ApiError::new(ErrorCode::InvalidState, "the connection to Neovim has ended");
    let (current, socket) = site.neovim.0.lock().clone();
    let socket = socket.upgrade().filter(|_| current == name).ok_or_else(ended)?;
    Ok(send_all(&socket, &body).await.map_err(|_| ended())?)
}
