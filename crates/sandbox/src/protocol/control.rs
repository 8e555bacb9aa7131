//! The orders that an [`Endpoint`](crate::Endpoint) or a [`Link`](crate::Link) gives the first process, and its answers.
//! Each is one packet: a kind, some bytes and some descriptors.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
    recvmsg, sendmsg,
};

pub const LONGEST: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Kind {
    /// Sent outwards, at the start. An endpoint gets the listening socket and the turn's `/proc`, and a link its `/proc/net`.
    Listening,
    Freeze,
    /// Sent outwards, in answer to `Freeze`. If freezing failed, the bytes say why.
    Frozen,
    Thaw,
    /// Runs a command. The bytes are its words, between NULs. The descriptors take its output and its exit status.
    Execute,
    /// Ends the command that `Execute` started.
    Cancel,
    /// Each of these three asks for a new socket. The answer has the same kind, and the socket or the reason for none.
    Ipv4Socket,
    Ipv6Socket,
    SshAgentSocket,
    /// Lets the turn's command start.
    Start,
    /// In a turn without a network namespace: connections to the port in the bytes are to be sent over the descriptor.
    ServePort,
    /// Sent over such a descriptor, with the far end of a new connection.
    Connection,
    /// Asks which sockets such a turn listens on. The answer has the same kind, and their inodes.
    Listeners,
}

const ALL: [Kind; 13] = [
    Kind::Listening,
    Kind::Freeze,
    Kind::Frozen,
    Kind::Thaw,
    Kind::Execute,
    Kind::Cancel,
    Kind::Ipv4Socket,
    Kind::Ipv6Socket,
    Kind::SshAgentSocket,
    Kind::Start,
    Kind::ServePort,
    Kind::Connection,
    Kind::Listeners,
];

pub struct Packet {
    pub kind: Kind,
    pub bytes: Vec<u8>,
    pub descriptors: Vec<OwnedFd>,
}

pub fn send(control: impl AsFd, kind: Kind, bytes: &[u8], descriptors: &[BorrowedFd<'_>]) -> io::Result<()> {
    let mut room = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
    let mut attached = SendAncillaryBuffer::new(&mut room);
    attached.push(SendAncillaryMessage::ScmRights(descriptors));
    sendmsg(control, &[IoSlice::new(&[kind as u8]), IoSlice::new(bytes)], &mut attached, SendFlags::NOSIGNAL)?;
    Ok(())
}

/// The next packet. `None` once the peer is gone.
pub fn receive(control: impl AsFd) -> Option<Packet> {
    try_receive(control).ok()
}

pub fn try_receive(control: impl AsFd) -> io::Result<Packet> {
    let (mut bytes, mut room) = (vec![0; 1 + LONGEST], [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))]);
    let mut attached = RecvAncillaryBuffer::new(&mut room);
    let receive = || recvmsg(&control, &mut [IoSliceMut::new(&mut bytes)], &mut attached, RecvFlags::CMSG_CLOEXEC);
    let len = rustix::io::retry_on_intr(receive)?.bytes;
    let rights = |message| if let RecvAncillaryMessage::ScmRights(rights) = message { Some(rights) } else { None };
    let (&kind, bytes) = bytes[..len].split_first().ok_or(io::ErrorKind::BrokenPipe)?;
    Ok(Packet {
        kind: *ALL.get(usize::from(kind)).ok_or(io::ErrorKind::InvalidData)?,
        bytes: bytes.to_vec(),
        descriptors: attached.drain().filter_map(rights).flatten().collect(),
    })
}
