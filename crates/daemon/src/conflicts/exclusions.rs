//! Leaving files and hunks out of a turn, when it is accepted or revised.

use std::collections::{BTreeMap, HashSet};

use neuron_model::api::{ApiError, ErrorCode, HunkName, Place};
use neuron_model::{Bytes, Exclusions, RelPath, Turn};
use neuron_planner::{Delta, without_hunks};

use crate::Answer;
use crate::book::Book;
use crate::project::Project;
use crate::proposal::delta_at;

impl Project {
    /// The exclusions that a request names, with their paths made relative to the project.
    pub fn exclusions(&self, place: &Place, paths: &[Bytes], hunks: &[HunkName]) -> Answer<Exclusions> {
        let hunks = hunks.iter().map(|hunk| Ok((self.relative(place, &hunk.path)?, hunk.number)));
        Ok(Exclusions { paths: self.all_relative(place, paths)?, hunks: hunks.collect::<Answer<_>>()? })
    }
}

impl Book<'_> {
    /// The changes of `turn` that its repair starts without: each leads from what is kept to what the turn wrote.
    pub fn left_out_of_repair(&self, turn: &Turn) -> Answer<Vec<Delta>> {
        let original = self.original(turn)?;
        let mut kept = original.clone();
        self.leave_out(turn, &original, &mut kept, &turn.proposal.left_out)?;
        let rest = original.into_iter().map(|delta| match delta_at(&kept, &delta.path) {
            Some(kept) => Delta { from: kept.to.clone(), ..delta },
            None => delta,
        });
        Ok(rest.filter(|delta| delta.from != delta.to).collect())
    }

    /// Takes out of `deltas` what `exclude` names. Returns the paths concerned.
    pub fn leave_out(
        &self,
        turn: &Turn,
        original: &[Delta],
        deltas: &mut Vec<Delta>,
        exclude: &Exclusions,
    ) -> Answer<Vec<RelPath>> {
        let (scopes, others): (Vec<_>, Vec<_>) =
            exclude.paths.iter().partition(|scope| deltas.iter().any(|delta| delta.path.is_within(scope)));
        let mut hunks: BTreeMap<RelPath, Vec<usize>> = BTreeMap::new();
        let unchanged = |path| ApiError::new(ErrorCode::NotFound, format!("{} changes nothing at {path}", turn.id));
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
            turn.changes
                .iter()
                .any(|change| change.from.as_ref().is_some_and(|from| from == path || change.path == *path))
        };
        for (path, numbers) in &hunks {
            let Ok(at) = deltas.binary_search_by(|delta| delta.path.cmp(path)) else { continue };
            if delta_at(original, path) != Some(&deltas[at]) {
                let error =
                    ApiError::new(ErrorCode::Usage, format!("{path} has been resolved, so its hunks no longer count"));
                return Err(error.hint("resolve it again with --from, or leave out the whole file"));
            }
            let action = deltas[at].action().filter(|_| !is_renamed(path));
            let kept = action.map_or(Ok(Err(0)), |action| without_hunks(self.store, &action, numbers))?;
            deltas[at].to = kept
                .map_err(|count| {
                    ApiError::new(
                        ErrorCode::NotFound,
                        format!("{path} has no such hunk: it has {count} in {}", turn.id),
                    )
                    .hint(format!("count the @@ lines of that file in `neuron-store diff {}`, from 1", turn.id))
                })?
                .into();
        }

        // Half a rename would delete a file, so leaving out either name leaves out both.
        let is_excluded = |path: &RelPath| scopes.iter().any(|scope| path.is_within(scope));
        let renames = turn.changes.iter().filter_map(|change| Some([change.from.as_ref()?, &change.path]));
        let halves: HashSet<_> = renames.filter(|names| names.iter().any(|name| is_excluded(name))).flatten().collect();
        deltas.retain(|delta| !is_excluded(&delta.path) && !halves.contains(&delta.path) && delta.from != delta.to);
        Ok(scopes.into_iter().cloned().chain(hunks.into_keys()).collect())
    }
}

fn split_hunk(typed: &RelPath) -> Option<(RelPath, usize)> {
    let HunkName { path, number } = HunkName::parse(typed.as_bytes())?;
    Some((RelPath::new(&path[..]).ok()?, number))
}
