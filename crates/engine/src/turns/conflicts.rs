//! Reading a conflict: its three sides, how they merge, and whether a side can only be taken whole.

use neuron_journal::{Journal, delta_at};
use neuron_model::api::{Advice, ConflictDoc, ConflictSide, OutdatedResolution};
use neuron_model::lifecycle::{ConflictVersion, Phase};
use neuron_model::{
    BlobId, Bytes, Content, Found, Leaf, ProjectFiles, RelPath, StoredDelta, Turn, TurnId, Unmergeable, WholeFile,
};
use neuron_planner::{Delta, merge_marking, merge_regions, why_text_unmergeable, why_unmergeable};
use neuron_store_db::Store;

use crate::base::Answer;
use crate::base::errors::{invalid_state, not_found, usage, wrong_state};
use crate::editors::buffers::{Buffers, Unsaved};
use crate::plans::asking::with_answers;
use crate::plans::merge_rules::MergeRules;
use crate::plans::resources::thread_of_turn;
use crate::projects::locked::Locked;

/// The largest side that is given as text. What comes back from a merge tool must fit in a request.
pub const LARGEST_SIDE: u64 = 8 << 20;

/// A turn's change to one path, and what the person has there.
pub struct Conflict {
    pub delta: Delta,
    /// The person's saved file.
    pub saved: Found,
    /// The person's unsaved text, which counts instead of the file.
    pub unsaved: Option<Unsaved>,
    /// Why the file is not merged, whatever it holds.
    pub never_merged: Option<Unmergeable>,
}

/// A held turn or a draft.
fn find_waiting(journal: Journal<'_>, id: TurnId) -> Answer<Turn> {
    let turn: Turn = journal.find(&id)?;
    if matches!(turn.phase, Phase::Held | Phase::Draft) { Ok(turn) } else { Err(wrong_state(&turn, "held or a draft")) }
}

/// Gives a held turn or a draft to `look`, with the editors' buffers. `look` must be safe to repeat: see [`with_answers`].
pub fn look_at_waiting<'a, T>(
    locked: &mut Locked<'a>,
    id: TurnId,
    mut look: impl FnMut(&mut Locked<'a>, &Buffers<'a>, &Turn) -> Answer<T>,
) -> Answer<(Turn, T)> {
    let (found, _) = with_answers(locked, &thread_of_turn(locked.journal, id), &[], |locked, buffers| {
        let turn = find_waiting(locked.journal, id)?;
        let found = look(locked, buffers, &turn)?;
        Ok((turn, found))
    })?;
    Ok(found)
}

/// The content of one side of a conflict. `None` if that side has no file.
pub fn text_of_side(store: &Store, path: &RelPath, side: &Found) -> Answer<Option<Bytes>> {
    match side {
        Found::Absent => Ok(None),
        &Found::Leaf(Leaf::File { blob, size: size @ ..=LARGEST_SIDE, .. }) => {
            Ok(Some(store.read(blob, 0, size as usize)?.into()))
        }
        _ => {
            Err(usage(format!("{path} is not a plain file of at most 8 MiB on every side"))
                .advise(Advice::TakeWholeSide))
        }
    }
}

/// The turn's resolution for the saved file at `path`, whether or not it still counts.
fn saved_resolution<'a>(turn: &'a Turn, path: &RelPath) -> Option<&'a StoredDelta> {
    turn.proposal.resolutions.iter().find(|resolution| resolution.path == *path)
}

/// Whether the turn has a resolution for exactly what the person has at `path`: the `unsaved` text, or else `saved`.
pub fn is_resolved(
    journal: Journal<'_>,
    turn: &Turn,
    path: &RelPath,
    saved: &Found,
    unsaved: Option<&Unsaved>,
) -> Answer<bool> {
    Ok(match unsaved {
        Some(unsaved) => journal.resolution_for(turn.id, path, &unsaved.text)?.is_some(),
        None => saved_resolution(turn, path).is_some_and(|resolution| resolution.from == *saved),
    })
}

impl Conflict {
    pub fn read(locked: &mut Locked<'_>, buffers: &Buffers<'_>, turn: &Turn, path: &RelPath) -> Answer<Self> {
        Ok(Self::read_each(locked, buffers, turn, std::slice::from_ref(path))?.remove(0))
    }

    /// One conflict for each of `paths`.
    pub fn read_each(
        locked: &mut Locked<'_>,
        buffers: &Buffers<'_>,
        turn: &Turn,
        paths: &[RelPath],
    ) -> Answer<Vec<Self>> {
        let (captured, live) = (locked.journal.captured_changes(turn)?, locked.live());
        let rules = MergeRules::for_project(locked, turn, &captured, &live)?;
        let edits = rules.as_edits(&captured, captured.clone());
        let read = |path| {
            let delta = delta_at(&edits, path).or(delta_at(&captured, path)).cloned();
            let delta = delta.ok_or_else(|| not_found(format!("{} changes nothing at {path}", turn.id)))?;
            let saved = live.look(path)?;
            if saved == Found::Opaque || delta.to == Found::Opaque {
                let error = invalid_state(format!("{path} cannot be read, so it cannot be replaced"));
                return Err(error.advise(Advice::MakeReadableOrExclude));
            }
            Ok(Self { delta, saved, unsaved: buffers.unsaved(path)?, never_merged: rules.never_merged(path)? })
        };
        paths.iter().map(read).collect()
    }

