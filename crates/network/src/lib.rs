//! The relay: the only way into and out of a turn's private network.
//!
//! The relay runs outside the sandbox, on sockets that the turn's first process has made inside. It is an HTTP and SOCKS5
//! proxy to allowed hosts, makes allowed services of the person's appear on the turn's loopback, and makes the turn's ports
//! appear on the person's. It also relays `ssh-agent`.

mod configured;
mod gate;
mod parent;
mod permissions;
mod ports;
mod proxy;
mod pump;
mod relay;
mod ssh_agent;

pub use configured::{Registries, base_urls, destination_of_remote, urls_after};
pub use gate::Question;
pub use permissions::Permissions;
pub use proxy::{connect_standard_streams, proxy_variables};
pub use relay::{HostsChange, PrivateNetwork, Relay};
