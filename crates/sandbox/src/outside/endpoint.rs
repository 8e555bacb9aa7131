//! The socket at which a running command can call, and the control that the process outside has over the processes
//! inside.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustix::event::{PollFd, PollFlags, poll};

use crate::flush::flush_turn;
use crate::protocol::control::{self, Kind};

pub struct Endpoint {
    control: OwnedFd,
    listener: UnixListener,
    /// The turn's own `/proc`.
    processes: OwnedFd,
    /// The view's path outside the turn.
    view: PathBuf,
    /// The view's path in the turn.
    shown: PathBuf,
    /// Locked while an order is sent, and while the turn is frozen, when the first process takes no other order.
    ordering: Mutex<()>,
    executing: Mutex<()>,
}

/// While this lives, the turn's processes are stopped and all that they wrote has reached the view.
pub struct Frozen<'a> {
    control: &'a OwnedFd,
    _ordering: MutexGuard<'a, ()>,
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
    /// Waits for the first process to send the socket. `None` if the boundary was never completed.
    pub(crate) fn new(control: OwnedFd, view: &Path, shown: &Path) -> Option<Self> {
        let [listener, processes] = control::receive(&control)?.descriptors.try_into().ok()?;
        let (listener, view, shown) = (listener.into(), view.to_owned(), shown.to_owned());
        Some(Self {
            control,
            listener,
            processes,
            view,
            shown,
            ordering: Mutex::default(),
            executing: Mutex::default(),
        })
    }

    /// The next caller, or `None` once the command has ended.
    pub fn accept(&self) -> Option<UnixStream> {
        let mut ready = [PollFd::new(&self.control, PollFlags::RDHUP), PollFd::new(&self.listener, PollFlags::IN)];
        rustix::io::retry_on_intr(|| poll(&mut ready, None)).ok()?;
        let has_ended = !ready[0].revents().is_empty();
        if has_ended {
            return None;
        }
        self.listener.accept().ok().map(|(caller, _)| caller)
    }

    fn order(&self, kind: Kind, bytes: &[u8], descriptors: &[BorrowedFd<'_>]) -> io::Result<MutexGuard<'_, ()>> {
        let ordering = self.ordering.lock().unwrap_or_else(PoisonError::into_inner);
        control::send(&self.control, kind, bytes, descriptors).map(|()| ordering)
    }

    pub fn freeze(&self) -> io::Result<Frozen<'_>> {
        let _ordering = self.order(Kind::Freeze, &[], &[])?;
        let message = control::receive(&self.control).ok_or_else(ended)?.bytes;
        if !message.is_empty() {
            return Err(io::Error::other(String::from_utf8_lossy(&message)));
        }
        let frozen = Frozen { control: &self.control, _ordering };
        // This is done from outside the turn, because the first process may not read the memory map of a process that
        // forbids debugging.
        let processes = PathBuf::from(format!("/proc/self/fd/{}", self.processes.as_raw_fd()));
        flush_turn(&self.view, &self.shown, &processes)?;
        Ok(frozen)
    }

    /// Has the first process run `command` as it ran the turn's own, so that the caller cannot make up its exit status.
    /// The command is ended if `caller` hangs up. One runs at a time.
    pub fn execute(&self, command: &[String], output: &mut dyn Write, caller: &UnixStream) -> io::Result<u8> {
        let words = command.join("\0");
        if words.len() > control::LONGEST || command.iter().any(|word| word.contains('\0')) {
            return Err(io::Error::other("the command is longer than 64 KiB, or has a NUL in it"));
        }
        let _alone = self.executing.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut printed, output_end) = io::pipe()?;
        let (mut status, status_end) = io::pipe()?;
        drop(self.order(Kind::Execute, words.as_bytes(), &[output_end.as_fd(), status_end.as_fd()])?);
        drop(status_end);
        let mut piece = vec![0; 1 << 20];
        loop {
            let mut ready = [
                PollFd::new(&printed, PollFlags::IN),
                PollFd::new(&status, PollFlags::IN),
                PollFd::new(caller, PollFlags::empty()),
            ];
            rustix::io::retry_on_intr(|| poll(&mut ready, None))?;
            let [has_printed, has_ended, has_hung_up] = ready.map(|fd| !fd.revents().is_empty());
            // One read empties the pipe, and `output_end` keeps it from ever being at its end.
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
