//! Starts a provider or a check for each thread that is free for one, and clears up after it.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use neuron_journal::Durability;
use neuron_model::api::{Advice, ApiError, ErrorCode, EventKind};
use neuron_model::lifecycle::{Next, Phase};
use neuron_model::{At, Message, Result, ThreadName, Turn};

use super::threads::{blocker_among, next_step, wants_check};
use crate::access::with_lock;
use crate::base::reservations::Resource;
use crate::base::{Answer, spawn};
use crate::plans::attempts;
use crate::projects::core::Core;
use crate::projects::locked::Locked;
use crate::projects::project::Project;
use crate::providers::job::{Job, Launch, ProviderCommand, Task, Termination};
use crate::providers::running::Caller;

/// `core` and `project` are those of `locked`. No job is started in the threads that are `merging`.
pub fn start_due_jobs(
    core: &Arc<Core>,
    project: &Arc<Project>,
    locked: &Locked<'_>,
    merging: &[&ThreadName],
) -> Result<()> {
    let journal = locked.journal;
    let queues = journal.agenda()?.queues;
    let blockers = journal.blockers()?;
    let names: BTreeSet<_> = queues.iter().chain(blockers.iter().map(|turn| &turn.thread)).collect();
    let mut unfinished_messages: HashSet<_> = blockers.iter().filter_map(|turn| turn.origin.message).collect();
    let mut due = Vec::new();
    for &name in &names {
        let (thread, blocker) = (journal.thread(name)?, blocker_among(&blockers, name));
        unfinished_messages.extend(thread.queue.waiting());
        if merging.contains(&name) || locked.must_wait_for(&[Resource::Thread(name.clone())]) {
            continue;
        }
        let (task, message) = match (next_step(journal, project, name, &thread, blocker)?, blocker) {
            (Next::Run(id), _) => (Task::Answer(id), Some(id)),
            (Next::Repair, Some(turn)) if wants_check(turn) => (Task::Check(turn.id), turn.origin.message),
            (Next::Repair, Some(turn)) => (Task::Repair(turn.id), turn.origin.message),
            _ => continue,
        };
        due.push((message, name, task, thread.provider));
    }
    // Where not all can start, the oldest messages go first.
    due.sort_by_key(|(message, ..)| *message);
    for (message, name, task, threads_provider) in due {
        let Some(caller) = project.providers.caller_for(name, message) else { continue };
        let message = message.map(|id| journal.require::<Message>(&id)).transpose()?;
        let started = provider_command(core, message, threads_provider)
            .and_then(|command| start_job(core, project, name, task, command, caller));
        if let Err(error) = started {
            stall(locked, name, task, error)?;
        }
    }
    for job in project.providers.jobs() {
        if let Task::Check(id) = job.task
            && journal.get::<Turn>(&id)?.is_none_or(|turn| turn.phase != Phase::Held)
            && !job.is_cancelled()
        {
            job.cancel(Termination::Graceful);
        }
    }
    project.providers.keep_only(&unfinished_messages, &names, &queues);
    Ok(())
}

fn provider_command(
    core: &Core,
    message: Option<Message>,
    threads_provider: Option<String>,
) -> Answer<ProviderCommand> {
    let name = match message {
        Some(Message { command, .. }) if !command.is_empty() => {
            return Ok(ProviderCommand::Configured { command, allow: Vec::new() });
        }
        Some(message) => message.provider,
        None => threads_provider.unwrap_or_default(),
    };
    Ok(match core.settings()?.provider(Some(&name))? {
        (name, None) => ProviderCommand::Agent(name.into()),
        (_, Some(provider)) => ProviderCommand::Configured {
            command: provider.command.0.clone(),
            allow: provider.allow.iter().map(|path| path.0.clone()).collect(),
        },
    })
}

/// Does nothing if as many jobs are running as the settings allow. The caller holds the project's lock, so the job is known
/// before its client can begin a turn.
fn start_job(
    core: &Arc<Core>,
    project: &Arc<Project>,
    thread: &ThreadName,
    task: Task,
    command: ProviderCommand,
    caller: Caller,
) -> Answer<()> {
    if !core.job_slots.take(core.settings()?.send.max_running) {
        return Ok(());
    }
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
        check: if let Task::Check(turn) = task { Some(turn) } else { None },
    };

    project.providers.job_started(thread, job.clone());
    let (own_core, own_project) = (core.clone(), project.clone());
    let started = spawn("job", move || {
        let outcome = own_core.host().run_provider(&launch, &job);
        own_core.job_slots.give_back();
        end_job(&own_core, &own_project, &job, &launch.thread, outcome);
        // A thread of any project may be waiting for the slot.
        for project in own_core.projects.all() {
            project.notifier.notify();
        }
    });
    if started.is_err() {
        core.job_slots.give_back();
        project.providers.job_ended(thread);
    }
    Ok(started.at("start a provider in", project.path())?)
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
    let ended = with_lock(core, project, &[Resource::Thread(thread.clone())], |locked| {
        if let Err(fault) = conclude(locked, job, thread, outcome) {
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

/// Stalls the thread if starting the job again would be of no use, and rejects a try that has come too late.
fn conclude(locked: &Locked<'_>, job: &Job, thread: &ThreadName, outcome: Answer<()>) -> Result<()> {
    let turn = job.turn().map(|id| locked.journal.get::<Turn>(&id)).transpose()?.flatten();
    let is_unwanted = job.is_cancelled();
    match (outcome, &turn) {
        (Err(error), None) if !is_unwanted && error.code != ErrorCode::ThreadBusy => {
            stall(locked, thread, job.task, error)?;
        }
        (_, Some(turn))
            if turn.origin.is_repair && (turn.exit_code != Some(0) || turn.origin.start == Some(turn.result)) =>
        {
            if let Some(phrase) = job.limit_met() {
                let message = format!("the provider has stopped at a limit (\"{phrase}\"), so no repair is started");
                stall(
                    locked,
                    thread,
                    job.task,
                    ApiError::new(ErrorCode::Limit, message).advise(Advice::ResumeAfterLimit),
                )?;
            }
        }
        _ => {}
    }
    match turn.and_then(|turn| turn.origin.attempt) {
        Some(attempt) => attempts::reject_others(locked, attempt),
        None => Ok(()),
    }
}

/// Keeps the task first in line, until somebody resumes the thread.
fn stall(locked: &Locked<'_>, thread: &ThreadName, task: Task, cause: ApiError) -> Result<()> {
    locked.project.providers.stall(thread, task, cause);
    locked.journal.put(Durability::Lazy, |edit| edit.announce(thread, EventKind::Thread {}))
}
