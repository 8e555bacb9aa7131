//! Conditional writes of one file or link. Linux has no compare-and-rename; this is the nearest thing.
//!
//! The lease is taken before hashing and held until the move has been checked, so no writer can have the file open
//! in between. What the lease cannot see, a rename onto the path, shows as a different inode in what was displaced.

use std::fs::File;
use std::io::{self, ErrorKind, Seek};
use std::time::Duration;

use neuron_model::{Fault, Found, Leaf, RelPath, Result};
use neuron_worktree::{FilesystemKind, Stamp, Taking, open_to_read};
use rustix::fs::FileType;

use crate::lease::{self, Lease};
use crate::site::is_unsupported;
use crate::{Site, Step};

/// How long a writer gets to close a file before it counts as busy. A save takes less.
const PATIENCE: [u64; 6] = [1, 2, 4, 8, 16, 32];

/// Why a write did not happen.
#[derive(Debug)]
pub enum Halt {
    Changed(RelPath),
    Busy(RelPath),
    Fault(Fault),
}

impl From<Fault> for Halt {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

/// A file or link, held so that a change to it can be told.
pub struct Grip {
    pub stamp: Stamp,
    /// `None` for a link, whose content cannot change, and for what cannot be opened.
    pub file: Option<File>,
    pub lease: Lease,
    /// Whether the file is on a local filesystem. On any other, a lease sees only the writers on this mount.
    pub is_local: bool,
}

impl Grip {
    pub fn is_unbroken(&self) -> bool {
        self.lease != Lease::Held || self.file.as_ref().is_some_and(lease::is_intact)
    }

    /// Whether the file could have a writer that the lease does not show.
    pub fn cannot_tell(&self) -> bool {
        (self.lease == Lease::CannotTell || !self.is_local) && self.stamp.kind() == FileType::RegularFile
    }
}

impl Site<'_> {
    /// Opens and leases what is at `path`, waiting a little for a writer to finish. `None` if nothing is there.
    pub(crate) fn grip(&self, path: &RelPath) -> Result<Option<Grip>> {
        let Some(stamp) = self.stamp(path)? else { return Ok(None) };
        let bare = Grip { stamp, file: None, lease: Lease::CannotTell, is_local: true };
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
        let mut grip = Grip { stamp, file: Some(file), lease: Lease::CannotTell, is_local };
        self.lease(&mut grip, path)?;
        Ok(Some(grip))
    }

    pub(crate) fn lease(&self, grip: &mut Grip, path: &RelPath) -> Result<()> {
        let Some(file) = &grip.file else { return Ok(()) };
        let mut pauses = PATIENCE.iter();
        loop {
            grip.lease = self.step(Step::Lease(path), || lease::take(file)).unwrap_or(Lease::CannotTell);
            match pauses.next() {
                Some(&pause) if grip.lease == Lease::Refused => self.wait(Duration::from_millis(pause))?,
                _ => return Ok(()),
            }
        }
    }

    /// Reads through the grip's own descriptor. A link is read at `path`, where it is now.
    pub(crate) fn read(&self, grip: &Grip, path: &RelPath, taking: Taking<'_>) -> Result<Found> {
        let Some(mut file) = grip.file.as_ref().filter(|_| grip.stamp.kind() == FileType::RegularFile) else {
            return self.look(path, taking);
        };
        let read = || {
            file.rewind()?;
            Ok(taking.read(file, Stamp::of(file)?, &self.root.join(path))?)
        };
        self.fault(self.step(Step::Read(path), read), "read", path).map(Found::Leaf)
    }

    /// Grips `path` if it is at `expected`, and checks last of all that it is still that inode.
    fn hold(&self, path: &RelPath, expected: &Leaf) -> Result<Grip, Halt> {
        let changed = || Halt::Changed(path.clone());
        let grip = self.grip(path)?.ok_or_else(changed)?;
        if grip.lease == Lease::Refused {
            return Err(Halt::Busy(path.clone()));
        }
        let holds = self.read(&grip, path, Taking::HashOnly)?.is(Some(expected))
            && self.inode(path)? == Some(grip.stamp.ino)
            && grip.is_unbroken();
        if holds { Ok(grip) } else { Err(changed()) }
    }

