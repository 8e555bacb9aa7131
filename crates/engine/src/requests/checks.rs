//! Checks: commands that are run on a turn's content, alone or merged with the project. They use the thread's workspace, so
//! that builds find their earlier outputs, and nothing that they write is ever published.

use std::time::SystemTime;

use neuron_journal::{Durability, Journal};
use neuron_model::api::{ApiError, BeginCheck, EndCheck, ErrorCode, Private, RecordCheck, TurnDoc, WorkspaceDoc};
use neuron_model::lifecycle::{Event, Phase};
use neuron_model::{CheckRun, MergedCheck, ReasonCode, ThreadName, Turn, TurnId};
use neuron_worktree::Scan;

use crate::access::{with_lock_at, with_turn};
use crate::base::Answer;
use crate::base::context::Context;
use crate::base::errors::{invalid_state, not_found, wrong_state};
use crate::base::reservations::Resource;
use crate::editors::buffers::Buffers;
use crate::engine::Engine;
use crate::plans::asking::with_answers;
use crate::plans::resources::thread_of_turn;
use crate::projects::activity::RunningCheck;
use crate::projects::locked::Locked;
use crate::secrets::git::hide_objects;
use crate::secrets::project::without_hidden;
use crate::turns::capture::snapshot_running;
use crate::turns::lifecycle::{advance, find_running, with_rescued_saves};
use crate::turns::merging::landing_check::{landing_of, project_with};
use crate::turns::merging::merge::merge;
use crate::turns::sessions::is_own_paused_session;
use crate::turns::starting::opening::{Outside, open_workspace};

/// A failed check's output goes into a repair's prompt, which has to fit one argument of a command.
const LONGEST_OUTPUT: usize = 4 << 10;

pub fn begin(engine: &Engine, request: BeginCheck, context: &Context) -> Answer<WorkspaceDoc> {
    let BeginCheck { place, thread, turn, caches, hidden, home, merged, secrets } = request;
    with_lock_at(&engine.core, &place, context, &[], |locked| {
        let journal = locked.journal;
        let needs = turn.map_or_else(|| vec![Resource::Thread(thread.clone())], |id| thread_of_turn(journal, id));
        let ((turn, scan, merged), _) = with_answers(locked, &needs, &[], |locked, buffers| {
            let turn = turn_to_check(journal, turn, &thread)?;
            if !is_own_paused_session(locked, &turn.thread, context)? {
                locked.refuse_unless_idle(&turn.thread)?;
            }
            let scan = locked.scan_changes(&context.progress)?;
            let merged = merged.then(|| merge_for_check(locked, buffers, &turn, &scan)).transpose()?;
            Ok((turn, scan, merged))
        })?;
        let manifest = merged.map_or(turn.content(), |merged| merged.project);
        let scan = scan.with_manifest(journal.store(), manifest, SystemTime::now().into())?;
        let scan = without_hidden(journal.store(), &turn.origin.policy, &scan)?;
        let check = RunningCheck {
            client: context.client,
            turn: turn.id,
            manifest: turn.content(),
            shown: scan.listing.tree,
            merged,
        };
        let (mut thread, outside) = (
            journal.thread(&turn.thread)?,
            Outside { caches: &caches, hidden: &hidden, home: home.as_ref(), secrets: &secrets },
        );
        let workspace = open_workspace(locked, &turn, &mut thread, &scan, outside)?;
        journal.put(Durability::Lazy, |edit| edit.put_thread(&turn.thread, &thread))?;
        locked.project.activity.check_began(&turn.thread, check);
        hide_objects(locked, &turn.thread)?;
        Ok(workspace)
    })
}

/// Without an `id`, the thread's newest turn.
fn turn_to_check(journal: Journal<'_>, id: Option<TurnId>, thread: &ThreadName) -> Answer<Turn> {
    let no_turn = || not_found(format!("thread {thread} has no turn to check"));
    let id = match id {
        Some(id) => id,
        None => journal.newest_turn(thread)?.ok_or_else(no_turn)?.id,
    };
    journal.find_unexpired(&id)
}

