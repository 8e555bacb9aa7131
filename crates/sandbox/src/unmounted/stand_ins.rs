//! Directories of symbolic links that stand in for the person's, with some entries changed.
//!
//! A *stand-in* has a link to each entry of its *base*: the person's directory, or the thread's copy of it. It is a real
//! directory only along the way to a changed entry. What a run makes in those directories is moved to the base when the run
//! ends, if the base could be written.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::fs::{CWD, Mode, OFlags, openat};

/// How an entry of a stand-in differs from that of its base.
pub enum Change {
    Absent,
    /// The entry is a file with this text.
    Text(String),
    /// The entry has this path as its base, and the turn can write there.
    Writable(PathBuf),
    /// The turn can only read the entry, although it can write the directory above.
    ReadOnly,
}

/// The changes to make, by the person's own path.
pub type Changes = BTreeMap<PathBuf, Change>;

/// A real directory of a stand-in whose base could be written. Both are held open, because the turn could put links at
/// their paths.
struct Writable {
    own: OwnedFd,
    base: OwnedFd,
    path: PathBuf,
    /// The entries that never go to the base.
    fixed: Vec<OsString>,
}

#[derive(Default)]
pub struct StandIns(Vec<Writable>);

fn open_directory(path: &Path) -> Option<OwnedFd> {
    openat(CWD, path, OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty()).ok()
}

impl StandIns {
    /// Makes `own` stand in for the person's `host`, which is read-only unless `changes` say otherwise.
    pub fn make(&mut self, changes: &Changes, host: &Path, own: &Path) -> io::Result<()> {
        self.make_entry(changes, host, (Some(host), false), own)
    }

    /// `base` is `None` if it is missing, or lies below a link.
    fn make_entry(
        &mut self,
        changes: &Changes,
        host: &Path,
        inherited: (Option<&Path>, bool),
        own: &Path,
    ) -> io::Result<()> {
        let (base, is_writable) = match changes.get(host) {
            Some(Change::Absent) => return Ok(()),
            Some(Change::Text(text)) => return fs::write(own, text),
            Some(Change::Writable(base)) => (Some(base.as_path()), true),
            Some(Change::ReadOnly) => (inherited.0, false),
            None => inherited,
        };
        let below = changes.range(host.to_owned()..).take_while(|(path, _)| path.starts_with(host));
        let is_needed = |path: &Path, change: &Change| {
            let in_base = base.zip(path.strip_prefix(host).ok()).map(|(base, rest)| base.join(rest));
            !matches!(change, Change::Absent) || in_base.is_some_and(|path| path.symlink_metadata().is_ok())
        };
        let changed = below.filter(|(path, change)| *path != host && is_needed(path, change));
        let mut names: Vec<OsString> =
            changed.filter_map(|(path, _)| Some(path.strip_prefix(host).ok()?.iter().next()?.to_owned())).collect();
        if names.is_empty() {
            return base.filter(|base| base.symlink_metadata().is_ok()).map_or(Ok(()), |base| symlink(base, own));
        }

        fs::create_dir(own)?;
        let opened_base = base.and_then(open_directory);
        let base = base.filter(|_| opened_base.is_some());
        let fixed = names.clone();
        names.extend(base.into_iter().flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.file_name()));
        names.sort();
        names.dedup();
        for name in &names {
            let base = base.map(|base| base.join(name));
            self.make_entry(changes, &host.join(name), (base.as_deref(), is_writable), &own.join(name))?;
        }
        if let (Some(opened), Some(base), true) = (open_directory(own), opened_base, is_writable) {
            let is_changed = |path: &PathBuf| path.parent() == Some(host);
            let unseen = changes.keys().filter(|path| is_changed(path)).filter_map(|path| path.file_name());
            let fixed = fixed.into_iter().chain(unseen.map(Into::into)).collect();
            self.0.push(Writable { own: opened, base, path: own.to_owned(), fixed });
        }
        Ok(())
    }

    /// The real directories in which the turn may make and remove entries.
    pub fn writable(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().map(|dir| dir.path.as_path())
    }

    /// Moves the files and directories that the run has made to their bases. No process of the run may be left. Returns the
    /// names of those that could not be moved.
    pub fn write_back(&self) -> Vec<OsString> {
        let by_descriptor =
            |dir: &OwnedFd| PathBuf::from(format!("/proc/{}/fd/{}", std::process::id(), dir.as_raw_fd()));
        let mut lost = Vec::new();
        for Writable { own, base, fixed, .. } in &self.0 {
            for entry in fs::read_dir(by_descriptor(own)).into_iter().flatten().flatten() {
                let name = entry.file_name();
                let is_new =
                    entry.file_type().is_ok_and(|kind| kind.is_file() || kind.is_dir()) && !fixed.contains(&name);
                if is_new && !move_entry(&entry.path(), &by_descriptor(base).join(&name)) {
                    lost.push(name);
                }
            }
        }
        lost
    }
}

/// The two may be on different filesystems. A directory that has entries is never replaced.
fn move_entry(from: &Path, to: &Path) -> bool {
    Command::new("mv").args(["-fT", "--"]).args([from, to]).output().is_ok_and(|output| output.status.success())
}

/// SQLite makes its log and its shared memory beside a database's real path, where the turn cannot make files. So they are
/// made for it. Empty ones mean nothing to SQLite.
pub fn make_database_logs(dir: &Path) {
    for path in fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path()) {
        if path.extension().is_some_and(|extension| extension == "sqlite" || extension == "db") {
            for suffix in ["-wal", "-shm"] {
                let mut name = path.clone().into_os_string();
                name.push(suffix);
                let _ = File::create_new(name).and_then(|log| log.set_permissions(path.metadata()?.permissions()));
            }
        }
    }
}
