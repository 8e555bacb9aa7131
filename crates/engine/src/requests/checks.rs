//! Checks: commands that are run on exactly a turn's content. They use the thread's workspace, so that builds find their
//! earlier outputs, and nothing that they write is ever published.

use std::time::SystemTime;

use neuron_journal::Durability;
use neuron_model::api::{BeginCheck, EndCheck, RecordCheck, TurnDoc, WorkspaceDoc};
use neuron_model::{CheckRun, Turn};

use crate::access::with_lock_at;
use crate::base::Answer;
use crate::base::context::Context;
use crate::base::errors::{invalid_state, not_found};
use crate::engine::Engine;
use crate::projects::activity::RunningCheck;
use crate::turns::begin::open_workspace;
use crate::turns::capture::snapshot_running;
use crate::turns::lifecycle::find_running;

pub fn begin(engine: &Engine, request: BeginCheck, context: &Context) -> Answer<WorkspaceDoc> {
    let BeginCheck { place, thread, turn, caches, hidden } = request;
    with_lock_at(&engine.core, &place, context, |locked| {
        let journal = locked.journal;
        let id = match turn {
            Some(id) => id,
            None => {
                journal
                    .newest_turn(&thread)?
                    .ok_or_else(|| not_found(format!("thread {thread} has no turn to check")))?
                    .id
            }
        };
        let turn: Turn = journal.find_unexpired(&id)?;
        locked.refuse_unless_idle(&turn.thread)?;

        let manifest = turn.content();
        let scan = locked.scan_changes(&context.progress)?.with_manifest(
            journal.store(),
            manifest,
            SystemTime::now().into(),
        )?;
        let workspace = open_workspace(locked, &turn, &scan, &caches, &hidden)?;
        journal.write(Durability::Lazy, |edit| edit.update_thread(&turn.thread, |thread| thread.unwanted.clear()))?;
        locked.project.activity.check_began(&turn.thread, RunningCheck { client: context.client, turn: id, manifest });
        Ok(workspace)
    })
}

pub fn end(engine: &Engine, request: EndCheck, context: &Context) -> Answer<TurnDoc> {
    let EndCheck { place, turn, command, exit_code } = request;
    with_lock_at(&engine.core, &place, context, |locked| {
        let mut turn: Turn = locked.journal.find(&turn)?;
        let manifest = match locked.project.activity.check_in(&turn.thread) {
            Some(check) if check.client == context.client && check.turn == turn.id => check.manifest,
            _ => return Err(invalid_state(format!("this connection is not checking {}", turn.id))),
        };
        let workspace = locked.workspace(&turn.thread)?;
        let changed_inputs = workspace.seal(manifest)?.rewrote;
        locked.project.activity.check_ended(&turn.thread);
        workspace.checkpoint()?;
        turn.proposal.record(CheckRun {
            command,
            manifest,
            exit_code,
            changed_inputs,
            ended: SystemTime::now().into(),
        });
        locked.journal.save_turn(Durability::Synced, &turn)?;
        Ok(turn.into())
    })
}

/// Records a check that a turn has run on itself.
pub fn record(engine: &Engine, request: RecordCheck, context: &Context) -> Answer<TurnDoc> {
    let RecordCheck { place, turn, before, command, exit_code } = request;
    with_lock_at(&engine.core, &place, context, |locked| {
        let mut turn = find_running(locked, turn)?;
        let changed_inputs = snapshot_running(locked, &turn)? != before;
        let ended = SystemTime::now().into();
        turn.proposal.record(CheckRun { command, manifest: before.manifest, exit_code, changed_inputs, ended });
        locked.journal.save_turn(Durability::Lazy, &turn)?;
        Ok(turn.into())
    })
}
