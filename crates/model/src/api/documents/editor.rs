//! The editor protocol. `docs/editors.md` says what an editor must do with each request.
//!
//! Nothing that can hold unsaved text shows it in its `Debug` form.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::records::operation::{Receipt, Route};
use crate::values::bytes::Bytes;
use crate::values::path::RelPath;

/// Text that may be unsaved.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Private<T>(pub T);

impl<T> fmt::Debug for Private<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("…")
    }
}

/// How a buffer's lines become a file's bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct TextFormat {
    pub bom: bool,
    pub crlf: bool,
    pub final_newline: bool,
}

/// Replaces the lines from `start` up to `end`, counted from 0 in the buffer as it was read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LineEdit {
    pub start: u32,
    pub end: u32,
    pub lines: Private<Vec<String>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct BufferEdit {
    pub path: RelPath,
    pub revision: String,
    /// The edits, in order. No two overlap or touch.
    pub edits: Vec<LineEdit>,
    pub format: TextFormat,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct EditorRequest {
    pub id: u64,
    /// The time, in milliseconds since 1970, from which the editor must not begin the task.
    pub expires: i64,
    #[serde(flatten)]
    pub task: EditorTask,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "task", rename_all = "snake_case")]
pub enum EditorTask {
    Read {
        path: RelPath,
    },
    /// Edit all of these buffers, or none.
    Edit {
        buffers: Vec<BufferEdit>,
    },
    /// Save a buffer that was clean before the last `edit`, unless it has changed since.
    Save {
        path: RelPath,
    },
    Describe {},
    /// These files were written on the disk. This task wants no answer, and does not expire.
    Reload {
        paths: Vec<RelPath>,
    },
    /// Says whether this editor now owns the project. This task wants no answer, and does not expire.
    Role {
        owner: bool,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "task", rename_all = "snake_case", deny_unknown_fields)]
pub enum EditorAnswer {
    /// `ready` is whether an `edit` could be made now.
    Read {
        buffer: Option<Buffer>,
        ready: bool,
    },
    /// How many of the buffers, from the first on, were edited.
    Edit {
        edited: usize,
    },
    Save {
        saved: bool,
    },
    Describe {
        active: Option<Focus>,
        #[serde(default)]
        buffers: Vec<BufferNote<Bytes>>,
    },
    /// The editor did nothing, and will send `editor.update` when it could do the task.
    Declined {},
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Buffer {
    /// A text that differs after any change to the buffer.
    pub revision: String,
    pub modified: bool,
    /// False if the buffer is read-only or is not in UTF-8, or if its file has changed since it was read.
    pub editable: bool,
    /// The buffer's lines, each with an LF after it. Null if they are over 2 MiB.
    pub lines: Option<Private<Bytes>>,
    pub format: TextFormat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WriteState {
    Saved,
    Unsaved,
    /// The buffer has no file yet.
    New,
    Unknown,
}

/// A buffer without its text.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BufferNote<P> {
    /// The buffer's file; null if the buffer has no name.
    pub path: Option<P>,
    pub state: WriteState,
    pub buffer: Option<u32>,
    /// Counts the buffer's changes.
    pub revision: Option<u64>,
    pub filetype: Option<String>,
}

/// Where the person's cursor is. Lines and byte columns count from 1.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Focus {
    /// The current buffer. If it is not among those listed, it is outside the project.
    pub buffer: u32,
    pub cursor: [u32; 2],
    /// The other end of the selection.
    pub anchor: Option<[u32; 2]>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Presence {
    #[default]
    Unbound,
    Connected,
    /// The editor is connected, and did not answer.
    Unresponsive,
    /// The editor owns the project, and has no connection. Nothing is published meanwhile.
    Lost,
}

/// What an agent may know of the editor: never text, nor anything derived from text.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct EditorDoc {
    /// Whether an editor is bound to the project. If not, nothing is known about unsaved text.
    pub bound: bool,
    pub presence: Presence,
    pub editor: Option<String>,
    /// The files that are known to have unsaved text.
    pub unsaved: Vec<RelPath>,
    pub active: Option<Focus>,
    /// Whether the current buffer is outside the project.
    pub outside_project: bool,
    pub buffers: Vec<BufferNote<RelPath>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct AttachmentDoc {
    pub project: Bytes,
    /// An id that is new with each connection.
    pub generation: String,
    pub owner: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct BufferOutcome {
    pub path: RelPath,
    pub outcome: BufferResult,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "Fate")]
pub enum BufferResult {
    /// The change is in the buffer, and the editor has saved the buffer.
    Saved,
    /// The change is only in the buffer.
    Unsaved,
    /// The change may or may not be in the buffer.
    Unconfirmed,
}

impl BufferOutcome {
    pub fn of(receipt: &Receipt) -> Option<Self> {
        let outcome = match receipt.route {
            Route::Disk => return None,
            Route::Editor if receipt.saved => BufferResult::Saved,
            Route::Editor => BufferResult::Unsaved,
            Route::Unconfirmed => BufferResult::Unconfirmed,
        };
        Some(Self { path: receipt.action.path.clone(), outcome })
    }
}