fn merge_for_check(locked: &mut Locked<'_>, buffers: &Buffers<'_>, turn: &Turn, scan: &Scan) -> Answer<MergedCheck> {
    if !matches!(turn.phase, Phase::Held | Phase::Draft) {
        return Err(wrong_state(turn, "held or a draft"));
    }
    let plan = merge(locked, buffers, &mut turn.clone(), &Default::default())?.plan;
    let conflicts = plan.reasons.iter().filter(|reason| reason.code == ReasonCode::Conflict);
    let conflicts: Vec<_> = conflicts.filter_map(|reason| reason.path.clone()).collect();
    if !conflicts.is_empty() {
        let message = format!("{} cannot be merged with the project, because these files conflict", turn.id);
        return Err(ApiError::new(ErrorCode::Stale, message).paths(conflicts));
    }
    let passed = turn.landing_check().filter(|(run, _)| run.exit_code == 0);
    Ok(MergedCheck {
        project: project_with(locked, turn, &plan, scan)?,
        landing: landing_of(&plan).unwrap_or(turn.result),
        round: passed.map_or(0, |(_, merged)| merged.round).saturating_add(1),
    })
}

pub fn end(engine: &Engine, request: EndCheck, context: &Context) -> Answer<TurnDoc> {
    let EndCheck { place, turn, command, exit_code, output, publish } = request;
    with_turn(&engine.core, &place, context, turn, |locked| {
        let journal = locked.journal;
        let mut turn: Turn = journal.find(&turn)?;
        let check = match locked.project.activity.check_in(&turn.thread) {
            Some(check) if check.client == context.client && check.turn == turn.id => check,
            _ => return Err(invalid_state(format!("this connection is not checking {}", turn.id))),
        };
        let workspace = locked.workspace(&turn.thread)?;
        let changed_inputs = workspace.seal(check.shown)?.rewrote;
        locked.project.activity.check_ended(&turn.thread);
        workspace.checkpoint()?;
        locked.core.relays.copy_contacts(locked.project.id, &turn.thread, &mut turn.contacts);
        locked.core.relays.reset_contacts(locked.project.id, &turn.thread);
        // What the check has built is made from the turn's files, and goes with them if the turn is rejected.
        if matches!(turn.phase, Phase::Held | Phase::Draft)
            && journal.thread(&turn.thread)?.latest == Some(turn.id)
            && let Some((earlier, own)) = turn.proposal.scratch_undo.clone().zip(workspace.scratch_undo())
        {
            turn.proposal.scratch_undo = Some(own.followed_by(earlier));
        }
        let output = output.filter(|_| exit_code != 0).map(|Private(text)| end_of(&text)).unwrap_or_default();
        let (RunningCheck { manifest, merged, .. }, ended) = (check, SystemTime::now().into());
        turn.proposal.record(CheckRun { command, manifest, exit_code, changed_inputs, ended, merged, output });
        journal.save_turn(Durability::Synced, &turn)?;
        let last_operation = locked.last_operation()?;
        if publish && turn.phase == Phase::Held {
            let wake = Event::Wake(turn.policy);
            advance(locked, &mut turn, wake)?;
        }
        Ok(with_rescued_saves(journal, turn.into(), last_operation)?)
    })
}

/// As much of a check's output as is kept.
fn end_of(output: &str) -> String {
    output[output.ceil_char_boundary(output.len().saturating_sub(LONGEST_OUTPUT))..].replace('\0', "?")
}

/// Records a check that a turn has run on itself.
pub fn record(engine: &Engine, request: RecordCheck, context: &Context) -> Answer<TurnDoc> {
    let RecordCheck { place, turn, before, command, exit_code } = request;
    with_turn(&engine.core, &place, context, turn, |locked| {
        let mut turn = find_running(locked, turn)?;
        let changed_inputs = snapshot_running(locked, &turn)? != before;
        let ended = SystemTime::now().into();
        turn.proposal.record(CheckRun {
            command,
            manifest: before.manifest,
            exit_code,
            changed_inputs,
            ended,
            merged: None,
            output: String::new(),
        });
        locked.journal.save_turn(Durability::Lazy, &turn)?;
        Ok(turn.into())
    })
}
