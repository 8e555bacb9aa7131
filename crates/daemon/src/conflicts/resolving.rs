//! Settling one file's conflict. A resolution is recorded with the turn, and `accept` writes it.

use neuron_model::api::{ApiError, Choice, ErrorCode, Resolve, TurnDoc};
use neuron_model::lifecycle::WaitEvent;
use neuron_model::{Content, Found, Leaf, ReasonCode, Result, RevisionCause, Shift, Side, Turn, WholeFile};
use neuron_planner::{Delta, Favour, edit_tree, merge_favouring};

use super::sides::seen;
use crate::Answer;
use crate::book::Durability;
use crate::dispatch::Call;
use crate::project::Locked;
use crate::proposal::revise;
use crate::service::Service;

impl Service {
    pub fn resolve(
        &self,
        Resolve { place, turn, path, choice, seen: expected }: Resolve,
        call: &Call,
    ) -> Answer<TurnDoc> {
        self.with_lock_for(&place, call, |locked| {
            let (mut turn, delta, present) = locked.sides(&place, turn, &path)?;
            let path = delta.path.clone();
            let unsaved = locked.unsaved(&path)?;
            if expected.is_some_and(|expected| expected != unsaved.as_ref().map_or(seen(&present), |own| own.seen)) {
                let how = if unsaved.is_some() { "edited" } else { "saved" };
                return Err(
                    ApiError::new(ErrorCode::Stale, format!("{path} was {how} again meanwhile")).paths(vec![path])
                );
            }
            turn.proposal.resolutions.retain(|earlier| earlier.path != path);
            // The numbers of the file's hunks mean nothing once it is resolved.
            turn.proposal.left_out.hunks.retain(|(own, _)| *own != path);
            turn.reasons.retain(|reason| reason.code != ReasonCode::Conflict || reason.path.as_ref() != Some(&path));
            turn.attendance.on(WaitEvent::Resolved);
            locked.record_whole_file(&mut turn, &delta, &present, &choice)?;

            if let Some(unsaved) = unsaved {
                let theirs = locked.side(&path, &delta.to)?.ok_or_else(|| {
                    ApiError::new(
                        ErrorCode::InvalidState,
                        format!("{} deletes {path}, which has unsaved text", turn.id),
                    )
                    .hint("save or discard that first, or leave the file out with `accept --exclude`")
                })?;
                let resolved = unsaved.choose(choice, &locked.side(&path, &delta.from)?.unwrap_or_default(), &theirs);
                let manifest = turn.content();
                revise(&mut turn, RevisionCause::Resolve, vec![path.clone()], manifest);
                locked.write(Durability::Synced, |edit| {
                    edit.put_turn(&turn);
                    edit.put_resolution(turn.id, &path, &unsaved, resolved)
                })?;
                return Ok(turn.into());
            }

            let resolved = locked.chosen_file(&delta, &present, choice)?;
            let manifest = edit_tree(locked.store, Some(turn.content()), &[(path.clone(), resolved.clone())])?;
            revise(&mut turn, RevisionCause::Resolve, vec![path.clone()], manifest);
            turn.proposal.resolutions.push(Shift { path, from: present, to: resolved });
            locked.save(Durability::Synced, &turn)?;
            Ok(turn.into())
        })
    }
}

impl Locked<'_> {
    /// Records whether `choice` takes a side's whole file, so that whoever shows the turn can say so.
    fn record_whole_file(&self, turn: &mut Turn, delta: &Delta, present: &Found, choice: &Choice) -> Answer<()> {
        let files = &mut turn.proposal.whole_files;
        files.retain(|file| file.path != delta.path);
        let side = match choice {
            Choice::Mine => Side::Mine,
            Choice::Theirs => Side::Theirs,
            Choice::Content(_) => return Ok(()),
        };
        if let Some(cause) = self.unmergeable(delta, present)? {
            let at = files.partition_point(|file| file.path < delta.path);
            files.insert(at, WholeFile { path: delta.path.clone(), cause, taken: Some(side) });
        }
        Ok(())
    }

    /// What `choice` makes of the conflict between the turn's change and the person's saved file.
    fn chosen_file(&self, Delta { from, to, .. }: &Delta, present: &Found, choice: Choice) -> Result<Found> {
        let [base, mine, theirs] = [from, present, to].map(|side| side.clone().leaf());
        let favouring = |favour| match from {
            Found::Opaque => Ok(if favour == Favour::Ours { mine.clone() } else { theirs.clone() }),
            _ => merge_favouring(self.store, [&base, &mine, &theirs].map(Option::as_ref), favour),
        };
        Ok(Found::from(match choice {
            Choice::Mine => favouring(Favour::Ours)?,
            Choice::Theirs => favouring(Favour::Theirs)?,
            Choice::Content(bytes) => {
                let mut files = favouring(Favour::Ours)?.into_iter().chain(theirs.clone());
                let mode = files.find(|leaf| matches!(leaf, Leaf::File { .. })).map_or(0o644, |leaf| leaf.mode());
                Some(Leaf::File { blob: self.store.put(&bytes)?, size: bytes.len() as u64, mode })
            }
        }))
    }
}
