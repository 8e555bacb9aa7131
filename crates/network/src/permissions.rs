//! Decides where a turn may connect. Nothing here does any I/O.

use std::collections::BTreeSet;
use std::fmt;
use std::net::{IpAddr, Ipv4Addr};
use std::sync::LazyLock;

use ipnet::IpNet;
use neuron_model::{Destination, Host, HostRule};

/// How far an address reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Public,
    /// The person's own networks, and addresses that are no host's.
    Private,
    /// This machine and its link, where cloud machines hand out credentials.
    Local,
}

const LOCAL: &str = "0.0.0.0/8 127.0.0.0/8 169.254.0.0/16 ::/96 fe80::/10 100.100.100.200/32 fd00:ec2::/32";
const PRIVATE: &str = "10.0.0.0/8 100.64.0.0/10 172.16.0.0/12 192.0.0.0/24 192.168.0.0/16 224.0.0.0/3 \
    64:ff9b:1::/48 2001::/32 fc00::/7 fec0::/10 ff00::/8";

/// The IPv4 address that an IPv6 address is translated to, by NAT64 or 6to4.
fn translated(address: IpAddr) -> IpAddr {
    let IpAddr::V6(v6) = address.to_canonical() else { return address.to_canonical() };
    match v6.segments() {
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)).into()
        }
        _ => address,
    }
}

pub fn scope(address: IpAddr) -> Scope {
    static RANGES: LazyLock<Vec<(IpNet, Scope)>> = LazyLock::new(|| {
        let ranges = |(list, scope): (&'static str, Scope)| {
            list.split(' ').map(move |range| (range.parse().expect("the ranges above are valid"), scope))
        };
        [(LOCAL, Scope::Local), (PRIVATE, Scope::Private)].into_iter().flat_map(ranges).collect()
    });
    let address = translated(address);
    RANGES.iter().find(|(range, _)| range.contains(&address)).map_or(Scope::Public, |&(_, scope)| scope)
}

/// Why a turn may not reach a destination. The text is for the agent, and says what the person can do.
#[derive(Clone, Debug, PartialEq)]
pub struct Refusal {
    pub destination: Destination,
    /// The address that the name led to, if that is the cause.
    pub address: Option<IpAddr>,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { destination, address } = self;
        let needed = match address {
            Some(address) => {
                write!(f, "neuron-store refuses {destination}, which is at the private address {address}. ")?;
                Destination { host: (*address).into(), port: destination.port }
            }
            None => {
                write!(f, "neuron-store refuses {destination}, which the person has not allowed. ")?;
                destination.clone()
            }
        };
        write!(f, "They can allow it with: neuron-store allow {}", HostRule::from(needed))
    }
}

#[derive(Clone, Default)]
pub struct Permissions {
    /// What the person has allowed for the project, or for all. This may change while a turn runs.
    pub allowed: Vec<HostRule>,
    /// What the policy, the agent's profile and the person's answers allow for this run.
    pub for_run: Vec<HostRule>,
    /// What the person's own tools are set up to use. Unlike other names, these may lead to private addresses.
    pub configured: BTreeSet<Destination>,
    /// What is refused without a question, unless something above allows it.
    pub never_asked: Vec<HostRule>,
}

impl Permissions {
    /// Whether the destination is allowed as the turn named it. A name must pass [`Self::usable`] too.
    pub fn allows(&self, destination: &Destination) -> bool {
        self.allowed.iter().chain(&self.for_run).any(|rule| rule.matches(destination))
            || self.configured.iter().any(|own| HostRule::from(own.clone()).matches(destination))
    }

    /// Whether a question about the destination is in order. A private address is allowed only on the person's own initiative.
    pub fn may_ask_about(&self, destination: &Destination) -> bool {
        let is_public = match &destination.host {
            Host::Address(address) => scope(*address) == Scope::Public,
            name => !name.is_localhost(),
        };
        is_public && !self.never_asked.iter().any(|rule| rule.matches(destination))
    }

    /// Those of the `addresses` of an allowed destination that may be dialled.
    pub fn usable(&self, destination: &Destination, addresses: &[IpAddr]) -> Result<Vec<IpAddr>, Refusal> {
        let is_usable = |address: &&IpAddr| match scope(**address) {
            Scope::Public => true,
            Scope::Private if self.configured.contains(destination) => true,
            _ => self.allows(&Destination { host: (**address).into(), port: destination.port }),
        };
        let usable: Vec<_> = addresses.iter().filter(is_usable).copied().collect();
        match addresses.first() {
            Some(&address) if usable.is_empty() => {
                Err(Refusal { destination: destination.clone(), address: Some(address) })
            }
            _ => Ok(usable),
        }
    }

    /// The ports of the person's services that are to appear on the turn's loopback.
    pub fn services(&self) -> BTreeSet<u16> {
        let configured = self.configured.iter().filter(|own| own.host.is_localhost()).map(|own| own.port);
        self.allowed.iter().chain(&self.for_run).filter_map(HostRule::local_port).chain(configured).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_private_address_is_known() {
        for (expected, addresses) in [
            (Scope::Local, "127.0.0.1 127.9.9.9 0.0.0.0 169.254.1.1 :: ::1 ::127.0.0.1 ::ffff:127.0.0.1 fe80::1"),
            (Scope::Local, "64:ff9b::7f00:1 2002:7f00:1:: 64:ff9b::a9fe:101"),
            (Scope::Private, "10.0.0.1 172.16.0.1 172.31.255.255 192.168.1.1 100.64.0.1 224.0.0.1 255.255.255.255"),
            (Scope::Private, "fd00::1 ff02::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:c0a8:101::"),
            (Scope::Public, "192.0.2.1 172.32.0.1 100.128.0.1 198.18.0.1 2001:db8::1 64:ff9b::c000:201"),
        ] {
            for address in addresses.split(' ') {
                assert_eq!(scope(address.parse().unwrap()), expected, "{address}");
            }
        }
    }

    #[test]
    fn a_name_leads_only_to_addresses_that_are_public_or_allowed_as_such() {
        let permissions = Permissions {
            allowed: ["*", "localhost:5432", "10.1.0.0/16"].map(|rule| rule.parse().unwrap()).into(),
            configured: ["mirror.test:443".parse().unwrap()].into(),
            ..Permissions::default()
        };
        for (destination, addresses, expected) in [
            ("a.test:443", "127.0.0.1 192.0.2.1 10.0.0.1", "192.0.2.1"),
            ("a.test:443", "127.0.0.1", ""),
            ("a.test:5432", "::1 127.0.0.2", "::1"),
            ("a.test:443", "10.1.2.3", "10.1.2.3"),
            ("mirror.test:443", "10.0.0.1 127.0.0.1 169.254.1.1", "10.0.0.1"),
            ("mirror.test:22", "10.0.0.1", ""),
        ] {
            let parse =
                |list: &str| list.split_whitespace().map(|address| address.parse().unwrap()).collect::<Vec<_>>();
            let usable = permissions.usable(&destination.parse().unwrap(), &parse(addresses));
            assert_eq!(usable.ok(), Some(parse(expected)).filter(|list| !list.is_empty()), "{destination} {addresses}");
        }
        for private in ["localhost:80", "10.0.0.1:80", "[::1]:80", "169.254.1.1:80"].map(|text| text.parse().unwrap()) {
            assert!(!permissions.allows(&private) && !permissions.may_ask_about(&private), "{private}");
        }
    }
}
