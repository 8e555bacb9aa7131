//! An append that is answered before it is in its data file.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use neuron_fusefs::{Change, Durability, New, NodeId, PROJECT, View};
use neuron_model::{Content, Entry, Tree};
use neuron_store_db::{Disk, DiskSeam, DiskStep, Store};
use rustix::io::{Errno, Result};
use tempfile::TempDir;

use crate::{begin_turn, find, writes_data_file};

/// Where the append begins. A file of this length has a data file.
const LARGE: u64 = 1 << 20;

/// Refuses writes to data files while it is full.
#[derive(Default)]
struct FullDisk(AtomicBool);

impl DiskSeam for FullDisk {
    fn around(&self, step: &DiskStep, effect: &mut dyn FnMut() -> io::Result<()>) -> io::Result<()> {
        if writes_data_file(step) && self.0.load(SeqCst) { Err(Errno::NOSPC.into()) } else { effect() }
    }
}

struct Scene {
    view: View,
    store: Arc<Store>,
    disk: Arc<FullDisk>,
    file: NodeId,
    _dirs: [TempDir; 2],
}

impl Scene {
    fn new() -> Self {
        let (dirs, disk) = ([(); 2].map(|()| tempfile::tempdir().unwrap()), Arc::new(FullDisk::default()));
        let store = Arc::new(Store::open_on(dirs[0].path(), Disk::with_seam(disk.clone())).unwrap());
        let view = begin_turn(&store, dirs[1].path()).unwrap();
        let file = view.make(find(&view, NodeId::ROOT, PROJECT), b"file", New::Mode(0o100644)).unwrap().id;
        view.write_at(file, LARGE - 1, b"!").unwrap();
        Self { view, store, disk, file, _dirs: dirs }
    }

    /// Appends, with a disk that is full from the moment of the answer.
    fn append(&self, offset: u64) -> Result<()> {
        let mut answered = Err(Errno::IO);
        self.view.write_behind(self.file, offset, b"more", |result| {
            answered = result;
            self.disk.0.store(true, SeqCst);
        });
        answered
    }
}

#[test]
fn the_writer_learns_of_a_disk_that_has_no_room_for_the_append() {
    let scene = Scene::new();
    scene.disk.0.store(true, SeqCst);
    assert_eq!(scene.append(LARGE), Err(Errno::NOSPC));
    assert_eq!(scene.view.status(scene.file).unwrap().attr.size, LARGE);
}

#[test]
fn an_append_that_fails_after_its_answer_is_never_left_out() {
    let scene @ Scene { view, store, disk, file, .. } = &Scene::new();
    let base = store.put_tree(Tree::default()).unwrap();
    scene.append(LARGE).unwrap();
    assert_eq!(view.read(*file, LARGE, 10), Err(Errno::NOSPC));
    assert_eq!(scene.append(LARGE + 4), Err(Errno::NOSPC));
    assert!(view.write_checkpoint(Durability::Lazy).is_err() && view.seal(base).is_err());

    disk.0.store(false, SeqCst);
    let result = store.tree(view.seal(base).unwrap().result).unwrap();
    let Some(&Entry::File { blob, .. }) = result.get(b"file") else { panic!("the file is gone") };
    assert_eq!(store.read(blob, LARGE - 1, 10).unwrap(), b"!more");
}

#[test]
fn emptying_the_file_drops_an_append_that_has_failed() {
    for is_checkpointed in [false, true] {
        let scene @ Scene { view, file, .. } = &Scene::new();
        if is_checkpointed {
            view.write_checkpoint(Durability::Synced).unwrap();
        }
        scene.append(LARGE).unwrap();
        view.change_attributes(*file, Change { size: Some(0), ..Change::default() }).unwrap();
        view.write_checkpoint(Durability::Synced).unwrap();
    }
}
