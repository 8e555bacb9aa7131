//! The start of a turn: on its own, on top of another, or for a message.

use std::sync::Arc;
use std::time::SystemTime;

use neuron_journal::{Durability, Thread};
use neuron_model::api::{Advice, ApiError, Begin, ErrorCode, WorkspaceDoc};
use neuron_model::lifecycle::{Event, Phase, QueueEvent, WaitEvent};
use neuron_model::{Message, Origin, Policy, ThreadName, Turn, TurnId};
use neuron_workspace::Processes;

use super::opening::{Outside, open_workspace};
use super::start::Start;
use crate::base::Answer;
use crate::base::context::Context;
use crate::base::errors::{thread_busy, usage, wrong_state};
use crate::base::reservations::Resource;
use crate::plans::resources::thread_of_turn;
use crate::projects::activity::Runner;
use crate::projects::locked::Locked;
use crate::providers::job::{Job, Task};
use crate::secrets::project::without_hidden;
use crate::turns::continuing::{repair_prompt, start_from};
use crate::turns::scratch_drops::warn_of_dropped_scratch;

/// What a request to begin a turn comes to, if its thread is free for it.
struct Admission {
    job: Option<Arc<Job>>,
    message: Option<Message>,
    /// The held turn or the draft that the new turn continues, in its next phase.
    earlier: Option<Turn>,
    name: ThreadName,
    /// The thread's record, with the message taken from its queue.
    thread: Thread,
    parent: Option<TurnId>,
    policy: Policy,
}

/// This records nothing.
fn admit(locked: &Locked<'_>, request: &Begin, processes: Processes) -> Answer<Admission> {
    let (project, journal) = (locked.project, locked.journal);
    journal.refuse_if_partly_written()?;

    let job = request.ticket.as_deref().map(|ticket| project.providers.job_with_ticket(ticket)).transpose()?;
    let (message, on) = match job.as_ref().map(|job| job.task) {
        Some(Task::Answer(id)) => (Some(journal.require::<Message>(&id)?), None),
        Some(Task::Repair(id)) => (None, Some(id)),
        Some(Task::Check(_)) => return Err(usage("that ticket is for a check")),
        None => (None, request.on),
    };
    let mut earlier = on.map(|id| journal.find_unexpired::<Turn>(&id)).transpose()?;
    let is_repair = job.is_some() && earlier.is_some();
    let name = earlier.as_ref().map_or(request.thread.clone(), |earlier| earlier.thread.clone());
    let mut thread = journal.thread(&name)?;

    // The person may have cancelled the message, or decided about the turn, while the provider was starting.
    let is_still_wanted = match (&message, &earlier) {
        (Some(message), _) => thread.queue.on(QueueEvent::Taken, message.id),
        (None, Some(earlier)) if is_repair => earlier.phase == Phase::Held && earlier.attendance.wants_repair(),
        _ => true,
    };
    if !is_still_wanted {
        return Err(ApiError::new(ErrorCode::ThreadBusy, "that is no longer what the thread is to do next"));
    }
    if let Some(earlier) = &mut earlier {
        earlier.phase = earlier.phase.on(Event::Continue).ok_or_else(|| wrong_state(earlier, "held or a draft"))?.0;
    }
    refuse_unless_free(locked, &name, on, processes)?;
    let parent = match (request.parent, &earlier, &message) {
        (Some(id), ..) => Some(journal.find::<Turn>(&id)?.id),
        (None, Some(earlier), _) => earlier.origin.parent,
        (None, None, message) => message.as_ref().and_then(|message| message.parent),
    };

    let policy = match (&message, &earlier) {
        (Some(message), _) => locked.core.policy(project, &message.policy_request)?,
        (None, Some(earlier)) if is_repair || request.relock => earlier.origin.policy.clone(),
        _ => locked.core.policy(project, &request.policy_request)?,
    };
    Ok(Admission { job, message, earlier, name, thread, parent, policy })
}

