//! Mounts views and history, and takes mounts away again.
//!
//! The serving process must never make a system call on its own mount: killed in one, it could not die. Detaching a
//! mount by its path sends no request.

use std::fs;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::thread;

use fuser::{Config, Filesystem, INodeNo, InitFlags, MountOption, Notifier, Session};
use neuron_model::Bytes;
use rustix::mount::{UnmountFlags, unmount};

use crate::adapter::Adapter;
use crate::checkpointer::Checkpointer;
use crate::mount_table::mount_table;
use crate::pace::Pace;
use crate::{History, Invalidation, View, history, outside_name};

/// A mount that is detached when this is dropped.
struct Attached {
    path: PathBuf,
    notifier: Notifier,
    device: OwnedFd,
}

/// How a store's mounts are named in the mount table, so that a later daemon knows them.
fn source(store: &Path) -> String {
    format!("neuron-store-{}", outside_name(store))
}

impl Attached {
    fn new(filesystem: impl Filesystem, store: &Path, path: PathBuf, access: MountOption) -> io::Result<Self> {
        let mut config = Config::default();
        let (name, checked) = (MountOption::FSName(source(store)), MountOption::DefaultPermissions);
        // Ubuntu's AppArmor profile for `fusermount3` may refuse any further flag. FUSE needs no `noatime`, since the
        // kernel never updates access times there.
        config.mount_options = vec![name, access, checked, MountOption::NoDev, MountOption::NoSuid];
        config.n_threads = Some(thread::available_parallelism().map_or(2, |cores| cores.get().clamp(2, 8)));
        let session = Session::new(filesystem, &path, &config)?;
        let (notifier, device) = (session.notifier(), session.as_fd().try_clone_to_owned()?);
        // Never joined: a process that still has a file open keeps a detached mount alive as long as it likes.
        thread::Builder::new().name("fuse".into()).spawn(move || session.run())?;
        Ok(Self { path, notifier, device })
    }

    /// Somebody may have unmounted it.
    fn is_alive(&self) -> bool {
        mount_points().contains(&self.path)
    }
}

impl Drop for Attached {
    fn drop(&mut self) {
        // Or what goes is a mount of somebody else's that has taken the path.
        if self.is_alive() {
            detach(&self.path);
        }
    }
}

/// What the kernel does not know, it need not forget.
fn unless_unknown(sent: io::Result<()>) -> io::Result<()> {
    sent.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

/// A mounted view, which is checkpointed for as long as it is mounted.
pub struct Mount {
    attached: Attached,
    _checkpointer: Checkpointer,
    _directory: Directory,
}

/// A mount point of our own making.
struct Directory(PathBuf);

impl Directory {
    fn new(path: &Path) -> io::Result<Self> {
        fs::create_dir_all(path).map(|()| Self(path.to_owned()))
    }
}

impl Drop for Directory {
    fn drop(&mut self) {
        let _ = fs::remove_dir(&self.0);
    }
}

impl Mount {
    /// Makes the directory `path` and mounts `view` on it. A view can be mounted only once.
    pub fn new(view: Arc<View>, path: PathBuf) -> io::Result<Self> {
        let _directory = Directory::new(&path)?;
        let (uid, pace) = (rustix::process::geteuid().as_raw(), Arc::new(Pace::default()));
        let adapter = Adapter {
            view: view.clone(),
            uid,
            supported: InitFlags::empty(),
            pace: pace.clone(),
            writeback: Default::default(),
        };
        let attached = Attached::new(adapter, view.store.home(), path, MountOption::RW)?;
        let device = attached.device.try_clone()?;
        pace.device.get_or_init(|| device);
        Ok(Self { attached, _checkpointer: Checkpointer::new(view)?, _directory })
    }

    pub fn path(&self) -> &Path {
        &self.attached.path
    }

    pub fn is_alive(&self) -> bool {
        self.attached.is_alive()
    }

    pub fn invalidate(&self, invalidations: &[Invalidation]) -> io::Result<()> {
        let notifier = &self.attached.notifier;
        invalidations.iter().try_for_each(|invalidation| {
            unless_unknown(match invalidation {
                Invalidation::Name(dir, name) => notifier.inval_entry(INodeNo(dir.0), name.as_os_str()),
                // A negative offset spares the cached pages.
                Invalidation::Node { id, is_dir } => {
                    notifier.inval_inode(INodeNo(id.0), if *is_dir { 0 } else { -1 }, 0)
                }
            })
        })
    }
}

/// A mounted history.
pub struct HistoryMount {
    attached: Attached,
    pub history: Arc<History>,
}

impl HistoryMount {
    /// `path` is an existing directory of the person's.
    pub fn new(history: History, store: &Path, path: PathBuf) -> io::Result<Self> {
        let history = Arc::new(history);
        Ok(Self {
            attached: Attached::new(history::Adapter::new(history.clone()), store, path, MountOption::RO)?,
            history,
        })
    }

    pub fn is_alive(&self) -> bool {
        self.attached.is_alive()
    }

    /// Has the kernel forget the outdated names at most `depth` below the mount's root.
    pub fn refresh(&self, depth: usize) -> io::Result<()> {
        let forget = |(dir, name): (u64, Bytes)| {
            unless_unknown(self.attached.notifier.inval_entry(INodeNo(dir), name.as_os_str()))
        };
        self.history.outdated(depth).into_iter().try_for_each(forget)
    }

    /// Has the kernel drop its copies of purged content.
    pub fn forget_purged(&self) -> io::Result<()> {
        let forget = |id| unless_unknown(self.attached.notifier.inval_inode(INodeNo(id), 0, 0));
        self.history.purged().into_iter().try_for_each(forget)
    }
}

/// Mounts an empty filesystem on the new directory `path`, and takes both away again.
pub fn try_mount(path: &Path) -> io::Result<()> {
    struct Empty;
    impl Filesystem for Empty {}
    let _directory = Directory::new(path)?;
    Attached::new(Empty, path, path.to_owned(), MountOption::RO).map(drop)
}

fn detach(path: &Path) {
    if unmount(path, UnmountFlags::DETACH | UnmountFlags::NOFOLLOW) == Err(rustix::io::Errno::PERM) {
        let _ = Command::new("fusermount3").args(["-u", "-z", "-q", "--"]).arg(path).stderr(Stdio::null()).status();
    }
}

/// Where every view and history mount is, whichever daemon serves it.
pub fn mount_points() -> Vec<PathBuf> {
    let ours = mount_table().into_iter().filter(|(source, _)| source.as_encoded_bytes().starts_with(b"neuron-store-"));
    ours.map(|(_, point)| point).collect()
}

/// Detaches what a killed daemon of `store` left mounted, and removes its mount points in `views`.
pub fn clear_dead_mounts(store: &Path, views: &Path) {
    mount_table().iter().filter(|(name, _)| *name == *source(store)).for_each(|(_, point)| detach(point));
    fs::read_dir(views).into_iter().flatten().flatten().for_each(|entry| drop(Directory(entry.path())));
}
