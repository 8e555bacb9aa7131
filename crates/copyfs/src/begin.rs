//! Begins a turn.
//!
//! The record is written twice. The first write has the scratch that stays, and says that the files are being updated.
//! So if the process is killed before the second, a half-updated mirror is never taken for a turn's writes.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use neuron_model::{At, Bytes, Entry, Leaf, RelPath, Result};
use neuron_workspace::{Base, Directories, HostFiles, Processes};
use neuron_worktree::{GIT, Listing};

use crate::disk::clock::wait_past;
use crate::disk::files::{self, remove_all};
use crate::disk::walk::Denied;
use crate::mirror::model::{Comparison, Source};
use crate::mirror::sources::{Sources, outline};
use crate::mirror::update::{Location, Times};
use crate::state::{PROJECT, State, hashed_name, mirror_path};

/// Beside each mirror lies a link of this name to the host's directory. A sandbox that covers that directory with the mirror
/// shows the original here.
const ORIGINAL: &str = "original";

fn outside_name(host_path: &Path) -> String {
    hashed_name(&Bytes::from(host_path))
}

impl State {
    pub fn begin(&mut self, base: Base<'_>, processes: Processes, host: &HostFiles) -> Result<Directories> {
        self.stop_writes()?;
        // With no process left, the files are still as the last capture found them.
        let mut compared = std::mem::take(&mut self.stopped);
        if processes == Processes::Stopped {
            self.note_scratch_of_caches(std::mem::take(&mut compared));
        }
        self.forget_files();
        host.set_left_out(base.left_out.clone());
        host.set_hidden(base.root, base.hidden.clone());
        let mut tops: HashMap<String, (&Path, Option<&Listing>)> = HashMap::new();
        tops.extend(base.caches.iter().map(|path| (outside_name(path), (path.as_path(), None))));
        tops.extend(base.scan.outside.iter().map(|(path, listing)| (outside_name(path), (&**path, Some(&**listing)))));
        tops.insert(PROJECT.into(), (base.root, Some(&base.scan.listing)));
        let mirrored: Vec<PathBuf> = tops.values().map(|(path, _)| path.into()).collect();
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
            let outline = listing.map_or_else(|| outline(path, &mirrored, &base.left_out, host), |_| None);
            if outline.is_some() && self.is_up_to_date(&name, outline, base.unwanted)? {
                continue;
            }
            let mut sources = match listing {
                Some(listing) => Sources::of_listing(path, listing, host)?,
                None => Sources::of_cache(path, &mirrored, host)?,
            };
            if name == PROJECT {
                self.redirect_git_files(&base, &mut sources);
            }
            let mirror = self.record.mirrors.entry(name.clone()).or_default();
            mirror.host = path.into();
            mirror.is_cache = listing.is_none();
            mirror.outline = None;
            let now = self.prepare(&name, &mut sources, base.unwanted, compared.remove(&name))?;
            updates.push((name, sources, now, outline));
        }
        self.record.is_updating = true;
        self.record.unsynced_in_boot = Some(self.boot_id.clone());
        self.checkpoint()?;

        let has_scratch = self.record.mirrors.get(PROJECT).is_some_and(|mirror| !mirror.scratch.tops.is_empty());
        let is_pinned = has_scratch || processes == Processes::Stopped;
        let updated: Vec<_> = updates.iter().map(|(name, ..)| name.clone()).collect();
        for (name, sources, now, outline) in updates {
            let times = if is_pinned && name == PROJECT { Times::Pinned } else { Times::OfProject };
            self.update(&name, sources, now.as_deref(), times)?;
            self.record.mirrors.entry(name).or_default().outline = outline;
        }
        self.record.is_updating = false;
        self.is_dirty = true;
        self.checkpoint()?;

