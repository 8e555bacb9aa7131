//! What a view is made of. The serialised forms are part of the store's format.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hasher};
use std::sync::Arc;

use neuron_model::{BlobId, Bytes, Entry, Time, TreeId};
use neuron_worktree::{Listing, Stamp};
use rangemap::RangeSet;
use rustix::fs::FileType;
use rustix::io::Errno;
use serde::{Deserialize, Serialize};

/// A node's id, which is also its inode number. The high half counts up; the low half is that of the person's inode, which is all that
/// git's index compares, so the first `git status` in a view trusts the index as it does outside.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct NodeId(pub u64);

impl NodeId {
    pub const ROOT: Self = Self(1);

    pub fn new(serial: u32, ino: u64) -> Self {
        Self(u64::from(serial) << 32 | u64::from(ino as u32))
    }

    /// The high half.
    pub fn serial(self) -> u32 {
        (self.0 >> 32) as u32
    }
}

/// Counts a view's turns. 0 is "in no turn".
pub type Epoch = u64;

#[derive(Clone, Serialize, Deserialize)]
pub struct Node {
    pub attr: Attr,
    pub body: Body,
    pub xattrs: Vec<(Bytes, Bytes)>,
    /// The last turn in which the node, or anything below it, was written.
    pub written: Epoch,
    /// Whether the node has stopped following the lower layer, so that checkpoints keep it.
    #[serde(skip)]
    pub owned: bool,
    /// Every name that the node has, each with its directory.
    #[serde(skip)]
    pub links: Vec<(NodeId, Bytes)>,
    /// References that the kernel holds. A nameless node lives until they are gone.
    #[serde(skip)]
    pub lookups: u64,
    /// Whether something else has taken the node's place, so that a write to it would be lost.
    #[serde(skip)]
    pub stale: bool,
    /// Whether the node is a symbolic link of the host's, which may be replaced at any time.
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
    /// The attributes of a frozen entry: type, mode and size from the tree, and the rest from the person's file.
    pub fn of_entry(entry: &Entry, stamp: Stamp) -> Self {
        let (kind, mode, size) = match entry {
            &Entry::File { size, mode, .. } => (FileType::RegularFile, mode, size),
            Entry::Symlink { target } => (FileType::Symlink, 0o777, target.len() as u64),
            &Entry::Dir { mode, .. } => (FileType::Directory, mode, stamp.size),
            // With no permission bits it cannot be mistaken for empty.
            Entry::Borrowed | Entry::Unreadable if stamp.kind() == FileType::Directory => (FileType::Directory, 0, 0),
            Entry::Borrowed | Entry::Unreadable => (FileType::RegularFile, 0, 1),
        };
        Self { mode: kind.as_raw_mode() | mode, size, ..stamp.into() }
    }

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
    /// Whether the node follows the host, so that the kernel may cache it only briefly.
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
    /// The whole content of a small new file, until a checkpoint makes a blob of it. The other fields are then unused.
    #[serde(skip)]
    pub buffered: Option<Arc<Vec<u8>>>,
}

impl File {
    pub fn of(source: Source, source_len: u64) -> Self {
        Self { source, source_len, upper: None, buffered: None }
    }
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub enum Source {
    #[default]
    Empty,
    Blob(BlobId),
    /// A borrowed file. The person may change it, so it is copied whole before a write and never lies under an upper.
    Host {
        path: Bytes,
        ino: u64,
    },
}

/// What was written to a file. It is kept in a sparse data file of the same length.
#[derive(Clone, Serialize, Deserialize)]
pub struct Upper {
    /// The number of the data file.
    pub data: u64,
    /// The written ranges within the length of the source.
    pub ranges: RangeSet<u64>,
    /// An upper bound on the bytes that are not holes. With too low a count, `tar` and `cp` would skip data.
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
    /// Whether every entry of the lower tree has its slot, or is a [listed](super::listed) file.
    #[serde(skip)]
    pub loaded: bool,
    /// Ordered by a hash of the name, which serves as the offset in a listing: it holds whatever else is added or
    /// removed meanwhile.
    #[serde(skip)]
    slots: BTreeMap<(u64, Bytes), Slot>,
    /// The offsets of the owned slots, so that finding those does not cost the size of the directory.
    #[serde(skip)]
    owned: BTreeSet<u64>,
}

/// Where a directory's unwritten entries come from.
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
    /// `None` hides the lower layer's entry of this name.
    pub node: Option<NodeId>,
    /// Whether the lower layer has an entry of this name.
    pub shadows: bool,
    /// The last turn in which something was put here or taken away.
    pub placed: Epoch,
    /// Whether what is here and below is the thread's scratch, which outlives the turn.
    pub scratch: bool,
    /// Set when the lower layer's entry is borrowed.
    pub host_entry: Option<Box<HostEntry>>,
    /// Whether checkpoints keep the slot. Only [`Dir::set_owned`] changes this.
    #[serde(skip)]
    pub owned: bool,
}

