//! Checks objects against their hashes, and finds them again in the packs when the index has lost them.

use neuron_model::{BlobId, Fault, Result};

use crate::objects::{Fresh, HEADER, Kind, MAGIC, decode, parse_header};
use crate::pack::Place;
use crate::{Batch, Flaw, Store};

const WINDOW: u32 = 1 << 20;

impl Store {
    /// Reads one object from the disk. Damage is remembered.
    pub fn is_intact(&self, id: BlobId) -> Result<bool> {
        match self.get_object(id) {
            Ok(_) | Err(Fault::Purged(_)) => Ok(true),
            Err(Fault::Damaged(_)) => Ok(false),
            Err(fault) => Err(fault),
        }
    }

    /// Indexes every intact record in the packs whose hash has no intact copy in the index. Returns how many.
    pub fn reindex(&self) -> Result<usize> {
        let (_no_sweep, mut found) = (self.sweeping.write(), 0);
        for pack in self.packs.numbers()? {
            let (mut offset, end) = (0, self.packs.len(pack)?);
            while let Some(start) = self.next_magic(pack, offset, end)? {
                let read = |len| self.packs.read(Place { pack, offset: start, len, is_list: false });
                let header = read(HEADER as u32)?
                    .and_then(|header| parse_header(&header))
                    .filter(|(_, len)| start + u64::from(*len) <= end);
                let record = header
                    .map(|(id, len)| read(len).map(|record| Some((id, len, decode(id, record?)?.0))))
                    .transpose()?
                    .flatten();
                offset = start + record.map_or(1, |(_, len, _)| len.into());
                let Some((id, len, kind)) = record.filter(|(id, ..)| self.flaw(*id) != Some(Flaw::Purged)) else {
                    continue;
                };
                let place = Place { pack, offset: start, len, is_list: kind == Kind::Chunks };
                let indexed = self.place(id).unwrap_or(None);
                if (indexed != Some(place) && !self.is_intact(id).unwrap_or(false))
                    || (indexed == Some(place) && self.flaw(id).is_some())
                {
                    self.objects.unindexed.insert(id, Fresh { place, mends: self.mend(id) });
                    found += usize::from(indexed != Some(place));
                }
            }
            self.commit(Batch::default())?;
        }
        Ok(found)
    }

    /// Holes and damage lie between records, so the next one has to be searched for.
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
