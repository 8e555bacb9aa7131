//! Changes an index by compare-and-swap, which git itself does not offer.
//!
//! We take git's own lock, have git change a copy, and rename the copy into place.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use neuron_model::{IndexEntry, IndexMove};

use crate::index::entries::Index;
use crate::index::temporary::{TEMPORARY_PREFIX, TemporaryIndex, temporary_in};
use crate::repository::{Repository, read};

/// The content of an `index.lock` of ours. Git's own begins with `DIRC`.
const MARKER: &[u8] = b"neuron-store is changing the index.\n";
/// An editor's git often holds the lock for a moment.
const TIME_TO_LOCK: Duration = Duration::from_secs(2);
/// Matching more paths than this one by one costs more than refreshing the whole index.
const MOST_REFRESHED_BY_NAME: usize = 100;
/// No command keeps one of our temporary files for this long.
const LEFTOVER_AGE: Duration = Duration::from_secs(3600);

/// Git's lock on the index. Dropping this releases it.
pub(crate) struct IndexLock {
    path: PathBuf,
    /// Has a `flock` for as long as this process lives, which tells a live lock of ours from one that a crash left.
    file: File,
}

impl IndexLock {
    pub fn acquire(repository: &Repository) -> io::Result<Self> {
        let (path, start) = (repository.git_dir.join("index.lock"), Instant::now());
        loop {
            repository.remove_abandoned_lock()?;
            match Self::try_acquire(&repository.git_dir, &path) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                acquired => return acquired,
            }
            if start.elapsed() > TIME_TO_LOCK {
                return Err(io::Error::other("another git has locked the index"));
            }
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    /// The lock appears with its marker already in it, so that a crash leaves none that could be taken for git's own.
    /// Where the filesystem cannot do that, as with exFAT through FUSE, the lock is made first, and marked at once.
    fn try_acquire(git_dir: &Path, path: &Path) -> io::Result<Self> {
        let mark = |mut file: &File| file.lock().and_then(|()| file.write_all(MARKER));
        let marked = temporary_in(git_dir)?;
        mark(marked.as_file())?;
        match marked.persist_noclobber(path).map_err(|failed| failed.error) {
            Err(error) if matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::Unsupported) => {
                let lock = Self { file: File::create_new(path)?, path: path.into() };
                mark(&lock.file)?;
                Ok(lock)
            }
            persisted => Ok(Self { file: persisted?, path: path.into() }),
        }
    }
}

