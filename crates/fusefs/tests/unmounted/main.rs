//! A view that is called directly, with no mount.

mod borrowed_files;
mod checkpoint_faults;
#[path = "../../../store/tests/disk_faults/disk.rs"]
mod disk;
mod listed_files;
mod write_behind;

use std::path::Path;
use std::sync::Arc;

use neuron_fusefs::{Lookup, NodeId, View};
use neuron_model::{ProjectId, Result};
use neuron_store_db::{DiskStep, Store};
use neuron_workspace::{Base, Processes};
use neuron_worktree::{Progress, Root, Scanner};

fn open_view(store: &Arc<Store>) -> Result<View> {
    View::open(store.clone(), ProjectId(1), &Default::default(), Vec::new())
}

/// Begins a turn on the project as it is now.
fn rebase(view: &View, store: &Store, project: &Path) -> Result<()> {
    let scan = Scanner::new(ProjectId(1)).scan(store, &Root::open(project, Vec::new())?, &Progress::default())?;
    let (left_out, hidden) = Default::default();
    let base = Base { root: project, scan: &scan, caches: &[], left_out, hidden, unwanted: &[] };
    view.begin_turn(base, Processes::None)?;
    Ok(())
}

fn begin_turn(store: &Arc<Store>, project: &Path) -> Result<View> {
    let view = open_view(store)?;
    rebase(&view, store, project)?;
    Ok(view)
}

fn find(view: &View, dir: NodeId, name: &str) -> NodeId {
    let Ok(Lookup::Found(status)) = view.resolve(dir, name.as_bytes()) else { panic!("{name} is missing") };
    status.id
}

fn writes_data_file(step: &DiskStep) -> bool {
    matches!(step, DiskStep::Write(path) if path.iter().any(|name| name == "views"))
}
