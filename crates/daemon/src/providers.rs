//! Runs a provider.
//!
//! The daemon starts its own binary in the sender's environment. That process is a client like `run`: it begins a
//! leased turn, sets up the boundary, flushes the view and ends the turn. So the daemon never touches its own mount,
//! and whichever of the two dies, the turn becomes a draft.

use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use neuron_engine::{Answer, Job, Launch, ProviderCommand, Termination};
use neuron_model::api::{ApiError, ErrorCode};
use neuron_model::{At, Bytes, ThreadName, TurnId};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, PidfdFlags, Signal, pidfd_open, pidfd_send_signal};
use serde::{Deserialize, Serialize};

use crate::layout::Layout;

/// The binary must run an [`Assignment`] when this is its first argument.
pub const JOB_ARGUMENT: &str = "--as-provider";
/// The longest that a provider's output is only in memory.
const SAVE_INTERVAL: Duration = Duration::from_secs(1);

/// What the process reads from its standard input. It writes the provider's output to standard error and, if no
/// provider could be started, an error document to standard output.
#[derive(Serialize, Deserialize)]
pub struct Assignment {
    pub ticket: String,
    pub project: Bytes,
    pub thread: ThreadName,
    pub store: Bytes,
    pub runtime: Bytes,
    pub settings: Option<Bytes>,
    /// The agent whose profile has the command. Without one, `command` is run.
    #[serde(default)]
    pub agent: Option<String>,
    pub command: Vec<String>,
    pub allow: Vec<Bytes>,
    pub umask: u32,
    /// If set, no provider is run, but the check that this turn waits for.
    #[serde(default)]
    pub check: Option<TurnId>,
}

fn assignment(layout: &Layout, launch: &Launch) -> Assignment {
    let (agent, command, allow) = match &launch.command {
        ProviderCommand::Agent(name) => (Some(name.clone()), Vec::new(), Vec::new()),
        ProviderCommand::Configured { command, allow } => {
            (None, command.clone(), allow.iter().map(|path| path.as_path().into()).collect())
        }
    };
    Assignment {
        ticket: launch.ticket.clone(),
        project: launch.project.as_path().into(),
        thread: launch.thread.clone(),
        store: layout.store.as_path().into(),
        runtime: layout.runtime.as_path().into(),
        settings: layout.settings.as_deref().map(Into::into),
        agent,
        command,
        allow,
        umask: launch.sender.umask.unwrap_or(0o022),
        check: launch.check,
    }
}

/// `program` is this binary. The process that it starts is told to die with the calling thread.
pub fn run(program: &Path, layout: &Layout, launch: &Launch, job: &Job) -> Answer<()> {
    let mut command = Command::new(program);
    command.arg(JOB_ARGUMENT).current_dir(&launch.cwd).process_group(0);
    command.env_clear().envs(launch.sender.environment.iter().map(|(name, value)| (name, value.as_os_str())));
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().at("start", program)?;
    if let Ok(process) = pidfd_open(Pid::from_child(&child), PidfdFlags::empty()) {
        job.on_cancel(move |how| {
            // A process that has ended needs no signal.
            let _ = pidfd_send_signal(&process, if how == Termination::Graceful { Signal::TERM } else { Signal::KILL });
        });
    }

    let followed = follow_output(&mut child, &assignment(layout, launch), job);
    if followed.is_err() {
        let _ = child.kill();
    }
    let output = followed.and(child.wait_with_output()).at("follow", program)?;
    match serde_json::from_slice::<ApiError>(&output.stdout) {
        Ok(error) => Err(error),
        Err(_) if output.status.success() => Ok(()),
        Err(_) => {
            Err(ApiError::new(ErrorCode::Daemon, format!("the provider's supervisor ended with {}", output.status)))
        }
    }
}

/// Gives the process its assignment, and passes on its output until that ends.
fn follow_output(child: &mut Child, assignment: &Assignment, job: &Job) -> io::Result<()> {
    let (mut input, mut output) = child.stdin.take().zip(child.stderr.take()).ok_or(io::ErrorKind::BrokenPipe)?;
    input.write_all(&serde_json::to_vec(assignment)?)?;
    drop(input);
    let mut piece = vec![0; 64 << 10];
    let mut unsaved_since = None::<Instant>;
    loop {
        let timeout = unsaved_since.and_then(|since| SAVE_INTERVAL.saturating_sub(since.elapsed()).try_into().ok());
        if rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(&output, PollFlags::IN)], timeout.as_ref()))? > 0 {
            let len @ 1.. = output.read(&mut piece)? else { return Ok(()) };
            job.push_output(&piece[..len]);
            unsaved_since.get_or_insert_with(Instant::now);
        }
        if unsaved_since.take_if(|since| since.elapsed() >= SAVE_INTERVAL).is_some() {
            job.save_output();
        }
    }
}
