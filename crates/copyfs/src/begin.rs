//! Begins a turn.
//!
//! The record is written twice. The first write has the scratch that stays, and says that the files are being updated.
//! So if the process is killed before the second, a half-updated mirror is never taken for a turn's writes.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use neuron_model::{At, Bytes, Entry, RelPath, Result};
use neuron_workspace::{Base, Directories, HostFiles, Processes};
use neuron_worktree::Listing;

use crate::disk::clock::wait_past;
use crate::disk::files::{self, Denied, remove_all};
use crate::mirror::model::{Comparison, Mirror};
use crate::mirror::sources::Sources;
use crate::mirror::update::Times;
use crate::state::{PROJECT, State, hashed_name};

fn outside_name(host_path: &Path) -> String {
    hashed_name(&Bytes::from(host_path))
}

impl State {
    pub fn begin(&mut self, base: Base<'_>, processes: Processes, host: &HostFiles) -> Result<Directories> {
        self.stop_writes()?;
        self.forget_files();
        host.set_left_out(base.left_out);
        host.set_hidden(base.root, base.hidden);
        let mut tops: HashMap<String, (&Path, Option<&Listing>)> = HashMap::new();
        tops.extend(base.caches.iter().map(|path| (outside_name(path), (path.as_path(), None))));
        tops.extend(base.scan.outside.iter().map(|(path, listing)| (outside_name(path), (&**path, Some(&**listing)))));
        tops.insert(PROJECT.into(), (base.root, Some(&base.scan.listing)));
        self.record.base = tops.values().filter_map(|(_, listing)| *listing).flat_map(stored_content).collect();
        match processes {
            Processes::None => self.remove_mirrors_but(|name| tops.contains_key(name))?,
            // The processes have the caches mounted, and may have files open there.
            Processes::Stopped => {
                tops.retain(|name, (_, listing)| listing.is_some() || !self.record.mirrors.contains_key(name));
            }
        }

        let mut updates = Vec::new();
        for (name, (path, listing)) in tops {
            let (sources, now) = self.prepare(&name, path, listing, base.unwanted, host)?;
            updates.push((name, sources, now));
        }
        self.record.is_updating = true;
        self.record.unsynced_in_boot = Some(self.boot_id.clone());
        self.checkpoint()?;

        let has_scratch = self.record.mirrors.values().any(|mirror| !mirror.scratch.tops.is_empty());
        let is_pinned = has_scratch || processes == Processes::Stopped;
        for (name, sources, now) in updates {
            let times = if is_pinned && name == PROJECT { Times::Pinned } else { Times::OfProject };
            let dir = self.mirrors_dir().join(&name);
            self.record.mirrors.entry(name).or_default().update(&self.store, &dir, sources, &now, times)?;
        }
        self.record.is_updating = false;
        self.is_dirty = true;
        self.checkpoint()?;

        // The turn's first write to any file must change its stamp.
        wait_past(self.record.mirrors.values().flat_map(|mirror| mirror.start.values()).map(|placed| &placed.stamp));
        self.allow_writes()?;
        let dir = self.mirrors_dir();
        let outside = base.caches.iter().chain(base.scan.outside.keys());
        let mut outside: Vec<_> = outside.map(|path| (path.clone(), dir.join(outside_name(path)))).collect();
        outside.sort();
        Ok(Directories { project: dir.join(PROJECT), outside })
    }

    fn remove_mirrors_but(&mut self, stays: impl Fn(&str) -> bool) -> Result<()> {
        self.record.mirrors.retain(|name, _| stays(name));
        let dir = self.mirrors_dir();
        for entry in fs::read_dir(&dir).at("list", &dir)? {
            let entry = entry.at("list", &dir)?;
            if !entry.file_name().to_str().is_some_and(&stays) {
                remove_all(&entry.path())?;
            }
        }
        Ok(())
    }

    /// Decides which of a mirror's scratch stays, and returns what the mirror must hold and what it holds now.
    /// A cache has no `listing`.
    fn prepare(
        &mut self,
        name: &str,
        host_path: &Path,
        listing: Option<&Listing>,
        unwanted: &[RelPath],
        host: &HostFiles,
    ) -> Result<(Sources, Comparison)> {
        let dir = self.mirrors_dir().join(name);
        let (was_updating, has_lost_writes) = (self.record.is_updating, self.has_lost_writes());
        let mirror = self.record.mirrors.entry(name.into()).or_default();
        let mut now = Comparison::default();
        if files::stamp(&dir)?.is_none() {
            *mirror = Mirror::default();
        } else {
            now = mirror.compare(&dir, Denied::Unlock)?;
            if !was_updating {
                mirror.update_scratch(&now);
            }
        }
        if has_lost_writes {
            // After a power cut, a file may have its stamp and lack its content.
            mirror.start.clear();
        }
        mirror.host = host_path.into();
        mirror.is_cache = listing.is_none();
        let mut sources = match listing {
            Some(listing) => Sources::of_listing(host_path, listing, host)?,
            None => Sources::of_cache(host_path, host)?,
        };
        mirror.prune_scratch(&sources.paths, unwanted, host, &now);
        mirror.overlay_scratch(&mut sources.paths, &now);
        Ok((sources, now))
    }
}

/// A listing's tree, and the frozen metadata that the tree does not name.
fn stored_content(listing: &Listing) -> Vec<Entry> {
    let mut entries = listing.private_entries();
    entries.push(Entry::Dir { tree: listing.tree, mode: 0 });
    entries
}
