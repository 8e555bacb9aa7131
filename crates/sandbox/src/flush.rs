//! Brings what was written through memory mappings into a view, before the view is captured.
//!
//! A `write` reaches the view before it returns. A store into a shared mapping only marks a page in the kernel's cache,
//! and `syncfs` does not wait for FUSE to write such pages back. So there are two steps:
//!
//! - Each file that is still mapped is synced, because `fsync` does wait.
//! - When a mapping ends, the kernel sends its pages by itself, but older kernels do not wait for the replies. The view
//!   is asked until no such write is under way.
//!
//! The daemon serves these requests, so it must never make them itself.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rustix::fs::{Mode, OFlags, major, minor};

/// The program must call [`flush_mappings`] for the view in its second argument when this is its first.
pub const FLUSH_ARGUMENT: &str = "--flush-view";

/// A view answers this extended attribute, and names that start with this prefix, at the top of its mount.
const PROGRESS_ATTRIBUTE: &str = "system.neuron-store.writeback";
const NODE_PREFIX: &str = "node-";

/// How long a flush waits at most. Only a process that keeps writing and syncing a mapping makes the wait this long.
const TIMEOUT: Duration = Duration::from_secs(20);

/// Returns once the view has the pages of every mapping that has ended.
pub fn flush(view: &Path) {
    // A view that cannot be opened has lost its daemon, which the caller learns when it asks for the capture. The mappings of
    // a copy share their pages with every reader.
    if let Some(directory) = File::open(view).ok().filter(is_fuse) {
        let _ = rustix::fs::syncfs(directory);
    }
    let (start, mut previous) = (Instant::now(), None);
    // Each question queues behind the writes that the kernel has let through, and each reply to a write lets one more
    // through. So no write is left when two answers in a row show the same number begun, and all of them answered.
    while let Some([begun, answered]) = writeback_progress(view) {
        if previous == Some([begun, begun]) || start.elapsed() > TIMEOUT {
            return;
        }
        previous = Some([begun, answered]);
    }
}

/// Whether an open directory is a view, and not a copy.
fn is_fuse(directory: &File) -> bool {
    rustix::fs::fgetxattr(directory, PROGRESS_ATTRIBUTE, &mut [0_u8; 16]).is_ok()
}

/// As [`flush_mappings`], for the stopped processes of a turn that sees the workspace at `shown`. The workspace may be a copy.
/// A store into a mapped page changes a real file's times only if the page was clean, so each mapped file is written back.
pub(crate) fn flush_turn(view: &Path, shown: &Path, processes: &Path) -> io::Result<()> {
    if File::open(view).is_ok_and(|directory| is_fuse(&directory)) {
        return flush_mappings(view, processes);
    }
    for name in shared_mappings(processes, |_| true)?.values() {
        let flags = OFlags::NONBLOCK | OFlags::NOFOLLOW | OFlags::NOCTTY | OFlags::CLOEXEC;
        // A file that has lost its name will not be captured.
        if let Ok(path) = Path::new(name).strip_prefix(shown)
            && let Ok(file) = rustix::fs::open(view.join(path), flags, Mode::empty())
        {
            rustix::fs::fdatasync(file)?;
        }
    }
    Ok(())
}

/// How many writes of cached pages the view has begun, and how many it has answered.
fn writeback_progress(view: &Path) -> Option<[u64; 2]> {
    let mut value = [0; 16];
    rustix::fs::getxattr(view, PROGRESS_ATTRIBUTE, &mut value).ok()?;
    Some([u64::from_le_bytes(*value.first_chunk()?), u64::from_le_bytes(*value.last_chunk()?)])
}

/// As [`flush`], and also for the live mappings of the processes in the procfs at `processes`. `view` is the view's
/// path outside any turn.
pub fn flush_mappings(view: &Path, processes: &Path) -> io::Result<()> {
    let mount = view.parent().unwrap_or(view);
    // A view that cannot be reached has lost its daemon, as above.
    let Ok(about) = mount.metadata() else { return Ok(()) };
    let device = format!("{:02x}:{:02x}", major(about.dev()), minor(about.dev()));
    for (node, name) in shared_mappings(processes, |on_device| on_device == device)? {
        // The name that a file was mapped by may be gone, or belong to another mount namespace.
        sync_file(&mount.join(format!("{NODE_PREFIX}{node}"))).map_err(|error| {
            io::Error::new(error.kind(), format!("cannot write back the mapped file {name}: {error}"))
        })?;
    }
    flush(view);
    Ok(())
}

/// Runs [`flush_mappings`] for all processes in a new process of this program. The daemon may call this.
pub fn flush_in_new_process(view: &Path) -> io::Result<()> {
    let output = Command::new("/proc/self/exe").arg(FLUSH_ARGUMENT).arg(view).stdin(Stdio::null()).output()?;
    match String::from_utf8_lossy(output.stderr.trim_ascii()) {
        _ if output.status.success() => Ok(()),
        message if message.is_empty() => Err(io::Error::other(format!("the flush ended with {}", output.status))),
        message => Err(io::Error::other(message)),
    }
}

fn sync_file(path: &Path) -> io::Result<()> {
    match File::open(path).or_else(|_| File::options().write(true).open(path)) {
        Ok(file) => file.sync_data(),
        // The file has no name left, so it will not be captured.
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Err(error) => Err(error),
    }
}

/// The inode number and name of each file that has a shared mapping, and whose device is wanted. A read-only mapping counts, because
/// it may have been writable earlier.
fn shared_mappings(processes: &Path, is_wanted: impl Fn(&str) -> bool) -> io::Result<BTreeMap<u64, String>> {
    let mut files = BTreeMap::new();
    for process in fs::read_dir(processes)? {
        let process = process?;
        if !process.file_name().as_encoded_bytes().iter().all(u8::is_ascii_digit) {
            continue;
        }
        for line in String::from_utf8_lossy(&memory_map(&process.path())).lines() {
            if let [_, access, _, on_device, inode, name] = line.splitn(6, ' ').collect::<Vec<_>>()[..]
                && access.ends_with('s')
                && is_wanted(on_device)
                && let Ok(inode) = inode.parse()
            {
                files.insert(inode, name.trim_start().to_owned());
            }
        }
    }
    Ok(files)
}

/// The text of a process's memory map. It is empty if the process has ended or is another user's.
fn memory_map(process: &Path) -> Vec<u8> {
    // The first thread has no map once it has ended, while the others may live on.
    let threads = fs::read_dir(process.join("task")).into_iter().flatten().flatten();
    let mut maps = threads.filter_map(|thread| fs::read(thread.path().join("maps")).ok());
    maps.find(|map| !map.is_empty()).unwrap_or_default()
}
