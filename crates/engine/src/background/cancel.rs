//! Cancels a queued message, a running turn, a capture, or a held turn's wait.

use std::sync::Arc;
use std::time::Duration;

use neuron_journal::{Durability, Journal};
use neuron_model::api::{Advice, ApiError, Cancel, CancelCondition, Document, ErrorCode};
use neuron_model::lifecycle::{Event, Phase, QueueEvent};
use neuron_model::{Id, Message, Result, ThreadName, Turn, TurnId};

use crate::access::with_lock;
use crate::base::Answer;
use crate::base::errors::{invalid_state, not_found, usage, wrong_state};
use crate::base::reservations::Resource;
use crate::plans::resources::thread_of_turn;
use crate::projects::activity::Runner;
use crate::projects::core::Core;
use crate::projects::locked::Locked;
use crate::projects::project::Project;
use crate::providers::job::{Job, Termination};
use crate::turns::capture::flush_if_open_workspace;
use crate::turns::lifecycle::{advance, end_turn, stop_running};

/// How long a provider or a client has to stop a turn that is cancelled.
const GRACE: Duration = Duration::from_secs(5);

/// What a request names. A message whose turn has begun stands for that turn.
enum Target {
    Message(Box<Message>),
    Turn(Box<Turn>),
}

/// What is left to do after a first look under the lock.
enum Remaining {
    Nothing(Box<Document>),
    /// The turn's provider has been told to stop.
    WaitForProvider(Arc<Job>, Box<Turn>),
    /// The client that runs the turn has been told to stop it.
    WaitForClient(Box<Turn>),
    /// The turn's capture or first merge has released the lock, and has been cancelled.
    WaitForCapture(Box<Turn>),
}

pub fn cancel(core: &Core, request: Cancel) -> Answer<Document> {
    let Cancel { place, thread, id, only_if } = request;
    let project = core.find_project(&place)?;
    let mut id = id.map(|id| id.parse()).transpose()?;
    // A condition can be tested only under the lock, which a capture holds.
    if only_if.is_none()
        && let Some(turn) = cancel_capture(core.journal(&project), &project, &thread, id.as_ref())?
    {
        id = Some(Id::Turn(turn));
    }
    let needs = match &id {
        Some(Id::Turn(turn)) => thread_of_turn(core.journal(&project), *turn),
        Some(Id::Message(message)) => {
            let message = core.journal(&project).get::<Message>(message)?;
            Vec::from_iter(message.map(|message| Resource::Thread(message.thread)))
        }
        _ => vec![Resource::Thread(thread.clone())],
    };
    let remaining = with_lock(core, &project, &needs, |locked| {
        let target = find_target(locked.journal, &thread, id)?;
        if let Some(condition) = only_if {
            refuse_unless(&target, condition)?;
        }
        let turn = match target {
            Target::Message(message) => {
                return Ok(Remaining::Nothing(Box::new(Document::Message(dequeue(locked.journal, *message)?.into()))));
            }
            Target::Turn(turn) => locked.journal.last_of_chain(*turn)?,
        };
        if turn.phase.is_running() && project.activity.is_ending_turn(&turn.thread) {
            project.activity.capture_cancellation(&turn.thread).cancel();
            return Ok(Remaining::WaitForCapture(Box::new(turn)));
        }
        match project.providers.job_of(turn.id) {
            Some(job) if turn.phase.is_running() => {
                job.cancel(Termination::Graceful);
                Ok(Remaining::WaitForProvider(job, Box::new(turn)))
            }
            _ if matches!(project.activity.runner_of(turn.id), Some(Runner::Client(_))) => {
                project.activity.cancel_turn(turn.id);
                Ok(Remaining::WaitForClient(Box::new(turn)))
            }
            _ => make_draft(locked, turn).map(|document| Remaining::Nothing(Box::new(document))),
        }
    })?;
    let turn = match remaining {
        Remaining::Nothing(document) => return Ok(*document),
        Remaining::WaitForProvider(job, turn) => {
            let has_ended =
                || project.providers.job_in(&turn.thread).is_none_or(|current| !Arc::ptr_eq(&current, &job));
            while core.notifier.wait_for(GRACE, || has_ended().then_some(())).is_none() {
                job.cancel(Termination::Forced);
            }
            turn
        }
        Remaining::WaitForClient(turn) => {
            core.notifier.wait_for(GRACE, || project.activity.runner_of(turn.id).is_none().then_some(()));
            // A client that has not stopped the turn by now loses it, as if it had gone.
            if project.activity.runner_of(turn.id).is_some() {
                project.activity.abandon_session(&turn.thread);
                project.activity.abandon_turn(turn.id);
            }
            project.notifier.wait_until(|| !project.activity.is_ending_turn(&turn.thread));
            turn
        }
        Remaining::WaitForCapture(turn) => {
            project.notifier.wait_until(|| !project.activity.is_ending_turn(&turn.thread));
            turn
        }
    };
    with_lock(core, &project, &needs, |locked| {
        // A repair that is cut off gives back the turn that it continues, and that turn was meant too.
        let turn = match locked.journal.continued_by(&turn)? {
            Some(earlier) if earlier.phase == Phase::Held => earlier,
            _ => locked.journal.find(&turn.id)?,
        };
        make_draft(locked, turn)
    })
}

