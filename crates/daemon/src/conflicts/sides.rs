//! Reading a conflict: its three sides, how they merge, and whether a side can only be taken whole.

use neuron_model::api::{
    ApiError, ConflictDoc, ErrorCode, ListResolutions, MergeDoc, MergeText, OutdatedResolution, Place, Private,
    ReadConflict, ResolutionsDoc,
};
use neuron_model::lifecycle::{Generation, Phase};
use neuron_model::{
    BlobId, Bytes, Content, Found, Leaf, Present, RelPath, RevisionCause, Shift, Turn, TurnId, Unmergeable, WholeFile,
};
use neuron_planner::{Delta, merge_marking, merge_regions, why_text_unmergeable, why_unmergeable};

use crate::Answer;
use crate::dispatch::Call;
use crate::project::Locked;
use crate::proposal::delta_at;
use crate::service::Service;
use crate::turns::wrong_state;

/// What comes back from a merge tool must fit a request.
const LARGEST_SIDE: u64 = 8 << 20;

/// Stands for the person's saved file in `turn.conflict` and `turn.resolve`.
pub fn seen(present: &Found) -> BlobId {
    BlobId::of(&serde_json::to_vec(present).unwrap_or_default())
}

pub fn merge_texts(MergeText { base, mine, theirs }: MergeText) -> Answer<MergeDoc> {
    let sides = [&base, &mine, &theirs].map(|Private(text)| &text[..]);
    if sides.iter().any(|side| side.len() as u64 > LARGEST_SIDE) {
        return Err(ApiError::new(ErrorCode::Limit, "a text of over 8 MiB cannot be merged"));
    }
    Ok(MergeDoc { regions: merge_regions(sides) })
}

/// The turn's resolution for the saved file at `path`, whether or not it still counts.
fn saved_resolution<'a>(turn: &'a Turn, path: &RelPath) -> Option<&'a Shift> {
    turn.proposal.resolutions.iter().find(|shift| shift.path == *path)
}

impl Service {
    pub fn read_conflict(&self, ReadConflict { place, turn, path }: ReadConflict, call: &Call) -> Answer<ConflictDoc> {
        self.with_lock_for(&place, call, |locked| {
            let (turn, delta, present) = locked.sides(&place, turn, &path)?;
            let (path, buffer) = (&delta.path, locked.unsaved(&delta.path)?);
            let unsaved = buffer.is_some();
            let (resolved, mine, seen) = match buffer {
                Some(own) => {
                    (locked.resolution(turn.id, path, &own.text)?.map(Into::into), Some(own.text.into()), own.seen)
                }
                None => {
                    let shift = saved_resolution(&turn, path).filter(|shift| shift.from == present);
                    let resolved = shift.and_then(|shift| locked.side(path, &shift.to).ok()?);
                    (resolved, locked.side(path, &present)?, seen(&present))
                }
            };
            let (base, theirs) = (locked.side(path, &delta.from)?, locked.side(path, &delta.to)?);
            let texts = [&base, &mine, &theirs].map(|side| side.as_deref().unwrap_or_default());
            Ok(ConflictDoc {
                path: path.clone(),
                marked: merge_marking(texts).map(Into::into),
                regions: merge_regions(texts),
                unmergeable: locked.unmergeable(&delta, &present)?,
                outdated: locked.outdated_resolution(&turn, path, &present)?,
                base,
                mine,
                theirs,
                seen,
                unsaved,
                resolved,
            })
        })
    }

    pub fn list_resolutions(
        &self,
        ListResolutions { place, turn }: ListResolutions,
        call: &Call,
    ) -> Answer<ResolutionsDoc> {
        self.with_lock_for(&place, call, |locked| {
            let (turn, live) = (locked.waiting_turn(turn)?, locked.live());
            let revisions = turn.proposal.revisions.iter().filter(|revision| revision.cause == RevisionCause::Resolve);
            let mut paths: Vec<_> = revisions.flat_map(|revision| revision.paths.clone()).collect();
            paths.sort();
            paths.dedup();
            let (mut current, mut outdated) = (Vec::new(), Vec::new());
            for path in paths {
                if locked.is_resolved(&turn, &path, &live.look(&path)?)? {
                    current.push(path);
                } else {
                    outdated.push(path);
                }
            }
            Ok(ResolutionsDoc { current, outdated })
        })
    }
}

