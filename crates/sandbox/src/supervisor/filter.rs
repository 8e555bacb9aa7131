//! The seccomp filter of a turn that has no namespaces. The first rule that matches a system call decides.
//!
//! The filter is written out because `seccompiler` cannot pass a call on to a supervisor.

use std::io;
use std::num::NonZeroU32;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use libc::{c_int, c_long, sock_filter};
use rustix::io::Errno;
use rustix::net::{AddressFamily, Protocol, SocketFlags, SocketType, socket_with};

use super::LANDLOCK_FOR_SOCKETS;

/// A `socket` call with this protocol gets a connection to the run's endpoint.
pub const ENDPOINT_PROTOCOL: c_int = 0x6e73_0001;
/// A `socket` call with this protocol fails with [`PROBE_ANSWER`] under the filter, and in another way elsewhere.
const PROBE_PROTOCOL: c_int = 0x6e73_0002;
const PROBE_ANSWER: Errno = Errno::ISNAM;

// These calls have the same numbers on every architecture.
pub const SYS_FCHMODAT2: c_long = 452;
const SYS_SETXATTRAT: c_long = 463;
const SYS_REMOVEXATTRAT: c_long = 466;
const SYS_FILE_SETATTR: c_long = 469;

/// From this version on, Landlock keeps files from being truncated.
const LANDLOCK_FOR_TRUNCATION: u32 = 3;

#[cfg(target_arch = "x86_64")]
const ARCHITECTURE: u32 = 0xc000_003e;
#[cfg(target_arch = "aarch64")]
const ARCHITECTURE: u32 = 0xc000_00b7;
/// On any other architecture, the filter refuses every call, so no command starts.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
const ARCHITECTURE: u32 = 0;
/// The calls of x86-64's second convention have numbers from this one on.
const FIRST_X32_CALL: u32 = 0x4000_0000;

const ALLOW: u32 = libc::SECCOMP_RET_ALLOW;
const SUPERVISE: u32 = libc::SECCOMP_RET_USER_NOTIF;

const fn fail(errno: c_int) -> u32 {
    libc::SECCOMP_RET_ERRNO | errno as u32
}

fn socket_of(protocol: c_int) -> rustix::io::Result<OwnedFd> {
    let protocol = NonZeroU32::new(protocol as u32).map(Protocol::from_raw);
    socket_with(AddressFamily::UNIX, SocketType::STREAM, SocketFlags::CLOEXEC, protocol)
}

/// Whether this process is under the filter.
pub fn is_supervised() -> bool {
    socket_of(PROBE_PROTOCOL).err() == Some(PROBE_ANSWER)
}

/// This works where Unix sockets are otherwise refused.
pub fn connect_to_endpoint() -> io::Result<UnixStream> {
    Ok(socket_of(ENDPOINT_PROTOCOL)?.into())
}

/// Holds if the 32 bits at `offset` in the call's description, less those outside `mask`, are `value`.
#[derive(Clone, Copy)]
struct Condition {
    offset: u32,
    mask: u32,
    value: u32,
}

/// A condition on the lower half of an argument, which is all that the kernel reads of an `int`.
fn masked(argument: u32, mask: c_int, value: c_int) -> Condition {
    Condition { offset: 16 + 8 * argument, mask: mask as u32, value: value as u32 }
}

fn equals(argument: u32, value: c_int) -> Condition {
    masked(argument, !0, value)
}

fn is_null(argument: u32) -> [Condition; 2] {
    let low = equals(argument, 0);
    [low, Condition { offset: low.offset + 4, ..low }]
}

fn statement(code: u32, k: u32) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: 0, k }
}

fn load(offset: u32) -> sock_filter {
    statement(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset)
}

/// Skips `jt` instructions if the comparison holds, and otherwise `jf`.
fn jump(comparison: u32, k: u32, jt: u8, jf: u8) -> sock_filter {
    sock_filter { jt, jf, ..statement(libc::BPF_JMP | comparison | libc::BPF_K, k) }
}

fn decide(action: u32) -> sock_filter {
    statement(libc::BPF_RET, action)
}

struct Filter(Vec<sock_filter>);

/// `landlock` is the kernel's version of Landlock. With `is_offline`, the supervisor makes every network socket.
pub fn program(landlock: u32, is_offline: bool) -> Vec<sock_filter> {
    let unknown = decide(fail(libc::ENOSYS));
    let native_calls_only = [
        load(4),
        jump(libc::BPF_JEQ, ARCHITECTURE, 1, 0),
        unknown,
        load(0),
        jump(libc::BPF_JGE, FIRST_X32_CALL, 0, 1),
        unknown,
    ];
    let mut filter = Filter(native_calls_only.into());
    // No filter sees the operations of io_uring.
    filter.always(&[libc::SYS_io_uring_setup], fail(libc::ENOSYS));
    // The supervisor could not read the arguments of a process that forbids debugging.
    filter.when(libc::SYS_prctl, &[equals(0, libc::PR_SET_DUMPABLE), equals(1, 0)], fail(0));
    filter.sockets(landlock, is_offline);
    filter.signals();
    filter.attributes();
    if landlock < LANDLOCK_FOR_TRUNCATION {
        filter.truncation();
    }
    filter.0.push(decide(ALLOW));
    filter.0
}

