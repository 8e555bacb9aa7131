//! Gives a temporary's content a path on a filesystem with neither rename flags nor hard links, such as exfat-fuse.
//!
//! There, the only call that never replaces a file is an exclusive create. So the content is appended to a file made
//! that way, and the temporary stays until the sweep. Unlike a rename, a copy can be cut off. An empty *marker* beside
//! the temporary therefore says that the path may hold the start of it, which a rollback then takes away.

use std::fs::File;
use std::io::{self, Read, Write};

use neuron_model::{Found, Leaf, RelPath, Result};
use neuron_worktree::{ReadMode, Stamp, open_to_read};
use rustix::fs::{self, FileType, Mode, OFlags};

use crate::attributes::{Owner, copy_attributes, set_mode};
use crate::files::leaf::WriteError;
use crate::files::writer::Writer;
use crate::intent::Job;
use crate::seam::Step;

const PIECE: usize = 128 << 10;

fn beside(temporary: &RelPath, ending: &str) -> RelPath {
    temporary.parent().join(&[temporary.name(), ending.as_bytes()].concat())
}

/// The marker that exists from before a copy of `temporary` begins until the sweep.
pub fn marker_of(temporary: &RelPath) -> RelPath {
    beside(temporary, ".copied")
}

/// Where a rollback moves a copy of `temporary`.
pub fn withdrawn_copy_of(temporary: &RelPath) -> RelPath {
    beside(temporary, ".withdrawn")
}

impl Writer<'_> {
    /// Makes `path` a copy of `temporary`, unless something is there.
    pub(crate) fn copy(&self, temporary: &RelPath, path: &RelPath) -> io::Result<()> {
        let marker = marker_of(temporary);
        self.step(Step::Mark(&marker), || {
            let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::NOFOLLOW | OFlags::CLOEXEC;
            Ok(fs::openat(self.parent(&marker)?, marker.name(), flags, Mode::RUSR | Mode::WUSR).map(drop)?)
        })?;
        let (from, to) = (self.parent(temporary)?, self.parent(path)?);
        let stamp = Stamp::read(&from, temporary.name())?;
        if stamp.kind() == FileType::Symlink {
            let target = fs::readlinkat(&from, temporary.name(), Vec::new())?;
            return self.step(Step::Create(path), || Ok(fs::symlinkat(&target, &to, path.name())?));
        }

        let mut source = open_to_read(&from, temporary.name())?;
        let flags = OFlags::WRONLY | OFlags::APPEND | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let create = || Ok(File::from(fs::openat(&to, path.name(), flags, Mode::RUSR | Mode::WUSR)?));
        let copy = self.step(Step::Create(path), create)?;
        self.step(Step::Fill(path), || {
            append_unless_written(&mut source, &copy)?;
            Owner::of(&source)?.give(&copy);
            copy_attributes(&source, &copy);
            set_mode(&copy, stamp.permissions())?;
            copy.sync_all()
        })
    }

    /// Whether either of the job's temporaries may have been copied to its path.
    pub(crate) fn has_copied(&self, job: &Job) -> Result<bool> {
        Ok(self.stamp(&marker_of(&job.staged))?.is_some() || self.stamp(&marker_of(&job.aside))?.is_some())
    }

    /// The temporary of which `now`, the content of the job's path, is a copy or the start of one.
    pub(crate) fn source_of_copy<'j>(&self, job: &'j Job, now: &Found) -> Result<Option<&'j RelPath>> {
        for temporary in [&job.aside, &job.staged] {
            if self.stamp(&marker_of(temporary))?.is_none() {
                continue;
            }
            let is_copy = match (now, self.look(temporary, ReadMode::HashOnly)?) {
                (Found::Leaf(Leaf::File { size, .. }), Found::Leaf(Leaf::File { size: whole, .. })) => {
                    *size <= whole && self.starts_with(temporary, &job.action.path, *size)?
                }
                (Found::Leaf(_), source) => source == *now,
                _ => false,
            };
            if is_copy {
                return Ok(Some(temporary));
            }
        }
        Ok(None)
    }

    /// Empties the job's path if it holds a copy that the job made of its target, or one that was cut off. The sweep
    /// rescues a copy that is not whole, because a save could have given the same bytes.
    pub(crate) fn withdraw_copy(&self, job: &Job) -> Result<(), WriteError> {
        let path = &job.action.path;
        let now = self.look_at_path(job)?;
        let Some(leaf) = now.clone().leaf().filter(|leaf| !leaf.is_dir() && !now.is(job.action.expected.as_ref()))
        else {
            return Ok(());
        };
        match self.source_of_copy(job, &now)? {
            Some(source) => self.remove(path, &leaf, &withdrawn_copy_of(source), &mut false),
            None => Err(WriteError::Changed(path.clone())),
        }
    }

    /// Whether the first `len` bytes of the two files are the same.
    fn starts_with(&self, whole: &RelPath, start: &RelPath, len: u64) -> Result<bool> {
        let hash = |path: &RelPath| -> io::Result<_> {
            let file = open_to_read(self.parent(path)?, path.name())?;
            Ok(blake3::Hasher::new().update_reader(file.take(len))?.finalize())
        };
        self.fault(self.step(Step::Read(start), || Ok(hash(whole)? == hash(start)?)), "read", start)
    }
}

/// Appends all of `source` to `copy`. Appending overwrites nothing, but would mix our bytes with those of a save. So it
/// stops with `AlreadyExists` once somebody else has written to `copy`.
fn append_unless_written(source: &mut File, mut copy: &File) -> io::Result<()> {
    let (mut piece, mut written) = (vec![0; PIECE], 0);
    loop {
        let len = source.read(&mut piece)?;
        if Stamp::of(copy)?.size != written {
            return Err(io::ErrorKind::AlreadyExists.into());
        }
        if len == 0 {
            return Ok(());
        }
        copy.write_all(&piece[..len])?;
        written += len as u64;
    }
}
