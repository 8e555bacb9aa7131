//! Hosts on the network, and the rules that allow them.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::str::FromStr;

use ipnet::IpNet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const LOCALHOST: &str = "localhost";
const LONGEST_NAME: usize = 253;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Host {
    /// A name in lower case, with only letters, digits, dots, hyphens and underscores.
    Name(String),
    Address(IpAddr),
}

impl Host {
    /// Whether this is one of the three spellings of this machine that mean the same in a rule.
    pub fn is_localhost(&self) -> bool {
        match self {
            Self::Name(name) => name == LOCALHOST,
            Self::Address(address) => *address == Ipv4Addr::LOCALHOST || *address == Ipv6Addr::LOCALHOST,
        }
    }
}

impl From<IpAddr> for Host {
    fn from(address: IpAddr) -> Self {
        Self::Address(address.to_canonical())
    }
}

impl FromStr for Host {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let bare = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
        if let Ok(address) = bare.parse::<IpAddr>() {
            return Ok(address.into());
        }
        let name = text.strip_suffix('.').unwrap_or(text);
        let is_label = |label: &str| {
            !label.is_empty()
                && !label.starts_with('-')
                && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        };
        if name.len() <= LONGEST_NAME && name.split('.').all(is_label) {
            Ok(Self::Name(name.to_ascii_lowercase()))
        } else {
            Err("a host is a name in ASCII or an address, without a scheme or a path, such as example.com")
        }
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => f.write_str(name),
            Self::Address(IpAddr::V4(address)) => write!(f, "{address}"),
            Self::Address(IpAddr::V6(address)) => write!(f, "[{address}]"),
        }
    }
}

/// A host and a port, as `host:port`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct Destination {
    pub host: Host,
    pub port: u16,
}

/// Splits `:PORT` off. A bare IPv6 address or range has no port.
fn split_port(text: &str) -> Result<(&str, Option<u16>), &'static str> {
    match text.rsplit_once(':').filter(|(host, _)| !host.contains(':') || host.ends_with(']')) {
        None => Ok((text, None)),
        Some((_, rest)) if rest.starts_with("//") => {
            Err("give the host without a scheme or a path, such as example.com")
        }
        Some((host, port)) => match port.parse() {
            Ok(port @ 1..) => Ok((host, Some(port))),
            _ => Err("a port is a number from 1 to 65535"),
        },
    }
}

impl FromStr for Destination {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (host, port) = split_port(text)?;
        Ok(Self { host: host.parse()?, port: port.ok_or("give a port too, as in example.com:443")? })
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

/// `HOST`, `*.DOMAIN`, `*` or a range of addresses such as `10.0.0.0/8`, each perhaps with `:PORT`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct HostRule {
    hosts: Hosts,
    port: Option<u16>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Hosts {
    One(Host),
    /// The names that end in this text, which is empty or starts with a dot.
    Ending(String),
    Range(IpNet),
}

impl HostRule {
    /// A rule for names never matches an address, or `localhost`.
    pub fn matches(&self, Destination { host, port }: &Destination) -> bool {
        let is_among_hosts = match (&self.hosts, host) {
            (Hosts::One(own), _) => own == host || (own.is_localhost() && host.is_localhost()),
            (Hosts::Ending(ending), Host::Name(name)) => name.ends_with(ending) && !host.is_localhost(),
            (Hosts::Range(range), Host::Address(address)) => range.contains(address),
            _ => false,
        };
        is_among_hosts && self.port.is_none_or(|own| own == *port)
    }

    /// The port, if the rule is for a service on this machine.
    pub fn local_port(&self) -> Option<u16> {
        self.port.filter(|_| matches!(&self.hosts, Hosts::One(host) if host.is_localhost()))
    }
}

impl From<Destination> for HostRule {
    fn from(Destination { host, port }: Destination) -> Self {
        let host = if host.is_localhost() { Host::Name(LOCALHOST.into()) } else { host };
        Self { hosts: Hosts::One(host), port: Some(port) }
    }
}

impl FromStr for HostRule {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (hosts, port) = split_port(text)?;
        let hosts = if hosts == "*" {
            Hosts::Ending(String::new())
        } else if let Some(domain) = hosts.strip_prefix("*.") {
            Hosts::Ending(format!(".{}", domain.parse::<Host>()?))
        } else if let Ok(range) = hosts.parse::<IpNet>() {
            Hosts::Range(range.trunc())
        } else {
            match (hosts.parse::<Host>()?, port) {
                (host, Some(port)) => return Ok(Destination { host, port }.into()),
                (host, None) if host.is_localhost() => return Err("give the service's port too, as in localhost:5432"),
                (host, None) => Hosts::One(host),
            }
        };
        Ok(Self { hosts, port })
    }
}

impl fmt::Display for HostRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.hosts {
            Hosts::One(host) => write!(f, "{host}"),
            Hosts::Ending(ending) => write!(f, "*{ending}"),
            Hosts::Range(range) => write!(f, "{range}"),
        }?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

macro_rules! as_text {
    ($($type:ty),*) => {$(
        impl TryFrom<String> for $type {
            type Error = &'static str;

            fn try_from(text: String) -> Result<Self, Self::Error> {
                text.parse()
            }
        }

        impl From<$type> for String {
            fn from(value: $type) -> Self {
                value.to_string()
            }
        }
    )*};
}

as_text!(Destination, HostRule);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_matches_only_what_it_names() {
        for (rule, destination, expected) in [
            ("Example.COM.", "example.com:443", true),
            ("example.com", "www.example.com:443", false),
            ("example.com:443", "example.com:22", false),
            ("*.example.com", "a.b.example.com:80", true),
            ("*.example.com", "badexample.com:80", false),
            ("*", "example.com:80", true),
            ("*", "localhost:80", false),
            ("*", "10.0.0.1:80", false),
            ("127.0.0.1:5432", "[::1]:5432", true),
            ("localhost:5432", "127.0.0.2:5432", false),
            ("10.1.2.3/8:22", "[::ffff:10.9.9.9]:22", true),
            ("fd00::/8", "[fd12::1]:1", true),
        ] {
            let parsed: HostRule = rule.parse().unwrap();
            assert_eq!(parsed.matches(&destination.parse().unwrap()), expected, "{rule}, {destination}");
            assert_eq!(parsed.to_string().parse(), Ok(parsed));
        }
    }

    #[test]
    fn what_is_no_host_is_refused() {
        for text in
            ["", "localhost", "a:0", "a:65536", "https://a", "a/b", "a b", "a..b", "-a", "\x1b[2J", "é.fr", "*a"]
        {
            assert!(text.parse::<HostRule>().is_err(), "{text:?}");
        }
    }
}
