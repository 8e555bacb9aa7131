//! Conditional writes of one file or link. Linux has no compare-and-rename; this is the nearest thing.
//!
//! The lease is taken before hashing and held until the move has been checked, so no writer can have the file open
//! in between. What the lease cannot see, a rename onto the path, shows as a different inode in what was displaced.

use std::fs::File;
use std::io::{self, ErrorKind, Seek};
use std::time::Duration;

use neuron_model::{Fault, Found, Leaf, RelPath, Result};
use neuron_worktree::{FilesystemKind, ReadMode, Stamp, open_to_read};
use rustix::fs::FileType;

use crate::files::lease::{self, Lease};
use crate::files::writer::{Writer, is_unsupported};
use crate::seam::Step;

/// The pauses that a writer gets to close a file before the file counts as busy. A save takes less.
const PAUSES_MS: [u64; 6] = [1, 2, 4, 8, 16, 32];

/// Why a write did not happen.
#[derive(Debug)]
pub enum WriteError {
    Changed(RelPath),
    Busy(RelPath),
    Fault(Fault),
}

impl From<Fault> for WriteError {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

/// A file that is open and, where possible, leased, so that a change to it can be detected. A link has only its stamp.
pub struct LeasedFile {
    pub stamp: Stamp,
    /// The open file. `None` for a link, whose content cannot change, and for what cannot be opened.
    pub file: Option<File>,
    pub lease: Lease,
    /// Whether the file is on a local filesystem. On any other, a lease sees only the writers on this mount.
    pub is_local: bool,
}

impl LeasedFile {
    pub fn is_unbroken(&self) -> bool {
        self.lease != Lease::Granted || self.file.as_ref().is_some_and(lease::is_intact)
    }

