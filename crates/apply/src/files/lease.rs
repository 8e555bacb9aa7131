//! Read leases, by which the kernel guarantees that nobody has a file open for writing.
//!
//! While one is held, whoever opens the file for writing waits, and the lease shows as broken. It ends when the file
//! is closed, so hold it briefly.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;

use neuron_worktree::FilesystemKind;

/// The `libc` crate lacks this constant. It has this value on every architecture that Rust supports.
const F_SETSIG: libc::c_int = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lease {
    Granted,
    /// Somebody has the file open for writing.
    Refused,
    /// The file has another owner, or its filesystem has no leases. This does not mean that the file is free.
    CannotTell,
}

fn fcntl(file: &File, command: libc::c_int, argument: libc::c_int) -> io::Result<libc::c_int> {
    // SAFETY: the descriptor is open, and each command used here takes an integer and touches no memory.
    let result = unsafe { libc::fcntl(file.as_raw_fd(), command, argument) };
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// Asks for a read lease on `file`, which is open only for reading. An error means [`Lease::CannotTell`].
pub fn take(file: &File) -> io::Result<Lease> {
    // A break is announced by a signal, and the default one would kill us. SIGURG is ignored unless handled.
    match fcntl(file, F_SETSIG, libc::SIGURG).and_then(|_| fcntl(file, libc::F_SETLEASE, libc::F_RDLCK)) {
        Ok(_) => Ok(Lease::Granted),
        Err(error) if FilesystemKind::of(file).leases_need_delegation() => Err(error),
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(Lease::Refused),
        Err(error) => Err(error),
    }
}

pub fn is_intact(file: &File) -> bool {
    fcntl(file, libc::F_GETLEASE, 0).is_ok_and(|kind| kind == libc::F_RDLCK)
}

pub fn release(file: &File) {
    // The call fails only when there is no lease to give up.
    let _ = fcntl(file, libc::F_SETLEASE, libc::F_UNLCK);
}
