//! Policies: named sets of answers to "what may a turn see, and what lands unasked".
//!
//! A policy is resolved once, when a turn begins, and is recorded with the turn. Code asks for a key, and never for a
//! policy's name. `docs/policies.md` describes the keys.

use std::str::FromStr;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::records::reason::ReasonCode;
use crate::values::host::HostRule;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "NamedPolicy")]
pub struct Policy {
    pub name: String,
    /// The review reasons that do not hold a turn.
    pub pass: Vec<ReasonCode>,
    /// Where `delete` passes, a turn that deletes more files than this is held.
    pub max_deletes: Option<u64>,
    /// The names of ignored directories that land with the manifests that govern them.
    pub dependencies: Vec<String>,
    /// Patterns of small ignored files that land as ordinary changes.
    pub include: Vec<String>,
    /// The command that must pass on the merged result before a turn lands.
    pub check: Option<Vec<String>>,
    /// Whether what a turn does to git's refs and index lands with it.
    pub commits: bool,
    /// Whether a lockfile that conflicts is made again by its package manager, in a turn that continues the held one.
    pub relock: bool,
    pub home: HomeAccess,
    pub tmp: TmpAccess,
    pub secrets: SecretAccess,
    /// The absolute paths of secrets that a turn sees all the same.
    pub show: Vec<String>,
    /// The variables that a turn gets although they look like keys. A name may end in `*`.
    pub keep_variables: Vec<String>,
    /// What a turn can neither read nor write. Each is an absolute path outside the project, or a pattern for the project.
    /// A pattern that starts with `./` matches only at the project's top.
    pub hide: Vec<String>,
    pub network: NetworkAccess,
    /// More hosts that a turn may reach without asking.
    pub hosts: Vec<HostRule>,
    /// Whether a turn may sign with the keys in the person's `ssh-agent`.
    pub ssh_agent: bool,
    pub interrupted: AfterInterruption,
    /// Whether a session asks on its terminal about a turn that is held.
    pub ask: bool,
    pub time_limit: Option<TimeLimit>,
    /// The most bytes of memory that the processes of a run may use together.
    pub memory_limit: Option<u64>,
    /// The most processes and threads that a run may have at once.
    pub process_limit: Option<u64>,
    pub workspace: WorkspaceChoice,
}

/// How a turn's files are kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum WorkspaceKind {
    /// A copy-on-write view that the daemon serves.
    #[default]
    Fuse,
    /// A real directory in the store.
    Copy,
}

/// Which kind of workspace a turn is to get.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum WorkspaceChoice {
    /// A FUSE view where one can be mounted, and otherwise a copy.
    #[default]
    Auto,
    Fuse,
    Copy,
}

/// What a turn can do in the person's home directory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum HomeAccess {
    ReadOnly,
    /// Writes succeed, and never land.
    Scratch,
}

/// What a turn finds in `/tmp`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum TmpAccess {
    Empty,
    /// The person's files. Writes succeed, and never land.
    Scratch,
}

/// Whether a turn sees well-known credentials, and variables that look like keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum SecretAccess {
    Visible,
    Hidden,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum NetworkAccess {
    /// The machine's own network.
    Open,
    /// A private network, with a proxy to the hosts that the person allows.
    Ask,
    None,
}

/// What the prompt after an interrupted one starts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum AfterInterruption {
    /// The project. The interrupted work is set aside as a draft.
    Draft,
    /// The interrupted work.
    Continue,
}

impl Default for Policy {
    fn default() -> Self {
        Self::strict()
    }
}

impl Policy {
    pub const STRICT: &str = "strict";
    pub const EVERYDAY: &str = "everyday";

    pub fn strict() -> Self {
        Self {
            name: Self::STRICT.into(),
            pass: Vec::new(),
            max_deletes: None,
            dependencies: Vec::new(),
            include: Vec::new(),
            check: None,
            commits: false,
            relock: false,
            home: HomeAccess::ReadOnly,
            tmp: TmpAccess::Empty,
            secrets: SecretAccess::Visible,
            show: Vec::new(),
            keep_variables: Vec::new(),
            hide: Vec::new(),
            network: NetworkAccess::Open,
            hosts: Vec::new(),
            ssh_agent: false,
            interrupted: AfterInterruption::Draft,
            ask: false,
            time_limit: None,
            memory_limit: None,
            process_limit: None,
            workspace: WorkspaceChoice::Auto,
        }
    }

    pub fn everyday() -> Self {
        use ReasonCode::*;
        Self {
            name: Self::EVERYDAY.into(),
            pass: vec![Delete, Rename, Mode, Symlink, Binary, Encoding, Large],
            max_deletes: Some(50),
            dependencies: ["node_modules", ".venv", "venv", "vendor"].map(Into::into).into(),
            include: [".env", ".env.*", "*.local", "*.local.*"].map(Into::into).into(),
            commits: true,
            relock: true,
            home: HomeAccess::Scratch,
            tmp: TmpAccess::Scratch,
            secrets: SecretAccess::Hidden,
            network: NetworkAccess::Ask,
            interrupted: AfterInterruption::Continue,
            ask: true,
            ..Self::strict()
        }
    }

    /// The command that runs a line for the shell. An empty line gives no command.
    pub fn shell_command(line: &str) -> Vec<String> {
        if line.trim().is_empty() { Vec::new() } else { ["sh", "-c", line].map(Into::into).into() }
    }

    pub fn passes(&self, code: ReasonCode) -> bool {
        self.pass.contains(&code)
    }
}

/// Which policy a client asks for, and the keys that its flags set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PolicyRequest {
    /// Null stands for the project's policy in the settings, else the top-level one, else `fallback`.
    pub name: Option<String>,
    /// The policy for when nothing names one. Null stands for `strict`.
    pub fallback: Option<String>,
    /// An empty command turns the check off.
    pub check: Option<Vec<String>>,
    pub time_limit: Option<TimeLimit>,
    pub memory_limit: Option<u64>,
    pub process_limit: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspace: Option<WorkspaceChoice>,
}

/// A length of time as the person wrote it, such as `90s` or `1h 30m`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct TimeLimit {
    text: String,
    duration: Duration,
}

impl TimeLimit {
    pub fn duration(&self) -> Duration {
        self.duration
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }
}

impl FromStr for TimeLimit {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let signed = text.parse::<jiff::SignedDuration>().ok();
        match signed.and_then(|signed| Duration::try_from(signed).ok()) {
            Some(duration) if !duration.is_zero() => Ok(Self { text: text.into(), duration }),
            _ => Err("a time limit is a length of time above zero, such as 90s, 10m or 2h"),
        }
    }
}

impl TryFrom<String> for TimeLimit {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<TimeLimit> for String {
    fn from(limit: TimeLimit) -> Self {
        limit.text
    }
}
