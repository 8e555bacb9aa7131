//! Makes, in the first process, the sockets that a [`Link`](crate::Link) asks for.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixListener;
use std::path::PathBuf;
use std::sync::Arc;

use rustix::net::{AddressFamily, SocketFlags, SocketType, socket_with};

use crate::protocol::control::{self, Kind, Packet};
use crate::supervisor::sockets::Sockets;

pub struct LinkServer {
    pub link: OwnedFd,
    /// Where the turn finds `ssh-agent`.
    pub ssh_agent: PathBuf,
    /// Set if the supervisor makes the turn's connections.
    pub sockets: Option<Arc<Sockets>>,
}

impl LinkServer {
    /// Returns once the process outside says that the command may start. From then on a thread answers it, so that it gets its
    /// sockets even while the turn is frozen.
    pub fn serve(self) -> io::Result<()> {
        control::send(&self.link, Kind::Listening, &[], &[File::open("/proc/self/net")?.as_fd()])?;
        if self.answer_until_other_order() != Some(Kind::Start) {
            return Err(io::Error::other("the turn's network could not be set up"));
        }
        std::thread::Builder::new().spawn(move || self.answer_until_other_order()).map(drop)
    }

    /// `None` once the process outside is gone.
    fn answer_until_other_order(&self) -> Option<Kind> {
        let tcp =
            |family| Ok(socket_with(family, SocketType::STREAM, SocketFlags::CLOEXEC | SocketFlags::NONBLOCK, None)?);
        loop {
            let Packet { kind, bytes, mut descriptors } = control::receive(&self.link)?;
            let send_socket = |made: io::Result<OwnedFd>| match made {
                Ok(socket) => control::send(&self.link, kind, &[], &[socket.as_fd()]),
                Err(error) => control::send(&self.link, kind, error.to_string().as_bytes(), &[]),
            };
            let sent = match (kind, &self.sockets) {
                (Kind::Ipv4Socket, _) => send_socket(tcp(AddressFamily::INET)),
                (Kind::Ipv6Socket, _) => send_socket(tcp(AddressFamily::INET6)),
                (Kind::SshAgentSocket, _) => send_socket(UnixListener::bind(&self.ssh_agent).map(Into::into)),
                (Kind::ServePort, Some(sockets)) => {
                    sockets.serve_port(u16::from_ne_bytes(*bytes.first_chunk()?), descriptors.pop()?);
                    control::send(&self.link, kind, &[], &[])
                }
                (Kind::Listeners, Some(sockets)) => {
                    let inodes = sockets.listeners().into_iter().flat_map(u64::to_ne_bytes);
                    control::send(&self.link, kind, &Vec::from_iter(inodes.take(control::LONGEST)), &[])
                }
                (other, _) => return Some(other),
            };
            sent.ok()?;
        }
    }
}
