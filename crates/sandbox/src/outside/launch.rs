//! Starts a turn's first process, and stands between the turn and the person's shell until it ends.
//!
//! In a pipeline or script the turn stays in our process group, so that the rest of the job keeps the terminal. With
//! the terminal to itself it gets a group of its own, because a shell cannot do job control from a group that has no
//! number in its namespace; this process then stops and continues in step with it.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::SeekFrom;
use rustix::process::{Signal, getpgrp, kill_current_process_group};
use rustix::termios::{tcgetpgrp, tcsetpgrp};

use crate::error::SandboxError;
use crate::mounts::boundary::Boundary;
use crate::mounts::command::{Bubblewrap, CopyMounts};
use crate::mounts::extras::Extras;
use crate::outside::cgroup::Cgroup;
use crate::outside::endpoint::Endpoint;
use crate::outside::link::Link;
use crate::outside::orphans;
use crate::outside::timer::Timer;
use crate::protocol::channel::{self, Message};
use crate::signals::{Signals, has_terminal};
use crate::unmounted::{Options, Prepared};

/// How often bubblewrap is started. It fails if a mount disappears while it copies the mount table, as another turn's
/// may. Only a failure before the command has started is tried again.
const ATTEMPTS: usize = 3;

/// How long a command whose time is up has to clean up.
const GRACE: Duration = Duration::from_secs(2);
const TIMED_OUT: i32 = 124;

/// How a command ended.
#[derive(Debug, Default)]
pub struct Ending {
    /// The exit status as a shell gives it: 128+N for a signal, 127 for not found, 126 for not executable.
    pub status: i32,
    /// Whether this process was told to end or lost track of the command. If so, the command cannot be taken to have
    /// finished, whatever its status says.
    pub cut_off: bool,
    /// Why the command could not be started.
    pub not_started: Option<io::Error>,
    /// Whether the command was ended by its [`Timer`]. Its status is then 124, as `timeout` gives it.
    pub timed_out: bool,
    /// The names of the processes that the command left running, and that were ended with it.
    pub left_running: Vec<Vec<u8>>,
    /// The names of the files that a command without mounts made outside the project, and that could not be kept.
    pub not_kept: Vec<OsString>,
}

/// Where a command's standard output goes.
#[derive(Clone, Copy, Debug)]
pub enum Stdout<'a> {
    Inherit,
    /// To this process's standard error, which keeps standard output free for JSON.
    ToStderr,
    /// To this descriptor, with its standard error. The command then has no input, and is not given the terminal.
    Detached(BorrowedFd<'a>),
    /// To this socket, which is the command's standard input too. The command is not given the terminal.
    Connected(BorrowedFd<'a>),
}

/// What a command may use.
#[derive(Clone, Copy, Default)]
pub struct Limits<'a> {
    pub timer: Option<&'a Timer>,
    pub cgroup: Option<&'a Cgroup>,
}

/// What enforces a boundary.
#[derive(Clone, Copy)]
pub enum Mechanism<'a> {
    /// Bubblewrap's namespaces and mounts.
    Namespaces(CopyMounts<'a>),
    /// Landlock and seccomp. The command runs at the workspace's own path, which must be a real directory.
    Landlock(Options<'a>),
}

/// A command to run behind a boundary.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub boundary: &'a Boundary,
    pub mechanism: Mechanism<'a>,
    pub extras: &'a Extras,
    pub command: &'a [OsString],
    pub stdout: Stdout<'a>,
    pub limits: Limits<'a>,
    /// If given, this gets the run's endpoint on a thread of its own. It must return when that has no more callers.
    pub serve: Option<&'a (dyn Fn(Endpoint) + Sync)>,
    /// If given, this gets the run's link on a thread of its own. It must let the command start, and return when the run ends.
    pub relay: Option<&'a (dyn Fn(Link) + Sync)>,
    /// The variables of this process's that the command does not get.
    pub dropped_variables: &'a [OsString],
}

