//! Lists what a mirror must hold for a turn: the snapshot's entries, and the host's files that are borrowed.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use neuron_model::{At, Entry, Leaf, RelPath, Result};
use neuron_workspace::HostFiles;
use neuron_worktree::{Listing, Stamp};
use rustix::fs::{Access, FileType, access};

use crate::disk::files::is_dir;
use crate::disk::paths::{PathMap, locate};
use crate::mirror::model::Source;

/// The most bytes of borrowed files that one mirror copies.
const MOST_BORROWED: u64 = 1 << 30;

#[derive(Default)]
pub struct Sources {
    pub paths: PathMap<Source>,
    /// The topmost paths of version-control metadata.
    pub private: BTreeSet<RelPath>,
    borrowed_bytes: u64,
}

impl Sources {
    /// For the host's directory `top`, of which `listing` is a snapshot.
    pub fn of_listing(top: &Path, listing: &Listing, host: &HostFiles) -> Result<Self> {
        let stamp = Stamp::from(rustix::fs::stat(top).at("inspect", top)?);
        let mut sources = Self::default();
        let root = Source::Stored { leaf: Leaf::Dir { mode: stamp.permissions() }, mtime: stamp.mtime };
        sources.paths.insert(RelPath::root(), root);
        let mut waiting = vec![(RelPath::root(), listing)];
        while let Some((dir, listing)) = waiting.pop() {
            for seen in &listing.entries {
                let path = dir.join(&seen.name);
                if seen.private {
                    sources.private.insert(path.clone());
                }
                if let Some(below) = &seen.below {
                    waiting.push((path.clone(), below));
                }
                if let Some(leaf) = seen.entry.leaf() {
                    sources.paths.insert(path, Source::Stored { leaf, mtime: seen.stamp.mtime });
                } else if seen.entry == Entry::Borrowed {
                    sources.borrow(top, path, host)?;
                } else {
                    sources.paths.insert(path, Source::Unreadable { is_dir: is_dir(&seen.stamp) });
                }
            }
        }
        Ok(sources)
    }

    /// For the host's directory `top`, all of which is borrowed. One that is missing shows as empty.
    pub fn of_cache(top: &Path, host: &HostFiles) -> Result<Self> {
        let mut sources = Self::default();
        sources.borrow(top, RelPath::root(), host)?;
        let root = sources.paths.entry(RelPath::root()).or_insert(Source::Own);
        match root {
            Source::Own | Source::Unreadable { is_dir: true } => Ok(sources),
            Source::Borrowed(stamp) if is_dir(stamp) => Ok(sources),
            _ => Err(rustix::io::Errno::NOTDIR).at("copy the cache", top),
        }
    }

    /// Adds what the host has at and below `path`.
    fn borrow(&mut self, top: &Path, path: RelPath, host: &HostFiles) -> Result<()> {
        let mut waiting = vec![path];
        while let Some(path) = waiting.pop() {
            let host_path = locate(top, &path);
            let source = match host.stamp(&host_path) {
                Ok(None) => continue,
                Ok(Some(stamp)) if is_dir(&stamp) => match host.names(&host_path) {
                    Ok(names) => {
                        waiting.extend(names.iter().map(|name| path.join(name)));
                        Source::Borrowed(stamp)
                    }
                    Err(_) => Source::Unreadable { is_dir: true },
                },
                Ok(Some(stamp)) if stamp.kind() == FileType::Symlink || access(&host_path, Access::READ_OK).is_ok() => {
                    self.borrowed_bytes = self.borrowed_bytes.saturating_add(stamp.size);
                    Source::Borrowed(stamp)
                }
                Ok(Some(_)) | Err(_) => Source::Unreadable { is_dir: false },
            };
            if self.borrowed_bytes > MOST_BORROWED {
                let reason = "without FUSE, a turn can be given at most 1 GiB of ignored or cached files";
                return Err(io::Error::new(io::ErrorKind::FileTooLarge, reason)).at("copy", top);
            }
            self.paths.insert(path, source);
        }
        Ok(())
    }
}
