//! Sound inputs to start from. Those of the store's parsers come out of a fixture.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use neuron_store_db::Table;
use neuron_store_db::parsing::{decode, parse_header};

use crate::RECORD_END;

const REVS: &str = "s1 t1 t1.base t2.result t3.r2 o1.before o1.after o1.rescued m1 00ff10ab @10m @2h30m @3d \
    @2026-03-01T09:00 @2026-03-01T09:00:00.5+01:00";

const REQUESTS: &str = r#"plan {"place":{"cwd":"/a"},"wish":{"verb":"accept","turn":"t3","exclude":["a:1",{"base64":"/w=="}]}}
plan {"place":{"cwd":"/a"},"wish":{"verb":"restore","rev":"s1","paths":["b"],"thread":"main"}}
review.open {"place":{"cwd":"/a"},"scope":{"of":"turn","turn":"t1"},"filter":{"query":"x","kinds":["rename"]}}
turn.resolve {"place":{"cwd":"/a"},"turn":"t1","path":"b/c","choice":{"content":"x"}}
thread.send {"place":{"cwd":"/a"},"thread":"main","text":"x","sender":{"environment":{"A":"b"},"umask":18}}
files.read {"place":{"cwd":"/a"},"path":"b/c"}
plan.status {"plan":"0000000000000000000000000000000000000000000000000000000000000000"}"#;

pub fn seeds(target: &str) -> Vec<Vec<u8>> {
    let dir = tempfile::tempdir().unwrap();
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/../fixtures/format-4.tar.gz");
    assert!(Command::new("tar").args(["-xzf", fixture, "-C"]).arg(dir.path()).status().unwrap().success());
    let packs =
        fs::read_dir(dir.path().join("store/packs")).unwrap().map(|pack| fs::read(pack.unwrap().path()).unwrap());
    let index = rocksdb::DB::open_default(dir.path().join("store/index")).unwrap();
    let records = index.iterator(rocksdb::IteratorMode::Start).map(Result::unwrap);
    match target {
        "packs" => packs.flat_map(|pack| split(&pack)).collect(),
        "trees" => {
            let content = |record: Vec<u8>| Some(decode(parse_header(&record)?.0, record)?.1);
            packs.flat_map(|pack| split(&pack)).filter_map(content).filter(|raw| raw.len() < 4096).collect()
        }
        "journal" => records.filter(|(key, _)| b"tospmle".contains(&key[0])).map(|(_, value)| value.into()).collect(),
        "views" => {
            let mut views = BTreeMap::<_, Vec<_>>::new();
            for (key, value) in records.filter(|(key, _)| key[0] == Table::Views as u8) {
                views.entry(key[..17].to_vec()).or_default().push(value);
            }
            views.into_values().map(|records| records.join(RECORD_END)).collect()
        }
        "import" => crate::turn_files::seeds(),
        "rpc" => {
            let bare = neuron_model::api::METHODS.iter().map(|name| format!(r#"{name} {{"place":{{"cwd":"/a"}}}}"#));
            REQUESTS.lines().map(String::from).chain(bare).map(String::into_bytes).collect()
        }
        _ => REVS.split(' ').map(Into::into).collect(),
    }
}

fn split(mut pack: &[u8]) -> Vec<Vec<u8>> {
    std::iter::from_fn(|| Some(pack.split_off(..parse_header(pack)?.1 as usize)?.to_vec())).collect()
}
