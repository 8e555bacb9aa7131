//! What decides a merge besides the lines of one path: renames on either side, git's attributes, and lockfiles.
//!
//! A rename that the other side has edited is merged as one edit at the path where the person has the file. A conflict is
//! shown and resolved there too. Only afterwards does the file move to where the turn put it.

use neuron_git::{MergeAttribute, Repository, merge_attribute};
use neuron_journal::{Journal, delta_at};
use neuron_model::{
    At, Content, Entry, Found, Leaf, ProjectFiles, RelPath, Resolver, ResolverKind, Result, TreeId, Turn, Unmergeable,
};
use neuron_planner::{Delta, diff, find_renames, merge_change, merge_union};
use neuron_store_db::Store;
use neuron_worktree::{Live, Progress, Root};

use crate::policy::lockfiles::relock_command;
use crate::projects::locked::Locked;
use crate::vcs::discards::{hash, owner};

/// The most bytes that are read of a `.gitattributes`, or of a file that is merged by union.
const LARGEST_TEXT: u64 = 2 << 20;

/// The old and the new path of a file.
type Rename = (RelPath, RelPath);

pub struct MergeRules<'a> {
    store: &'a Store,
    turn: &'a Turn,
    /// The turn's renames of files that the person has changed.
    by_turn: Vec<Rename>,
    /// The person's renames of files that the turn has changed.
    by_person: Vec<Rename>,
}

fn is_file(side: &Found) -> bool {
    matches!(side, Found::Leaf(Leaf::File { .. }))
}

/// The renames among `deltas` of files that `present` has in another version, and whose new path is free.
fn edited_renames(store: &Store, deltas: &[Delta], present: &impl ProjectFiles) -> Result<Vec<Rename>> {
    let mut edited = Vec::new();
    for delta in deltas.iter().filter(|delta| is_file(&delta.from) && delta.to == Found::Absent) {
        let now = present.look(&delta.path)?;
        if is_file(&now) && now != delta.from {
            edited.push(&delta.path);
        }
    }
    let mut renames = Vec::new();
    for (from, to) in find_renames(store, deltas, &edited)? {
        if present.look(&to)? == Found::Absent {
            renames.push((from, to));
        }
    }
    Ok(renames)
}

fn sorted(mut deltas: Vec<Delta>) -> Vec<Delta> {
    deltas.sort_by(|a, b| a.path.cmp(&b.path));
    deltas
}

/// Makes one edit at the old path of each rename. A resolution that is there already stands for that edit.
fn renames_as_edits(renames: &[Rename], captured: &[Delta], mut deltas: Vec<Delta>) -> Vec<Delta> {
    for (from, to) in renames {
        let position = |path| deltas.binary_search_by(|delta: &Delta| delta.path.cmp(path)).ok();
        if let Some((old, new)) = position(from).zip(position(to)) {
            if delta_at(captured, from) == Some(&deltas[old]) {
                deltas[old].to = deltas[new].to.clone();
            }
            deltas.remove(new);
        }
    }
    deltas
}

/// Moves each file whose edit merges to its new path. `edits` come from [`renames_as_edits`].
fn edits_as_renames(
    store: &Store,
    renames: &[Rename],
    mut edits: Vec<Delta>,
    present: &impl ProjectFiles,
) -> Result<Vec<Delta>> {
    let mut created = Vec::new();
    for (from, to) in renames {
        let Ok(at) = edits.binary_search_by(|delta| delta.path.cmp(from)) else { continue };
        let now = present.look(from)?;
        if let Some(merged) = merge_change(store, &edits[at], &now)?.filter(is_file) {
            edits[at] = Delta { path: from.clone(), from: now, to: Found::Absent };
            created.push(Delta { path: to.clone(), from: Found::Absent, to: merged });
        }
    }
    Ok(sorted([edits, created].concat()))
}

/// `deltas`, in which each rename takes along the edits that `present` has of its file.
pub fn with_edits_moved(store: &Store, deltas: Vec<Delta>, present: &impl ProjectFiles) -> Result<Vec<Delta>> {
    let renames = edited_renames(store, &deltas, present)?;
    edits_as_renames(store, &renames, renames_as_edits(&renames, &deltas, deltas.clone()), present)
}

