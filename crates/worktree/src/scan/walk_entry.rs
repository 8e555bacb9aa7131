//! Decides what a walk does with one entry of a directory, and reads the entry if it has to.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use neuron_model::{At, BlobId, Bytes, Entry, Fault, RelPath, Result};
use neuron_store_db::{SparseReader, Trust};
use rustix::fs::{AtFlags, FileType, fstat, readlinkat, statat};
use rustix::io::Errno;

use crate::files::root::open_to_read;
use crate::files::stamp::Stamp;
use crate::listing::{ListedEntry, Listing, UNREAD};
use crate::metadata::dirs::{Handling, MetadataDir};
use crate::metadata::paths::is_metadata_name;
use crate::rules::patterns::{TEMPORARY_PREFIX, is_transient};
use crate::scan::walk::{Previous, Visit, Walk, Zone};
use crate::watch::dirty::Dirty;

/// Opening a file costs about as much as reading this many bytes.
const COST_OF_OPENING: u64 = 4096;

/// An entry, with its listing if it is a directory.
type Taken = (Entry, Option<Arc<Listing>>);

/// An entry whose content is to be stored.
struct Candidate<'a> {
    name: &'a [u8],
    stamp: Stamp,
    handling: Handling,
    /// Whether the ignore rules match the entry, and were overruled.
    ignored: bool,
    /// The entry as the previous pass listed it.
    old: Option<&'a ListedEntry>,
    how_dirty: Option<Dirty>,
}

