//! Which way each action reaches the person: to the disk, or into a buffer.

use neuron_model::api::{ApiError, Buffer, BufferEdit, ErrorCode};
use neuron_model::{Action, BlobId, History, Leaf, Plan, Reason, ReasonCode, RelPath, Result, StackMove};
use neuron_planner::{Assuming, Delta, Manner, Outline, line_edits, merge_text, plain_text, reconcile};

use super::sight::{Seen, text_of};
use crate::Answer;
use crate::project::Locked;

/// A change to one buffer.
pub struct Delivery {
    pub edit: BufferEdit,
    /// The hashes of its text before and after.
    pub hashes: [BlobId; 2],
    pub is_clean: bool,
}

enum Way {
    Disk,
    /// To the disk, after which a clean buffer is read again.
    Reload,
    Buffer(Delivery),
    /// The unsaved text has the change already.
    Needless,
    Blocked(ReasonCode),
}

#[derive(Default)]
pub struct Routes {
    pub deliveries: Vec<Delivery>,
    pub reloads: Vec<RelPath>,
}

fn deliver(path: &RelPath, buffer: &Buffer, before: &[u8], after: &[u8]) -> Option<Way> {
    let (edits, format) = line_edits(&buffer.lines.as_ref()?.0, buffer.format, after)?;
    let edit = BufferEdit { path: path.clone(), revision: buffer.revision.clone(), edits, format };
    Some(Way::Buffer(Delivery { edit, hashes: [before, after].map(BlobId::of), is_clean: !buffer.modified }))
}

impl Locked<'_> {
    /// [`reconcile`] with the project, less the files that have unsaved text. [`Self::heed_editors`] decides those.
    pub fn reconcile(&self, live: &neuron_worktree::Live<'_>, deltas: &[Delta], manner: Manner) -> Result<Outline> {
        let dirty = self.only_dirty(deltas.iter(), |delta| &delta.path)?;
        reconcile(self.store, &Assuming::before(live, dirty.into_iter()), deltas, manner)
    }

    fn way(&self, Action { path, expected, target }: &Action, history: &History) -> Result<Way> {
        let buffer = match self.seen(path)? {
            _ if self.project.desk.lock().is_unsaved(path) => return Ok(Way::Blocked(ReasonCode::Editor)),
            Seen::Unloaded => return Ok(Way::Disk),
            Seen::Barred => return Ok(Way::Blocked(ReasonCode::Editor)),
            Seen::Loaded(buffer) => buffer,
        };
        // An editor's write keeps the permission bits, and cannot remove a file.
        let keeps_mode = expected.as_ref().is_none_or(|old| Some(old.mode()) == target.as_ref().map(Leaf::mode));
        let (old, new) = (plain_text(self.store, expected.as_ref())?, plain_text(self.store, target.as_ref())?);
        let texts = text_of(&buffer).zip(new).filter(|_| buffer.editable && keeps_mode);
        if !buffer.modified {
            let texts = texts.filter(|(shown, _)| old.as_ref() == Some(shown));
            return Ok(texts.and_then(|(shown, new)| deliver(path, &buffer, &shown, &new)).unwrap_or(Way::Reload));
        }
        let Some((shown, new)) = texts.filter(|_| old.is_some() == expected.is_some()) else {
            return Ok(Way::Blocked(ReasonCode::Editor));
        };
        let subject = history.subject.filter(|_| history.landing.is_some());
        let resolved = subject.map(|turn| self.resolution(turn, path, &shown)).transpose()?.flatten();
        // As on the disk, two files that were made under one name agree or conflict.
        let merged = || old.map_or((shown == new).then(|| new.clone()), |old| merge_text(&old, &shown, &new));
        Ok(match resolved.or_else(merged) {
            None => Way::Blocked(ReasonCode::Conflict),
            Some(merged) if merged == shown => Way::Needless,
            Some(merged) => deliver(path, &buffer, &shown, &merged).unwrap_or(Way::Blocked(ReasonCode::Editor)),
        })
    }

    /// Takes account of what editors have loaded. Returns the paths at which one stands in the way.
    pub fn heed_editors(&self, outline: &mut Outline, history: &mut History) -> Result<Vec<RelPath>> {
        if let Some(first) = outline.actions.first().map(|action| action.path.clone())
            && self.has_lost_editor()?
        {
            outline.reasons.push(Reason::general(ReasonCode::Editor));
            return Ok(vec![first]);
        }
        let mut blocked = Vec::new();
        for action in std::mem::take(&mut outline.actions) {
            let path = action.path.clone();
            match self.way(&action, history)? {
                Way::Needless => {
                    history.unsaved.push(path);
                    continue;
                }
                Way::Blocked(ReasonCode::Conflict) if matches!(history.stack, StackMove::Settle(_)) => {
                    outline.skipped.push(path);
                    continue;
                }
                Way::Blocked(code) => {
                    outline.reasons.push(Reason::at(code, &path));
                    blocked.push(path);
                }
                Way::Buffer(Delivery { is_clean: false, .. }) => history.unsaved.push(path),
                _ => {}
            }
            outline.actions.push(action);
        }
        outline.skipped.sort();
        Ok(blocked)
    }

    /// The loaded files among `actions`, if the editor could make no edit now.
    pub fn engaged_at(&self, actions: &[Action]) -> Result<Vec<RelPath>> {
        let mut loaded = Vec::new();
        for action in actions.iter().take_while(|_| self.sight.lock().is_engaged) {
            loaded.extend(matches!(self.seen(&action.path)?, Seen::Loaded(_)).then(|| action.path.clone()));
        }
        Ok(loaded)
    }

    /// Or `stale`, if the editors no longer allow the plan as it was made.
    pub fn route(&self, plan: &Plan) -> Answer<Routes> {
        let refuse = |why: &str, hint: &str, paths| Err(ApiError::new(ErrorCode::Stale, why).hint(hint).paths(paths));
        if !plan.actions.is_empty() && self.has_lost_editor()? {
            let hint = "bind an editor, or run `neuron-store editor release`";
            return refuse("the project's editor has lost its connection", hint, Vec::new());
        }
        let (mut routes, mut stale) = (Routes::default(), Vec::new());
        for action in &plan.actions {
            match (self.way(action, &plan.history)?, plan.history.unsaved.binary_search(&action.path).is_ok()) {
                (Way::Disk, false) => {}
                (Way::Reload, false) => routes.reloads.push(action.path.clone()),
                (Way::Buffer(delivery), was_dirty) if delivery.is_clean != was_dirty => {
                    routes.deliveries.push(delivery)
                }
                _ => stale.push(action.path.clone()),
            }
        }
        if !stale.is_empty() {
            let why = "the plan is stale: these paths are no longer as they were in an editor";
            return refuse(why, "nothing was written; make the plan again", stale);
        }
        match self.engaged_at(&plan.actions)? {
            engaged if engaged.is_empty() => Ok(routes),
            engaged => {
                self.expect_person();
                refuse(
                    "the editor is in the middle of something",
                    "nothing was written; go to Normal mode and try again",
                    engaged,
                )
            }
        }
    }
}
