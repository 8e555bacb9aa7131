//! Checks: commands that are run on exactly a turn's content. They use the thread's view, so that builds find their
//! earlier outputs, and nothing that they write is ever published.

use std::time::SystemTime;

use neuron_model::api::{ApiError, BeginCheck, EndCheck, ErrorCode, TurnDoc, Workspace};
use neuron_model::{TestRun, Turn};

use crate::Answer;
use crate::book::Durability;
use crate::desk::Checking;
use crate::dispatch::Call;
use crate::lease::{Held, Lease};
use crate::service::Service;

impl Service {
    pub fn begin_check(
        &self,
        BeginCheck { place, thread, turn, caches, hidden }: BeginCheck,
        call: &mut Call,
    ) -> Answer<Workspace> {
        let project = self.locate(&place, false)?;
        let mut locked = self.lock(&project)?;
        let id =
            turn.map_or_else(|| locked.newest_turn(&thread).map(|turn| turn.map(|turn| turn.id)), |id| Ok(Some(id)))?;
        let turn: Turn =
            locked.restorable(&id.ok_or_else(|| {
                ApiError::new(ErrorCode::NotFound, format!("thread {thread} has no turn to check"))
            })?)?;
        locked.idle_view(&turn.thread)?;

        let manifest = turn.content();
        let scan = locked.catch_up(&call.progress)?.recast(locked.store, manifest, SystemTime::now().into())?;
        let workspace = locked.open_workspace(&turn, &scan, &caches, &hidden)?;
        locked.write(Durability::Lazy, |edit| {
            let mut thread = edit.book.thread(&turn.thread)?;
            thread.unwanted.clear();
            edit.put_thread(&turn.thread, &thread);
            Ok(())
        })?;
        project
            .desk
            .lock()
            .checks
            .insert(turn.thread.clone(), Checking { connection: call.connection, turn: turn.id, manifest });
        call.lease = Some(Lease { project: project.clone(), held: Held::Check(turn.thread) });
        Ok(workspace)
    }

    pub fn end_check(&self, EndCheck { place, turn, command, exit_code }: EndCheck, call: &Call) -> Answer<TurnDoc> {
        self.with_lock(&place, |locked| {
            let mut turn: Turn = locked.find(&turn)?;
            let check = locked.project.desk.lock().checks.get(&turn.thread).copied();
            let Checking { manifest, .. } =
                check.filter(|check| check.connection == call.connection && check.turn == turn.id).ok_or_else(
                    || ApiError::new(ErrorCode::InvalidState, format!("this connection is not checking {}", turn.id)),
                )?;
            let view = locked.view(&turn.thread)?;
            let changed_inputs = view.seal(manifest)?.rewrote;
            locked.project.desk.lock().checks.remove(&turn.thread);
            view.checkpoint(false)?;
            turn.proposal.record(TestRun {
                command,
                manifest,
                exit_code,
                changed_inputs,
                ended: SystemTime::now().into(),
            });
            locked.save(Durability::Synced, &turn)?;
            Ok(turn.into())
        })
    }
}
