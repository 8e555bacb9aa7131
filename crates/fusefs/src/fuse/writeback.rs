//! What a view offers to the process that flushes it before a capture; see `flush.rs` of `neuron-sandbox`.
//!
//! The kernel writes the pages of shared mappings back in its own time, and the daemon cannot force it without a
//! system call on its own mount. Another process does that, and needs two things from the view: a way to open a mapped
//! file by its inode number, and a way to see whether the kernel is still writing.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use crate::graph::node::NodeId;

/// Every node has this extended attribute, which is not listed. Its value is [`Writeback::progress`].
pub const PROGRESS_ATTRIBUTE: &str = "system.neuron-store.writeback";
/// In the view's root, which no turn sees, this prefix and an inode number name that file.
const NODE_PREFIX: &str = "node-";

/// Counts the writes of cached pages.
#[derive(Default)]
pub struct Writeback {
    begun: AtomicU64,
    answered: AtomicU64,
}

impl Writeback {
    /// Runs `serve`, which carries out one such write and sends its reply.
    pub fn count(&self, serve: impl FnOnce()) {
        self.begun.fetch_add(1, SeqCst);
        serve();
        self.answered.fetch_add(1, SeqCst);
    }

    /// The numbers of writes begun and answered, each as eight bytes in little-endian order.
    pub fn progress(&self) -> Vec<u8> {
        // In this order, the two are equal only if no write was under way.
        let answered = self.answered.load(SeqCst);
        [self.begun.load(SeqCst).to_le_bytes(), answered.to_le_bytes()].concat()
    }
}

/// The node that `name` in `dir` stands for, if it is a name by number.
pub fn numbered_node(dir: NodeId, name: &[u8]) -> Option<NodeId> {
    if dir != NodeId::ROOT {
        return None;
    }
    str::from_utf8(name).ok()?.strip_prefix(NODE_PREFIX)?.parse().ok().map(NodeId)
}
