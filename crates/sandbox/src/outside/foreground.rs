//! Takes the terminal from a turn whose processes are stopped, and gives it back.

use std::fs::{self, File};

use rustix::process::{Pid, getpgrp, getpid};
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcgetpgrp, tcsetattr, tcsetpgrp};

use crate::signals::Signals;

/// While this lives, this process's group is the terminal's foreground. Dropping it puts back the group and the settings.
pub struct Foreground<'a> {
    terminal: File,
    group: Pid,
    settings: Termios,
    signals: &'a Signals,
}

fn parent_of(process: Pid) -> Option<Pid> {
    let status = fs::read_to_string(format!("/proc/{}/status", process.as_raw_nonzero())).ok()?;
    Pid::from_raw(status.lines().find_map(|line| line.strip_prefix("PPid:"))?.trim().parse().ok()?)
}

impl<'a> Foreground<'a> {
    /// `None` if there is no terminal, or if it is with a job that this process did not start, as after `bg`.
    pub fn take(signals: &'a Signals) -> Option<Self> {
        let terminal = File::options().read(true).write(true).open("/dev/tty").ok()?;
        let (group, settings) = (tcgetpgrp(&terminal).ok()?, tcgetattr(&terminal).ok()?);
        let is_descendant =
            std::iter::successors(Some(group), |&process| parent_of(process)).any(|pid| pid == getpid());
        if !is_descendant && !crate::signals::has_terminal(&terminal) {
            return None;
        }
        let mut is_taken = !is_descendant;
        if is_descendant {
            signals.with_ttou_blocked(|| is_taken = tcsetpgrp(&terminal, getpgrp()).is_ok());
        }
        is_taken.then_some(Self { terminal, group, settings, signals })
    }

    pub fn terminal(&self) -> &File {
        &self.terminal
    }

    /// The terminal's settings as the turn had them.
    pub fn settings(&self) -> &Termios {
        &self.settings
    }
}

impl Drop for Foreground<'_> {
    fn drop(&mut self) {
        // Both calls fail only if the terminal or the turn has gone.
        self.signals.with_ttou_blocked(|| {
            let _ = tcsetattr(&self.terminal, OptionalActions::Drain, &self.settings);
            let _ = tcsetpgrp(&self.terminal, self.group);
        });
    }
}
