//! Lines to and from one client, which may be slow or wrong without harming the daemon.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout_at};

use crate::service::Service;

const LARGEST_REQUEST: usize = 16 << 20;
/// After this long, it is worth reading the settings to learn how much longer to wait.
const SHORT_WAIT: Duration = Duration::from_millis(200);

/// A pager may leave a patch unread for as long as it likes. Each takes a thread, so only so many may.
static PAGERS: Semaphore = Semaphore::const_new(32);

pub struct Wire {
    service: Arc<Service>,
    stream: BufReader<UnixStream>,
    line: Vec<u8>,
    line_began: Instant,
}

pub enum Received {
    Line(Vec<u8>),
    TooLarge,
    End,
}

impl Wire {
    pub fn new(service: Arc<Service>, stream: UnixStream) -> Self {
        Self { service, stream: BufReader::new(stream), line: Vec::new(), line_began: Instant::now() }
    }

    /// Whether the client has closed its end. One that has only finished sending still waits for its replies.
    pub fn has_hung_up(&self) -> bool {
        let mut socket = [PollFd::new(self.stream.get_ref(), PollFlags::empty())];
        poll(&mut socket, Some(&Timespec::default())).is_ok() && socket[0].revents().contains(PollFlags::HUP)
    }

    fn patience(&self) -> Duration {
        self.service.settings_or_defaults().api.patience().max(SHORT_WAIT)
    }

    /// A client may be silent for ever, but not in the middle of a line. Nothing is lost if this is cancelled.
    pub async fn receive(&mut self) -> io::Result<Received> {
        if self.line.is_empty() {
            if self.stream.fill_buf().await?.is_empty() {
                return Ok(Received::End);
            }
            self.line_began = Instant::now();
        }
        if self.read_line(SHORT_WAIT).await?.is_none() {
            self.read_line(self.patience()).await?.ok_or(io::ErrorKind::TimedOut)?;
        }
        let line = std::mem::take(&mut self.line);
        Ok(if line.len() == LARGEST_REQUEST { Received::TooLarge } else { Received::Line(line) })
    }

    async fn read_line(&mut self, patience: Duration) -> io::Result<Option<usize>> {
        let mut rest = (&mut self.stream).take((LARGEST_REQUEST - self.line.len()) as u64);
        timeout_at(self.line_began + patience, rest.read_until(b'\n', &mut self.line)).await.ok().transpose()
    }

    /// Fails if the client takes none of the message for too long.
    pub async fn send(&mut self, mut message: Value, is_for_pager: bool) -> io::Result<()> {
        message["jsonrpc"] = "2.0".into();
        let mut line = serde_json::to_vec(&message)?;
        line.push(b'\n');
        let mut rest = &line[..];
        while !rest.is_empty() {
            let began = Instant::now();
            if let Ok(written) = timeout_at(began + SHORT_WAIT, self.stream.write_buf(&mut rest)).await {
                written?;
            } else if let Ok(written) = timeout_at(began + self.patience(), self.stream.write_buf(&mut rest)).await {
                written?;
            } else {
                let _permit = PAGERS.try_acquire().ok().filter(|_| is_for_pager).ok_or(io::ErrorKind::TimedOut)?;
                self.stream.write_buf(&mut rest).await?;
            }
        }
        Ok(())
    }
}
