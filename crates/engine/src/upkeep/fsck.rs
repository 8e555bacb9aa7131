//! `fsck`: reads everything, says what damage affects, and mends what can be mended.
//!
//! The reading holds no project's lock, and keeps collections off only for one record at a time.

use std::collections::{BTreeMap, HashSet};

use neuron_gc::{Damage, Inspector, Reference};
use neuron_model::api::{FsckDoc, Problem};
use neuron_model::{BlobId, Result};
use neuron_store_db::{Batch, DeadBytes, Flaw, Store, Trust};
use neuron_worktree::{Progress, ReadMode};
use rayon::prelude::*;

use super::collect::sweep;
use super::lost_records::{LostFiles, report_lost_records};
use super::roots::needs;
use crate::access::with_lock;
use crate::base::Answer;
use crate::projects::core::Core;
use crate::projects::locked::Locked;
use crate::projects::project::Project;

fn with_problems(mut report: FsckDoc, more: Vec<Problem>) -> FsckDoc {
    report.problems.extend(more);
    FsckDoc { ok: report.problems.is_empty(), ..report }
}

pub fn report(core: &Core, progress: &Progress) -> Answer<FsckDoc> {
    Ok(with_problems(examine(core, progress)?, report_lost_records(core, LostFiles::Leave)?))
}

pub fn repair(core: &Core, progress: &Progress) -> Answer<FsckDoc> {
    let found = examine(core, progress)?;
    core.store().reindex()?;
    let lost = report_lost_records(core, LostFiles::Keep)?;
    if !found.ok {
        for project in core.projects.all() {
            // A project whose lock cannot be had, as one that has moved away, has nothing to offer.
            if let Ok(stored) =
                with_lock(core, &project, &[], |locked| Ok(store_again(locked, &found.problems, progress)))
            {
                stored?;
            }
        }
    }
    let mut left = examine(core, progress)?;
    // Damage that nothing needs is mended by sweeping it away. Other damage may stop the sweep.
    if left.problems.iter().any(|problem| problem.affects.is_empty()) && sweep(core, DeadBytes::MayStay).is_ok() {
        left = examine(core, progress)?;
    }
    let repaired = found.problems.len().saturating_sub(left.problems.len()) as u64;
    Ok(with_problems(FsckDoc { repaired, ..left }, lost))
}

/// Stores the project's present files in place of damaged copies of them.
fn store_again(locked: &mut Locked<'_>, problems: &[Problem], progress: &Progress) -> Result<()> {
    // A scan reads again every tracked file whose stored copy has a flaw.
    locked.scan(progress)?;
    // The files that the problems name may be ignored by now.
    let own = problems.iter().filter(|problem| problem.project == Some(locked.project.path().into()));
    for path in own.filter_map(|problem| problem.path.as_ref()).filter(|path| !path.is_root()) {
        let into_store = ReadMode::Into(locked.store(), Trust::Nothing);
        locked.root.look(path, ReadMode::Cancellable(&into_store, &progress.cancellation))?;
    }
    locked.store().commit(Batch::default())
}

fn examine(core: &Core, progress: &Progress) -> Answer<FsckDoc> {
    let store = core.store();
    let objects = store.inventory()?;
    // An object that is collected meanwhile is found missing here, but gets no flaw, and is not reported.
    let if_damaged = |id: BlobId| -> Result<_> {
        progress.cancellation.check()?;
        Ok((!store.is_intact(id)?).then_some(id))
    };
    let damaged = objects.par_iter().filter_map(|&(id, _)| if_damaged(id).transpose());
    let mut unexplained = damaged.collect::<Result<HashSet<_>>>()?;

    let (mut inspector, mut problems) = (Inspector::new(store), Vec::new());
    for project in core.projects.all() {
        problems.extend(problems_of(core, &project, &mut inspector)?);
    }
    for hash in problems.iter().filter_map(|problem| problem.hash) {
        unexplained.remove(&hash);
        for chunk in store.chunks(hash).unwrap_or_default() {
            unexplained.remove(&chunk);
        }
    }
    for id in unexplained.into_iter().filter(|id| store.flaw(*id) == Some(Flaw::Damaged)) {
        let message = "damaged, though nothing needs it".into();
        problems.push(Problem { message, hash: Some(id), project: None, path: None, affects: Vec::new() });
    }
    Ok(FsckDoc { ok: problems.is_empty(), problems, objects: objects.len() as u64, repaired: 0 })
}

/// The damage in what one project needs, with the records that each piece of it affects.
fn problems_of(core: &Core, project: &Project, inspector: &mut Inspector<'_>) -> Result<Vec<Problem>> {
    let problem =
        |message, hash, path, affects| Problem { message, hash, project: Some(project.path().into()), path, affects };
    let mut affected = loop {
        let sweeps = {
            let _no_sweep = core.store().pause_sweeps();
            core.store().sweeps_begun()
        };
        let kept = match needs(core, project) {
            Ok(selection) => selection.kept,
            Err(error) => return Ok(vec![problem(error.message, None, None, vec!["its history".into()])]),
        };
        if let Some(affected) = records_by_damage(core.store(), kept, sweeps, inspector)? {
            break affected;
        }
    };
    // A workspace knows no paths, and has nothing to add about a file that a record names.
    let named: HashSet<_> = affected.keys().filter(|damage| damage.path.is_some()).map(|damage| damage.hash).collect();
    affected.retain(|damage, _| damage.path.is_some() || !named.contains(&damage.hash));
    let problems = affected.into_iter().map(|(Damage { hash, path }, mut affects)| {
        affects.dedup();
        problem("damaged or missing".into(), Some(hash), path, affects)
    });
    Ok(problems.collect())
}

/// `None` if there have been more than `sweeps` sweeps, because a later one may have removed content that was `kept` then.
fn records_by_damage(
    store: &Store,
    kept: Vec<(String, Vec<Reference>)>,
    sweeps: u64,
    inspector: &mut Inspector<'_>,
) -> Result<Option<BTreeMap<Damage, Vec<String>>>> {
    let mut affected: BTreeMap<Damage, Vec<String>> = BTreeMap::new();
    for (record, references) in kept {
        let _no_sweep = store.pause_sweeps();
        if store.sweeps_begun() != sweeps {
            return Ok(None);
        }
        for reference in &references {
            for damage in inspector.inspect(reference)? {
                affected.entry(damage).or_default().push(record.clone());
            }
        }
    }
    Ok(Some(affected))
}

#[cfg(test)]
mod tests {
    use neuron_model::{Content, RelPath};

    use super::*;

    #[test]
    fn content_that_a_later_sweep_has_removed_is_not_taken_for_damage() {
        let dir = tempfile::tempdir().unwrap();
        let store = Store::open(dir.path()).unwrap();
        let blob = store.put(b"content").unwrap();
        let inspect = |sweeps| {
            let kept = vec![("t1".into(), vec![Reference::File(RelPath::root().join(b"a"), blob)])];
            records_by_damage(&store, kept, sweeps, &mut Inspector::new(&store)).unwrap().map(|damage| damage.len())
        };
        let before = store.sweeps_begun();
        assert_eq!(inspect(before), Some(0));

        store.begin_sweep().unwrap().remove_all_but(&HashSet::new(), DeadBytes::MayStay).unwrap();
        assert_eq!((inspect(before), store.flaw(blob)), (None, None));
        assert_eq!(inspect(store.sweeps_begun()), Some(1));
    }
}
