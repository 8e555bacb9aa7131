//! Gives memory back to the system.
#![allow(unsafe_code)]

/// Each thread that serves a mount has a buffer of 16 MiB, and touches little of it. Left to itself, glibc takes the first
/// one that is freed as a reason to cut later ones from its heaps, where they are zeroed and stay resident.
///
/// Glibc would also make eight heaps for each core. Every request has a thread of its own, so in time each heap would grow to
/// what the largest request takes.
pub fn tune_allocator() {
    #[cfg(target_env = "gnu")]
    // SAFETY: these calls only set numbers, under the allocator's own lock.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 8 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 8 << 20);
        libc::mallopt(
            libc::M_ARENA_MAX,
            std::thread::available_parallelism().map_or(4, |cores| 2 * cores.get() as i32),
        );
    }
}

/// Returns the memory that has been freed to the system.
pub fn trim() {
    #[cfg(target_env = "gnu")]
    // SAFETY: `malloc_trim` has no precondition, and takes the allocator's own locks.
    unsafe {
        libc::malloc_trim(0);
    }
}