    /// Whether `temporary` is the gripped inode, and still at `expected`.
    fn displaced_intact(&self, grip: &Grip, temporary: &RelPath, expected: &Leaf) -> Result<bool> {
        let Some(now) = self.stamp(temporary)? else { return Ok(false) };
        let kept_its_number = now.ino == grip.stamp.ino;
        // overlayfs gives a file with other hard links a new inode number when a move copies it up.
        let is_open_file = |file: &File| Stamp::of(file).is_ok_and(|open| open.ino == now.ino);
        let vouched_for = grip.lease == Lease::Held && grip.is_local && kept_its_number;
        Ok((kept_its_number || grip.file.as_ref().is_some_and(is_open_file))
            && now.mode == grip.stamp.mode
            && grip.is_unbroken()
            && (vouched_for || self.read(grip, temporary, Taking::HashOnly)?.is(Some(expected))))
    }

    pub(crate) fn create(&self, source: &RelPath, path: &RelPath) -> Result<(), Halt> {
        self.raced(self.put(source, path), "create", path)
    }

    /// Moves `path` to `spare` if it is at `expected`. `moved` is set once the path may have been touched.
    pub(crate) fn remove(
        &self,
        path: &RelPath,
        expected: &Leaf,
        spare: &RelPath,
        moved: &mut bool,
    ) -> Result<(), Halt> {
        self.move_away(&self.hold(path, expected)?, path, expected, spare, moved)
    }

    fn move_away(
        &self,
        grip: &Grip,
        path: &RelPath,
        expected: &Leaf,
        spare: &RelPath,
        moved: &mut bool,
    ) -> Result<(), Halt> {
        *moved = true;
        let removed = self.raced(self.set_aside(path, spare), "remove", path);
        *moved = !matches!(removed, Err(Halt::Changed(_)));
        removed?;
        if self.displaced_intact(grip, spare, expected)? {
            return Ok(());
        }
        // If a newer save has the path, this stays a temporary and the sweep rescues it.
        self.create(spare, path)?;
        *moved = false;
        Err(Halt::Changed(path.clone()))
    }

    /// Puts `source` at `path` if that is at `expected`. The old file takes the name `source`, or `spare` on a
    /// filesystem that cannot exchange. `moved` is set once the path may have been touched.
    pub(crate) fn replace(
        &self,
        path: &RelPath,
        expected: &Leaf,
        (source, spare): (&RelPath, &RelPath),
        moved: &mut bool,
    ) -> Result<(), Halt> {
        let changed = || Halt::Changed(path.clone());
        let new = self.grip(source)?.ok_or_else(changed)?;
        let old = self.hold(path, expected)?;
        *moved = true;
        match self.exchange(path, source) {
            Err(error) if is_unsupported(&error) => {
                self.move_away(&old, path, expected, spare, moved)?;
                return self.create(source, path);
            }
            exchanged => {
                *moved = !exchanged.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound);
                self.raced(exchanged, "replace", path)?;
            }
        }
        if self.displaced_intact(&old, source, expected)? {
            return Ok(());
        }
        // A save got in first. Put it back, while writers still wait for the leases, unless there is a newer one.
        let is_untouched_at = |at| Ok::<_, Fault>(self.inode(at)? == Some(new.stamp.ino) && new.is_unbroken());
        if is_untouched_at(path)? {
            self.raced(self.exchange(path, source), "put back", path)?;
            if is_untouched_at(source)? {
                *moved = false;
            } else {
                self.raced(self.exchange(path, source), "put back", path)?;
            }
        }
        Err(changed())
    }

    /// Tells somebody else's doing from a fault.
    pub(crate) fn raced<T>(&self, result: io::Result<T>, action: &'static str, path: &RelPath) -> Result<T, Halt> {
        match result {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::AlreadyExists) => {
                Err(Halt::Changed(path.clone()))
            }
            result => Ok(self.fault(result, action, path)?),
        }
    }
}

/// Not allowed, under somebody's write lease, or no longer a regular file.
fn is_refusal(error: &io::Error) -> bool {
    use rustix::io::Errno;
    matches!(Errno::from_io_error(error), Some(Errno::ACCESS | Errno::PERM | Errno::AGAIN | Errno::LOOP | Errno::NXIO))
}
