//! A small file that tells the next daemon whether a view had writes that no checkpoint has.
//!
//! The file holds this boot's id while the last checkpoint has every write, and something else from the next write on. It is
//! never synced: the page cache outlives a killed daemon, and after a power cut the boot's id is another.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::LazyLock;

const NAME: &str = "checkpointed";

static BOOT_ID: LazyLock<Vec<u8>> =
    LazyLock::new(|| fs::read("/proc/sys/kernel/random/boot_id").unwrap_or_else(|_| b"unknown".into()));

#[derive(Default)]
pub struct UnsavedMark {
    /// `None` if the file could not be made, as on a full disk.
    file: Option<File>,
    /// Whether there has been a write since the latest checkpoint began.
    has_new_writes: bool,
    /// Whether the daemon that last had the view ended with such writes. This lasts until the next turn begins.
    pub were_writes_lost: bool,
}

impl UnsavedMark {
    /// `directory` holds the view's data files.
    pub fn open(directory: &Path) -> Self {
        let path = directory.join(NAME);
        let were_writes_lost = match fs::read(&path) {
            Ok(content) => content != *BOOT_ID,
            Err(error) => error.kind() != ErrorKind::NotFound,
        };
        let file = File::options().write(true).create(true).truncate(false).open(&path).ok();
        let mut mark = Self { file, has_new_writes: false, were_writes_lost };
        mark.checkpoint_ended();
        mark
    }

    pub fn note_write(&mut self) {
        if !self.has_new_writes {
            self.has_new_writes = true;
            self.write(b"!");
        }
    }

    pub fn checkpoint_began(&mut self) {
        self.has_new_writes = false;
    }

    /// Notes that a checkpoint has succeeded.
    pub fn checkpoint_ended(&mut self) {
        if !self.has_new_writes && !self.were_writes_lost {
            self.write(&BOOT_ID);
        }
    }

    fn write(&self, content: &[u8]) {
        if let Some(file) = &self.file {
            // Only the first write needs room. If that fails the file is empty, which counts as lost writes.
            let _ = file.write_all_at(content, 0);
        }
    }
}