impl Locked<'_> {
    /// The content of one side; `None` if there is no file.
    pub(super) fn side(&self, path: &RelPath, side: &Found) -> Answer<Option<Bytes>> {
        match side {
            Found::Absent => Ok(None),
            &Found::Leaf(Leaf::File { blob, size: size @ ..=LARGEST_SIDE, .. }) => {
                Ok(Some(self.store.read(blob, 0, size as usize)?.into()))
            }
            _ => Err(ApiError::new(
                ErrorCode::Usage,
                format!("{path} is not a plain file of at most 8 MiB on every side"),
            )
            .hint("take one side's whole file with --mine or --theirs")),
        }
    }

    fn waiting_turn(&self, id: TurnId) -> Answer<Turn> {
        let turn = self.find::<Turn>(&id)?;
        if !matches!(turn.phase, Phase::Held | Phase::Draft) {
            return Err(wrong_state(&turn, "held or a draft"));
        }
        Ok(turn)
    }

    /// A held or draft turn, its change at one path, and what the person has there.
    pub(super) fn sides(&self, place: &Place, turn: TurnId, path: &Bytes) -> Answer<(Turn, Delta, Found)> {
        let (turn, path) = (self.waiting_turn(turn)?, self.project.relative(place, path)?);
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

    /// Whether the turn has a resolution for exactly what the person has at `path`: unsaved text, else `present`.
    fn is_resolved(&self, turn: &Turn, path: &RelPath, present: &Found) -> Answer<bool> {
        Ok(match self.unsaved(path)? {
            Some(own) => self.resolution(turn.id, path, &own.text)?.is_some(),
            None => saved_resolution(turn, path).is_some_and(|shift| shift.from == *present),
        })
    }

    /// The turn's resolution for another version of the person's file, so that a client can offer to carry it over.
    fn outdated_resolution(&self, turn: &Turn, path: &RelPath, present: &Found) -> Answer<Option<OutdatedResolution>> {
        if self.is_resolved(turn, path, present)? {
            return Ok(None);
        }
        let Some(Shift { from, to, .. }) = saved_resolution(turn, path) else {
            return Ok(self.any_resolution(turn.id, path)?.map(|resolved| OutdatedResolution { mine: None, resolved }));
        };
        // A version that cannot be given as text is left out, and the conflict can still be resolved afresh.
        let text = |side| self.side(path, side).ok().flatten();
        Ok(text(to).map(|resolved| OutdatedResolution { mine: text(from), resolved }))
    }

    /// Why choosing a side of this conflict takes that side's whole file; `None` if it decides only the conflicting lines.
    pub(super) fn unmergeable(&self, Delta { path, from, to }: &Delta, present: &Found) -> Answer<Option<Unmergeable>> {
        let [base, mine, theirs] = [from, present, to].map(|side| side.clone().leaf());
        let Some(unsaved) = self.unsaved(path)? else {
            return Ok(match from {
                Found::Opaque => Some(Unmergeable::NoBase),
                _ => why_unmergeable(self.store, [&base, &mine, &theirs].map(Option::as_ref))?,
            });
        };
        Ok(match (self.side(path, from)?, self.side(path, to)?) {
            (_, None) => Some(Unmergeable::NotAFile),
            (None, _) => Some(Unmergeable::NoBase),
            (Some(base), Some(theirs)) => why_text_unmergeable([&base, &unsaved.text, &theirs]),
        })
    }

    /// After a merge that found `conflicts`: those in which a side can only be taken whole, and the whole sides that the
    /// person has taken and that still count.
    pub fn whole_files(
        &self,
        turn: &Turn,
        original: &[Delta],
        conflicts: &[Generation],
        live: &impl Present,
    ) -> Answer<Vec<WholeFile>> {
        let mut files = Vec::new();
        for file in turn.proposal.whole_files.iter().filter(|file| file.taken.is_some()) {
            // Unsaved text that is too large to read holds the turn for another reason, and must not fail the merge.
            if self.is_resolved(turn, &file.path, &live.look(&file.path)?).unwrap_or(false) {
                files.push(file.clone());
            }
        }
        for delta in conflicts.iter().filter_map(|(path, _)| delta_at(original, path)) {
            let present = live.look(&delta.path)?;
            // Neither side can be taken where one cannot be read.
            if present != Found::Opaque
                && delta.to != Found::Opaque
                && let Ok(Some(cause)) = self.unmergeable(delta, &present)
            {
                files.push(WholeFile { path: delta.path.clone(), cause, taken: None });
            }
        }
        files.sort_by(|a, b| a.path.cmp(&b.path));
        files.dedup_by(|a, b| a.path == b.path);
        Ok(files)
    }
}
