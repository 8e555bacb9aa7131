//! Gives each parser arbitrary bytes. None may panic, hang or take much memory, and what one accepts must be usable.

#[path = "../../crates/cli/src/moment.rs"]
mod moment;
mod seeds;
mod turn_files;

use std::fs;
use std::sync::{Arc, LazyLock};

use neuron_fusefs::View;
use neuron_model::api::{self, ApiError, EventDoc, OperationDoc, SnapshotDoc, TurnDoc};
use neuron_model::{BlobId, Id, Message, Output, Plan, ProjectId, RelPath, Rev, ThreadName, Tree};
use neuron_store_db::parsing::{compact, decode, from_compact, from_named, named, parse_header};
use neuron_store_db::{Batch, Record, Store, Table};
use serde::de::DeserializeOwned;
use serde::ser::SerializeTuple;
use serde::{Deserialize, Serialize, Serializer};
use tempfile::TempDir;

pub use seeds::seeds;

type Answer<T> = Result<T, ApiError>;

pub const TARGETS: [&str; 7] = ["packs", "trees", "journal", "views", "rpc", "revs", "import"];
/// Separates the records of a view in one input.
const RECORD_END: &[u8] = b"\xfe\xfe";

/// Returns whether the parser accepted the input.
pub fn run(target: &str, bytes: &[u8]) -> bool {
    match target {
        "packs" => pack(bytes),
        "trees" => tree(bytes),
        "journal" => journal(bytes),
        "views" => view(bytes),
        "rpc" => request(bytes).is_some(),
        "revs" => rev(&String::from_utf8_lossy(bytes)),
        "import" => turn_files::import(bytes),
        _ => panic!("the targets are {TARGETS:?}"),
    }
}

thread_local! {
    static STORE: LazyLock<(Arc<Store>, TempDir)> = LazyLock::new(|| {
        let dir = tempfile::tempdir().unwrap();
        (Arc::new(Store::open(dir.path()).unwrap()), dir)
    });
}

fn store() -> Arc<Store> {
    STORE.with(|store| store.0.clone())
}

fn pack(bytes: &[u8]) -> bool {
    let store = store();
    fs::write(store.home().join("packs/00000001.pack"), bytes).unwrap();
    store.reindex().unwrap();
    let Some((id, _)) = parse_header(bytes) else { return false };
    if decode(id, bytes.into()).is_none() {
        return false;
    }
    assert!(store.is_intact(id).unwrap(), "a sound record was not found");
    true
}

fn tree(bytes: &[u8]) -> bool {
    let Ok(tree) = from_compact::<Tree>(bytes) else { return false };
    for (name, entry) in tree.entries() {
        assert!(!matches!(&name[..], b"" | b"." | b"..") && !name.contains(&b'/') && !name.contains(&0));
        assert_eq!(tree.get(name), Some(entry));
    }
    assert_eq!(from_compact::<Tree>(&compact(&tree)).unwrap(), tree);
    true
}

/// A record that is read can be stored again, and shown.
fn record<R: Serialize + DeserializeOwned, D: Serialize>(bytes: &[u8], document: fn(R) -> D) -> bool {
    let Ok(record) = from_named::<R>(bytes) else { return false };
    let again = named(&record);
    assert_eq!(named(&from_named::<R>(&again).unwrap()), again);
    serde_json::to_vec(&document(record)).unwrap();
    true
}

fn journal(bytes: &[u8]) -> bool {
    record(bytes, |turn: neuron_model::Turn| TurnDoc::from(turn))
        | record(bytes, |operation: neuron_model::Operation| OperationDoc::from(operation))
        | record(bytes, |snapshot: neuron_model::Snapshot| SnapshotDoc::from(snapshot))
        | record(bytes, |event: EventDoc| event)
        | record::<Plan, ()>(bytes, drop)
        | record::<Message, ()>(bytes, drop)
        | record::<Output, ()>(bytes, drop)
        | record::<neuron_apply::Intent, ()>(bytes, drop)
}

/// A view's record that is stored as exactly these bytes.
#[derive(Deserialize)]
struct Raw(Vec<u8>);

impl Serialize for Raw {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut tuple = serializer.serialize_tuple(self.0.len())?;
        self.0.iter().try_for_each(|byte| tuple.serialize_element(byte)).and_then(|()| tuple.end())
    }
}

impl Record for Raw {
    const TABLE: Table = Table::Views;
    const COMPACT: bool = true;
    type Key = [u8];
}

/// Nothing here follows a record's path to the host.
fn view(mut bytes: &[u8]) -> bool {
    let (store, project, thread) = (store(), ProjectId(1), ThreadName::default());
    let (mut batch, own) = (Batch::default(), BlobId::of(thread.as_str().as_bytes()));
    for number in 0..32u8 {
        let end = bytes.windows(RECORD_END.len()).position(|pair| pair == RECORD_END).unwrap_or(bytes.len());
        let key = [&own.0[..8], &[number]].concat();
        match &bytes[..end] {
            [] => batch.delete::<Raw>(project, &key),
            record => batch.put(project, &key[..], &Raw(record.into())),
        }
        bytes = bytes.get(end + RECORD_END.len()..).unwrap_or_default();
    }
    store.commit_lazily(batch).unwrap();
    let Ok(view) = View::open(store, project, &thread, Vec::new()) else { return false };
    drop((view.scratch(), view.stored_scratch(), view.cache_scratch(), view.references()));
    true
}

/// A method's name, a space, and its parameters.
fn request(bytes: &[u8]) -> Option<()> {
    let (method, params) = str::from_utf8(bytes).ok()?.split_once(' ')?;
    let understood = api::understand(method, serde_json::from_str(params).ok()?)?;
    assert_eq!(api::understand(method, understood.clone()).as_ref(), Some(&understood));
    Some(())
}

fn rev(text: &str) -> bool {
    if let Ok(path) = serde_json::from_value::<RelPath>(text.into()) {
        assert!(!path.as_path().is_absolute() && path.components().all(|name| name != b".."));
    }
    let Ok(pinned) = moment::pin_down(text.into()) else { return false };
    assert!(!text.starts_with('@') || pinned.parse::<Rev>().is_ok(), "{pinned} is no revision");
    pinned.parse::<Rev>().is_ok() | pinned.parse::<Id>().is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_target_accepts_seeds_and_survives_their_prefixes_and_any_findings() {
        for target in TARGETS {
            let seeds = seeds(target);
            assert!(seeds.iter().filter(|seed| run(target, seed)).count() >= 5, "{target}");
            for seed in seeds.iter().filter(|seed| seed.len() < 1000).take(5) {
                for len in 0..seed.len() {
                    run(target, &seed[..len]);
                }
            }
        }
        // Each one's name starts with its target's.
        for finding in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/findings")).into_iter().flatten().flatten() {
            let name = finding.file_name().into_string().unwrap();
            run(name.split('-').next().unwrap(), &fs::read(finding.path()).unwrap());
        }
    }
}
