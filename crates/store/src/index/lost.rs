//! Finds out whether damage to RocksDB's log has cut records off, and which.
//!
//! The index goes back to the last batch before the damage, since later records need the ones that were destroyed. What
//! those later records name is still in the packs, so they are set aside for `fsck --repair`, which keeps that content.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use neuron_model::{At, Fault, Operation, ProjectId, RelPath, Result, Snapshot, Turn};
use rocksdb::{DB, DBRecoveryMode, Options};
use serde::{Deserialize, Serialize};

use super::database::index_fault;
use super::records::Table;
use super::synced;
use crate::encoding;

const SET_ASIDE: &str = "lost-records";
/// How many records, and how many paths of each, an error names.
const NAMED: usize = 5;

/// The log is made of blocks, and each begins with a header, even in the middle of a batch.
const BLOCK: usize = 32 << 10;
const BLOCK_HEADER: usize = 7;
/// The length of a numbered record's key: a table's byte, a project and the record's number.
const KEY: usize = 17;
/// The bytes with which a batch begins the write of a numbered record.
const PUT: [u8; 2] = [1, KEY as u8];

#[derive(Serialize, Deserialize)]
pub enum LostRecord {
    Turn(Box<Turn>),
    Operation(Box<Operation>),
    Snapshot(Snapshot),
}

impl LostRecord {
    pub fn id(&self) -> String {
        match self {
            Self::Turn(turn) => turn.id.to_string(),
            Self::Operation(operation) => operation.id.to_string(),
            Self::Snapshot(snapshot) => snapshot.id.to_string(),
        }
    }

    /// The files that the turn or operation changed.
    pub fn paths(&self) -> Vec<RelPath> {
        match self {
            Self::Turn(turn) => turn.changes.iter().map(|change| change.path.clone()).collect(),
            Self::Operation(operation) => operation.actions().into_iter().map(|action| action.path).collect(),
            Self::Snapshot(_) => Vec::new(),
        }
    }

    fn decode(table: u8, value: &[u8]) -> Option<Self> {
        match table {
            _ if table == Table::Turns as u8 => encoding::from_named(value).ok().map(Self::Turn),
            _ if table == Table::Operations as u8 => encoding::from_named(value).ok().map(Self::Operation),
            _ if table == Table::Snapshots as u8 => encoding::from_named(value).ok().map(Self::Snapshot),
            _ => None,
        }
    }
}

/// The records that can still be read behind the damage. There may have been others.
pub type LostRecords = Vec<(ProjectId, LostRecord)>;

/// RocksDB's logs that have anything in them, oldest first.
pub(crate) fn logs(index: &Path) -> Vec<PathBuf> {
    let files = fs::read_dir(index).into_iter().flatten().flatten();
    let files = files.filter(|file| file.metadata().is_ok_and(|about| about.len() > 0)).map(|file| file.path());
    let mut logs: Vec<_> = files.filter(|path| path.extension().is_some_and(|ending| ending == "log")).collect();
    logs.sort_by_key(|path| (path.as_os_str().len(), path.clone()));
    logs
}

/// The records that opening the index would drop, or `None` if it would drop no synced batch. This changes no file.
pub(crate) fn find(home: &Path, options: &Options) -> Result<Option<LostRecords>> {
    let index = home.join("index");
    let readable = DB::open_for_read_only(options, &index, false).map_err(index_fault)?;
    let is_damaged = match synced::read(home) {
        Some(sequence) => readable.latest_sequence_number() < sequence,
        // An earlier version wrote the store. In this mode RocksDB accepts only a log that ends early.
        None => {
            let mut strict = options.clone();
            strict.set_wal_recovery_mode(DBRecoveryMode::TolerateCorruptedTailRecords);
            DB::open_for_read_only(&strict, &index, false).is_err()
        }
    };
    if !is_damaged {
        return Ok(None);
    }
    let mut latest = BTreeMap::new();
    for path in logs(&index) {
        let log = fs::read(&path).at("read", &path)?;
        let blocks: Vec<_> = log.chunks(BLOCK).filter_map(|block| block.get(BLOCK_HEADER..)).collect();
        let batches = blocks.concat();
        for (key, value) in (0..batches.len()).filter_map(|start| put_at(&batches[start..])) {
            if let Some(record) = LostRecord::decode(key[0], value) {
                let is_kept = readable.get_pinned(key).map_err(index_fault)?.is_some_and(|kept| *kept == *value);
                latest.insert(*key, (!is_kept).then_some(record));
            }
        }
    }
    let project = |key: [u8; KEY]| key[1..].first_chunk().map(|&number| ProjectId(u64::from_be_bytes(number)));
    Ok(Some(latest.into_iter().filter_map(|(key, lost)| project(key).zip(lost)).collect()))
}

/// The key and the value, if `bytes` begin as the write of a numbered record does. RocksDB's own reader gives up on the
/// rest of a damaged block, so the records are searched for, as those in a damaged pack are.
fn put_at(bytes: &[u8]) -> Option<(&[u8; KEY], &[u8])> {
    let (key, rest) = bytes.strip_prefix(&PUT)?.split_first_chunk()?;
    // The value's length has seven bits in each byte, lowest first. The top bit says that another byte follows.
    let (digits, rest) = rest.split_at(rest.iter().take(5).position(|byte| byte & 0x80 == 0)? + 1);
    let len = digits.iter().rev().fold(0, |len, digit| len << 7 | usize::from(digit & 0x7f));
    Some((key, rest.get(..len)?))
}

fn first_few(items: impl ExactSizeIterator<Item = String>) -> String {
    let more = (items.len() > NAMED).then(|| format!("{} more", items.len() - NAMED));
    items.take(NAMED).chain(more).collect::<Vec<_>>().join(", ")
}

/// Why a store with these lost records does not open.
pub(crate) fn refusal(lost: &LostRecords) -> Fault {
    let describe = |(_, record): &(ProjectId, LostRecord)| match record.paths() {
        paths if paths.is_empty() => record.id(),
        paths => format!("{} ({})", record.id(), first_few(paths.iter().map(RelPath::to_string))),
    };
    let among =
        if lost.is_empty() { String::new() } else { format!(": {}", first_few(lost.iter().rev().map(describe))) };
    Fault::BadRecord(format!("the index's log cannot be read to its end, and the newest records are cut off{among}"))
}

/// Adds `lost` to what an earlier repair may have set aside and not finished with.
pub(crate) fn set_aside(home: &Path, mut lost: LostRecords) -> Result<()> {
    lost.extend(read_set_aside(home)?.unwrap_or_default());
    let (path, temporary) = (home.join(SET_ASIDE), home.join(SET_ASIDE).with_extension("new"));
    let write = || {
        let mut file = File::create(&temporary)?;
        file.write_all(&encoding::named(&lost))?;
        file.sync_all()?;
        fs::rename(&temporary, &path)?;
        File::open(home)?.sync_all()
    };
    write().at("write", &path)
}

pub(crate) fn read_set_aside(home: &Path) -> Result<Option<LostRecords>> {
    let path = home.join(SET_ASIDE);
    match fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => encoding::from_named(&read.at("read", &path)?).map(Some),
    }
}

pub(crate) fn remove_set_aside(home: &Path) -> Result<()> {
    let path = home.join(SET_ASIDE);
    fs::remove_file(&path).at("remove", &path)
}
