//! Finds out where a caller comes from. A caller counts as inside a turn unless it is known to be outside.

use std::fs::{self, File};
use std::io;
use std::net::SocketAddrV4;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::OnceLock;

use rustix::fs::{MemfdFlags, memfd_create};

use crate::mounts::boundary::INIT_PATH;
use crate::protocol::tcp_table::{self, TABLES};

/// The name of a file in memory that every relay keeps open.
const RELAY_MARK: &str = "neuron-store-relay";

fn parent(pid: u32) -> Option<u32> {
    let status = fs::read(format!("/proc/{pid}/status")).ok()?;
    String::from_utf8_lossy(&status).lines().find_map(|line| line.strip_prefix("PPid:")?.trim().parse().ok())
}

/// Whether `ancestor` started the process, directly or through others.
pub fn descends_from(pid: u32, ancestor: u32) -> bool {
    std::iter::successors(parent(pid), |&pid| parent(pid)).any(|pid| pid == ancestor)
}

/// Whether a process is outside every turn. Every process of a turn descends from its first one, whatever it does to
/// its own root or namespaces.
fn is_outside_turns(pid: u32) -> bool {
    let walk = || {
        let mut pid = pid;
        while pid != 0 {
            if fs::read(format!("/proc/{pid}/cmdline")).ok()?.starts_with(INIT_PATH.as_bytes()) {
                return Some(false);
            }
            pid = parent(pid)?;
        }
        Some(true)
    };
    // An ancestor may have ended just then.
    walk().or_else(walk).unwrap_or(false)
}

/// The inode of the socket at the far end of a loopback connection, if that is this user's.
fn far_end(peer: SocketAddrV4, own: SocketAddrV4) -> Option<u64> {
    let tables = TABLES.into_iter().filter_map(|name| File::open(format!("/proc/net/{name}")).ok());
    let wanted = (peer.into(), own.into(), rustix::process::geteuid().as_raw());
    let mut sockets = tables.flat_map(tcp_table::read).filter(|socket| socket.inode != 0);
    sockets.find(|socket| (socket.local, socket.remote, socket.user) == wanted).map(|socket| socket.inode)
}

/// Makes this process count as part of a turn from now on, because it makes connections for one.
pub(crate) fn mark_as_relay() -> io::Result<()> {
    static MARK: OnceLock<OwnedFd> = OnceLock::new();
    let _ = MARK.set(memfd_create(RELAY_MARK, MemfdFlags::CLOEXEC)?);
    Ok(())
}

/// Whether the process has a descriptor that `/proc` shows as `target`.
fn holds(pid: u32, target: &str) -> bool {
    let mut descriptors = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
    descriptors.any(|entry| fs::read_link(entry.path()).is_ok_and(|shown| shown == Path::new(target)))
}

/// Whether a process of this user's, outside every turn and no turn's relay, holds the far end of a loopback connection.
/// A turn cannot pass a descriptor out, so hiding who holds it gains it nothing.
pub fn is_peer_outside_turns(peer: SocketAddrV4, own: SocketAddrV4) -> bool {
    let Some(socket) = far_end(peer, own).map(|inode| format!("socket:[{inode}]")) else { return false };
    let processes = fs::read_dir("/proc").into_iter().flatten().flatten();
    let mut processes: Vec<u32> = processes.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    // A browser is likelier to be among the newest.
    processes.reverse();
    let is_relay = |pid| holds(pid, &format!("/memfd:{RELAY_MARK} (deleted)"));
    // The socket is looked for again, in case the relay has ended just then.
    let is_trusted = |pid| !is_relay(pid) && is_outside_turns(pid) && holds(pid, &socket);
    processes.into_iter().find(|&pid| holds(pid, &socket)).is_some_and(is_trusted)
}
