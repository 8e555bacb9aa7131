//! The documents that describe the daemon itself.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::values::bytes::Bytes;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct DaemonDoc {
    pub running: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pid: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub socket: Option<Bytes>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub build: Option<Build>,
    /// The git program that the daemon runs, if it finds one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub git: Option<Bytes>,
}

/// Identifies a binary. Builds sort by version, then by when they were made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Build {
    pub version: [u32; 3],
    pub modified: i64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Greeting {
    pub api_version: u32,
    pub build: Build,
    pub methods: Vec<String>,
}
