//! The first process inside the boundary, from when it starts the command until it is the turn's only process.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::io;
use std::os::fd::OwnedFd;
use std::process::Command;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::process::{self, Pid, Signal, WaitOptions};

use crate::inside::control_server::ControlServer;
use crate::processes::{Status, descendants};
use crate::protocol::channel::{self, Message};
use crate::signals::{ReceivedSignal, Signals};

/// A signal sent to the whole process group reaches the command directly, this process, and the one outside, which
/// relays it. A relayed signal this soon after the same one came here is that echo.
const ECHO: Duration = Duration::from_millis(250);

/// How many names of leftover processes are reported.
const MOST_NAMES: usize = 20;

/// Which process group the turn runs in.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ProcessGroup {
    /// A group of its own, which has the terminal.
    Own,
    /// The group of the process outside, as in a pipeline or script.
    Shared,
}

/// Runs the command, ends all that it has left running, and returns its exit status.
pub fn run_command(
    program: &OsString,
    arguments: &[OsString],
    channel: &OwnedFd,
    server: Option<ControlServer>,
    signals: &Signals,
) -> io::Result<u8> {
    let wants_own_group = channel::receive(channel) == Some((Message::Proceed, 1));
    let group = if wants_own_group { ProcessGroup::Own } else { ProcessGroup::Shared };
    if group == ProcessGroup::Own {
        process::setpgid(None, None)?;
        take_terminal(signals);
    }
    let mut command = Command::new(program);
    signals.unblock_in(command.args(arguments));
    // Signals that came before there was a command to get them are discarded here, so that the relayed copies are
    // passed on.
    while signals.next().is_some() {}
    // This is sent first, so that the command cannot have run without the process outside knowing.
    channel::send(channel, Message::Starting, 0);
    let status = match command.spawn() {
        Ok(child) => supervise(Pid::from_child(&child), group, channel, server, signals)?,
        Err(error) => {
            let errno = Errno::from_io_error(&error).unwrap_or(Errno::INVAL);
            channel::send(channel, Message::NotStarted, errno.raw_os_error() as u64);
            if errno == Errno::NOENT { 127 } else { 126 }
        }
    };

    for name in names_of_other_processes().into_iter().take(MOST_NAMES) {
        let padded = u128::from_le_bytes(std::array::from_fn(|at| name.get(at).copied().unwrap_or(0)));
        channel::send(channel, Message::NameStart, padded as u64);
        channel::send(channel, Message::NameEnd, (padded >> 64) as u64);
    }
    end_other_processes();
    Ok(status)
}

/// The names of the processes that the command has left running, without this program's own helpers.
fn names_of_other_processes() -> BTreeSet<Vec<u8>> {
    let others = descendants().into_iter().filter_map(Status::of);
    others.filter(|other| other.state != b'Z' && other.name != b"neuron-store").map(|other| other.name).collect()
}

/// Returns once this is the only process of the turn.
fn end_other_processes() {
    loop {
        // This is `kill(-1)`, which reaches every other process of the namespace. Without namespaces, the supervisor has it
        // reach the turn's processes alone.
        let found_any = process::kill_process_group(Pid::INIT, Signal::KILL).is_ok();
        // Both calls are made each time: a process counts as found until it has been reaped. One that the supervisor has
        // missed may live on, so only a namespace's first process may wait for a child without a limit.
        let has_children = if process::getpid().is_init() {
            process::wait(WaitOptions::empty()).is_ok()
        } else {
            while let Ok(Some(_)) = process::wait(WaitOptions::NOHANG) {}
            process::wait(WaitOptions::NOHANG).is_ok()
        };
        if !found_any && !has_children {
            return;
        }
    }
}

fn take_terminal(signals: &Signals) {
    signals.with_ttou_blocked(|| {
        let _ = rustix::termios::tcsetpgrp(io::stdin(), process::getpid());
    });
}

/// Reads one message from outside, and signals the command as it says. `last_seen` is when each signal last came to
/// this process directly.
fn forward_message(
    channel: &OwnedFd,
    command: Pid,
    group: ProcessGroup,
    last_seen: &HashMap<i32, Instant>,
    signals: &Signals,
) -> rustix::io::Result<()> {
    match channel::receive(channel) {
        Some((Message::Signal, number)) => {
            let is_echo = last_seen.get(&(number as i32)).is_some_and(|seen| seen.elapsed() < ECHO);
            match Signal::from_named_raw(number as i32) {
                Some(signal) if !is_echo => process::kill_process(command, signal),
                _ => Ok(()),
            }
        }
        Some((Message::Proceed, foreground)) if group == ProcessGroup::Own => {
            if foreground == 1 {
                take_terminal(signals);
            }
            // Exactly once: a second would wake a program that has meanwhile stopped itself again.
            if process::getpgid(Some(command)) == Ok(process::getpid()) {
                process::kill_current_process_group(Signal::CONT)
            } else {
                process::kill_process(command, Signal::CONT)
            }
        }
        Some(_) => process::kill_process(command, Signal::CONT),
        // With nobody outside, the turn is over.
        None => process::kill_process(command, Signal::KILL),
    }
}

/// Reaps orphans and relays signals until the command ends.
fn supervise(
    command: Pid,
    group: ProcessGroup,
    channel: &OwnedFd,
    mut server: Option<ControlServer>,
    signals: &Signals,
) -> io::Result<u8> {
    let own_group = group == ProcessGroup::Own;
    let mut last_seen = HashMap::new();
    loop {
        let mut ready = vec![PollFd::new(channel, PollFlags::IN), PollFd::new(signals, PollFlags::IN)];
        ready.extend(server.iter().map(|server| PollFd::new(&server.control, PollFlags::IN)));
        rustix::io::retry_on_intr(|| poll(&mut ready, None))?;
        let [has_message, has_order] = [0, 2].map(|at| ready.get(at).is_some_and(|fd| !fd.revents().is_empty()));
        if has_order && server.as_mut().is_some_and(|server| server.serve_one(signals).is_break()) {
            server = None;
        }
        while let Some(ReceivedSignal { signal, from_terminal }) = signals.next() {
            last_seen.insert(signal, Instant::now());
            if own_group && from_terminal && matches!(signal, libc::SIGINT | libc::SIGQUIT | libc::SIGHUP) {
                channel::send(channel, Message::Signal, signal as u64);
            }
        }
        if has_message {
            // Signalling fails only if the command has ended, which the wait below finds out.
            let _ = forward_message(channel, command, group, &last_seen, signals);
        }
        while let Ok(Some((pid, status))) = process::wait(WaitOptions::NOHANG | WaitOptions::UNTRACED) {
            let ended = status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal));
            match (ended, status.stopping_signal()) {
                (Some(code), _) if pid == command => return Ok(code as u8),
                (Some(code), _) => {
                    if let Some(server) = &mut server {
                        server.reaped(pid, code as u8);
                    }
                }
                _ if pid != command => {}
                // In a shared group, the other signals have stopped the outer process too.
                (_, Some(signal)) if own_group || signal == libc::SIGTSTP => {
                    channel::send(channel, Message::Stopped, signal as u64)
                }
                _ => {}
            }
        }
    }
}
