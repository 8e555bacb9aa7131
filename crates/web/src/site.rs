//! The state that all request handlers share.

use std::sync::{Arc, Weak};

use neuron_client::Connection;
use neuron_daemon::Layout;
use neuron_model::Bytes;
use neuron_model::api::{ApiError, ErrorCode, Place, Sender};
use parking_lot::Mutex;
use tokio::net::UnixStream;

use crate::Answer;
use crate::conversions::Conversions;

pub struct Site {
    pub layout: Layout,
    /// The project's top directory, so that the page's paths are relative to the top.
    pub place: Place,
    pub project: Bytes,
    /// The environment in which providers run for this page's messages.
    pub sender: Sender,
    pub port: u16,
    /// The secret that every request under `/api` must carry in a header.
    pub token: String,
    /// The secret in `/content` addresses, which images and frames load without a header. The key only allows reading.
    pub key: String,
    pub conversions: Conversions,
    pub neovim: NeovimLink,
}

pub fn unreachable_daemon(why: impl ToString) -> ApiError {
    ApiError::new(ErrorCode::Daemon, why.to_string())
}

impl Site {
    /// Runs `work` on its own thread, with its own connection to the daemon.
    ///
    /// No daemon is started, because one that is gone may have been stopped on purpose.
    pub async fn with_daemon<T: Send + 'static>(
        self: Arc<Self>,
        work: impl FnOnce(&Self, Connection) -> Answer<T> + Send + 'static,
    ) -> Answer<T> {
        let connect_and_work = move || match Connection::find(&self.layout) {
            Some((daemon, _)) => work(&self, daemon),
            None => Err(unreachable_daemon("the daemon is not running")),
        };
        tokio::task::spawn_blocking(connect_and_work).await.map_err(unreachable_daemon)?
    }
}

/// The connection to Neovim, with the name that its tab gave it. The response that streams it owns it, so it ends with that tab.
#[derive(Default)]
pub struct NeovimLink(pub Mutex<(String, Weak<UnixStream>)>);
