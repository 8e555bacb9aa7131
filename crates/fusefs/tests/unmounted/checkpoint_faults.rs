//! A view's checkpoints under failed calls and power cuts. `fsync` in a view is a synced checkpoint, so whatever one
//! has reported as done must be in the turn's draft afterwards.

use std::collections::BTreeMap;
use std::sync::Arc;

use neuron_fusefs::{Change, Durability, Lookup, New, NodeId, PROJECT, View};
use neuron_model::{Content, Entry, Tree};
use neuron_store_db::Store;

use crate::disk::{FaultyDisk, every_trial, temporary_dir};
use crate::{begin_turn, find, open_view};

/// A file of this size has a data file of its own. A small one is buffered in memory until a checkpoint stores it.
const LARGE: usize = 257 << 10;
const SMALL: usize = 100;

fn project_node(view: &View) -> rustix::io::Result<NodeId> {
    let Lookup::Found(project) = view.resolve(NodeId::ROOT, PROJECT.as_bytes())? else { panic!("no turn has begun") };
    Ok(project.id)
}

/// A program in the view, which knows what it has written.
struct Program<'a> {
    disk: &'a FaultyDisk,
    view: View,
    written: BTreeMap<&'static str, Vec<u8>>,
}

impl Program<'_> {
    /// Creates or overwrites a file.
    fn write(&mut self, name: &'static str, byte: u8, len: usize) {
        self.disk.withdraw_promise(name);
        self.written.remove(name);
        let (view, content) = (&self.view, vec![byte; len]);
        let write = || {
            let dir = project_node(view)?;
            let file = match view.resolve(dir, name.as_bytes())? {
                Lookup::Found(file) => {
                    view.change_attributes(file.id, Change { size: Some(0), ..Change::default() })?
                }
                _ => view.make(dir, name.as_bytes(), New::Mode(0o100644))?,
            };
            view.write_at(file.id, 0, &content)
        };
        if write().is_ok() {
            self.written.insert(name, content);
        }
    }

    /// Appends to a file that has a data file, with a write that may be answered early.
    fn append(&mut self, name: &'static str, byte: u8) {
        self.disk.withdraw_promise(name);
        let Some(mut content) = self.written.remove(name) else { return };
        let (file, offset) = (find(&self.view, project_node(&self.view).unwrap(), name), content.len());
        content.resize(offset + SMALL, byte);
        let mut answered = Ok(());
        self.view.write_behind(file, offset as u64, &content[offset..], |result| answered = result);
        if answered.is_ok() {
            self.written.insert(name, content);
        }
    }

    fn fsync(&self) {
        if self.view.write_checkpoint(Durability::Synced).is_ok() {
            for (name, content) in &self.written {
                self.disk.promise(name, content);
            }
        }
    }
}

fn work(disk: &FaultyDisk, store: Store) {
    let project = temporary_dir();
    let Ok(view) = begin_turn(&Arc::new(store), project.path()) else { return };
    let mut program = Program { disk, view, written: BTreeMap::new() };
    program.write("large", 1, LARGE);
    program.write("small", 2, SMALL);
    program.fsync();
    // If that failed, this must not succeed without having synced.
    program.fsync();

    // The daemon makes unsynced checkpoints of its own, which leave the next `fsync` nothing new to record.
    for (name, len) in [("later small", SMALL), ("later large", LARGE)] {
        program.write(name, 3, len);
        let _ = program.view.write_checkpoint(Durability::Lazy);
        program.fsync();
    }
    program.write("large", 4, LARGE);
    program.append("large", 5);
    program.fsync();
}

#[test]
fn what_fsync_has_confirmed_survives_any_failure_and_power_cut() {
    every_trial(work, |cut, story| {
        let (store, _dir) = cut.reopen();
        let store = Arc::new(store);
        let view = open_view(&store).unwrap();
        if cut.promises.is_empty() {
            return;
        }
        let draft = store.tree(view.seal(store.put_tree(Tree::default()).unwrap()).unwrap().result).unwrap();
        for (name, content) in &cut.promises {
            let Some(&Entry::File { blob, .. }) = draft.get(name.as_bytes()) else { panic!("{name} is gone: {story}") };
            assert!(store.read(blob, 0, usize::MAX).unwrap() == *content, "{name} is not as synced: {story}");
        }
    });
}

#[test]
fn a_view_knows_whether_its_daemon_ended_with_writes_that_no_checkpoint_had() {
    let (home, project) = (temporary_dir(), temporary_dir());
    let store = Arc::new(Store::open(home.path()).unwrap());
    let has_lost_writes = || open_view(&store).unwrap().has_lost_writes();
    let create = |view: &View, name: &[u8]| {
        let dir = project_node(view).unwrap();
        view.make(dir, name, New::Mode(0o100644)).unwrap();
    };
    let view = begin_turn(&store, project.path()).unwrap();
    create(&view, b"a");
    view.write_checkpoint(Durability::Lazy).unwrap();
    assert!(!has_lost_writes());
    create(&view, b"b");
    drop(view);
    assert!(has_lost_writes());
    open_view(&store).unwrap().abandon().unwrap();
    assert!(has_lost_writes(), "a collection opens the view before the turn is captured");
    drop(begin_turn(&store, project.path()).unwrap());
    assert!(!has_lost_writes());
}
