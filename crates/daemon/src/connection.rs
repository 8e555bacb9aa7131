//! One client: JSON-RPC 2.0, a message per line, a request at a time, and events in between.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use neuron_engine::{ClientId, Context, Subscription};
use neuron_model::api::{Advice, ApiError, EditorRequest, ErrorCode, Notification};
use neuron_worktree::Progress;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};
use tokio::net::UnixStream;
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, MissedTickBehavior, interval_at};

use crate::dispatch::{Refusal, dispatch};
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

fn client_is_gone<E>(_: E) -> io::Error {
    io::ErrorKind::BrokenPipe.into()
}

struct Connection {
    client: ClientId,
    service: Arc<Service>,
    wire: Wire,
    subscription: Option<Subscription>,
    /// Changes whenever a project may have new events.
    changes: watch::Receiver<()>,
    /// Both ends of the channel for the engine's requests to the client, if that is an editor.
    editor_requests: (mpsc::UnboundedSender<EditorRequest>, mpsc::UnboundedReceiver<EditorRequest>),
    /// A turn cannot reach the socket, unless a setting or a helpful program has let it.
    is_inside_turn: bool,
    /// The client is gone or too slow, and a line to it may be half written.
    is_dropped: bool,
    /// Whether data has been sent for the request that is being served.
    sent_data: bool,
}

pub async fn serve(service: Arc<Service>, stream: UnixStream) {
    let Some(peer) = stream.peer_cred().ok().filter(|peer| peer.uid() == rustix::process::geteuid().as_raw()) else {
        return;
    };
    let is_inside_turn =
        peer.pid().is_some_and(|pid| neuron_sandbox::is_turn_root(Path::new(&format!("/proc/{pid}/root"))));
    service.client_came();
    let mut connection = Connection {
        client: service.engine.connect(),
        service: service.clone(),
        wire: Wire::new(service.clone(), stream),
        subscription: None,
        changes: service.host.changes(),
        editor_requests: mpsc::unbounded_channel(),
        is_inside_turn,
        is_dropped: false,
        sent_data: false,
    };
    if let Some(pid) = peer.pid() {
        service.host.note_process(connection.client, pid.unsigned_abs());
    }
    // Whatever error ends the conversation, the client is gone.
    let _ = connection.converse().await;
    let leftovers = service.engine.disconnect(connection.client);
    service.host.forget_process(connection.client);
    service.client_went();
    drop(connection);
    if !leftovers.is_empty() {
        let _ = tokio::task::spawn_blocking(move || service.engine.clean_up(leftovers)).await;
    }
}

impl Connection {
    async fn converse(&mut self) -> io::Result<()> {
        loop {
            let received = tokio::select! {
                received = self.wire.receive() => received?,
                Some(request) = self.editor_requests.1.recv() => {
                    self.notify(Notification::Editor(request)).await?;
                    continue;
                }
                _ = self.changes.changed(), if self.subscription.is_some() => {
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
            self.service.leave_if_asked();
            replied?;
            self.send_events().await?;
        }
    }

    /// Serves a request on a thread of its own, passing on what it reports. If the client goes or the daemon stops, long
    /// work is cancelled; an operation that has begun still runs to its end.
    async fn call(&mut self, method: String, params: Value) -> Result<Value, Refusal> {
        let (data, mut notifications) = mpsc::channel(4);
        let (service, progress) = (self.service.clone(), Arc::new(Progress::default()));
        let editor_requests = self.editor_requests.0.clone();
        let context = Context {
            client: self.client,
            progress: progress.clone(),
            data: Box::new(move |bytes| {
                data.blocking_send(Notification::Data { bytes: bytes.into() }).map_err(client_is_gone)
            }),
            editor: Arc::new(move |request| editor_requests.send(request).map_err(client_is_gone)),
        };
        self.service.note_activity();
        let worker = tokio::task::spawn_blocking(move || {
            let _request = tracing::debug_span!("request", method, client = context.client.0).entered();
            tracing::debug!("begins");
            let mut subscription = None;
            let outcome = dispatch(&service, &context, &method, params, &mut subscription);
            tracing::debug!(ok = outcome.is_ok(), "ends");
            // Dropping the context closes the channel for data, which tells the connection that the request has ended.
            (outcome, subscription)
        });
        let mut ticks = interval_at(Instant::now() + SLOW, Duration::from_millis(100));
        ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
        while !self.is_dropped {
            let _ = tokio::select! {
                next = notifications.recv() => match next {
                    Some(notification) => self.notify(notification).await,
                    None => break,
                },
                _ = self.changes.changed(), if self.subscription.is_some() => self.send_events().await,
                _ = ticks.tick() => self.report_or_cancel(&progress).await,
            };
        }
        if self.is_dropped {
            progress.cancellation.cancel();
        }
        drop(notifications);
        let served = worker.await;
        self.service.note_activity();
        let Ok((outcome, subscription)) = served else {
            let error = ApiError::new(ErrorCode::Daemon, "the daemon hit a bug while serving this request");
            return Err(Refusal::Failed(error.advise(Advice::ReadLog(self.service.layout().log().as_path().into()))));
        };
        self.subscription = subscription.or(self.subscription.take());
        outcome
    }

    /// Runs at intervals during a slow request.
    async fn report_or_cancel(&mut self, progress: &Progress) -> io::Result<()> {
        if self.wire.has_hung_up() || self.service.engine.is_stopping() {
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
            let events = subscription.take(&self.service.engine).inspect_err(|_| self.is_dropped = true)?;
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
                let (code, mut error) = refusal.into_parts();
                self.service.add_hint(&mut error);
                message["error"] = json!({ "code": code, "message": error.message, "data": error });
            }
        }
        // A reply may come just behind the last of the data.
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
