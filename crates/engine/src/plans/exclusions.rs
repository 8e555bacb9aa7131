//! Leaving files and hunks out of a turn, when it is accepted or revised.

use std::collections::{BTreeMap, HashSet};

use neuron_journal::{Journal, delta_at};
use neuron_model::api::{Advice, HunkName};
use neuron_model::{Exclusions, RelPath, Turn};
use neuron_planner::{Delta, without_hunks};

use crate::base::Answer;
use crate::base::errors::{not_found, usage};

/// The changes of `turn` that its repair starts without: each leads from what is kept to what the turn wrote.
pub fn left_out_of_repair(journal: Journal<'_>, turn: &Turn) -> Answer<Vec<Delta>> {
    let original = journal.captured_changes(turn)?;
    let mut kept = original.clone();
    leave_out(journal, turn, &original, &mut kept, &turn.proposal.left_out)?;
    let rest = original.into_iter().map(|delta| match delta_at(&kept, &delta.path) {
        Some(kept) => Delta { from: kept.to.clone(), ..delta },
        None => delta,
    });
    Ok(rest.filter(|delta| delta.from != delta.to).collect())
}

/// Takes out of `deltas` what `exclude` names. Returns the paths concerned.
pub fn leave_out(
    journal: Journal<'_>,
    turn: &Turn,
    original: &[Delta],
    deltas: &mut Vec<Delta>,
    exclude: &Exclusions,
) -> Answer<Vec<RelPath>> {
    let (scopes, others): (Vec<_>, Vec<_>) =
        exclude.paths.iter().partition(|scope| deltas.iter().any(|delta| delta.path.is_within(scope)));
    let mut hunks: BTreeMap<RelPath, Vec<usize>> = BTreeMap::new();
    let unchanged = |path| not_found(format!("{} changes nothing at {path}", turn.id));
    for (path, number) in &exclude.hunks {
        delta_at(original, path).ok_or_else(|| unchanged(path))?;
        hunks.entry(path.clone()).or_default().push(*number);
    }
    for typed in others {
        let hunk = split_hunk(typed).filter(|(path, _)| delta_at(original, path).is_some());
        let (path, number) = hunk.ok_or_else(|| unchanged(typed))?;
        hunks.entry(path).or_default().push(number);
    }

    let is_renamed = |path: &RelPath| {
        turn.changes.iter().any(|change| change.from.as_ref().is_some_and(|from| from == path || change.path == *path))
    };
    for (path, numbers) in &hunks {
        let Ok(at) = deltas.binary_search_by(|delta| delta.path.cmp(path)) else { continue };
        if delta_at(original, path) != Some(&deltas[at]) {
            let error = usage(format!("{path} has been resolved, so its hunks no longer count"));
            return Err(error.advise(Advice::ResolveAgainOrExclude));
        }
        let action = deltas[at].action().filter(|_| !is_renamed(path));
        let kept = action.map_or(Ok(Err(0)), |action| without_hunks(journal.store(), &action, numbers))?;
        let no_such_hunk = |count| {
            not_found(format!("{path} has no such hunk: it has {count} in {}", turn.id))
                .advise(Advice::CountHunks(turn.id))
        };
        deltas[at].to = kept.map_err(no_such_hunk)?.into();
    }

    // Half a rename would delete a file, so leaving out either name leaves out both.
    let is_excluded = |path: &RelPath| scopes.iter().any(|scope| path.is_within(scope));
    let renames = turn.changes.iter().filter_map(|change| Some([change.from.as_ref()?, &change.path]));
    let halves: HashSet<_> = renames.filter(|names| names.iter().any(|name| is_excluded(name))).flatten().collect();
    deltas.retain(|delta| !is_excluded(&delta.path) && !halves.contains(&delta.path) && delta.from != delta.to);
    Ok(scopes.into_iter().cloned().chain(hunks.into_keys()).collect())
}

fn split_hunk(typed: &RelPath) -> Option<(RelPath, usize)> {
    let HunkName { path, number } = HunkName::parse(typed.as_bytes())?;
    Some((RelPath::new(&path[..]).ok()?, number))
}
