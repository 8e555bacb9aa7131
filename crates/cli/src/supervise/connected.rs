//! Runs an agent whose standard input and output this process speaks on.

use std::ffi::OsString;
use std::io::{self, Write};
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use neuron_model::At;
use neuron_sandbox::{Ending, Endpoint, Signals, Stdout};
use parking_lot::Mutex;

use super::endpoint::serve_callers;
use super::supervisor::Supervisor;
use crate::{Answer, render};

/// How long an agent has to exit once its input is closed.
const TIME_TO_EXIT: Duration = Duration::from_secs(2);

/// The agent's standard input, which is closed when this is dropped.
pub struct AgentInput(UnixStream);

impl Write for AgentInput {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for AgentInput {
    fn drop(&mut self) {
        let _ = self.0.shutdown(Shutdown::Write);
    }
}

pub struct AgentStreams {
    pub input: AgentInput,
    /// This ends when the agent has.
    pub output: UnixStream,
}

/// Runs `command` while `converse` talks to it, and ends it afterwards. The second result is the default if the command
/// never started.
pub fn run_connected<T: Default + Send>(
    supervisor: &Supervisor<'_>,
    command: &[OsString],
    signals: &Signals,
    converse: impl FnOnce(&Endpoint, AgentStreams) -> T + Send,
) -> Answer<(Ending, T)> {
    let (output, agents_end) = UnixStream::pair().at("make", "a socket pair")?;
    let input = AgentInput(output.try_clone().at("make", "a socket pair")?);
    let unstarted = Mutex::new(Some((converse, AgentStreams { input, output })));
    let outcome = Mutex::new(T::default());
    let serve = |endpoint: &Endpoint| {
        let Some((converse, streams)) = unstarted.lock().take() else { return };
        std::thread::scope(|threads| {
            threads.spawn(|| {
                serve_callers(supervisor, endpoint);
                let _ = agents_end.shutdown(Shutdown::Both);
            });
            *outcome.lock() = converse(endpoint, streams);
            supervisor.sandbox.deadline.set(Some(TIME_TO_EXIT));
        });
    };
    let (ending, remarks) =
        supervisor.sandbox.run_to(Stdout::Connected(agents_end.as_fd()), command, signals, Some(&serve))?;
    render::to_stderr(&remarks);
    Ok((ending, outcome.into_inner()))
}
