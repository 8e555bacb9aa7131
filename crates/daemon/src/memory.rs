//! Gives memory back while nobody needs the daemon.
#![allow(unsafe_code)]

use neuron_worktree::Scanner;

use crate::service::Service;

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
