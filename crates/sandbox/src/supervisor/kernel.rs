//! The system calls of Landlock and seccomp that no library in use offers.
#![allow(unsafe_code)]

use std::fs::File;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::fs::FileExt;
use std::ptr;

use libc::{c_int, c_long, sock_filter};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{Errno, Result};

fn checked(returned: c_long) -> Result<c_long> {
    if returned < 0 {
        Err(Errno::from_io_error(&std::io::Error::last_os_error()).unwrap_or(Errno::IO))
    } else {
        Ok(returned)
    }
}

pub fn landlock_version() -> Result<u32> {
    const ASK_FOR_VERSION: u32 = 1;
    // SAFETY: with this flag the call reads no memory.
    let version =
        unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, ptr::null::<u8>(), 0_usize, ASK_FOR_VERSION) };
    checked(version).map(|version| version as u32)
}

pub fn restrict_thread(ruleset: &OwnedFd) -> Result<()> {
    // SAFETY: the call takes only numbers.
    checked(unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) }).map(drop)
}

/// Sends any signal, a real-time one too.
pub fn kill(process: c_int, signal: c_int) -> Result<()> {
    // SAFETY: the call takes only numbers.
    checked(unsafe { libc::kill(process, signal) }.into()).map(drop)
}

/// A system call whose thread waits for a reply.
#[derive(Clone, Copy)]
pub struct Call {
    id: u64,
    pub thread: u32,
    pub number: c_long,
    pub arguments: [u64; 6],
}

impl Call {
    pub fn int(&self, position: usize) -> c_int {
        self.arguments[position] as c_int
    }

    /// Reads the caller's memory at the address in an argument, as far as there is any. Returns the length.
    pub fn read(&self, position: usize, buffer: &mut [u8]) -> Result<usize> {
        let memory = File::open(format!("/proc/{}/mem", self.thread)).map_err(|_| Errno::PERM)?;
        memory.read_at(buffer, self.arguments[position]).map_err(|_| Errno::FAULT)
    }
}

pub enum Reply {
    /// The kernel is to carry the call out.
    Continue,
    Success,
    Error(Errno),
    /// The call has had its reply, or gets it from another thread.
    Sent,
}

impl From<Result<()>> for Reply {
    fn from(outcome: Result<()>) -> Self {
        outcome.map_or_else(Self::Error, |()| Self::Success)
    }
}

/// Receives the calls that a filter passes on.
pub struct Listener(OwnedFd);

impl Listener {
    /// Puts the calling thread under `filter`.
    pub fn install(filter: &[sock_filter]) -> Result<Self> {
        let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut() };
        // Once a call has been received, no signal makes it start again, which would have it carried out twice.
        let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
        // SAFETY: `program` describes `filter`, which the kernel only reads.
        let fd = checked(unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program) })?;
        const WAKE_ON_SAME_CORE: u64 = 1;
        // SAFETY: the descriptor is new, and nothing else owns it. The request takes a number, and only makes replies quicker.
        unsafe {
            libc::ioctl(fd as RawFd, libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, WAKE_ON_SAME_CORE);
            Ok(Self(OwnedFd::from_raw_fd(fd as RawFd)))
        }
    }

    /// # Safety
    /// `T` must be the type that `request` takes.
    unsafe fn request<T>(&self, request: libc::Ioctl, argument: &mut T) -> Result<c_long> {
        // SAFETY: by this function's contract, the kernel touches only `argument`.
        checked(unsafe { libc::ioctl(self.0.as_raw_fd(), request, ptr::from_mut(argument)) }.into())
    }

    /// `None` once no process is under the filter.
    pub fn receive(&self) -> Option<Call> {
        loop {
            let mut ready = [PollFd::new(&self.0, PollFlags::IN)];
            rustix::io::retry_on_intr(|| poll(&mut ready, None)).ok()?;
            if !ready[0].revents().contains(PollFlags::IN) {
                return None;
            }
            let data = libc::seccomp_data { nr: 0, arch: 0, instruction_pointer: 0, args: [0; 6] };
            let mut received = libc::seccomp_notif { id: 0, pid: 0, flags: 0, data };
            // SAFETY: this is the request's type. The request fails if the caller has been interrupted meanwhile.
            if unsafe { self.request(libc::SECCOMP_IOCTL_NOTIF_RECV, &mut received) }.is_ok() {
                let libc::seccomp_notif { id, pid, data, .. } = received;
                return Some(Call { id, thread: pid, number: data.nr.into(), arguments: data.args });
            }
        }
    }

    /// Fails if the caller has ended. What was read about its thread may then have been another's.
    pub fn check_waiting(&self, call: &Call) -> Result<()> {
        // SAFETY: this is the request's type.
        unsafe { self.request(libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut { call.id }) }.map(drop)
    }

    pub fn reply(&self, call: &Call, reply: Reply) {
        let (error, flags) = match reply {
            Reply::Continue => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Reply::Success => (0, 0),
            Reply::Error(errno) => (-errno.raw_os_error(), 0),
            Reply::Sent => return,
        };
        let mut response = libc::seccomp_notif_resp { id: call.id, val: 0, error, flags };
        // SAFETY: this is the request's type. The request fails only if the caller has ended.
        let _ = unsafe { self.request(libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response) };
    }

    /// Replies with a new descriptor of the caller's for `file`, and returns its number.
    pub fn give(&self, call: &Call, file: &OwnedFd, open_flags: c_int) -> Result<RawFd> {
        let mut addition = libc::seccomp_notif_addfd {
            id: call.id,
            flags: libc::SECCOMP_ADDFD_FLAG_SEND as u32,
            srcfd: file.as_raw_fd() as u32,
            newfd: 0,
            newfd_flags: open_flags as u32,
        };
        // SAFETY: this is the request's type.
        unsafe { self.request(libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut addition) }.map(|number| number as RawFd)
    }
}

/// Has a socket send and receive on the loopback device alone. Only a privileged process can change that afterwards.
pub fn bind_to_loopback(socket: &OwnedFd) -> Result<()> {
    const NAME: &[u8] = b"lo\0";
    let (fd, len) = (socket.as_raw_fd(), NAME.len() as libc::socklen_t);
    // SAFETY: the kernel reads `len` bytes of `NAME`.
    checked(unsafe { libc::setsockopt(fd, libc::SOL_SOCKET, libc::SO_BINDTODEVICE, NAME.as_ptr().cast(), len) }.into())
        .map(drop)
}
