//! Which of a view's data files exist, and what the next checkpoint must do about them.

use std::collections::{HashMap, HashSet};

use crate::graph::node::Upper;
use crate::graph::unsaved::UnsavedMark;

/// No further file is buffered while a view has this many bytes in memory, counting those that a checkpoint is storing.
const MOST_BUFFERED: u64 = 12 << 20;

/// A data file is named by a number, and the numbers count up.
#[derive(Default)]
pub struct DataState {
    /// The newest data file.
    pub last: u64,
    /// The newest data file that a checkpoint may name.
    pub checkpointed: u64,
    /// The files that were written since their last sync.
    pub unsynced: HashSet<u64>,
    /// The files whose sync has failed in this turn. The kernel reports that once and then forgets their pages, so a
    /// later sync of them that succeeds proves nothing.
    pub failed_to_sync: HashSet<u64>,
    /// The newest data file whose name is durable.
    pub last_synced_name: u64,
    /// Whether a checkpoint has written records since the last one that was synced.
    pub has_unsynced_records: bool,
    pub unsaved: UnsavedMark,
    /// The files that are no longer used, and are named by no checkpoint.
    pub dead: Vec<u64>,
    /// The files that are no longer used, but that the checkpoint which a crash would bring back needs.
    pub retired: Vec<u64>,
    /// The files that are kept as the latest turn found them, each with the length that it had.
    pub kept: HashMap<u64, u64>,
    /// Bytes written to memory since the last checkpoint began.
    pub buffered: u64,
    /// Bytes in memory that the checkpoint under way is storing.
    pub being_stored: u64,
    /// Whether the disk had ample room at the last checkpoint. Otherwise each write goes there at once, so that it is
    /// the writer who learns of a full disk.
    pub disk_has_room: bool,
}

impl DataState {
    pub fn has_room_to_buffer(&self) -> bool {
        self.disk_has_room && self.buffered + self.being_stored < MOST_BUFFERED
    }

    /// Whether a checkpoint is due before its time.
    pub fn needs_early_checkpoint(&self) -> bool {
        self.buffered > MOST_BUFFERED / 3
    }

    /// Notes that a file no longer uses its data file.
    pub fn retire(&mut self, upper: Option<Box<Upper>>) {
        let Some(Upper { data, .. }) = upper.map(|upper| *upper) else { return };
        self.unsynced.remove(&data);
        self.failed_to_sync.remove(&data);
        if data > self.checkpointed {
            self.dead.push(data);
        } else {
            self.retired.push(data);
        }
    }
}
