//! Empty stand-ins for settings that the person does not have. Only a name that exists can be made read-only.

use std::fs::{self, File, FileTimes};
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::time::{Duration, SystemTime};

use crate::rename::rename_if_free;

/// The mtime by which a placeholder is recognised, even after a kill. Any write changes it.
fn mark() -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(197_000_000)
}

fn set_mark(file: &File) -> io::Result<()> {
    // Some FUSE filesystems ignore a request that sets only one of the two times.
    file.set_times(FileTimes::new().set_accessed(mark()).set_modified(mark()))
}

fn content(path: &Path) -> &'static [u8] {
    if path.extension().is_some_and(|extension| extension == "json") { b"{}\n" } else { b"" }
}

fn is_marked(path: &Path) -> bool {
    path.symlink_metadata().and_then(|about| about.modified()).is_ok_and(|time| time == mark())
}

/// Runs `change`, and marks the parent of `path` again if it was a placeholder. A directory that holds only
/// placeholders is still one.
fn keeping_parent<T>(path: &Path, change: impl FnOnce() -> T) -> T {
    let parent = path.parent().filter(|parent| is_marked(parent));
    let outcome = change();
    if let Some(parent) = parent {
        let _ = File::open(parent).and_then(|parent| set_mark(&parent));
    }
    outcome
}

/// Makes a placeholder at `path`, unless something is there.
pub fn make(path: &Path, is_dir: bool) -> io::Result<()> {
    let made = keeping_parent(path, || {
        if is_dir {
            fs::create_dir(path).and_then(|()| File::open(path))
        } else {
            File::create_new(path).and_then(|mut file| file.write_all(content(path)).map(|()| file))
        }
    });
    match made {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        made => set_mark(&made?),
    }
}

/// Removes `path` if it is a placeholder. A file is looked at again once it is out of the way, so a save at that moment
/// is put back.
pub fn remove(path: &Path) {
    let is_blank = |file: &Path| is_marked(file) && fs::read(file).is_ok_and(|bytes| bytes == content(path));
    let aside = path.with_added_extension("neuron-store");
    keeping_parent(path, || {
        if !is_marked(path) || fs::remove_dir(path).is_ok() {
            return;
        }
        if is_blank(path) && rename_if_free(path, &aside).is_ok() {
            let _ = if is_blank(&aside) { fs::remove_file(&aside) } else { rename_if_free(&aside, path) };
        }
    })
}
