//! Who has changed a file since a turn began, or since an operation that is to be taken back.

use std::collections::{BTreeSet, HashMap};

use neuron_journal::Journal;
use neuron_model::{
    Found, Leaf, OpId, Operation, OperationState, OtherChange, ProjectFiles, Reason, ReasonCode, RelPath, Result, Time,
    TurnId,
};
use neuron_planner::{Delta, Favour, merge_favouring};
use neuron_store_db::Store;

/// How many of the project's newest operations are searched. An earlier change counts as the person's.
const OPERATIONS_SEARCHED: usize = 2000;

/// One content that a file has had, and the turns whose operation wrote it. The person wrote it if there are none.
struct Version {
    leaf: Option<Leaf>,
    turns: Vec<TurnId>,
}

/// The versions that each of `paths` has had since `since`, oldest first, as far as operations tell.
fn versions_since<'a>(
    journal: Journal<'_>,
    paths: impl Iterator<Item = &'a RelPath>,
    since: Time,
    own: &[OpId],
) -> Result<HashMap<RelPath, Vec<Version>>> {
    let mut versions: HashMap<_, _> = paths.map(|path| (path.clone(), Vec::new())).collect();
    for operation in journal.all::<Operation>().take(OPERATIONS_SEARCHED) {
        let Operation { id, state, started, history, receipts, expired, .. } = operation?;
        if started < since || expired {
            break;
        }
        if state != OperationState::Committed || own.contains(&id) {
            continue;
        }
        // Taking a turn back is the person's own act.
        let turns: Vec<_> = history.marks.iter().filter(|mark| mark.applied).map(|mark| mark.turn).collect();
        for action in receipts.into_iter().filter(|receipt| receipt.saved).map(|receipt| receipt.action) {
            if let Some(list) = versions.get_mut(&action.path) {
                list.push(Version { leaf: action.target, turns: turns.clone() });
                list.push(Version { leaf: action.expected, turns: Vec::new() });
            }
        }
    }
    versions.values_mut().for_each(|list| list.reverse());
    Ok(versions)
}

/// `versions` from `start` on, without any stretch that ends where it began, as a change and its undo do.
fn without_detours(start: Option<Leaf>, versions: Vec<Version>) -> Vec<Version> {
    let mut direct = vec![Version { leaf: start, turns: Vec::new() }];
    for version in versions {
        match direct.iter().position(|earlier| earlier.leaf == version.leaf) {
            Some(at) => direct.truncate(at + 1),
            None => direct.push(version),
        }
    }
    direct
}

/// Those of the later `versions` whose own change conflicts with the change from the first to `wanted`.
fn conflicting<'a>(store: &Store, versions: &'a [Version], mut wanted: Option<Leaf>) -> Result<Vec<&'a Version>> {
    let mut found = Vec::new();
    for [before, after] in versions.array_windows() {
        let sides = [&before.leaf, &after.leaf, &wanted].map(Option::as_ref);
        let merged = merge_favouring(store, sides, Favour::Theirs)?;
        if merged != merge_favouring(store, sides, Favour::Ours)? {
            found.push(after);
        }
        wanted = merged;
    }
    Ok(found)
}

/// Who else has changed the files of `deltas` since `since`, other than by the `own` operations. Of a file that is among the
/// conflicts in `reasons`, only those count whose lines conflict.
pub fn other_changes(
    journal: Journal<'_>,
    present: &impl ProjectFiles,
    deltas: &[Delta],
    reasons: &[Reason],
    (since, own): (Time, &[OpId]),
) -> Result<Vec<OtherChange>> {
    let conflicts = reasons.iter().filter(|reason| reason.code == ReasonCode::Conflict);
    let conflicts: BTreeSet<_> = conflicts.filter_map(|reason| reason.path.as_ref()).collect();
    let mut changed = Vec::new();
    for delta in deltas.iter().filter(|delta| !delta.to.is_dir() && delta.from != Found::Opaque) {
        let now = present.look(&delta.path)?;
        if now != delta.from && now != delta.to {
            changed.push((delta, now));
        }
    }
    if changed.is_empty() {
        return Ok(Vec::new());
    }
    let mut versions = versions_since(journal, changed.iter().map(|(delta, _)| &delta.path), since, own)?;
    let describe = |(Delta { path, from, to }, now): (&Delta, Found)| {
        let mut later = versions.remove(path).unwrap_or_default();
        later.push(Version { leaf: now.leaf(), turns: Vec::new() });
        let all = without_detours(from.clone().leaf(), later);
        // If a version in between has been purged, every author is named.
        let has_several_authors = all.len() > 2;
        let culprits = (conflicts.contains(path) && has_several_authors)
            .then(|| conflicting(journal.store(), &all, to.clone().leaf()).ok());
        let authors = culprits.flatten().filter(|found| !found.is_empty()).unwrap_or_else(|| all[1..].iter().collect());
        let turns: BTreeSet<_> = authors.iter().flat_map(|version| version.turns.clone()).collect();
        let person = turns.is_empty() || authors.iter().any(|version| version.turns.is_empty());
        OtherChange { path: path.clone(), turns: Vec::from_iter(turns), person }
    };
    Ok(changed.into_iter().map(describe).collect())
}

/// Who has changed the files that are among the `reasons` why the operations cannot be taken back.
pub fn changes_in_the_way(
    journal: Journal<'_>,
    present: &impl ProjectFiles,
    taken_back: &[Operation],
    reasons: &[Reason],
) -> Result<Vec<OtherChange>> {
    let (mut found, own) = (Vec::new(), Vec::from_iter(taken_back.iter().map(|operation| operation.id)));
    let mut unexplained: BTreeSet<_> = reasons.iter().filter_map(|reason| reason.path.as_ref()).collect();
    let mut newest_first: Vec<_> = taken_back.iter().collect();
    newest_first.sort_by_key(|operation| std::cmp::Reverse(operation.id));
    for operation in newest_first {
        let actions = operation.receipts.iter().map(|receipt| &receipt.action);
        let blocked = actions.filter(|action| unexplained.remove(&action.path));
        let deltas: Vec<Delta> = blocked.map(|action| action.inverse().into()).collect();
        found.extend(other_changes(journal, present, &deltas, reasons, (operation.started, &own))?);
    }
    found.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(found)
}