/// Cancels the capture of the turn `id`, or without one of the thread's turn, and returns that turn. `None` if no such
/// turn is being captured. This takes no lock, because the capture holds it.
fn cancel_capture(
    journal: Journal<'_>,
    project: &Project,
    thread: &ThreadName,
    id: Option<&Id>,
) -> Result<Option<TurnId>> {
    let turn = match id {
        None => journal.blocker(thread)?,
        Some(Id::Turn(id)) => journal.get(id)?,
        Some(_) => None,
    };
    let is_being_captured = |turn: &Turn| turn.phase.is_running() && project.activity.runner_of(turn.id).is_none();
    let Some(turn) = turn.filter(is_being_captured) else { return Ok(None) };
    // The capture may be yet to begin: after a restart, the lock that the caller takes next begins it.
    project.activity.capture_cancellation(&turn.thread).cancel();
    Ok(Some(turn.id))
}

/// The turn or message with that id. Without an id, the thread's running or held turn, or else its next message.
fn find_target(journal: Journal<'_>, thread: &ThreadName, id: Option<Id>) -> Answer<Target> {
    let turn = match id {
        Some(Id::Turn(id)) => journal.find(&id)?,
        Some(Id::Message(id)) => match journal.find::<Message>(&id)? {
            Message { turn: Some(turn), .. } => journal.find(&turn)?,
            message => return Ok(Target::Message(Box::new(message))),
        },
        Some(_) => return Err(usage("only a turn or a message can be cancelled")),
        None => match (journal.blocker(thread)?, journal.thread(thread)?.queue.waiting().front()) {
            (Some(turn), _) => turn,
            (None, Some(id)) => return Ok(Target::Message(Box::new(journal.require(id)?))),
            (None, None) => return Err(not_found(format!("thread {thread} has nothing to cancel"))),
        },
    };
    Ok(Target::Turn(Box::new(turn)))
}

fn refuse_unless(target: &Target, condition: CancelCondition) -> Answer<()> {
    let why = match (target, condition) {
        (Target::Message(_), CancelCondition::Queued) => return Ok(()),
        (Target::Turn(turn), CancelCondition::Running) if turn.phase.is_running() => return Ok(()),
        (Target::Message(message), CancelCondition::Running) => format!("{} is not running", message.id),
        (Target::Turn(turn), CancelCondition::Running) => format!("{} is no longer running", turn.id),
        (Target::Turn(turn), CancelCondition::Queued) => format!("the message has already started, as {}", turn.id),
    };
    Err(ApiError::new(ErrorCode::Stale, why).advise(Advice::NothingWasCancelled))
}

fn dequeue(journal: Journal<'_>, mut message: Message) -> Result<Message> {
    let mut thread = journal.thread(&message.thread)?;
    if thread.queue.on(QueueEvent::Cancelled, message.id) {
        message.cancelled = true;
        journal.put(Durability::Synced, |edit| {
            edit.put_thread(&message.thread, &thread);
            edit.put_message(&message);
        })?;
    }
    Ok(message)
}

fn make_draft(locked: &mut Locked<'_>, mut turn: Turn) -> Answer<Document> {
    match turn.phase {
        Phase::Held => {
            advance(locked, &mut turn, Event::Cancel)?;
        }
        Phase::Draft | Phase::NoChange => {}
        // An open workspace has no client that could end it.
        Phase::Running if locked.project.activity.runner_of(turn.id) == Some(Runner::Anybody) => {
            // A draft may be incomplete, so a mapping that cannot be flushed does not keep the turn running.
            let _ = flush_if_open_workspace(locked, &turn);
            let (turn, runner) = stop_running(locked, turn.id)?;
            let thread = turn.thread.clone();
            let ended = end_turn(locked, turn, None, &[]);
            locked.files.workspaces.work_ended(&thread, runner.writers());
            return ended.map(Document::Turn);
        }
        Phase::Running => {
            return Err(invalid_state(format!("{} is still being captured", turn.id)).advise(Advice::TryAgain));
        }
        _ => return Err(wrong_state(&turn, "running or held")),
    }
    Ok(Document::Turn(turn.into()))
}
