//! The directory from which a request is made.

use std::path::{Component, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::values::bytes::Bytes;

/// The caller's working directory, which decides the project.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Place {
    pub cwd: Bytes,
    /// The home directory, which is never taken for a project.
    pub home: Option<Bytes>,
}

impl Place {
    /// Makes a path that the person typed absolute, without looking at the filesystem.
    pub fn absolute(&self, typed: &Bytes) -> PathBuf {
        let mut path = PathBuf::new();
        for part in self.cwd.as_path().join(typed.as_path()).components() {
            if part == Component::ParentDir {
                path.pop();
            } else {
                path.push(part);
            }
        }
        path
    }
}
