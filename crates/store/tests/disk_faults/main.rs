//! The store under failed calls, power cuts and a damaged log.

mod disk;

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use disk::{FaultyDisk, every_trial, temporary_dir};
use neuron_model::{BlobId, Content, ProjectId, Result, Snapshot, SnapshotId, Time, TreeId};
use neuron_store_db::{Batch, Record, Store, Table};
use serde::{Deserialize, Serialize};

const PROJECT: ProjectId = ProjectId(1);

#[derive(Serialize, Deserialize)]
struct Named(BlobId);

impl Record for Named {
    const TABLE: Table = Table::Notes;
    type Key = str;
}

fn content(name: &str) -> Vec<u8> {
    let mut bytes = vec![0; 3000];
    fastrand::Rng::with_seed(name.as_bytes()[0].into()).fill(&mut bytes);
    bytes
}

fn batch_with(store: &Store, name: &str) -> Result<Batch> {
    let mut batch = Batch::default();
    batch.put(PROJECT, name, &Named(store.put(&content(name))?));
    Ok(batch)
}

/// Commits, commits lazily, deletes and sweeps. It goes on after a failure, as the daemon's next request would.
fn work(disk: &FaultyDisk, store: Store) {
    let commit = |name| {
        if batch_with(&store, name).and_then(|batch| store.commit(batch)).is_ok() {
            disk.promise(name, &content(name));
        }
    };
    // Dead records between live ones leave no whole block to free, so the sweep has to rewrite the pack.
    for (live, dead) in [("a", "1"), ("b", "2"), ("c", "3")] {
        commit(live);
        let _ = store.put(&content(dead));
    }
    let _ = batch_with(&store, "lazy").and_then(|batch| store.commit_lazily(batch));

    disk.withdraw_promise("b");
    let mut deletion = Batch::default();
    deletion.delete::<Named>(PROJECT, "b");
    let _ = store.commit_lazily(deletion);
    let live: HashSet<_> = store.newest::<Named>(PROJECT).map(|record| record.unwrap().0).collect();
    let _ = store.begin_sweep().and_then(|sweep| sweep.remove_all_but(&live, neuron_store_db::DeadBytes::MayStay));
    commit("d");
}

#[test]
fn after_any_failure_and_power_cut_every_commit_is_there_and_every_record_has_its_content() {
    every_trial(work, |cut, story| {
        let (store, _dir) = cut.reopen();
        let mut found = HashSet::new();
        for record in store.descending::<Named>(PROJECT, b"") {
            let (name, Named(blob)) = record.unwrap();
            let name = String::from_utf8(name).unwrap();
            assert!(store.read(blob, 0, usize::MAX).is_ok_and(|bytes| bytes == content(&name)), "{name}: {story}");
            found.insert(name);
        }
        assert!(cut.promises.keys().all(|name| found.contains(name)), "{story}");
    });
}

fn snapshot(number: u64) -> Batch {
    let (id, manifest, message) = (SnapshotId(number), TreeId([7; 32]), "x".repeat(9000));
    let record = Snapshot {
        id,
        manifest,
        files: 0,
        bytes: 0,
        message,
        taken: Time(0),
        pinned: false,
        expired: false,
        warnings: Vec::new(),
    };
    let mut batch = Batch::default();
    batch.put(PROJECT, &id, &record);
    batch
}

/// Leaves six synced snapshots and a lazy one in a log of several blocks. Returns the log and where the sixth ends.
fn fill_log(home: &Path) -> (PathBuf, usize) {
    let store = Store::open(home).unwrap();
    (1..=6).for_each(|number| store.commit(snapshot(number)).unwrap());
    let mut files = fs::read_dir(home.join("index")).unwrap().map(|entry| entry.unwrap().path());
    let log = files.find(|path| path.extension().is_some_and(|ending| ending == "log")).unwrap();
    let synced = log.metadata().unwrap().len() as usize;
    store.commit_lazily(snapshot(7)).unwrap();
    (log, synced)
}

fn alter(path: &Path, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(path).unwrap();
    change(&mut bytes);
    fs::write(path, bytes).unwrap();
}

#[test]
fn a_log_whose_unsynced_tail_is_torn_opens() {
    let tears: [fn(&mut Vec<u8>, usize); 2] =
        [|log, synced| log.truncate(synced + 100), |log, synced| log[synced + 100..synced + 4196].fill(0)];
    for tear in tears {
        let home = temporary_dir();
        let (log, synced) = fill_log(home.path());
        alter(&log, |bytes| tear(bytes, synced));
        assert_eq!(Store::open(home.path()).unwrap().newest::<Snapshot>(PROJECT).count(), 6);
    }
}

#[test]
fn a_log_that_has_lost_a_synced_batch_is_refused_until_it_is_salvaged() {
    // The fourth of these makes a record's length point past the end, which RocksDB alone takes for a torn tail.
    let damages: [fn(&mut Vec<u8>, usize); 5] = [
        |log, _| log[0] ^= 1,
        |log, _| log[20_000] ^= 1,
        |log, synced| log[synced - 1] ^= 1,
        |log, _| log[(32 << 10) + 5] ^= 0x70,
        |log, _| log.clear(),
    ];
    for (number, damage) in damages.into_iter().enumerate() {
        let home = temporary_dir();
        let (log, synced) = fill_log(home.path());
        alter(&log, |bytes| damage(bytes, synced));
        for _ in 0..2 {
            let refusal = Store::open(home.path()).err().unwrap_or_else(|| panic!("damage {number} went unnoticed"));
            assert!(refusal.to_string().contains("newest records are cut off"), "{refusal}");
        }
        Store::salvage(home.path()).unwrap();
        let store = Store::open(home.path()).unwrap();
        let (kept, lost) = (store.newest::<Snapshot>(PROJECT).count(), store.lost_records().unwrap().unwrap());
        assert_eq!(kept + lost.len(), if number == 4 { 0 } else { 7 }, "damage {number}");
    }
}

#[test]
fn damage_to_the_log_of_an_earlier_version_is_noticed_too() {
    let home = temporary_dir();
    let (log, _) = fill_log(home.path());
    fs::remove_file(home.path().join("synced")).unwrap();
    alter(&log, |bytes| bytes[20_000] ^= 1);
    assert!(Store::open(home.path()).is_err());
}
