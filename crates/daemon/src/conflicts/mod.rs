//! The person's ways out of a held turn. Each adds a revision to the proposal, and none writes the project by itself.

mod exclusions;
mod resolving;
mod sides;

use std::sync::Arc;

use neuron_model::api::{Instruct, Retry, TurnDoc};
use neuron_model::lifecycle::{Event, Phase, Policy, WaitEvent};
use neuron_model::{Operation, ReasonCode, RevisionCause, Turn};
use neuron_planner::{Manner, edit_tree, reconcile};

pub use self::sides::merge_texts;
use crate::book::{Book, Durability};
use crate::dispatch::Call;
use crate::project::Project;
use crate::proposal::revise;
use crate::service::Service;
use crate::threads::{caller, check_text};
use crate::turns::wrong_state;
use crate::{Answer, Settings};

impl Service {
    pub fn retry(self: &Arc<Self>, Retry { place, turn, policy, sender }: Retry, call: &Call) -> Answer<TurnDoc> {
        let project = self.locate(&place, false)?;
        let mut locked = self.lock_for(&project, call)?;
        locked.refuse_if_torn()?;
        let mut turn = match locked.find::<Turn>(&turn)? {
            turn if turn.phase == Phase::Held => turn,
            // A save got there first.
            turn if turn.phase == Phase::Applied => return Ok(turn.into()),
            turn if turn.phase == Phase::Draft => {
                return Err(wrong_state(&turn, "held").hint(format!("`neuron-store accept {}` publishes it", turn.id)));
            }
            turn => return Err(wrong_state(&turn, "held")),
        };
        if let Some(sender) =
            sender.filter(|_| locked.thread(&turn.thread).is_ok_and(|thread| thread.provider.is_some()))
        {
            self.ask_for_repair(&project, &turn, caller(sender, &place)?)?;
        }

        let (original, live) = (locked.original_as_kept(&turn)?, locked.live());
        live.prefetch(original.iter().map(|delta| &delta.path))?;
        let outline = reconcile(locked.store, &live, &locked.resolved(&turn, &original, &live)?, Manner::Merge)?;
        let merged = Book::merged_files(&turn, &original, &outline, &live)?;
        let manifest = edit_tree(locked.store, Some(turn.result), &merged)?;
        revise(&mut turn, RevisionCause::Retry, merged.into_iter().map(|(path, _)| path).collect(), manifest);

        // A turn of the first store format has only this reason to tell what was asked for.
        let was_requested = turn.reasons.iter().any(|reason| reason.code == ReasonCode::Requested);
        let policy = policy.unwrap_or(if was_requested { Policy::Review } else { turn.policy });
        let last_operation = locked.last_number::<Operation>()?;
        turn.attendance.on(WaitEvent::Retried);
        locked.drive(&mut turn, Event::Wake(policy), &[])?;
        locked.report(turn.into(), last_operation)
    }

    fn ask_for_repair(
        self: &Arc<Self>,
        project: &Arc<Project>,
        turn: &Turn,
        caller: crate::desk::Caller,
    ) -> Answer<()> {
        self.attend(project)?;
        let mut desk = project.desk.lock();
        desk.senders.retain(|id, _| Some(*id) != turn.origin.message);
        desk.stand_in(&turn.thread, caller);
        Ok(())
    }

    pub fn instruct(self: &Arc<Self>, request: Instruct, call: &Call) -> Answer<TurnDoc> {
        let Instruct { place, turn, text, sender, exclude, exclude_hunks } = request;
        check_text(&text)?;
        let (caller, project) = (caller(sender, &place)?, self.locate(&place, false)?);
        let locked = self.lock_for(&project, call)?;
        let mut turn: Turn = locked.find(&turn)?;
        if turn.phase != Phase::Held {
            return Err(wrong_state(&turn, "held"));
        }
        turn.proposal.left_out = project.exclusions(&place, &exclude, &exclude_hunks)?;
        // A path or a hunk that the turn does not have is refused now, and not when the provider is about to start.
        let original = locked.original(&turn)?;
        let mut deltas = locked.resolved(&turn, &original, &locked.live())?;
        locked.leave_out(&turn, &original, &mut deltas, &turn.proposal.left_out)?;

        let mut thread = locked.thread(&turn.thread)?;
        thread.provider =
            Some(Settings::load(self.layout.settings.as_deref())?.provider(thread.provider.as_deref())?.0.into());
        turn.attendance.on(WaitEvent::Instructed(text));
        self.ask_for_repair(&project, &turn, caller)?;
        locked.write(Durability::Synced, |edit| {
            edit.put_thread(&turn.thread, &thread);
            edit.put_turn(&turn);
            Ok(())
        })?;
        Ok(turn.into())
    }
}
