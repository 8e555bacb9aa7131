//! Brings a mirror's files to what the next turn must see, by writing only what differs.
//!
//! A file whose content stays the same keeps its inode, so the descriptors of a session's processes stay valid.

use std::collections::BTreeSet;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::path::{Path, PathBuf};

use neuron_model::{At, Bytes, Leaf, RelPath, Result, Time};
use neuron_store_db::{Store, write_sparsely};
use neuron_worktree::{ReadMode, Stamp, look_at, open_to_read};
use parking_lot::Mutex;
use rayon::prelude::*;
use rustix::fs::{
    AtFlags, CWD, FileType, Mode, Timespec, Timestamps, UTIME_OMIT, chmodat, mkdirat, statat, symlinkat, utimensat,
};
use rustix::io::Errno;

use crate::disk::clock::wait_past;
use crate::disk::files::{is_dir, remove_at, stamp_at, unlock};
use crate::disk::tree::{PathMap, Tree, add_with_ancestors, locate};
use crate::mirror::contents::{Copied, copy, create_file};
use crate::mirror::model::{Comparison, Mirror, Placed, Source};
use crate::mirror::relocation::{may_name_project, relocated};
use crate::mirror::sources::Sources;

/// Which mtimes the tracked files get.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Times {
    /// Those of the person's files.
    OfProject,
    /// A file whose content stays keeps its time, and any other gets the present time. Build tools compare sources with
    /// the outputs in scratch by mtime, so an older time for new content would leave those outputs stale.
    Pinned,
}

/// Where a mirror is.
pub struct Location<'a> {
    pub dir: &'a Path,
    /// The path by which a turn reaches the host's own directory. The targets of [`Source::Linked`] lie below it.
    pub original: &'a Path,
    /// Gives the path at which turns see the mirror, unless that is the host's own.
    pub own_path: &'a (dyn Fn() -> Option<PathBuf> + Sync),
}

/// One name of a mirror: what it is to be, what it was when the latest turn began, and what it is now.
struct Entry<'a> {
    wanted: Tree<Source>,
    start: Option<Tree<Placed>>,
    now: Option<&'a Tree<Stamp>>,
}

struct Update<'a> {
    store: &'a Store,
    host: &'a Path,
    location: Location<'a>,
    private: &'a BTreeSet<RelPath>,
    /// The paths that have been written since the latest turn began, and the directories above them.
    touched: PathMap<()>,
    /// The directories whose records are out of date.
    changed: Mutex<Vec<RelPath>>,
}

impl Mirror {
    /// `now` is `None` if the mirror has no files yet. Returns the directories whose records are out of date.
    pub fn update(
        &mut self,
        store: &Store,
        location: Location<'_>,
        sources: Sources,
        now: Option<&Comparison>,
        times: Times,
    ) -> Result<Vec<RelPath>> {
        let mut touched = now.map(|now| now.written.clone()).unwrap_or_default();
        for unlocked in now.iter().flat_map(|now| &now.denied) {
            add_with_ancestors(&mut touched, unlocked);
        }
        if let Some(now) = now.filter(|_| times == Times::Pinned) {
            // New content must be strictly later than every output in scratch.
            wait_past(now.stamps.values());
        }
        self.has_links = sources.paths.values().any(|source| matches!(source, Source::Linked(_)));
        self.private = sources.private;
        let name = Bytes::from(location.dir);
        let (host, private) = (self.host.as_path(), &self.private);
        let update = Update { store, host, location, private, touched, changed: Mutex::default() };
        let top = Entry { wanted: sources.paths, start: self.start.take(), now: now.map(|now| &now.stamps) };
        self.start = update.place(CWD, &name, &RelPath::root(), top, times)?;
        Ok(update.changed.into_inner())
    }
}

/// The mode that a path from `source` is to have, and its mtime. `None` leaves either as it is.
fn attributes(source: &Source, times: Times) -> (Option<u32>, Option<Time>) {
    match source {
        Source::Stored { leaf, mtime } => (Some(leaf.mode()), Some(*mtime).filter(|_| times == Times::OfProject)),
        Source::Borrowed(stamp) => (Some(stamp.permissions()), Some(stamp.mtime)),
        Source::Unreadable { .. } => (Some(0), None),
        Source::Own | Source::Linked(_) | Source::MountPoint | Source::GitFile(_) => (None, None),
    }
}

/// Whether all of `start` already is what `wanted` says.
fn is_settled(wanted: &Tree<Source>, start: &Tree<Placed>, times: Times) -> bool {
    let mut pairs = wanted.below.iter().zip(&start.below);
    wanted.value == start.value.source
        && attributes(&wanted.value, times).1.is_none_or(|mtime| mtime == start.value.stamp.mtime)
        && wanted.below.len() == start.below.len()
        && pairs.all(|((name, wanted), (other, start))| name == other && is_settled(wanted, start, times))
}

