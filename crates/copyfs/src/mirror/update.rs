//! Brings a mirror's files to what the next turn must see, by writing only what differs.
//!
//! A file whose content stays the same keeps its inode, so the descriptors of a session's processes stay valid.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use neuron_model::{At, Leaf, RelPath, Result, Time};
use neuron_store_db::Store;
use neuron_worktree::Stamp;
use rustix::fs::{AtFlags, CWD, FileType, Timespec, Timestamps, UTIME_OMIT, utimensat};

use crate::disk::clock::wait_past;
use crate::disk::files::{self, is_dir, set_mode};
use crate::disk::paths::{PathMap, locate};
use crate::mirror::contents::{create, hash};
use crate::mirror::model::{Comparison, Mirror, Placed, Source};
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

impl Mirror {
    /// `now` is from a walk of `dir` that unlocked its directories.
    pub fn update(
        &mut self,
        store: &Store,
        dir: &Path,
        sources: Sources,
        now: &Comparison,
        times: Times,
    ) -> Result<()> {
        let mut kept = PathMap::new();
        for (path, stamp) in now.stamps.iter().rev() {
            let file = locate(dir, path);
            match sources.paths.get(path) {
                Some(source) if self.can_stay(&file, path, stamp, source)? => {
                    kept.insert(path.clone(), *stamp);
                }
                _ => files::remove(&file, stamp)?,
            }
        }
        let missing: Vec<_> = sources.paths.iter().filter(|(path, _)| !kept.contains_key(path)).collect();
        if times == Times::Pinned && !missing.is_empty() {
            // New content must be strictly later than every output in scratch.
            wait_past(now.stamps.values());
        }
        for (path, source) in missing {
            create(store, &locate(dir, path), source, &self.host_path(path)).map_err(|fault| fault.in_file(path))?;
        }

        // A directory comes after what it holds, because its own mode may deny access to that.
        let mut start = PathMap::new();
        for (path, source) in sources.paths.into_iter().rev() {
            let is_pinned = times == Times::Pinned && !sources.private.iter().any(|private| path.is_within(private));
            let (mode, mtime) = match &source {
                Source::Stored { leaf, .. } if is_pinned => (leaf.mode(), None),
                Source::Stored { leaf, mtime } => (leaf.mode(), Some(*mtime)),
                Source::Borrowed(stamp) => (stamp.permissions(), Some(stamp.mtime)),
                Source::Unreadable { .. } => (0, None),
                Source::Own => (kept.get(&path).map_or(0o700, |stamp| stamp.permissions()), None),
            };
            if let Some(stamp) = set_attributes(&locate(dir, &path), mode, mtime)? {
                start.insert(path, Placed { source, stamp });
            }
        }
        self.start = start;
        self.private = sources.private;
        Ok(())
    }

    /// Whether `file`, which is the mirror's `path`, already has the content that `source` would give it.
    fn can_stay(&self, file: &Path, path: &RelPath, stamp: &Stamp, source: &Source) -> Result<bool> {
        let is_untouched = self.start_stamp(path) == Some(stamp) && self.start_source(path) == Some(source);
        Ok(match source {
            Source::Own => true,
            _ if is_untouched => true,
            Source::Borrowed(theirs) => is_dir(theirs) && is_dir(stamp),
            Source::Unreadable { is_dir: wants_dir } => *wants_dir && is_dir(stamp),
            Source::Stored { leaf: Leaf::Dir { .. }, .. } => is_dir(stamp),
            Source::Stored { leaf: Leaf::File { size, .. }, .. }
                if stamp.kind() != FileType::RegularFile || stamp.size != *size =>
            {
                false
            }
            Source::Stored { leaf: Leaf::Symlink { .. }, .. } if stamp.kind() != FileType::Symlink => false,
            Source::Stored { leaf, .. } => {
                // A new turn sees hard links as separate files.
                let is_alone = fs::symlink_metadata(file).at("inspect", file)?.nlink() == 1;
                is_alone && hash(file)?.leaf().and_then(|found| found.hash()) == leaf.hash()
            }
        })
    }
}

/// Returns the stamp that `path` then has. Attributes that are already right are not set again.
fn set_attributes(path: &Path, mode: u32, mtime: Option<Time>) -> Result<Option<Stamp>> {
    let Some(stamp) = files::stamp(path)? else { return Ok(None) };
    let new_mtime = mtime.filter(|&mtime| mtime != stamp.mtime);
    let needs_mode = stamp.kind() != FileType::Symlink && stamp.permissions() != mode;
    if let Some(Time(nanos)) = new_mtime {
        const SECOND: i64 = 1_000_000_000;
        let times = Timestamps {
            last_access: Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT },
            last_modification: Timespec { tv_sec: nanos.div_euclid(SECOND), tv_nsec: nanos.rem_euclid(SECOND) },
        };
        utimensat(CWD, path, &times, AtFlags::SYMLINK_NOFOLLOW).at("set the time of", path)?;
    }
    if needs_mode {
        set_mode(path, mode)?;
    }
    if new_mtime.is_some() || needs_mode { files::stamp(path) } else { Ok(Some(stamp)) }
}
