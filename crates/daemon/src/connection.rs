//! One client: JSON-RPC 2.0, a message per line, a request at a time, and events in between.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use neuron_model::api::{ApiError, EditorRequest, ErrorCode, Notification};
use neuron_worktree::Progress;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};
use tokio::net::UnixStream;
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, MissedTickBehavior, interval_at};

use crate::dispatch::{Call, Refusal, dispatch};
use crate::editor::Outbox;
use crate::events::Subscription;
use crate::lease::{ConnectionId, Lease};
use crate::service::Service;
use crate::wire::{Received, Wire};

/// A snapshot that takes less needs no progress bar.
const SLOW: Duration = Duration::from_millis(500);

#[derive(Deserialize)]
struct Request {
    jsonrpc: String,
    /// `None` only in a notification. An id that is null is still answered.
    #[serde(default, deserialize_with = "present")]
    id: Option<Value>,
    method: String,
    params: Option<Value>,
}

fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

struct Connection {
    id: ConnectionId,
    service: Arc<Service>,
    wire: Wire,
    leases: Vec<Lease>,
    subscription: Option<Subscription>,
    bell: watch::Receiver<()>,
    /// Requests for the client, if it is an editor.
    outbox: (Outbox, mpsc::UnboundedReceiver<EditorRequest>),
    /// A turn cannot reach the socket, unless a setting or a helpful program has let it.
    is_inside_turn: bool,
    /// The client is gone or too slow, and a line to it may be half written.
    is_dropped: bool,
    sent_data: bool,
}

pub async fn serve(service: Arc<Service>, stream: UnixStream) {
    let Some(peer) = stream.peer_cred().ok().filter(|peer| peer.uid() == rustix::process::geteuid().as_raw()) else {
        return;
    };
    let is_inside_turn =
        peer.pid().is_some_and(|pid| neuron_sandbox::is_turn_root(Path::new(&format!("/proc/{pid}/root"))));
    service.clients.fetch_add(1, Relaxed);
    let mut connection = Connection {
        id: service.serial.fetch_add(1, Relaxed),
        service: service.clone(),
        wire: Wire::new(service.clone(), stream),
        leases: Vec::new(),
        subscription: None,
        bell: service.bell.listen(),
        outbox: mpsc::unbounded_channel(),
        is_inside_turn,
        is_dropped: false,
        sent_data: false,
    };
    // However it ends, the client is gone.
    let _ = connection.converse().await;
    let Connection { id, mut leases, wire, .. } = connection;
    leases.retain(|lease| lease.end(&service, id));
    service.clients.fetch_sub(1, Relaxed);
    drop(wire);
    if !leases.is_empty() {
        let _ =
            tokio::task::spawn_blocking(move || leases.into_iter().for_each(|lease| lease.clear_away(&service))).await;
    }
}

impl Connection {
    async fn converse(&mut self) -> io::Result<()> {
        loop {
            let received = tokio::select! {
                received = self.wire.receive() => received?,
                Some(request) = self.outbox.1.recv() => {
                    self.notify(Notification::Editor(request)).await?;
                    continue;
                }
                _ = self.bell.changed(), if self.subscription.is_some() => {
                    self.send_events().await?;
                    continue;
                }
            };
            let line = match received {
                Received::Line(line) if line.trim_ascii().is_empty() => continue,
                Received::Line(line) => line,
                Received::TooLarge => {
                    return self
                        .reply(Value::Null, Err(Refusal::Invalid("the request is larger than 16 MiB".into())))
                        .await;
                }
                Received::End => return Ok(()),
            };
            let (id, outcome) = match serde_json::from_slice::<Request>(&line) {
                Ok(request) if self.is_inside_turn => {
                    let error = ApiError::new(ErrorCode::InsideTurn, "the caller is inside a turn");
                    return self.reply(request.id.unwrap_or_default(), Err(Refusal::Failed(error))).await;
                }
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
            self.send_events().await?;
        }
    }

    /// Serves a request on a thread of its own, passing on what it reports. If the client goes or the daemon stops, long
    /// work is cancelled; an operation that has begun still runs to its end.
    async fn call(&mut self, method: String, params: Value) -> Result<Value, Refusal> {
        let (sender, mut notifications) = mpsc::channel(4);
        let (service, progress) = (self.service.clone(), Arc::new(Progress::default()));
        let mut call = Call {
            notifications: sender,
            progress: progress.clone(),
            connection: self.id,
            outbox: self.outbox.0.clone(),
            working_in: self.leases.iter().filter_map(Lease::working_in).collect(),
            lease: None,
            subscription: None,
        };
        self.service.activity.send_replace(());
        let worker = tokio::task::spawn_blocking(move || {
            let outcome = dispatch(&service, &mut call, &method, params);
            (outcome, call.lease, call.subscription)
        });
        let mut ticks = interval_at(Instant::now() + SLOW, Duration::from_millis(100));
        ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
        while !self.is_dropped {
            let _ = tokio::select! {
                next = notifications.recv() => match next {
                    Some(notification) => self.notify(notification).await,
                    None => break,
                },
                _ = self.bell.changed(), if self.subscription.is_some() => self.send_events().await,
                _ = ticks.tick() => self.report_or_cancel(&progress).await,
            };
        }
        if self.is_dropped {
            progress.cancellation.cancel();
        }
        drop(notifications);
        let served = worker.await;
        self.service.activity.send_replace(());
        let Ok((outcome, lease, subscription)) = served else {
            let error = ApiError::new(ErrorCode::Daemon, "the daemon hit a bug while serving this request");
            return Err(Refusal::Failed(error.hint(format!("see {}", self.service.layout.log().display()))));
        };
        self.leases.retain(|lease| lease.is_live(self.id));
        self.leases.extend(lease);
        self.subscription = subscription.or(self.subscription.take());
        outcome
    }

    /// Runs at intervals during a slow request.
    async fn report_or_cancel(&mut self, progress: &Progress) -> io::Result<()> {
        if self.wire.has_hung_up() || self.service.stopping.load(Relaxed) {
            progress.cancellation.cancel();
        }
        let [files, bytes, expected] =
            [&progress.files, &progress.bytes, &progress.expected].map(|count| count.load(Relaxed));
        if files == 0 {
            return Ok(());
        }
        self.notify(Notification::Progress { files, bytes, expected: (expected > 0).then_some(expected) }).await
    }

    async fn send_events(&mut self) -> io::Result<()> {
        while let Some(subscription) = &mut self.subscription {
            let events = subscription.take(&self.service).inspect_err(|_| self.is_dropped = true)?;
            if events.is_empty() {
                break;
            }
            for event in events {
                self.notify(Notification::Event(event)).await?;
            }
        }
        Ok(())
    }

    async fn notify(&mut self, notification: Notification) -> io::Result<()> {
        let is_data = matches!(notification, Notification::Data { .. });
        self.sent_data |= is_data;
        self.send(json!(notification), is_data).await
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
        // It may come just behind the last of the data.
        let follows_data = std::mem::take(&mut self.sent_data);
        self.send(message, follows_data).await
    }

    async fn send(&mut self, message: Value, is_for_pager: bool) -> io::Result<()> {
        if self.is_dropped {
            return Err(io::ErrorKind::BrokenPipe.into());
        }
        self.wire.send(message, is_for_pager).await.inspect_err(|_| self.is_dropped = true)
    }
}
