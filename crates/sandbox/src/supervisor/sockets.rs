//! Gives a turn a network that has only its own servers and the ports that its relay serves.
//!
//! The supervisor makes each TCP socket, and keeps a descriptor of it until it connects or listens. So it can connect the
//! very socket that the turn has, to an address that it has read once.

use std::collections::{HashMap, HashSet, VecDeque};
use std::fs::{self, File};
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};
use std::os::fd::{AsFd, OwnedFd, RawFd};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, Result};
use rustix::net::{AddressFamily, SocketFlags, SocketType, socket_with};

use super::kernel::{Call, Listener, Reply, bind_to_loopback};
use crate::protocol::control::{self, Kind};
use crate::protocol::tcp_table::{self, TABLES};

/// How many sockets are kept that neither connect nor listen. An older one can no longer connect.
const MOST_UNUSED: usize = 512;
/// A connection on the loopback is made at once, unless the turn has spoilt its socket.
const TIME_TO_CONNECT: Timespec = Timespec { tv_sec: 2, tv_nsec: 0 };

/// A socket that the turn has been given, and has not used yet.
struct Unused {
    socket: OwnedFd,
    inode: u64,
    /// The thread that asked for the socket, and its descriptor there.
    holder: (u32, RawFd),
}

#[derive(Default)]
struct State {
    /// Oldest first.
    unused: VecDeque<Unused>,
    /// The inodes of the sockets on which the turn has listened.
    listeners: HashSet<u64>,
    /// Each port that the relay serves, with the channel on which it takes the connections.
    served: HashMap<u16, OwnedFd>,
}

#[derive(Default)]
pub struct Sockets(Mutex<State>);

/// The inode of the socket that a thread has as `descriptor`.
fn inode_at((thread, descriptor): (u32, RawFd)) -> Option<u64> {
    let target = fs::read_link(format!("/proc/{thread}/fd/{descriptor}")).ok()?;
    target.to_str()?.strip_prefix("socket:[")?.strip_suffix(']')?.parse().ok()
}

fn local_port(socket: &OwnedFd) -> u16 {
    rustix::net::getsockname(socket).ok().and_then(|name| SocketAddr::try_from(name).ok()).map_or(0, |name| name.port())
}

/// The address that a `connect` names. `None` if it is not one of IPv4 or IPv6.
fn read_address(call: &Call) -> Result<Option<SocketAddr>> {
    let mut bytes = [0; size_of::<libc::sockaddr_in6>()];
    let len = bytes.len().min(call.int(2) as usize);
    call.read(1, &mut bytes[..len])?;
    let ip: Option<IpAddr> = match i32::from(u16::from_ne_bytes([bytes[0], bytes[1]])) {
        libc::AF_INET => bytes[4..].first_chunk::<4>().map(|&ip| ip.into()),
        libc::AF_INET6 => bytes[8..].first_chunk::<16>().map(|&ip| ip.into()),
        _ => None,
    };
    Ok(ip.map(|ip| SocketAddr::new(ip, u16::from_be_bytes([bytes[2], bytes[3]]))))
}

impl Sockets {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// From now on, the far end of each connection to `port` is sent over `channel`, until that is closed.
    pub fn serve_port(&self, port: u16, channel: OwnedFd) {
        self.state().served.insert(port, channel);
    }

    /// The inodes of the sockets that the turn may be listening on.
    pub fn listeners(&self) -> Vec<u64> {
        self.state().listeners.iter().copied().collect()
    }

    pub fn create(&self, listener: &Listener, call: &Call) -> Result<Reply> {
        let family = match call.int(0) {
            libc::AF_INET => AddressFamily::INET,
            libc::AF_INET6 => AddressFamily::INET6,
            _ => return Err(Errno::AFNOSUPPORT),
        };
        let flags = call.int(1) & (libc::SOCK_NONBLOCK | libc::SOCK_CLOEXEC);
        if call.int(1) ^ flags != libc::SOCK_STREAM || ![0, libc::IPPROTO_TCP].contains(&call.int(2)) {
            return Err(Errno::PROTONOSUPPORT);
        }
        let mut state = self.state();
        // Programs find a free port by binding a socket and closing it. The port must then be free.
        state.unused.retain(|kept| local_port(&kept.socket) == 0 || inode_at(kept.holder) == Some(kept.inode));
        if state.unused.len() == MOST_UNUSED {
            state.unused.pop_front();
        }
        let blocking = if flags & libc::SOCK_NONBLOCK == 0 { SocketFlags::empty() } else { SocketFlags::NONBLOCK };
        let socket = socket_with(family, SocketType::STREAM, SocketFlags::CLOEXEC | blocking, None)?;
        bind_to_loopback(&socket)?;
        let inode = rustix::fs::fstat(&socket)?.st_ino;
        let descriptor = listener.give(call, &socket, flags & libc::SOCK_CLOEXEC)?;
        state.unused.push_back(Unused { socket, inode, holder: (call.thread, descriptor) });
        Ok(Reply::Sent)
    }

