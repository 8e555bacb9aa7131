//! What a view is made of. The serialised forms are part of the store's format.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hasher};
use std::sync::Arc;

use neuron_model::{BlobId, Bytes, Time, TreeId};
use neuron_worktree::{Listing, Stamp};
use rangemap::RangeSet;
use rustix::fs::FileType;
use serde::{Deserialize, Serialize};

/// Also the inode number. The high half counts up; the low half is that of the person's inode, which is all that
/// git's index compares, so the first `git status` in a view trusts the index as it does outside.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct NodeId(pub u64);

impl NodeId {
    pub const ROOT: Self = Self(1);
}

/// Counts a view's turns. 0 is "in no turn".
pub type Epoch = u64;

#[derive(Clone, Serialize, Deserialize)]
pub struct Node {
    pub attr: Attr,
    pub body: Body,
    pub xattrs: Vec<(Bytes, Bytes)>,
    /// The last turn in which it, or anything below it, was written.
    pub written: Epoch,
    #[serde(skip)]
    pub owned: bool,
    /// Every name that it has.
    #[serde(skip)]
    pub links: Vec<(NodeId, Bytes)>,
    /// References that the kernel holds. A nameless node lives until they are gone.
    #[serde(skip)]
    pub lookups: u64,
    /// Something else has taken its place, so writing to it would be writing to nowhere.
    #[serde(skip)]
    pub stale: bool,
    /// A link of the host's, which may be replaced at any time.
    #[serde(skip)]
    pub borrowed_link: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attr {
    /// Type and permission bits.
    pub mode: u32,
    pub gid: u32,
    pub size: u64,
    pub atime: Time,
    pub mtime: Time,
    pub ctime: Time,
}

impl Attr {
    pub fn kind(&self) -> FileType {
        FileType::from_raw_mode(self.mode)
    }

    pub fn permissions(&self) -> u32 {
        self.mode & 0o7777
    }
}

impl From<Stamp> for Attr {
    fn from(Stamp { mode, gid, size, mtime, ctime, .. }: Stamp) -> Self {
        Self { mode, gid, size, atime: mtime, mtime, ctime }
    }
}

/// What `stat` shows of a node.
#[derive(Clone, Copy, Debug)]
pub struct Status {
    pub id: NodeId,
    pub attr: Attr,
    pub links: u32,
    /// The size, less what is known to be holes.
    pub filled: u64,
    /// It follows the host, so the kernel may cache it only briefly.
    pub borrowed: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Body {
    File(File),
    Dir(Box<Dir>),
    Symlink(Bytes),
    /// A socket or FIFO; the kernel does the rest.
    Special,
}

/// Content is `upper`'s written ranges over the first `source_len` bytes of `source`, and `upper` or zeros beyond.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct File {
    pub source: Source,
    pub source_len: u64,
    pub upper: Option<Box<Upper>>,
    /// Instead of all that, the whole of a small new file, until a checkpoint makes a blob of it.
    #[serde(skip)]
    pub held: Option<Arc<Vec<u8>>>,
}

impl File {
    pub fn of(source: Source, source_len: u64) -> Self {
        Self { source, source_len, upper: None, held: None }
    }
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub enum Source {
    #[default]
    Empty,
    Blob(BlobId),
    /// Not frozen, so never mixed with an upper: it is copied whole before a write.
    Host {
        path: Bytes,
        ino: u64,
    },
}

/// A sparse data file, as long as the node.
#[derive(Clone, Serialize, Deserialize)]
pub struct Upper {
    pub data: u64,
    pub ranges: RangeSet<u64>,
    /// Never less than the bytes that are not holes, which is the side on which `tar` and `cp` can bear an error.
    pub filled: u64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Dir {
    pub lower: Lower,
    /// The host directory that borrowed entries come from.
    pub origin: Bytes,
    /// The lower tree with its times, when a scan supplied it.
    #[serde(skip)]
    pub listing: Option<Arc<Listing>>,
    /// Whether every entry of the lower tree has its slot.
    #[serde(skip)]
    pub loaded: bool,
    /// Ordered by a hash of the name, which serves as the offset in a listing: it holds whatever else is added or
    /// removed meanwhile.
    #[serde(skip)]
    slots: BTreeMap<(u64, Bytes), Slot>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Lower {
    #[default]
    Empty,
    Tree(TreeId),
    Host,
}

/// A name in a directory.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Slot {
    /// `None` hides what lies below.
    pub node: Option<NodeId>,
    /// Something lies below under this name.
    pub shadows: bool,
    /// The last turn in which something was put here or taken away.
    pub placed: Epoch,
    /// What is here and below is the thread's scratch, and outlives the turn.
    pub scratch: bool,
    /// Set when what lies below is borrowed.
    pub cover: Option<Box<Cover>>,
    #[serde(skip)]
    pub owned: bool,
}

/// The host's file under a slot, as last seen. Once the slot is owned this stays as it was at the first write.
#[derive(Clone, Serialize, Deserialize)]
pub struct Cover {
    pub path: Bytes,
    pub stamp: Option<Stamp>,
    pub seen: Time,
}

/// Offsets 1 and 2 are `.` and `..`, and an offset must fit a signed number.
fn offset_of(name: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(name);
    (hasher.finish() >> 2) + 3
}

impl Dir {
    pub fn new(lower: Lower, origin: Bytes, listing: Option<Arc<Listing>>) -> Self {
        Self { lower, origin, listing, ..Self::default() }
    }

