//! Mounts a view, and keeps it checkpointed while it is mounted.
//!
//! The serving process must never make a system call on its own mount: killed in one, it could not die. Detaching a
//! mount by its path sends no request.

use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use fuser::{Config, INodeNo, InitFlags, MountOption, Notifier, Session};
use rustix::mount::{UnmountFlags, unmount};

use crate::adapter::Adapter;
use crate::{Invalidation, View};

const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(2);

pub struct Mount {
    path: PathBuf,
    notifier: Notifier,
    /// Dropping it ends the checkpointing thread.
    _mounted: Sender<()>,
}

impl Mount {
    /// Makes the directory `path` and mounts `view` on it. A view can be mounted only once.
    pub fn new(view: Arc<View>, path: PathBuf) -> io::Result<Self> {
        fs::create_dir_all(&path)?;
        let mut config = Config::default();
        config.mount_options = vec![
            MountOption::FSName("neuron-store".into()),
            MountOption::DefaultPermissions,
            MountOption::NoAtime,
            MountOption::NoDev,
            MountOption::NoSuid,
        ];
        config.n_threads = Some(thread::available_parallelism().map_or(2, |cores| cores.get().clamp(2, 8)));
        let adapter =
            Adapter { view: view.clone(), uid: rustix::process::geteuid().as_raw(), supported: InitFlags::empty() };
        let session = Session::new(adapter, &path, &config).inspect_err(|_| drop(fs::remove_dir(&path)))?;
        let notifier = session.notifier();
        // Never joined: a process that still has a file open keeps a detached mount alive as long as it likes.
        thread::Builder::new().name("fuse".into()).spawn(move || session.run())?;
        let (mounted, unmounted) = mpsc::channel();
        thread::Builder::new().name("checkpoint".into()).spawn(move || {
            while unmounted.recv_timeout(CHECKPOINT_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                if let Err(fault) = view.checkpoint(true) {
                    tracing::warn!("{fault}");
                }
            }
        })?;
        Ok(Self { path, notifier, _mounted: mounted })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether the path still leads to the view; somebody may have unmounted it.
    pub fn is_alive(&self) -> bool {
        mount_points().contains(&self.path)
    }

    pub fn invalidate(&self, invalidations: &[Invalidation]) -> io::Result<()> {
        for invalidation in invalidations {
            let sent = match invalidation {
                Invalidation::Name(dir, name) => self.notifier.inval_entry(INodeNo(dir.0), name.as_os_str()),
                // A negative offset spares the cached pages.
                Invalidation::Node { id, is_dir } => {
                    self.notifier.inval_inode(INodeNo(id.0), if *is_dir { 0 } else { -1 }, 0)
                }
            };
            // What the kernel does not know, it need not forget.
            sent.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })?;
        }
        Ok(())
    }
}

impl Drop for Mount {
    fn drop(&mut self) {
        detach(&self.path);
    }
}

fn detach(path: &Path) {
    if unmount(path, UnmountFlags::DETACH | UnmountFlags::NOFOLLOW) == Err(rustix::io::Errno::PERM) {
        let _ = Command::new("fusermount3").args(["-u", "-z", "-q", "--"]).arg(path).stderr(Stdio::null()).status();
    }
    let _ = fs::remove_dir(path);
}

/// Detaches what a killed daemon left mounted in `directory`.
pub fn clear_dead_mounts(directory: &Path) {
    fs::read_dir(directory).into_iter().flatten().flatten().for_each(|entry| detach(&entry.path()));
}

fn mount_points() -> Vec<PathBuf> {
    let table = fs::read("/proc/self/mounts").unwrap_or_default();
    let points = table.split(|&b| b == b'\n').filter_map(|line| line.split(|&b| b == b' ').nth(1));
    points.map(|point| std::ffi::OsStr::from_bytes(&unescape(point)).into()).collect()
}

/// The mount table writes spaces and the like as a backslash and three octal digits.
fn unescape(field: &[u8]) -> Vec<u8> {
    let mut parts = field.split(|&b| b == b'\\');
    let mut bytes = parts.next().unwrap_or_default().to_vec();
    for (digits, rest) in parts.filter_map(<[u8]>::split_first_chunk::<3>) {
        bytes.push(digits.iter().fold(0, |byte, digit| byte << 3 | digit & 7));
        bytes.extend(rest);
    }
    bytes
}

/// Mounts an empty filesystem on the new directory `path`, and takes both away again.
pub fn try_mount(path: &Path) -> io::Result<()> {
    struct Empty;
    impl fuser::Filesystem for Empty {}
    fs::create_dir(path)?;
    let session = Session::new(Empty, path, &Config::default());
    detach(path);
    session.map(drop)
}
