//! Has a real engine import a turn file, apply it and undo it. An input is the file's body before compression, unless it starts as
//! a whole file does.

use std::cell::RefCell;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use neuron_copyfs::CopyBackend;
use neuron_engine::{Context, Engine, Options};
use neuron_model::api::{ImportTurn, Perform, Place, PlanRequest, Reject};
use neuron_model::{BlobId, ThreadName, TurnState};
use neuron_store_db::Store;
use serde_json::{Value, json};
use tempfile::TempDir;

const SIGNATURE: &[u8] = b"neuron-store turn 1\n";
/// After this many inputs the store is made anew, so that its size says nothing of any one of them.
const INPUTS_PER_STORE: usize = 2000;

struct World {
    engine: Engine,
    dir: TempDir,
    inputs: usize,
}

thread_local! {
    static WORLD: RefCell<Option<World>> = const { RefCell::new(None) };
}

impl World {
    /// The project has a file, a directory, and a link that leads out of it.
    fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let project = dir.path().join("home/project");
        fs::create_dir_all(project.join("d")).and_then(|()| fs::create_dir(project.join(".git"))).unwrap();
        for name in ["a", "d/b", "../outside"] {
            fs::write(project.join(name), "0\n").unwrap();
        }
        symlink("..", project.join("up")).unwrap();
        let store = Arc::new(Store::open(&dir.path().join("store")).unwrap());
        let engine = Engine::start(Options::new(store.clone(), Arc::new(CopyBackend::new(store)))).unwrap();
        Self { engine, dir, inputs: 0 }
    }

    /// Returns whether the file was accepted.
    fn import(&self, content: &[u8]) -> bool {
        let (home, file) = (self.dir.path().join("home"), self.dir.path().join("turn"));
        fs::write(&file, content).unwrap();
        let (project, context, before) = (home.join("project"), Context::new(self.engine.connect()), picture(&home));
        let (place, thread) = (Place { cwd: project.as_path().into(), home: None }, ThreadName::default());
        let request = ImportTurn { place: place.clone(), thread: thread.clone(), file: file.as_path().into() };
        let imported = self.engine.call(request, &context);
        assert_eq!(picture(&home), before, "importing wrote something");
        let Ok(turn) = imported else { return false };
        if turn.state == TurnState::NoChange {
            return true;
        }
        assert_eq!(turn.state, TurnState::Held);

        let _ = self.engine.call(Perform { place: place.clone(), wish: PlanRequest::accept(turn.id) }, &context);
        let is_guarded =
            |(path, _): &&(PathBuf, _)| !path.starts_with(&project) || path.starts_with(project.join(".git"));
        assert!(picture(&home).iter().filter(is_guarded).eq(before.iter().filter(is_guarded)), "the turn got out");
        if self.engine.call(Reject { place: place.clone(), turn: turn.id }, &context).is_err()
            && picture(&home) != before
        {
            self.engine.call(Perform { place, wish: PlanRequest::Undo { thread, merge: false } }, &context).unwrap();
        }
        assert_eq!(picture(&home), before, "undo did not give the project back");
        true
    }
}

impl Drop for World {
    fn drop(&mut self) {
        self.engine.shut_down();
    }
}

/// Every path below `dir`, with a file's content or a link's target.
fn picture(dir: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    let mut found = Vec::new();
    for path in fs::read_dir(dir).into_iter().flatten().map(|entry| entry.unwrap().path()) {
        match fs::read_link(&path) {
            Ok(target) => found.push((path, target.into_os_string().into_encoded_bytes())),
            Err(_) => {
                found.extend(picture(&path).into_iter().chain([(path.clone(), fs::read(path).unwrap_or_default())]))
            }
        }
    }
    found.sort();
    found
}

pub fn import(bytes: &[u8]) -> bool {
    let content = if bytes.starts_with(SIGNATURE) { bytes.to_vec() } else { whole_file(bytes) };
    let mut world = WORLD.take().filter(|world| world.inputs < INPUTS_PER_STORE).unwrap_or_else(World::new);
    world.inputs += 1;
    let is_accepted = world.import(&content);
    WORLD.set(Some(world));
    is_accepted
}

fn whole_file(body: &[u8]) -> Vec<u8> {
    [SIGNATURE, &zstd::encode_all(body, 1).unwrap()].concat()
}

pub fn seeds() -> Vec<Vec<u8>> {
    let file =
        |text: &str| json!({ "File": { "blob": BlobId::of(text.as_bytes()), "size": text.len(), "mode": 0o644 } });
    let (old, new, dir, none) = (file("0\n"), file("1\n"), json!({ "Dir": { "mode": 0o755 } }), Value::Null);
    let link = json!({ "Symlink": { "target": ".." } });
    let change = |path: &str, before: &Value, after: &Value| json!({ "path": path, "before": before, "after": after });
    let body = |changes: Vec<Value>, repositories: Value| {
        let line = json!({ "message": "m", "changes": changes, "repositories": repositories, "dependencies": ["v"] })
            .to_string();
        let mut texts: Vec<_> =
            ["0\n", "1\n"].into_iter().filter(|text| line.contains(&BlobId::of(text.as_bytes()).to_string())).collect();
        texts.sort_by_key(|text| BlobId::of(text.as_bytes()));
        format!("{line}\n{}", texts.concat()).into_bytes()
    };
    let repository =
        json!([{ "path": "d", "is_sha256": false, "before": null, "after": [["HEAD", BlobId::of(b"0\n"), 2]] }]);
    let mut seeds = vec![
        body(vec![change("a", &old, &new)], json!([])),
        body(vec![change("d", &dir, &link), change("d/b", &old, &none)], json!([])),
        body(vec![change("a", &old, &dir), change("a/x", &none, &new), change("n/e/w", &none, &link)], json!([])),
        body(vec![change("up/outside", &old, &new)], json!([])),
        body(vec![change("up", &link, &dir), change("up/outside", &none, &new)], json!([])),
        body(vec![change("d/b", &old, &none)], repository),
    ];
    seeds.push(whole_file(&seeds[0]));
    seeds
}
