//! The documents for notes: what clients keep for the person, such as unsaved edits.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::documents::editor::Private;
use crate::values::ids::BlobId;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct NoteDoc {
    pub text: Private<String>,
    /// The hash of `text`, for `notes.changes` and `notes.replace`.
    pub version: BlobId,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ReplacementDoc {
    /// False if the note was not the expected version. Nothing was written then.
    pub replaced: bool,
    /// The note as it is now; null if there is none.
    pub note: Option<NoteDoc>,
}
