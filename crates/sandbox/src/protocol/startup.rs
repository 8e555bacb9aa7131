//! How the process outside starts the first process of a turn, and where the command finds its endpoint.

/// The program must call [`init`](crate::init) with the remaining arguments when this is its first.
pub const INIT_ARGUMENT: &str = "--as-first-process";

/// Where the command finds its endpoint's socket. `/run` is the turn's own, so nothing outside and no other run can
/// reach it.
pub const ENDPOINT_PATH: &str = "/run/neuron-store/endpoint";

/// Where the command finds `ssh-agent`, if that is relayed.
pub const SSH_AGENT_PATH: &str = "/run/neuron-store/ssh-agent";

/// With this as its first argument, then a host and a port, the program must connect its standard streams to that host
/// through the turn's proxy.
pub const CONNECT_ARGUMENT: &str = "--as-proxy-command";

/// The program must call [`init_without_namespaces`](crate::init_without_namespaces) with the remaining arguments when this is
/// its first.
pub const SUPERVISOR_ARGUMENT: &str = "--as-supervisor";

/// One of these tells such a first process whether the turn has the machine's own network.
pub const ONLINE: &str = "online";
pub const OFFLINE: &str = "offline";

/// In a turn without mounts, this variable names the directory that takes the place of `/run/neuron-store`.
pub const RUN_VARIABLE: &str = "NEURON_STORE_RUN";

/// Where such a turn finds `ssh-agent`, below that directory.
pub const SSH_AGENT_NAME: &str = "runtime/ssh-agent";
