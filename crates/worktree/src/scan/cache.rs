//! Keeps the latest scan in the store, one record per directory, so that a new daemon need not read every file.

use std::collections::HashMap;
use std::sync::Arc;

use neuron_model::{Entry, ProjectId, RelPath, Result};
use neuron_store_db::{Batch, Record, Store, Table};

use crate::listing::Listing;

impl Record for Listing {
    const TABLE: Table = Table::Scans;
    const COMPACT: bool = true;
    const COMPRESSED: bool = true;
    type Key = [u8];
}

pub fn load(store: &Store, project: ProjectId) -> Result<Option<Arc<Listing>>> {
    let mut records = store.descending::<Listing>(project, b"").collect::<Result<HashMap<_, _>>>()?;
    Ok(link(&mut records, &RelPath::root()))
}

fn link(records: &mut HashMap<Vec<u8>, Listing>, dir: &RelPath) -> Option<Arc<Listing>> {
    let mut listing = records.remove(dir.as_bytes())?;
    for seen in listing.entries.iter_mut().filter(|seen| matches!(seen.entry, Entry::Dir { .. })) {
        seen.below = link(records, &dir.join(&seen.name));
    }
    Some(Arc::new(listing))
}

/// Writes what differs between the listing that the store has and the new one.
pub fn save(
    batch: &mut Batch,
    project: ProjectId,
    dir: &RelPath,
    old: Option<&Arc<Listing>>,
    new: Option<&Arc<Listing>>,
) {
    if old.map(Arc::as_ptr) == new.map(Arc::as_ptr) {
        return;
    }
    match new {
        Some(listing) => batch.put(project, dir.as_bytes(), &**listing),
        None => batch.delete::<Listing>(project, dir.as_bytes()),
    }
    let below = |side: Option<&Arc<Listing>>, name: &[u8]| side?.get(name)?.below.clone();
    for seen in new.iter().flat_map(|new| &new.entries).filter(|seen| seen.below.is_some()) {
        save(batch, project, &dir.join(&seen.name), below(old, &seen.name).as_ref(), seen.below.as_ref());
    }
    for seen in old.iter().flat_map(|old| &old.entries).filter(|seen| seen.below.is_some()) {
        if below(new, &seen.name).is_none() {
            save(batch, project, &dir.join(&seen.name), seen.below.as_ref(), None);
        }
    }
}
