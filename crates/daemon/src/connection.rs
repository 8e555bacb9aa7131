//! One client: JSON-RPC 2.0, a message per line, a request at a time.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use neuron_model::api::{ApiError, ErrorCode, Notification};
use neuron_worktree::Progress;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::sync::mpsc;
use tokio::time::{Instant, MissedTickBehavior, interval_at};

use crate::dispatch::{Call, Refusal, dispatch};
use crate::project::Lease;
use crate::service::Service;

const LARGEST_REQUEST: u64 = 16 << 20;
/// A snapshot that takes less needs no progress bar.
const SLOW: Duration = Duration::from_millis(500);

#[derive(Deserialize)]
struct Request {
    jsonrpc: String,
    id: Option<Value>,
    method: String,
    params: Option<Value>,
}

struct Connection {
    service: Arc<Service>,
    stream: BufReader<UnixStream>,
    leases: Vec<Lease>,
}

pub async fn serve(service: Arc<Service>, stream: UnixStream) {
    if !stream.peer_cred().is_ok_and(|peer| peer.uid() == rustix::process::geteuid().as_raw()) {
        return;
    }
    service.clients.fetch_add(1, Relaxed);
    let mut connection = Connection { service: service.clone(), stream: BufReader::new(stream), leases: Vec::new() };
    // However it ends, the client is gone.
    let _ = connection.converse().await;
    let orphaned: Vec<_> = connection.leases.drain(..).filter_map(Lease::end).collect();
    service.clients.fetch_sub(1, Relaxed);
    for project in orphaned {
        let service = service.clone();
        let _ = tokio::task::spawn_blocking(move || service.lock(&project).map(drop)).await;
    }
}

impl Connection {
    async fn converse(&mut self) -> io::Result<()> {
        loop {
            let mut line = Vec::new();
            if (&mut self.stream).take(LARGEST_REQUEST).read_until(b'\n', &mut line).await? == 0 {
                return Ok(());
            }
            if line.len() as u64 == LARGEST_REQUEST {
                return self
                    .reply(Value::Null, Err(Refusal::Invalid("the request is larger than 16 MiB".into())))
                    .await;
            }
            let (id, outcome) = match serde_json::from_slice::<Request>(&line) {
                Ok(request) if request.jsonrpc == "2.0" => {
                    (request.id, self.call(request.method, request.params.unwrap_or_else(|| json!({}))).await)
                }
                Ok(request) => {
                    (Some(request.id.unwrap_or_default()), Err(Refusal::Invalid("jsonrpc must be \"2.0\"".into())))
                }
                Err(error) if error.is_data() => (Some(Value::Null), Err(Refusal::Invalid(error.to_string()))),
                Err(error) => (Some(Value::Null), Err(Refusal::Unparsable(error.to_string()))),
            };
            let replied = match id {
                Some(id) => self.reply(id, outcome).await,
                None => Ok(()),
            };
            if self.service.should_leave() {
                self.service.leave.notify_one();
            }
            replied?;
        }
    }

    /// Serves a request on a thread of its own, passing on what it reports. It runs to its end even if the client goes.
    async fn call(&mut self, method: String, params: Value) -> Result<Value, Refusal> {
        let (sender, mut notifications) = mpsc::channel(4);
        let (service, progress) = (self.service.clone(), Arc::new(Progress::default()));
        let mut call = Call { notifications: sender, progress: progress.clone(), lease: None };
        let worker = tokio::task::spawn_blocking(move || (dispatch(&service, &mut call, &method, params), call.lease));
        let mut ticks = interval_at(Instant::now() + SLOW, Duration::from_millis(100));
        ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
        loop {
            let notification = tokio::select! {
                next = notifications.recv() => match next {
                    Some(notification) => notification,
                    None => break,
                },
                _ = ticks.tick() => {
                    let (files, bytes, expected) = (progress.files.load(Relaxed), progress.bytes.load(Relaxed), progress.expected.load(Relaxed));
                    if files == 0 {
                        continue;
                    }
                    Notification::Progress { files, bytes, expected: (expected > 0).then_some(expected) }
                }
            };
            if self.send(json!(notification)).await.is_err() {
                break;
            }
        }
        drop(notifications);
        let Ok((outcome, lease)) = worker.await else {
            let error = ApiError::new(ErrorCode::Daemon, "the daemon hit a bug while serving this request");
            return Err(Refusal::Failed(error.hint(format!("see {}", self.service.layout.log().display()))));
        };
        self.leases.extend(lease);
        outcome
    }

    async fn reply(&mut self, id: Value, outcome: Result<Value, Refusal>) -> io::Result<()> {
        let mut message = json!({ "id": id });
        match outcome {
            Ok(result) => message["result"] = result,
            Err(refusal) => {
                let (code, error) = refusal.into_parts();
                message["error"] = json!({ "code": code, "message": error.message, "data": error });
            }
        }
        self.send(message).await
    }

    async fn send(&mut self, mut message: Value) -> io::Result<()> {
        message["jsonrpc"] = "2.0".into();
        let mut line = serde_json::to_vec(&message)?;
        line.push(b'\n');
        self.stream.write_all(&line).await
    }
}
