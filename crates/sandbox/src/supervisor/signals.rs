//! Lets a turn signal, and set the limits of, its own processes alone. Its first process is not among them.

use rustix::io::{Errno, Result};
use rustix::process::Pid;

use super::kernel::{self, Call, Reply};
use crate::processes::{Status, descendants, is_descendant};

pub fn check(call: &Call) -> Result<Reply> {
    let target = call.int(if call.number == libc::SYS_fcntl { 2 } else { 0 });
    match Pid::from_raw(target.max(0)) {
        Some(process) => match is_descendant(process) {
            Some(true) => Ok(Reply::Continue),
            Some(false) => Err(Errno::PERM),
            None => Err(Errno::SRCH),
        },
        None if call.number == libc::SYS_kill => signal_group(call),
        None if call.number == libc::SYS_fcntl && target == 0 => Ok(Reply::Continue),
        None => Err(Errno::PERM),
    }
}

/// Signals the turn's members of a process group, which in a script also has the person's processes.
fn signal_group(call: &Call) -> Result<Reply> {
    let caller = Pid::from_raw(call.thread as i32);
    let group_of = |process| Status::of(process).map(|status| status.group);
    let group = match call.int(0) {
        -1 => None,
        0 => Some(caller.and_then(group_of).ok_or(Errno::SRCH)?),
        negative => Some(negative.checked_neg().ok_or(Errno::SRCH)?),
    };
    let is_target = |&process: &Pid| if group.is_some() { group_of(process) == group } else { Some(process) != caller };
    let mut outcome = Err(Errno::SRCH);
    for process in descendants().into_iter().filter(is_target) {
        outcome = kernel::kill(process.as_raw_nonzero().get(), call.int(1)).or(outcome);
    }
    Ok(outcome.into())
}
