//! Finds out where a caller comes from. A caller counts as inside a turn unless it is known to be outside.

use std::fs;
use std::net::SocketAddrV4;
use std::path::Path;

use crate::mounts::boundary::INIT_PATH;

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
    let hex =
        |address: SocketAddrV4| format!("{:08X}:{:04X}", u32::from_ne_bytes(address.ip().octets()), address.port());
    let (peer, own, user) = (hex(peer), hex(own), rustix::process::geteuid().as_raw().to_string());
    // A socket of the other family reaches us by a mapped address, which ends the same way.
    let mapped = format!("{:016X}{:08X}", 0, u32::from_ne_bytes([0, 0, 0xff, 0xff]));
    [("tcp", ""), ("tcp6", &*mapped)].into_iter().find_map(|(table, prefix)| {
        fs::read_to_string(format!("/proc/net/{table}")).ok()?.lines().find_map(|line| {
            let [_, local, remote, _, _, _, _, uid, _, inode, ..] = line.split_whitespace().collect::<Vec<_>>()[..]
            else {
                return None;
            };
            let is_it = local.strip_prefix(prefix)? == peer && remote.strip_prefix(prefix)? == own && uid == user;
            inode.parse().ok().filter(|&inode| is_it && inode != 0)
        })
    })
}

/// Whether a process of this user's, outside every turn, holds the far end of a loopback connection. A turn cannot pass a
/// descriptor out, so hiding who holds it gains it nothing.
pub fn is_peer_outside_turns(peer: SocketAddrV4, own: SocketAddrV4) -> bool {
    let Some(socket) = far_end(peer, own).map(|inode| format!("socket:[{inode}]")) else { return false };
    let holds = |pid: &u32| {
        let mut descriptors = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
        descriptors.any(|entry| fs::read_link(entry.path()).is_ok_and(|target| target == Path::new(&socket)))
    };
    let processes = fs::read_dir("/proc").into_iter().flatten().flatten();
    let mut processes: Vec<u32> = processes.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    // A browser is likelier to be among the newest.
    processes.reverse();
    processes.into_iter().find(holds).is_some_and(is_outside_turns)
}
