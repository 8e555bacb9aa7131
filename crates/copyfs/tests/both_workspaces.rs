//! Holds a copy and a FUSE view to the same results. Each test runs once with each, and the view is really mounted.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use neuron_copyfs::CopyBackend;
use neuron_fusefs::{FuseBackend, Mount, MountHost};
use neuron_model::{Cancellation, Content, Entry, Fault, Found, Leaf, ProjectId, RelPath, ThreadName, TreeId};
use neuron_store_db::Store;
use neuron_workspace::{Backend, Base, Capture, CaptureLimit, Directories, Processes, Workspace};
use neuron_worktree::{Progress, Root, Scan, Scanner};
use tempfile::TempDir;

const PROJECT: ProjectId = ProjectId(1);

struct Mounts {
    parent: PathBuf,
    count: AtomicU64,
}

impl MountHost for Mounts {
    fn mount_somewhere(&self, mount: &dyn Fn(PathBuf) -> io::Result<Mount>) -> io::Result<Mount> {
        mount(self.parent.join(self.count.fetch_add(1, Relaxed).to_string()))
    }

    fn flush_mappings(&self, _: &Path) -> io::Result<()> {
        Err(io::Error::other("these tests map no file"))
    }
}

struct World {
    /// `None` only while it is being opened again.
    workspace: Option<Arc<dyn Workspace>>,
    backend: Box<dyn Backend>,
    store: Arc<Store>,
    project: PathBuf,
    cache: PathBuf,
    /// What the latest turn began from, and where its files are.
    turn: Option<(TreeId, Directories)>,
    _dir: TempDir,
}

/// Runs `test` with each kind of workspace, in a project that `setup` has filled. `../cache` is a cache.
fn with_both(setup: &str, test: impl Fn(&mut World) + Sync) {
    for kind in ["copy", "FUSE"] {
        let dir = tempfile::tempdir().unwrap();
        let top = dir.path().canonicalize().unwrap();
        let store = Arc::new(Store::open(&top.join("store")).unwrap());
        let mounts = Arc::new(Mounts { parent: top.join("mounts"), count: AtomicU64::new(0) });
        let backend: Box<dyn Backend> = match kind {
            "copy" => Box::new(CopyBackend::new(store.clone())),
            _ => Box::new(FuseBackend::new(store.clone(), mounts)),
        };
        let (project, cache) = (top.join("project"), top.join("cache"));
        fs::create_dir(&project).unwrap();
        let mut world = World { workspace: None, backend, store, project, cache, turn: None, _dir: dir };
        world.person(setup);
        world.reopen();
        // A failure's message has the name of its thread.
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().name(format!("with the {kind} workspace"));
            thread.spawn_scoped(scope, || test(&mut world)).unwrap();
        });
        // A mount's threads end after it is detached. One that closed the store while this program exits would abort it.
        let World { workspace, backend, store, _dir, .. } = world;
        drop((workspace, backend));
        while Arc::strong_count(&store) > 1 {
            std::thread::yield_now();
        }
        drop(store);
    }
}

