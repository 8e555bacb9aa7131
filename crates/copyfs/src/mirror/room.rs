//! Refuses a copy that would fill the disk, on which the person may be saving files too.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use neuron_model::{At, Leaf, RelPath, Result};
use rustix::fs::{Mode, OFlags, ioctl_ficlone, open, statvfs};

use crate::disk::tree::Tree;
use crate::mirror::model::{Mirror, Placed, Source};

/// A copy of fewer bytes than this is always tried, and a larger one must leave this much free.
const SPARE: u64 = 32 << 20;

/// The sizes of the files in `wanted` that `start` does not have yet.
fn new_bytes(wanted: &Tree<Source>, start: Option<&Tree<Placed>>) -> u64 {
    let own = match wanted.value {
        _ if start.is_some_and(|start| start.value.source == wanted.value) => 0,
        Source::Stored { leaf: Leaf::File { size, .. }, .. } => size,
        Source::Borrowed(stamp) => stamp.size,
        _ => 0,
    };
    let below =
        wanted.below.iter().map(|(name, entry)| new_bytes(entry, start.and_then(|start| start.below.get(name))));
    below.fold(own, u64::saturating_add)
}

/// Whether a copy of `file` in `dir` would share its blocks.
fn can_clone(file: &Path, dir: &Path) -> bool {
    let trial = open(dir, OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC, Mode::RUSR);
    trial.ok().zip(File::open(file).ok()).is_some_and(|(trial, file)| ioctl_ficlone(trial, file).is_ok())
}

impl Mirror {
    /// `dir` is any directory on the mirror's filesystem.
    pub fn check_room(&self, dir: &Path, wanted: &Tree<Source>) -> Result<()> {
        let mut needed = new_bytes(wanted, self.start.as_ref());
        if needed < SPARE {
            return Ok(());
        }
        let disk = statvfs(dir).at("inspect", dir)?;
        let free = disk.f_bavail.saturating_mul(disk.f_frsize).saturating_sub(SPARE);
        if needed <= free || disk.f_blocks == 0 {
            return Ok(());
        }
        // Holes and shared blocks take no room.
        let mut clones = None;
        wanted.for_each(&RelPath::root(), &mut |path, tree| {
            let (size, file) = (new_bytes(tree, self.start_at(path)), self.host_path(path));
            if let Some(found) = fs::symlink_metadata(&file).ok().filter(|found| found.is_file() && size > 0) {
                let is_borrowed = matches!(tree.value, Source::Borrowed(_));
                let is_cloned = is_borrowed && *clones.get_or_insert_with(|| can_clone(&file, dir));
                needed =
                    needed.saturating_sub(if is_cloned { size } else { size.saturating_sub(found.blocks() * 512) });
            }
        });
        if needed <= free {
            return Ok(());
        }
        let largest = wanted.below.iter().max_by_key(|(_, entry)| new_bytes(entry, None)).map(|(name, _)| name);
        let why = format!(
            "the copy needs {} MiB, and the store's disk has {} MiB to spare. Its largest part is {}. Free some space, or \
             name that part in the policy's `hide`",
            needed >> 20,
            free >> 20,
            largest.cloned().unwrap_or_default()
        );
        Err(io::Error::new(io::ErrorKind::StorageFull, why)).at("copy", self.host.as_path())
    }
}
