//! Snapshots that are verified stable.
//!
//! A pass in which nothing has a ctime after the pass began saw the project as it was at that moment. Otherwise the
//! walk is repeated, which is cheap with the previous pass as its cache, until two passes agree.
//!
//! Two passes can both miss a file that keeps moving between directories, while ignored files that come and go must
//! not stop a turn. So a directory that was caught changing a tracked name has to hold still for a whole pass, and
//! while any other keeps changing, agreement counts only after several passes.
//!
//! With a watcher, a pass looks only at what is in the news, and an event during it counts as a later ctime does.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use neuron_git::Repository;
use neuron_model::{Cancellation, Fault, Head, ProjectId, RelPath, Result};
use neuron_store_db::{Batch, Store};

use crate::metadata::dirs_used_by;
use crate::news::{Doubt, News};
use crate::saves::PossibleSave;
use crate::tracked::Indexes;
use crate::walk::{Unrest, Walk, Zone};
use crate::watcher::Watcher;
use crate::{Limits, Listing, MetadataPaths, Root, Rules, cache, coarse_now};

const PASSES_AMID_CHURN: usize = 8;
const MOST_PASSES: usize = 12;
/// How often a scan starts again because it caught an editor in the middle of a save.
const MOST_RESTARTS: usize = 12;

/// How far a snapshot has got; another thread may watch it.
#[derive(Default)]
pub struct Progress {
    pub files: AtomicU64,
    /// Of the files that had to be read.
    pub bytes: AtomicU64,
    /// The number of files last time, or 0.
    pub expected: AtomicU64,
    /// The watching thread can end the snapshot with this.
    pub cancellation: Cancellation,
}

/// A snapshot, with what a view needs besides.
#[derive(Clone)]
pub struct Scan {
    pub listing: Arc<Listing>,
    /// Paths that were still changing in the last pass. With any, the listing is of no one moment.
    pub restless: Vec<RelPath>,
    pub repositories: Vec<(RelPath, Repository)>,
    /// Metadata that lies outside the project, as a linked worktree's does, and objects borrowed from another clone.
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
                let (mut listing, mut is_metadata) = (&self.listing, false);
                for name in inside {
                    let seen = listing.get(name.as_encoded_bytes())?;
                    (listing, is_metadata) = (seen.below.as_ref()?, is_metadata || seen.private);
                }
                // The tree of a bare repository that has a worktree inside it names none of its metadata.
                is_metadata.then_some(listing)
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
    /// As the last pass treated it.
    metadata: MetadataPaths,
    watcher: Option<Watcher>,
    /// As of the last pass: the files with several links, and how many flaws the store had found.
    linked: HashSet<RelPath>,
    flaws: u64,
    pub limits: Limits,
}

