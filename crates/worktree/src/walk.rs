//! One parallel pass over a directory tree, reading only the files that the previous pass cannot vouch for.

use std::io::Read;
use std::os::fd::BorrowedFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use neuron_model::{At, BlobId, Bytes, Content, Entry, Fault, Found, Leaf, RelPath, Result, Time};
use neuron_store_db::{Store, Trust};
use parking_lot::Mutex;
use rayon::prelude::*;
use rustix::fs::{AtFlags, FileType, statat};
use rustix::io::Errno;

use crate::git::{Indexes, Metadata, Repository, TrackedBy};
use crate::root::list;
use crate::{GIT, IGNORE_FILES, Listing, Progress, Rules, Seen, Stamp, Taking, Totals};
use crate::{is_transient, look_at, open_to_read};

/// The deepest nesting that a path of `PATH_MAX` bytes can have.
pub const MAX_DEPTH: usize = 2048;
const LARGEST_IGNORE_FILE: u64 = 16 << 20;

pub struct Walk<'a> {
    pub store: &'a Store,
    pub root: &'a Path,
    /// Directories never to touch, not even with `stat`: some are mounts that this process serves.
    pub left_out: &'a [PathBuf],
    pub indexes: &'a Indexes,
    pub progress: &'a Progress,
    pub started: Time,
    pub unrest: Mutex<Unrest>,
}

/// What happened to the project after a pass began, so that the pass may have mixed two moments.
#[derive(Default)]
pub struct Unrest {
    /// A tracked file was written.
    pub files: bool,
    /// Directories in which a name came or went, tracked or not.
    pub dirs: Vec<RelPath>,
    /// Tracked names that were listed, and gone when they were looked at.
    pub vanished: Vec<RelPath>,
}

impl Unrest {
    pub fn is_none(&self) -> bool {
        !self.files && self.dirs.is_empty() && self.vanished.is_empty()
    }
}

/// What decides which entries of a directory are taken.
#[derive(Clone)]
pub enum Zone {
    Project { rules: Rules, ignored: bool, index: Option<Arc<TrackedBy>> },
    Git(Metadata),
}

/// An entry, with its listing if it is a directory.
type Taken = (Entry, Option<Arc<Listing>>);

/// A directory being read.
struct Visit<'a> {
    fd: BorrowedFd<'a>,
    path: &'a RelPath,
    depth: usize,
    zone: Zone,
    old: Option<&'a Listing>,
    rules_unchanged: bool,
}

