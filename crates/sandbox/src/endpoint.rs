//! One run's socket, and the hold that the process outside has on the processes inside.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustix::event::{PollFd, PollFlags, poll};

use crate::control::{self, Kind};
use crate::flush_mappings;

/// Where the command finds it. `/run` is the turn's own, so nothing outside and no other run can.
pub const ENDPOINT_PATH: &str = "/run/neuron-store/endpoint";

pub struct Endpoint {
    control: OwnedFd,
    listener: UnixListener,
    /// The turn's own `/proc`.
    processes: OwnedFd,
    /// The view's path outside the turn.
    view: PathBuf,
    /// Held while the turn is frozen, when the first process takes no other order.
    speaking: Mutex<()>,
    executing: Mutex<()>,
}

/// While this lives, the turn's processes are stopped and all that they wrote has reached the view.
pub struct Frozen<'a> {
    control: &'a OwnedFd,
    _speaking: MutexGuard<'a, ()>,
}

impl Drop for Frozen<'_> {
    fn drop(&mut self) {
        let _ = control::send(self.control, Kind::Thaw, &[], &[]);
    }
}

fn ended() -> io::Error {
    io::Error::other("the command has ended")
}

impl Endpoint {
    /// `None` if the boundary never stood.
    pub(crate) fn new(control: OwnedFd, view: &Path) -> Option<Self> {
        let [listener, processes] = control::receive(&control)?.descriptors.try_into().ok()?;
        let (listener, view) = (listener.into(), view.to_owned());
        Some(Self { control, listener, processes, view, speaking: Mutex::default(), executing: Mutex::default() })
    }

    /// The next caller, or `None` once the command has ended.
    pub fn accept(&self) -> Option<UnixStream> {
        let mut ready = [PollFd::new(&self.control, PollFlags::RDHUP), PollFd::new(&self.listener, PollFlags::IN)];
        rustix::io::retry_on_intr(|| poll(&mut ready, None)).ok()?;
        ready[0].revents().is_empty().then(|| Some(self.listener.accept().ok()?.0))?
    }

    fn order(&self, kind: Kind, bytes: &[u8], descriptors: &[BorrowedFd<'_>]) -> io::Result<MutexGuard<'_, ()>> {
        let speaking = self.speaking.lock().unwrap_or_else(PoisonError::into_inner);
        control::send(&self.control, kind, bytes, descriptors).map(|()| speaking)
    }

    pub fn freeze(&self) -> io::Result<Frozen<'_>> {
        let _speaking = self.order(Kind::Freeze, &[], &[])?;
        let complaint = control::receive(&self.control).ok_or_else(ended)?.bytes;
        if !complaint.is_empty() {
            return Err(io::Error::other(String::from_utf8_lossy(&complaint)));
        }
        let frozen = Frozen { control: &self.control, _speaking };
        // This is done from outside the turn, because the first process may not read the memory map of a process that
        // forbids debugging.
        flush_mappings(&self.view, Path::new(&format!("/proc/self/fd/{}", self.processes.as_raw_fd())))?;
        Ok(frozen)
    }

    /// Has the first process run `command` as the run's own was, so that its exit status is not the caller's word. It
    /// is ended if `caller` hangs up. One runs at a time.
    pub fn execute(&self, command: &[String], output: &mut dyn Write, caller: &UnixStream) -> io::Result<u8> {
        let words = command.join("\0");
        if words.len() > control::LONGEST || command.iter().any(|word| word.contains('\0')) {
            return Err(io::Error::other("the command is longer than 64 KiB, or has a NUL in it"));
        }
        let _alone = self.executing.lock().unwrap_or_else(PoisonError::into_inner);
        let ((mut printed, printer), (mut status, reporter)) = (io::pipe()?, io::pipe()?);
        drop(self.order(Kind::Execute, words.as_bytes(), &[printer.as_fd(), reporter.as_fd()])?);
        drop(reporter);
        let mut piece = vec![0; 1 << 20];
        loop {
            let mut ready = [
                PollFd::new(&printed, PollFlags::IN),
                PollFd::new(&status, PollFlags::IN),
                PollFd::new(caller, PollFlags::empty()),
            ];
            rustix::io::retry_on_intr(|| poll(&mut ready, None))?;
            let [has_printed, has_ended, has_hung_up] = ready.map(|fd| !fd.revents().is_empty());
            // One read empties the pipe, and `printer` keeps it from ever being at its end.
            if has_printed {
                let len = printed.read(&mut piece)?;
                output.write_all(&piece[..len])?;
            }
            if has_ended {
                return status.read_exact(&mut piece[..1]).map(|()| piece[0]).map_err(|_| ended());
            } else if has_hung_up {
                return self.order(Kind::Cancel, &[], &[]).and(Err(io::ErrorKind::BrokenPipe.into()));
            }
        }
    }
}
