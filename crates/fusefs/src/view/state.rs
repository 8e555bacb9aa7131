//! A view's state, and opening, listing and erasing views.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::thread::Thread;

use neuron_model::{At, BlobId, Bytes, Entry, ProjectId, Result, ThreadName};
use neuron_store_db::{Batch, Record, Store, Table};
use neuron_workspace::{CaptureLimit, HostFiles};
use parking_lot::{Mutex, RwLock};
use rustix::io::Errno;

use crate::graph::node::{Body, File, Lower, NodeId, Source};
use crate::graph::table::Graph;
use crate::view::data_files::DataFiles;

/// The project's name in the view's root. The other names there stand for directories outside the project.
pub const PROJECT: &str = "project";

/// The name in the view's root of a directory outside the project.
pub fn outside_name(path: &Path) -> String {
    format!("{:.16}", BlobId::of(&Bytes::from(path)))
}

/// Starts the keys of the records of the thread's view, and names its directory.
fn key_of(thread: &ThreadName) -> u64 {
    BlobId::of(thread.as_str().as_bytes()).0.first_chunk().map_or(0, |&bytes| u64::from_be_bytes(bytes))
}

/// Says that a thread has a view.
#[derive(serde::Serialize, serde::Deserialize)]
struct Owner(ThreadName);

impl Record for Owner {
    const TABLE: Table = Table::ViewOwners;
    type Key = str;
}

/// One thread's copy-on-write filesystem over a snapshot.
pub struct View {
    pub(crate) store: Arc<Store>,
    pub(crate) project: ProjectId,
    /// Tells this thread's records from those of the project's other threads.
    pub(crate) key: u64,
    pub(crate) graph: Mutex<Graph>,
    pub(crate) files: DataFiles,
    pub(crate) host: HostFiles,
    /// Shared by writes, whose I/O happens outside the graph's lock; [`Self::stop_writes`] takes it alone.
    pub(crate) writing: RwLock<()>,
    pub(crate) capture_limit: Mutex<CaptureLimit>,
    /// The new directories that a capture takes for scratch, although no rule ignores them.
    pub(crate) scratch_dirs: Mutex<Vec<neuron_model::RelPath>>,
    pub(crate) checkpointing: Mutex<()>,
    /// The thread to wake for a checkpoint.
    pub(crate) checkpointer: OnceLock<Thread>,
}

impl View {
    /// The thread's view as its last checkpoint left it. It takes no writes until a rebase. Nothing in `left_out` is ever touched.
    pub fn open(store: Arc<Store>, project: ProjectId, thread: &ThreadName, left_out: Vec<PathBuf>) -> Result<Self> {
        if store.get::<Owner>(project, thread.as_str())?.is_none() {
            let mut batch = Batch::default();
            batch.put(project, thread.as_str(), &Owner(thread.clone()));
            store.commit_lazily(batch)?;
        }
        let key = key_of(thread);
        let files = DataFiles::open(Self::directory(&store, project, thread), store.disk().clone())?;
        let view = Self {
            store,
            project,
            key,
            graph: Mutex::new(Graph::new()),
            files,
            host: HostFiles::new(left_out),
            writing: RwLock::default(),
            capture_limit: Mutex::default(),
            scratch_dirs: Mutex::default(),
            checkpointing: Mutex::default(),
            checkpointer: OnceLock::new(),
        };
        view.restore()?;
        Ok(view)
    }

    /// Where a project's views keep what they have written.
    pub fn directories(store: &Store, project: ProjectId) -> PathBuf {
        store.home().join(format!("views/{project}"))
    }

    /// Where one thread's view keeps what it has written.
    pub fn directory(store: &Store, project: ProjectId, thread: &ThreadName) -> PathBuf {
        Self::directories(store, project).join(format!("{:016x}", key_of(thread)))
    }

    /// The threads that have a view in the store.
    pub fn threads(store: &Store, project: ProjectId) -> Result<Vec<ThreadName>> {
        store.newest::<Owner>(project).map(|owner| owner.map(|Owner(thread)| thread)).collect()
    }

    /// From now on, never touches `path` either.
    pub fn leave_out(&self, path: &Path) {
        self.host.leave_out(path);
    }

    /// Removes a view that is not open, with its scratch.
    pub fn erase(store: &Store, project: ProjectId, thread: &ThreadName) -> Result<()> {
        let (mut batch, directory) = (Batch::default(), Self::directory(store, project, thread));
        batch.delete_all(Table::Views, project, &key_of(thread).to_be_bytes());
        store.commit(batch)?;
        std::fs::remove_dir_all(&directory).at("remove", &directory)?;
        // The owner goes last, so that a kill in between leaves something for the next collection to find.
        let mut batch = Batch::default();
        batch.delete::<Owner>(project, thread.as_str());
        store.commit_lazily(batch)
    }

    /// The stored content that the view shows or may show.
    pub fn references(&self) -> Vec<Entry> {
        // A checkpoint under way has stored blobs that no node names yet.
        let _none_under_way = self.checkpointing.lock();
        let graph = self.graph.lock();
        let entries = graph.nodes.values().flat_map(|node| match &node.body {
            &Body::File(File { source: Source::Blob(blob), .. }) => {
                vec![Entry::File { blob, size: node.attr.size, mode: 0 }]
            }
            Body::Dir(dir) => {
                let tree = if let Lower::Tree(tree) = dir.lower { Some(Entry::Dir { tree, mode: 0 }) } else { None };
                dir.listing.iter().flat_map(|listing| listing.private_entries()).chain(tree).collect()
            }
            _ => Vec::new(),
        });
        entries.collect()
    }

    /// Waits for writes under way, and refuses any more until the next rebase.
    pub fn stop_writes(&self) {
        let _no_writers = self.writing.write();
        self.graph.lock().takes_writes = false;
    }

    pub(crate) fn project_node(&self, graph: &Graph) -> rustix::io::Result<NodeId> {
        graph.dir(NodeId::ROOT)?.slot(PROJECT.as_bytes()).and_then(|slot| slot.node).ok_or(Errno::NOENT)
    }

    /// Says which view a failure of the graph concerns.
    pub(crate) fn fault<T>(&self, result: rustix::io::Result<T>) -> Result<T> {
        result.at("read the view kept in", self.files.directory())
    }
}
