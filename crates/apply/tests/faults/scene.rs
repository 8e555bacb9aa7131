//! A small project, an operation on it, and what must be true afterwards.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use neuron_apply::{ApplyError, CleanUp, Seam, Writer, execute, open_intents, settle};
use neuron_model::*;
use neuron_store_db::Store;
use neuron_worktree::Root;
use tempfile::TempDir;

#[derive(Clone, Debug, PartialEq)]
pub enum Thing {
    File(u32, String),
    Link(String),
    Dir(u32),
}

pub type Picture = BTreeMap<String, Thing>;

/// The project before and after.
pub struct Change(pub Picture, pub Picture);

fn file(text: &str) -> Thing {
    Thing::File(0o644, format!("{text}\n"))
}

fn picture<const N: usize>(things: [(&str, Thing); N]) -> Picture {
    things.into_iter().map(|(path, thing)| (path.into(), thing)).collect()
}

pub fn one_edit() -> Change {
    Change(picture([("edit", file("old"))]), picture([("edit", file("new"))]))
}

pub fn edit_create_delete() -> Change {
    Change(
        picture([("edit", file("old")), ("gone", file("doomed"))]),
        picture([("edit", file("new")), ("made", file("fresh"))]),
    )
}

/// A directory with enough in it to be staged whole.
pub fn new_directory() -> Change {
    let (open, locked) = (Thing::Dir(0o755), Thing::Dir(0o555));
    let after = [("n", open), ("n/a", file("a")), ("n/ro", locked), ("n/ro/b", Thing::Link("../a".into()))];
    Change(Picture::new(), picture(after))
}

pub fn every_shape() -> Change {
    let Change(mut before, mut after) = edit_create_delete();
    let (open, locked) = (Thing::Dir(0o755), Thing::Dir(0o555));
    before.extend(picture([
        ("d", open.clone()),
        ("d/x", file("x")),
        ("f", file("f")),
        ("link", Thing::Link("f".into())),
    ]));
    after.extend(picture([
        ("d", file("was a directory")),
        ("f", locked.clone()),
        ("f/in", file("in")),
        ("link", file("real")),
    ]));
    before.extend(picture([("mode", open), ("ro", locked.clone()), ("ro/file", Thing::File(0o444, "frozen".into()))]));
    after.extend(picture([("mode", Thing::Dir(0o700)), ("ro", locked), ("ro/file", Thing::Link("/nowhere".into()))]));
    Change(before, after)
}

/// In memory, where a sync costs nothing; what a power cut would lose is simulated.
pub struct Stage {
    pub store: Store,
    pub dir: TempDir,
    scenes: u64,
}

pub struct Scene<'a> {
    pub change: &'a Change,
    pub path: PathBuf,
    store: &'a Store,
    root: Root,
    project: ProjectId,
}

impl Stage {
    pub fn new() -> Self {
        let dir = TempDir::new_in("/dev/shm").unwrap();
        Self { store: Store::open(&dir.path().join("store")).unwrap(), dir, scenes: 0 }
    }

    pub fn scene<'a>(&'a mut self, change: &'a Change) -> Scene<'a> {
        self.scenes += 1;
        let path = self.dir.path().join(format!("{}/project", self.scenes));
        fs::create_dir_all(&path).unwrap();
        for (name, thing) in &change.0 {
            match thing {
                Thing::File(_, text) => fs::write(path.join(name), text).unwrap(),
                Thing::Link(target) => symlink(target, path.join(name)).unwrap(),
                Thing::Dir(_) => fs::create_dir(path.join(name)).unwrap(),
            }
        }
        for (name, thing) in &change.0 {
            if let Thing::File(mode, _) | Thing::Dir(mode) = thing {
                fs::set_permissions(path.join(name), Permissions::from_mode(*mode)).unwrap();
            }
        }
        Scene {
            change,
            root: Root::open(&path, Vec::new()).unwrap(),
            path,
            store: &self.store,
            project: ProjectId(self.scenes),
        }
    }
}

