//! The documents for whoever supervises an agent: sessions, briefings, and looks at a turn that is still running.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ApiError, TurnDoc};
use crate::{Change, TreeId};

/// How the present stretch of a session ends.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Parting")]
pub struct TurnEnding {
    /// Otherwise its changes are a draft.
    pub succeeded: bool,
    /// Log it as a turn even if it changed nothing.
    pub keep: bool,
    /// Replaces its message.
    pub message: Option<String>,
    pub exit_code: Option<i32>,
}

/// What follows.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub enum Sequel {
    /// A turn on a fresh base, on top of the thread's held turn if it has one.
    Turn { message: String },
    /// No turn. The view shows what a turn would start from, and what is written there becomes one when it ends.
    Interlude {},
    /// The session is over, and its processes are gone.
    Close {},
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct StepDoc {
    pub ended: Option<TurnDoc>,
    pub begun: Option<TurnDoc>,
    /// Why what was to follow could not. Instead of a turn, the session has an interlude if it can.
    pub refusal: Option<ApiError>,
}

/// What an agent should be told before its prompt. All of it comes from prompts and saved files.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct BriefingDoc {
    /// The agent's conversation that ends where the thread's branch does.
    pub resume: Option<String>,
    /// For an agent that goes on with its conversation: what has become of earlier turns since it last heard.
    pub news: String,
    /// For one that starts afresh: the branch's turns.
    pub recap: String,
}

/// A running turn's files at one moment.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Glimpse {
    pub manifest: TreeId,
    /// Differs after any write to those files, even one that is taken back.
    pub mark: i64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PeekDoc {
    pub glimpse: Glimpse,
    pub changes: Vec<Change>,
    /// Cut at 64 KiB.
    pub patch: String,
}
