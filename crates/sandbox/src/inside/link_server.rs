//! Makes, in the first process, the sockets that a [`Link`](crate::Link) asks for.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixListener;

use rustix::net::{AddressFamily, SocketFlags, SocketType, socket_with};

use crate::protocol::control::{self, Kind};
use crate::protocol::startup::SSH_AGENT_PATH;

/// Returns once the process outside says that the command may start. From then on a thread answers it, so that it gets its
/// sockets even while the turn is frozen.
pub fn serve(link: OwnedFd) -> io::Result<()> {
    control::send(&link, Kind::Listening, &[], &[File::open("/proc/1/net")?.as_fd()])?;
    if answer_until_other_order(&link) != Some(Kind::Start) {
        return Err(io::Error::other("the turn's network could not be set up"));
    }
    std::thread::Builder::new().spawn(move || answer_until_other_order(&link)).map(drop)
}

/// `None` once the process outside is gone.
fn answer_until_other_order(link: &OwnedFd) -> Option<Kind> {
    let tcp = |family| Ok(socket_with(family, SocketType::STREAM, SocketFlags::CLOEXEC | SocketFlags::NONBLOCK, None)?);
    loop {
        let kind = control::receive(link)?.kind;
        let made: io::Result<OwnedFd> = match kind {
            Kind::Ipv4Socket => tcp(AddressFamily::INET),
            Kind::Ipv6Socket => tcp(AddressFamily::INET6),
            Kind::SshAgentSocket => UnixListener::bind(SSH_AGENT_PATH).map(Into::into),
            other => return Some(other),
        };
        let sent = match made {
            Ok(socket) => control::send(link, kind, &[], &[socket.as_fd()]),
            Err(error) => control::send(link, kind, error.to_string().as_bytes(), &[]),
        };
        sent.ok()?;
    }
}
