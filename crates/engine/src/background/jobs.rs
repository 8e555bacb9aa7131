//! Starts a provider for each thread that is free for one, and clears up after it.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use neuron_journal::Durability;
use neuron_model::api::{ApiError, ErrorCode, EventKind};
use neuron_model::lifecycle::Next;
use neuron_model::{At, Message, Result, ThreadName};

use super::threads::{blocker_among, next_step};
use crate::access::with_lock;
use crate::base::{Answer, spawn};
use crate::projects::core::Core;
use crate::projects::locked::Locked;
use crate::projects::project::Project;
use crate::providers::job::{Job, Launch, ProviderCommand, Task};
use crate::providers::running::Caller;

/// `core` and `project` are those of `locked`.
pub fn start_due_jobs(core: &Arc<Core>, project: &Arc<Project>, locked: &Locked<'_>) -> Result<()> {
    let journal = locked.journal;
    let queues = journal.agenda()?.queues;
    let mut blockers = journal.pending()?;
    blockers.retain(|turn| turn.phase.blocks_thread());
    let names: BTreeSet<_> = queues.iter().chain(blockers.iter().map(|turn| &turn.thread)).collect();
    let mut unfinished_messages: HashSet<_> = blockers.iter().filter_map(|turn| turn.origin.message).collect();
    for &name in &names {
        let (thread, blocker) = (journal.thread(name)?, blocker_among(&blockers, name));
        unfinished_messages.extend(thread.queue.waiting());
        let (task, message) = match (next_step(journal, project, name, &thread, blocker)?, blocker) {
            (Next::Run(id), _) => (Task::Answer(id), Some(id)),
            (Next::Repair, Some(turn)) => (Task::Repair(turn.id), turn.origin.message),
            _ => continue,
        };
        let Some(caller) = project.providers.caller_for(name, message) else { continue };
        let provider = match message {
            Some(id) => journal.require::<Message>(&id)?.provider,
            None => thread.provider.unwrap_or_default(),
        };
        if let Err(error) = start_job(core, project, name, task, &provider, caller) {
            stall(locked, name, task, error)?;
        }
    }
    project.providers.keep_only(&unfinished_messages, &names, &queues);
    Ok(())
}

/// The caller holds the project's lock, so the job is known before its client can begin a turn.
fn start_job(
    core: &Arc<Core>,
    project: &Arc<Project>,
    thread: &ThreadName,
    task: Task,
    provider: &str,
    caller: Caller,
) -> Answer<()> {
    let settings = core.settings()?;
    let command = match settings.provider(Some(provider))? {
        (name, None) => ProviderCommand::Agent(name.into()),
        (_, Some(provider)) => ProviderCommand::Configured {
            command: provider.command.0.clone(),
            allow: provider.allow.iter().map(|path| path.0.clone()).collect(),
        },
    };
    let ticket = format!("{}-{}", std::process::id(), core.next_number());
    let job = Arc::new(Job::new(ticket.clone(), task, core.store().clone(), project.id, core.notifier.clone()));
    let cwd = working_directory(core, project, &caller);
    let launch = Launch {
        ticket,
        project: project.path().to_owned(),
        thread: thread.clone(),
        command,
        sender: caller.sender,
        cwd,
    };

    project.providers.job_started(thread, job.clone());
    let (own_core, own_project) = (core.clone(), project.clone());
    let started = spawn("job", move || {
        let outcome = own_core.host().run_provider(&launch, &job);
        end_job(&own_core, &own_project, &job, &launch.thread, outcome);
    });
    Ok(started.inspect_err(|_| project.providers.job_ended(thread)).at("start a provider in", project.path())?)
}

/// The caller's directory if that is still one of the project's, and otherwise the project's own.
fn working_directory(core: &Core, project: &Project, caller: &Caller) -> PathBuf {
    let cwd = core.links.resolve(&caller.cwd);
    let is_mounted = core.host().mount_points().iter().any(|point| cwd.starts_with(point));
    if cwd.starts_with(project.path()) && !is_mounted && cwd.is_dir() { cwd } else { project.path().to_owned() }
}

fn end_job(core: &Core, project: &Project, job: &Job, thread: &ThreadName, outcome: Answer<()>) {
    job.save_output();
    // If the provider's client was killed, its connection may not have ended yet.
    if let Some(turn) = job.turn() {
        project.activity.abandon_turn(turn);
    }
    let ended = with_lock(core, project, |locked| {
        let never_started = job.turn().is_none() && !job.is_cancelled();
        if let Err(error) = outcome
            && never_started
            && error.code != ErrorCode::ThreadBusy
            && let Err(fault) = stall(locked, thread, job.task, error)
        {
            tracing::warn!("{fault}");
        }
        project.providers.job_ended(thread);
        Ok(())
    });
    if ended.is_err() {
        project.providers.job_ended(thread);
        project.notifier.notify();
    }
}

/// Keeps the task first in line, until somebody resumes the thread.
fn stall(locked: &Locked<'_>, thread: &ThreadName, task: Task, cause: ApiError) -> Result<()> {
    locked.project.providers.stall(thread, task, cause);
    locked.journal.put(Durability::Lazy, |edit| edit.announce(thread, EventKind::Thread {}))
}