/// The host's file under a slot, as last seen. Once the slot is owned this stays as it was at the first write.
#[derive(Clone, Serialize, Deserialize)]
pub struct HostEntry {
    pub path: Bytes,
    pub stamp: Option<Stamp>,
    pub seen: Time,
}

/// Offsets 1 and 2 are `.` and `..`, and an offset must fit a signed number.
pub fn offset_of(name: &[u8]) -> u64 {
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
        let slot = self.slots.remove(&(offset_of(name), name.into()))?;
        if slot.owned {
            self.forget_owned(offset_of(name));
        }
        Some(slot)
    }

    pub fn set_owned(&mut self, name: &[u8], owned: bool) -> &mut Slot {
        if owned {
            self.owned.insert(offset_of(name));
        } else {
            self.slot_mut(name).owned = false;
            self.forget_owned(offset_of(name));
        }
        let slot = self.slot_mut(name);
        slot.owned = owned;
        slot
    }

    fn forget_owned(&mut self, offset: u64) {
        // Two names may have the same offset.
        if self.owned_at(offset).next().is_none() {
            self.owned.remove(&offset);
        }
    }

    fn owned_at(&self, offset: u64) -> impl Iterator<Item = (&Bytes, &Slot)> {
        let here = self.slots.range((offset, Bytes::default())..).take_while(move |((own, _), _)| *own == offset);
        here.filter(|(_, slot)| slot.owned).map(|((_, name), slot)| (name, slot))
    }

    pub fn owned_slots(&self) -> impl Iterator<Item = (&Bytes, &Slot)> {
        self.owned.iter().flat_map(|offset| self.owned_at(*offset))
    }

    /// As [`Self::copy_slots`], for the owned slots.
    pub fn copy_owned_slots(&self) -> Vec<(Bytes, Slot)> {
        self.owned_slots().map(|(name, slot)| (name.clone(), slot.clone())).collect()
    }

    pub fn slots(&self) -> impl Iterator<Item = (&Bytes, &Slot)> {
        self.slots.iter().map(|((_, name), slot)| (name, slot))
    }

    /// Whether any entry of the directory is scratch.
    pub fn has_scratch(&self) -> bool {
        self.owned_slots().any(|(_, slot)| slot.scratch)
    }

    /// The slots that pass `wanted`, copied so that the graph can change while they are gone through.
    pub fn copy_slots(&self, wanted: impl Fn(&Slot) -> bool) -> Vec<(Bytes, Slot)> {
        self.slots().filter(|(_, slot)| wanted(slot)).map(|(name, slot)| (name.clone(), slot.clone())).collect()
    }

    /// The visible entries after `offset`, each with its own offset.
    pub fn after(&self, offset: u64) -> impl Iterator<Item = (u64, &Bytes, NodeId)> {
        let rest = self.slots.range((offset.saturating_add(1), Bytes::default())..);
        rest.filter_map(|((offset, name), slot)| Some((*offset, name, slot.node?)))
    }
}

impl Node {
    pub fn new(attr: Attr, body: Body) -> Self {
        Self {
            attr,
            body,
            xattrs: Vec::new(),
            written: 0,
            owned: false,
            links: Vec::new(),
            lookups: 0,
            stale: false,
            borrowed_link: false,
        }
    }

    pub fn dir(&self) -> Option<&Dir> {
        if let Body::Dir(dir) = &self.body { Some(dir) } else { None }
    }

    pub fn file(&self) -> Result<&File, Errno> {
        if let Body::File(file) = &self.body { Ok(file) } else { Err(Errno::INVAL) }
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
