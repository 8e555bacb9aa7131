//! Typed records in RocksDB. A key is the table's byte, the project (8 bytes, big-endian) and the record's own key.

use neuron_model::api::EventDoc;
use neuron_model::{
    Message, MessageId, OpId, Operation, Output, Plan, PlanId, ProjectId, Result, Snapshot, SnapshotId, Turn, TurnId,
};
use rocksdb::{ReadOptions, WriteBatch};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::encoding::{self, compression};

/// Where a record's own key starts.
pub const OWN_KEY: usize = 1 + size_of::<u64>();

/// Stands in for the project in the keys of records that belong to none.
pub const STORE: ProjectId = ProjectId(0);

/// Every table, so that no two share a byte.
#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Table {
    Index = b'#',
    Flaws = b'!',
    Upkeep = b'U',
    Projects = b'P',
    Turns = b't',
    Operations = b'o',
    Snapshots = b's',
    Plans = b'p',
    Agendas = b'a',
    Keys = b'k',
    Threads = b'h',
    Stacks = b'u',
    Intents = b'i',
    Scans = b'c',
    Views = b'v',
    ViewOwners = b'w',
    Messages = b'm',
    Deliveries = b'd',
    Outputs = b'l',
    Branches = b'b',
    Events = b'e',
    Interludes = b'n',
    Bindings = b'E',
    Handovers = b'H',
    Resolutions = b'R',
    Notes = b'N',
    Owners = b'O',
    Hosts = b'A',
    Mentions = b'M',
    Moves = b'V',
    Expiries = b'X',
}

/// A type that is stored in one table of the index.
pub trait Record: Serialize + DeserializeOwned {
    const TABLE: Table;
    /// Whether the record uses the compact encoding, which is smaller and faster but cannot gain fields.
    const COMPACT: bool = false;
    /// Whether a compact record is compressed. Such records are read compressed or not, so none may start as a zstd
    /// frame does.
    const COMPRESSED: bool = false;
    type Key: Key + ?Sized;
}

/// A record's own key. Keys sort as their bytes do.
pub trait Key {
    fn append_to(&self, key: &mut Vec<u8>);
}

macro_rules! keys {
    ($($type:ty: $self:ident => $bytes:expr;)*) => {$(
        impl Key for $type {
            fn append_to(&$self, key: &mut Vec<u8>) {
                key.extend_from_slice($bytes);
            }
        }
    )*};
}

keys! {
    [u8]: self => self;
    str: self => self.as_bytes();
    u64: self => &self.to_be_bytes();
    TurnId: self => &self.0.to_be_bytes();
    OpId: self => &self.0.to_be_bytes();
    SnapshotId: self => &self.0.to_be_bytes();
    MessageId: self => &self.0.to_be_bytes();
    PlanId: self => &self.0;
}

impl<A: Key, B: Key> Key for (A, B) {
    fn append_to(&self, key: &mut Vec<u8>) {
        self.0.append_to(key);
        self.1.append_to(key);
    }
}

macro_rules! records {
    ($($type:ty: $key:ty => $table:ident;)*) => {$(
        impl Record for $type {
            const TABLE: Table = Table::$table;
            type Key = $key;
        }
    )*};
}

records! {
    Turn: TurnId => Turns;
    Operation: OpId => Operations;
    Snapshot: SnapshotId => Snapshots;
    Plan: PlanId => Plans;
    Message: MessageId => Messages;
    Output: TurnId => Outputs;
    EventDoc: u64 => Events;
}

pub fn full_key(table: Table, project: ProjectId, key: &(impl Key + ?Sized)) -> Vec<u8> {
    let mut bytes = vec![table as u8];
    project.0.append_to(&mut bytes);
    key.append_to(&mut bytes);
    bytes
}

/// Options that limit an iterator to the records whose own keys start with `prefix`.
pub fn within(table: Table, project: ProjectId, prefix: &[u8]) -> ReadOptions {
    let mut options = ReadOptions::default();
    options.set_iterate_range(rocksdb::PrefixRange(full_key(table, project, prefix)));
    options
}

pub fn decode<R: Record>(bytes: &[u8]) -> Result<R> {
    match (R::COMPACT, R::COMPRESSED) {
        (true, true) => encoding::from_compact(&encoding::expand(bytes)?),
        (true, false) => encoding::from_compact(bytes),
        (false, _) => encoding::from_named(bytes),
    }
}

/// Writes that happen together or not at all.
#[derive(Default)]
pub struct Batch(WriteBatch);

impl Batch {
    pub fn put<R: Record>(&mut self, project: ProjectId, key: &R::Key, record: &R) {
        self.put_at(full_key(R::TABLE, project, key), record);
    }

    /// As [`Self::put`], with a key that [`Store::descending`](crate::Store::descending) has given.
    pub fn replace<R: Record>(&mut self, project: ProjectId, key: &[u8], record: &R) {
        self.put_at(full_key(R::TABLE, project, key), record);
    }

    fn put_at<R: Record>(&mut self, key: Vec<u8>, record: &R) {
        let value = if R::COMPACT { encoding::compact(record) } else { encoding::named(record) };
        let value = if R::COMPRESSED { compression::compress(&value).unwrap_or(value) } else { value };
        self.0.put(key, value);
    }

    pub fn delete<R: Record>(&mut self, project: ProjectId, key: &R::Key) {
        self.0.delete(full_key(R::TABLE, project, key));
    }

    /// Deletes the records of one table whose keys start with `prefix`.
    pub fn delete_all(&mut self, table: Table, project: ProjectId, prefix: &[u8]) {
        if let (Some(from), Some(to)) =
            rocksdb::IterateBounds::into_bounds(rocksdb::PrefixRange(full_key(table, project, prefix)))
        {
            self.0.delete_range(from, to);
        }
    }

    /// Deletes every record of a project's.
    pub fn delete_project(&mut self, project: ProjectId) {
        use Table::*;
        for table in [
            Turns,
            Operations,
            Snapshots,
            Plans,
            Agendas,
            Keys,
            Threads,
            Stacks,
            Intents,
            Scans,
            Views,
            ViewOwners,
            Messages,
            Deliveries,
            Outputs,
            Branches,
            Events,
            Interludes,
            Bindings,
            Handovers,
            Resolutions,
            Notes,
            Owners,
            Hosts,
            Mentions,
            Moves,
            Expiries,
        ] {
            self.delete_all(table, project, b"");
        }
    }

    pub(crate) fn delete_raw(&mut self, key: &[u8]) {
        self.0.delete(key);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn put_raw(&mut self, key: &[u8], value: &[u8]) {
        self.0.put(key, value);
    }

    pub(crate) fn into_inner(self) -> WriteBatch {
        self.0
    }
}
