//! What a process in a turn may ask of its run's endpoint: one line of JSON each way.
//!
//! Any process in the turn can call the endpoint, so the requests are few. None names a policy, a thread or a project,
//! and none accepts, rejects or takes back a turn.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;

use neuron_model::TurnId;
use neuron_model::api::{ApiError, ErrorCode};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Answer;

#[derive(Serialize, Deserialize)]
#[serde(tag = "request", rename_all = "snake_case", deny_unknown_fields)]
pub enum Request {
    /// A second prompt in the same `exchange` steers the answer that is under way.
    Start {
        prompt: String,
        conversation: Option<String>,
        exchange: Option<String>,
    },
    Stop {
        answer: Option<String>,
        /// How many subagents are still working in the background.
        #[serde(default)]
        subagents: usize,
    },
    Checkpoint {
        message: Option<String>,
    },
    Changes,
    Turns,
    Diff {
        turn: TurnId,
    },
    Check {
        command: Vec<String>,
    },
    Editor,
}

/// The reply to `Start` and `Stop`.
#[derive(Default, Serialize, Deserialize)]
pub struct HookReply {
    pub for_person: String,
    pub for_agent: String,
}

/// The reply to `Check`.
#[derive(Serialize, Deserialize)]
pub struct CheckReply {
    pub exit_code: u8,
    /// Whether the command changed tracked files. If it did, the check does not count.
    pub changed_files: bool,
    /// The end of what the command printed.
    pub output: String,
}

pub fn connect() -> Answer<UnixStream> {
    neuron_sandbox::connect_to_endpoint().map_err(|_| {
        ApiError::new(
            ErrorCode::Usage,
            "this works only inside `neuron-store shell`, or an agent that neuron-store runs",
        )
        .hint("start one with `neuron-store shell`")
    })
}

/// Sends one request on a connection to the endpoint, and reads the reply.
pub fn call_on<T: DeserializeOwned>(mut stream: &UnixStream, request: &Request) -> Answer<T> {
    let lost = |why: String| ApiError::new(ErrorCode::Daemon, format!("the run's endpoint gave no answer: {why}"));
    let line = format!("{}\n", serde_json::json!(request));
    let mut reply = Vec::new();
    // The reply is read even if the write fails, because it then says why.
    let _ = stream.write_all(line.as_bytes()).and(stream.read_to_end(&mut reply));
    serde_json::from_slice(&reply).map_err(|error| lost(error.to_string()))?
}

/// Connects to the endpoint and makes one request.
pub fn call<T: DeserializeOwned>(request: &Request) -> Answer<T> {
    call_on(&connect()?, request)
}
