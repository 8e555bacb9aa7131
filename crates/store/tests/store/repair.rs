//! What may go on while the index is rebuilt.

use std::io;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use neuron_model::Content;
use neuron_store_db::{Batch, Disk, DiskSeam, DiskStep, Store};

/// Once it has its channels, this stops the next step on the disk: it sends on the first, and waits for the second.
#[derive(Default)]
struct Gate(Mutex<Option<(Sender<()>, Receiver<()>)>>);

impl DiskSeam for Gate {
    fn around(&self, _: &DiskStep, effect: &mut dyn FnMut() -> io::Result<()>) -> io::Result<()> {
        let channels = self.0.lock().unwrap().take();
        if let Some((reached, opened)) = channels {
            reached.send(()).unwrap();
            opened.recv_timeout(Duration::from_secs(20)).map_err(io::Error::other)?;
        }
        effect()
    }
}

#[test]
fn rebuilding_the_index_does_not_hold_up_others_who_keep_sweeps_off() {
    let (dir, gate) = (tempfile::tempdir().unwrap(), Arc::new(Gate::default()));
    let store = Store::open_on(dir.path(), Disk::with_seam(gate.clone())).unwrap();
    store.put(b"content").and_then(|_| store.commit(Batch::default())).unwrap();
    let ((reached, is_reached), (open, opened)) = (channel(), channel());
    *gate.0.lock().unwrap() = Some((reached, opened));
    std::thread::scope(|threads| {
        let rebuilt = threads.spawn(|| store.reindex());
        is_reached.recv_timeout(Duration::from_secs(20)).unwrap();
        drop(store.pause_sweeps());
        open.send(()).unwrap();
        assert_eq!(rebuilt.join().unwrap().unwrap(), 0);
    });
}
