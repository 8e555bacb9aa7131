//! Lets what is borrowed stay in the kernel's caches from turn to turn, without a turn starting on anything stale.
//!
//! The kernel asks about a borrowed name again once its last answer is a second old, and a file that has changed then
//! gets a new node. So a rebase has to look only at the names that were asked about just before it.

use std::collections::HashSet;
use std::mem::take;

use neuron_workspace::Processes;
use rustix::io::Result;

use crate::graph::borrowed::REMEMBERED;
use crate::graph::node::{Lower, NodeId};
use crate::turn::invalidation::Rebase;
use crate::view::host::{is_same_directory, join};

/// Whether a borrowed name still has a node that stands for the host's file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cached {
    Valid,
    Gone,
}

/// What an unchanged stamp says about a file.
#[derive(Clone, Copy, PartialEq, Eq)]
enum SameStamp {
    MeansUnchanged,
    /// The stamp was read too soon after a change.
    ProvesNothing,
}

impl Rebase<'_> {
    /// Revalidates every borrowed name that the kernel may have cached.
    pub fn revalidate_recent(&mut self) -> Result<()> {
        for (dir, name) in take(&mut self.graph.borrowed.racy) {
            self.compare_with_host(dir, &name, SameStamp::ProvesNothing)?;
        }
        // The names stay in the list, because the next turn may come before the kernel's cache of them has expired.
        let mut recent = take(&mut self.graph.borrowed.recent);
        recent.retain(|(at, ..)| at.elapsed() <= REMEMBERED);
        let names: HashSet<_> = recent.iter().map(|(_, dir, name)| (*dir, name)).collect();
        for (dir, name) in names {
            self.revalidate(dir, name)?;
        }
        recent.append(&mut self.graph.borrowed.recent);
        self.graph.borrowed.recent = recent;
        Ok(())
    }

    /// Has the kernel forget a borrowed name if the person has changed the file.
    pub fn revalidate(&mut self, dir: NodeId, name: &[u8]) -> Result<Cached> {
        self.compare_with_host(dir, name, SameStamp::MeansUnchanged)
    }

    fn compare_with_host(&mut self, dir: NodeId, name: &[u8], same_stamp: SameStamp) -> Result<Cached> {
        if self.processes == Processes::Stopped && dir == NodeId::ROOT {
            return Ok(Cached::Valid);
        }
        let Ok(parent) = self.graph.dir(dir) else { return Ok(Cached::Gone) };
        let (path, was, node) = match parent.slot(name).map(|slot| (slot, &slot.host_entry)) {
            Some((slot, Some(host_entry))) if !slot.owned => (host_entry.path.clone(), host_entry.stamp, slot.node),
            None if parent.lower == Lower::Host => (join(&parent.origin, name), None, None),
            _ => return Ok(Cached::Gone),
        };
        match (was.zip(node), self.view.host.stamp(path.as_path())) {
            (None, Ok(None)) => Ok(Cached::Gone),
            (Some((was, _)), Ok(Some(now))) if was == now && same_stamp == SameStamp::MeansUnchanged => {
                Ok(Cached::Valid)
            }
            (Some((was, node)), Ok(Some(now))) if is_same_directory(was, now) => {
                self.graph.node_mut(node)?.attr = now.into();
                if let Some(host_entry) = &mut self.graph.dir_mut(dir)?.slot_mut(name).host_entry {
                    host_entry.stamp = Some(now);
                }
                self.invalidate_node(node)?;
                Ok(Cached::Valid)
            }
            _ => {
                if let Some(node) = node {
                    self.graph.point(dir, name, None)?;
                    self.graph.release_replaced(node)?;
                    if let Some(host_entry) = &mut self.graph.dir_mut(dir)?.slot_mut(name).host_entry {
                        host_entry.stamp = None;
                    }
                }
                self.invalidate(dir, name)?;
                Ok(Cached::Gone)
            }
        }
    }
}
