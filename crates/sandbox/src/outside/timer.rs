//! A deadline after which a running command is ended. Any thread can move it while the command runs.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use rustix::time::{
    Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, Timespec, timerfd_create, timerfd_settime,
};

/// The kernel refuses a time that is too far off, and nobody waits for a century.
const FURTHEST: Duration = Duration::from_secs(100 * 365 * 24 * 3600);

pub struct Timer(OwnedFd);

impl Timer {
    /// A timer that is not set.
    pub fn new() -> io::Result<Self> {
        Ok(Self(timerfd_create(TimerfdClockId::Monotonic, TimerfdFlags::CLOEXEC | TimerfdFlags::NONBLOCK)?))
    }

    /// Has the timer expire after `delay`, or never.
    pub fn set(&self, delay: Option<Duration>) {
        let never = Timespec { tv_sec: 0, tv_nsec: 0 };
        // To the kernel, no delay at all means never.
        let delay = delay.and_then(|delay| delay.clamp(Duration::from_nanos(1), FURTHEST).try_into().ok());
        let setting = Itimerspec { it_interval: never, it_value: delay.unwrap_or(never) };
        // The call fails only for arguments that are not valid.
        let _ = timerfd_settime(&self.0, TimerfdTimerFlags::empty(), &setting);
    }

    /// Whether the timer has expired since this was last asked.
    pub(crate) fn has_expired(&self) -> bool {
        rustix::io::read(&self.0, &mut [0; 8]).is_ok()
    }
}

impl AsFd for Timer {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
