//! Random operations on a mounted view and on the real directory under it, which the view must not notice. After each
//! turn the captured manifest must be that of the directory; then the directory changes more, and the view is rebased.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fastrand::Rng;
use neuron_fusefs::{Mount, PROJECT, View};
use neuron_model::{BlobId, ProjectId};
use neuron_store_db::{Batch, Store};
use neuron_workspace::{Base, Processes};
use neuron_worktree::{Progress, Root, Scanner};
use rustix::fs::{CWD, FallocateFlags, RenameFlags, fallocate, renameat_with};

/// Ignored, and written only in the view.
const SCRATCH: &str = "out";

/// One operation, decided by `seed` alone. `kept_open` is a file that stays open across operations.
fn operate(root: &Path, seed: u64, kept_open: &mut Option<File>) -> io::Result<Vec<u8>> {
    let random = &mut Rng::with_seed(seed);
    let mut path =
        || (0..random.usize(1..4)).fold(root.to_owned(), |dir, _| dir.join(["a", "b", "c"][random.usize(..3)]));
    let (path, other) = (path(), path());
    let offset = if random.u8(..8) == 0 { random.u64(..900_000) } else { random.u64(..9000) };
    // A long append is answered before it is in its data file.
    let mut bytes = vec![0; if random.u8(..16) == 0 { 200_000 } else { random.usize(1..6000) }];
    random.fill(&mut bytes);
    let open = || File::options().read(true).write(true).open(&path);
    match random.u8(..19) {
        0..=2 => fs::create_dir(&path)?,
        3 | 4 => fs::write(&path, bytes)?,
        5 => open()?.write_all_at(&bytes, offset)?,
        6 => File::options().append(true).create(true).open(&path)?.write_all(&bytes)?,
        7 => open()?.set_len(offset)?,
        8 => fallocate(open()?, FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE, offset, bytes.len() as u64)?,
        9 => fs::remove_file(&path)?,
        10 => fs::remove_dir(&path)?,
        11 => fs::rename(&path, other)?,
        12 => renameat_with(
            CWD,
            &path,
            CWD,
            other,
            if random.bool() { RenameFlags::EXCHANGE } else { RenameFlags::NOREPLACE },
        )?,
        13 => fs::hard_link(&path, other)?,
        14 => symlink("/nowhere/at/all", &path)?,
        15 => fs::set_permissions(&path, fs::Permissions::from_mode(0o700 | random.u32(..0o100)))?,
        16 => *kept_open = Some(open()?),
        17 => {
            if let Some(file) = kept_open {
                file.write_all_at(&bytes, offset)?;
            }
        }
        _ => return fs::read(&path),
    }
    Ok(Vec::new())
}

/// Mode, number of links, and the hash of the content.
type Picture = BTreeMap<PathBuf, (u32, u64, BlobId)>;

fn picture(root: &Path, dir: &Path, found: &mut Picture) {
    for entry in fs::read_dir(root.join(dir)).unwrap().map(Result::unwrap).filter(|entry| entry.file_name() != SCRATCH)
    {
        let (path, about) = (dir.join(entry.file_name()), entry.metadata().unwrap());
        let content = match about.is_dir() {
            true => Vec::new(),
            false if about.is_symlink() => fs::read_link(entry.path()).unwrap().into_os_string().into_encoded_bytes(),
            false => fs::read(entry.path()).unwrap(),
        };
        assert!(about.is_dir() || about.len() == content.len() as u64, "{path:?}");
        found
            .insert(path.clone(), (about.mode(), if about.is_dir() { 0 } else { about.nlink() }, BlobId::of(&content)));
        if about.is_dir() {
            picture(root, &path, found);
        }
    }
}

fn pictured(root: &Path) -> Picture {
    let mut found = Picture::new();
    picture(root, Path::new(""), &mut found);
    found
}

