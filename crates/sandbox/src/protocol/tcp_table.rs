//! Reads the kernel's tables of TCP sockets in `/proc/net`.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::net::{IpAddr, SocketAddr};

pub const TABLES: [&str; 2] = ["tcp", "tcp6"];
const LISTEN: &str = "0A";

pub struct TcpSocket {
    /// An IPv4 address that is mapped into IPv6 is given as IPv4.
    pub local: SocketAddr,
    pub remote: SocketAddr,
    pub is_listening: bool,
    pub user: u32,
    pub inode: u64,
}

/// The kernel writes an address as 32-bit words in the machine's byte order.
fn address(field: &str) -> Option<SocketAddr> {
    let (words, port) = field.split_once(':')?;
    let word = |digits| Some(u32::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()?.to_ne_bytes());
    let bytes = words.as_bytes().chunks(8).map(word).collect::<Option<Vec<_>>>()?.concat();
    let ip = <[u8; 4]>::try_from(&bytes[..]).map(IpAddr::from).or(<[u8; 16]>::try_from(&bytes[..]).map(IpAddr::from));
    Some(SocketAddr::new(ip.ok()?.to_canonical(), u16::from_str_radix(port, 16).ok()?))
}

/// The sockets of one table. Those that listen come first.
pub fn read(table: File) -> impl Iterator<Item = TcpSocket> {
    BufReader::new(table).lines().map_while(Result::ok).filter_map(|line| {
        let [_, local, remote, state, _, _, _, user, _, inode, ..] = line.split_whitespace().collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let (local, remote, is_listening) = (address(local)?, address(remote)?, state == LISTEN);
        Some(TcpSocket { local, remote, is_listening, user: user.parse().ok()?, inode: inode.parse().ok()? })
    })
}

/// The sockets of one table that listen.
pub fn listening(table: File) -> impl Iterator<Item = TcpSocket> {
    read(table).take_while(|socket| socket.is_listening)
}