fn sh(dir: &Path, script: &str) -> String {
    let mut command = Command::new("sh");
    command.args(["-ec", &format!("cd \"$0\"; {script}")]).arg(dir);
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
    let output = command.output().unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn path(text: &str) -> RelPath {
    RelPath::new(text).unwrap()
}

fn names(paths: &[RelPath]) -> String {
    paths.iter().map(RelPath::to_string).collect::<Vec<_>>().join(" ")
}

impl World {
    fn workspace(&self) -> &dyn Workspace {
        self.workspace.as_deref().unwrap()
    }

    /// Drops the workspace without closing it.
    fn reopen(&mut self) {
        self.workspace = None;
        self.workspace = Some(self.backend.open(PROJECT, &ThreadName::default(), Vec::new()).unwrap());
    }

    fn person(&self, script: &str) -> String {
        sh(&self.project, script)
    }

    fn scan(&self) -> Scan {
        let root = Root::open(&self.project, Vec::new()).unwrap();
        Scanner::new(PROJECT).scan(&self.store, &root, &Progress::default()).unwrap().stable().unwrap()
    }

    fn begin_with(&mut self, unwanted: &[RelPath], processes: Processes) {
        let (scan, caches) = (&self.scan(), std::slice::from_ref(&self.cache));
        let base =
            Base { root: &self.project, scan, caches, left_out: Vec::new(), hidden: Default::default(), unwanted };
        self.turn = Some((scan.listing.tree, self.workspace().begin(base, processes).unwrap()));
    }

    fn begin(&mut self) {
        self.begin_with(&[], Processes::None);
    }

    fn base(&self) -> TreeId {
        self.turn.as_ref().unwrap().0
    }

    fn directories(&self) -> &Directories {
        &self.turn.as_ref().unwrap().1
    }

    fn agent(&self, script: &str) -> String {
        sh(&self.directories().project, script)
    }

    fn seal(&self) -> Capture {
        self.workspace().seal(self.base()).unwrap()
    }

    fn turn(&mut self, script: &str) -> Capture {
        self.begin();
        self.agent(script);
        self.seal()
    }

    /// What `script` prints in a new turn.
    fn output(&mut self, script: &str) -> String {
        self.begin();
        let output = self.agent(script);
        self.seal();
        output
    }

    /// Each file below `tree` with its content, and each borrowed path.
    fn files(&self, tree: TreeId) -> String {
        let mut lines = Vec::new();
        for (name, entry) in self.store.tree(tree).unwrap().entries() {
            match entry {
                Entry::Dir { tree, .. } => lines.push(format!("{name}/[{}]", self.files(*tree))),
                entry => {
                    lines.push(format!("{name}={}", self.describe(entry.leaf().map_or(Found::Opaque, Found::Leaf))))
                }
            }
        }
        lines.join(" ")
    }

    fn describe(&self, found: Found) -> String {
        match found {
            Found::Leaf(Leaf::File { blob, .. }) => {
                String::from_utf8_lossy(&self.store.read(blob, 0, 12).unwrap()).trim().into()
            }
            Found::Leaf(Leaf::Symlink { target }) => format!("->{target}"),
            Found::Leaf(Leaf::Dir { .. }) => "dir".into(),
            Found::Absent => "none".into(),
            Found::Opaque => "?".into(),
        }
    }

    fn scratch(&self) -> String {
        let tops = self.workspace().scratch().into_iter().map(|(path, bytes)| format!("{path}:{bytes}"));
        tops.collect::<Vec<_>>().join(" ")
    }

    fn included(&self, scope: &str) -> String {
        let found = self.workspace().included(&[path(scope)], &Cancellation::default()).unwrap();
        let mut lines: Vec<_> = found
            .into_iter()
            .map(|item| format!("{}:{}>{}", item.path, self.describe(item.before), self.describe(item.after)))
            .collect();
        lines.sort();
        lines.join(" ")
    }
}

/// One change to the files in `root`, decided by `seed` alone. Many fail, as they must in every directory.
fn operate(root: &Path, seed: u64) -> io::Result<()> {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let random = &mut fastrand::Rng::with_seed(seed);
    let mut path = || (0..random.usize(1..4)).fold(root.to_owned(), |dir, _| dir.join(["a", "a.c"][random.usize(..2)]));
    let (path, other) = (path(), path());
    match random.u8(..10) {
        0 | 1 => fs::create_dir(path),
        // The same size each time, so that only the times tell a write.
        2..=4 => fs::write(path, [random.u8(..3)]),
        5 => fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)),
        6 | 7 => fs::rename(path, other),
        8 => symlink("/nowhere/at/all", path),
        _ => fs::set_permissions(path, fs::Permissions::from_mode(0o700 | random.u32(..0o100))),
    }
}

#[test]
fn a_capture_is_the_snapshot_of_a_directory_with_the_same_writes() {
    with_both("", |world| {
        let random = &mut fastrand::Rng::with_seed(1);
        for turn in 0..20 {
            for _ in 0..random.usize(..8) {
                let _ = operate(&world.project, random.u64(..));
            }
            world.begin();
            for _ in 0..random.usize(..30) {
                let seed = random.u64(..);
                let outcome = |root: &Path| operate(root, seed).map_err(|error| error.kind());
                assert_eq!(outcome(&world.directories().project), outcome(&world.project), "turn {turn}");
            }
            if turn % 5 == 4 {
                world.reopen();
            }
            assert_eq!(world.seal().result, world.scan().listing.tree, "turn {turn}");
        }
    });
}