/// `processes` are stopped when the turn is the next one of the thread's own session.
pub fn begin(locked: &mut Locked<'_>, request: Begin, processes: Processes, context: &Context) -> Answer<WorkspaceDoc> {
    let (project, journal) = (locked.project, locked.journal);
    if request.rescan {
        locked.files.scanner.invalidate();
    }
    let needs = needs_of(locked, &request)?;
    let (admission, start) =
        Start::read(locked, &needs, &context.progress, |locked| admit(locked, &request, processes))?;
    let Admission { job, message, mut earlier, name, mut thread, parent, policy } = admission;
    let (on, is_repair) = (earlier.as_ref().map(|earlier| earlier.id), job.is_some() && earlier.is_some());
    let attempt = message
        .as_ref()
        .and_then(|message| message.attempt)
        .or(earlier.as_ref().and_then(|earlier| earlier.origin.attempt));

    let mut scan = start.scan.clone().stable()?;
    if let Some(base) = message.as_ref().and_then(|message| message.base) {
        scan = scan.with_manifest(journal.store(), base, SystemTime::now().into())?;
    }
    scan = without_hidden(journal.store(), &policy, &scan)?;
    let mut turn = start.new_turn(locked, name, &scan)?;
    let yields = is_repair || request.relock || processes == Processes::Stopped;
    turn.origin = Origin {
        branch: thread.branch,
        parent,
        continues: on,
        is_repair,
        is_relock: request.relock && on.is_some(),
        yields,
        policy,
        attempt,
        ..Origin::default()
    };
    turn.message.clone_from(&request.message);
    let mut prompt = None;
    if let Some(message) = &message {
        turn.message.clone_from(&message.text);
        turn.origin.message = Some(message.id);
        turn.policy = message.policy;
        prompt = Some(message.text.clone()).filter(|_| message.command.is_empty());
    }
    if let Some(earlier) = &mut earlier {
        let on_top = start_from(journal, earlier, &mut turn, &scan)?;
        scan = on_top.scan;
        earlier.successor = Some(turn.id);
        if is_repair {
            earlier.attendance.on(WaitEvent::RepairBegan(on_top.conflicting_saves));
        }
        if is_repair || request.relock {
            turn.attendance = earlier.attendance.clone();
            turn.policy = earlier.policy;
            turn.message.clone_from(&earlier.message);
            turn.origin.message = earlier.origin.message;
        }
        if request.relock {
            turn.origin.conversation.clone_from(&earlier.origin.conversation);
        } else if is_repair {
            prompt = Some(repair_prompt(journal, earlier, &turn)?);
        }
    }

    let mut workspace = open_workspace(locked, &turn, &mut thread, &scan, Outside::of(&request))?;
    turn.origin.workspace = workspace.turn.workspace;
    warn_of_dropped_scratch(&mut thread, &mut turn);
    workspace.turn.warnings.clone_from(&turn.warnings);
    thread.latest = Some(turn.id);
    thread.undecided = false;
    // A provider costs money and has effects outside the workspace, so it is never run twice for one message.
    journal.put(if job.is_some() { Durability::Synced } else { Durability::Lazy }, |edit| {
        edit.put_thread(&turn.thread, &thread);
        if let Some(earlier) = &earlier {
            edit.put_turn(earlier);
        }
        edit.put_turn(&turn);
        if let Some(message) = message {
            edit.put_message(&Message { turn: Some(turn.id), ..message });
        }
    })?;
    if let Some(job) = job {
        job.set_turn(Some(turn.id));
    }
    if request.leased {
        project.activity.turn_began(turn.id, &turn.thread, Runner::Client(context.client));
    } else {
        project.activity.turn_began(turn.id, &turn.thread, Runner::Anybody);
        workspace.turn.path = Some(workspace.view.clone());
    }
    Ok(WorkspaceDoc { prompt, ..workspace })
}

/// The thread of the new turn, and that of its parent.
fn needs_of(locked: &Locked<'_>, request: &Begin) -> Answer<Vec<Resource>> {
    let journal = locked.journal;
    let job = request.ticket.as_deref().map(|ticket| locked.project.providers.job_with_ticket(ticket)).transpose()?;
    let parent = match job.map(|job| job.task) {
        Some(Task::Answer(id)) => request.parent.or(journal.require::<Message>(&id)?.parent),
        _ => request.parent,
    };
    let mut needs = match request.on {
        Some(earlier) => thread_of_turn(journal, earlier),
        None => vec![Resource::Thread(request.thread.clone())],
    };
    needs.extend(parent.into_iter().flat_map(|parent| thread_of_turn(journal, parent)));
    Ok(needs)
}

/// `on` is the one held turn that need not stand in the way.
pub fn refuse_unless_free(
    locked: &Locked<'_>,
    thread: &ThreadName,
    on: Option<TurnId>,
    processes: Processes,
) -> Answer<()> {
    if let Some(turn) = locked.journal.blocker(thread)?.filter(|turn| Some(turn.id) != on) {
        return Err(thread_busy(&turn));
    }
    if processes == Processes::None {
        locked.project.activity.refuse_if_occupied(thread)?;
    }
    if locked.journal.mismatch(thread)?.is_some() {
        let message = format!("the files do not match the branch that thread {thread} is on");
        return Err(ApiError::new(ErrorCode::BranchMismatch, message).advise(Advice::KeepOrRestoreFiles));
    }
    Ok(())
}
