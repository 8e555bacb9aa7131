//! The first process's side of an [`Endpoint`](crate::Endpoint).

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixListener;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};

use crate::control::{self, Kind, Packet};
use crate::freeze::freeze;
use crate::{ENDPOINT_PATH, Signals};

pub struct Concierge {
    pub control: OwnedFd,
    /// A command that is being executed, and where its exit status goes.
    errand: Option<(Pid, File)>,
}

impl Concierge {
    /// The socket is made inside the turn, since one made outside is shut off.
    pub fn new(control: OwnedFd) -> io::Result<Self> {
        let (listener, processes) = (UnixListener::bind(ENDPOINT_PATH)?, File::open("/proc")?);
        control::send(&control, Kind::Listening, &[], &[listener.as_fd(), processes.as_fd()])?;
        Ok(Self { control, errand: None })
    }

    /// Carries out one order. Returns false if there will be no more.
    pub fn obey(&mut self, signals: &Signals) -> bool {
        let Some(Packet { kind, bytes, descriptors }) = control::receive(&self.control) else { return false };
        match (kind, <[OwnedFd; 2]>::try_from(descriptors)) {
            (Kind::Freeze, _) => self.hold_still(),
            (Kind::Execute, Ok([output, status])) => self.execute(&bytes, output.into(), status.into(), signals),
            _ => self.cancel(),
        }
        true
    }

    /// Nothing is reaped meanwhile, or the command would be taken for suspended.
    fn hold_still(&mut self) {
        let stopped = freeze();
        let complaint = stopped.as_ref().err().map_or("", String::as_str);
        let _ = control::send(&self.control, Kind::Frozen, complaint.as_bytes(), &[]);
        while stopped.is_ok() && control::receive(&self.control).is_some_and(|packet| packet.kind != Kind::Thaw) {}
    }

    fn execute(&mut self, words: &[u8], mut output: File, mut status: File, signals: &Signals) {
        self.cancel();
        let mut words = words.split(|&b| b == 0).map(OsStr::from_bytes);
        let mut command = Command::new(words.next().unwrap_or_default());
        signals.release_in(command.args(words).stdin(Stdio::null()).process_group(0));
        let mut spawn = || command.stdout(output.try_clone()?).stderr(output.try_clone()?).spawn();
        match spawn() {
            Ok(child) => self.errand = Some((Pid::from_child(&child), status)),
            Err(error) => {
                let _ = writeln!(output, "cannot run it: {error}");
                let _ = status.write(&[if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 }]);
            }
        }
    }

    fn cancel(&mut self) {
        self.errand.take().inspect(|(pid, _)| _ = kill_process_group(*pid, Signal::KILL));
    }

    /// Hears that a child of the first process has ended.
    pub fn reaped(&mut self, child: Pid, exit_status: u8) {
        if let Some((_, status)) = self.errand.as_mut().filter(|(pid, _)| *pid == child) {
            let _ = status.write(&[exit_status]);
            // What it left running goes with it.
            self.cancel();
        }
    }
}
