//! Names and signatures that were released, and that the code no longer uses. Each only calls its successor.

use std::path::Path;

use neuron_model::{Cancellation, RelPath, Result, TreeId};
use neuron_workspace::{Base, Included, Processes};

use crate::graph::node::{NodeId, Status};
use crate::history::nodes::Item;
use crate::turn::invalidation::Invalidation;
use crate::view::attributes::Change;
use crate::view::checkpoint::Durability;
use crate::view::namespace::{Lookup, Lookups};
use crate::view::reading::Seek;
use crate::view::state::View;

#[doc(hidden)]
#[allow(non_upper_case_globals)]
impl Item {
    pub const Shelf: Self = Self::VirtualDir;
}

#[doc(hidden)]
impl View {
    pub fn rebase(&self, base: Base<'_>) -> Result<Vec<Invalidation>> {
        self.begin_turn(base, Processes::None)
    }

    pub fn rebase_inhabited(&self, base: Base<'_>) -> Result<Vec<Invalidation>> {
        self.begin_turn(base, Processes::Stopped)
    }

    pub fn close(&self) {
        self.stop_writes();
    }

    pub fn checkpoint(&self, sync: bool) -> Result<()> {
        self.write_checkpoint(if sync { Durability::Synced } else { Durability::Lazy })
    }

    pub fn included(&self, scopes: &[RelPath]) -> Result<Vec<Included>> {
        self.included_until(scopes, &Cancellation::default())
    }

    /// `None` if `watched` is given and the turn wrote none of those entries.
    pub fn keep(&self, path: &Path, names: &[&str], watched: Option<&[&str]>) -> Result<Option<TreeId>> {
        if let Some(watched) = watched
            && !self.wrote_any(path, watched)?
        {
            return Ok(None);
        }
        self.store_entries(path, &|name| names.iter().any(|wanted| wanted.as_bytes() == name))
    }

    pub fn keep_matching(&self, path: &Path, wanted: &dyn Fn(&[u8]) -> bool) -> Result<Option<TreeId>> {
        self.store_entries(path, wanted)
    }

    /// The inner error says whether the host could make the missing name appear.
    pub fn lookup(&self, dir: NodeId, name: &[u8]) -> rustix::io::Result<Result<Status, bool>> {
        Ok(match self.resolve(dir, name)? {
            Lookup::Found(status) => Ok(status),
            Lookup::Absent => Err(false),
            Lookup::AbsentOnHost => Err(true),
        })
    }

    pub fn list(
        &self,
        dir: NodeId,
        offset: u64,
        lend: bool,
        take: impl FnMut(u64, &[u8], Status) -> bool,
    ) -> rustix::io::Result<()> {
        self.read_dir(dir, offset, if lend { Lookups::Counted } else { Lookups::NotCounted }, take)
    }

    pub fn remove(&self, dir: NodeId, name: &[u8], as_dir: bool) -> rustix::io::Result<()> {
        if as_dir { self.remove_dir(dir, name) } else { self.unlink(dir, name) }
    }

    pub fn seek(&self, id: NodeId, offset: u64, hole: bool) -> rustix::io::Result<u64> {
        self.seek_to(id, offset, if hole { Seek::Hole } else { Seek::Data })
    }

    pub fn write(&self, id: NodeId, offset: u64, bytes: &[u8], drop_set_id: bool) -> rustix::io::Result<()> {
        if drop_set_id {
            self.change_attributes(id, Change { drop_set_id, ..Change::default() })?;
        }
        self.write_at(id, offset, bytes)
    }
}
