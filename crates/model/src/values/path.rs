//! Paths inside a project.

use std::fmt;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::values::bytes::Bytes;
use crate::values::ids::ParseError;

/// A path below a project's root, or the root itself when empty.
///
/// A `RelPath` has no NUL, no leading `/` and no empty, `.` or `..` component, so joining it to the root cannot leave
/// the project by name. Symlinks are a separate check, made when opening. Paths sort by their bytes, which puts every
/// directory before its contents.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Bytes")]
pub struct RelPath(Bytes);

impl RelPath {
    pub fn new(bytes: impl Into<Bytes>) -> Result<Self, ParseError> {
        let bytes = bytes.into();
        if bytes.is_empty() || bytes.split(|&b| b == b'/').all(Self::is_name) {
            Ok(Self(bytes))
        } else {
            Err(ParseError::new(&bytes.to_string(), "a path inside the project"))
        }
    }

    /// Whether `name` can be one component of a path.
    pub fn is_name(name: &[u8]) -> bool {
        !matches!(name, b"" | b"." | b"..") && !name.iter().any(|&b| b == 0 || b == b'/')
    }

    pub fn root() -> Self {
        Self::default()
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn as_path(&self) -> &Path {
        self.0.as_path()
    }

    /// Appends a name that came from a directory listing or a checked tree.
    pub fn join(&self, name: &[u8]) -> Self {
        debug_assert!(Self::is_name(name));
        if self.is_root() { Self(name.into()) } else { Self([&self.0, &b"/"[..], name].concat().into()) }
    }

    /// The last component; empty for the root.
    pub fn name(&self) -> &[u8] {
        self.0.rsplit(|&b| b == b'/').next().unwrap_or_default()
    }

    /// The directory that holds this path. The root is its own parent.
    pub fn parent(&self) -> Self {
        Self(self.0[..self.0.iter().rposition(|&b| b == b'/').unwrap_or(0)].into())
    }

    /// The directories above this path, nearest first, without the root.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(Some(self.parent()), |path| Some(path.parent())).take_while(|path| !path.is_root())
    }

    pub fn components(&self) -> impl Iterator<Item = &[u8]> {
        self.0.split(|&b| b == b'/').filter(|name| !name.is_empty())
    }

    /// What follows `ancestor` in this path, if this is `ancestor` or lies below it.
    pub fn below(&self, ancestor: &Self) -> Option<&[u8]> {
        let rest = self.0.strip_prefix(ancestor.as_bytes())?;
        if ancestor.is_root() || rest.is_empty() { Some(rest) } else { rest.strip_prefix(b"/") }
    }

    pub fn is_within(&self, ancestor: &Self) -> bool {
        self.below(ancestor).is_some()
    }
}

impl TryFrom<Bytes> for RelPath {
    type Error = ParseError;
    fn try_from(bytes: Bytes) -> Result<Self, ParseError> {
        Self::new(bytes)
    }
}

impl From<RelPath> for Bytes {
    fn from(path: RelPath) -> Self {
        path.0
    }
}

impl fmt::Display for RelPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_root() { f.pad(".") } else { self.0.fmt(f) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_path_can_leave_the_project() {
        for bad in ["/a", "a/", "a//b", "..", "a/../b", "./a", "a\0b"] {
            assert!(RelPath::new(bad).is_err(), "{bad:?}");
            assert!(serde_json::from_value::<RelPath>(bad.into()).is_err(), "{bad:?}");
        }
    }

    #[test]
    fn containment_goes_by_whole_components() {
        let path = RelPath::new("ab/c/d").unwrap();
        assert_eq!(path.below(&RelPath::new("ab").unwrap()), Some(&b"c/d"[..]));
        assert!(!path.is_within(&RelPath::new("a").unwrap()));
        assert!(path.is_within(&path) && path.is_within(&RelPath::root()));
        assert_eq!(path.ancestors().map(|p| p.to_string()).collect::<Vec<_>>(), ["ab/c", "ab"]);
    }
}