/// A new turn shows hard links as separate files, so the directory's must become that too.
fn separate_links(root: &Path) {
    for (path, _) in pictured(root).into_iter().filter(|(_, (_, links, _))| *links > 1) {
        let (path, copy) = (root.join(path), root.join("copy"));
        match fs::read_link(&path) {
            Ok(target) => symlink(target, &copy).unwrap(),
            Err(_) => drop(fs::copy(&path, &copy).unwrap()),
        }
        fs::rename(copy, path).unwrap();
    }
}

#[test]
fn a_view_behaves_as_a_directory_and_is_captured_as_one() {
    let dir = tempfile::tempdir().unwrap();
    let store = Arc::new(Store::open(&dir.path().join("store")).unwrap());
    for seed in 1..=12 {
        let (random, project, real) =
            (&mut Rng::with_seed(seed), ProjectId(seed), dir.path().join(format!("real{seed}")));
        fs::create_dir(&real).unwrap();
        fs::write(real.join(".gitignore"), SCRATCH).unwrap();
        let (root, mut scanner) = (Root::open(&real, Vec::new()).unwrap(), Scanner::new(project));
        let mut scan = || scanner.scan(&store, &root, &Progress::default()).unwrap().stable().unwrap();
        let open = || Arc::new(View::open(store.clone(), project, &Default::default(), Vec::new()).unwrap());
        let (mut view, mut mounted, mut scratch) = (open(), None::<Mount>, None);

        for turn in 0..12 {
            for _ in 0..random.usize(..25) {
                let _ = operate(&real, random.u64(..), &mut None);
            }
            separate_links(&real);
            let base = scan();
            let stale = view
                .begin_turn(
                    Base {
                        root: &real,
                        scan: &base,
                        caches: &[],
                        left_out: Vec::new(),
                        hidden: Default::default(),
                        unwanted: &[],
                    },
                    Processes::None,
                )
                .unwrap();
            if let Some(mount) = &mounted {
                mount.invalidate(&stale).unwrap();
            }
            let mount = mounted
                .get_or_insert_with(|| Mount::new(view.clone(), dir.path().join(format!("m{seed}-{turn}"))).unwrap());
            let shown = mount.path().join(PROJECT);
            // Half the turns leave the view unexplored, so that lazy loading is exercised too.
            let explores = random.bool();
            assert!(!explores || pictured(&shown) == pictured(&real), "seed {seed}, start of turn {turn}");
            assert_eq!(fs::read_to_string(shown.join(SCRATCH)).ok(), scratch, "seed {seed}, turn {turn}");

            let (mut open_real, mut open_shown) = (None, None);
            for step in 0..random.usize(..120) {
                let operation = random.u64(..);
                let outcome =
                    |root, kept_open| operate(root, operation, kept_open).map_err(|error| error.raw_os_error());
                assert!(
                    outcome(&shown, &mut open_shown) == outcome(&real, &mut open_real),
                    "seed {seed}, turn {turn}, step {step}"
                );
            }
            drop((open_real, open_shown));
            if seed % 2 == 0 && random.u8(..3) == 0 {
                fs::write(shown.join(SCRATCH), scratch.insert(format!("turn {turn}"))).unwrap();
            }
            assert!(!explores || pictured(&shown) == pictured(&real), "seed {seed}, end of turn {turn}");

            // As after a crash: all that is left is the last checkpoint.
            if random.u8(..4) == 0 {
                view.abandon().unwrap();
                (view, mounted) = (open(), None);
            }
            let sealed = view.seal(base.listing.tree).unwrap();
            store.commit(Batch::default()).unwrap();
            assert_eq!(sealed.result, scan().listing.tree, "seed {seed}, capture of turn {turn}");
            assert!(fs::write(shown.join("late"), "x").is_err());
            if random.u8(..5) == 0 {
                view.abandon().unwrap();
                (view, mounted) = (open(), None);
            }
        }
        view.abandon().unwrap();
    }
}
