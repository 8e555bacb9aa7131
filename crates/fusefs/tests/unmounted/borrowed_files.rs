//! The copy that a view makes of a borrowed file before it is changed.

use std::fs;
use std::io;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use neuron_fusefs::{Change, NodeId, PROJECT, Rename, View};
use neuron_store_db::{Disk, DiskSeam, DiskStep, Store};

use crate::{begin_turn, find, writes_data_file};

/// Holds up the first write to a data file, until it is told to go on.
struct SlowDisk(Mutex<Option<(Sender<()>, Receiver<()>)>>);

impl DiskSeam for SlowDisk {
    fn around(&self, step: &DiskStep, effect: &mut dyn FnMut() -> io::Result<()>) -> io::Result<()> {
        let gate = self.0.lock().unwrap().take_if(|_| writes_data_file(step));
        if let Some((reached, go_on)) = gate {
            reached.send(()).unwrap();
            go_on.recv_timeout(Duration::from_secs(30)).expect("the view did not answer during the copy");
        }
        effect()
    }
}

#[test]
fn the_view_answers_while_a_borrowed_file_is_copied_and_the_persons_write_does_not_fail_the_change() {
    type Changer = fn(&View, NodeId, NodeId) -> rustix::io::Result<()>;
    let changes: [(Changer, &str, u64); 4] = [
        (|view, _, file| view.write_at(file, 4, b"two\n"), "log", 8),
        (
            |view, _, file| view.change_attributes(file, Change { size: Some(2), ..Change::default() }).map(drop),
            "log",
            2,
        ),
        (|view, dir, file| view.link(file, dir, b"other").map(drop), "other", 4),
        (|view, dir, _| view.rename((dir, b"log"), (dir, b"other"), Rename::NoReplace), "other", 4),
    ];
    for (change, name, size) in changes {
        let (home, project) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        fs::write(project.path().join(".gitignore"), "log\n").unwrap();
        fs::write(project.path().join("log"), "one\n").unwrap();
        let ((reached, has_reached), (go_on, may_go_on)) = (channel(), channel());
        let disk = Disk::with_seam(Arc::new(SlowDisk(Mutex::new(Some((reached, may_go_on))))));
        let store = Arc::new(Store::open_on(home.path(), disk).unwrap());
        let view = begin_turn(&store, project.path()).unwrap();
        let dir = find(&view, NodeId::ROOT, PROJECT);
        let file = find(&view, dir, "log");

        std::thread::scope(|threads| {
            let changing = threads.spawn(|| change(&view, dir, file));
            has_reached.recv_timeout(Duration::from_secs(30)).unwrap();
            fs::write(project.path().join("log"), "one\nthe person's\n").unwrap();
            assert_eq!(find(&view, dir, "log"), file);
            go_on.send(()).unwrap();
            changing.join().unwrap().unwrap();
        });
        assert_eq!(view.status(find(&view, dir, name)).unwrap().attr.size, size);
        assert_eq!(fs::read_to_string(project.path().join("log")).unwrap(), "one\nthe person's\n");
    }
}
