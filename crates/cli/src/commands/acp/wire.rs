//! JSON-RPC messages, one to a line. Their contents stay plain JSON, so that whatever is not understood here is passed on.

use std::io::{BufRead, BufReader, Read, Write, stdout};
use std::sync::mpsc;
use std::thread;

use serde_json::{Map, Value, json};

use crate::render;

/// A prompt can hold pictures, and an update whole files.
const LONGEST_LINE: u64 = 256 << 20;
/// How many messages may wait to be handled before their senders have to wait too.
pub const BACKLOG: usize = 64;

pub const UNREADABLE: i64 = -32700;
pub const NO_SUCH_METHOD: i64 = -32601;
pub const BAD_PARAMETERS: i64 = -32602;
pub const FAILED: i64 = -32603;

/// A response's result, or its error.
pub type Outcome = Result<Value, Value>;

/// `params` is always an object.
pub enum Message {
    Request { id: Value, method: String, params: Value },
    Notification { method: String, params: Value },
    Response { id: Value, outcome: Outcome },
}

pub fn error(code: i64, message: impl ToString) -> Value {
    json!({ "code": code, "message": message.to_string() })
}

/// The fields of `value`, which is made an empty object first if it is anything else.
pub fn fields(value: &mut Value) -> &mut Map<String, Value> {
    match value {
        Value::Object(fields) => fields,
        other => {
            *other = json!({});
            fields(other)
        }
    }
}

/// The value at `path` below `value`. The objects on the way to it are made if need be.
pub fn field<'a>(value: &'a mut Value, path: &[&str]) -> &'a mut Value {
    path.iter().fold(value, |value, name| fields(value).entry(*name).or_insert(Value::Null))
}

impl Message {
    pub fn request(id: impl Into<Value>, method: &str, params: Value) -> Self {
        Self::Request { id: id.into(), method: method.into(), params }
    }

    pub fn notification(method: &str, params: Value) -> Self {
        Self::Notification { method: method.into(), params }
    }

    pub fn refusal(id: Value, code: i64, message: impl ToString) -> Self {
        Self::Response { id, outcome: Err(error(code, message)) }
    }

    fn parse(line: &[u8]) -> Option<Self> {
        let mut all: Map<String, Value> = serde_json::from_slice(line).ok()?;
        let params = all.remove("params").filter(|params| !params.is_null()).unwrap_or(json!({}));
        Some(match (all.remove("id"), all.remove("method")) {
            _ if !params.is_object() => return None,
            (Some(id), Some(Value::String(method))) => Self::Request { id, method, params },
            (None, Some(Value::String(method))) => Self::Notification { method, params },
            (Some(id), None) => match all.remove("error").filter(|error| !error.is_null()) {
                Some(error) => Self::Response { id, outcome: Err(error) },
                None => Self::Response { id, outcome: Ok(all.remove("result")?) },
            },
            _ => return None,
        })
    }

    fn write_to(self, mut output: impl Write) -> std::io::Result<()> {
        let message = match self {
            Self::Request { id, method, params } => {
                json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params })
            }
            Self::Notification { method, params } => json!({ "jsonrpc": "2.0", "method": method, "params": params }),
            Self::Response { id, outcome: Ok(result) } => json!({ "jsonrpc": "2.0", "id": id, "result": result }),
            Self::Response { id, outcome: Err(error) } => json!({ "jsonrpc": "2.0", "id": id, "error": error }),
        };
        output.write_all(format!("{message}\n").as_bytes())?;
        output.flush()
    }

    /// A failure is ignored, because a reader that has gone also closes standard input.
    pub fn print(self) {
        let _ = self.write_to(stdout().lock());
    }
}

/// Each line of `input` that is not blank, as `None` if it is no message.
pub fn lines(input: impl Read) -> impl Iterator<Item = Option<Message>> {
    let mut input = BufReader::new(input);
    let each = std::iter::from_fn(move || {
        let mut line = Vec::new();
        let length =
            input.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line).ok().filter(|&length| length > 0)?;
        if length as u64 == LONGEST_LINE && !line.ends_with(b"\n") {
            input.skip_until(b'\n').ok()?;
        }
        Some(line)
    });
    each.filter(|line| !line.trim_ascii().is_empty()).map(|line| Message::parse(&line))
}

/// The messages of an agent. Some agents also print other lines, which are left out.
pub fn messages_of_agent(input: impl Read) -> impl Iterator<Item = Message> {
    let note = |line: &Option<Message>| {
        if line.is_none() {
            render::to_stderr("neuron-store: a line from the agent is no JSON-RPC message, and is left out\n");
        }
    };
    lines(input).inspect(note).flatten()
}

/// Passes `events` on from a thread of its own, which nothing waits for.
pub fn forward<T: Send + 'static>(events: impl Iterator<Item = T> + Send + 'static, to: &mpsc::SyncSender<T>) {
    let to = to.clone();
    thread::spawn(move || events.map(|event| to.send(event)).all(|sent| sent.is_ok()));
}

/// Writes messages on a thread of its own, so that a process which is not reading holds up no other.
pub struct Outbox(mpsc::Sender<Message>);

impl Outbox {
    /// `output` is dropped after the outbox, once every message is written.
    pub fn new(mut output: impl Write + Send + 'static) -> Self {
        let (sender, messages) = mpsc::channel::<Message>();
        thread::spawn(move || messages.into_iter().try_for_each(|message| message.write_to(&mut output)));
        Self(sender)
    }

    /// A failure is ignored, because the reader of that process's output reports its end.
    pub fn send(&self, message: Message) {
        let _ = self.0.send(message);
    }
}
