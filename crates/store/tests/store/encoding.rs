//! Pins the compact encoding. The expected bytes are those that bincode 2.0.1 wrote, and must never change.

use std::collections::BTreeMap;
use std::fmt::Debug;

use neuron_model::{BlobId, Bytes, Content, Entry, Fault, Time, Tree, TreeId};
use neuron_store_db::parsing::{compact, from_compact};
use neuron_store_db::{Place, Store};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

fn from_hex(hex: &str) -> Vec<u8> {
    let digits = hex.replace(' ', "");
    (0..digits.len()).step_by(2).map(|at| u8::from_str_radix(&digits[at..at + 2], 16).unwrap()).collect()
}

/// Asserts that `value` is written as `hex`, reads back, and is refused with a byte less or more.
#[track_caller]
fn assert_encoding<T: Serialize + DeserializeOwned + PartialEq + Debug>(value: T, hex: &str) {
    let bytes = from_hex(hex);
    assert_eq!(compact(&value), bytes);
    assert_eq!(from_compact::<T>(&bytes).unwrap(), value);
    for len in 0..bytes.len() {
        assert!(from_compact::<T>(&bytes[..len]).is_err(), "the first {len} bytes were accepted");
    }
    assert!(from_compact::<T>(&[&bytes[..], &[0]].concat()).is_err());
}

#[test]
fn integers_grow_at_the_same_values() {
    assert_encoding([0u64, 250, 251, 0xffff], "00 fa fbfb00 fbffff");
    assert_encoding([0x1_0000u64, 0xffff_ffff, 0x1_0000_0000], "fc00000100 fcffffffff fd0000000001000000");
    assert_encoding([0i64, -1, 1, 125, -126], "00 01 02 fa fbfb00");
    assert_encoding([Time(i64::MAX), Time(i64::MIN)], "fdfeffffffffffffff fdffffffffffffffff");
    assert_encoding((255u8, -1i8, u16::MAX, i16::MIN, u32::MAX, i32::MIN), "ff ff fbffff fbffff fcffffffff fcffffffff");
    assert_encoding((7u128, 1u128 << 64, -2i128), "07 fe00000000000000000100000000000000 03");
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum Shape {
    Unit,
    Newtype(Option<bool>),
    Tuple(String, char),
    Struct {
        map: BTreeMap<u32, f32>,
        #[serde(skip)]
        skipped: u64,
    },
}

#[test]
fn compound_values_keep_their_bytes() {
    let map = BTreeMap::from([(300, 1.0)]);
    let shapes = vec![
        Shape::Unit,
        Shape::Newtype(None),
        Shape::Newtype(Some(true)),
        Shape::Tuple("ab".into(), 'é'),
        Shape::Struct { map, skipped: 0 },
    ];
    assert_encoding(shapes, "05 00 0100 010101 02026162c3a9 0301fb2c010000803f");
    assert_encoding(Place { pack: 1, offset: 70_000, len: 300, is_list: true }, "01 fc70110100 fb2c01 01");
}

#[test]
fn a_tree_keeps_its_bytes_and_is_named_by_their_hash() {
    let entries = [
        (&b"a"[..], Entry::File { blob: BlobId([0x11; 32]), size: 70_000, mode: 0o644 }),
        (b"b", Entry::Symlink { target: "a".into() }),
        (b"c", Entry::Dir { tree: TreeId([0x22; 32]), mode: 0o755 }),
        (b"d", Entry::Borrowed),
        (b"\xff", Entry::Unreadable),
    ];
    let tree: Tree = entries.into_iter().map(|(name, entry)| (Bytes::from(name), entry)).collect();
    let (blob, below) = ("11".repeat(32), "22".repeat(32));
    let hex = format!("05 0161 00 20{blob} fc70110100 fba401 0162 01 0161 0163 02 20{below} fbed01 0164 03 01ff 04");
    assert_encoding(tree.clone(), &hex);

    let home = tempfile::tempdir().unwrap();
    assert_eq!(Store::open(home.path()).unwrap().put_tree(tree).unwrap(), TreeId::of(&from_hex(&hex)));
}

#[test]
fn damaged_lengths_flags_and_variants_are_refused() {
    fn is_refused<T: DeserializeOwned>(hex: &str) -> bool {
        matches!(from_compact::<T>(&from_hex(hex)), Err(Fault::BadRecord(_)))
    }
    let huge = "fdffffffffffffff7f 00";
    assert!(is_refused::<Tree>(huge) && is_refused::<Bytes>(huge) && is_refused::<String>(huge));
    assert!(is_refused::<Vec<()>>(huge) && is_refused::<BTreeMap<u8, u8>>(huge));
    assert!(is_refused::<u32>("fd0100000000000000") && is_refused::<u64>("ff"));
    assert!(is_refused::<bool>("02") && is_refused::<Option<u8>>("0200") && is_refused::<Entry>("05"));
    assert!(is_refused::<String>("01ff") && is_refused::<char>("ff"));
}