impl Drop for IndexLock {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

impl Repository {
    /// Removes the lock on the index that a killed process of ours has left, and such a process's old temporary files.
    pub fn remove_abandoned_lock(&self) -> io::Result<()> {
        let path = self.git_dir.join("index.lock");
        let is_ours = path.metadata().is_ok_and(|found| found.len() == MARKER.len() as u64)
            && read(&path)?.is_some_and(|content| content == MARKER);
        if is_ours && File::open(&path).is_ok_and(|file| file.try_lock().is_ok()) {
            fs::remove_file(&path)?;
        }
        for entry in fs::read_dir(&self.git_dir)?.flatten() {
            let name = entry.file_name().into_encoded_bytes();
            let is_old = || {
                entry
                    .metadata()
                    .and_then(|found| found.created())
                    .is_ok_and(|time| time.elapsed().is_ok_and(|age| age > LEFTOVER_AGE))
            };
            if name.starts_with(TEMPORARY_PREFIX.as_bytes()) && name.ends_with(b".lock") && is_old() {
                fs::remove_file(entry.path())?;
            }
        }
        Ok(())
    }
}

impl TemporaryIndex<'_> {
    /// Gives each path its target.
    pub fn apply(&self, moves: &[IndexMove]) -> io::Result<()> {
        let with = |wanted: fn(&IndexEntry) -> bool| -> Vec<u8> {
            let chosen = moves.iter().filter(|(_, moved)| moved.target.as_ref().is_some_and(wanted));
            chosen.flat_map(|(path, _)| path.iter().copied().chain([0])).collect()
        };
        let (mut removals, mut additions) = (Vec::new(), Vec::new());
        for (path, moved) in moves {
            match (moved.target.as_ref().filter(|entry| !entry.intent_to_add), &moved.expected) {
                (Some(IndexEntry { mode, object, .. }), _) => {
                    additions.extend([format!("{mode:o} {object}\t").as_bytes(), path, b"\0"].concat())
                }
                (None, Some(IndexEntry { object, .. })) => {
                    removals.extend([format!("0 {object}\t").as_bytes(), path, b"\0"].concat())
                }
                (None, None) => {}
            }
        }
        self.call(&["update-index", "-z", "--index-info"]).input([removals, additions].concat()).run()?;

        let intended = with(|entry| entry.intent_to_add);
        if !intended.is_empty() {
            // Git refuses this for a file that is no longer there, and nothing is lost by that.
            let add = [
                "--literal-pathspecs",
                "add",
                "--intent-to-add",
                "--force",
                "--pathspec-from-file=-",
                "--pathspec-file-nul",
            ];
            self.call(&add).input(intended).output()?;
        }
        for (flag, paths) in [
            ("--skip-worktree", with(|entry| entry.skip_worktree)),
            ("--assume-unchanged", with(|entry| entry.assume_unchanged)),
        ] {
            if !paths.is_empty() {
                self.call(&["update-index", flag, "-z", "--stdin"]).input(paths).run()?;
            }
        }
        Ok(())
    }

    /// Gives each path the entry of its working file, and says whether all of those are the targets. After a commit they
    /// usually are, and this writes the index once where [`Self::apply`] and [`Self::refresh`] write it twice.
    pub fn take_from_files(&self, moves: &[IndexMove]) -> bool {
        let paths: Vec<u8> = moves.iter().flat_map(|(path, _)| path.iter().copied().chain([0])).collect();
        let update = self.git.call(&["update-index", "--add", "--remove", "--info-only", "-z", "--stdin"]);
        let has_targets = |index: Index| moves.iter().all(|(path, moved)| index.entry(path) == moved.target);
        update.env("GIT_INDEX_FILE", self.path()).input(paths).run().is_ok()
            && self.git.index_in(self.path()).is_ok_and(has_targets)
    }

    pub fn write_tree(&self) -> io::Result<String> {
        self.call(&["write-tree"]).line()
    }

    /// Has git note the times of the files that `moves` have changed, and write the index in the repository's own format.
    /// A failure only makes the person's next git read those files.
    pub fn refresh(&self, moves: &[IndexMove]) {
        let present = moves.iter().filter(|(_, moved)| moved.target.as_ref().is_some_and(|entry| !entry.skip_worktree));
        let paths: Vec<_> = present.map(|(path, _)| [path, &b"\0"[..]].concat()).collect();
        let refresh = if paths.is_empty() {
            self.git.call(&["update-index", "--force-write-index"])
        } else if paths.len() <= MOST_REFRESHED_BY_NAME {
            let add = ["--literal-pathspecs", "add", "--refresh", "--pathspec-from-file=-", "--pathspec-file-nul"];
            self.git.call(&add).input(paths.concat())
        } else {
            self.git.call(&["update-index", "-q", "--ignore-submodules", "--refresh"])
        };
        let _ = refresh.env("GIT_INDEX_FILE", self.path()).run();
    }

    /// Makes this the repository's index, durably.
    pub fn install(self, _lock: &IndexLock) -> io::Result<()> {
        // Git writes no index that would be empty and has not changed.
        if !self.path.try_exists()? {
            return Ok(());
        }
        File::open(self.path())?.sync_all()?;
        self.path.persist(self.git.repository.index_file()).map_err(|failed| failed.error)?;
        File::open(&self.git.repository.git_dir)?.sync_all()
    }
}
