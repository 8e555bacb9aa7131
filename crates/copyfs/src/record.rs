//! What the store's index holds about a workspace.
//!
//! The records share a table with those of FUSE views, whose keys start with eight bytes of a hash. The keys here start
//! with eight fixed bytes, so neither kind of workspace sees the other's. Each directory of a mirror has its own record,
//! so that a turn writes only those of the directories that it has changed.

use std::collections::BTreeMap;

use neuron_model::{Bytes, Entry, Fault, ProjectId, RelPath, Result, ThreadName};
use neuron_store_db::{Batch, Record, Store, Table};
use serde::{Deserialize, Serialize};

use crate::disk::files::is_dir;
use crate::disk::tree::Tree;
use crate::mirror::model::{Mirror, Placed, Scratch};

/// Says that a thread has a workspace.
#[derive(Serialize, Deserialize)]
pub struct Owner(pub ThreadName);

impl Owner {
    pub const PREFIX: &[u8] = b"copy-of:";

    pub fn key(thread: &ThreadName) -> Vec<u8> {
        [Self::PREFIX, thread.as_str().as_bytes()].concat()
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Checkpoint {
    /// Each mirror, by its name.
    pub mirrors: BTreeMap<String, Mirror>,
    /// The stored content that the latest turn began from.
    pub base: Vec<Entry>,
    /// Set while the files are being brought to a new base. A file that differs from its record then is no turn's write.
    pub is_updating: bool,
    /// The kernel's boot id, while the files may have changes that are not durable. Another id means a power cut.
    pub unsynced_in_boot: Option<String>,
}

/// One directory of a mirror, with all its entries that are not directories.
#[derive(Serialize, Deserialize)]
struct Directory {
    own: Placed,
    files: Vec<(Bytes, Placed)>,
}

macro_rules! in_views_table {
    ($($record:ty),*) => {$(
        impl Record for $record {
            const TABLE: Table = Table::Views;
            const COMPACT: bool = true;
            type Key = [u8];
        }
    )*};
}
in_views_table!(Owner, Checkpoint, Scratch, Directory);

/// Reads one workspace's records, and gathers changes to them.
pub struct Records {
    project: ProjectId,
    /// Every key starts with this, and the checkpoint's is no more than this.
    prefix: Vec<u8>,
    /// The changes that the next checkpoint is to commit.
    pub changes: Batch,
}

impl Records {
    pub fn new(project: ProjectId, thread: &ThreadName) -> Self {
        Self { project, prefix: [b"copy-at:", thread.as_str().as_bytes(), b"\0"].concat(), changes: Batch::default() }
    }

    fn scratch_key(&self, mirror: &str) -> Vec<u8> {
        [&self.prefix, mirror.as_bytes()].concat()
    }

    fn directory_key(&self, mirror: &str, dir: &RelPath) -> Vec<u8> {
        [&self.prefix, mirror.as_bytes(), b"/", dir.as_bytes()].concat()
    }

    pub fn load(&self, store: &Store) -> Result<Checkpoint> {
        let mut checkpoint: Checkpoint = store.get(self.project, &self.prefix[..])?.unwrap_or_default();
        for (name, mirror) in &mut checkpoint.mirrors {
            mirror.scratch = store.get(self.project, &self.scratch_key(name)[..])?.unwrap_or_default();
            mirror.start = self.load_tree(store, name)?;
        }
        Ok(checkpoint)
    }

    fn load_tree(&self, store: &Store, mirror: &str) -> Result<Option<Tree<Placed>>> {
        let (prefix, mut top) = (self.directory_key(mirror, &RelPath::root()), None);
        let records: Vec<(_, Directory)> = store.descending(self.project, &prefix).collect::<Result<_>>()?;
        // In ascending order, a directory comes after its parent.
        for (key, Directory { own, files }) in records.into_iter().rev() {
            let files = files.into_iter().map(|(name, placed)| (name, Tree::leaf(placed)));
            let tree = Tree { value: own, below: files.collect() };
            let Some(top) = &mut top else {
                top = Some(tree);
                continue;
            };
            let stray = || Fault::BadRecord("a directory of a copy workspace has no parent".into());
            let path = RelPath::new(&key[prefix.len()..]).map_err(|_| stray())?;
            top.at_mut(&path.parent()).ok_or_else(stray)?.below.insert(path.name().into(), tree);
        }
        Ok(top)
    }

    pub fn put_checkpoint(&mut self, checkpoint: &Checkpoint) {
        self.changes.put(self.project, &self.prefix[..], checkpoint);
    }

    pub fn put_scratch(&mut self, mirror: &str, scratch: &Scratch) {
        self.changes.put(self.project, &self.scratch_key(mirror)[..], scratch);
    }

    /// Brings the record of the mirror's directory `dir` up to date, or deletes it if `start` has no such directory.
    pub fn update_directory(&mut self, mirror: &str, start: &Tree<Placed>, dir: &RelPath) {
        let key = self.directory_key(mirror, dir);
        let Some(tree) = start.at(dir).filter(|tree| is_dir(&tree.value.stamp)) else {
            return self.changes.delete::<Directory>(self.project, &key[..]);
        };
        let files = tree.below.iter().filter(|(_, entry)| !is_dir(&entry.value.stamp));
        let files = files.map(|(name, entry)| (name.clone(), entry.value.clone())).collect();
        self.changes.put(self.project, &key[..], &Directory { own: tree.value.clone(), files });
    }

    pub fn delete_directories(&mut self, mirror: &str) {
        self.changes.delete_all(Table::Views, self.project, &self.directory_key(mirror, &RelPath::root()));
    }

    pub fn delete_mirror(&mut self, mirror: &str) {
        self.changes.delete_all(Table::Views, self.project, &self.scratch_key(mirror));
    }

    pub fn delete_all(&mut self) {
        self.changes.delete_all(Table::Views, self.project, &self.prefix);
    }
}