#[test]
fn a_capture_says_what_was_written_and_the_next_turn_starts_from_the_project() {
    with_both("mkdir d e; echo 0 | tee a d/b e/c", |world| {
        let capture = world.turn("echo 1 > new; mkfifo pipe");
        assert!(!capture.rewrote && !world.workspace().wrote(&path("a")));
        assert!(fs::write(world.directories().project.join("late"), "").is_err());
        assert_eq!(world.seal().result, capture.result);

        let capture = world.turn("test ! -e new; echo 0 > d/b");
        assert!(capture.rewrote && capture.result == world.base());
        assert_eq!(["d", "d/b", "e"].map(|name| world.workspace().wrote(&path(name))), [true, true, false]);

        let capture = world.turn("echo 1 > a; ln -f a d/b; rm -r e; mkdir -p lib/.git; ln -s a link");
        assert_eq!(world.files(capture.result), "a=1 d/[b=1] lib/[] link=->a");
        assert_eq!(names(&capture.new_repositories), "lib");
        world.person("echo 1 | tee a d/b; touch -d 2001-01-01 a");
        assert_eq!(world.output("echo 2 > d/b; cat a e/c; date -r a +%Y; ls"), "1\n0\n2001\na\nd\ne\n");
    });
}

#[test]
fn scratch_lasts_until_it_is_unwanted_or_cleared() {
    with_both("printf 'out\n.env\n' > .gitignore; mkdir out; echo 0 | tee .env out/old", |world| {
        let capture =
            world.turn("cat .env > seen; echo 1 | tee .env out/new; rm out/old; mkdir v; echo '*' > v/.gitignore");
        assert_eq!(world.files(capture.result), ".env=? .gitignore=out\n.env out=? seen=0");
        assert_eq!(names(&capture.scratch), ".env out v/.gitignore");
        assert_eq!(world.scratch(), ".env:2 out:2 v/.gitignore:2");

        world.workspace().close().unwrap();
        world.reopen();
        world.person("touch out/mine");
        assert_eq!(world.output("cat .env v/.gitignore; ls out"), "1\n*\nmine\nnew\n");
        world.begin_with(&[path("out/new")], Processes::None);
        assert_eq!(world.agent("ls out"), "mine\nold\n");
        assert_eq!(world.seal().scratch, []);

        world.reopen();
        world.workspace().clear_scratch(&[path("v")]).unwrap();
        assert_eq!((world.scratch(), world.output("ls")), (".env:2".into(), "out\n".into()));
    });
}

#[test]
fn scratch_is_dropped_whole_when_the_person_changes_what_it_replaced() {
    with_both("echo deps > .gitignore; mkdir deps; echo 0 > deps/lib", |world| {
        for agent in ["echo agent > deps/lib", "rm deps/lib", "rm -r deps; mkdir deps"] {
            world.turn(&format!("{agent}; touch deps/other"));
            let look = "ls deps; cat deps/lib";
            world.person("echo person >> deps/lib");
            assert_eq!(world.output(look), world.person(look), "{agent}");
        }
    });
}

#[test]
fn with_scratch_changed_content_is_newer_than_the_outputs_and_the_same_content_is_not() {
    with_both("echo out > .gitignore; echo 0 | tee a b", |world| {
        world.turn("echo 1 > b; cat a b > out");
        world.person("echo 1 | tee a b; touch -d 2001-01-01 a");
        assert_eq!(world.output("find a b -newer out"), "a\n");
    });
}

#[test]
fn writes_to_a_cache_last_and_never_reach_it() {
    with_both("mkdir ../cache; echo 0 > ../cache/old", |world| {
        let in_cache = |world: &mut World, script| {
            world.begin();
            let [(host, dir)] = &world.directories().outside[..] else { panic!("one directory was given") };
            assert_eq!(*host, world.cache);
            let output = sh(dir, script);
            assert_eq!(world.seal().result, world.base());
            output
        };
        in_cache(world, "echo 1 > new");
        assert_eq!(world.workspace().cache_scratch(), [(world.cache.as_path().into(), 2)]);
        assert_eq!((in_cache(world, "cat old new"), world.person("ls ../cache")), ("0\n1\n".into(), "old\n".into()));
        world.reopen();
        world.workspace().clear_scratch(&[RelPath::root()]).unwrap();
        assert_eq!((world.workspace().cache_scratch(), in_cache(world, "ls")), (Vec::new(), "old\n".into()));
    });
}

#[test]
fn included_scratch_comes_with_what_it_replaced_unless_the_person_has_changed_that() {
    with_both("echo out > .gitignore; mkdir -p out/d; echo 0 | tee out/a out/b out/same out/d/gone", |world| {
        world.turn("echo 1 | tee out/a out/b out/new; rm -r out/d");
        world.person("echo 22 > out/b");
        assert_eq!(world.included("out/a"), "out/a:0>1 out:dir>dir");
        assert_eq!(
            world.included("out"),
            "out/a:0>1 out/b:?>1 out/d/gone:0>none out/d:dir>none out/new:none>1 out:dir>dir"
        );
    });
}

