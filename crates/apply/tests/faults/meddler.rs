//! The seam's other side: counts the points before and after each step, and makes things happen at them.

use std::fs;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use neuron_apply::{Seam, Step};
use neuron_model::RelPath;
use parking_lot::Mutex;
use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;

use crate::person::Save;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mishap {
    Crash,
    /// That one step fails.
    IoError,
    /// From then on, nothing that needs space succeeds.
    DiskFull,
}

/// The conditions under which a whole series of runs happens.
#[derive(Clone, Copy, Debug, Default)]
pub struct Setting {
    /// As on NFS: neither `RENAME_EXCHANGE` nor `RENAME_NOREPLACE`.
    pub plain_renames: bool,
    /// As on exfat-fuse, which has no hard links either.
    pub no_links: bool,
    /// The operation fails after its last write, so the later points lie in its rollback.
    pub rolls_back: bool,
}

pub const SETTINGS: [Setting; 6] = [
    Setting { plain_renames: false, no_links: false, rolls_back: false },
    Setting { plain_renames: false, no_links: false, rolls_back: true },
    Setting { plain_renames: true, no_links: false, rolls_back: false },
    Setting { plain_renames: true, no_links: false, rolls_back: true },
    Setting { plain_renames: true, no_links: true, rolls_back: false },
    Setting { plain_renames: true, no_links: true, rolls_back: true },
];

type Undo = Box<dyn FnOnce() -> io::Result<()> + Send>;

#[derive(Default)]
pub struct Script {
    pub setting: Setting,
    pub mishap: Option<(usize, Mishap)>,
    pub saves: Vec<Save>,
    /// The points passed so far.
    pub points: usize,
    pub journalled: usize,
    /// As for another user's files.
    pub no_leases: bool,
    /// The point just before the first path is moved.
    pub first_move: Option<usize>,
    /// Takes back each change to a directory that no sync has covered yet, oldest first.
    pub unsynced: Vec<Undo>,
    pub unsynced_files: Vec<PathBuf>,
}

pub struct Meddler {
    root: PathBuf,
    pub script: Mutex<Script>,
}

impl Meddler {
    pub fn new(root: &Path, script: Script) -> Self {
        Self { root: root.to_owned(), script: Mutex::new(script) }
    }

    /// Loses the last `lost` unsynced changes to directories, and the tail of every unsynced file.
    pub fn cut_power(&self, lost: usize) {
        let mut script = self.script.lock();
        let kept = script.unsynced.len() - lost;
        script.unsynced.drain(kept..).rev().for_each(|undo| undo().unwrap());
        for path in
            script.unsynced_files.drain(..).filter(|path| path.symlink_metadata().is_ok_and(|about| about.is_file()))
        {
            fs::remove_file(&path).and_then(|()| fs::write(path, "n")).unwrap();
        }
    }

    /// Lets every save that has not ended do so.
    pub fn finish_saves(&self) {
        self.script.lock().saves.iter_mut().for_each(|save| save.advance(usize::MAX, true));
    }

    fn undo_of(&self, step: Step<'_>, point: usize) -> Option<Undo> {
        let path = |path: &RelPath| self.root.join(path.as_path());
        let mode = |path: &Path| path.metadata().map_or(0, |about| about.permissions().mode());
        let chmod = |path, mode| fs::set_permissions(path, fs::Permissions::from_mode(mode));
        Some(match step {
            Step::Exchange(a, b) => {
                let (a, b) = (path(a), path(b));
                Box::new(move || Ok(renameat_with(CWD, a, CWD, b, RenameFlags::EXCHANGE)?))
            }
            Step::Rename(from, to) | Step::PlainRename(from, to) => {
                let (from, to) = (path(from), path(to));
                Box::new(move || fs::rename(to, from))
            }
            Step::Link(_, made) | Step::MakeDir(made) | Step::Create(made) => {
                let made = path(made);
                Box::new(move || fs::remove_dir_all(&made).or_else(|_| fs::remove_file(made)))
            }
            Step::Mark(marker) if !path(marker).exists() => {
                let marker = path(marker);
                Box::new(move || fs::remove_file(marker))
            }
            Step::Unlink(gone) => {
                let (gone, kept) = (path(gone), self.root.with_file_name(format!("unlinked-{point}")));
                let _ = fs::hard_link(&gone, &kept);
                Box::new(move || fs::hard_link(kept, gone))
            }
            Step::RemoveDir(dir) | Step::Chmod(dir) => {
                let (dir, mode) = (path(dir), mode(&path(dir)));
                Box::new(
                    move || if mode == 0 { Ok(()) } else { fs::create_dir_all(&dir).and_then(|()| chmod(dir, mode)) },
                )
            }
            _ => return None,
        })
    }
}

impl Script {
    fn pass_point(&mut self, step: Step<'_>) -> io::Result<()> {
        let point = self.points;
        self.points += 1;
        self.saves.iter_mut().for_each(|save| save.advance(point, matches!(step, Step::Wait(_))));
        let needs_space =
            matches!(step, Step::Stage(_) | Step::Fill(_) | Step::MakeDir(_) | Step::Journal | Step::SyncFiles);
        match self.mishap {
            Some((at, Mishap::Crash)) if at == point => std::panic::resume_unwind(Box::new("crash")),
            Some((at, Mishap::IoError)) if at == point => Err(Errno::IO.into()),
            Some((at, Mishap::DiskFull)) if at <= point && needs_space => Err(Errno::NOSPC.into()),
            _ => Ok(()),
        }
    }
}

impl Seam for Meddler {
    fn around(&self, step: Step<'_>, effect: &mut dyn FnMut() -> io::Result<()>) -> io::Result<()> {
        let mut script = self.script.lock();
        match step {
            Step::Exchange(..) | Step::Rename(..) if script.setting.plain_renames => return Err(Errno::INVAL.into()),
            Step::Link(..) if script.setting.no_links => return Err(Errno::PERM.into()),
            Step::Lease(_) if script.no_leases => return Err(Errno::ACCESS.into()),
            Step::Journal => script.journalled += 1,
            // After the intent and the word that writing begins, and before the outcome.
            Step::SyncDirs if script.journalled == 2 && std::mem::take(&mut script.setting.rolls_back) => {
                return Err(Errno::IO.into());
            }
            Step::Exchange(..) | Step::PlainRename(..) => script.first_move = script.first_move.or(Some(script.points)),
            _ => {}
        }
        script.pass_point(step)?;
        let undo = self.undo_of(step, script.points);
        // Time is counted in points here.
        let outcome = if matches!(step, Step::Wait(_)) { Ok(()) } else { effect() };
        match step {
            _ if outcome.is_err() => {}
            Step::Stage(path) => script.unsynced_files.push(self.root.join(path.as_path())),
            Step::SyncFiles => script.unsynced_files.clear(),
            Step::SyncDirs => script.unsynced.clear(),
            _ => script.unsynced.extend(undo),
        }
        script.pass_point(step).and(outcome)
    }
}
