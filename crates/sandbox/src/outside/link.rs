//! The hold that the process outside has on a turn's network.
//!
//! A socket belongs to the network namespace that it was made in, whoever uses it. So the turn's first process makes
//! sockets and hands them out, and the process outside listens and connects with them. A turn without namespaces has no
//! ports of its own. Its first process makes each connection, and hands out the far end.

use std::fs::File;
use std::io;
use std::net::{IpAddr, SocketAddr, TcpStream};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::{Mutex, PoisonError};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{Mode, OFlags, openat};

use crate::outside::peers::mark_as_relay;
use crate::protocol::channel;
use crate::protocol::control::{self, Kind, Packet};
use crate::protocol::tcp_table::{self, TABLES};

pub struct Link {
    control: OwnedFd,
    /// The turn's own `/proc/net`.
    tables: OwnedFd,
    shares_network: bool,
    /// Locked from an order until its answer.
    ordering: Mutex<()>,
}

impl Link {
    /// Waits for the first process. `None` if the boundary was never completed.
    pub(crate) fn new(control: OwnedFd, shares_network: bool) -> Option<Self> {
        let [tables] = control::receive(&control)?.descriptors.try_into().ok()?;
        mark_as_relay().ok()?;
        Some(Self { control, tables, shares_network, ordering: Mutex::default() })
    }

    fn order(&self, kind: Kind, bytes: &[u8], descriptors: &[BorrowedFd<'_>]) -> io::Result<Packet> {
        let _ordering = self.ordering.lock().unwrap_or_else(PoisonError::into_inner);
        control::send(&self.control, kind, bytes, descriptors)?;
        Ok(control::receive(&self.control).ok_or(io::ErrorKind::BrokenPipe)?)
    }

    /// Whether the turn's sockets are in this process's network. Its servers are then on the person's loopback already.
    pub fn shares_network(&self) -> bool {
        self.shares_network
    }

    /// Returns a channel for the connections that a turn which shares the network makes to `port` of its loopback. The channel
    /// does not block, and closing it closes the port.
    pub fn serve_port(&self, port: u16) -> io::Result<UnixStream> {
        let (ours, theirs) = channel::pair()?;
        self.order(Kind::ServePort, &port.to_ne_bytes(), &[theirs.as_fd()])?;
        rustix::io::ioctl_fionbio(&ours, true)?;
        Ok(ours.into())
    }

    /// The next connection on such a channel, which does not block either. `None` if this process had no descriptor left for it.
    pub fn accept(channel: impl AsFd) -> io::Result<Option<TcpStream>> {
        let stream = control::try_receive(channel)?.descriptors.pop().map(TcpStream::from);
        stream.map(|stream| stream.set_nonblocking(true).map(|()| stream)).transpose()
    }

    fn order_socket(&self, kind: Kind) -> io::Result<OwnedFd> {
        let mut answer = self.order(kind, &[], &[])?;
        answer.descriptors.pop().ok_or_else(|| io::Error::other(String::from_utf8_lossy(&answer.bytes)))
    }

    /// A new TCP socket in the turn's network, of the same family as `address`. It does not block.
    pub fn socket(&self, address: IpAddr) -> io::Result<OwnedFd> {
        self.order_socket(if address.is_ipv4() { Kind::Ipv4Socket } else { Kind::Ipv6Socket })
    }

    /// A socket at [`SSH_AGENT_PATH`](crate::SSH_AGENT_PATH) in the turn. It does not block.
    pub fn listen_as_ssh_agent(&self) -> io::Result<UnixListener> {
        let listener = UnixListener::from(self.order_socket(Kind::SshAgentSocket)?);
        listener.set_nonblocking(true).map(|()| listener)
    }

    /// The command waits for this. If the link is dropped first, the command never starts.
    pub fn start_command(&self) -> io::Result<()> {
        control::send(&self.control, Kind::Start, &[], &[])
    }

    /// The TCP addresses that anything listens on in the turn's network.
    pub fn listening(&self) -> Vec<SocketAddr> {
        let open = |name| openat(&self.tables, name, OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty()).ok();
        let own = self
            .shares_network
            .then(|| self.order(Kind::Listeners, &[], &[]).map(|answer| answer.bytes).unwrap_or_default());
        if own.as_ref().is_some_and(Vec::is_empty) {
            return Vec::new();
        }
        let is_own =
            |inode: u64| own.as_ref().is_none_or(|own| own.chunks(8).any(|bytes| bytes == inode.to_ne_bytes()));
        let sockets = TABLES.into_iter().filter_map(open).map(File::from).flat_map(tcp_table::listening);
        sockets.filter(|socket| is_own(socket.inode)).map(|socket| socket.local).collect()
    }

    /// Returns once the turn's last process has ended.
    pub fn wait_for_end(&self) {
        let _ = rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(&self.control, PollFlags::RDHUP)], None));
    }
}