impl Walk<'_> {
    /// The outer error ends the walk; the inner one concerns this directory alone.
    pub fn dir(
        &self,
        (parent, name): (BorrowedFd<'_>, &[u8]),
        path: &RelPath,
        depth: usize,
        zone: Zone,
        old: Option<&Arc<Listing>>,
    ) -> Result<Result<Arc<Listing>, Errno>> {
        if depth > MAX_DEPTH {
            return Err(Fault::TooDeep { path: path.clone(), limit: MAX_DEPTH });
        }
        let (dir, mut names) = match list(parent, name) {
            Ok(listed) => listed,
            Err(errno) => return Ok(Err(errno)),
        };
        let absolute = self.root.join(path.as_path());
        for left_out in self.left_out.iter().filter(|left_out| left_out.parent() == Some(&absolute)) {
            names.retain(|(name, _)| Some(name.as_os_str()) != left_out.file_name());
        }
        let fd = dir.fd().at("list", &absolute)?;
        let zone = self.enter(zone, fd, path, &names);
        // After the listing, so that a rename during it shows.
        if Stamp::from(dir.stat().at("inspect", &absolute)?).changed_since(self.started) {
            self.note(&zone, |unrest| unrest.dirs.push(path.clone()));
        }

        let rules = if let Zone::Project { rules, .. } = &zone { rules.fingerprint() } else { 0 };
        let rules_unchanged = old.is_some_and(|old| old.rules == rules);
        let visit = Visit { fd, path, depth, zone, old: old.map(|old| &**old), rules_unchanged };
        let entries: Vec<_> = names.into_par_iter().map(|(name, kind)| self.entry(&visit, name, kind)).collect();
        let mut entries = entries.into_iter().filter_map(Result::transpose).collect::<Result<Vec<_>>>()?;
        entries.shrink_to_fit();

        let same = |old: &&Arc<Listing>| {
            old.entries.len() == entries.len() && old.entries.iter().zip(&entries).all(|(a, b)| a.is_same(b))
        };
        if let Some(old) =
            old.filter(|old| rules_unchanged && self.store.flaw(BlobId(old.tree.0)).is_none()).filter(same)
        {
            return Ok(Ok(old.clone()));
        }
        let tree =
            self.store.put_tree(entries.iter().map(|seen| (seen.name.clone(), seen.manifest_entry())).collect())?;
        Ok(Ok(Arc::new(Listing { tree, totals: Totals::of(&entries), entries, rules })))
    }

    fn enter(&self, zone: Zone, fd: BorrowedFd<'_>, path: &RelPath, names: &[(Bytes, FileType)]) -> Zone {
        let has = |wanted: &[u8]| names.binary_search_by(|(name, _)| name[..].cmp(wanted)).is_ok();
        match zone {
            Zone::Git(part) => Zone::Git(part.enter(has(b"HEAD"))),
            Zone::Project { rules, ignored, index } => {
                let repository = has(GIT).then(|| Repository::at(&self.root.join(path.as_path()))).flatten();
                let files = IGNORE_FILES.map(|name| {
                    let mut text = Vec::new();
                    let file = has(name).then(|| open_to_read(fd, name).ok()).flatten()?;
                    file.take(LARGEST_IGNORE_FILE).read_to_end(&mut text).ok().map(|_| text)
                });
                let rules = rules.enter(path, ignored, repository.as_ref().map(Repository::excludes), files);
                let index = repository.map(|repository| Arc::new(TrackedBy::new(path, repository))).or(index);
                Zone::Project { rules, ignored, index }
            }
        }
    }

    /// Git replaces each file of its metadata whole, and need not hold still for us.
    fn note(&self, zone: &Zone, record: impl FnOnce(&mut Unrest)) {
        if matches!(zone, Zone::Project { .. }) {
            record(&mut self.unrest.lock());
        }
    }

    /// `None` for what is left out or has vanished.
    fn entry(&self, visit: &Visit<'_>, name: Bytes, mut kind: FileType) -> Result<Option<Seen>> {
        let stat = || statat(visit.fd, &name[..], AtFlags::SYMLINK_NOFOLLOW).map(Stamp::from);
        if kind == FileType::Unknown {
            kind = stat().map_or(FileType::RegularFile, |stamp| stamp.kind());
        }
        if !matches!(kind, FileType::RegularFile | FileType::Directory | FileType::Symlink) {
            return Ok(None);
        }
        let (is_dir, old) = (kind == FileType::Directory, visit.old.and_then(|old| old.get(&name)));
        let path = || visit.path.join(&name);
        let (mut private, mut ignored) = (false, false);
        // `None` when the entry is only borrowed.
        let inner = match &visit.zone {
            Zone::Git(_) if name.ends_with(b".lock") => return Ok(None),
            Zone::Git(part) if is_dir => part.child(&name).map(Some),
            Zone::Git(_) => Some(None),
            Zone::Project { .. } if &name[..] == GIT => {
                private = true;
                Some(Some(Metadata::Top))
            }
            Zone::Project { rules, index, .. } => {
                let transient = !is_dir && is_transient(&name);
                let remembered = old.filter(|old| visit.rules_unchanged && old.stamp.kind() == kind);
                ignored = transient || remembered.map_or_else(|| rules.ignores(&path(), is_dir), |old| old.ignored);
                let tracked = match index {
                    Some(index) if ignored => index.lists(self.indexes, &path(), is_dir)?,
                    _ => !ignored,
                };
                if transient && !tracked {
                    return Ok(None);
                }
                tracked.then_some(None)
            }
        };
        let bare = Stamp { mode: kind.as_raw_mode(), ..Stamp::default() };
        let taken = match inner.map(|part| (part, stat())) {
            None => Ok((bare, (Entry::Borrowed, None))),
            Some((part, Ok(stamp))) => {
                self.take(visit, &name, stamp, (part, ignored), old)?.map(|taken| (stamp, taken))
            }
            Some((_, Err(errno))) => Err(errno),
        };
        let (stamp, (entry, below)) = match taken {
            Ok(taken) if taken.0.kind() == kind => taken,
            Err(Errno::ACCESS | Errno::PERM) => (bare, (Entry::Unreadable, None)),
            // Removed or replaced since the listing.
            Ok(_) | Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => {
                self.note(&visit.zone, |unrest| unrest.vanished.push(path()));
                return Ok(None);
            }
            Err(errno) => return Err(errno).at("read", self.root.join(path().as_path())),
        };
        let settled = is_dir || stamp.is_settled_at(self.started);
        Ok(Some(Seen { name, entry, stamp, private, settled, ignored, below }))
    }

    /// The content of a tracked entry. `part` is set for a directory of git metadata.
    fn take(
        &self,
        visit: &Visit<'_>,
        name: &[u8],
        stamp: Stamp,
        (part, ignored): (Option<Metadata>, bool),
        old: Option<&Seen>,
    ) -> Result<Result<Taken, Errno>> {
        if stamp.kind() == FileType::Directory {
            let zone = match (part, &visit.zone) {
                (None, Zone::Project { rules, index, .. }) => {
                    Zone::Project { rules: rules.clone(), ignored, index: index.clone() }
                }
                (part, _) => Zone::Git(part.unwrap_or(Metadata::Whole)),
            };
            let old = old.and_then(|old| old.below.as_ref());
            let below = self.dir((visit.fd, name), &visit.path.join(name), visit.depth + 1, zone, old)?;
            return Ok(below.map(|below| (Entry::Dir { tree: below.tree, mode: stamp.permissions() }, Some(below))));
        }
        self.progress.files.fetch_add(1, Relaxed);
        if stamp.changed_since(self.started) {
            self.note(&visit.zone, |unrest| unrest.files = true);
        }
        let is_lost = |old: &Seen| matches!(old.entry, Entry::File { blob, .. } if self.store.flaw(blob).is_some());
        if let Some(old) = old.filter(|old| old.settled && old.stamp == stamp && !is_lost(old)) {
            return Ok(Ok((old.entry.clone(), None)));
        }
        let path = self.root.join(visit.path.join(name).as_path());
        let found = look_at(visit.fd, name, Taking::Into(self.store, Trust::Nothing), &path)?;
        self.progress.bytes.fetch_add(stamp.size, Relaxed);
        // A write during the read leaves `stamp` out of date, so the next pass reads the file again.
        if statat(visit.fd, name, AtFlags::SYMLINK_NOFOLLOW).map(Stamp::from) != Ok(stamp) {
            self.note(&visit.zone, |unrest| unrest.files = true);
        }
        Ok(match found {
            Found::Leaf(Leaf::File { blob, size, mode }) => Ok((Entry::File { blob, size, mode }, None)),
            Found::Leaf(Leaf::Symlink { target }) => Ok((Entry::Symlink { target }, None)),
            Found::Leaf(Leaf::Dir { .. }) | Found::Absent => Err(Errno::NOENT),
            Found::Opaque => Err(Errno::ACCESS),
        })
    }
}