    pub fn slot(&self, name: &[u8]) -> Option<&Slot> {
        self.slots.get(&(offset_of(name), name.into()))
    }

    pub fn slot_mut(&mut self, name: &[u8]) -> &mut Slot {
        self.slots.entry((offset_of(name), name.into())).or_default()
    }

    pub fn remove(&mut self, name: &[u8]) -> Option<Slot> {
        self.slots.remove(&(offset_of(name), name.into()))
    }

    pub fn slots(&self) -> impl Iterator<Item = (&Bytes, &Slot)> {
        self.slots.iter().map(|((_, name), slot)| (name, slot))
    }

    /// The slots that pass `wanted`, copied so that the graph can change while they are gone through.
    pub fn copy_slots(&self, wanted: impl Fn(&Slot) -> bool) -> Vec<(Bytes, Slot)> {
        self.slots().filter(|(_, slot)| wanted(slot)).map(|(name, slot)| (name.clone(), slot.clone())).collect()
    }

    /// The visible entries after `offset`, each with its own.
    pub fn after(&self, offset: u64) -> impl Iterator<Item = (u64, &Bytes, NodeId)> {
        let rest = self.slots.range((offset.saturating_add(1), Bytes::default())..);
        rest.filter_map(|((offset, name), slot)| Some((*offset, name, slot.node?)))
    }
}

impl Node {
    pub fn new(attr: Attr, body: Body) -> Self {
        let (xattrs, links) = Default::default();
        Self { attr, body, xattrs, written: 0, owned: false, links, lookups: 0, stale: false, borrowed_link: false }
    }

    pub fn dir(&self) -> Option<&Dir> {
        if let Body::Dir(dir) = &self.body { Some(dir) } else { None }
    }

    pub fn follows_host(&self) -> bool {
        match &self.body {
            Body::File(file) => matches!(file.source, Source::Host { .. }),
            Body::Dir(dir) => dir.lower == Lower::Host,
            Body::Symlink(_) | Body::Special => false,
        }
    }

    /// A copy without a directory's slots, which are kept as records of their own.
    pub fn without_slots(&self) -> Self {
        let body = match &self.body {
            Body::Dir(dir) => Body::Dir(Box::new(Dir::new(dir.lower, dir.origin.clone(), None))),
            body => body.clone(),
        };
        Self { xattrs: self.xattrs.clone(), written: self.written, ..Self::new(self.attr, body) }
    }
}
