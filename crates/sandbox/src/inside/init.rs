//! The first process inside the boundary.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::os::fd::{IntoRawFd, OwnedFd, RawFd};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{Errno, FdFlags, fcntl_setfd};
use rustix::process::{self, DumpableBehavior, Pid, Signal, WaitOptions};

use crate::flush::flush;
use crate::inside::control_server::ControlServer;
use crate::inside::{confine, link_server};
use crate::mounts::boundary::STDIN_PATH;
use crate::mounts::git;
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

/// Runs the first process of a turn. The arguments are the descriptors of the channel, of the real standard error, of
/// an endpoint and of a link, between commas, of which the last two may be empty; the view's path; and the command.
/// Returns the exit status, or why the boundary could not be completed.
pub fn init(arguments: &[OsString]) -> io::Result<u8> {
    let ([descriptors, view, program, arguments @ ..], true) = (arguments, process::getpid().is_init()) else {
        return Err(io::Error::other("this is only for the first process of a turn"));
    };
    let [Some(channel), Some(stderr), control, link] = take_descriptors(descriptors)? else {
        return Err(Errno::BADF.into());
    };
    let signals = Signals::hold()?;
    // A descriptor of a file outside could be opened again for writing through /proc. One on a read-only mount cannot.
    let mut stdin = File::open(STDIN_PATH).ok();
    if let Some(file) = &mut stdin {
        if let Ok(offset @ 1..) = rustix::fs::tell(io::stdin()) {
            file.seek(SeekFrom::Start(offset))?;
        }
        rustix::stdio::dup2_stdin(file)?;
    }
    git::copy_index()?;
    process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    confine::scope()?;
    confine::forbid_typing()?;
    let server = control.map(ControlServer::new).transpose()?;
    link.map(link_server::serve).transpose()?;
    rustix::stdio::dup2_stderr(stderr)?;

    let wants_own_group = channel::receive(&channel) == Some((Message::Proceed, 1));
    let group = if wants_own_group { ProcessGroup::Own } else { ProcessGroup::Shared };
    if group == ProcessGroup::Own {
        process::setpgid(None, None)?;
        take_terminal(&signals);
    }
    let mut command = Command::new(program);
    signals.unblock_in(command.args(arguments));
    // Signals that came before there was a command to get them are discarded here, so that the relayed copies are
    // passed on.
    while signals.next().is_some() {}
    // This is sent first, so that the command cannot have run without the process outside knowing.
    channel::send(&channel, Message::Starting, 0);
    let status = match command.spawn() {
        Ok(child) => supervise(Pid::from_child(&child), group, &channel, server, &signals)?,
        Err(error) => {
            let errno = Errno::from_io_error(&error).unwrap_or(Errno::INVAL);
            channel::send(&channel, Message::NotStarted, errno.raw_os_error() as u64);
            if errno == Errno::NOENT { 127 } else { 126 }
        }
    };

    for name in names_of_other_processes().into_iter().take(MOST_NAMES) {
        let padded = u128::from_le_bytes(std::array::from_fn(|at| name.get(at).copied().unwrap_or(0)));
        channel::send(&channel, Message::NameStart, padded as u64);
        channel::send(&channel, Message::NameEnd, (padded >> 64) as u64);
    }
    // The write barrier: no writer is left, and what their mappings left in the kernel's cache reaches the view.
    end_other_processes();
    flush(Path::new(view));
    if let Some(Ok(offset)) = stdin.map(|mut file| file.stream_position()) {
        channel::send(&channel, Message::Consumed, offset);
    }
    Ok(status)
}

/// The names of the processes that the command has left running, without this program's own helpers.
fn names_of_other_processes() -> BTreeSet<Vec<u8>> {
    let processes = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let others = processes
        .filter(|entry| entry.file_name().to_str().and_then(|name| name.parse().ok()).is_some_and(|pid: u32| pid > 1));
    let name_unless_dead = |entry: std::fs::DirEntry| {
        // The line starts "PID (NAME) STATE", and the name may have any byte in it.
        let line = std::fs::read(entry.path().join("stat")).ok()?;
        let (start, end) = (line.iter().position(|&byte| byte == b'(')?, line.iter().rposition(|&byte| byte == b')')?);
        let name = line.get(start + 1..end)?;
        (line.get(end + 2) != Some(&b'Z') && name != b"neuron-store").then(|| name.to_vec())
    };
    others.filter_map(name_unless_dead).collect()
}

/// Returns once this is the only process of the turn.
fn end_other_processes() {
    loop {
        // This is `kill(-1)`, which reaches every other process of the namespace.
        let found_any = process::kill_process_group(Pid::INIT, Signal::KILL).is_ok();
        // Both calls are made each time: a process counts as found until it has been reaped.
        let reaped_one = process::wait(WaitOptions::empty()).is_ok();
        if !found_any && !reaped_one {
            return;
        }
    }
}

/// Returns the named descriptors, and closes every other that could lead to a file. Pipes stay, for process
/// substitution and make's job server.
fn take_descriptors(wanted: &OsString) -> io::Result<[Option<OwnedFd>; 4]> {
    let wanted: Vec<_> =
        wanted.to_string_lossy().split(',').take(4).map(|number| number.parse::<RawFd>().ok()).collect();
    let mut taken = [None, None, None, None];
    for (number, fd, target) in confine::inherited()? {
        if let Some(place) = wanted.iter().position(|&wanted| wanted == Some(number)) {
            fcntl_setfd(&fd, FdFlags::CLOEXEC)?;
            taken[place] = Some(fd);
        } else if target.starts_with("pipe:") {
            let _ = fd.into_raw_fd();
        }
    }
    Ok(taken)
}

fn take_terminal(signals: &Signals) {
    signals.with_ttou_blocked(|| {
        let _ = rustix::termios::tcsetpgrp(io::stdin(), Pid::INIT);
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
            if process::getpgid(Some(command)) == Ok(Pid::INIT) {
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
