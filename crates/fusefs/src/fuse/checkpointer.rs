//! Checkpoints a mounted view at intervals, and when it is woken.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::{self, Thread};
use std::time::Duration;

use crate::view::checkpoint::Durability;
use crate::view::state::View;

const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(2);

/// Owns the thread that checkpoints a view. The thread ends when this is dropped.
pub struct Checkpointer {
    wanted: Arc<AtomicBool>,
    thread: Thread,
}

impl Checkpointer {
    pub fn new(view: Arc<View>) -> io::Result<Self> {
        let wanted = Arc::new(AtomicBool::new(true));
        let (still_wanted, checkpointed) = (wanted.clone(), view.clone());
        let handle = thread::Builder::new().name("checkpoint".into()).spawn(move || {
            thread::park_timeout(CHECKPOINT_INTERVAL);
            while still_wanted.load(SeqCst) {
                if let Err(fault) = checkpointed.write_checkpoint(Durability::Synced) {
                    tracing::warn!("{fault}");
                }
                thread::park_timeout(CHECKPOINT_INTERVAL);
            }
        })?;
        Ok(Self { wanted, thread: view.checkpointer.get_or_init(|| handle.thread().clone()).clone() })
    }
}

impl Drop for Checkpointer {
    fn drop(&mut self) {
        self.wanted.store(false, SeqCst);
        self.thread.unpark();
    }
}
