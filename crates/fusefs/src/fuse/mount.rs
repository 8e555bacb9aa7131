//! A mounted view.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fuser::{INodeNo, InitFlags, MountOption};

use crate::fuse::adapter::Adapter;
use crate::fuse::attached::{Attached, MountPoint, ignore_unknown};
use crate::fuse::busy_poll::BusyPoll;
use crate::fuse::checkpointer::Checkpointer;
use crate::turn::invalidation::Invalidation;
use crate::view::state::View;

/// A mounted view, which is checkpointed for as long as it is mounted.
pub struct Mount {
    attached: Attached,
    _checkpointer: Checkpointer,
    _directory: MountPoint,
}

impl Mount {
    /// Makes the directory `path` and mounts `view` on it. A view can be mounted only once.
    pub fn new(view: Arc<View>, path: PathBuf) -> io::Result<Self> {
        let _directory = MountPoint::new(&path)?;
        let (uid, busy_poll) = (rustix::process::geteuid().as_raw(), Arc::new(BusyPoll::default()));
        let adapter = Adapter {
            view: view.clone(),
            uid,
            supported: InitFlags::empty(),
            busy_poll: busy_poll.clone(),
            writeback: Default::default(),
        };
        let attached = Attached::new(adapter, view.store.home(), path, MountOption::RW)?;
        let device = attached.device.try_clone()?;
        busy_poll.device.get_or_init(|| device);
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
            ignore_unknown(match invalidation {
                Invalidation::Name(dir, name) => notifier.inval_entry(INodeNo(dir.0), name.as_os_str()),
                // A negative offset spares the cached pages.
                Invalidation::Node { id, is_dir } => {
                    notifier.inval_inode(INodeNo(id.0), if *is_dir { 0 } else { -1 }, 0)
                }
            })
        })
    }
}
