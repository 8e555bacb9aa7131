//! How a profile describes the directories in which its agent keeps logins, settings and conversations.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use neuron_model::RelPath;
use serde::Deserialize;

/// A directory that the agent can really write, except for the files in it that would run outside the boundary later.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct State {
    pub path: Option<StatePath>,
    pub writable: Vec<Name>,
    pub read_only: Vec<Name>,
    pub never_made: Vec<Name>,
    pub hidden: Vec<Name>,
    /// Files that only the run sees, each below a directory that is listed in `read_only`.
    pub files: BTreeMap<RelPath, String>,
    /// Files that a run without mounts gets in the place of the person's. What it writes to them is discarded.
    #[serde(skip)]
    pub(crate) private_files: BTreeMap<RelPath, String>,
}

/// A path in a state directory. A closing slash says that it is a directory.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Name {
    pub path: RelPath,
    pub is_dir: bool,
}

impl TryFrom<String> for Name {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let path = RelPath::new(Path::new(text.trim_end_matches('/'))).ok().filter(|path| !path.is_root());
        let path = path.ok_or_else(|| format!("{text:?} is not a path inside the state directory"))?;
        Ok(Self { path, is_dir: text.ends_with('/') })
    }
}

/// `/…`, `~/…`, or `${VARIABLE:-either of those}…`.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct StatePath {
    variable: Option<String>,
    usual: PathBuf,
    rest: PathBuf,
}

impl TryFrom<String> for StatePath {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let moved = text.strip_prefix("${").and_then(|text| {
            let (variable, text) = text.split_once(":-")?;
            text.split_once('}').map(|(usual, rest)| (Some(variable.into()), usual, rest))
        });
        let (variable, usual, rest) = moved.unwrap_or((None, &text, ""));
        let (usual, rest) = (PathBuf::from(usual), rest.trim_start_matches('/').into());
        let is_anchored = usual.is_absolute() || usual.starts_with("~");
        is_anchored.then_some(Self { variable, usual, rest }).ok_or("a path must start with /, ~/ or ${VARIABLE:-~/")
    }
}

impl StatePath {
    pub fn resolve(&self, home: Option<&Path>) -> Option<PathBuf> {
        let moved = self.variable.as_ref().and_then(std::env::var_os).and_then(|path| std::path::absolute(path).ok());
        let usual = || self.usual.strip_prefix("~").map_or(Some(self.usual.clone()), |rest| Some(home?.join(rest)));
        Some(moved.or_else(usual)?.join(&self.rest).components().collect())
    }
}
