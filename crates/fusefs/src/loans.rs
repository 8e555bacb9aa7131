//! Lets what is borrowed stay in the kernel's caches from turn to turn, without a turn starting on anything stale.
//!
//! The kernel asks about a borrowed name again once its last answer is older than [`LIFETIME`], and a file that has
//! changed then gets a new node. So a rebase has to look only at the names that were asked about just before it.

use std::collections::{HashSet, VecDeque};
use std::mem::take;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use neuron_model::Bytes;
use rustix::fs::FileType;
use rustix::io::Result;

use crate::host::join;
use crate::node::{Lower, NodeId};
use crate::rebase::Rebase;

pub const LIFETIME: Duration = Duration::from_secs(1);
/// The kernel counts from when it has the answer, which on a busy machine is later than when we gave it.
const REMEMBERED: Duration = LIFETIME.saturating_mul(3);

#[derive(Default)]
pub struct Loans {
    recent: VecDeque<(Instant, NodeId, Bytes)>,
    /// Seen so soon after a change that another could have left the stamp as it was.
    unsettled: HashSet<(NodeId, Bytes)>,
    /// What was left out at the last rebase. Listings that the kernel has kept depend on it.
    pub left_out: Vec<PathBuf>,
}

impl Loans {
    pub fn note(&mut self, dir: NodeId, name: &[u8], unsettled: bool) {
        let now = Instant::now();
        while self.recent.pop_front_if(|(at, ..)| now - *at > REMEMBERED).is_some() {}
        self.recent.push_back((now, dir, name.into()));
        self.unsettled.extend(unsettled.then(|| (dir, name.into())));
    }
}

impl Rebase<'_> {
    pub(crate) fn recall_loans(&mut self) -> Result<()> {
        let (recent, unsettled) = (take(&mut self.graph.loans.recent), take(&mut self.graph.loans.unsettled));
        let recent: VecDeque<_> = recent.into_iter().filter(|(at, ..)| at.elapsed() <= REMEMBERED).collect();
        unsettled.iter().try_for_each(|(dir, name)| self.recall(*dir, name, true).map(drop))?;
        let names: HashSet<_> = recent.iter().map(|(_, dir, name)| (*dir, name)).collect();
        names.into_iter().try_for_each(|(dir, name)| self.recall(dir, name, false).map(drop))?;
        // The next turn may come before these have run out.
        let later = std::mem::replace(&mut self.graph.loans.recent, recent);
        self.graph.loans.recent.extend(later);
        Ok(())
    }

    /// Has the kernel forget a borrowed name if the host has changed it. Returns whether it still has its node.
    pub(crate) fn recall(&mut self, dir: NodeId, name: &[u8], distrust: bool) -> Result<bool> {
        if self.inhabited && dir == NodeId::ROOT {
            return Ok(true);
        }
        let Ok(parent) = self.graph.dir(dir) else { return Ok(false) };
        let (path, was, node) = match parent.slot(name).map(|slot| (slot, &slot.cover)) {
            Some((slot, Some(cover))) if !slot.owned => (cover.path.clone(), cover.stamp, slot.node),
            None if parent.lower == Lower::Host => (join(&parent.origin, name), None, None),
            _ => return Ok(false),
        };
        match (was.zip(node), self.view.host.stamp(path.as_path())) {
            (None, Ok(None)) => Ok(false),
            (Some((was, _)), Ok(Some(now))) if was == now && !distrust => Ok(true),
            (Some((was, node)), Ok(Some(now)))
                if was.ino == now.ino && [was, now].map(|stamp| stamp.kind()) == [FileType::Directory; 2] =>
            {
                self.graph.node_mut(node)?.attr = now.into();
                self.graph.dir_mut(dir)?.slot_mut(name).cover.iter_mut().for_each(|cover| cover.stamp = Some(now));
                self.invalidate_node(node).map(|()| true)
            }
            _ => {
                if let Some(node) = node {
                    self.graph.point(dir, name, None)?;
                    self.graph.release(node, true)?;
                    self.graph.dir_mut(dir)?.slot_mut(name).cover.iter_mut().for_each(|cover| cover.stamp = None);
                }
                self.invalidate(dir, name).map(|()| false)
            }
        }
    }
}
