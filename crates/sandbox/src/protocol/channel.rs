//! The channel for signals and job control, between the process outside the boundary and the first process inside it.
//! Each packet is a [`Message`] and a number.

use std::os::fd::{AsFd, OwnedFd};

use rustix::net::{self, AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Message {
    /// A signal. Sent inwards, the outer process got it. Sent outwards, the terminal sent it to the turn's own process
    /// group.
    Signal,
    /// Sent inwards, at the start and after each stop: go on. With 1, go on as a process group of your own that has the
    /// terminal.
    Proceed,
    /// The boundary is complete, and the command is about to be started.
    Starting,
    /// The command could not be started, with this `errno`.
    NotStarted,
    /// The command was stopped by this signal.
    Stopped,
    /// How far the command read a file given as its standard input.
    Consumed,
    /// The first eight bytes of the name of a process that the command left running.
    NameStart,
    /// The rest of that name. The kernel keeps fifteen bytes.
    NameEnd,
}

const ALL: [Message; 8] = [
    Message::Signal,
    Message::Proceed,
    Message::Starting,
    Message::NotStarted,
    Message::Stopped,
    Message::Consumed,
    Message::NameStart,
    Message::NameEnd,
];

pub fn pair() -> rustix::io::Result<(OwnedFd, OwnedFd)> {
    net::socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)
}

/// Sends a message. An error is ignored, because a peer that is gone has no need of the message.
pub fn send(channel: impl AsFd, message: Message, number: u64) {
    let _ = net::send(channel, &[&[message as u8][..], &number.to_le_bytes()].concat(), SendFlags::NOSIGNAL);
}

/// The next message. `None` once the peer is gone.
pub fn receive(channel: impl AsFd) -> Option<(Message, u64)> {
    let mut packet = [0; 9];
    let (len, _) = rustix::io::retry_on_intr(|| net::recv(&channel, &mut packet, RecvFlags::empty())).ok()?;
    let [kind, number @ ..] = packet;
    (len == packet.len()).then_some((*ALL.get(usize::from(kind))?, u64::from_le_bytes(number)))
}
