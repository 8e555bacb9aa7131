//! Writes a stored tree into a directory that is no project.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;

use neuron_model::{At, Cancellation, Content, Entry, RelPath, Result, TreeId};
use neuron_store_db::{Store, write_sparsely};
use neuron_worktree::Root;
use rayon::prelude::*;
use rustix::fs::{AtFlags, Mode, OFlags, chmodat, fchmod, mkdirat, openat, symlinkat, unlinkat};
use rustix::io::Errno;

#[derive(Clone, Copy, PartialEq)]
pub enum Fidelity {
    /// Links and permission bits are written too.
    Exact,
    /// Links and permission bits are left out, so that nothing written or read there later can be led elsewhere or refused.
    Plain,
}

/// Writes those top-level entries of `tree` that pass `wanted` into `dir`. Nothing that is there is replaced.
pub fn write_tree(
    store: &Store,
    tree: TreeId,
    dir: &Path,
    fidelity: Fidelity,
    wanted: &(dyn Fn(&[u8]) -> bool + Sync),
    cancellation: &Cancellation,
) -> Result<()> {
    let root = Root::open(dir, Vec::new())?;
    Writer { store, root, fidelity, cancellation }.write(tree, wanted)
}

struct Writer<'a> {
    store: &'a Store,
    /// Directories are opened from here, since a path in a deep tree can be longer than one system call takes.
    root: Root,
    fidelity: Fidelity,
    cancellation: &'a Cancellation,
}

/// A directory that has been made, with its tree and its permission bits.
type Made = (RelPath, TreeId, u32);

impl Writer<'_> {
    /// Goes level by level, so that the stack does not grow with the tree's depth.
    fn write(&self, tree: TreeId, wanted: &(dyn Fn(&[u8]) -> bool + Sync)) -> Result<()> {
        let (mut level, mut made) = (self.fill(&RelPath::root(), tree, wanted)?, Vec::new());
        while !level.is_empty() {
            let below = level.par_iter().map(|(dir, tree, _)| self.fill(dir, *tree, &|_| true));
            let below = below.collect::<Result<Vec<_>>>()?.concat();
            made.extend(std::mem::replace(&mut level, below));
        }
        // Deepest first, and last of all, because a directory's bits may forbid entering it.
        for (dir, _, mode) in made.iter().rev().filter(|_| self.fidelity == Fidelity::Exact) {
            let changed = chmodat(self.open(&dir.parent())?, dir.name(), Mode::from_raw_mode(*mode), AtFlags::empty());
            changed.at("change", self.root.join(dir))?;
        }
        Ok(())
    }

    fn open(&self, dir: &RelPath) -> Result<OwnedFd> {
        self.root.dir(dir).and_then(|found| found.ok_or(Errno::NOENT)).at("open", self.root.join(dir))
    }

    /// Writes the entries of one directory, and returns those that are directories themselves.
    fn fill(&self, dir: &RelPath, tree: TreeId, wanted: &(dyn Fn(&[u8]) -> bool + Sync)) -> Result<Vec<Made>> {
        let (handle, tree) = (self.open(dir)?, self.store.tree(tree).map_err(|fault| fault.in_file(dir))?);
        let entries = tree.entries().par_iter().filter(|(name, _)| wanted(name)).map(|(name, entry)| {
            self.cancellation.check()?;
            let path = dir.join(name);
            self.create(&handle, name, entry)
                .at("create", self.root.join(&path))
                .map_err(|fault| fault.in_file(&path))?;
            Ok(if let Entry::Dir { tree, mode } = *entry { Some((path, tree, mode)) } else { None })
        });
        entries.filter_map(Result::transpose).collect()
    }

    fn create(&self, dir: &OwnedFd, name: &[u8], entry: &Entry) -> io::Result<()> {
        match *entry {
            Entry::File { blob, mode, .. } => {
                let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
                let file = File::from(openat(dir, name, flags, Mode::from_raw_mode(0o666))?);
                // Half a file must not pass for a whole one.
                write_sparsely(self.cancellation.guard(self.store.reader(blob)), &file)
                    .inspect_err(|_| _ = unlinkat(dir, name, AtFlags::empty()))?;
                if self.fidelity == Fidelity::Exact {
                    fchmod(&file, Mode::from_raw_mode(mode))?;
                }
            }
            Entry::Dir { .. } => mkdirat(dir, name, Mode::from_raw_mode(0o777))?,
            Entry::Symlink { ref target } if self.fidelity == Fidelity::Exact => symlinkat(&target[..], dir, name)?,
            Entry::Symlink { .. } | Entry::Borrowed | Entry::Unreadable => {}
        }
        Ok(())
    }
}
