//! Takes signals from a descriptor instead of being killed by them.
//!
//! A blocked signal stays blocked across `exec`. That is how bubblewrap survives Ctrl-C while the command, which gets
//! the signals back, cleans up.
#![allow(unsafe_code)]

use std::io;
use std::mem::{MaybeUninit, offset_of};
use std::os::fd::{AsFd, BorrowedFd, FromRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

use libc::{
    SIG_BLOCK, SIG_UNBLOCK, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2, c_int, sigset_t,
};

const RELAYED: [c_int; 7] = [SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGTSTP, SIGUSR1, SIGUSR2];

fn set_of(signals: impl IntoIterator<Item = c_int>) -> sigset_t {
    let mut set = MaybeUninit::uninit();
    // SAFETY: `sigemptyset` initialises the set before anything reads it.
    unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        for signal in signals {
            libc::sigaddset(set.as_mut_ptr(), signal);
        }
        set.assume_init()
    }
}

fn mask(how: c_int, set: &sigset_t) {
    // SAFETY: the set is initialised, and the old mask is not asked for.
    unsafe { libc::pthread_sigmask(how, set, std::ptr::null_mut()) };
}

fn is_ignored(signal: c_int) -> bool {
    let mut action = MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: with no new action this only fills in `action`, for which all zeros is valid too.
    unsafe {
        libc::sigaction(signal, std::ptr::null(), action.as_mut_ptr()) == 0
            && action.assume_init().sa_sigaction == libc::SIG_IGN
    }
}

fn use_default_action(signal: c_int) {
    // SAFETY: the default action runs no code of this process.
    unsafe { libc::signal(signal, libc::SIG_DFL) };
}

/// Lets this process and those that it starts wait for their children. While `SIGCHLD` is ignored, which a process
/// inherits from its parent, the kernel discards every child's exit status.
pub fn reset_child_signal() {
    if is_ignored(SIGCHLD) {
        use_default_action(SIGCHLD);
    }
}

/// Stops ignoring and blocking the signals that this process's parent did, for a process that outlives its parent and
/// works for others. Call it before any thread is started.
pub fn reset_signals() {
    let all = 1..=libc::SIGRTMAX();
    // Rust's runtime ignores `SIGPIPE` on purpose, and restores it in child processes.
    for signal in all.clone().filter(|&signal| signal != libc::SIGPIPE && is_ignored(signal)) {
        use_default_action(signal);
    }
    mask(SIG_UNBLOCK, &set_of(all));
}

/// Whether this process's group is in the foreground of `terminal`.
pub fn has_terminal(terminal: impl AsFd) -> bool {
    // A group that was made outside this PID namespace has the number 0, which rustix's `getpgrp` cannot return.
    // SAFETY: the call has no arguments and cannot fail.
    let own = unsafe { libc::getpgrp() };
    rustix::termios::tcgetpgrp(terminal).is_ok_and(|group| group.as_raw_nonzero().get() == own)
}

pub struct ReceivedSignal {
    pub signal: c_int,
    pub from_terminal: bool,
}

/// While this lives, the signals that would end or suspend the process wait to be read. The process must have no other
/// threads.
pub struct Signals {
    set: sigset_t,
    fd: OwnedFd,
}

impl Signals {
    /// Blocks the signals. What `nohup` or a shell has set to be ignored stays so, except for `SIGCHLD`.
    pub fn hold() -> io::Result<Self> {
        Self::hold_also(&[])
    }

    /// As [`Self::hold`], and the terminal cannot stop this process for what another of its group does.
    pub(crate) fn hold_with_stops() -> io::Result<Self> {
        Self::hold_also(&[libc::SIGTTIN, libc::SIGTTOU])
    }

    fn hold_also(more: &[c_int]) -> io::Result<Self> {
        reset_child_signal();
        let set = set_of(RELAYED.iter().chain(more).copied().filter(|&signal| !is_ignored(signal)).chain([SIGCHLD]));
        mask(SIG_BLOCK, &set);
        // SAFETY: the set is initialised.
        let fd = unsafe { libc::signalfd(-1, &set, libc::SFD_CLOEXEC | libc::SFD_NONBLOCK) };
        if fd < 0 {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the descriptor is new, and nothing else owns it.
        Ok(Self { set, fd: unsafe { OwnedFd::from_raw_fd(fd) } })
    }

    /// Takes the waiting signals, and tells whether one of them asks this process to end.
    pub fn were_told_to_end(&self) -> bool {
        let waiting: Vec<_> = std::iter::from_fn(|| self.next()).collect();
        waiting.iter().any(|received| matches!(received.signal, SIGINT | SIGQUIT | SIGTERM | SIGHUP))
    }

    /// The next waiting signal, if any.
    pub(crate) fn next(&self) -> Option<ReceivedSignal> {
        let mut info = [0; size_of::<libc::signalfd_siginfo>()];
        rustix::io::read(&self.fd, &mut info).ok()?;
        let field = |at: usize| info[at..].first_chunk().map(|&number| c_int::from_ne_bytes(number));
        let from_terminal = field(offset_of!(libc::signalfd_siginfo, ssi_code))? == libc::SI_KERNEL;
        Some(ReceivedSignal { signal: field(offset_of!(libc::signalfd_siginfo, ssi_signo))?, from_terminal })
    }

    /// Lets the command that is about to be started have its signals.
    pub(crate) fn unblock_in(&self, command: &mut Command) {
        let set = self.set;
        // SAFETY: the closure makes one async-signal-safe call.
        unsafe {
            command.pre_exec(move || {
                mask(SIG_UNBLOCK, &set);
                Ok(())
            })
        };
    }

    /// Suspends this process group as Ctrl-Z does, and returns once it is resumed.
    pub(crate) fn suspend(&self) {
        let _ = rustix::process::kill_current_process_group(rustix::process::Signal::TSTP);
        mask(SIG_UNBLOCK, &set_of([SIGTSTP]));
        mask(SIG_BLOCK, &set_of([SIGTSTP]));
    }

    /// Runs `change` with the signal blocked that stops a background process for changing the terminal.
    pub(crate) fn with_ttou_blocked(&self, change: impl FnOnce()) {
        mask(SIG_BLOCK, &set_of([libc::SIGTTOU]));
        change();
        // SAFETY: the set is initialised.
        if unsafe { libc::sigismember(&self.set, libc::SIGTTOU) } == 0 {
            mask(SIG_UNBLOCK, &set_of([libc::SIGTTOU]));
        }
    }
}

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.fd.as_fd()
    }
}

impl Drop for Signals {
    fn drop(&mut self) {
        // The signals that are still waiting were meant for the command.
        while self.next().is_some() {}
        mask(SIG_UNBLOCK, &self.set);
    }
}
