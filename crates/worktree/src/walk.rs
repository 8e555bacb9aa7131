//! One parallel pass over a directory tree. It looks only at what is in the news, and reads only the files that the
//! previous pass cannot vouch for.

use std::collections::{HashMap, HashSet};
use std::os::fd::{AsFd, BorrowedFd};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use neuron_git::Repository;
use neuron_model::{At, BlobId, Bytes, Content, Entry, Fault, RelPath, Result, Time, TreeId};
use neuron_store_db::{SparseReader, Store, Trust};
use parking_lot::Mutex;
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use rustix::fs::{AtFlags, FileType, fstat, readlinkat, statat};
use rustix::io::Errno;

use crate::listing::UNREAD;
use crate::metadata::{JJ, Metadata};
use crate::news::{Doubt, News};
use crate::root::{list, open_dir};
use crate::rules::read_ignore_file;
use crate::tracked::{Indexes, TrackedBy};
use crate::watcher::Watcher;
use crate::{
    GIT, IGNORE_FILES, Listing, MetadataPaths, Progress, Root, Rules, Seen, Stamp, TEMPORARY_PREFIX, Totals,
    is_metadata_name, is_transient, open_to_read,
};

/// The deepest nesting that a path of `PATH_MAX` bytes can have.
pub const MAX_DEPTH: usize = 2048;
/// Opening a file costs about as much as reading this many bytes.
const OPENING: u64 = 4096;
const FEW: usize = 4;

/// The walk recurses, and a worker that waits for a directory takes up another on the same stack.
static WALKERS: LazyLock<ThreadPool> = LazyLock::new(|| {
    let builder = ThreadPoolBuilder::new().stack_size(256 << 20).thread_name(|n| format!("walk-{n}"));
    builder.build().expect("the system can start threads")
});

pub struct Walk<'a> {
    pub store: &'a Store,
    pub root: &'a Path,
    /// Directories never to touch, not even with `stat`: some are mounts that this process serves.
    pub left_out: &'a [PathBuf],
    pub indexes: &'a Indexes,
    pub metadata: &'a MetadataPaths,
    /// In a walk of metadata that has the project inside it: the project's path below the root.
    pub project_inside: Option<RelPath>,
    pub progress: &'a Progress,
    pub started: Time,
    pub unrest: Mutex<Unrest>,
    pub news: &'a News,
    pub watcher: Option<&'a Watcher>,
    /// The bytes that may still be read. Once a file does not fit, it is only counted.
    pub allowance: AtomicU64,
    /// The files that may still be counted. Once none may, no further directory is entered.
    pub files_left: AtomicI64,
    /// The tracked files met that have several links. Writes through the others raise no event here.
    pub linked: Mutex<HashSet<RelPath>>,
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
    Metadata(Metadata),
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
    /// Whether a name that is not in the news is as it was.
    trusting: bool,
    news: Option<&'a HashMap<Bytes, Doubt>>,
}