        // The turn's first write to any file must change its stamp.
        let starts = updated.iter().filter_map(|name| self.record.mirrors[name].start.as_ref());
        wait_past(starts.flat_map(|start| start.values()).map(|placed| &placed.stamp));
        self.allow_writes()?;
        Ok(self.directories(base.caches.iter().chain(base.scan.outside.keys())))
    }

    /// A session keeps its caches as they are. Without this note, what it has written there would count as dropped.
    fn note_scratch_of_caches(&mut self, compared: HashMap<String, Arc<Comparison>>) {
        for (name, now) in compared {
            if let Some(mirror) = self.record.mirrors.get_mut(&name).filter(|mirror| mirror.is_cache) {
                mirror.update_scratch(&now);
                self.records.put_scratch(&name, &mirror.scratch);
            }
        }
    }

    /// Whether the mirror of a large cache can stay as it is, with whatever turns have written there.
    fn is_up_to_date(&self, name: &str, outline: Option<u64>, unwanted: &[RelPath]) -> Result<bool> {
        let is_known =
            self.record.mirrors.get(name).is_some_and(|mirror| mirror.outline == outline && mirror.start.is_some());
        let is_doubtful = self.record.is_updating || self.has_lost_writes() || unwanted.iter().any(RelPath::is_root);
        Ok(is_known && !is_doubtful && files::stamp(&self.mirror_dir(name))?.is_some())
    }

    fn directories<'a>(&self, outside: impl Iterator<Item = &'a PathBuf>) -> Directories {
        let mut outside: Vec<_> = outside.map(|path| (path.clone(), self.mirror_dir(&outside_name(path)))).collect();
        outside.sort();
        let linked = self.record.mirrors.iter().filter(|(_, mirror)| mirror.has_links);
        let originals = linked.map(|(name, mirror)| (mirror.host.as_path().into(), self.original(name))).collect();
        Directories { project: self.mirror_dir(PROJECT), outside, originals }
    }

    fn original(&self, name: &str) -> PathBuf {
        self.open_dir().join(name).join(ORIGINAL)
    }

    /// Has each `.git` file name the mirror of its git directory. Without mounts, git would otherwise find the person's own.
    fn redirect_git_files(&self, base: &Base<'_>, sources: &mut Sources) {
        for (dir, repository) in &base.scan.repositories {
            let in_project = repository.git_dir.strip_prefix(base.root).ok();
            let relative = in_project.map(|rest| PathBuf::from_iter(dir.components().map(|_| "..")).join(rest));
            let outside = |top: &PathBuf| {
                let rest = repository.git_dir.strip_prefix(top).ok()?;
                Some(self.open_dir().join(mirror_path(&outside_name(top), top)).join(rest))
            };
            let file = dir.join(GIT);
            if let Some(git_dir) = relative.or_else(|| base.scan.outside.keys().find_map(outside))
                && let Some(Source::Stored { leaf: Leaf::File { .. }, .. }) = sources.paths.get(&file)
            {
                sources
                    .paths
                    .set(&file, Source::GitFile([b"gitdir: ", &*Bytes::from(&*git_dir), b"\n"].concat().into()));
            }
        }
    }

    /// Decides which of a mirror's scratch stays, and adds that to `sources`. Returns what the mirror holds now, if it has
    /// any files. `compared` says that already, unless it has skipped a directory.
    fn prepare(
        &mut self,
        name: &str,
        sources: &mut Sources,
        unwanted: &[RelPath],
        compared: Option<Arc<Comparison>>,
    ) -> Result<Option<Arc<Comparison>>> {
        let (dir, has_lost_writes) = (self.mirror_dir(name), self.has_lost_writes());
        let (top, mirror) = (self.mirrors_dir(), self.record.mirrors.entry(name.into()).or_default());
        let (mut now, earlier_scratch) = (None, mirror.scratch.clone());
        if files::stamp(&dir)?.is_some_and(|stamp| files::is_dir(&stamp)) {
            let found = match compared.filter(|compared| compared.denied.is_empty() && !self.record.is_updating) {
                Some(compared) => compared,
                None => Arc::new(mirror.compare(&dir, Denied::Unlock)?),
            };
            if !self.record.is_updating {
                mirror.update_scratch(&found);
            }
            mirror.prune_scratch(&sources.paths, unwanted, &found);
            mirror.overlay_scratch(&mut sources.paths, &found);
            now = Some(found);
        } else {
            mirror.scratch = Default::default();
            remove_all(&top.join(name))?;
            let (parent, original) = (dir.parent().unwrap_or(&dir), top.join(name).join(ORIGINAL));
            fs::create_dir_all(parent).and_then(|()| symlink(mirror.host.as_path(), original)).at("create", parent)?;
        }
        // After a power cut, a file may have its stamp and lack its content.
        if (now.is_none() || has_lost_writes) && mirror.start.take().is_some() {
            self.records.delete_directories(name);
        }
        if mirror.scratch != earlier_scratch {
            self.records.put_scratch(name, &mirror.scratch);
        }
        mirror.check_room(&top, &sources.paths)?;
        Ok(now)
    }

    fn update(&mut self, name: &str, sources: Sources, now: Option<&Comparison>, times: Times) -> Result<()> {
        let (in_turn, has_mounts) = (self.path_in_turn(name), self.has_mounts);
        let own_path = &|| (name == PROJECT && !has_mounts()).then(|| in_turn.clone());
        let location = Location { dir: &self.mirror_dir(name), original: &self.original(name), own_path };
        let mirror = self.record.mirrors.entry(name.into()).or_default();
        let changed = mirror.update(&self.store, location, sources, now, times)?;
        if let Some(start) = &mirror.start {
            for dir in &changed {
                self.records.update_directory(name, start, dir);
            }
        }
        Ok(())
    }
}

/// A listing's tree, and the frozen metadata that the tree does not name.
fn stored_content(listing: &Listing) -> Vec<Entry> {
    let mut entries = listing.private_entries();
    entries.push(Entry::Dir { tree: listing.tree, mode: 0 });
    entries
}