    /// One side as it is stored, so without any unsaved text. `None` if that side has nothing.
    pub fn side(&self, turn: &Turn, side: ConflictSide) -> Option<Leaf> {
        let found = match side {
            ConflictSide::Base => &self.delta.from,
            ConflictSide::Mine => &self.saved,
            ConflictSide::Theirs => &self.delta.to,
            ConflictSide::Resolved => {
                &saved_resolution(turn, &self.delta.path).filter(|resolution| resolution.from == self.saved)?.to
            }
        };
        found.clone().leaf()
    }

    /// Stands for the person's side, so that a later request can tell whether that has changed.
    pub fn seen(&self) -> BlobId {
        match &self.unsaved {
            Some(unsaved) => unsaved.seen,
            None => BlobId::of(&serde_json::to_vec(&self.saved).unwrap_or_default()),
        }
    }

    /// Why choosing a side takes that side's whole file. `None` if it decides only the conflicting lines.
    pub fn why_unmergeable(&self, store: &Store) -> Answer<Option<Unmergeable>> {
        let Delta { path, from, to } = &self.delta;
        let Some(unsaved) = &self.unsaved else {
            if self.never_merged.is_some() {
                return Ok(self.never_merged);
            }
            if *from == Found::Opaque {
                return Ok(Some(Unmergeable::NoBase));
            }
            let sides = [from, &self.saved, to].map(|side| side.clone().leaf());
            return Ok(why_unmergeable(store, sides.each_ref().map(Option::as_ref))?);
        };
        Ok(match (text_of_side(store, path, from)?, text_of_side(store, path, to)?) {
            (_, None) => Some(Unmergeable::NotAFile),
            (None, _) => Some(Unmergeable::NoBase),
            (Some(base), Some(theirs)) => why_text_unmergeable([&base, &unsaved.text, &theirs]),
        })
    }

    pub fn describe(&self, journal: Journal<'_>, turn: &Turn) -> Answer<ConflictDoc> {
        let (store, path) = (journal.store(), &self.delta.path);
        let (resolved, mine) = match &self.unsaved {
            Some(unsaved) => (journal.resolution_for(turn.id, path, &unsaved.text)?, Some(unsaved.text.clone().into())),
            None => {
                let resolution = saved_resolution(turn, path).filter(|resolution| resolution.from == self.saved);
                let resolved =
                    resolution.and_then(|resolution| text_of_side(store, path, &resolution.to).ok().flatten());
                (resolved, text_of_side(store, path, &self.saved)?)
            }
        };
        let (base, theirs) = (text_of_side(store, path, &self.delta.from)?, text_of_side(store, path, &self.delta.to)?);
        let texts = [&base, &mine, &theirs].map(|side| side.as_deref().unwrap_or_default());
        Ok(ConflictDoc {
            path: path.clone(),
            marked: merge_marking(texts).map(Into::into),
            regions: merge_regions(texts),
            unmergeable: self.why_unmergeable(store)?,
            outdated: self.outdated_resolution(journal, turn)?,
            base,
            mine,
            theirs,
            seen: self.seen(),
            unsaved: self.unsaved.is_some(),
            resolved,
        })
    }

    /// The turn's resolution for another version of the person's file, so that a client can offer to carry it over.
    fn outdated_resolution(&self, journal: Journal<'_>, turn: &Turn) -> Answer<Option<OutdatedResolution>> {
        let path = &self.delta.path;
        if is_resolved(journal, turn, path, &self.saved, self.unsaved.as_ref())? {
            return Ok(None);
        }
        let Some(StoredDelta { from, to, .. }) = saved_resolution(turn, path) else {
            let for_unsaved_text = journal.unsaved_resolution(turn.id, path)?;
            return Ok(for_unsaved_text.map(|(_, resolved)| OutdatedResolution { mine: None, resolved }));
        };
        // A version that cannot be given as text is left out, and the conflict can still be resolved afresh.
        let text = |side| text_of_side(journal.store(), path, side).ok().flatten();
        Ok(text(to).map(|resolved| OutdatedResolution { mine: text(from), resolved }))
    }
}

/// After a merge that found `conflicts`: those in which a side can only be taken whole, and the whole sides that the
/// person has taken and that still count.
///
/// Unsaved text that is too large to read holds the turn for another reason, and must not fail the merge.
pub fn whole_files(
    journal: Journal<'_>,
    buffers: &Buffers<'_>,
    turn: &Turn,
    (rules, captured): (&MergeRules<'_>, &[Delta]),
    conflicts: &[ConflictVersion],
    live: &impl ProjectFiles,
) -> Answer<Vec<WholeFile>> {
    let mut files = Vec::new();
    for file in turn.proposal.whole_files.iter().filter(|file| file.taken.is_some()) {
        if let Ok(unsaved) = buffers.unsaved(&file.path)
            && is_resolved(journal, turn, &file.path, &live.look(&file.path)?, unsaved.as_ref())?
        {
            files.push(file.clone());
        }
    }
    let edits = if conflicts.is_empty() { Vec::new() } else { rules.as_edits(captured, captured.to_vec()) };
    for delta in conflicts.iter().filter_map(|(path, _)| delta_at(&edits, path)) {
        let never_merged = rules.never_merged(&delta.path)?;
        let saved = live.look(&delta.path)?;
        // Neither side can be taken where one cannot be read.
        if saved != Found::Opaque
            && delta.to != Found::Opaque
            && let Ok(unsaved) = buffers.unsaved(&delta.path)
            && let Ok(Some(cause)) =
                (Conflict { delta: delta.clone(), saved, unsaved, never_merged }).why_unmergeable(journal.store())
        {
            files.push(WholeFile { path: delta.path.clone(), cause, taken: None });
        }
    }
    files.sort_by(|a, b| a.path.cmp(&b.path));
    files.dedup_by(|a, b| a.path == b.path);
    Ok(files)
}