#[test]
fn a_session_keeps_its_directory_and_open_files_and_can_be_peeked_at() {
    with_both("echo 0 > log", |world| {
        world.begin();
        let dir = world.directories().project.clone();
        let mut log = fs::File::options().append(true).open(dir.join("log")).unwrap();
        io::Write::write_all(&mut log, b"1\n").unwrap();
        let first = world.workspace().peek(world.base()).unwrap();
        fs::write(dir.join("log"), "0\n1\n").unwrap();
        let second = world.workspace().peek(world.base()).unwrap();
        assert!(first.result == second.result && first.written < second.written);
        assert_eq!(world.files(world.seal().result), "log=0\n1");

        world.person("echo 1 >> log; echo 2 > saved");
        world.begin_with(&[], Processes::Stopped);
        io::Write::write_all(&mut log, b"3\n").unwrap();
        assert_eq!((&world.directories().project, world.agent("cat saved")), (&dir, "2\n".into()));
        assert_eq!(world.files(world.seal().result), "log=0\n1\n3 saved=2");
    });
}

#[test]
fn the_largest_files_are_left_out_of_a_limited_or_cancelled_capture() {
    with_both("echo 0 > old", |world| {
        world.begin();
        world.agent("echo 1 > small; truncate -s 20M new old");
        let limit = CaptureLimit::default();
        limit.cancellation.cancel();
        world.workspace().limit_captures(limit);
        assert!(matches!(world.workspace().seal(world.base()), Err(Fault::Cancelled)));
        world.workspace().limit_captures(CaptureLimit::quick());
        let capture = world.seal();
        assert_eq!(world.files(capture.result), "old=0 small=1");
        assert_eq!([names(&capture.left_out), names(&capture.scratch)], ["new old", "new"]);
    });
}

#[test]
fn a_turns_commit_can_be_kept_without_the_persons_objects_and_lasts_only_for_the_turn() {
    let commit = "git -c user.name=N -c user.email=n@example.com -c maintenance.auto=false commit -qm";
    with_both(&format!("git init -q -b main --template=; echo 0 > a; git add a; {commit} one"), |world| {
        let git_dir = world.project.join(".git");
        world.begin();
        assert!(!world.workspace().wrote_any(&git_dir, &["HEAD", "refs"]).unwrap());
        let head = world.agent(&format!("{commit} two --allow-empty; git rev-parse HEAD"));
        assert_eq!(world.seal().result, world.base());
        assert!(world.workspace().wrote_any(&git_dir, &["HEAD", "refs"]).unwrap());

        let wanted = |name: &[u8]| matches!(name, b"HEAD" | b"refs" | b"objects");
        let kept = world.workspace().store_entries(&git_dir, &wanted).unwrap().unwrap();
        let (fanout, rest) = head.trim().split_at(2);
        let has = |name: &str| world.store.entry(kept, &path(name)).unwrap().is_some();
        assert!(has(&format!("objects/{fanout}/{rest}")) && has("HEAD") && !has("config"));
        let theirs = world.person("git rev-parse HEAD");
        assert!(!has(&format!("objects/{}/{}", &theirs[..2], theirs[2..].trim())));
        assert!(world.files(kept).contains(&format!("heads/[main={}]", &head[..12])));
        assert_eq!(world.workspace().store_entries(&git_dir.join("missing"), &wanted).unwrap(), None);

        let frozen = world.scan().listing.private_entries();
        let references = world.workspace().references().unwrap();
        assert!(references.contains(&frozen[0]) && references.iter().any(|entry| entry.tree() == Some(world.base())));
        assert_eq!(world.output("git rev-parse HEAD"), theirs);
    });
}

#[test]
fn an_erased_workspace_leaves_nothing() {
    with_both("echo out > .gitignore", |world| {
        let thread = ThreadName::default();
        world.turn("mkdir -p out/d; echo 1 > out/d/a; chmod 555 out/d");
        assert!(world.workspace().has_begun() && !world.workspace().is_detached());
        world.workspace().close().unwrap();
        let dir = world.backend.directory(PROJECT, &thread);
        assert!(dir.is_dir() && dir.starts_with(world.backend.project_directory(PROJECT)));
        assert_eq!(world.backend.threads(PROJECT).unwrap(), std::slice::from_ref(&thread));
        world.backend.erase(PROJECT, &thread).unwrap();
        assert!(!dir.exists() && world.backend.threads(PROJECT).unwrap().is_empty());
        world.reopen();
        assert!(!world.workspace().has_begun() && world.scratch().is_empty());
    });
}
