//! The state of one rebase, which collects what the kernel must forget.

use std::time::SystemTime;

use neuron_model::{Bytes, Time};
use neuron_workspace::Processes;
use rustix::io::Result;

use crate::graph::node::NodeId;
use crate::graph::table::Graph;
use crate::view::state::View;

/// Something that the kernel must forget.
#[derive(Debug, PartialEq, Eq)]
pub enum Invalidation {
    /// A name in a directory.
    Name(NodeId, Bytes),
    /// A node's attributes, and for a directory its listing.
    Node { id: NodeId, is_dir: bool },
}

pub struct Rebase<'a> {
    pub view: &'a View,
    pub graph: &'a mut Graph,
    pub invalidations: Vec<Invalidation>,
    /// When the next turn starts. This is later than every earlier write, and than every save of the person's.
    pub start: Time,
    /// Whether to forget everything that is borrowed, instead of only what has changed.
    pub forgets_borrowed: bool,
    /// A session's stopped processes have the view's top directories mounted.
    pub processes: Processes,
}

impl<'a> Rebase<'a> {
    pub fn new(view: &'a View, graph: &'a mut Graph) -> Self {
        let start = Time(graph.earliest_time.0 + 1).max(SystemTime::now().into());
        Self { view, graph, invalidations: Vec::new(), start, forgets_borrowed: false, processes: Processes::None }
    }

    fn is_known_to_kernel(&self, id: NodeId) -> Result<bool> {
        Ok(id == NodeId::ROOT || self.graph.node(id)?.lookups > 0)
    }

    /// Has the kernel forget a name, and the listing that holds it.
    pub fn invalidate(&mut self, dir: NodeId, name: &[u8]) -> Result<()> {
        if self.is_known_to_kernel(dir)? {
            self.invalidations.push(Invalidation::Name(dir, name.into()));
        }
        self.invalidate_node(dir)
    }

    pub fn invalidate_node(&mut self, id: NodeId) -> Result<()> {
        let invalidation = Invalidation::Node { id, is_dir: self.graph.dir(id).is_ok() };
        // Several names of one directory come in a row, and each asks for the directory too.
        let is_repeated = self.invalidations.iter().rev().take(2).any(|earlier| *earlier == invalidation);
        if self.is_known_to_kernel(id)? && !is_repeated {
            self.invalidations.push(invalidation);
        }
        Ok(())
    }

    /// Has both the graph and the kernel forget a name.
    pub fn discard(&mut self, dir: NodeId, name: &[u8]) -> Result<()> {
        self.graph.discard(dir, name)?;
        self.invalidate(dir, name)
    }
}
