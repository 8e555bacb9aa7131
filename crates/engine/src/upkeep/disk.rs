//! Measures directories.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// The room that a directory takes on the disk. What vanishes meanwhile takes none.
pub fn disk_usage(dir: &Path) -> u64 {
    let entries = std::fs::read_dir(dir).into_iter().flatten().flatten();
    let size = |entry: std::fs::DirEntry| match entry.metadata() {
        Ok(about) if about.is_dir() => disk_usage(&entry.path()),
        // A data file that is kept for a rejection has two names in its workspace.
        Ok(about) => about.blocks() * 512 / about.nlink().max(1),
        Err(_) => 0,
    };
    entries.map(size).sum()
}
