//! What each of a project's threads is doing, or waits for.

use std::collections::BTreeSet;

use neuron_journal::{Journal, Thread};
use neuron_model::api::ThreadDoc;
use neuron_model::lifecycle::{Next, ThreadConditions, ThreadState};
use neuron_model::{Message, Result, ThreadName, Turn};

use crate::projects::core::Core;
use crate::projects::project::Project;

/// The running or held turn of a thread, among the project's `pending` turns.
pub fn blocker_among<'a>(pending: &'a [Turn], name: &ThreadName) -> Option<&'a Turn> {
    pending.iter().find(|turn| turn.thread == *name && turn.phase.blocks_thread())
}

/// What a thread is to do next. `blocker` is its running or held turn.
pub fn next_step(
    journal: Journal<'_>,
    project: &Project,
    name: &ThreadName,
    thread: &Thread,
    blocker: Option<&Turn>,
) -> Result<Next> {
    let providers = &project.providers;
    Ok(thread.queue.next(ThreadConditions {
        blocker: blocker.map(|turn| turn.phase),
        wants_repair: blocker.is_some_and(|turn| turn.attendance.wants_repair()),
        is_occupied: providers.job_in(name).is_some() || project.activity.is_occupied(name),
        is_torn: journal.is_partly_written()?,
        needs_choice: journal.mismatch(name)?.is_some(),
        is_stalled: providers.why_stalled(name).is_some(),
        has_sender: providers.caller_for(name, None).is_some(),
    }))
}

/// Every thread that has a record or a workspace.
pub fn describe_all(core: &Core, project: &Project) -> Result<Vec<ThreadDoc>> {
    let journal = core.journal(project);
    let names: BTreeSet<_> = core.backend().threads(project.id)?.into_iter().chain(journal.thread_names()?).collect();
    let pending = journal.pending()?;
    names.into_iter().map(|name| describe(journal, project, name, &pending)).collect()
}

/// The threads that have work to do, and cannot do it until the person acts.
pub fn describe_stuck(journal: Journal<'_>, project: &Project, pending: &[Turn]) -> Result<Vec<ThreadDoc>> {
    let to_repair = pending.iter().filter(|turn| turn.attendance.wants_repair()).map(|turn| turn.thread.clone());
    let names: BTreeSet<_> = journal.agenda()?.queues.into_iter().chain(to_repair).collect();
    let mut threads =
        names.into_iter().map(|name| describe(journal, project, name, pending)).collect::<Result<Vec<_>>>()?;
    threads.retain(|thread| {
        matches!(thread.state, ThreadState::Stalled | ThreadState::NeedsSender | ThreadState::NeedsChoice)
    });
    Ok(threads)
}

fn describe(journal: Journal<'_>, project: &Project, name: ThreadName, pending: &[Turn]) -> Result<ThreadDoc> {
    let (thread, blocker) = (journal.thread(&name)?, blocker_among(pending, &name));
    let state = match next_step(journal, project, &name, &thread, blocker)? {
        Next::Wait(state) => state,
        Next::Run(_) | Next::Repair => ThreadState::Running,
    };
    let turn = match blocker {
        Some(turn) => Some(turn.clone()),
        None => journal.newest_turn(&name)?,
    };
    let queued = thread.queue.waiting().iter().map(|id| journal.require::<Message>(id).map(Into::into));
    Ok(ThreadDoc {
        state,
        turn: turn.map(Into::into),
        queued: queued.collect::<Result<_>>()?,
        provider: thread.provider,
        branch: thread.branch,
        failure: project.providers.why_stalled(&name),
        name,
    })
}