    /// Whether the file could have a writer that the lease does not show.
    pub fn cannot_tell(&self) -> bool {
        (self.lease == Lease::CannotTell || !self.is_local) && self.stamp.kind() == FileType::RegularFile
    }
}

impl Writer<'_> {
    /// Opens and leases what is at `path`, waiting a little for a writer to finish. `None` if nothing is there.
    pub(crate) fn open_leased(&self, path: &RelPath) -> Result<Option<LeasedFile>> {
        let Some(stamp) = self.stamp(path)? else { return Ok(None) };
        let bare = LeasedFile { stamp, file: None, lease: Lease::CannotTell, is_local: true };
        if stamp.kind() != FileType::RegularFile {
            return Ok(Some(bare));
        }
        let open = || {
            let file = open_to_read(self.parent(path)?, path.name())?;
            Ok((Stamp::of(&file)?, file))
        };
        let (stamp, file) = match self.step(Step::Open(path), open) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            Err(error) if is_refusal(&error) => return Ok(Some(bare)),
            opened => self.fault(opened, "open", path)?,
        };
        let is_local = FilesystemKind::of(&file).is_local();
        let mut leased = LeasedFile { stamp, file: Some(file), lease: Lease::CannotTell, is_local };
        self.lease(&mut leased, path)?;
        Ok(Some(leased))
    }

    pub(crate) fn lease(&self, leased: &mut LeasedFile, path: &RelPath) -> Result<()> {
        let Some(file) = &leased.file else { return Ok(()) };
        let mut pauses = PAUSES_MS.iter();
        loop {
            leased.lease = self.step(Step::Lease(path), || lease::take(file)).unwrap_or(Lease::CannotTell);
            match pauses.next() {
                Some(&pause) if leased.lease == Lease::Refused => self.wait(Duration::from_millis(pause))?,
                _ => return Ok(()),
            }
        }
    }

    /// Reads a leased file through its own descriptor. A link is read at `path`, where it is now.
    pub(crate) fn read(&self, leased: &LeasedFile, path: &RelPath, mode: ReadMode<'_>) -> Result<Found> {
        let Some(mut file) = leased.file.as_ref().filter(|_| leased.stamp.kind() == FileType::RegularFile) else {
            return self.look(path, mode);
        };
        let read = || {
            file.rewind()?;
            Ok(mode.read(file, Stamp::of(file)?, &self.root.join(path))?)
        };
        self.fault(self.step(Step::Read(path), read), "read", path).map(Found::Leaf)
    }

    /// Leases `path` if it is at `expected`, and checks last of all that the path still names that inode.
    fn lease_if_expected(&self, path: &RelPath, expected: &Leaf) -> Result<LeasedFile, WriteError> {
        let changed = || WriteError::Changed(path.clone());
        let leased = self.open_leased(path)?.ok_or_else(changed)?;
        if leased.lease == Lease::Refused {
            return Err(WriteError::Busy(path.clone()));
        }
        let holds = self.read(&leased, path, ReadMode::HashOnly)?.is(Some(expected))
            && self.inode(path)? == Some(leased.stamp.ino)
            && leased.is_unbroken();
        if holds { Ok(leased) } else { Err(changed()) }
    }

    /// Whether `temporary` is the leased inode, and still at `expected`.
    fn is_displaced_intact(&self, leased: &LeasedFile, temporary: &RelPath, expected: &Leaf) -> Result<bool> {
        let Some(now) = self.stamp(temporary)? else { return Ok(false) };
        let kept_its_number = now.ino == leased.stamp.ino;
        // overlayfs gives a file with other hard links a new inode number when a move copies it up.
        let is_open_file = |file: &File| Stamp::of(file).is_ok_and(|open| open.ino == now.ino);
        let lease_proves_it = leased.lease == Lease::Granted && leased.is_local && kept_its_number;
        Ok((kept_its_number || leased.file.as_ref().is_some_and(is_open_file))
            && now.mode == leased.stamp.mode
            && leased.is_unbroken()
            && (lease_proves_it || self.read(leased, temporary, ReadMode::HashOnly)?.is(Some(expected))))
    }

    pub(crate) fn create(&self, source: &RelPath, path: &RelPath) -> Result<(), WriteError> {
        self.classify(self.put(source, path), "create", path)
    }

    /// Moves `path` to `spare` if it is at `expected`. `moved` is set once the path may have been touched.
    pub(crate) fn remove(
        &self,
        path: &RelPath,
        expected: &Leaf,
        spare: &RelPath,
        moved: &mut bool,
    ) -> Result<(), WriteError> {
        self.move_away(&self.lease_if_expected(path, expected)?, path, expected, spare, moved)
    }

    fn move_away(
        &self,
        leased: &LeasedFile,
        path: &RelPath,
        expected: &Leaf,
        spare: &RelPath,
        moved: &mut bool,
    ) -> Result<(), WriteError> {
        *moved = true;
        let removed = self.classify(self.set_aside(path, spare), "remove", path);
        *moved = !matches!(removed, Err(WriteError::Changed(_)));
        removed?;
        if self.is_displaced_intact(leased, spare, expected)? {
            return Ok(());
        }
        // If a newer save has the path, this stays a temporary and the sweep rescues it.
        self.create(spare, path)?;
        *moved = false;
        Err(WriteError::Changed(path.clone()))
    }

    /// Puts `source` at `path` if that is at `expected`. The old file takes the name `source`, or `spare` on a
    /// filesystem that cannot exchange. `moved` is set once the path may have been touched.
    pub(crate) fn replace(
        &self,
        path: &RelPath,
        expected: &Leaf,
        source: &RelPath,
        spare: &RelPath,
        moved: &mut bool,
    ) -> Result<(), WriteError> {
        let changed = || WriteError::Changed(path.clone());
        let new = self.open_leased(source)?.ok_or_else(changed)?;
        let old = self.lease_if_expected(path, expected)?;
        *moved = true;
        match self.exchange(path, source) {
            Err(error) if is_unsupported(&error) => {
                self.move_away(&old, path, expected, spare, moved)?;
                return self.create(source, path);
            }
            exchanged => {
                *moved = !exchanged.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound);
                self.classify(exchanged, "replace", path)?;
            }
        }
        if self.is_displaced_intact(&old, source, expected)? {
            return Ok(());
        }
        // A save got in first. Put it back, while writers still wait for the leases, unless there is a newer one.
        let is_untouched_at = |at| Ok::<_, Fault>(self.inode(at)? == Some(new.stamp.ino) && new.is_unbroken());
        if is_untouched_at(path)? {
            self.classify(self.exchange(path, source), "put back", path)?;
            if is_untouched_at(source)? {
                *moved = false;
            } else {
                self.classify(self.exchange(path, source), "put back", path)?;
            }
        }
        Err(changed())
    }

    /// Turns an I/O error into [`WriteError::Changed`] if somebody else's change explains it, and otherwise into a
    /// fault.
    pub(crate) fn classify<T>(
        &self,
        result: io::Result<T>,
        action: &'static str,
        path: &RelPath,
    ) -> Result<T, WriteError> {
        match result {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::AlreadyExists) => {
                Err(WriteError::Changed(path.clone()))
            }
            result => Ok(self.fault(result, action, path)?),
        }
    }
}

/// Whether an `open` failed because it is not allowed, somebody has a write lease, or the path is no longer a regular
/// file.
fn is_refusal(error: &io::Error) -> bool {
    use rustix::io::Errno;
    matches!(Errno::from_io_error(error), Some(Errno::ACCESS | Errno::PERM | Errno::AGAIN | Errno::LOOP | Errno::NXIO))
}
