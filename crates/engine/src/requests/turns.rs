//! Requests that begin and end turns and sessions, or concern a turn that is running.

use neuron_journal::Durability;
use neuron_model::api::*;
use neuron_model::lifecycle::{Event, Phase, QueueEvent};
use neuron_model::{Message, Policy, Turn, TurnState};
use neuron_planner::{diff, summarise};
use neuron_workspace::Processes;

use crate::access::{wait_for, with_lock_for, with_thread, with_turn};
use crate::base::Answer;
use crate::base::context::Context;
use crate::base::errors::{invalid_state, wrong_state};
use crate::base::reservations::Resource;
use crate::engine::Engine;
use crate::projects::activity::{Runner, Session};
use crate::secrets::git::{hide_objects, history_warnings};
use crate::turns::capture::{flush_if_open_workspace, snapshot_running};
use crate::turns::continuing::short_patch;
use crate::turns::lifecycle::{advance, end_turn, find_running, stop_running};
use crate::turns::scratch_drops::warn_again;
use crate::turns::sessions::is_own_paused_session;
use crate::turns::starting::briefing::{self, cut};
use crate::turns::{sessions, starting};

const LONGEST_PATCH: usize = 64 << 10;
const LONGEST_MESSAGE: usize = 64 << 10;
const LONGEST_ANSWER: usize = 4 << 10;

/// Refuses to end a client's work if its project has moved. The directory that is at the place now may be another
/// project, with a turn of the same number.
fn refuse_if_project_moved(engine: &Engine, context: &Context) -> Answer<()> {
    for project in engine.core.projects.all() {
        if project.activity.has_work_of(context.client) && !project.is_still_there() {
            return Err(project.moved_error());
        }
    }
    Ok(())
}

pub fn begin(engine: &Engine, request: Begin, context: &Context) -> Answer<WorkspaceDoc> {
    let project = engine.core.find_or_create_project(&request.place)?;
    // A path outside the project is refused now, and not when the turn has done its work.
    project.paths.all_relative(&request.place, &request.include)?;
    with_lock_for(&engine.core, &project, context, &[Resource::Thread(request.thread.clone())], |locked| {
        let is_in_pause = request.relock && is_own_paused_session(locked, &request.thread, context)?;
        let processes = if is_in_pause { Processes::Stopped } else { Processes::None };
        let mut workspace = starting::begin::begin(locked, request, processes, context)?;
        let TurnDoc { id, thread, warnings, .. } = &mut workspace.turn;
        hide_objects(locked, thread)?;
        let about_history = history_warnings(locked, thread);
        if !about_history.is_empty() {
            let mut turn = find_running(locked, *id)?;
            turn.warnings.extend(about_history);
            locked.journal.save_turn(Durability::Lazy, &turn)?;
            *warnings = turn.warnings;
        }
        Ok(workspace)
    })
}

pub fn find_workspace(engine: &Engine, request: FindWorkspace, context: &Context) -> Answer<WorkspaceDoc> {
    with_turn(&engine.core, &request.place, context, request.turn, |locked| {
        let turn: Turn = locked.journal.find(&request.turn)?;
        match (locked.project.activity.runner_of(turn.id), locked.files.workspaces.description(&turn.thread)) {
            (Some(Runner::Anybody), Some(mut workspace)) => {
                workspace.turn.path = Some(workspace.view.clone());
                Ok(workspace)
            }
            _ => Err(wrong_state(&turn, "an open workspace")),
        }
    })
}

pub fn end(engine: &Engine, request: End, context: &Context) -> Answer<TurnDoc> {
    refuse_if_project_moved(engine, context)?;
    with_turn(&engine.core, &request.place, context, request.turn, |locked| {
        let include = locked.project.paths.all_relative(&request.place, &request.include)?;
        let flushed = flush_if_open_workspace(locked, &locked.journal.find(&request.turn)?);
        // A draft may be incomplete, and it must always be possible to discard a workspace.
        if request.policy.is_some() {
            flushed?;
        }
        let (mut turn, runner) = stop_running(locked, request.turn)?;
        turn.exit_code = request.exit_code;
        // A provider's turn has the policy of its message, and is a draft if it was cancelled.
        let policy = match locked.project.providers.job_of(turn.id) {
            Some(job) if job.is_cancelled() => None,
            Some(_) => request.policy.and(Some(turn.policy)),
            None if turn.origin.is_relock => request.policy.and(Some(turn.policy)),
            None => request.policy,
        };
        let thread = turn.thread.clone();
        let ended = end_turn(locked, turn, policy, &include);
        locked.files.workspaces.work_ended(&thread, runner.writers());
        ended
    })
}

/// Ends a turn whose command could not be started. It leaves no record, unless it wrote something after all.
pub fn abandon(engine: &Engine, request: Abandon, context: &Context) -> Answer<()> {
    refuse_if_project_moved(engine, context)?;
    with_turn(&engine.core, &request.place, context, request.turn, |locked| {
        let (mut turn, runner) = stop_running(locked, request.turn)?;
        turn.origin.yields = true;
        let advanced = advance(locked, &mut turn, Event::Interrupted);
        locked.files.workspaces.work_ended(&turn.thread, runner.writers());
        advanced?;
        if turn.phase != Phase::NoChange {
            return Ok(());
        }
        locked.journal.write(Durability::Lazy, |edit| {
            edit.forget_turn(&turn);
            let message = turn.origin.message.filter(|_| !turn.origin.is_repair);
            edit.update_thread(&turn.thread, |thread| {
                warn_again(thread, &turn);
                if let Some(id) = message {
                    thread.queue.on(QueueEvent::Returned, id);
                }
            })?;
            if let Some(id) = message {
                edit.put_message(&Message { turn: None, ..edit.before().require(&id)? });
            }
            Ok(())
        })?;
        if let Some(job) = locked.project.providers.job_of(turn.id) {
            job.set_turn(None);
        }
        Ok(())
    })
}

