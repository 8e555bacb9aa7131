//! Reports the records that damage to the index's log cut off, and keeps the files that they named as snapshots.

use neuron_journal::{Durability, Journal};
use neuron_model::api::Problem;
use neuron_model::{Content, Entry, Fault, Result, Snapshot, SnapshotId, TreeId};
use neuron_planner::tree_of;
use neuron_store_db::LostRecord;

use crate::access::with_records;
use crate::base::Answer;
use crate::projects::core::Core;

/// Whether to keep the lost records' files, after which the records are reported no more.
#[derive(Clone, Copy, PartialEq)]
pub enum LostFiles {
    Leave,
    Keep,
}

fn problem(message: String) -> Problem {
    Problem { message, hash: None, project: None, path: None, affects: Vec::new() }
}

/// A problem for each file that a lost record changed.
pub fn report_lost_records(core: &Core, files: LostFiles) -> Answer<Vec<Problem>> {
    let Some(lost) = core.store().lost_records()? else { return Ok(Vec::new()) };
    let mut problems = vec![problem("the index's log was damaged, and the newest records are lost".into())];
    for (id, record) in &lost {
        // If the project's own record is lost too, only `examples/recover.py` can get its files out.
        let Some(project) = core.projects.get(*id) else { continue };
        let mut message = format!("the record of {} is lost", record.id());
        if files == LostFiles::Keep {
            let snapshots = with_records(core, &project, |_| Ok(keep_files_of(core.journal(&project), record)?))?;
            if !snapshots.is_empty() {
                message += &format!("; its files are kept as {}", snapshots.join(" and "));
            }
        }
        let about = Problem { project: Some(project.path().into()), ..problem(message) };
        let about = Problem { affects: vec![record.id()], ..about };
        match record.paths() {
            paths if paths.is_empty() => problems.push(about),
            paths => problems.extend(paths.into_iter().map(|path| Problem { path: Some(path), ..about.clone() })),
        }
    }
    if files == LostFiles::Keep {
        core.store().forget_lost_records()?;
    }
    Ok(problems)
}

/// Makes a snapshot of each tree that `record` names and that can be read. Returns what to call each.
fn keep_files_of(journal: Journal<'_>, record: &LostRecord) -> Result<Vec<String>> {
    let trees = match record {
        LostRecord::Turn(turn) => vec![("before", turn.base), ("after", turn.result)],
        LostRecord::Snapshot(snapshot) => vec![("as taken", snapshot.manifest)],
        LostRecord::Operation(operation) => {
            let replaced = operation.actions().into_iter().map(|action| (action.path, action.expected));
            let rescued = operation.rescued.iter().map(|save| (save.path.clone(), Some(save.leaf.clone())));
            vec![("replaced", tree_of(journal.store(), replaced)?), ("rescued", tree_of(journal.store(), rescued)?)]
        }
    };
    let mut kept = Vec::new();
    for (side, manifest) in trees {
        let Some((files @ 1.., bytes)) = count_files(journal, manifest)? else { continue };
        let id = SnapshotId(journal.last_number::<Snapshot>()? + 1);
        let message = format!("{} ({side}), whose record was lost", record.id());
        let snapshot = Snapshot::new(id, manifest, files, bytes, message);
        journal.put(Durability::Synced, |edit| edit.put_snapshot(&snapshot))?;
        kept.push(format!("{id} ({side})"));
    }
    Ok(kept)
}

/// How many files a tree has, and their size. `None` if part of the tree cannot be read: the damage may have been in the
/// very record that names it.
fn count_files(journal: Journal<'_>, tree: TreeId) -> Result<Option<(u64, u64)>> {
    let (mut files, mut bytes, mut waiting) = (0, 0, vec![tree]);
    while let Some(tree) = waiting.pop() {
        let tree = match journal.store().tree(tree) {
            Err(Fault::Damaged(_)) => return Ok(None),
            tree => tree?,
        };
        for (_, entry) in tree.entries() {
            match *entry {
                Entry::Dir { tree, .. } => waiting.push(tree),
                Entry::File { blob, size, .. } => match journal.store().chunks(blob) {
                    Err(Fault::Damaged(_)) => return Ok(None),
                    chunks => (files, bytes) = chunks.map(|_| (files + 1, bytes + size))?,
                },
                Entry::Symlink { .. } => files += 1,
                Entry::Borrowed | Entry::Unreadable => {}
            }
        }
    }
    Ok(Some((files, bytes)))
}