impl Update<'_> {
    /// Makes `name` in `parent`, which is the mirror's `path`, what `entry` wants. `None` if the person has removed the file
    /// that it was to be a copy of.
    fn place(
        &self,
        parent: BorrowedFd<'_>,
        name: &[u8],
        path: &RelPath,
        Entry { mut wanted, mut start, mut now }: Entry<'_>,
        times: Times,
    ) -> Result<Option<Tree<Placed>>> {
        let times = if self.private.contains(path) { Times::OfProject } else { times };
        let is_touched = self.touched.contains_key(path) || now.is_none();
        if !is_touched && start.as_ref().is_some_and(|start| is_settled(&wanted, start, times)) {
            return Ok(start);
        }
        let file = locate(self.location.dir, path);
        if let Some(found) = now {
            let earlier = start.as_ref().filter(|_| !is_touched).map(|start| &start.value.source);
            if !can_stay((parent, name), &file, &found.value, earlier, &wanted.value)? {
                remove_at(parent, name).at("remove", &file)?;
                now = None;
            }
        }
        if now.is_none_or(|now| !is_dir(&now.value)) {
            self.forget(path, start.take());
        }
        if now.is_none() {
            match self.create(parent, name, path, &wanted.value).map_err(|fault| fault.in_file(path))? {
                Copied::Done => {}
                Copied::Gone => return Ok(None),
                Copied::Unreadable => {
                    wanted.value = Source::Unreadable { is_dir: false };
                    create_file(parent, name).at("create", &file)?;
                }
            }
        }
        let (Tree { value: source, below }, mut placed) = (wanted, Vec::new());
        let mut stamp = existing_stamp(parent, name).at("inspect", &file)?;
        let (mode, mtime) = attributes(&source, times);
        // An unlocked directory gets its mode back.
        let mode = mode.unwrap_or(now.map_or(stamp, |now| now.value).permissions());
        if is_dir(&stamp) {
            let dir = unlock(parent, name, &stamp).at("open", &file)?;
            placed =
                self.fill(dir.as_fd(), path, Entry { wanted: Tree { value: Source::Own, below }, start, now }, times)?;
            stamp = existing_stamp(parent, name).at("inspect", &file)?;
        }
        let stamp = set_attributes(parent, name, stamp, mode, mtime).at("set the attributes of", &file)?;
        Ok(Some(Tree { value: Placed { source, stamp }, below: placed.into_iter().collect() }))
    }

    /// Makes the entries of the open directory `dir` those that `entry` wants below it.
    fn fill(
        &self,
        dir: BorrowedFd<'_>,
        path: &RelPath,
        Entry { wanted, start, now }: Entry<'_>,
        times: Times,
    ) -> Result<Vec<(Bytes, Tree<Placed>)>> {
        self.changed.lock().push(path.clone());
        for name in now.iter().flat_map(|now| now.below.keys()).filter(|name| !wanted.below.contains_key(*name)) {
            remove_at(dir, name).at("remove", locate(self.location.dir, &path.join(name)))?;
        }
        let mut earlier = start.map(|start| start.below).unwrap_or_default();
        let mut entries = Vec::new();
        for (name, wanted) in wanted.below {
            let entry = Entry { wanted, start: earlier.remove(&name), now: now.and_then(|now| now.below.get(&name)) };
            entries.push((name, entry));
        }
        for (name, start) in earlier {
            self.forget(&path.join(&name), Some(start));
        }
        let place = |(name, entry): (Bytes, _)| {
            let placed = self.place(dir, &name, &path.join(&name), entry, times).transpose()?;
            Some(placed.map(|placed| (name, placed)))
        };
        entries.into_par_iter().filter_map(place).collect()
    }

    /// Notes that the directories of `start`, which was at `path`, are gone.
    fn forget(&self, path: &RelPath, start: Option<Tree<Placed>>) {
        if let Some(start) = start {
            self.changed.lock().extend(directories(path, &start));
        }
    }

    /// The text that the host's file is to have in the mirror, if that differs.
    fn relocated_script(&self, path: &RelPath, stamp: &Stamp) -> Option<Vec<u8>> {
        let own_path = may_name_project(path, stamp.size).then(self.location.own_path)??;
        wait_past([stamp]);
        let mut text = Vec::new();
        open_to_read(CWD, &Bytes::from(&*locate(self.host, path)))
            .ok()?
            .take(stamp.size)
            .read_to_end(&mut text)
            .ok()?;
        relocated(&text, self.host, &own_path)
    }

    /// The mode and the mtime are left to the caller.
    fn create(&self, parent: BorrowedFd<'_>, name: &[u8], path: &RelPath, source: &Source) -> Result<Copied> {
        let link = |target: &Path| symlinkat(target, parent, name).map_err(io::Error::from);
        let created = match source {
            Source::Stored { leaf: Leaf::File { blob, .. }, .. } => {
                create_file(parent, name).and_then(|file| write_sparsely(self.store.reader(*blob), &file))
            }
            Source::Stored { leaf: Leaf::Symlink { target }, .. } => link(target.as_path()),
            Source::Linked(_) => link(&locate(self.location.original, path)),
            Source::Borrowed(stamp) if !is_dir(stamp) => {
                let original = locate(self.host, path);
                match self.relocated_script(path, stamp) {
                    Some(text) => create_file(parent, name).and_then(|mut file| file.write_all(&text)),
                    None => return copy(&original, stamp, parent, name).at("copy", &original),
                }
            }
            Source::GitFile(text) => create_file(parent, name).and_then(|mut file| file.write_all(text)),
            Source::Unreadable { is_dir: false } => create_file(parent, name).map(drop),
            Source::Stored { leaf: Leaf::Dir { .. }, .. }
            | Source::Borrowed(_)
            | Source::Unreadable { is_dir: true }
            | Source::MountPoint
            | Source::Own => mkdirat(parent, name, Mode::RWXU).map_err(io::Error::from),
        };
        created.map(|()| Copied::Done).at("create", locate(self.location.dir, path))
    }
}