    fn take_unused(&self, call: &Call) -> Option<Unused> {
        let (inode, mut state) = (inode_at((call.thread, call.int(0)))?, self.state());
        let position = state.unused.iter().rposition(|kept| kept.inode == inode)?;
        state.unused.remove(position)
    }

    pub fn listen(&self, call: &Call) -> Result<Reply> {
        let Some(Unused { socket, inode, .. }) = self.take_unused(call) else { return Ok(Reply::Continue) };
        rustix::net::listen(socket, call.int(1))?;
        self.state().listeners.insert(inode);
        Ok(Reply::Success)
    }

    pub fn connect(&self, listener: &Arc<Listener>, call: &Call) -> Result<Reply> {
        let Some(address) = read_address(call)? else {
            // If the turn changes the address now, Landlock refuses the connection.
            let is_guarded = super::kernel::landlock_version()? >= super::LANDLOCK_FOR_SOCKETS;
            return if is_guarded { Ok(Reply::Continue) } else { Err(Errno::ACCESS) };
        };
        let unused = self.take_unused(call).ok_or(Errno::ISCONN)?;
        let ip = address.ip().to_canonical();
        let refusal = if !ip.is_loopback() && !ip.is_unspecified() {
            Errno::NETUNREACH
        } else if self.is_own_port(address.port()) {
            // The server may be slow to accept, and other calls must be answered meanwhile.
            let (listener, call) = (listener.clone(), *call);
            let connect = move || {
                let outcome = rustix::net::connect(&unused.socket, &address);
                drop(unused);
                listener.reply(&call, outcome.into());
            };
            return std::thread::Builder::new().spawn(connect).map(|_| Reply::Sent).map_err(|_| Errno::AGAIN);
        } else if self.connect_to_relay(&unused.socket, address).is_ok() {
            return Ok(Reply::Success);
        } else {
            Errno::CONNREFUSED
        };
        self.state().unused.push_back(unused);
        Err(refusal)
    }

    /// Whether the turn listens on `port`, and nobody else does.
    fn is_own_port(&self, port: u16) -> bool {
        let mut state = self.state();
        if state.listeners.is_empty() {
            return false;
        }
        let tables = TABLES.into_iter().filter_map(|name| File::open(format!("/proc/self/net/{name}")).ok());
        let listening: Vec<_> = tables.flat_map(tcp_table::listening).collect();
        state.listeners.retain(|inode| listening.iter().any(|socket| socket.inode == *inode));
        let mut on_port = listening.iter().filter(|socket| socket.local.port() == port).peekable();
        on_port.peek().is_some() && on_port.all(|socket| state.listeners.contains(&socket.inode))
    }

    /// Connects `socket` to a port that exists only for that moment, and sends the other end to the relay.
    fn connect_to_relay(&self, socket: &OwnedFd, wanted: SocketAddr) -> io::Result<()> {
        let state = self.state();
        let is_open = |channel: &&OwnedFd| {
            poll(&mut [PollFd::new(*channel, PollFlags::RDHUP)], Some(&Timespec::default())) == Ok(0)
        };
        let channel = state.served.get(&wanted.port()).filter(is_open).ok_or(Errno::CONNREFUSED)?;
        let loopback: IpAddr =
            if wanted.ip().to_canonical().is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() };
        let server = TcpListener::bind((loopback, 0))?;
        let mut address = server.local_addr()?;
        if wanted.is_ipv6() && loopback.is_ipv4() {
            address.set_ip(Ipv4Addr::LOCALHOST.to_ipv6_mapped().into());
        }
        match rustix::net::connect(socket, &address) {
            Ok(()) | Err(Errno::INPROGRESS) => {}
            Err(errno) => return Err(errno.into()),
        }
        while poll(&mut [PollFd::new(&server, PollFlags::IN)], Some(&TIME_TO_CONNECT))? > 0 {
            // Another user of the machine may have found the port.
            let (far_end, peer) = server.accept()?;
            if peer.port() == local_port(socket) && peer.ip() == loopback {
                return control::send(channel, Kind::Connection, &[], &[far_end.as_fd()]);
            }
        }
        Err(Errno::TIMEDOUT.into())
    }
}
