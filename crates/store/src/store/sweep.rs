//! Removes unwanted objects while writers carry on.
//!
//! From the start of a [`Sweep`], every object that a writer stores *or finds already stored* is spared. Writers
//! announce an object and look it up under a shared lock, and index entries are removed under the same lock held alone,
//! so a writer either spares the object or finds it gone and stores it again.
//!
//! A kill at any point is safe, because bytes are destroyed only after the synced batch that stops naming them. What a
//! killed sweep leaves is a gap between indexed records, which the next one treats as it does a torn tail.

use std::collections::{BTreeMap, HashSet};
use std::sync::atomic::Ordering::SeqCst;

use dashmap::DashSet;
use neuron_model::{BlobId, Fault, Result};
use parking_lot::RecursiveRwLockWriteGuard;

use super::Store;
use crate::content::pending::{Unindexed, index_key};
use crate::files::pack::{Place, Punching};
use crate::index::records::Batch;

/// A pack is rewritten when more than this share of the room that it takes is dead.
const MOST_DEAD: f64 = 0.08;
/// Each run of the daemon starts a pack. Smaller ones than this are merged once there are many.
const SMALL_PACK: u64 = 1 << 20;
const MANY_PACKS: usize = 16;

/// A sweep that has begun. Only one exists at a time.
pub struct Sweep<'a> {
    store: &'a Store,
    /// Later packs hold only what was written after the start.
    last_pack: u32,
    /// Every object that was stored when the sweep began.
    pub objects: Vec<(BlobId, Place)>,
    _only_sweep: RecursiveRwLockWriteGuard<'a, ()>,
}

/// What a sweep does about bytes of removed objects that only copying a pack would get rid of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeadBytes {
    /// The bytes may stay, as long as they waste little space.
    MayStay,
    /// No byte may stay, because a purge has asked for that.
    Erase,
}

impl Store {
    /// Begins a sweep. Whatever refers to content and was made before this returns must be among the caller's roots.
    pub fn begin_sweep(&self) -> Result<Sweep<'_>> {
        let _only_sweep = self.sweeping.write();
        self.sweeps_begun.fetch_add(1, SeqCst);
        let last_pack = {
            let mut spared = self.pending.spared.write();
            *spared = Some(DashSet::new());
            self.packs.close_current()
        };
        let mut sweep = Sweep { store: self, last_pack, objects: Vec::new(), _only_sweep };
        sweep.objects = self.inventory()?;
        Ok(sweep)
    }

    /// Waits for a sweep under way, and holds off the next. Any number of callers can do so at once, and a sweep that is
    /// waiting does not hold them up.
    pub fn pause_sweeps(&self) -> impl Sized + '_ {
        self.sweeping.read()
    }

    /// How many sweeps have begun since the store was opened. No content is removed while this stays the same.
    pub fn sweeps_begun(&self) -> u64 {
        self.sweeps_begun.load(SeqCst)
    }

    /// Every object with its place, in the order of the packs.
    pub fn inventory(&self) -> Result<Vec<(BlobId, Place)>> {
        if self.pending.has_unindexed() {
            self.commit_lazily(Batch::default())?;
        }
        let mut objects = self.index_entries().collect::<Result<Vec<_>>>()?;
        objects.sort_unstable_by_key(|(_, place)| (place.pack, place.offset));
        Ok(objects)
    }
}

