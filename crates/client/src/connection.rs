//! One connection to a running daemon.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;

use neuron_daemon::Layout;
use neuron_model::At;
use neuron_model::api::{ApiError, DaemonDoc, DaemonStatus, DaemonStop, ErrorCode, Method, Notification};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{PidfdFlags, pidfd_open};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::Answer;

pub struct Connection {
    stream: BufReader<UnixStream>,
    is_lost: bool,
}

/// A line from the daemon: a notification if it has a `method`, and otherwise the reply.
#[derive(Deserialize)]
struct Message<'a> {
    method: Option<&'a str>,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
    error: Option<RpcError>,
}

#[derive(Deserialize)]
struct RpcError {
    data: ApiError,
}

fn garbled(error: serde_json::Error) -> ApiError {
    ApiError::new(ErrorCode::Daemon, format!("cannot understand the daemon: {error}"))
        .hint("run `neuron-store daemon stop` and try again")
}

impl Connection {
    /// Connects to the store's daemon and asks for its status. Returns `None` if no daemon answers, and starts none.
    pub fn find(layout: &Layout) -> Option<(Self, DaemonDoc)> {
        let mut connection = Self { stream: BufReader::new(layout.connect().ok()?), is_lost: false };
        let status = connection.call(DaemonStatus {}).ok()?;
        Some((connection, status))
    }

    /// Whether the connection has broken. If so, the last request may or may not have been carried out.
    pub fn is_lost(&self) -> bool {
        self.is_lost
    }

    /// Asks the daemon to exit, and waits until it has. Returns `false` if the daemon refused because it is busy.
    pub fn stop(&mut self, request: DaemonStop) -> bool {
        let peer = rustix::net::sockopt::socket_peercred(self.stream.get_ref());
        let process = peer.and_then(|peer| pidfd_open(peer.pid, PidfdFlags::empty()));
        if matches!(self.call(request), Ok(false)) {
            return false;
        }
        // The connection closes while the process exits. The pidfd becomes readable once it has exited.
        let _ = self.stream.read_to_end(&mut Vec::new());
        if let Ok(process) = process {
            let _ = rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(&process, PollFlags::IN)], None));
        }
        true
    }

    pub fn into_stream(self) -> UnixStream {
        self.stream.into_inner()
    }

    /// Makes a request, and ignores the notifications that come before its reply.
    pub fn call<M: Method>(&mut self, request: M) -> Answer<M::Reply> {
        self.exchange(M::NAME, request, |_| Ok(()))
    }

    /// Makes a request, and writes the data that comes before its reply to `out`.
    pub fn stream<M: Method>(&mut self, request: M, out: &mut dyn Write) -> Answer<M::Reply> {
        self.exchange(M::NAME, request, |notification| match notification {
            Notification::Data { bytes } => Ok(out.write_all(&bytes).at("write to", "the output")?),
            _ => Ok(()),
        })
    }

    /// Calls a method by its name, and passes each notification that comes before the reply to `notified`.
    pub fn exchange<T: DeserializeOwned>(
        &mut self,
        method: &str,
        params: impl Serialize,
        mut notified: impl FnMut(Notification) -> Answer<()>,
    ) -> Answer<T> {
        let request = serde_json::json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
        // If the write fails, the read below either fails too or gets the daemon's explanation.
        let _ = self.stream.get_mut().write_all((request.to_string() + "\n").as_bytes());
        let mut line = Vec::new();
        loop {
            line.clear();
            if self.stream.read_until(b'\n', &mut line).is_err() || !line.ends_with(b"\n") {
                self.is_lost = true;
                return Err(ApiError::new(ErrorCode::Daemon, "the daemon went away")
                    .hint("`neuron-store status` starts another"));
            }
            let message: Message<'_> = serde_json::from_slice(&line).map_err(garbled)?;
            if let Some(error) = message.error {
                return Err(error.data);
            }
            if message.method.is_none() {
                return serde_json::from_str(message.result.map_or("null", RawValue::get)).map_err(garbled);
            }
            // A newer daemon may send notifications that this client does not know.
            if let Ok(notification) = serde_json::from_slice(&line) {
                notified(notification)?;
            }
        }
    }
}
