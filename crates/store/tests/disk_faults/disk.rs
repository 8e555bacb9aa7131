//! A disk that fails a chosen call, and that knows at every step what a power cut could leave of the store.
//!
//! The tests of views' checkpoints use it too.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use neuron_store_db::{Disk, DiskSeam, DiskStep, Store};
use parking_lot::Mutex;
use tempfile::TempDir;

/// The store's files, by their paths in its directory.
type Files = BTreeMap<PathBuf, Vec<u8>>;

/// What the store's callers have been told is durable: a name for each piece of content.
pub type Promises = BTreeMap<String, Vec<u8>>;

/// One state that a power cut can leave.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct PowerCut {
    files: Files,
    pub promises: Promises,
}

#[derive(Default)]
struct State {
    steps: usize,
    /// Each file's content at its last sync.
    synced: Files,
    /// The files whose directory has been synced since they were made.
    named: BTreeSet<PathBuf>,
    /// The files whose sync has failed. Linux drops their unwritten pages, so no later sync brings those back.
    failed: BTreeSet<PathBuf>,
    promises: Promises,
    cuts: BTreeSet<PowerCut>,
}

#[derive(Clone, Copy)]
pub enum Trial {
    /// Nothing fails, and the power is cut after each step.
    CutAfterEachStep,
    /// The step with this number fails, and the power is cut at the end.
    FailStep(usize),
}

pub struct FaultyDisk {
    dir: TempDir,
    trial: Trial,
    state: Mutex<State>,
}

/// In memory, where a real sync costs nothing.
pub fn temporary_dir() -> TempDir {
    TempDir::new_in("/dev/shm").unwrap()
}

fn read_files(home: &Path) -> Files {
    let (mut files, mut waiting) = (Files::new(), vec![home.to_owned()]);
    while let Some(dir) = waiting.pop() {
        for path in fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                waiting.push(path);
            } else if let Ok(content) = fs::read(&path) {
                files.insert(path.strip_prefix(home).unwrap().to_owned(), content);
            }
        }
    }
    files
}

fn is_index(path: &Path) -> bool {
    path.starts_with("index")
}

fn is_content(path: &Path) -> bool {
    path.starts_with("packs") || path.starts_with("views")
}

impl FaultyDisk {
    /// A new store on such a disk.
    pub fn with_store(trial: Trial) -> (Arc<Self>, Store) {
        let disk = Arc::new(Self { dir: temporary_dir(), trial, state: Mutex::default() });
        let store = Store::open_on(disk.dir.path(), Disk::with_seam(disk.clone())).unwrap();
        disk.state.lock().synced = read_files(disk.dir.path());
        (disk, store)
    }

    pub fn promise(&self, name: &str, content: &[u8]) {
        self.state.lock().promises.insert(name.into(), content.to_vec());
        self.after_change();
    }

    pub fn withdraw_promise(&self, name: &str) {
        self.state.lock().promises.remove(name);
    }

    /// How many steps there have been, and every power cut of the trial.
    pub fn finish(&self) -> (usize, BTreeSet<PowerCut>) {
        self.cut_power();
        let mut state = self.state.lock();
        (state.steps, std::mem::take(&mut state.cuts))
    }

    fn after_change(&self) {
        if matches!(self.trial, Trial::CutAfterEachStep) {
            self.cut_power();
        }
    }

    /// Adds the worst states: the index keeps all its writes and the other files lose their unsynced ones, and the
    /// other way round. A file that was removed stays removed.
    fn cut_power(&self) {
        let (now, mut state) = (read_files(self.dir.path()), self.state.lock());
        let mut content_lost = now.clone();
        content_lost.retain(|path, _| !is_content(path) || state.named.contains(path));
        for (path, content) in content_lost.iter_mut().filter(|(path, _)| is_content(path)) {
            *content = state.synced.get(path).cloned().unwrap_or_default();
        }
        let mut index_lost = now;
        index_lost.retain(|path, _| !is_index(path));
        index_lost.extend(state.synced.clone().into_iter().filter(|(path, _)| is_index(path)));
        for files in [content_lost, index_lost] {
            let promises = state.promises.clone();
            state.cuts.insert(PowerCut { files, promises });
        }
    }

    fn note_success(&self, step: &DiskStep) {
        let (home, state) = (self.dir.path(), &mut *self.state.lock());
        for (path, content) in read_files(home) {
            let (has_name, has_content) = match step {
                DiskStep::SyncFile(file) => (false, home.join(&path) == *file),
                DiskStep::SyncDirectory(dir) => (home.join(&path).parent() == Some(dir), false),
                DiskStep::SyncFilesystem => (true, true),
                DiskStep::WriteIndex { sync } => (false, *sync && is_index(&path)),
                DiskStep::Create(_) | DiskStep::Write(_) | DiskStep::Remove(_) => (false, false),
            };
            if has_name {
                state.named.insert(path.clone());
            }
            if has_content && !state.failed.contains(&path) {
                state.synced.insert(path, content);
            }
        }
    }
}

impl DiskSeam for FaultyDisk {
    fn around(&self, step: &DiskStep, effect: &mut dyn FnMut() -> io::Result<()>) -> io::Result<()> {
        let mut state = self.state.lock();
        state.steps += 1;
        if matches!(self.trial, Trial::FailStep(number) if number + 1 == state.steps) {
            if let DiskStep::SyncFile(file) = step {
                state.failed.insert(file.strip_prefix(self.dir.path()).unwrap().to_owned());
            }
            return Err(io::Error::other("injected failure"));
        }
        drop(state);
        effect()?;
        self.note_success(step);
        self.after_change();
        Ok(())
    }
}

impl PowerCut {
    /// Opens the store as it is after this power cut.
    pub fn reopen(&self) -> (Store, TempDir) {
        let dir = temporary_dir();
        for (path, content) in &self.files {
            let path = dir.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, content)).unwrap();
        }
        (Store::open(dir.path()).unwrap(), dir)
    }
}

/// Runs `work` with the power cut after each step, then with each step failing in turn. `check` gets every power cut.
pub fn every_trial(work: impl Fn(&FaultyDisk, Store), check: impl Fn(&PowerCut, &str)) {
    let run = |trial, story: &str| {
        let (disk, store) = FaultyDisk::with_store(trial);
        work(&disk, store);
        let (steps, cuts) = disk.finish();
        cuts.iter().for_each(|cut| check(cut, story));
        steps
    };
    let steps = run(Trial::CutAfterEachStep, "no failure");
    assert!(steps > 15, "only {steps} steps went through the seam");
    for number in 0..steps {
        run(Trial::FailStep(number), &format!("step {number} failed"));
    }
}
