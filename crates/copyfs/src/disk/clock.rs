//! Makes stamps trustworthy. The kernel's clock for files is coarse, so two writes in one tick can leave the same stamp.

use std::thread::sleep;
use std::time::Duration;

use neuron_worktree::{Stamp, coarse_now};

/// A ctime further ahead than this was made before the clock was set back, and a write now would not repeat it.
const LONGEST_TICK: Duration = Duration::from_millis(50);
const POLL_INTERVAL: Duration = Duration::from_micros(250);

/// Waits until a write to any of these files would give it a later ctime.
pub fn wait_past<'a>(stamps: impl IntoIterator<Item = &'a Stamp>) {
    let limit = coarse_now().plus(LONGEST_TICK);
    let newest = stamps.into_iter().filter(|stamp| stamp.ctime <= limit).max_by_key(|stamp| stamp.ctime);
    while newest.is_some_and(|stamp| stamp.changed_since(coarse_now())) {
        sleep(POLL_INTERVAL);
    }
}
