//! The documents about a turn's network: allowed hosts, questions about others, and ports.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::values::bytes::Bytes;
use crate::values::host::{Destination, HostRule};
use crate::values::ids::{ThreadName, TurnId};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct HostsDoc {
    /// All that the person has allowed this project's turns to reach.
    pub hosts: Vec<HostRule>,
    /// Those of `hosts` that every project may reach.
    pub everywhere: Vec<HostRule>,
}

/// A port that a turn listens on, and the port of the person's loopback that leads to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ForwardedPort {
    pub inside: u16,
    pub outside: u16,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PortDoc {
    pub turn: TurnId,
    pub thread: ThreadName,
    pub inside: u16,
    pub outside: u16,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PortsDoc {
    pub ports: Vec<PortDoc>,
}

/// A turn waits to hear whether it may reach `host`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct HostQuestion {
    pub turn: TurnId,
    pub thread: ThreadName,
    pub host: Destination,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct QuestionsDoc {
    pub questions: Vec<HostQuestion>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum HostAnswer {
    /// Yes, until the command that asks has ended.
    Once,
    Project,
    Everywhere,
    /// No, and the command that asks is not to ask again.
    No,
}

/// What the daemon tells a relay: the part of a client that connects a turn's private network to the outside.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RelayDoc {
    pub relay: u64,
    /// Grows whenever `hosts` may have changed.
    pub version: u64,
    pub hosts: Vec<HostRule>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RelayNews {
    Reached(Destination),
    Refused(Destination),
    /// Everything that the turn has a connection to now.
    Connected(Vec<Destination>),
    /// Every port that is forwarded now.
    Ports(Vec<ForwardedPort>),
}

/// The person's files that hold secrets. The turn's policy says whether they are hidden.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SecretPaths {
    pub credentials: Vec<Bytes>,
    /// The logins and conversations of agents other than the turn's own.
    pub agent_states: Vec<Bytes>,
}
