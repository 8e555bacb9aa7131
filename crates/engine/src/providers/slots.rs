//! Limits how many providers and checks run at once, over all projects.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

#[derive(Default)]
pub struct JobSlots {
    taken: AtomicUsize,
}

impl JobSlots {
    pub fn are_all_taken(&self, most: NonZeroUsize) -> bool {
        self.taken.load(SeqCst) >= most.get()
    }

    /// Returns whether a slot was free. If so, the caller must [`Self::give_back`] the slot.
    pub fn take(&self, most: NonZeroUsize) -> bool {
        self.taken.fetch_update(SeqCst, SeqCst, |taken| (taken < most.get()).then_some(taken + 1)).is_ok()
    }

    pub fn give_back(&self) {
        self.taken.fetch_sub(1, SeqCst);
    }
}
