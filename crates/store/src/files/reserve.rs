//! Disk space that is set aside, so that the store can be opened, read and collected on a disk with not one byte free.

use std::fs::File;
use std::path::Path;

use rustix::fs::{FallocateFlags, fallocate, statvfs};

const RESERVE: u64 = 4 << 20;
/// Content stops this far short of filling the disk, so that the journal can go on and a released reserve stays free.
pub const HEADROOM: u64 = RESERVE;

/// Releases the reserve when the disk is nearly full, and takes it when there is plenty of room. Both are best efforts.
pub fn adjust(home: &Path) {
    let Ok(disk) = statvfs(home) else { return };
    let (free, path) = (disk.f_bavail.saturating_mul(disk.f_frsize), home.join("reserve"));
    if free < HEADROOM {
        let _ = std::fs::remove_file(path);
    } else if free > RESERVE + 2 * HEADROOM
        && let Ok(file) = File::create_new(path)
    {
        // Past the end of an empty file, so that backups have nothing to copy.
        let _ = fallocate(file, FallocateFlags::KEEP_SIZE, 0, RESERVE);
    }
}