pub fn await_cancel(engine: &Engine, AwaitCancel { place, thread }: AwaitCancel, context: &Context) -> Answer<()> {
    let project = engine.core.find_project(&place)?;
    let activity = &project.activity;
    // A wait that outlasted its run would keep the daemon from being idle.
    let is_over = || activity.has_cancelled_turn(&thread) || !activity.is_using(&thread);
    wait_for(&engine.core, context, || is_over().then_some(()))
        .filter(|()| activity.has_cancelled_turn(&thread))
        .ok_or_else(|| ApiError::new(ErrorCode::Cancelled, "the wait has ended, and no turn was cancelled"))
}

pub fn reject(engine: &Engine, request: Reject, context: &Context) -> Answer<TurnDoc> {
    with_turn(&engine.core, &request.place, context, request.turn, |locked| {
        let mut turn: Turn = locked.journal.find(&request.turn)?;
        locked.project.activity.refuse_if_ending(&turn)?;
        if turn.phase == Phase::Running && locked.project.activity.runner_of(turn.id).is_none() {
            // The turn's capture keeps failing, and rejecting it is the way to give up.
            turn.phase = Phase::Capturing { publish: None };
        }
        if turn.phase.on(Event::Reject).is_some() {
            advance(locked, &mut turn, Event::Reject)?;
        } else if turn.phase.state() == TurnState::Applied {
            return Err(wrong_state(&turn, "held or a draft").advise(Advice::RevertInstead(turn.id)));
        } else if turn.phase != Phase::Rejected {
            return Err(wrong_state(&turn, "held or a draft"));
        }
        Ok(turn.into())
    })
}

pub fn annotate(engine: &Engine, request: Annotate, context: &Context) -> Answer<()> {
    with_turn(&engine.core, &request.place, context, request.turn, |locked| {
        let mut turn = find_running(locked, request.turn)?;
        turn.origin.placeholders.extend(request.placeholders);
        if let Some(more) = request.more {
            turn.message = cut(&format!("{}\n\n{more}", turn.message), LONGEST_MESSAGE);
        }
        if let Some((conversation, answer)) = turn.origin.conversation.as_mut().zip(request.answer) {
            conversation.answer = cut(&answer, LONGEST_ANSWER);
        }
        Ok(locked.journal.save_turn(Durability::Lazy, &turn)?)
    })
}

pub fn brief(engine: &Engine, request: Brief, context: &Context) -> Answer<BriefingDoc> {
    with_turn(&engine.core, &request.place, context, request.turn, |locked| {
        let mut turn = find_running(locked, request.turn)?;
        let briefing = briefing::brief(locked.journal, &mut turn, request.agent, request.conversation)?;
        locked.journal.save_turn(Durability::Lazy, &turn)?;
        Ok(briefing)
    })
}

pub fn peek(engine: &Engine, request: Peek, context: &Context) -> Answer<PeekDoc> {
    with_turn(&engine.core, &request.place, context, request.turn, |locked| {
        let turn = find_running(locked, request.turn)?;
        let glimpse = snapshot_running(locked, &turn)?;
        let deltas = diff(locked.store(), turn.base, glimpse.manifest)?;
        Ok(PeekDoc { glimpse, changes: summarise(&deltas), patch: short_patch(locked.store(), &deltas, LONGEST_PATCH) })
    })
}

pub fn open_session(engine: &Engine, request: OpenSession, context: &Context) -> Answer<()> {
    let OpenSession { turn, begin, policy } = request;
    with_turn(&engine.core, &begin.place.clone(), context, turn, |locked| {
        let mut turn = find_running(locked, turn)?;
        locked.project.activity.refuse_if_occupied(&turn.thread)?;
        turn.origin.yields = true;
        locked.journal.save_turn(Durability::Lazy, &turn)?;
        locked.project.activity.put_session(Session {
            client: context.client,
            turn: Some(turn.id),
            begin: Begin { thread: turn.thread, on: turn.origin.continues, leased: true, ticket: None, ..*begin },
            placeholders: turn.origin.placeholders,
            named_policy: turn.origin.policy,
            policy,
        });
        Ok(())
    })
}

pub fn step_session(engine: &Engine, request: StepSession, context: &Context) -> Answer<StepDoc> {
    let StepSession { place, thread, parting, sequel } = request;
    refuse_if_project_moved(engine, context)?;
    with_thread(&engine.core, &place, context, &thread, |locked| match locked.project.activity.session_in(&thread) {
        Some(session) if session.client == context.client => {
            let opens_workspace = !matches!(sequel, NextInSession::Pause {} | NextInSession::Close {});
            let step = sessions::step(locked, &session, parting, sequel, context)?;
            if opens_workspace {
                hide_objects(locked, &thread)?;
            }
            Ok(step)
        }
        _ => {
            Err(invalid_state(format!("this connection has no session in thread {thread}"))
                .advise(Advice::RestartSession))
        }
    })
}

pub fn read_policy(engine: &Engine, request: ReadPolicy, _: &Context) -> Answer<Policy> {
    engine.core.policy(&*engine.core.find_project(&request.place)?, &request.policy_request)
}
