mod encoding;
mod repair;

use std::fs;
use std::io::{self, Read};
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::Path;

use neuron_model::{BlobId, Bytes, Content, Entry, Fault, Tree};
use neuron_store_db::{Batch, Store, Trust};
use tempfile::tempdir;

fn noise(seed: u64, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

fn put(store: &Store, bytes: &[u8], trust: Trust) -> BlobId {
    let (id, len) = store.put_stream(bytes, 0, Path::new("test"), trust).unwrap();
    assert_eq!((id, len), (BlobId::of(bytes), bytes.len() as u64));
    store.commit(Batch::default()).unwrap();
    id
}

fn stream(store: &Store, id: BlobId) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    store.reader(id).read_to_end(&mut bytes).map(|_| bytes)
}

fn packed(home: &Path) -> u64 {
    fs::read_dir(home.join("packs")).unwrap().map(|pack| pack.unwrap().metadata().unwrap().len()).sum()
}

#[test]
fn content_of_every_size_reads_back_whole_and_at_any_offset_after_reopening() {
    let home = tempdir().unwrap();
    let contents = [0, 1, 4096, (384 << 10) - 1, 384 << 10, (384 << 10) + 1, 3 << 20].map(|len| noise(len as u64, len));
    let store = Store::open(home.path()).unwrap();
    let ids = contents.each_ref().map(|bytes| put(&store, bytes, Trust::Index));
    drop(store);
    let (store, mut random) = (Store::open(home.path()).unwrap(), fastrand::Rng::with_seed(1));
    for (bytes, id) in contents.iter().zip(ids) {
        assert!(stream(&store, id).unwrap() == *bytes);
        for _ in 0..50 {
            let (offset, len) = (random.usize(..bytes.len() + 10), random.usize(..500_000));
            let wanted = &bytes[offset.min(bytes.len())..(offset + len).min(bytes.len())];
            assert!(store.read(id, offset as u64, len).unwrap() == wanted, "{offset}+{len} of {}", bytes.len());
        }
    }
}

#[test]
fn a_small_edit_of_a_large_file_or_tree_stores_little() {
    let home = tempdir().unwrap();
    let store = Store::open(home.path()).unwrap();
    let tree = |odd: u32| {
        let file = |n: u32| Entry::File {
            blob: BlobId::of(&(n + u32::from(n == odd) * 99_999).to_le_bytes()),
            size: 1,
            mode: 0o644,
        };
        (0..20_000).map(|n| (Bytes::from(&*format!("f{n}")), file(n))).collect::<Tree>()
    };
    let mut bytes = noise(1, 16 << 20);
    put(&store, &bytes, Trust::Index);
    store.put_tree(tree(0)).unwrap();
    let before = packed(home.path());
    bytes.splice(5_000_000..5_000_000, *b"inserted");
    put(&store, &bytes, Trust::Index);
    let after = packed(home.path());
    assert!(after - before < 800 << 10);
    let id = store.put_tree(tree(10_000)).unwrap();
    assert!(packed(home.path()) - after < 40 << 10);
    assert!(*store.tree(id).unwrap() == tree(10_000));
}

#[test]
fn damage_to_any_byte_of_a_record_is_never_served() {
    let home = tempdir().unwrap();
    let store = Store::open(home.path()).unwrap();
    let text = "some text that compresses\n".repeat(20).into_bytes();
    let id = put(&store, &text, Trust::Index);
    let pack = fs::File::options().read(true).write(true).open(home.path().join("packs/00000001.pack")).unwrap();
    let (original, mut refused) = (fs::read(home.path().join("packs/00000001.pack")).unwrap(), 0);
    for (at, byte) in original.iter().enumerate() {
        pack.write_all_at(&[!byte], at as u64).unwrap();
        match store.read(id, 0, 1000) {
            Ok(bytes) => assert_eq!(bytes, text),
            Err(fault) => refused += usize::from(matches!(fault, Fault::Damaged(_))),
        }
        pack.write_all_at(&[*byte], at as u64).unwrap();
    }
    assert!(refused > original.len() - 5);
}

#[test]
fn a_damaged_copy_is_replaced_by_a_writer_who_trusts_nothing() {
    let home = tempdir().unwrap();
    let bytes = noise(2, 2 << 20);
    let id = put(&Store::open(home.path()).unwrap(), &bytes, Trust::Index);
    let pack = fs::File::options().write(true).open(home.path().join("packs/00000001.pack")).unwrap();
    pack.write_all_at(b"rot", 1 << 20).unwrap();
    assert!(stream(&Store::open(home.path()).unwrap(), id).is_err());
    put(&Store::open(home.path()).unwrap(), &bytes, Trust::Nothing);
    assert!(stream(&Store::open(home.path()).unwrap(), id).unwrap() == bytes);
}

#[test]
fn a_torn_pack_tail_is_harmless() {
    let home = tempdir().unwrap();
    let store = Store::open(home.path()).unwrap();
    let (kept, torn) = (put(&store, b"committed", Trust::Index), noise(3, 5000));
    store.put(&torn).unwrap();
    drop(store);
    let pack = fs::File::options().write(true).open(home.path().join("packs/00000001.pack")).unwrap();
    pack.set_len(pack.metadata().unwrap().len() - 100).unwrap();
    let store = Store::open(home.path()).unwrap();
    assert_eq!(stream(&store, kept).unwrap(), b"committed");
    assert_eq!(stream(&store, put(&store, &torn, Trust::Index)).unwrap(), torn);
}

#[test]
fn a_newer_store_and_a_foreign_directory_are_refused_untouched() {
    for (name, said) in [("format", "format 99"), ("thesis.tex", "other files")] {
        let home = tempdir().unwrap();
        fs::set_permissions(home.path(), fs::Permissions::from_mode(0o755)).unwrap();
        fs::write(home.path().join(name), "neuron-store format 99\n").unwrap();
        let fault = Store::open(home.path()).err().unwrap();
        assert!(matches!(fault, Fault::Format { .. }) && fault.to_string().contains(said), "{fault}");
        assert_eq!(fs::read_dir(home.path()).unwrap().count(), 1);
        assert_eq!(home.path().metadata().unwrap().permissions().mode() & 0o777, 0o755);
    }
}

#[test]
fn content_that_several_threads_store_at_once_is_stored_once() {
    let home = tempdir().unwrap();
    let (store, start, mut bytes) = (Store::open(home.path()).unwrap(), std::sync::Barrier::new(4), vec![0; 8 << 20]);
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    let put = || {
        start.wait();
        store.put(&bytes).unwrap()
    };
    std::thread::scope(|threads| (0..4).for_each(|_| drop(threads.spawn(put))));
    assert!(store.pack_bytes().unwrap() < 8300 << 10);
}
