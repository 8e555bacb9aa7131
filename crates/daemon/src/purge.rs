//! Erases every stored version of a path. Trees keep their hashes; only the content goes.

use std::collections::HashSet;

use neuron_fusefs::View;
use neuron_gc::{Reference, Refers};
use neuron_model::api::{ApiError, ErrorCode, Purge, PurgeDoc};
use neuron_model::{At, BlobId, Content, Entry, Fault, Found, Operation, Plan, RelPath, Result, Snapshot, Turn};
use neuron_store_db::Record;
use neuron_worktree::Taking;

use crate::Answer;
use crate::collect::Mode;
use crate::project::{Locked, NO_PROJECT};
use crate::service::Service;
use crate::turns::thread_busy;

impl Service {
    pub fn purge(&self, Purge { place, path, dry_run }: Purge) -> Answer<PurgeDoc> {
        let report = self.with_lock(&place, |locked| {
            let path = locked.project.relative(&place, &path)?;
            if path.is_root() {
                return Err(ApiError::new(ErrorCode::Usage, "that is the whole project")
                    .hint("`neuron-store forget` removes its history"));
            }
            locked.refuse_if_torn()?;
            if let Some(turn) = locked.pending()?.iter().find(|turn| turn.phase.is_running()) {
                return Err(thread_busy(turn));
            }
            let occupied = locked.project.desk.lock().occupied();
            occupied.iter().try_for_each(|thread| locked.project.refuse_if_occupied(thread))?;
            let blobs = locked.versions_stored(&path)?;
            let still_present =
                locked.root.stamp(&path).is_some() || locked.root.look(&path, Taking::HashOnly)? != Found::Absent;
            if !dry_run && locked.project.id != NO_PROJECT {
                // Unmounting drops the kernel's copies.
                locked.working.views.clear();
                self.reviews.lock().clear();
                for thread in View::threads(locked.store, locked.project.id)? {
                    locked.view(&thread)?.clear_scratch(std::slice::from_ref(&path))?;
                }
                locked.store.purge(blobs.iter().copied())?;
            }
            Ok(PurgeDoc { path, versions: blobs.len() as u64, still_present, dry_run })
        })?;
        if !dry_run {
            self.live_mounts()
                .values()
                .try_for_each(|(_, mount)| mount.forget_purged())
                .at("refresh", "a history mount")?;
            self.sweep(Mode::Erase)?;
        }
        Ok(report)
    }
}

impl Locked<'_> {
    fn references<R: Record + Refers>(&self) -> Result<Vec<Reference>> {
        self.all::<R>()
            .map(|record| record.map(|record| record.references()))
            .collect::<Result<Vec<_>>>()
            .map(|all| all.concat())
    }

    /// Every content that a record has at or below `path`. Being empty is no secret, and all empty files share it.
    fn versions_stored(&mut self, path: &RelPath) -> Result<HashSet<BlobId>> {
        let latest = self.working.scanner.latest(self.book.store).0.map(|listing| Reference::Manifest(listing.tree));
        let records = [
            self.references::<Turn>()?,
            self.references::<Snapshot>()?,
            self.references::<Operation>()?,
            self.references::<Plan>()?,
        ];
        let (mut blobs, mut trees, mut waiting) = (HashSet::new(), HashSet::new(), Vec::new());
        // The trees of what has expired may be gone.
        let if_there = |found: Result<Vec<Entry>>| {
            found.or_else(|fault| if matches!(fault, Fault::Damaged(_)) { Ok(Vec::new()) } else { Err(fault) })
        };
        for reference in records.into_iter().flatten().chain(latest) {
            match reference {
                Reference::Manifest(tree) => {
                    waiting.extend(if_there(self.store.entry(tree, path).map(Vec::from_iter))?)
                }
                Reference::File(own, blob) if own.is_within(path) => _ = blobs.insert(blob),
                _ => {}
            }
        }
        while let Some(entry) = waiting.pop() {
            match entry {
                Entry::File { blob, .. } => _ = blobs.insert(blob),
                Entry::Dir { tree, .. } if trees.insert(tree) => {
                    waiting.extend(if_there(
                        self.store
                            .tree(tree)
                            .map(|tree| tree.entries().iter().map(|(_, entry)| entry.clone()).collect()),
                    )?);
                }
                _ => {}
            }
        }
        blobs.retain(|blob| *blob != BlobId::of(b""));
        Ok(blobs)
    }
}
