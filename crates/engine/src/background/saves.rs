//! Snapshots the person's own saves, once the project has been quiet for a while.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use neuron_journal::Durability;
use neuron_model::{At, Result, Snapshot, SnapshotId};
use neuron_worktree::{Listener, Listing, Progress, Totals, Wakeup};

use crate::access::with_lock;
use crate::base::reservations::Resource;
use crate::base::{Answer, spawn};
use crate::projects::core::Core;
use crate::projects::locked::Locked;
use crate::projects::project::Project;
use crate::vcs::ignored::now_stored;

/// A person who never pauses still gets a snapshot after this many quiet periods' worth of time.
const LONGEST_GROUP: u32 = 6;
/// The least time between two scans while a directory cannot be watched.
const SHORTEST_POLL: Duration = Duration::from_millis(200);
const MESSAGE: &str = "your saves";

pub fn record_snapshot(locked: &Locked<'_>, listing: &Listing, message: String) -> Result<Snapshot> {
    let id = SnapshotId(locked.journal.last_number::<Snapshot>()? + 1);
    let Totals { files, bytes, .. } = listing.totals;
    let mut snapshot = Snapshot::new(id, listing.tree, files, bytes, message);
    snapshot.warnings.extend(now_stored(locked, listing.tree, snapshot.taken, None));
    locked.journal.put(Durability::Synced, |edit| edit.put_snapshot(&snapshot))?;
    Ok(snapshot)
}

/// Takes a snapshot, unless the project is still as the last one has it.
pub fn snapshot_saves(core: &Core, project: &Project, needs: &[Resource]) -> Answer<Arc<Listing>> {
    with_lock(core, project, needs, |locked| {
        let progress = Progress { cancellation: core.own_cancellation(), ..Progress::default() };
        // A file that keeps changing is no reason to keep nothing of the others.
        let listing = locked.scan(&progress)?.listing;
        let last = locked.journal.all::<Snapshot>().next().transpose()?;
        if last.is_none_or(|last| last.expired || last.manifest != listing.tree) {
            record_snapshot(locked, &listing, MESSAGE.into())?;
        }
        Ok(listing)
    })
}

pub fn start_watching(core: &Arc<Core>, project: &Arc<Project>) -> Result<()> {
    let (listener, stop) = Listener::new().at("watch", project.path())?;
    let (core, watched) = (Arc::downgrade(core), project.clone());
    spawn("watch", move || watch(&core, &watched, listener)).at("watch", project.path())?;
    project.set_save_watcher(Some(stop));
    Ok(())
}

fn watch(core: &Weak<Core>, project: &Project, mut listener: Listener) {
    // When the first save came that no snapshot has. What was saved while nobody watched is a group of its own.
    let mut first_save = Some(Instant::now());
    let mut quiet = Duration::ZERO;
    loop {
        let timeout = first_save.map(|since| quiet.min((quiet * LONGEST_GROUP).saturating_sub(since.elapsed())));
        match listener.wait(timeout) {
            Wakeup::Stop => return,
            Wakeup::Change if timeout != Some(Duration::ZERO) => {
                first_save = first_save.or_else(|| Some(Instant::now()))
            }
            Wakeup::Change | Wakeup::Nothing => {
                let Some(core) = core.upgrade() else { return };
                quiet = core.settings().unwrap_or_default().watch.quiet();
                // A snapshot would lack the saves that the editor is making for an operation, and no later one might come.
                let listing = snapshot_saves(&core, project, &[Resource::Editors])
                    .inspect_err(|error| tracing::warn!("cannot keep saves: {error}"));
                if listing.is_ok_and(|listing| listener.follow(project.path(), &listing)) {
                    first_save = None;
                } else {
                    // Where a directory has only now got its watch, or can have none, a save may have gone unheard.
                    first_save = Some(Instant::now());
                    quiet = quiet.max(SHORTEST_POLL);
                }
            }
        }
    }
}
