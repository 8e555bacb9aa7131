//! The hold that the process outside has on a turn's network.
//!
//! A socket belongs to the network namespace that it was made in, whoever uses it. So the turn's first process makes
//! sockets and hands them out, and the process outside listens and connects with them.

use std::fs::File;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixListener;
use std::sync::{Mutex, PoisonError};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{Mode, OFlags, openat};

use crate::outside::peers::mark_as_relay;
use crate::outside::tcp_table::{self, TABLES};
use crate::protocol::control::{self, Kind};

pub struct Link {
    control: OwnedFd,
    /// The turn's own `/proc/net`.
    tables: OwnedFd,
    /// Locked from an order until its answer.
    ordering: Mutex<()>,
}

impl Link {
    /// Waits for the first process. `None` if the boundary was never completed.
    pub(crate) fn new(control: OwnedFd) -> Option<Self> {
        let [tables] = control::receive(&control)?.descriptors.try_into().ok()?;
        mark_as_relay().ok()?;
        Some(Self { control, tables, ordering: Mutex::default() })
    }

    fn order_socket(&self, kind: Kind) -> io::Result<OwnedFd> {
        let _ordering = self.ordering.lock().unwrap_or_else(PoisonError::into_inner);
        control::send(&self.control, kind, &[], &[])?;
        let mut answer = control::receive(&self.control).ok_or(io::ErrorKind::BrokenPipe)?;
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
        let listening = |table| tcp_table::read(File::from(table)).take_while(|socket| socket.is_listening);
        TABLES.into_iter().filter_map(open).flat_map(listening).map(|socket| socket.local).collect()
    }

    /// Returns once the turn's last process has ended.
    pub fn wait_for_end(&self) {
        let _ = rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(&self.control, PollFlags::RDHUP)], None));
    }
}