impl Walk<'_> {
    /// What to do with the directory `path`, which lies in metadata of the kind `parent`.
    fn handling_in_metadata(&self, parent: MetadataDir, path: &RelPath) -> Handling {
        match &self.project_inside {
            Some(project) if project == path => Handling::Freeze(MetadataDir::MountPoint),
            // A borrowed directory can be replaced at any time, which would take the project's mount with it.
            Some(project) if project.is_within(path) => {
                Handling::Freeze(parent.child(path.name()).unwrap_or(MetadataDir::Files))
            }
            _ => parent.handling_of(path.name()),
        }
    }

    /// The entry `name` of the visited directory. `None` for what is left out or has vanished.
    pub fn entry(&self, visit: &Visit<'_>, name: Bytes, mut kind: FileType) -> Result<Option<ListedEntry>> {
        let stat = || {
            let stat = statat(visit.fd, &name[..], AtFlags::SYMLINK_NOFOLLOW)?;
            if stat.st_nlink > 1 && FileType::from_raw_mode(stat.st_mode) == FileType::RegularFile {
                self.linked.lock().insert(visit.path.join(&name));
            }
            Ok(Stamp::from(stat))
        };
        if kind == FileType::Unknown {
            kind = stat().map_or(FileType::RegularFile, |stamp| stamp.kind());
        }
        if !matches!(kind, FileType::RegularFile | FileType::Directory | FileType::Symlink) {
            return Ok(None);
        }
        let (is_dir, old) = (kind == FileType::Directory, visit.old.and_then(|old| old.get(&name)));
        let how_dirty = visit.dirty.and_then(|dirty| dirty.get(&name)).copied();
        if let Some(old) = old.filter(|old| visit.trusting && how_dirty.is_none() && old.stamp.kind() == kind) {
            return Ok(Some(ListedEntry { name, entry: old.entry.clone(), below: old.below.clone(), ..*old }));
        }
        let path = || visit.path.join(&name);
        let (mut private, mut ignored) = (false, false);
        let handling = match &visit.zone {
            Zone::Metadata(part) if part.hides(&name) => return Ok(None),
            &Zone::Metadata(part) if is_dir => self.handling_in_metadata(part, &path()),
            Zone::Metadata(_) => Handling::Store,
            Zone::Project { .. } if let Some(handling) = self.metadata.at(visit.path, &name) => {
                private = true;
                if is_dir { handling } else { Handling::Store }
            }
            Zone::Project { rules, index, .. } => {
                let transient =
                    if is_dir { name.starts_with(TEMPORARY_PREFIX.as_bytes()) } else { is_transient(&name) };
                let remembered = old.filter(|old| visit.rules_unchanged && old.stamp.kind() == kind && !old.private);
                ignored = transient || remembered.map_or_else(|| rules.ignores(&path(), is_dir), |old| old.ignored);
                let tracked = match index {
                    // The directory has to be entered for the metadata in it to be frozen.
                    _ if ignored && is_dir && self.metadata.lies_below(&path()) => true,
                    Some(index) if ignored => index.lists(self.indexes, &path(), is_dir)?,
                    _ => !ignored,
                };
                if transient && !tracked {
                    return Ok(None);
                }
                if tracked { Handling::Store } else { Handling::Borrow }
            }
        };
        let bare = Stamp { mode: kind.as_raw_mode(), ..Stamp::default() };
        let taken = if handling == Handling::Borrow {
            Ok((bare, (Entry::Borrowed, None)))
        } else {
            match stat() {
                Ok(stamp) => {
                    let candidate = Candidate { name: &name, stamp, handling, ignored, old, how_dirty };
                    self.take(visit, candidate)?.map(|taken| (stamp, taken))
                }
                Err(errno) => Err(errno),
            }
        };
        let (stamp, (entry, below)) = match taken {
            Ok(taken) if taken.0.kind() == kind => taken,
            Err(Errno::ACCESS | Errno::PERM) => {
                // The permission may come back without an event.
                if let Some(watcher) = self.watcher {
                    watcher.mark_dirty(&path(), Dirty::Stamp);
                }
                (bare, (Entry::Unreadable, None))
            }
            // Removed or replaced since the listing.
            Ok(_) | Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => {
                self.note(&visit.zone, |concurrent| concurrent.vanished.push(path()));
                return Ok(None);
            }
            Err(errno) => return Err(errno).at("read", self.root.join(path().as_path())),
        };
        let unread = matches!(entry, Entry::File { blob: BlobId(UNREAD), .. });
        let is_stable = is_dir || (stamp.is_stable_at(self.started) && !unread);
        Ok(Some(ListedEntry { name, entry, stamp, private, is_stable, ignored, below }))
    }

    /// The content of a tracked entry. The outer error ends the walk; the inner one concerns this entry alone.
    fn take(&self, visit: &Visit<'_>, candidate: Candidate<'_>) -> Result<Result<Taken, Errno>> {
        let Candidate { name, stamp, handling, ignored, old, how_dirty } = candidate;
        if stamp.kind() == FileType::Directory {
            let zone = match (handling, &visit.zone) {
                (Handling::Freeze(part), _) => Zone::Metadata(part),
                (_, Zone::Project { rules, index, .. }) => {
                    Zone::Project { rules: rules.clone(), ignored, index: index.clone() }
                }
                (_, Zone::Metadata(_)) => Zone::Metadata(MetadataDir::Whole),
            };
            let is_same_dir = old.is_some_and(|old| old.stamp.ino == stamp.ino);
            let previous = Previous {
                listing: old.and_then(|old| old.below.as_ref()),
                is_watched: visit.trusting && is_same_dir && how_dirty == Some(Dirty::Below),
            };
            let below = self.dir(visit.fd, name, &visit.path.join(name), visit.depth + 1, zone, previous)?;
            return Ok(below.map(|below| (Entry::Dir { tree: below.tree, mode: stamp.permissions() }, Some(below))));
        }
        self.progress.files.fetch_add(1, Relaxed);
        let counts = matches!(visit.zone, Zone::Project { .. }) && !is_metadata_name(name);
        if counts {
            self.files_left.fetch_sub(1, Relaxed);
        }
        if stamp.changed_since(self.started) {
            self.note(&visit.zone, |concurrent| concurrent.files = true);
        }
        let is_lost =
            |old: &ListedEntry| matches!(old.entry, Entry::File { blob, .. } if self.store.flaw(blob).is_some());
        let is_unchanged = |old: &&ListedEntry| {
            old.is_stable && old.stamp == stamp && how_dirty != Some(Dirty::Content) && !is_lost(old)
        };
        if let Some(old) = old.filter(is_unchanged) {
            return Ok(Ok((old.entry.clone(), None)));
        }
        if stamp.kind() == FileType::Symlink {
            let target = readlinkat(visit.fd, name, Vec::new()).map(|target| target.into_bytes().into());
            // `EINVAL`: the entry is no longer a link.
            let target = target.map_err(|errno| if errno == Errno::INVAL { Errno::NOENT } else { errno });
            return Ok(target.map(|target| (Entry::Symlink { target }, None)));
        }
        if counts
            && self
                .allowance
                .fetch_update(Relaxed, Relaxed, |left| left.checked_sub(stamp.size + COST_OF_OPENING))
                .is_err()
        {
            // The file is only counted now. A pass over dirty paths alone has to come back to it.
            if !self.dirty.everything
                && let Some(watcher) = self.watcher
            {
                watcher.mark_dirty(&visit.path.join(name), Dirty::Content);
            }
            return Ok(Ok((Entry::File { blob: BlobId(UNREAD), size: stamp.size, mode: 0 }, None)));
        }
        Ok(self.read(visit, name, stamp)?.map(|entry| (entry, None)))
    }

    fn read(&self, visit: &Visit<'_>, name: &[u8], stamp: Stamp) -> Result<Result<Entry, Errno>> {
        let (opened, file) = match open_to_read(visit.fd, name).and_then(|file| Ok((Stamp::from(fstat(&file)?), file)))
        {
            Ok((opened, file)) if opened.kind() == FileType::RegularFile => (opened, file),
            Ok(_) | Err(Errno::NXIO) => return Ok(Err(Errno::NOENT)),
            // Somebody holds a lease on the file.
            Err(Errno::AGAIN) => return Ok(Err(Errno::ACCESS)),
            Err(errno) => return Ok(Err(errno)),
        };
        let source = self.progress.cancellation.guard(SparseReader::new(&file, 0..opened.size));
        let stored = self.store.put_stream(source, opened.size, Path::new(""), Trust::Nothing);
        let (blob, size) = stored.map_err(|fault| match fault {
            Fault::Io { action, path, source } if path.as_os_str().is_empty() => {
                Fault::Io { action, path: self.root.join(visit.path.join(name).as_path()), source }
            }
            fault => fault,
        })?;
        self.progress.bytes.fetch_add(size, Relaxed);
        // A write during the read leaves `stamp` out of date, so the next pass reads the file again.
        if fstat(&file).map(Stamp::from) != Ok(stamp) {
            self.note(&visit.zone, |concurrent| concurrent.files = true);
        }
        Ok(Ok(Entry::File { blob, size, mode: opened.permissions() }))
    }
}
