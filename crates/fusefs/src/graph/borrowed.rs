//! Remembers which borrowed names the kernel may still have in its cache.

use std::collections::{HashSet, VecDeque};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use neuron_model::Bytes;

use crate::graph::node::NodeId;

/// How long the kernel may cache what it was told about a borrowed name.
pub const BORROWED_TTL: Duration = Duration::from_secs(1);
/// The kernel counts from when it has the answer, which on a busy machine is later than when we gave it.
pub const REMEMBERED: Duration = BORROWED_TTL.saturating_mul(3);

/// Each name comes with its directory.
#[derive(Default)]
pub struct BorrowedNames {
    /// The names that were looked up on the host within [`REMEMBERED`], oldest first.
    pub recent: VecDeque<(Instant, NodeId, Bytes)>,
    /// The names that were looked up so soon after a change that another change could have left the stamp as it was.
    pub racy: HashSet<(NodeId, Bytes)>,
    /// The directories that were left out at the last rebase. Listings that the kernel has kept depend on them.
    pub left_out: Vec<PathBuf>,
    /// Likewise, the patterns of the project's hidden paths.
    pub hidden: Vec<String>,
}

impl BorrowedNames {
    pub fn note_lookup(&mut self, dir: NodeId, name: &[u8]) {
        let now = Instant::now();
        while self.recent.pop_front_if(|(at, ..)| now - *at > REMEMBERED).is_some() {}
        self.recent.push_back((now, dir, name.into()));
    }
}