impl Job<'_> {
    /// Runs the command with this process's environment and standard streams. When this returns, everything that the
    /// command started has ended and the view has been flushed.
    pub fn run(self, signals: &Signals) -> Result<Ending, SandboxError> {
        let terminal = File::open("/dev/tty").ok().filter(|terminal| has_terminal(terminal));
        let prepared = match self.mechanism {
            Mechanism::Landlock(options) => Some(Prepared::new(self.boundary, self.extras, options)?),
            Mechanism::Namespaces(_) => None,
        };
        let (view, is_unmounted) = (&self.boundary.view, prepared.is_some());
        let shown = if is_unmounted { view } else { self.boundary.workdir() };
        // The thread inherits the held signals.
        let once = || {
            std::thread::scope(|scope| {
                let connect = |serve| {
                    let (outer, inner) = channel::pair()?;
                    std::thread::Builder::new()
                        .spawn_scoped(scope, move || Endpoint::new(outer, view, shown).map(serve))?;
                    Ok::<_, io::Error>(inner)
                };
                let link = |relay| {
                    let (outer, inner) = channel::pair()?;
                    std::thread::Builder::new()
                        .spawn_scoped(scope, move || Link::new(outer, is_unmounted).map(relay))?;
                    Ok::<_, io::Error>(inner)
                };
                attempt(
                    self,
                    prepared.as_ref(),
                    signals,
                    self.serve.map(connect).transpose()?,
                    self.relay.map(link).transpose()?,
                )
            })
        };
        let mut outcome = once();
        for _ in 1..ATTEMPTS {
            if matches!(outcome, Err(SandboxError::Setup(_))) {
                outcome = once();
            }
        }
        // Nothing inside can name our process group, so nothing there can give the terminal back.
        if let Some(terminal) = terminal {
            let is_orphaned =
                tcgetpgrp(&terminal).is_ok_and(|group| rustix::process::test_kill_process_group(group).is_err());
            if is_orphaned {
                signals.with_ttou_blocked(|| {
                    let _ = tcsetpgrp(&terminal, getpgrp());
                });
            }
        }
        outcome.map(|ending| Ending { not_kept: prepared.map(Prepared::finish).unwrap_or_default(), ..ending })
    }
}

/// The released form of [`Job::run`].
pub fn run(
    boundary: &Boundary,
    command: &[OsString],
    stdout_to_stderr: bool,
    signals: &Signals,
) -> Result<Ending, SandboxError> {
    run_attended(boundary, &Extras::default(), command, stdout_to_stderr, signals, None)
}

/// The released form of [`Job::run`], with an endpoint.
pub fn run_attended(
    boundary: &Boundary,
    extras: &Extras,
    command: &[OsString],
    stdout_to_stderr: bool,
    signals: &Signals,
    serve: Option<&(dyn Fn(Endpoint) + Sync)>,
) -> Result<Ending, SandboxError> {
    let stdout = if stdout_to_stderr { Stdout::ToStderr } else { Stdout::Inherit };
    let (mechanism, limits) = (Mechanism::Namespaces(CopyMounts::default()), Limits::default());
    Job { boundary, mechanism, extras, command, stdout, limits, serve, relay: None, dropped_variables: &[] }
        .run(signals)
}

/// Starts the first process once, and waits for it. An error means that the command has not started and never will.
fn attempt(
    job: Job<'_>,
    prepared: Option<&Prepared>,
    signals: &Signals,
    control: Option<OwnedFd>,
    link: Option<OwnedFd>,
) -> Result<Ending, SandboxError> {
    let Job { boundary, extras, command, stdout, limits, .. } = job;
    let detached = if let Stdout::Detached(output) = stdout { Some(output) } else { None };
    let has_our_input = matches!(stdout, Stdout::Inherit | Stdout::ToStderr);
    let (outer, inner) = channel::pair().map_err(io::Error::from)?;
    // Plain duplicates, which the child inherits.
    let duplicate = |fd: Option<BorrowedFd<'_>>| fd.map(rustix::io::dup).transpose().map_err(io::Error::from);
    let inherited = [
        duplicate(Some(inner.as_fd()))?,
        duplicate(detached.or(Some(rustix::stdio::stderr())))?,
        duplicate(control.as_ref().map(AsFd::as_fd))?,
        duplicate(link.as_ref().map(AsFd::as_fd))?,
    ];
    let has_endpoint = control.is_some();
    drop((inner, control, link));
    channel::send(&outer, Message::Proceed, (has_our_input && is_foreground() && io::stdout().is_terminal()).into());

    let numbers: Vec<_> =
        inherited.iter().map(|fd| fd.as_ref().map_or(String::new(), |fd| fd.as_raw_fd().to_string())).collect();
    let (mut first, further) = match prepared {
        Some(prepared) => prepared.command(&numbers.join(","), command)?,
        None => {
            let copy = if let Mechanism::Namespaces(copy) = job.mechanism { copy } else { CopyMounts::default() };
            Bubblewrap { boundary, extras, copy, has_our_input, has_endpoint }.command(&numbers.join(","), command)?
        }
    };
    for name in job.dropped_variables {
        first.env_remove(name);
    }
    first.envs(extras.environment.iter().cloned());
    match stdout {
        Stdout::Inherit => {}
        Stdout::ToStderr => {
            first.stdout(io::stderr());
        }
        Stdout::Detached(output) => {
            first.stdin(Stdio::null()).stdout(output.try_clone_to_owned()?);
        }
        Stdout::Connected(socket) => {
            first.stdin(socket.try_clone_to_owned()?).stdout(socket.try_clone_to_owned()?);
        }
    }
    if let Some(cgroup) = limits.cgroup {
        cgroup.confine(&mut first)?;
    }
    if prepared.is_some() {
        orphans::adopt().map_err(io::Error::from)?;
    }
    let mut child = first.stderr(Stdio::piped()).spawn()?;
    drop((inherited, further, first));

    let ending = relay(&outer, signals, limits.timer);
    // If the relay has failed, this ends the command.
    drop(outer);
    let mut message = Vec::new();
    if let Some(mut stderr) = child.stderr.take() {
        let _ = stderr.read_to_end(&mut message);
    }
    let status = child.wait();
    if prepared.is_some() && status.as_ref().is_ok_and(|status| status.signal().is_some()) {
        orphans::end_all();
    }
    match (ending, status) {
        (Some(ending), _) if ending.timed_out => Ok(Ending { status: TIMED_OUT, ..ending }),
        (Some(ending), Ok(status)) => {
            Ok(Ending { status: status.code().or(status.signal().map(|n| 128 + n)).unwrap_or(1), ..ending })
        }
        (Some(ending), Err(_)) => Ok(Ending { status: 1, cut_off: true, ..ending }),
        (None, status) if message.is_empty() => {
            Err(SandboxError::Setup(format!("its first process ended with {}", status?)))
        }
        (None, _) => Err(SandboxError::Setup(String::from_utf8_lossy(message.trim_ascii()).into())),
    }
}

