//! Checks objects against their hashes, and finds them again in the packs when the index has lost them.

use neuron_model::{BlobId, Fault, Result};

use super::Store;
use crate::content::flaws::Flaw;
use crate::content::object::{HEADER, Kind, MAGIC, decode, parse_header};
use crate::content::pending::Unindexed;
use crate::files::pack::Place;
use crate::index::records::Batch;

const WINDOW: u32 = 1 << 20;

impl Store {
    /// Reads one object from the disk, and remembers any damage. An object that was purged counts as intact.
    pub fn is_intact(&self, id: BlobId) -> Result<bool> {
        match self.get_object(id) {
            Ok(_) | Err(Fault::Purged(_)) => Ok(true),
            Err(Fault::Damaged(_)) => Ok(false),
            Err(fault) => Err(fault),
        }
    }

    /// Indexes every intact record in the packs whose hash has no intact copy in the index. Returns how many.
    pub fn reindex(&self) -> Result<usize> {
        // A sweep would destroy the very records that the index lacks.
        let _no_sweep = self.pause_sweeps();
        let mut found = 0;
        for pack in self.packs.numbers()? {
            let (mut offset, end) = (0, self.packs.len(pack)?);
            while let Some(start) = self.next_magic(pack, offset, end)? {
                let Some((id, place)) = self.intact_record_at(pack, start, end)? else {
                    offset = start + 1;
                    continue;
                };
                offset = start + u64::from(place.len);
                if self.flaw(id) == Some(Flaw::Purged) {
                    continue;
                }
                let indexed = self.place(id).unwrap_or(None);
                if (indexed != Some(place) && !self.is_intact(id).unwrap_or(false))
                    || (indexed == Some(place) && self.flaw(id).is_some())
                {
                    self.pending.unindexed.insert(id, Unindexed { place, replaces_flawed: self.clear_flaw(id) });
                    found += usize::from(indexed != Some(place));
                }
            }
            self.commit(Batch::default())?;
        }
        Ok(found)
    }

    /// The hash and place of the record at `offset`, if an intact one starts there. `end` is the pack's length.
    fn intact_record_at(&self, pack: u32, offset: u64, end: u64) -> Result<Option<(BlobId, Place)>> {
        let read = |len| self.packs.read(Place { pack, offset, len, is_list: false });
        let Some((id, len)) = read(HEADER as u32)?.and_then(|header| parse_header(&header)) else { return Ok(None) };
        if offset + u64::from(len) > end {
            return Ok(None);
        }
        let Some((kind, _)) = read(len)?.and_then(|record| decode(id, record)) else { return Ok(None) };
        Ok(Some((id, Place { pack, offset, len, is_list: kind == Kind::Chunks })))
    }

    /// The offset at which the next record may start. Holes and damage lie between records, so it is searched for.
    fn next_magic(&self, pack: u32, mut offset: u64, end: u64) -> Result<Option<u64>> {
        let mut len = HEADER as u32;
        while offset + HEADER as u64 <= end {
            let Some(window) =
                self.packs.read(Place { pack, offset, len: (end - offset).min(len.into()) as u32, is_list: false })?
            else {
                break;
            };
            if let Some(at) = window.windows(MAGIC.len()).position(|bytes| bytes == MAGIC) {
                return Ok(Some(offset + at as u64));
            }
            offset += (window.len() - MAGIC.len() + 1) as u64;
            len = (len * 4).min(WINDOW);
        }
        Ok(None)
    }
}
