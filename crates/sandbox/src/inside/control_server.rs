//! Carries out, in the first process, the orders that an [`Endpoint`](crate::Endpoint) sends.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixListener;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};

use crate::inside::freeze::freeze;
use crate::protocol::control::{self, Kind, Packet};
use crate::signals::Signals;

pub struct ControlServer {
    pub control: OwnedFd,
    /// A command that is being executed, and where its exit status goes.
    running: Option<(Pid, File)>,
}

impl ControlServer {
    /// Sends the endpoint's socket out over `control`.
    pub fn new(control: OwnedFd, listener: UnixListener) -> io::Result<Self> {
        let processes = File::open("/proc")?;
        control::send(&control, Kind::Listening, &[], &[listener.as_fd(), processes.as_fd()])?;
        Ok(Self { control, running: None })
    }

    /// Carries out one order. Breaks if there will be no more.
    pub fn serve_one(&mut self, signals: &Signals) -> ControlFlow<()> {
        let Some(Packet { kind, bytes, descriptors }) = control::receive(&self.control) else {
            return ControlFlow::Break(());
        };
        match (kind, <[OwnedFd; 2]>::try_from(descriptors)) {
            (Kind::Freeze, _) => self.freeze_until_thawed(),
            (Kind::Execute, Ok([output, status])) => self.execute(&bytes, output.into(), status.into(), signals),
            _ => self.cancel(),
        }
        ControlFlow::Continue(())
    }

    /// Stops the turn's processes until the order to thaw. Nothing is reaped meanwhile, or the command would be taken
    /// for suspended.
    fn freeze_until_thawed(&mut self) {
        let stopped = freeze();
        let message = stopped.as_ref().err().map_or("", String::as_str);
        let _ = control::send(&self.control, Kind::Frozen, message.as_bytes(), &[]);
        while stopped.is_ok() && control::receive(&self.control).is_some_and(|packet| packet.kind != Kind::Thaw) {}
    }

    fn execute(&mut self, words: &[u8], mut output: File, mut status: File, signals: &Signals) {
        self.cancel();
        let mut words = words.split(|&b| b == 0).map(OsStr::from_bytes);
        let mut command = Command::new(words.next().unwrap_or_default());
        signals.unblock_in(command.args(words).stdin(Stdio::null()).process_group(0));
        let mut spawn = || command.stdout(output.try_clone()?).stderr(output.try_clone()?).spawn();
        match spawn() {
            Ok(child) => self.running = Some((Pid::from_child(&child), status)),
            Err(error) => {
                let _ = writeln!(output, "cannot run it: {error}");
                let _ = status.write(&[if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 }]);
            }
        }
    }

    fn cancel(&mut self) {
        if let Some((pid, _)) = self.running.take() {
            let _ = kill_process_group(pid, Signal::KILL);
        }
    }

    /// Reports the exit status if `child`, which has ended, was the command that is being executed.
    pub fn reaped(&mut self, child: Pid, exit_status: u8) {
        if let Some((_, status)) = self.running.as_mut().filter(|(pid, _)| *pid == child) {
            let _ = status.write(&[exit_status]);
            // Whatever the command left running ends with it.
            self.cancel();
        }
    }
}