fn is_foreground() -> bool {
    has_terminal(io::stdin())
}

fn name_part(padded: u64) -> impl Iterator<Item = u8> {
    padded.to_le_bytes().into_iter().take_while(|&byte| byte != 0)
}

/// Passes signals in and suspensions out, until the first process ends. `None` if the boundary was never completed.
fn relay(channel: &OwnedFd, signals: &Signals, timer: Option<&Timer>) -> Option<Ending> {
    let (mut ending, mut started) = (Ending::default(), false);
    loop {
        let mut ready = vec![PollFd::new(channel, PollFlags::IN), PollFd::new(signals, PollFlags::IN)];
        ready.extend(timer.map(|timer| PollFd::new(timer, PollFlags::IN)));
        if rustix::io::retry_on_intr(|| poll(&mut ready, None)).is_err() {
            // The command may have started, so this must not look like a failure to set up.
            return Some(Ending { cut_off: true, ..ending });
        }
        for signal in std::iter::from_fn(|| signals.next())
            .map(|received| received.signal)
            .filter(|&signal| signal != libc::SIGCHLD)
        {
            // Ctrl-C is ordinary input to many programs, so it is their status that decides.
            ending.cut_off |= matches!(signal, libc::SIGTERM | libc::SIGHUP);
            channel::send(channel, Message::Signal, signal as u64);
        }
        if let Some(timer) = timer.filter(|timer| timer.has_expired()) {
            channel::send(
                channel,
                Message::Signal,
                if ending.timed_out { libc::SIGKILL } else { libc::SIGTERM } as u64,
            );
            ending.timed_out = true;
            ending.cut_off = true;
            timer.set(Some(GRACE));
        }
        if ready[0].revents().is_empty() {
            continue;
        }
        match channel::receive(channel) {
            Some((Message::Starting, _)) => started = true,
            Some((Message::NotStarted, errno)) => ending.not_started = Some(io::Error::from_raw_os_error(errno as i32)),
            Some((Message::Stopped, signal)) => {
                // After `bg` and `fg` the terminal is ours again, and the turn only has to be handed it.
                if !(matches!(signal as i32, libc::SIGTTIN | libc::SIGTTOU) && is_foreground()) {
                    signals.suspend();
                }
                channel::send(channel, Message::Proceed, is_foreground().into());
            }
            Some((Message::Consumed, offset)) => {
                let _ = rustix::fs::seek(io::stdin(), SeekFrom::Start(offset));
            }
            // A script that started us would have had the terminal's signal too.
            Some((Message::Signal, number)) => {
                if let Some(signal) = Signal::from_named_raw(number as i32) {
                    let _ = kill_current_process_group(signal);
                }
            }
            Some((Message::NameStart, bytes)) => ending.left_running.push(name_part(bytes).collect()),
            Some((Message::NameEnd, bytes)) => {
                if let Some(name) = ending.left_running.last_mut() {
                    name.extend(name_part(bytes));
                }
            }
            Some((Message::Proceed, _)) => {}
            None => return started.then_some(ending),
        }
    }
}
