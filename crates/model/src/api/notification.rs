//! The messages that the daemon sends without being asked.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::documents::editor::EditorRequest;
use crate::api::documents::events::EventDoc;
use crate::values::bytes::Bytes;

/// What the daemon sends unasked. `progress` and `data` come only while a request is being served.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "method", content = "params", rename_all = "snake_case")]
pub enum Notification {
    /// A slow snapshot has got this far. `expected` is the number of files last time.
    Progress {
        files: u64,
        bytes: u64,
        expected: Option<u64>,
    },
    Data {
        bytes: Bytes,
    },
    /// Sent at any time after `events.subscribe`.
    Event(EventDoc),
    /// Sent at any time after `editor.attach`.
    Editor(EditorRequest),
}
