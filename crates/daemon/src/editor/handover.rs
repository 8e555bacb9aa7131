//! Giving an operation's edits to the editor, and finding out afterwards if its answer was lost.

use std::time::Duration;

use neuron_apply::Handed;
use neuron_model::api::{EditorAnswer, EditorTask};
use neuron_model::{BlobId, Found, History, OpId, Operation, Receipt, RelPath, Result, Route, StackMove, Verb};
use neuron_planner::Outline;
use neuron_store_db::{Record, Table, Trust};
use neuron_worktree::Taking;
use serde::{Deserialize, Serialize};

use super::routing::{Delivery, Routes};
use super::sight::{Seen, text_of};
use crate::Answer;
use crate::book::Durability;
use crate::project::Locked;

/// For an edit that has begun, and for a write with all its hooks.
const FOR_EDIT: Duration = Duration::from_secs(3);
const FOR_SAVE: Duration = Duration::from_secs(10);

/// Kept until the operation is settled, apart from it: a hash of unsaved text is nobody else's to see.
#[derive(Serialize, Deserialize)]
pub struct Handover {
    editor: String,
    buffers: Vec<(RelPath, [BlobId; 2])>,
}

impl Record for Handover {
    const TABLE: Table = Table::Handovers;
    type Key = OpId;
}

fn receipt<'a>(operation: &'a mut Operation, path: &RelPath) -> &'a mut Receipt {
    let at = operation.receipts.partition_point(|receipt| receipt.action.path < *path);
    &mut operation.receipts[at]
}

impl Locked<'_> {
    /// Before the operation is journalled, which makes this durable too.
    pub fn prepare_handover(&self, operation: &mut Operation, Routes { deliveries, .. }: &Routes) -> Result<()> {
        let Some((editor, _)) = self.owner()?.filter(|_| !deliveries.is_empty()) else { return Ok(()) };
        for Delivery { edit, is_clean, .. } in deliveries {
            let receipt = receipt(operation, &edit.path);
            (receipt.route, receipt.saved) = (Route::Unconfirmed, *is_clean);
        }
        let buffers = deliveries.iter().map(|delivery| (delivery.edit.path.clone(), delivery.hashes)).collect();
        self.write(Durability::Lazy, |edit| {
            edit.put(&operation.id, &Handover { editor, buffers });
            Ok(())
        })
    }

    fn ask_owner(&self, task: EditorTask, patience: Duration) -> Option<EditorAnswer> {
        self.service.ask_editor(self.project, self.owner().ok()??.1?, task, patience)
    }

    pub fn hand_over(&self, operation: &mut Operation, Routes { deliveries, .. }: &Routes) -> Handed {
        let buffers = deliveries.iter().map(|delivery| delivery.edit.clone()).collect();
        let edited = match self.ask_owner(EditorTask::Edit { buffers }, FOR_EDIT) {
            Some(EditorAnswer::Declined {} | EditorAnswer::Edit { edited: 0 }) => {
                return Handed::Refused(deliveries[0].edit.path.clone());
            }
            Some(EditorAnswer::Edit { edited }) => edited.min(deliveries.len()),
            _ => return Handed::Torn,
        };
        let mut is_there = true;
        for Delivery { edit, is_clean, .. } in &deliveries[..edited] {
            let receipt = receipt(operation, &edit.path);
            let look = || self.root.look(&edit.path, Taking::Into(self.store, Trust::Nothing)).unwrap_or(Found::Opaque);
            let mut written = None;
            // Nothing may be written over that the store does not have.
            if *is_clean && is_there && look().is(receipt.action.expected.as_ref()) {
                let answer = self.ask_owner(EditorTask::Save { path: edit.path.clone() }, FOR_SAVE);
                is_there = answer.is_some();
                written = matches!(answer, Some(EditorAnswer::Save { saved: true })).then(|| look().leaf()).flatten();
            }
            // Otherwise the editor may have gone with the change, and `finish` is still to make it.
            if is_there || !is_clean {
                (receipt.route, receipt.saved) = (Route::Editor, written.is_some());
                // A hook may have written something else.
                receipt.action.target = written.or(receipt.action.target.take());
            }
        }
        if is_there && edited == deliveries.len() { Handed::Landed } else { Handed::Torn }
    }

    pub fn tell_reloads(&self, Routes { reloads: paths, .. }: Routes) {
        let connection = self.owner().ok().flatten().and_then(|(_, connection)| connection);
        let desk = self.project.desk.lock();
        if let Some(link) = connection.and_then(|own| desk.attached.links.get(&own)).filter(|_| !paths.is_empty()) {
            link.tell(EditorTask::Reload { paths });
        }
    }

    /// Settles an operation whose editor did not answer, if that very editor now shows every buffer exactly as it was
    /// before, or exactly as it was to be. Anything else is for the person to decide.
    pub fn recover_handover(&mut self, id: OpId) -> Answer<()> {
        let (Some(Handover { editor, buffers }), mut operation) = (self.get(&id)?, self.named::<Operation>(&id)?)
        else {
            return Ok(());
        };
        self.look_afresh();
        let is_unconfirmed = operation.receipts.iter().any(|receipt| receipt.route == Route::Unconfirmed);
        if !is_unconfirmed || self.owner()?.is_none_or(|(name, _)| name != editor) {
            return Ok(());
        }
        let mut sides = Vec::new();
        for (path, hashes) in &buffers {
            let receipt = receipt(&mut operation, path);
            if receipt.route == Route::Editor {
                sides.push(Some(1));
                continue;
            }
            let Seen::Loaded(buffer) = self.seen(path)? else { return Ok(()) };
            let shown = text_of(&buffer).map(|text| BlobId::of(&text));
            sides.push(hashes.iter().position(|hash| Some(*hash) == shown));
            (receipt.route, receipt.saved) = (Route::Editor, !buffer.modified);
        }
        let (verb, (outline, history)) = if sides.iter().all(|side| *side == Some(0)) {
            let history =
                History { thread: operation.history.thread, stack: StackMove::Settle(id), ..History::default() };
            (Verb::Rollback, (Outline::default(), history))
        } else if sides.iter().all(|side| *side == Some(1)) {
            self.write(Durability::Lazy, |edit| {
                edit.put_operation(&operation);
                Ok(())
            })?;
            (Verb::Finish, self.conclude(id, true)?)
        } else {
            return Ok(());
        };
        let plan = self.plan_of(verb, outline, history)?;
        if plan.reasons.is_empty() && plan.skipped.is_empty() {
            self.carry_out(plan, None)?;
        }
        Ok(())
    }
}
