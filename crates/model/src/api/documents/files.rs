//! The documents for browsing a project's files.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::documents::plans::EntryType;
use crate::values::path::RelPath;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ListedFile {
    pub path: RelPath,
    /// The entry's type; null for what is ignored or unreadable.
    pub r#type: Option<EntryType>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FilesDoc {
    pub entries: Vec<ListedFile>,
    pub more: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FileMatch {
    pub path: RelPath,
    /// The number of the matching line; null when it is the path that matches.
    pub line: Option<usize>,
    /// Up to 200 bytes of the line.
    pub text: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct MatchesDoc {
    /// At most 100 paths, then at most 100 lines. Only text files of up to 2 MiB are searched.
    pub matches: Vec<FileMatch>,
    pub more: bool,
}
