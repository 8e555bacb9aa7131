//! Mounts filesystems, and takes mounts away again.
//!
//! The serving process must never make a system call on its own mount: killed in one, it could not die. Detaching a
//! mount by its path sends no request.

use std::fs;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread;

use fuser::{Config, Filesystem, MountOption, Notifier, Session};
use rustix::mount::{UnmountFlags, unmount};

use crate::fuse::mount_table::mount_table;
use crate::view::state::outside_name;

/// A mount that is detached when this is dropped.
pub struct Attached {
    pub path: PathBuf,
    pub notifier: Notifier,
    pub device: OwnedFd,
}

/// How a store's mounts are named in the mount table, so that a later daemon knows them.
fn source(store: &Path) -> String {
    format!("neuron-store-{}", outside_name(store))
}

impl Attached {
    pub fn new(filesystem: impl Filesystem, store: &Path, path: PathBuf, access: MountOption) -> io::Result<Self> {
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

    /// Whether the mount is still there. Somebody may have unmounted it.
    pub fn is_alive(&self) -> bool {
        mount_points().contains(&self.path)
    }
}

impl Drop for Attached {
    fn drop(&mut self) {
        // Once our mount is gone, a mount of somebody else's may have taken the path.
        if self.is_alive() {
            detach(&self.path);
        }
    }
}

/// Takes an invalidation of something that the kernel does not know as done.
pub fn ignore_unknown(sent: io::Result<()>) -> io::Result<()> {
    sent.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

/// A directory that is made as a mount point, and removed when this is dropped.
pub struct MountPoint(PathBuf);

impl MountPoint {
    pub fn new(path: &Path) -> io::Result<Self> {
        fs::create_dir_all(path).map(|()| Self(path.to_owned()))
    }
}

impl Drop for MountPoint {
    fn drop(&mut self) {
        let _ = fs::remove_dir(&self.0);
    }
}

/// Mounts an empty filesystem on the new directory `path`, and takes both away again.
pub fn try_mount(path: &Path) -> io::Result<()> {
    struct Empty;
    impl Filesystem for Empty {}
    let _directory = MountPoint::new(path)?;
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
    for (name, point) in mount_table() {
        if name == *source(store) {
            detach(&point);
        }
    }
    for entry in fs::read_dir(views).into_iter().flatten().flatten() {
        let _ = fs::remove_dir(entry.path());
    }
}
