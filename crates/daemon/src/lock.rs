//! Projects' locks. Two projects of which one lies in the other share files, so they exclude each other.

use std::path::{Path, PathBuf};

use parking_lot::{Condvar, Mutex};

#[derive(Default)]
pub struct PathLocks {
    held: Mutex<Vec<PathBuf>>,
    released: Condvar,
}

pub struct PathLock<'a> {
    locks: &'a PathLocks,
    path: PathBuf,
}

pub fn overlap(a: &Path, b: &Path) -> bool {
    a.starts_with(b) || b.starts_with(a)
}

impl PathLocks {
    pub fn lock(&self, path: &Path) -> PathLock<'_> {
        let mut held = self.held.lock();
        self.released.wait_while(&mut held, |held| held.iter().any(|other| overlap(path, other)));
        held.push(path.to_owned());
        PathLock { locks: self, path: path.to_owned() }
    }
}

impl Drop for PathLock<'_> {
    fn drop(&mut self) {
        self.locks.held.lock().retain(|other| *other != self.path);
        self.locks.released.notify_all();
    }
}
