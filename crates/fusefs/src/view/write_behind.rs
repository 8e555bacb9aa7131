//! Tracks the one write of a view that has been answered and may not be in its data file yet.
//!
//! Invariant: nothing uses that data file, and no checkpoint ends, until the write is there. If the write fails, its bytes
//! stay in memory, and each such use tries it again or fails too.

use std::fs::File;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use parking_lot::{Mutex, MutexGuard};

pub struct FailedWrite {
    pub data: u64,
    pub file: Arc<File>,
    pub offset: u64,
    pub bytes: Vec<u8>,
}

#[derive(Default)]
pub struct WriteBehind {
    /// The data file of the latest such write.
    latest: AtomicU64,
    /// Locked while a write is under way. The holder takes no other lock of the view.
    failed: Mutex<Option<FailedWrite>>,
}

impl WriteBehind {
    /// Begins a write to the data file `data`, which lasts until the guard is dropped. A write that fails must be put in
    /// the guard. `None` if an earlier write is not finished.
    pub fn begin(&self, data: u64) -> Option<MutexGuard<'_, Option<FailedWrite>>> {
        let guard = self.failed.try_lock().filter(|failed| failed.is_none())?;
        self.latest.store(data, SeqCst);
        Some(guard)
    }

    pub fn may_concern(&self, data: u64) -> bool {
        self.latest.load(SeqCst) == data
    }

    /// Waits for a write that is under way, and gives one that has failed to `retry`.
    pub fn finish(&self, retry: impl FnOnce(&FailedWrite) -> io::Result<()>) -> io::Result<()> {
        let mut failed = self.failed.lock();
        failed.as_ref().map_or(Ok(()), retry)?;
        *failed = None;
        Ok(())
    }

    /// Drops a failed write to a data file that is no longer used.
    pub fn give_up(&self, is_unused: impl FnOnce(u64) -> bool) {
        self.failed.lock().take_if(|failed| is_unused(failed.data));
    }
}