impl Scene<'_> {
    fn writer<'a>(&'a self, seam: &'a dyn Seam) -> Writer<'a> {
        Writer { root: &self.root, store: self.store, project: self.project, seam }
    }

    fn leaf(&self, thing: Option<&Thing>) -> Option<Leaf> {
        Some(match thing? {
            Thing::File(mode, text) => {
                Leaf::File { blob: self.store.put(text.as_bytes()).unwrap(), size: text.len() as u64, mode: *mode }
            }
            Thing::Link(target) => Leaf::Symlink { target: target.as_str().into() },
            &Thing::Dir(mode) => Leaf::Dir { mode },
        })
    }

    /// `None` after a crash.
    pub fn apply(&self, seam: &dyn Seam) -> Option<Result<CleanUp, ApplyError>> {
        let Change(before, after) = self.change;
        let paths: std::collections::BTreeSet<_> =
            before.keys().chain(after.keys()).filter(|path| before.get(*path) != after.get(*path)).collect();
        let action = |path: &String| Action {
            path: RelPath::new(path.as_str()).unwrap(),
            expected: self.leaf(before.get(path)),
            target: self.leaf(after.get(path)),
        };
        let mut operation = Operation::new(
            OpId(1),
            PlanId::of(b""),
            Verb::Accept,
            History::default(),
            paths.into_iter().map(action),
            Time(0),
        );
        catch_unwind(AssertUnwindSafe(|| execute(self.writer(seam), &mut operation, &|_, _| Ok(())))).ok()
    }

    /// What the next command does first. Returns whether it got to the end.
    pub fn recover(&self, seam: &dyn Seam) -> bool {
        open_intents(self.store, self.project).unwrap().iter().all(|intent| {
            let mut operation = self.operation().unwrap();
            matches!(
                catch_unwind(AssertUnwindSafe(|| settle(self.writer(seam), intent, &mut operation, &|_, _| Ok(())))),
                Ok(Ok(CleanUp::Done))
            )
        })
    }

    /// The operation as the journal has it.
    pub fn operation(&self) -> Option<Operation> {
        self.store.get(self.project, &OpId(1)).unwrap()
    }

    pub fn picture(&self) -> Picture {
        fn walk(dir: &Path, prefix: &str, found: &mut Picture) {
            for entry in fs::read_dir(dir).unwrap().map(|entry| entry.unwrap()) {
                let (name, about) = (format!("{prefix}{}", entry.file_name().display()), entry.metadata().unwrap());
                let mode = about.permissions().mode() & 0o7777;
                let thing = match fs::read_link(entry.path()) {
                    Ok(target) => Thing::Link(target.display().to_string()),
                    Err(_) if about.is_dir() => Thing::Dir(mode),
                    Err(_) => Thing::File(mode, fs::read_to_string(entry.path()).unwrap()),
                };
                if about.is_dir() {
                    walk(&entry.path(), &format!("{name}/"), found);
                }
                found.insert(name, thing);
            }
        }
        let mut found = Picture::new();
        walk(&self.path, "", &mut found);
        found
    }

    /// Checks the promise. The person saved each of `saved` at `victim`. Returns how the operation ended.
    pub fn check(&self, victim: Option<&str>, saved: &[&str], story: &str) -> OperationState {
        let (mut now, operation, Change(before, after)) = (self.picture(), self.operation(), self.change);
        let story = format!("{story}\nproject: {now:?}\noperation: {operation:?}");
        assert!(
            now.keys().all(|path| before.contains_key(path) || after.contains_key(path)),
            "a temporary is left: {story}"
        );

        let rescued = operation.iter().flat_map(|operation| &operation.rescued);
        let rescued = rescued.map(|rescued| self.store.read(rescued.leaf.hash().unwrap(), 0, 1000).unwrap());
        let mut kept: Vec<_> = rescued.map(|bytes| String::from_utf8(bytes).unwrap()).collect();
        assert!(victim.is_some() || kept.is_empty(), "something of ours was taken for a save: {story}");
        kept.extend(victim.and_then(|path| now.remove(path)).map(|thing| format!("{thing:?}")));
        assert!(saved.iter().all(|words| kept.iter().any(|text| text.contains(words))), "a save is lost: {story}");

        let others = |side: &Picture| {
            side.clone().into_iter().filter(|(path, _)| Some(path.as_str()) != victim).collect::<Picture>()
        };
        let emptied = operation.as_ref().map(|operation| operation.emptied.clone()).unwrap_or_default();
        let state = operation.map_or(OperationState::RolledBack, |operation| operation.state);
        match state {
            OperationState::Committed => assert_eq!(now, others(after), "{story}"),
            OperationState::RolledBack => assert_eq!(now, others(before), "{story}"),
            OperationState::RecoveryRequired => {
                let is_a_side = |(path, thing): (&String, &Thing)| {
                    matches!(thing, Thing::Dir(_)) || before.get(path) == Some(thing) || after.get(path) == Some(thing)
                };
                assert!(now.iter().all(is_a_side), "{story}");
                let is_file =
                    |side: &Picture, path: &str| matches!(side.get(path), Some(Thing::File(..) | Thing::Link(_)));
                for path in before.keys().filter(|path| is_file(before, path) && is_file(after, path)) {
                    let is_noted = emptied.iter().any(|noted| noted.as_bytes() == path.as_bytes());
                    assert!(
                        now.contains_key(path) || is_noted || Some(path.as_str()) == victim,
                        "{path} is gone: {story}"
                    );
                }
            }
            OperationState::Applying => panic!("no outcome: {story}"),
        }
        state
    }
}

impl Drop for Scene<'_> {
    fn drop(&mut self) {
        for name in ["ro", "f", "n/ro"] {
            let _ = fs::set_permissions(self.path.join(name), Permissions::from_mode(0o755));
        }
        let _ = fs::remove_dir_all(self.path.parent().unwrap());
    }
}
