//! The documents for whoever supervises an agent: sessions, briefings, and looks at a turn that is still running.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::documents::turns::TurnDoc;
use crate::api::error::ApiError;
use crate::records::turn::Change;
use crate::values::ids::TreeId;

/// How a session's current turn or interlude ends.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Parting")]
pub struct TurnEnding {
    /// Whether the agent finished its work. If not, the turn becomes a draft.
    pub succeeded: bool,
    /// Whether to log a turn even if nothing changed.
    pub keep: bool,
    /// A new message for the turn.
    pub message: Option<String>,
    pub exit_code: Option<i32>,
}

/// What follows in a session when a turn or interlude has ended.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
#[schemars(rename = "Sequel")]
pub enum NextInSession {
    /// A turn on a fresh base, on top of the thread's held turn if it has one.
    Turn { message: String },
    /// No turn. The view shows what a turn would start from, and what is written there becomes one when it ends.
    Interlude {},
    /// Nothing yet. The view takes no writes, and the session's processes stay stopped until the next step. Meanwhile the
    /// session's connection may run a check.
    Pause {},
    /// The session is over, and its processes are gone.
    Close {},
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct StepDoc {
    pub ended: Option<TurnDoc>,
    pub begun: Option<TurnDoc>,
    /// Why the next turn or interlude could not begin. In place of a turn, the session has an interlude if it can.
    pub refusal: Option<ApiError>,
}

/// What an agent should be told before its prompt. All of it comes from prompts and saved files.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct BriefingDoc {
    /// The agent's conversation that ends where the thread's branch does.
    pub resume: Option<String>,
    /// For an agent that goes on with its conversation: what has become of earlier turns since it last heard.
    pub news: String,
    /// For an agent that starts a new conversation: a summary of the branch's turns.
    pub recap: String,
}

/// A running turn's files at one moment.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Glimpse")]
pub struct ViewVersion {
    pub manifest: TreeId,
    /// A number that differs after any write to the turn's files, even one that is taken back.
    pub mark: i64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PeekDoc {
    pub glimpse: ViewVersion,
    pub changes: Vec<Change>,
    /// The changes as a patch, cut at 64 KiB.
    pub patch: String,
}