impl Scanner {
    pub fn new(project: ProjectId) -> Self {
        let (outside, indexes, metadata, linked, limits) = Default::default();
        Self { project, last: None, outside, indexes, metadata, watcher: None, linked, flaws: 0, limits }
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

    /// The project's metadata as the last scan found it. Before the first scan it knows names alone.
    pub fn metadata(&self) -> &MetadataPaths {
        &self.metadata
    }

    /// Adds to `metadata` the git directories that the checkouts in `listing` now point at, and goes by the result.
    /// Returns whether that differs from what the last pass went by.
    fn update_metadata(&mut self, mut metadata: MetadataPaths, root: &Root, listing: Option<&Listing>) -> bool {
        let checkouts = listing.map_or_else(|| vec![RelPath::root()], Listing::repositories);
        for (dir, repository) in root.repositories_at(checkouts) {
            metadata.add(root, &dir, &repository);
        }
        let differs = metadata != self.metadata;
        if differs {
            self.metadata = metadata;
            self.doubt_everything();
        }
        differs
    }

    /// Walks the whole project. The content is durable with the store's next commit.
    pub fn scan(&mut self, store: &Store, root: &Root, progress: &Progress) -> Result<Scan> {
        self.doubt_everything();
        self.scan_doubted(store, root, progress)
    }

    /// As [`Self::scan`], but from the second time on at the cost of what changed, where the project can be watched.
    pub fn catch_up(&mut self, store: &Store, root: &Root, progress: &Progress) -> Result<Scan> {
        if self.watcher.is_none() {
            self.watcher = Watcher::new().ok();
        }
        self.scan_doubted(store, root, progress)
    }

    /// Has the next scan walk the whole project.
    pub fn doubt_everything(&self) {
        self.watcher.iter().for_each(|watcher| watcher.doubt(&RelPath::root(), Doubt::Stamp));
    }

    fn scan_doubted(&mut self, store: &Store, root: &Root, progress: &Progress) -> Result<Scan> {
        // The news that a failed scan took is in no listing.
        self.settle(store, root, progress).inspect_err(|_| self.doubt_everything())
    }

    /// Adds what no event would tell to what the watcher has heard.
    fn news(&mut self, store: &Store, root: &Root, old: Option<&Arc<Listing>>) -> News {
        let (listed, flaws) = (self.indexes.changes(), store.flaws_noted());
        let Some(watcher) = &self.watcher else { return News::everything() };
        if std::mem::replace(&mut self.flaws, flaws) != flaws {
            self.doubt_everything();
        }
        listed.iter().chain(&self.linked).for_each(|path| watcher.doubt(path, Doubt::Stamp));
        // Their exclude files may be anywhere, and are read on entering.
        old.iter().flat_map(|old| old.repositories()).for_each(|dir| watcher.doubt(&dir, Doubt::Below));
        watcher.take(root.path())
    }

    /// One pass over the project. It is repeated if there is so much to read that it has to be counted first, or if it
    /// finds that a directory which it took for the project's is a git directory.
    fn pass(
        &mut self,
        (store, root, progress): (&Store, &Root, &Progress),
        old: Option<&Arc<Listing>>,
    ) -> Result<(Arc<Listing>, Unrest)> {
        let (mut old, mut allowance) = (old.cloned(), self.limits.allowance());
        self.update_metadata(MetadataPaths::default(), root, old.as_deref());
        loop {
            let news = self.news(store, root, old.as_ref());
            let zone = Zone::Project { rules: Rules::default(), ignored: false, index: None };
            progress.files.store(0, Relaxed);
            let walk = Walk {
                watcher: self.watcher.as_ref(),
                allowance: allowance.into(),
                files_left: i64::try_from(self.limits.files).unwrap_or(i64::MAX).into(),
                ..self.walk(store, root, progress, &news)
            };
            let (listing, read) = (walk.all(root, zone, old.as_ref())?, allowance - walk.allowance.load(Relaxed));
            let cut_short = walk.files_left.into_inner() < 0;
            let (mut unrest, linked) = (walk.unrest.into_inner(), walk.linked.into_inner());
            unrest.files |= self.watcher.as_ref().is_some_and(|watcher| watcher.finish(&news));
            // Only a whole walk can find the other names of a file that has gained a link.
            let new_link = !news.everything && !linked.is_subset(&self.linked);
            self.linked = linked;
            if self.update_metadata(self.metadata.clone(), root, Some(&listing)) {
                old = Some(listing);
                continue;
            }
            let is_whole = listing.totals.unread_files == 0;
            self.limits.check(&listing, cut_short, if is_whole { 0 } else { read })?;
            if is_whole && !new_link {
                return Ok((listing, unrest));
            }
            if new_link || news.everything {
                self.doubt_everything();
            }
            progress.expected.store(listing.totals.files, Relaxed);
            (old, allowance) = (Some(listing), u64::MAX);
        }
    }

    fn walk<'a>(&'a self, store: &'a Store, root: &'a Root, progress: &'a Progress, news: &'a News) -> Walk<'a> {
        Walk {
            store,
            root: root.path(),
            left_out: root.left_out(),
            indexes: &self.indexes,
            metadata: &self.metadata,
            project_inside: None,
            progress,
            started: coarse_now(),
            unrest: Default::default(),
            news,
            watcher: None,
            allowance: u64::MAX.into(),
            files_left: i64::MAX.into(),
            linked: Default::default(),
        }
    }

    /// Makes passes until two agree. Returns the last, with the paths that were still changing in it.
    fn passes(
        &mut self,
        (store, root, progress): (&Store, &Root, &Progress),
        old: Option<&Arc<Listing>>,
    ) -> Result<(Arc<Listing>, Vec<RelPath>)> {
        let (mut listing, mut unrest) = self.pass((store, root, progress), old)?;
        let (mut restless, mut caught) = (Vec::new(), HashSet::new());
        for count in 2..=MOST_PASSES {
            if unrest.is_none() {
                break;
            }
            caught.extend(unrest.vanished.iter().map(RelPath::parent));
            let earlier = listing;
            (listing, unrest) = self.pass((store, root, progress), Some(&earlier))?;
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
        restless.retain(|_| !unrest.is_none());
        Ok((listing, restless))
    }

    fn settle(&mut self, store: &Store, root: &Root, progress: &Progress) -> Result<Scan> {
        self.load(store);
        progress.expected.store(self.last.as_ref().map_or(0, |last| last.totals.files), Relaxed);
        let (mut listing, mut restless) = self.passes((store, root, progress), self.last.clone().as_ref())?;
        for restarts in 0..=MOST_RESTARTS {
            let mut saves = PossibleSave::in_scan(root, &listing, self.last.as_deref());
            saves.retain(|save| save.wait(root));
            if saves.is_empty() || restarts == MOST_RESTARTS {
                restless.extend(saves.into_iter().map(PossibleSave::into_path));
                break;
            }
            (listing, restless) = self.passes((store, root, progress), Some(&listing))?;
        }

        let mut batch = Batch::default();
        cache::save(&mut batch, self.project, &RelPath::root(), self.last.as_ref(), Some(&listing));
        if !batch.is_empty() {
            store.commit_lazily(batch)?;
        }
        self.last = Some(listing.clone());
        restless.sort();
        restless.dedup();

        let checkouts = listing.repositories();
        let repositories = root.repositories_at(checkouts.iter().cloned());
        let used = checkouts.iter().flat_map(|dir| dirs_used_by(&root.join(dir), repositories.get(dir)));
        let mut outside = BTreeMap::new();
        for (path, part) in used {
            let is_shown = path.starts_with(root.path()) || outside.contains_key(&path);
            if is_shown || root.left_out().iter().any(|dir| path.starts_with(dir)) {
                continue;
            }
            let (dir, news) = (Root::open(&path, root.left_out().to_vec())?, News::everything());
            let project_inside = root.path().strip_prefix(&path).ok().and_then(|inside| RelPath::new(inside).ok());
            let walk = Walk { project_inside, ..self.walk(store, &dir, progress, &news) };
            let frozen = walk.all(&dir, Zone::Metadata(part), self.outside.get(&path))?;
            outside.insert(path, frozen);
        }
        self.outside.clone_from(&outside);
        Ok(Scan { listing, restless, repositories: repositories.into_iter().collect(), outside })
    }
}
