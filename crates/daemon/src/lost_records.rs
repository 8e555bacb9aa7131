//! Reports the records that damage to the index's log cut off, and keeps the files that they named as snapshots.

use neuron_model::api::Problem;
use neuron_model::{Content, Entry, Fault, Result, Snapshot, SnapshotId, TreeId};
use neuron_planner::tree_of;
use neuron_store_db::LostRecord;

use crate::Answer;
use crate::book::{Book, Durability};
use crate::service::Service;

/// Whether to keep the lost records' files, after which the records are reported no more.
#[derive(Clone, Copy, PartialEq)]
pub enum LostFiles {
    Leave,
    Keep,
}

fn problem(message: String) -> Problem {
    Problem { message, hash: None, project: None, path: None, affects: Vec::new() }
}

impl Service {
    /// A problem for each file that a lost record changed.
    pub fn report_lost_records(&self, files: LostFiles) -> Answer<Vec<Problem>> {
        let Some(lost) = self.store.lost_records()? else { return Ok(Vec::new()) };
        let mut problems = vec![problem("the index's log was damaged, and the newest records are lost".into())];
        for (id, record) in &lost {
            // If the project's own record is lost too, only `examples/recover.py` can get its files out.
            let Some(project) = self.projects.lock().get(id).cloned() else { continue };
            let mut message = format!("the record of {} is lost", record.id());
            if files == LostFiles::Keep {
                let _lock = self.lock_records(&project)?;
                let snapshots = Book { store: &self.store, project: *id }.keep_files_of(record)?;
                if !snapshots.is_empty() {
                    message += &format!("; its files are kept as {}", snapshots.join(" and "));
                }
            }
            let about = Problem { project: Some(project.path.as_path().into()), ..problem(message) };
            let about = Problem { affects: vec![record.id()], ..about };
            match record.paths() {
                paths if paths.is_empty() => problems.push(about),
                paths => problems.extend(paths.into_iter().map(|path| Problem { path: Some(path), ..about.clone() })),
            }
        }
        if files == LostFiles::Keep {
            self.store.forget_lost_records()?;
        }
        Ok(problems)
    }
}

impl Book<'_> {
    /// Makes a snapshot of each tree that `record` names and that can be read. Returns what to call each.
    fn keep_files_of(&self, record: &LostRecord) -> Result<Vec<String>> {
        let trees = match record {
            LostRecord::Turn(turn) => vec![("before", turn.base), ("after", turn.result)],
            LostRecord::Snapshot(snapshot) => vec![("as taken", snapshot.manifest)],
            LostRecord::Operation(operation) => {
                let replaced = operation.actions().into_iter().map(|action| (action.path, action.expected));
                let rescued = operation.rescued.iter().map(|save| (save.path.clone(), Some(save.leaf.clone())));
                vec![("replaced", tree_of(self.store, replaced)?), ("rescued", tree_of(self.store, rescued)?)]
            }
        };
        let mut kept = Vec::new();
        for (side, manifest) in trees {
            let Some((files @ 1.., bytes)) = self.count_files(manifest)? else { continue };
            let id = SnapshotId(self.last_number::<Snapshot>()? + 1);
            let message = format!("{} ({side}), whose record was lost", record.id());
            let snapshot = Snapshot::new(id, manifest, files, bytes, message);
            self.write(Durability::Synced, |edit| {
                edit.put(&id, &snapshot);
                Ok(())
            })?;
            kept.push(format!("{id} ({side})"));
        }
        Ok(kept)
    }

    /// How many files a tree has, and their size. `None` if part of it cannot be read: the damage may have been in the
    /// very record that names it.
    fn count_files(&self, tree: TreeId) -> Result<Option<(u64, u64)>> {
        let (mut files, mut bytes, mut waiting) = (0, 0, vec![tree]);
        while let Some(tree) = waiting.pop() {
            let tree = match self.store.tree(tree) {
                Err(Fault::Damaged(_)) => return Ok(None),
                tree => tree?,
            };
            for (_, entry) in tree.entries() {
                match *entry {
                    Entry::Dir { tree, .. } => waiting.push(tree),
                    Entry::File { blob, size, .. } => match self.store.chunks(blob) {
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
}