impl Walk<'_> {
    pub fn all(&self, root: &Root, zone: Zone, old: Option<&Arc<Listing>>) -> Result<Arc<Listing>> {
        let walk = || self.dir((root.as_fd(), b"."), &RelPath::root(), 0, zone, (old, !self.news.everything));
        WALKERS.install(walk)?.at("list", root.path())
    }

    /// The outer error ends the walk; the inner one concerns this directory alone.
    fn dir(
        &self,
        (parent, name): (BorrowedFd<'_>, &[u8]),
        path: &RelPath,
        depth: usize,
        zone: Zone,
        (old, trusting): (Option<&Arc<Listing>>, bool),
    ) -> Result<Result<Arc<Listing>, Errno>> {
        self.progress.cancellation.check()?;
        if depth > MAX_DEPTH {
            return Err(Fault::TooDeep { path: path.clone(), limit: MAX_DEPTH });
        }
        let trusting = trusting && old.is_some();
        let listed = open_dir(parent, name).and_then(|dir| {
            self.watcher.filter(|_| !trusting).inspect(|watcher| watcher.watch(dir.as_fd(), path));
            Ok((if self.files_left.load(Relaxed) < 0 { Vec::new() } else { list(&dir)? }, dir))
        });
        let (mut names, dir) = match listed {
            Ok(listed) => listed,
            Err(errno) => return Ok(Err(errno)),
        };
        let absolute = self.root.join(path.as_path());
        for left_out in self.left_out.iter().filter(|left_out| left_out.parent() == Some(&absolute)) {
            names.retain(|(name, _)| Some(name.as_os_str()) != left_out.file_name());
        }
        let fd = dir.as_fd();
        let zone = self.enter(zone, fd, path, &names)?;
        let rules = if let Zone::Project { rules, .. } = &zone { rules.fingerprint() } else { 0 };
        let rules_unchanged = old.is_some_and(|old| old.rules == rules);
        let (trusting, news) = (trusting && rules_unchanged, self.news.of(path));
        let visit = Visit { fd, path, depth, zone, old: old.map(|old| &**old), rules_unchanged, trusting, news };
        // After the listing, so that a rename during it shows.
        if Stamp::from(fstat(fd).at("inspect", &absolute)?).changed_since(self.started) {
            self.note(&visit.zone, |unrest| unrest.dirs.push(path.clone()));
        }
        // Handing a little work to another thread costs more than it saves.
        let least = if trusting && news.is_none_or(|news| news.len() < FEW) { names.len() } else { 1 };
        let entries = names.into_par_iter().with_min_len(least).map(|(name, kind)| self.entry(&visit, name, kind));
        let entries: Vec<_> = entries.collect();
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
        let totals = Totals::of(&entries);
        let tree = match totals.unread_files {
            0 => {
                self.store.put_tree(entries.iter().map(|seen| (seen.name.clone(), seen.manifest_entry())).collect())?
            }
            _ => TreeId(UNREAD),
        };
        Ok(Ok(Arc::new(Listing { tree, totals, entries, rules })))
    }

    fn enter(&self, zone: Zone, fd: BorrowedFd<'_>, path: &RelPath, names: &[(Bytes, FileType)]) -> Result<Zone> {
        let has = |wanted: &[u8]| names.binary_search_by(|(name, _)| name[..].cmp(wanted)).is_ok();
        Ok(match zone {
            Zone::Metadata(part) => Zone::Metadata(part.enter(has(b"HEAD"))),
            Zone::Project { rules, ignored, mut index } => {
                let mut excludes = None;
                if has(GIT) || has(JJ) {
                    let workdir = self.root.join(path.as_path());
                    if let Some(repository) = Repository::of_checkout(&workdir) {
                        // Going on without them would store what the person has excluded.
                        excludes = Some(repository.read_excludes(&workdir)?);
                        index = has(GIT).then(|| Arc::new(TrackedBy::new(path, repository)));
                    }
                }
                let files = IGNORE_FILES.map(|name| if has(name) { read_ignore_file(fd, name) } else { None });
                Zone::Project { rules: rules.enter(path, ignored, excludes, files), ignored, index }
            }
        })
    }

    /// The kind of the subdirectory `path` of metadata; `None` if it is borrowed.
    fn metadata_child(&self, parent: Metadata, path: &RelPath) -> Option<Metadata> {
        match &self.project_inside {
            Some(project) if project == path => Some(Metadata::MountPoint),
            // A borrowed directory can be replaced at any time, which would take the project's mount with it.
            Some(project) if project.is_within(path) => parent.child(path.name()).or(Some(Metadata::Files)),
            _ => parent.child(path.name()),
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
        let doubt = visit.news.and_then(|news| news.get(&name)).copied();
        if let Some(old) = old.filter(|old| visit.trusting && doubt.is_none() && old.stamp.kind() == kind) {
            return Ok(Some(Seen { name, entry: old.entry.clone(), below: old.below.clone(), ..*old }));
        }
        let path = || visit.path.join(&name);
        let (mut private, mut ignored) = (false, false);
        // `None` when the entry is only borrowed.
        let inner = match &visit.zone {
            Zone::Metadata(part) if part.hides(&name) => return Ok(None),
            &Zone::Metadata(part) if is_dir => self.metadata_child(part, &path()).map(Some),
            Zone::Metadata(_) => Some(None),
            Zone::Project { .. } if let Some(part) = self.metadata.at(visit.path, &name) => {
                private = true;
                if is_dir { part.map(Some) } else { Some(None) }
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
                tracked.then_some(None)
            }
        };
        let bare = Stamp { mode: kind.as_raw_mode(), ..Stamp::default() };
        let taken = match inner.map(|part| (part, stat())) {
            None => Ok((bare, (Entry::Borrowed, None))),
            Some((part, Ok(stamp))) => {
                self.take(visit, &name, stamp, (part, ignored), (old, doubt))?.map(|taken| (stamp, taken))
            }
            Some((_, Err(errno))) => Err(errno),
        };
        let (stamp, (entry, below)) = match taken {
            Ok(taken) if taken.0.kind() == kind => taken,
            Err(Errno::ACCESS | Errno::PERM) => {
                // What stands in the way may go without an event.
                self.watcher.inspect(|watcher| watcher.doubt(&path(), Doubt::Stamp));
                (bare, (Entry::Unreadable, None))
            }
            // Removed or replaced since the listing.
            Ok(_) | Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => {
                self.note(&visit.zone, |unrest| unrest.vanished.push(path()));
                return Ok(None);
            }
            Err(errno) => return Err(errno).at("read", self.root.join(path().as_path())),
        };
        let unread = matches!(entry, Entry::File { blob: BlobId(UNREAD), .. });
        let settled = is_dir || (stamp.is_settled_at(self.started) && !unread);
        Ok(Some(Seen { name, entry, stamp, private, settled, ignored, below }))
    }

    /// The content of a tracked entry. `part` is set for a directory of metadata.
    fn take(
        &self,
        visit: &Visit<'_>,
        name: &[u8],
        stamp: Stamp,
        (part, ignored): (Option<Metadata>, bool),
        (old, doubt): (Option<&Seen>, Option<Doubt>),
    ) -> Result<Result<Taken, Errno>> {
        if stamp.kind() == FileType::Directory {
            let zone = match (part, &visit.zone) {
                (None, Zone::Project { rules, index, .. }) => {
                    Zone::Project { rules: rules.clone(), ignored, index: index.clone() }
                }
                (part, _) => Zone::Metadata(part.unwrap_or(Metadata::Whole)),
            };
            let is_same_dir = old.is_some_and(|old| old.stamp.ino == stamp.ino);
            let trusting = visit.trusting && is_same_dir && doubt == Some(Doubt::Below);
            let old = (old.and_then(|old| old.below.as_ref()), trusting);
            let below = self.dir((visit.fd, name), &visit.path.join(name), visit.depth + 1, zone, old)?;
            return Ok(below.map(|below| (Entry::Dir { tree: below.tree, mode: stamp.permissions() }, Some(below))));
        }
        self.progress.files.fetch_add(1, Relaxed);
        let counts = matches!(visit.zone, Zone::Project { .. }) && !is_metadata_name(name);
        self.files_left.fetch_sub(counts.into(), Relaxed);
        if stamp.changed_since(self.started) {
            self.note(&visit.zone, |unrest| unrest.files = true);
        }
        let is_lost = |old: &Seen| matches!(old.entry, Entry::File { blob, .. } if self.store.flaw(blob).is_some());
        let vouches = |old: &&Seen| old.settled && old.stamp == stamp && doubt != Some(Doubt::Content) && !is_lost(old);
        if let Some(old) = old.filter(vouches) {
            return Ok(Ok((old.entry.clone(), None)));
        }
        if stamp.kind() == FileType::Symlink {
            let target = readlinkat(visit.fd, name, Vec::new()).map(|target| target.into_bytes().into());
            // `EINVAL`: it has become another kind of thing.
            let target = target.map_err(|errno| if errno == Errno::INVAL { Errno::NOENT } else { errno });
            return Ok(target.map(|target| (Entry::Symlink { target }, None)));
        }
        if counts
            && self.allowance.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(stamp.size + OPENING)).is_err()
        {
            let partial = self.watcher.filter(|_| !self.news.everything);
            partial.inspect(|watcher| watcher.doubt(&visit.path.join(name), Doubt::Content));
            return Ok(Ok((Entry::File { blob: BlobId(UNREAD), size: stamp.size, mode: 0 }, None)));
        }
        Ok(self.read(visit, name, stamp)?.map(|entry| (entry, None)))
    }

    fn read(&self, visit: &Visit<'_>, name: &[u8], stamp: Stamp) -> Result<Result<Entry, Errno>> {
        let (opened, file) = match open_to_read(visit.fd, name).and_then(|file| Ok((Stamp::from(fstat(&file)?), file)))
        {
            Ok((opened, file)) if opened.kind() == FileType::RegularFile => (opened, file),
            Ok(_) | Err(Errno::NXIO) => return Ok(Err(Errno::NOENT)),
            // Somebody holds a lease on it.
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
            self.note(&visit.zone, |unrest| unrest.files = true);
        }
        Ok(Ok(Entry::File { blob, size, mode: opened.permissions() }))
    }
}
