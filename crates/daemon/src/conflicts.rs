//! The person's ways out of a held turn. Each adds a revision to the proposal, and none writes the project by itself.

use std::sync::Arc;

use neuron_model::api::{
    ApiError, Choice, ConflictDoc, ErrorCode, Instruct, Place, ReadConflict, Resolve, Retry, TurnDoc,
};
use neuron_model::lifecycle::{Event, Phase, Policy, Stir};
use neuron_model::{
    BlobId, Bytes, Content, Found, Leaf, Operation, Present, ReasonCode, RelPath, RevisionCause, Shift, Turn, TurnId,
};
use neuron_planner::{Delta, Favour, Manner, edit_tree, merge_favouring, merge_marking, reconcile};

use crate::book::{Book, Durability};
use crate::project::{Locked, Project};
use crate::proposal::{delta_at, revise};
use crate::service::Service;
use crate::threads::{caller, check_text};
use crate::turns::wrong_state;
use crate::{Answer, Settings};

/// What comes back from a merge tool must fit a request.
const LARGEST_SIDE: u64 = 8 << 20;

fn seen(present: &Found) -> BlobId {
    BlobId::of(&serde_json::to_vec(present).unwrap_or_default())
}

impl Service {
    pub fn retry(self: &Arc<Self>, Retry { place, turn, policy, sender }: Retry) -> Answer<TurnDoc> {
        let project = self.locate(&place, false)?;
        let mut locked = self.lock(&project)?;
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

        let (original, live) = (locked.original(&turn)?, locked.live());
        live.prefetch(original.iter().map(|delta| &delta.path))?;
        let outline = reconcile(locked.store, &live, &locked.resolved(&turn, &original, &live)?, Manner::Merge)?;
        let merged = Book::merged_files(&turn, &original, &outline, &live)?;
        let manifest = edit_tree(locked.store, Some(turn.result), &merged)?;
        revise(&mut turn, RevisionCause::Retry, merged.into_iter().map(|(path, _)| path).collect(), manifest);

        // A turn of the first store format has only this reason to tell what was asked for.
        let was_requested = turn.reasons.iter().any(|reason| reason.code == ReasonCode::Requested);
        let policy = policy.unwrap_or(if was_requested { Policy::Review } else { turn.policy });
        let last_operation = locked.last_number::<Operation>()?;
        turn.attendance.on(Stir::Retried);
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

    pub fn instruct(self: &Arc<Self>, Instruct { place, turn, text, sender }: Instruct) -> Answer<TurnDoc> {
        check_text(&text)?;
        let (caller, project) = (caller(sender, &place)?, self.locate(&place, false)?);
        let locked = self.lock(&project)?;
        let mut turn: Turn = locked.find(&turn)?;
        if turn.phase != Phase::Held {
            return Err(wrong_state(&turn, "held"));
        }
        let mut thread = locked.thread(&turn.thread)?;
        thread.provider =
            Some(Settings::load(self.layout.settings.as_deref())?.provider(thread.provider.as_deref())?.0.into());
        turn.attendance.on(Stir::Instructed(text));
        self.ask_for_repair(&project, &turn, caller)?;
        locked.write(Durability::Synced, |edit| {
            edit.put_thread(&turn.thread, &thread);
            edit.put_turn(&turn);
            Ok(())
        })?;
        Ok(turn.into())
    }

    pub fn read_conflict(&self, ReadConflict { place, turn, path }: ReadConflict) -> Answer<ConflictDoc> {
        self.with_lock(&place, |locked| {
            let (turn, Delta { path, from, to }, present) = locked.sides(&place, turn, &path)?;
            let buffer = locked.unsaved(&path)?;
            let unsaved = buffer.is_some();
            let (resolved, mine, seen) = match buffer {
                Some(own) => {
                    (locked.resolution(turn.id, &path, &own.text)?.map(Into::into), Some(own.text.into()), own.seen)
                }
                None => {
                    let shift =
                        turn.proposal.resolutions.iter().find(|shift| shift.path == path && shift.from == present);
                    (
                        shift.and_then(|shift| locked.side(&path, &shift.to).ok()?),
                        locked.side(&path, &present)?,
                        seen(&present),
                    )
                }
            };
            let (base, theirs) = (locked.side(&path, &from)?, locked.side(&path, &to)?);
            let marked = merge_marking([&base, &mine, &theirs].map(|side| side.as_deref().unwrap_or_default()));
            Ok(ConflictDoc { marked: marked.map(Into::into), base, mine, theirs, seen, unsaved, resolved, path })
        })
    }

    pub fn resolve(&self, Resolve { place, turn, path, choice, seen: expected }: Resolve) -> Answer<TurnDoc> {
        self.with_lock(&place, |locked| {
            let (mut turn, Delta { path, from, to }, present) = locked.sides(&place, turn, &path)?;
            let unsaved = locked.unsaved(&path)?;
            if expected.is_some_and(|expected| expected != unsaved.as_ref().map_or(seen(&present), |own| own.seen)) {
                let how = if unsaved.is_some() { "edited" } else { "saved" };
                return Err(
                    ApiError::new(ErrorCode::Stale, format!("{path} was {how} again meanwhile")).paths(vec![path])
                );
            }
            turn.proposal.resolutions.retain(|earlier| earlier.path != path);
            turn.reasons.retain(|reason| reason.code != ReasonCode::Conflict || reason.path.as_ref() != Some(&path));
            turn.attendance.on(Stir::Resolved);
            if let Some(unsaved) = unsaved {
                let theirs = locked.side(&path, &to)?.ok_or_else(|| {
                    ApiError::new(
                        ErrorCode::InvalidState,
                        format!("{} deletes {path}, which has unsaved text", turn.id),
                    )
                    .hint("save or discard that first, or leave the file out with `accept --exclude`")
                })?;
                let resolved = unsaved.choose(choice, &locked.side(&path, &from)?.unwrap_or_default(), &theirs);
                let manifest = turn.content();
                revise(&mut turn, RevisionCause::Resolve, vec![path.clone()], manifest);
                locked.write(Durability::Synced, |edit| {
                    edit.put_turn(&turn);
                    edit.put_resolution(turn.id, &path, &unsaved, resolved)
                })?;
                return Ok(turn.into());
            }
            let [base, mine, theirs] = [&from, &present, &to].map(|side| side.clone().leaf());
            let favouring = |favour| match from {
                Found::Opaque => Ok(if favour == Favour::Ours { mine.clone() } else { theirs.clone() }),
                _ => merge_favouring(locked.store, [&base, &mine, &theirs].map(Option::as_ref), favour),
            };
            let resolved = Found::from(match choice {
                Choice::Mine => favouring(Favour::Ours)?,
                Choice::Theirs => favouring(Favour::Theirs)?,
                Choice::Content(bytes) => {
                    let mut files = favouring(Favour::Ours)?.into_iter().chain(theirs.clone());
                    let mode = files.find(|leaf| matches!(leaf, Leaf::File { .. })).map_or(0o644, |leaf| leaf.mode());
                    Some(Leaf::File { blob: locked.store.put(&bytes)?, size: bytes.len() as u64, mode })
                }
            });

            let manifest = edit_tree(locked.store, Some(turn.content()), &[(path.clone(), resolved.clone())])?;
            revise(&mut turn, RevisionCause::Resolve, vec![path.clone()], manifest);
            turn.proposal.resolutions.push(Shift { path, from: present, to: resolved });
            locked.save(Durability::Synced, &turn)?;
            Ok(turn.into())
        })
    }
}

impl Locked<'_> {
    fn side(&self, path: &RelPath, side: &Found) -> Answer<Option<Bytes>> {
        match side {
            Found::Absent => Ok(None),
            &Found::Leaf(Leaf::File { blob, size: size @ ..=LARGEST_SIDE, .. }) => {
                Ok(Some(self.store.read(blob, 0, size as usize)?.into()))
            }
            _ => Err(ApiError::new(
                ErrorCode::Usage,
                format!("{path} is not a plain file of at most 8 MiB on every side"),
            )
            .hint("choose a side with --mine or --theirs")),
        }
    }

    /// A held or draft turn, its change at one path, and what the person has there.
    fn sides(&self, place: &Place, turn: TurnId, path: &Bytes) -> Answer<(Turn, Delta, Found)> {
        let (turn, path) = (self.find::<Turn>(&turn)?, self.project.relative(place, path)?);
        if !matches!(turn.phase, Phase::Held | Phase::Draft) {
            return Err(wrong_state(&turn, "held or a draft"));
        }
        let delta = delta_at(&self.original(&turn)?, &path).cloned();
        let delta = delta
            .ok_or_else(|| ApiError::new(ErrorCode::NotFound, format!("{} changes nothing at {path}", turn.id)))?;
        match self.live().look(&path)? {
            present if present == Found::Opaque || delta.to == Found::Opaque => {
                let error =
                    ApiError::new(ErrorCode::InvalidState, format!("{path} cannot be read, so it cannot be replaced"));
                Err(error.hint("make it readable, or leave it out with `accept --exclude`"))
            }
            present => Ok((turn, delta, present)),
        }
    }
}
