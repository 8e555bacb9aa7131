//! Running a provider.
//!
//! The daemon starts its own binary in the sender's environment. That process is a client like `run`: it begins a
//! leased turn, sets up the boundary, flushes the view and ends the turn. So the daemon never touches its own mount,
//! and whichever of the two dies, the turn becomes a draft.

use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use neuron_model::api::{ApiError, ErrorCode, Happening};
use neuron_model::{At, Bytes, MessageId, Result, ThreadName, TurnId};
use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, PidfdFlags, Signal, pidfd_open, pidfd_send_signal};
use serde::{Deserialize, Serialize};

use crate::book::Durability;
use crate::desk::Caller;
use crate::output::Tail;
use crate::project::{Locked, Project};
use crate::server::STACK;
use crate::service::Service;
use crate::{Answer, Settings, links};

/// The binary must run an [`Assignment`] when this is its first argument.
pub const JOB_ARGUMENT: &str = "--as-provider";
/// The longest that output is only in memory.
const KEEP_EVERY: Duration = Duration::from_secs(1);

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
    /// The profile that has the command, instead of the next field.
    #[serde(default)]
    pub agent: Option<String>,
    pub command: Vec<String>,
    pub allow: Vec<Bytes>,
    pub umask: u32,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Work {
    Answer(MessageId),
    Repair(TurnId),
}

pub struct Job {
    pub ticket: String,
    pub work: Work,
    pub state: Mutex<JobState>,
}

#[derive(Default)]
pub struct JobState {
    pub turn: Option<TurnId>,
    pub cancelled: bool,
    pub tail: Tail,
    process: Option<OwnedFd>,
}

impl Job {
    pub fn cancel(&self, signal: Signal) {
        let mut state = self.state.lock();
        state.cancelled = true;
        state.process.iter().for_each(|process| _ = pidfd_send_signal(process, signal));
    }
}

impl Service {
    /// The caller holds the project's lock.
    pub fn start_job(
        self: &Arc<Self>,
        project: &Arc<Project>,
        thread: &ThreadName,
        work: Work,
        (provider, message): (&str, Option<MessageId>),
    ) -> Answer<()> {
        let settings = Settings::load(self.layout.settings.as_deref())?;
        let (name, provider) = settings.provider(Some(provider))?;
        let mut desk = project.desk.lock();
        let Some(caller) = message.and_then(|id| desk.senders.get(&id)).or(desk.stand_ins.get(thread)).cloned() else {
            return Ok(());
        };
        let ticket = format!("{}-{}", std::process::id(), self.serial.fetch_add(1, Relaxed));
        let assignment = Assignment {
            ticket: ticket.clone(),
            project: project.path.as_path().into(),
            thread: thread.clone(),
            store: self.layout.store.as_path().into(),
            runtime: self.layout.runtime.as_path().into(),
            settings: self.layout.settings.as_deref().map(Into::into),
            agent: provider.is_none().then(|| name.into()),
            command: provider.map(|provider| provider.command.0.clone()).unwrap_or_default(),
            allow: provider.iter().flat_map(|provider| &provider.allow).map(|path| path.0.as_path().into()).collect(),
            umask: caller.0.umask.unwrap_or(0o022),
        };
        let job = Arc::new(Job { ticket, work, state: Mutex::default() });
        let (service, owner, own) = (self.clone(), project.clone(), job.clone());
        // The process is told to die with the thread that starts it.
        let run = move || {
            let outcome = service.run_job(&owner, &own, &assignment, &caller);
            service.end_job(&owner, &own, &assignment.thread, outcome);
        };
        std::thread::Builder::new()
            .name("job".into())
            .stack_size(STACK)
            .spawn(run)
            .at("start a provider in", &project.path)?;
        desk.jobs.insert(thread.clone(), job);
        Ok(())
    }

    fn run_job(&self, project: &Project, job: &Job, assignment: &Assignment, caller: &Caller) -> Answer<()> {
        let (sender, cwd) = &**caller;
        let cwd = links::resolve(cwd.as_path(), &[]);
        let is_usable = cwd.starts_with(&project.path) && !links::is_in_a_mount(&cwd) && cwd.is_dir();
        let cwd = if is_usable { &cwd } else { &project.path };
        let mut command = Command::new(&self.program);
        command.arg(JOB_ARGUMENT).current_dir(cwd).process_group(0);
        command.env_clear().envs(sender.environment.iter().map(|(name, value)| (name, value.as_os_str())));
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .at("start", &self.program)?;
        job.state.lock().process = pidfd_open(Pid::from_child(&child), PidfdFlags::empty()).ok();

        let followed = self.follow(project, job, assignment, &mut child);
        if followed.is_err() {
            let _ = child.kill();
        }
        let output = followed.and(child.wait_with_output()).at("follow", &self.program)?;
        match serde_json::from_slice::<ApiError>(&output.stdout) {
            Ok(error) => Err(error),
            Err(_) if output.status.success() => Ok(()),
            Err(_) => {
                Err(ApiError::new(ErrorCode::Daemon, format!("the provider's supervisor ended with {}", output.status)))
            }
        }
    }

    fn follow(&self, project: &Project, job: &Job, assignment: &Assignment, child: &mut Child) -> io::Result<()> {
        let (mut input, mut output) = child.stdin.take().zip(child.stderr.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        input.write_all(&serde_json::to_vec(assignment)?)?;
        drop(input);
        let (mut piece, mut unkept) = (vec![0; 64 << 10], None::<Instant>);
        loop {
            let left = unkept.and_then(|since| KEEP_EVERY.saturating_sub(since.elapsed()).try_into().ok());
            if rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(&output, PollFlags::IN)], left.as_ref()))? > 0 {
                let len @ 1.. = output.read(&mut piece)? else { return Ok(()) };
                job.state.lock().tail.push(&piece[..len]);
                unkept.get_or_insert_with(Instant::now);
                self.bell.ring();
            }
            if unkept.take_if(|since| since.elapsed() >= KEEP_EVERY).is_some() {
                self.keep_output(project, job);
            }
        }
    }

    fn end_job(&self, project: &Project, job: &Job, thread: &ThreadName, outcome: Answer<()>) {
        self.keep_output(project, job);
        let turn = job.state.lock().turn;
        // If the process was killed, its connection may not have said so yet.
        turn.inspect(|turn| _ = project.orphan(*turn));
        let locked = self.lock(project);
        let was_cut_off = |state: &JobState| state.cancelled || state.turn.is_some();
        let failure =
            outcome.err().filter(|error| error.code != ErrorCode::ThreadBusy && !was_cut_off(&job.state.lock()));
        if let (Ok(locked), Some(error)) = (&locked, failure) {
            locked.stall(thread, job.work, error).unwrap_or_else(|fault| tracing::warn!("{fault}"));
        }
        project.desk.lock().jobs.remove(thread);
        self.bell.ring();
    }
}

impl Locked<'_> {
    /// The work stays first in line, until somebody says to go on.
    pub fn stall(&self, thread: &ThreadName, work: Work, error: ApiError) -> Result<()> {
        let mut desk = self.project.desk.lock();
        desk.stalled.insert(thread.clone(), error);
        // Its environment may be the cause.
        desk.senders.retain(|id, _| work != Work::Answer(*id));
        drop(desk);
        self.write(Durability::Lazy, |edit| {
            edit.announce(thread, Happening::Thread {});
            Ok(())
        })
    }
}
