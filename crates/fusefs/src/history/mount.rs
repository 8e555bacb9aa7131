//! A mounted history.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fuser::{INodeNo, MountOption};
use neuron_model::Bytes;

use crate::fuse::attached::{Attached, ignore_unknown};
use crate::history::adapter::Adapter;
use crate::history::filesystem::History;

/// The mount is detached when this is dropped.
pub struct HistoryMount {
    attached: Attached,
    pub history: Arc<History>,
}

impl HistoryMount {
    /// `path` is an existing directory of the person's.
    pub fn new(history: History, store: &Path, path: PathBuf) -> io::Result<Self> {
        let history = Arc::new(history);
        Ok(Self { attached: Attached::new(Adapter::new(history.clone()), store, path, MountOption::RO)?, history })
    }

    pub fn is_alive(&self) -> bool {
        self.attached.is_alive()
    }

    /// Has the kernel forget the outdated names at most `depth` below the mount's root.
    pub fn refresh(&self, depth: usize) -> io::Result<()> {
        let forget = |(dir, name): (u64, Bytes)| {
            ignore_unknown(self.attached.notifier.inval_entry(INodeNo(dir), name.as_os_str()))
        };
        self.history.outdated(depth).into_iter().try_for_each(forget)
    }

    /// Has the kernel drop its copies of purged content.
    pub fn forget_purged(&self) -> io::Result<()> {
        let forget = |id| ignore_unknown(self.attached.notifier.inval_inode(INodeNo(id), 0, 0));
        self.history.purged().into_iter().try_for_each(forget)
    }
}
