//! What each of a project's threads is doing, or waits for.

use std::collections::BTreeSet;

use neuron_journal::{Journal, Thread};
use neuron_model::api::ThreadDoc;
use neuron_model::lifecycle::{Next, ThreadConditions, ThreadState};
use neuron_model::{MergedCheck, Message, Result, ThreadName, Turn};

use crate::projects::core::Core;
use crate::projects::project::Project;

/// The running or held turn of a thread, among the project's `pending` turns.
pub fn blocker_among<'a>(pending: &'a [Turn], name: &ThreadName) -> Option<&'a Turn> {
    pending.iter().find(|turn| turn.thread == *name && turn.phase.blocks_thread())
}

/// Whether the daemon is to run the check of a held turn. It does so for the turns that it has started itself.
pub fn wants_check(turn: &Turn) -> bool {
    let has_rounds_left = turn.landing_check().is_none_or(|(_, merged)| merged.round < MergedCheck::MOST_ROUNDS);
    turn.waits_for_check() && turn.origin.message.is_some() && has_rounds_left
}

fn has_work_for_a_job(turn: &Turn) -> bool {
    turn.attendance.wants_repair() || wants_check(turn)
}

/// What a thread is to do next. [`Next::Repair`] also stands for a held turn's check. `blocker` is its running or held turn.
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
        wants_repair: blocker.is_some_and(has_work_for_a_job),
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
    let names: BTreeSet<_> = core.backends().threads(project.id)?.into_iter().chain(journal.thread_names()?).collect();
    let blockers = journal.blockers()?;
    let is_full = core.job_slots.are_all_taken(core.settings().unwrap_or_default().send.max_running);
    let when_due = if is_full { ThreadState::Queued } else { ThreadState::Running };
    names.into_iter().map(|name| describe(journal, project, name, &blockers, when_due)).collect()
}

/// The threads that have work to do, and cannot do it until the person acts.
pub fn describe_stuck(journal: Journal<'_>, project: &Project, pending: &[Turn]) -> Result<Vec<ThreadDoc>> {
    let to_repair = pending.iter().filter(|turn| has_work_for_a_job(turn)).map(|turn| turn.thread.clone());
    let names: BTreeSet<_> = journal.agenda()?.queues.into_iter().chain(to_repair).collect();
    let mut threads = names
        .into_iter()
        .map(|name| describe(journal, project, name, pending, ThreadState::Running))
        .collect::<Result<Vec<_>>>()?;
    threads.retain(|thread| {
        matches!(thread.state, ThreadState::Stalled | ThreadState::NeedsSender | ThreadState::NeedsChoice)
    });
    Ok(threads)
}

/// `when_due` is the state of a thread that has nothing to wait for but the start of its job.
fn describe(
    journal: Journal<'_>,
    project: &Project,
    name: ThreadName,
    pending: &[Turn],
    when_due: ThreadState,
) -> Result<ThreadDoc> {
    let (thread, blocker) = (journal.thread(&name)?, blocker_among(pending, &name));
    let state = match next_step(journal, project, &name, &thread, blocker)? {
        Next::Wait(state) => state,
        Next::Run(_) | Next::Repair => when_due,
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