impl Filter {
    fn when(&mut self, call: c_long, conditions: &[Condition], action: u32) {
        // From a test, the rule's end is three instructions away for each condition that is left, and one for the action.
        let to_end = |left: usize| (3 * left + 1) as u8;
        self.0.extend([load(0), jump(libc::BPF_JEQ, call as u32, 0, to_end(conditions.len()))]);
        for (done, &Condition { offset, mask, value }) in conditions.iter().enumerate() {
            let keep = statement(libc::BPF_ALU | libc::BPF_AND | libc::BPF_K, mask);
            self.0.extend([load(offset), keep, jump(libc::BPF_JEQ, value, 0, to_end(conditions.len() - done - 1))]);
        }
        self.0.push(decide(action));
    }

    fn always(&mut self, calls: &[c_long], action: u32) {
        for &call in calls {
            self.when(call, &[], action);
        }
    }

    fn sockets(&mut self, landlock: u32, is_offline: bool) {
        use libc::{SYS_socket, SYS_socketpair};
        self.when(SYS_socket, &[equals(2, PROBE_PROTOCOL)], fail(PROBE_ANSWER.raw_os_error()));
        self.when(SYS_socket, &[equals(2, ENDPOINT_PROTOCOL)], SUPERVISE);
        if landlock < LANDLOCK_FOR_SOCKETS {
            self.when(SYS_socket, &[equals(0, libc::AF_UNIX)], fail(libc::EACCES));
            // Either end of such a pair can send to any path.
            for kind in [libc::SOCK_DGRAM, libc::SOCK_RAW] {
                self.when(SYS_socketpair, &[masked(1, 0xf, kind)], fail(libc::EACCES));
            }
        }
        if is_offline {
            for family in [libc::AF_UNIX, libc::AF_NETLINK] {
                self.when(SYS_socket, &[equals(0, family)], ALLOW);
            }
            self.when(SYS_socketpair, &[equals(0, libc::AF_UNIX)], ALLOW);
            self.always(&[SYS_socketpair], fail(libc::EAFNOSUPPORT));
            self.always(&[SYS_socket, libc::SYS_connect, libc::SYS_listen], SUPERVISE);
            // With this flag, sending also connects.
            for (call, flags) in [(libc::SYS_sendto, 3), (libc::SYS_sendmsg, 2), (libc::SYS_sendmmsg, 3)] {
                self.when(call, &[masked(flags, libc::MSG_FASTOPEN, libc::MSG_FASTOPEN)], fail(libc::EOPNOTSUPP));
            }
        }
    }

    fn signals(&mut self) {
        use libc::*;
        const F_SETSIG: c_int = 10;
        const F_SETOWN_EX: c_int = 15;
        const FIOSETOWN: c_int = 0x8901;
        const SIOCSPGRP: c_int = 0x8902;
        // Go's scheduler sends this signal very often, and processes ignore it unless they expect it.
        self.when(SYS_tgkill, &[equals(2, SIGURG)], ALLOW);
        self.when(SYS_prlimit64, &[equals(0, 0)], ALLOW);
        self.always(
            &[SYS_kill, SYS_tkill, SYS_tgkill, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo, SYS_prlimit64],
            SUPERVISE,
        );
        self.always(&[SYS_pidfd_send_signal], fail(ENOSYS));
        // These choose who gets which signal when a file is ready.
        self.when(SYS_fcntl, &[equals(1, F_SETOWN)], SUPERVISE);
        for (call, request) in
            [(SYS_fcntl, F_SETSIG), (SYS_fcntl, F_SETOWN_EX), (SYS_ioctl, FIOSETOWN), (SYS_ioctl, SIOCSPGRP)]
        {
            self.when(call, &[equals(1, request)], fail(EPERM));
        }
    }

    /// Landlock does not look at the calls that change a file's attributes by its path.
    fn attributes(&mut self) {
        use libc::*;
        self.when(SYS_utimensat, &is_null(1), ALLOW);
        self.always(&[SYS_fchmodat, SYS_FCHMODAT2, SYS_fchownat, SYS_utimensat], SUPERVISE);
        self.always(&[SYS_setxattr, SYS_lsetxattr, SYS_removexattr, SYS_lremovexattr], fail(EOPNOTSUPP));
        self.always(&[SYS_SETXATTRAT, SYS_REMOVEXATTRAT, SYS_FILE_SETATTR], fail(ENOSYS));
        #[cfg(target_arch = "x86_64")]
        {
            self.always(&[SYS_chmod, SYS_chown, SYS_lchown], SUPERVISE);
            self.always(&[SYS_utime, SYS_utimes, SYS_futimesat], fail(ENOSYS));
        }
    }

    /// Leaves only those ways to truncate a file that open it for writing.
    fn truncation(&mut self) {
        use libc::*;
        self.always(&[SYS_truncate], fail(EACCES));
        self.always(&[SYS_openat2], fail(ENOSYS));
        for mode in [O_RDONLY, O_ACCMODE] {
            self.when(SYS_openat, &[masked(2, O_ACCMODE | O_TRUNC, mode | O_TRUNC)], fail(EACCES));
            #[cfg(target_arch = "x86_64")]
            self.when(SYS_open, &[masked(1, O_ACCMODE | O_TRUNC, mode | O_TRUNC)], fail(EACCES));
        }
    }
}
