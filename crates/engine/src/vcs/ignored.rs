//! Says so when an ignored path stops being ignored. Such a path often holds secrets, and snapshots then store it.

use std::collections::BTreeMap;

use neuron_model::{
    Action, Content, Entry, Leaf, RelPath, Remedy, Result, Snapshot, Time, TreeId, Turn, TurnId, Warning, WarningCode,
};
use neuron_worktree::{HiddenPaths, IGNORE_FILES, LARGEST_IGNORE_FILE, MetadataPaths};

use crate::projects::locked::Locked;

/// How many of the newest turns are looked through for one that began before a given one.
const TURNS_SEARCHED: usize = 64;

/// The warning for a plan, if its changes to ignore files stop ignoring something that is in the project.
pub(super) fn no_longer_ignored(
    locked: &Locked<'_>,
    actions: &[Action],
    metadata: &MetadataPaths,
) -> Result<Option<Warning>> {
    let mut changed = BTreeMap::new();
    for action in actions.iter().filter(|action| IGNORE_FILES.contains(&action.path.name())) {
        let text = match action.target {
            Some(Leaf::File { blob, size, .. }) => {
                match locked.store().read(blob, 0, size.min(LARGEST_IGNORE_FILE) as usize) {
                    Ok(text) => Some(text),
                    // Applying the plan fails for the same cause, and names the file.
                    Err(_) => return Ok(None),
                }
            }
            _ => None,
        };
        changed.insert(action.path.clone(), text);
    }
    if changed.is_empty() {
        return Ok(None);
    }
    let (message, paths) = match locked.root.exposed_by(&changed, metadata) {
        Ok(paths) if paths.is_empty() => return Ok(None),
        Ok(paths) => {
            let message = "This change stops ignoring the paths below, so the next snapshot or turn stores them. \
                               To prevent that, list them in .gitignore or .neuronignore first.";
            (message.into(), paths)
        }
        // A warning that cannot be worked out must not stand in the way of an undo.
        Err(fault) => (format!("This change may stop ignoring some paths: {fault}."), Vec::new()),
    };
    Ok(Some(Warning::new(WarningCode::NoLongerIgnored, message, paths)))
}

/// The warning for a snapshot or a turn's base that was taken at `time`, if it stores what the one before it
/// ignored. `turn` is the turn whose base it is.
pub fn now_stored(locked: &Locked<'_>, manifest: TreeId, time: Time, turn: Option<TurnId>) -> Option<Warning> {
    // Damaged history is for `fsck` to report. It must not stop new work.
    let (earlier, hidden) = manifest_before(locked, time, turn)?;
    let mut paths = newly_stored(locked, earlier, manifest).ok()?;
    paths.retain(|path| !hidden.hides(path, true));
    let message = "The paths below were ignored before, and are now in the store.";
    (!paths.is_empty()).then(|| Warning::new(WarningCode::NowStored, message, paths).with_remedy(Remedy::Purge))
}

/// The newest snapshot or turn's base that was taken before `time`, and the paths that it lacks only because they were hidden.
fn manifest_before(locked: &Locked<'_>, time: Time, except: Option<TurnId>) -> Option<(TreeId, HiddenPaths)> {
    let snapshot = locked.journal.all::<Snapshot>().map_while(Result::ok).find(|snapshot| snapshot.taken <= time);
    let mut turns = locked.journal.all::<Turn>().take(TURNS_SEARCHED).map_while(Result::ok);
    match (snapshot, turns.find(|turn| Some(turn.id) != except && turn.started <= time)) {
        (snapshot, Some(turn)) if snapshot.as_ref().is_none_or(|snapshot| snapshot.taken <= turn.started) => {
            Some((turn.base, HiddenPaths::of(&turn.origin.policy)))
        }
        (snapshot, _) => snapshot.map(|snapshot| (snapshot.manifest, HiddenPaths::default())),
    }
}

/// The topmost paths that `earlier` only borrows and `later` holds, sorted.
fn newly_stored(locked: &Locked<'_>, earlier: TreeId, later: TreeId) -> Result<Vec<RelPath>> {
    let (mut found, mut waiting) = (Vec::new(), vec![(RelPath::root(), earlier, later)]);
    while let Some((dir, earlier, later)) = waiting.pop() {
        if earlier == later {
            continue;
        }
        let (earlier, later) = (locked.store().tree(earlier)?, locked.store().tree(later)?);
        for (name, was, now) in earlier.beside(&later) {
            match (was, now) {
                (Some(Entry::Borrowed), Some(now)) if now.leaf().is_some() => found.push(dir.join(name)),
                (Some(&Entry::Dir { tree: was, .. }), Some(&Entry::Dir { tree: now, .. })) => {
                    waiting.push((dir.join(name), was, now));
                }
                _ => {}
            }
        }
    }
    found.sort();
    Ok(found)
}
