//! The files of a directory that has only been read have no nodes. A program must not notice when they get them.

use std::fs;
use std::sync::Arc;

use neuron_fusefs::{Change, Lookups, New, NodeId, PROJECT, Rename, View};
use neuron_store_db::Store;
use rustix::fs::XattrFlags;
use rustix::io::Errno;
use tempfile::TempDir;

use crate::{begin_turn, find, rebase};

/// A turn in which a program has opened `dir/file`.
struct Scene {
    view: View,
    store: Arc<Store>,
    dir: NodeId,
    file: NodeId,
    project: TempDir,
    _home: TempDir,
}

impl Scene {
    fn new() -> Self {
        let (home, project) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let dir = project.path().join("dir");
        fs::create_dir_all(dir.join("inner")).unwrap();
        std::os::unix::fs::symlink("file", dir.join("link")).unwrap();
        fs::write(dir.join(".gitignore"), "ignored\n").unwrap();
        for name in ["file", "ignored", "a", "b", "c", "d"] {
            fs::write(dir.join(name), name).unwrap();
        }
        let store = Arc::new(Store::open(home.path()).unwrap());
        let view = begin_turn(&store, project.path()).unwrap();
        let dir = find(&view, find(&view, NodeId::ROOT, PROJECT), "dir");
        let file = find(&view, dir, "file");
        Self { view, store, dir, file, project, _home: home }
    }

    /// Each entry of `dir` after `offset`: its own offset, its name, and what `stat` shows.
    fn list(&self, offset: u64) -> Vec<(u64, Vec<u8>, String)> {
        let mut entries = Vec::new();
        let listed = self.view.read_dir(self.dir, offset, Lookups::NotCounted, |offset, name, status| {
            entries.push((offset, name.to_vec(), format!("{status:?}")));
            true
        });
        listed.map(|()| entries).unwrap()
    }
}

#[test]
fn a_listing_and_its_offsets_stay_the_same_when_the_files_get_nodes() {
    let scene = Scene::new();
    let before = scene.list(0);
    assert_eq!(before.len(), 11);
    for (index, (offset, ..)) in before.iter().enumerate() {
        assert_eq!(scene.list(*offset), before[index + 1..]);
    }
    assert_eq!(scene.view.make(scene.dir, b"file", New::Mode(0o100644)).err(), Some(Errno::EXIST));
    assert_eq!(scene.list(0), before);
}

#[test]
fn an_open_file_keeps_its_number_and_content_through_any_first_change() {
    type Changer = fn(&View, NodeId, NodeId) -> rustix::io::Result<()>;
    let changes: [(Changer, &[u8], u32); 8] = [
        (|view, _, file| view.write_at(file, 4, b"!"), b"file!", 1),
        (|view, _, file| view.allocate(file, 0, 5, rustix::fs::FallocateFlags::empty()), b"file\0", 1),
        (
            |view, _, file| view.change_attributes(file, Change { size: Some(2), ..Change::default() }).map(drop),
            b"fi",
            1,
        ),
        (|view, _, file| view.set_xattr(file, b"user.a", Some(b"b"), XattrFlags::empty()), b"file", 1),
        (|view, dir, file| view.link(file, find(view, dir, "inner"), b"other").map(drop), b"file", 2),
        (|view, dir, _| view.rename((dir, b"file"), (dir, b"a"), Rename::Exchange), b"file", 1),
        (|view, dir, _| view.rename((dir, b"a"), (dir, b"file"), Rename::Replace), b"file", 0),
        (|view, dir, _| view.unlink(dir, b"file"), b"file", 0),
    ];
    for (change, content, links) in changes {
        let Scene { view, dir, file, .. } = &Scene::new();
        change(view, *dir, *file).unwrap();
        assert_eq!((&*view.read(*file, 0, 100).unwrap(), view.status(*file).unwrap().links), (content, links));
    }
}

#[test]
fn a_file_whose_directory_the_person_removed_can_be_read_until_it_is_closed() {
    let Scene { view, store, dir, file, project, .. } = &Scene::new();
    let closed = find(view, *dir, "a");
    view.forget(closed, 1);
    fs::remove_dir_all(project.path().join("dir")).unwrap();
    rebase(view, store, project.path()).unwrap();

    assert_eq!(view.status(closed).err(), Some(Errno::STALE));
    assert_eq!(view.read(*file, 0, 100).unwrap(), b"file");
    assert_eq!(view.write_at(*file, 0, b"lost"), Err(Errno::STALE));
    view.forget(*file, 1);
    assert_eq!(view.status(*file).err(), Some(Errno::STALE));
}
