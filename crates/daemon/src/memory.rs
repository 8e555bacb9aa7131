//! Gives memory back to the system.
#![allow(unsafe_code)]

use neuron_worktree::Scanner;

use crate::service::Service;

/// Each thread that serves a mount has a buffer of 16 MiB, and touches little of it. Left to itself, glibc takes the first
/// one that is freed as a reason to cut later ones from its heaps, where they are zeroed and stay resident.
///
/// It would also make eight heaps for each core. Every request has a thread of its own, so in time each heap would grow to
/// what the largest request takes.
pub fn tune_allocator() {
    #[cfg(target_env = "gnu")]
    // SAFETY: they only set numbers, under the allocator's own lock.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 8 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 8 << 20);
        libc::mallopt(
            libc::M_ARENA_MAX,
            std::thread::available_parallelism().map_or(4, |cores| 2 * cores.get() as i32),
        );
    }
}

impl Service {
    /// Lets go of the views that no turn is using and of the latest scans, and shrinks. The store has both.
    pub fn doze(&self) {
        self.reviews.lock().clear();
        for project in self.all_projects() {
            let Ok((_lock, mut working)) = self.lock_records(&project) else { continue };
            working.views.retain(|thread, kept| project.is_using(thread, kept));
            if working.views.is_empty() {
                working.scanner = Scanner::new(project.id);
            }
        }
        self.shrink();
    }

    /// Views stay mounted: the kernel's caches of them are what makes a thread's next turn fast.
    pub fn shrink(&self) {
        self.store.drop_caches();
        #[cfg(target_env = "gnu")]
        // SAFETY: it has no precondition, and takes the allocator's own locks.
        unsafe {
            libc::malloc_trim(0);
        }
    }
}
