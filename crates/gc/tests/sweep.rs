use std::io::Read;

use neuron_gc::{Marks, Reference};
use neuron_model::{BlobId, Content, Entry};
use neuron_store_db::{Batch, Store, Trust};
use tempfile::tempdir;

fn noise(seed: u64, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

fn put(store: &Store, bytes: &[u8]) -> BlobId {
    store.put_stream(bytes, 0, "test".as_ref(), Trust::Index).unwrap().0
}

fn read(store: &Store, id: BlobId) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    store.reader(id).read_to_end(&mut bytes).ok().map(|_| bytes)
}

#[test]
fn content_that_is_stored_again_just_before_the_sweep_survives_it() {
    let home = tempdir().unwrap();
    let store = Store::open(home.path()).unwrap();
    let [kept, again, chunked_again, dead] =
        [(1, 5000), (2, 5000), (3, 2 << 20), (4, 2 << 20)].map(|(seed, len)| noise(seed, len));
    let ids = [&kept, &again, &chunked_again, &dead].map(|bytes| put(&store, bytes));
    let tree = store
        .put_tree([("f".into(), Entry::File { blob: ids[0], size: 5000, mode: 0 })].into_iter().collect())
        .unwrap();

    let (sweep, mut marks) = (store.begin_sweep().unwrap(), Marks::default());
    marks.add(&store, &[Reference::Manifest(tree)]).unwrap();
    let fresh = [&again, &chunked_again, &b"written meanwhile".to_vec()].map(|bytes| put(&store, bytes))[2];
    sweep.remove_all_but(&marks.live, neuron_store_db::DeadBytes::MayStay).unwrap();
    store.commit(Batch::default()).unwrap();
    drop(store);

    let store = Store::open(home.path()).unwrap();
    assert!(ids.map(|id| read(&store, id)) == [Some(kept), Some(again), Some(chunked_again), None]);
    assert!(read(&store, fresh).is_some() && store.pack_bytes().unwrap() < 3 << 20);
    assert!(read(&store, put(&store, &dead)) == Some(dead), "what was swept can be stored again");
}

#[test]
fn small_dead_records_between_live_ones_are_repacked_away_while_readers_read() {
    let home = tempdir().unwrap();
    let store = Store::open(home.path()).unwrap();
    let live: Vec<_> = (0..4000).map(|seed| (seed, put(&store, &noise(seed, 500)))).step_by(2).collect();
    let before = store.pack_bytes().unwrap();
    std::thread::scope(|threads| {
        let sweeper = threads.spawn(|| {
            store
                .begin_sweep()
                .unwrap()
                .remove_all_but(&live.iter().map(|(_, id)| *id).collect(), neuron_store_db::DeadBytes::MayStay)
                .unwrap()
        });
        while !sweeper.is_finished() {
            assert!(live.iter().all(|&(seed, id)| read(&store, id) == Some(noise(seed, 500))));
        }
    });
    assert!(store.pack_bytes().unwrap() < before * 55 / 100);
    assert!(live.iter().all(|&(_, id)| store.flaw(id).is_none() && read(&store, id).is_some()));
}

#[test]
fn marking_refuses_to_guess_what_lies_below_a_missing_tree() {
    let home = tempdir().unwrap();
    let store = Store::open(home.path()).unwrap();
    assert!(Marks::default().add(&store, &[Reference::Manifest(neuron_model::TreeId::of(b"never stored"))]).is_err());
}