impl<'a> MergeRules<'a> {
    /// The rules for merging the turn's `captured` changes into the project as it is now.
    pub fn for_project<'b: 'a>(
        locked: &mut Locked<'b>,
        turn: &'a Turn,
        captured: &[Delta],
        live: &Live<'_>,
    ) -> Result<Self> {
        live.prefetch(captured.iter().map(|delta| &delta.path))?;
        let progress = Progress { cancellation: locked.cancellation().clone(), ..Progress::default() };
        Self::new(locked.store(), turn, captured, live, || Ok(locked.scan_changes(&progress)?.listing.tree))
    }

    /// `manifest` gives the manifest of `present`. It is called only if a file that the turn changed is gone from there.
    pub fn new(
        store: &'a Store,
        turn: &'a Turn,
        captured: &[Delta],
        present: &impl ProjectFiles,
        manifest: impl FnOnce() -> Result<TreeId>,
    ) -> Result<Self> {
        let mut gone = Vec::new();
        for delta in
            captured.iter().filter(|delta| is_file(&delta.from) && (is_file(&delta.to) || delta.to == Found::Absent))
        {
            if present.look(&delta.path)? == Found::Absent {
                gone.push(&delta.path);
            }
        }
        let mut by_person = Vec::new();
        if !gone.is_empty() {
            by_person = find_renames(store, &diff(store, turn.base, manifest()?)?, &gone)?;
            // Either the turn has edited the file where it was, or it has moved the file to the same place.
            by_person.retain(|(from, to)| {
                let is_edited = delta_at(captured, from).is_some_and(|delta| is_file(&delta.to));
                delta_at(captured, to).map_or(is_edited, |delta| !is_edited && is_file(&delta.to))
            });
        }
        Ok(Self { store, turn, by_turn: edited_renames(store, captured, present)?, by_person })
    }

    pub fn forget_conflicting_renames(&mut self, captured: &[Delta], present: &impl ProjectFiles) -> Result<()> {
        let edits = self.as_edits(captured, captured.to_vec());
        for rename in std::mem::take(&mut self.by_turn) {
            let is_resolved = self.turn.proposal.resolutions.iter().any(|resolution| resolution.path == rename.0);
            if let Some(edit) = delta_at(&edits, &rename.0)
                && (is_resolved || merge_change(self.store, edit, &present.look(&edit.path)?)?.is_some())
            {
                self.by_turn.push(rename);
            }
        }
        Ok(())
    }

    /// `deltas`, with each renamed file as one edit at the path where the person has it.
    pub fn as_edits(&self, captured: &[Delta], deltas: Vec<Delta>) -> Vec<Delta> {
        let mut deltas = renames_as_edits(&self.by_turn, captured, deltas);
        for (from, to) in &self.by_person {
            let Ok(old) = deltas.binary_search_by(|delta| delta.path.cmp(from)) else { continue };
            let Delta { from: base, to: edited, .. } = deltas.remove(old);
            match deltas.binary_search_by(|delta| delta.path.cmp(to)) {
                Ok(at) if deltas[at].from == Found::Absent => deltas[at].from = base,
                Err(at) if is_file(&edited) => deltas.insert(at, Delta { path: to.clone(), from: base, to: edited }),
                _ => {}
            }
        }
        deltas
    }

    /// `deltas`, in which each edit has followed the other side's rename. Those are the `captured` changes, less what the
    /// person has left out and with what they have resolved.
    pub fn follow_renames(
        &self,
        journal: Journal<'_>,
        captured: &[Delta],
        deltas: Vec<Delta>,
        present: &impl ProjectFiles,
    ) -> Result<Vec<Delta>> {
        if self.by_turn.is_empty() && self.by_person.is_empty() {
            return Ok(deltas);
        }
        let mut whole = self.by_turn.clone();
        whole.retain(|(_, to)| delta_at(&deltas, to).is_some());
        let edits = journal.with_resolutions(self.turn, &self.as_edits(captured, deltas), present)?;
        edits_as_renames(self.store, &whole, edits, present)
    }

    /// `captured`, and the paths to which the person has moved its files.
    pub fn with_new_names(&self, captured: &[Delta]) -> Vec<Delta> {
        let new = self.by_person.iter().filter(|(_, to)| delta_at(captured, to).is_none());
        let new = new.map(|(_, to)| Delta { path: to.clone(), from: Found::Absent, to: Found::Absent });
        sorted(captured.iter().cloned().chain(new).collect())
    }