impl Sweep<'_> {
    /// The released form of [`Self::remove_all_but`].
    #[doc(hidden)]
    pub fn finish(self, live: &HashSet<BlobId>, erase: bool) -> Result<()> {
        self.remove_all_but(live, if erase { DeadBytes::Erase } else { DeadBytes::MayStay })
    }

    /// Removes the objects that are not `live` and that no writer has asked for since the start, and frees their space.
    pub fn remove_all_but(self, live: &HashSet<BlobId>, dead_bytes: DeadBytes) -> Result<()> {
        let erase = dead_bytes == DeadBytes::Erase;
        let store = self.store;
        let mut packs: BTreeMap<u32, Vec<(BlobId, Place)>> = store
            .packs
            .numbers()?
            .into_iter()
            .filter(|&number| number <= self.last_pack)
            .map(|number| (number, Vec::new()))
            .collect();
        let (gone, mut packs_with_dead) = (self.unindex(live)?, HashSet::new());
        for &(id, place) in &self.objects {
            if gone.contains(&id) {
                packs_with_dead.insert(place.pack);
            } else if let Some(kept) = packs.get_mut(&place.pack) {
                kept.push((id, place));
            }
        }
        let bytes = |kept: &[(BlobId, Place)]| kept.iter().map(|(_, place)| u64::from(place.len)).sum::<u64>();
        let merges = packs.values().filter(|kept| bytes(kept) < SMALL_PACK).count() > MANY_PACKS;
        let is_wasteful = |number, kept: &[_]| {
            Ok::<_, Fault>(store.packs.disk_usage(number)? as f64 * (1.0 - MOST_DEAD) > (bytes(kept) + 4096) as f64)
        };

        // First what needs no free space, which makes room for the copying.
        let mut rewrite = Vec::new();
        for (&number, kept) in &packs {
            if kept.is_empty() {
                store.packs.remove(number)?;
                continue;
            }
            let has_dead = erase || packs_with_dead.contains(&number) || is_wasteful(number, kept)?;
            let places = kept.iter().map(|(_, place)| *place);
            let dead_bytes_stayed = has_dead && store.packs.punch_around(number, places)? == Punching::Unsupported;
            let must_rewrite = erase && dead_bytes_stayed;
            if must_rewrite || is_wasteful(number, kept)? || (merges && bytes(kept) < SMALL_PACK) {
                rewrite.push((number, kept, must_rewrite));
            }
        }
        for (number, kept, must_rewrite) in rewrite {
            match self.move_out(number, kept) {
                Err(fault) if !must_rewrite && (fault.is_disk_full() || matches!(fault, Fault::Damaged(_))) => {}
                moved => moved?,
            }
        }
        store.compact();
        Ok(())
    }

    /// Removes the index entries of the objects that nobody needs, and returns those objects.
    fn unindex(&self, live: &HashSet<BlobId>) -> Result<HashSet<BlobId>> {
        let store = self.store;
        let mut dead: HashSet<BlobId> =
            self.objects.iter().map(|(id, _)| *id).filter(|id| !live.contains(id)).collect();
        let spared = store.pending.spared.write();
        let wanted: Vec<_> = spared.iter().flat_map(|spared| spared.iter()).filter_map(|id| dead.take(&*id)).collect();
        // A writer that cut the same content differently has not asked for the chunks of the list that it found.
        for chunk in wanted.into_iter().flat_map(|id| store.chunks(id).unwrap_or_default()) {
            dead.remove(&chunk);
        }
        let mut batch = Batch::default();
        for &id in &dead {
            batch.delete_raw(&index_key(id));
            store.caches.forget(id);
        }
        store.commit(batch)?;
        Ok(dead)
    }

    /// Copies a pack's records to the current one, and removes it.
    fn move_out(&self, number: u32, kept: &[(BlobId, Place)]) -> Result<()> {
        let store = self.store;
        for &(id, old) in kept {
            let place = Place {
                is_list: old.is_list,
                ..store.packs.append(&store.packs.read(old)?.ok_or(Fault::Damaged(id))?)?
            };
            // A writer may have replaced a damaged copy meanwhile.
            let _no_writers = store.pending.spared.write();
            if store.place(id)? == Some(old) {
                store.pending.unindexed.insert(id, Unindexed { place, replaces_flawed: false });
            }
        }
        store.commit(Batch::default())?;
        store.packs.remove(number)
    }
}

impl Drop for Sweep<'_> {
    fn drop(&mut self) {
        *self.store.pending.spared.write() = None;
    }
}