/// The directories of `tree`, which is at `path`.
pub fn directories(path: &RelPath, tree: &Tree<Placed>) -> Vec<RelPath> {
    let mut dirs = Vec::new();
    tree.for_each(path, &mut |path, tree| dirs.extend(is_dir(&tree.value.stamp).then(|| path.clone())));
    dirs
}

fn existing_stamp(parent: BorrowedFd<'_>, name: &[u8]) -> rustix::io::Result<Stamp> {
    stamp_at(parent, name)?.ok_or(Errno::NOENT)
}

/// Whether `file`, which has `stamp`, already has the content that `source` would give it. `earlier` is where the file
/// came from, unless it has been written since.
fn can_stay(
    (parent, name): (BorrowedFd<'_>, &[u8]),
    file: &Path,
    stamp: &Stamp,
    earlier: Option<&Source>,
    source: &Source,
) -> Result<bool> {
    Ok(match source {
        Source::Own => true,
        _ if earlier == Some(source) => true,
        Source::Linked(_) => matches!(earlier, Some(Source::Linked(_))),
        Source::GitFile(_) => false,
        Source::Borrowed(theirs) => is_dir(theirs) && is_dir(stamp),
        Source::Unreadable { is_dir: wants_dir } => *wants_dir && is_dir(stamp),
        Source::Stored { leaf: Leaf::Dir { .. }, .. } | Source::MountPoint => is_dir(stamp),
        Source::Stored { leaf: Leaf::File { size, .. }, .. }
            if stamp.kind() != FileType::RegularFile || stamp.size != *size =>
        {
            false
        }
        Source::Stored { leaf: Leaf::Symlink { .. }, .. } if stamp.kind() != FileType::Symlink => false,
        Source::Stored { leaf, .. } => {
            // A new turn sees hard links as separate files.
            let is_alone = statat(parent, name, AtFlags::SYMLINK_NOFOLLOW).at("inspect", file)?.st_nlink == 1;
            is_alone
                && look_at(parent, name, ReadMode::HashOnly, file)?.leaf().and_then(|found| found.hash()) == leaf.hash()
        }
    })
}

/// Returns the stamp that the file then has. Attributes that `stamp` shows to be right are not set again.
fn set_attributes(
    parent: BorrowedFd<'_>,
    name: &[u8],
    stamp: Stamp,
    mode: u32,
    mtime: Option<Time>,
) -> rustix::io::Result<Stamp> {
    let new_mtime = mtime.filter(|&mtime| mtime != stamp.mtime);
    let needs_mode = stamp.kind() != FileType::Symlink && stamp.permissions() != mode;
    if let Some(Time(nanos)) = new_mtime {
        const SECOND: i64 = 1_000_000_000;
        let times = Timestamps {
            last_access: Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT },
            last_modification: Timespec { tv_sec: nanos.div_euclid(SECOND), tv_nsec: nanos.rem_euclid(SECOND) },
        };
        utimensat(parent, name, &times, AtFlags::SYMLINK_NOFOLLOW)?;
    }
    if needs_mode {
        chmodat(parent, name, Mode::from_raw_mode(mode), AtFlags::empty())?;
    }
    if new_mtime.is_some() || needs_mode { existing_stamp(parent, name) } else { Ok(stamp) }
}