    /// The attributes are those of the turn's base, so that a turn cannot choose how it is merged.
    fn attribute(&self, path: &RelPath) -> Result<MergeAttribute> {
        let top = owner(&self.turn.heads, path).map_or_else(RelPath::root, |head| head.repository.clone());
        let mut dirs: Vec<_> = path.ancestors().chain([RelPath::root()]).filter(|dir| dir.is_within(&top)).collect();
        dirs.sort();
        dirs.dedup();
        let mut files = Vec::new();
        for dir in dirs {
            let text = match self.store.entry(self.turn.base, &dir.join(b".gitattributes"))? {
                Some(Entry::File { blob, size, .. }) => self.store.read(blob, 0, size.min(LARGEST_TEXT) as usize)?,
                _ => Vec::new(),
            };
            files.push((dir, text));
        }
        merge_attribute(&files, path).at("read the git attributes of", path.as_path())
    }

    pub fn never_merged(&self, path: &RelPath) -> Result<Option<Unmergeable>> {
        Ok(match self.attribute(path)? {
            MergeAttribute::Union => None,
            _ if relock_command(path).is_some() => Some(Unmergeable::Lockfile),
            MergeAttribute::Binary => Some(Unmergeable::Attribute),
            MergeAttribute::Text | MergeAttribute::Driver(_) => None,
        })
    }

    /// Changes the deltas of the files that both sides have changed: one that is never merged so that it conflicts, and one
    /// that is merged by union to the result of that.
    pub fn apply_attributes(&self, mut deltas: Vec<Delta>, present: &impl ProjectFiles) -> Result<Vec<Delta>> {
        for delta in deltas.iter_mut().filter(|delta| is_file(&delta.to)) {
            let now = present.look(&delta.path)?;
            let [base, ours, theirs] = [&delta.from, &now, &delta.to].map(hash);
            if !is_file(&now) || ours == base || theirs == base || ours == theirs || delta.from == Found::Opaque {
                continue;
            }
            if self.never_merged(&delta.path)?.is_some() {
                delta.from = Found::Opaque;
            } else if self.attribute(&delta.path)? == MergeAttribute::Union
                && let Some(merged) = self.union([&delta.from, &now, &delta.to])?
            {
                (delta.from, delta.to) = (now, merged);
            }
        }
        Ok(deltas)
    }

    fn union(&self, sides: [&Found; 3]) -> Result<Option<Found>> {
        let (mut texts, mut modes) = (Vec::new(), Vec::new());
        for side in sides {
            let (text, mode) = match *side {
                Found::Leaf(Leaf::File { blob, size: size @ ..=LARGEST_TEXT, mode }) => {
                    (self.store.read(blob, 0, size as usize)?, Some(mode))
                }
                Found::Absent => (Vec::new(), None),
                _ => return Ok(None),
            };
            texts.push(text);
            modes.push(mode);
        }
        let Some(text) = merge_union([&texts[0], &texts[1], &texts[2]]) else { return Ok(None) };
        let mode = if modes[0] == modes[2] { modes[1] } else { modes[2] }.unwrap_or(0o644);
        Ok(Some(Found::Leaf(Leaf::File { blob: self.store.put(&text)?, size: text.len() as u64, mode })))
    }

    /// The programs that may resolve the conflicts at `paths`.
    pub fn resolvers<'p>(&self, root: &Root, paths: impl Iterator<Item = &'p RelPath>) -> Result<Vec<Resolver>> {
        let (origin, mut resolvers) = (&self.turn.origin, Vec::new());
        for path in paths {
            let mut driver = None;
            if let MergeAttribute::Driver(name) = self.attribute(path)?
                && let Some(repository) =
                    owner(&self.turn.heads, path).and_then(|head| Repository::at(&root.join(&head.repository)))
            {
                // A configuration that cannot be read holds the turn as `git_failed`.
                driver = repository.merge_drivers().unwrap_or_default().into_iter().rfind(|(own, _)| *own == name);
            }
            let (kind, command, automatic) = match (driver, relock_command(path)) {
                (Some((_, command)), _) => (ResolverKind::Driver, command, true),
                (None, Some(command)) => {
                    (ResolverKind::Lockfile, command.into(), origin.policy.relock && !origin.is_relock)
                }
                (None, None) => continue,
            };
            resolvers.push(Resolver { path: path.clone(), kind, command, automatic });
        }
        Ok(resolvers)
    }
}
