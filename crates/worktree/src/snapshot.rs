//! Snapshots that are verified stable.
//!
//! A pass in which nothing has a ctime after the pass began saw the project as it was at that moment. Otherwise the
//! walk is repeated, which is cheap with the previous pass as its cache, until two passes agree.
//!
//! Two passes can both miss a file that keeps moving between directories, while ignored files that come and go must
//! not stop a turn. So a directory that was caught changing a tracked name has to hold still for a whole pass, and
//! while any other keeps changing, agreement counts only after several passes.

use std::collections::{BTreeMap, HashSet};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use neuron_model::{At, Fault, Head, ProjectId, RelPath, Result};
use neuron_store_db::{Batch, Store};
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::git::{Indexes, Metadata, Repository};
use crate::walk::{Walk, Zone};
use crate::{Listing, Root, Rules, cache, coarse_now};

const PASSES_AMID_CHURN: usize = 8;
const MOST_PASSES: usize = 12;

/// The walk recurses, and a worker that waits for a directory takes up another on the same stack.
static WALKERS: LazyLock<ThreadPool> = LazyLock::new(|| {
    let builder = ThreadPoolBuilder::new().stack_size(256 << 20).thread_name(|n| format!("walk-{n}"));
    builder.build().expect("the system can start threads")
});

/// How far a snapshot has got; another thread may watch it.
#[derive(Default)]
pub struct Progress {
    pub files: AtomicU64,
    /// Of the files that had to be read.
    pub bytes: AtomicU64,
    /// The number of files last time, or 0.
    pub expected: AtomicU64,
}

/// A snapshot, with what a view needs besides.
#[derive(Clone)]
pub struct Scan {
    pub listing: Arc<Listing>,
    /// Paths that were still changing in the last pass. With any, the listing is of no one moment.
    pub restless: Vec<RelPath>,
    pub repositories: Vec<(RelPath, Repository)>,
    /// Git metadata that lies outside the project, as a linked worktree's does.
    pub outside: BTreeMap<PathBuf, Arc<Listing>>,
}

impl Scan {
    pub fn stable(self) -> Result<Self> {
        if self.restless.is_empty() { Ok(self) } else { Err(Fault::Restless(self.restless)) }
    }

    /// Where each repository's HEAD is, with its metadata as this scan froze it.
    pub fn heads(&self, root: &Root) -> Vec<Head> {
        let frozen = |path: &Path| match path.strip_prefix(root.path()) {
            Ok(inside) => {
                inside.iter().try_fold(&self.listing, |dir, name| dir.get(name.as_encoded_bytes())?.below.as_ref())
            }
            Err(_) => self.outside.get(path),
        };
        let head = |(dir, repository): &(RelPath, Repository)| {
            repository.head(dir, frozen(&repository.common_dir).map(|l| l.tree))
        };
        self.repositories.iter().map(head).collect()
    }
}

/// Takes one project's snapshots, and remembers the last.
pub struct Scanner {
    project: ProjectId,
    /// As the store has it, once loaded.
    last: Option<Arc<Listing>>,
    outside: BTreeMap<PathBuf, Arc<Listing>>,
    indexes: Indexes,
}

impl Scanner {
    pub fn new(project: ProjectId) -> Self {
        Self { project, last: None, outside: BTreeMap::new(), indexes: Indexes::default() }
    }

    fn load(&mut self, store: &Store) {
        if self.last.is_none() {
            // A damaged cache costs a slow scan, which then replaces it.
            self.last = cache::load(store, self.project).unwrap_or(None);
        }
    }

    /// The latest scan of the project, then those of git metadata outside it. The cache names no other content.
    pub fn latest(&mut self, store: &Store) -> (Option<Arc<Listing>>, Vec<Arc<Listing>>) {
        self.load(store);
        (self.last.clone(), self.outside.values().cloned().collect())
    }

    /// The content is durable with the store's next commit.
    pub fn scan(&mut self, store: &Store, root: &Root, progress: &Progress) -> Result<Scan> {
        self.load(store);
        let left_out = root.left_out();
        progress.expected.store(self.last.as_ref().map_or(0, |last| last.totals.files), Relaxed);
        let pass = |root: &Root, zone: Zone, old: Option<&Arc<Listing>>| {
            let (indexes, started, unrest) = (&self.indexes, coarse_now(), Default::default());
            let walk = Walk { store, root: root.path(), left_out, indexes, progress, started, unrest };
            let listing = WALKERS.install(|| walk.dir((root.as_fd(), b"."), &RelPath::root(), 0, zone, old))?;
            Ok::<_, Fault>((listing.at("list", root.path())?, walk.unrest.into_inner()))
        };
        let project = || Zone::Project { rules: Rules::default(), ignored: false, index: None };

        let (mut listing, mut unrest) = pass(root, project(), self.last.as_ref())?;
        let (mut restless, mut caught) = (Vec::new(), HashSet::new());
        for count in 2..=MOST_PASSES {
            if unrest.is_none() {
                break;
            }
            caught.extend(unrest.vanished.iter().map(RelPath::parent));
            progress.files.store(0, Relaxed);
            let earlier = listing;
            (listing, unrest) = pass(root, project(), Some(&earlier))?;
            restless.clone_from(&unrest.vanished);
            listing.differences(&earlier, &RelPath::root(), &mut restless);
            caught.extend(restless.iter().map(RelPath::parent));
            if restless.is_empty() {
                restless.extend(unrest.dirs.iter().filter(|dir| caught.contains(*dir)).cloned());
            }
            if restless.is_empty() && (unrest.dirs.is_empty() || count >= PASSES_AMID_CHURN) {
                break;
            }
        }

        let mut batch = Batch::default();
        cache::save(&mut batch, self.project, &RelPath::root(), self.last.as_ref(), Some(&listing));
        if !batch.is_empty() {
            store.commit_lazily(batch)?;
        }
        self.last = Some(listing.clone());
        restless.retain(|_| !unrest.is_none());
        restless.sort();
        restless.dedup();

        let found = listing.repositories().into_iter();
        let repositories: Vec<_> = found.filter_map(|dir| Repository::at(&root.join(&dir)).map(|r| (dir, r))).collect();
        let mut outside = BTreeMap::new();
        for path in repositories.iter().map(|(_, repository)| &repository.common_dir) {
            let taboo = left_out.iter().map(PathBuf::as_path).chain([root.path()]).any(|dir| path.starts_with(dir));
            if !taboo && !root.path().starts_with(path) && !outside.contains_key(path) {
                let (frozen, _) =
                    pass(&Root::open(path, Vec::new())?, Zone::Git(Metadata::Top), self.outside.get(path))?;
                outside.insert(path.clone(), frozen);
            }
        }
        self.outside.clone_from(&outside);
        Ok(Scan { listing, restless, repositories, outside })
    }
}
