//! A view as a whole.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use neuron_model::{At, BlobId, Bytes, Fault, ProjectId, Result, ThreadName};
use neuron_store_db::Store;
use parking_lot::{Mutex, RwLock};
use rustix::io::Errno;

use crate::data::DataFiles;
use crate::graph::Graph;
use crate::host::Host;
use crate::node::NodeId;

/// The project's name in the view's root. Its siblings stand in for directories outside the project.
pub const PROJECT: &str = "project";

/// The name in the view's root of a directory outside the project.
pub fn outside_name(path: &Path) -> String {
    format!("{:.16}", BlobId::of(&Bytes::from(path)))
}

pub struct View {
    pub(crate) store: Arc<Store>,
    pub(crate) project: ProjectId,
    /// Tells this thread's records from those of the project's other threads.
    pub(crate) key: u64,
    pub(crate) graph: Mutex<Graph>,
    pub(crate) files: DataFiles,
    pub(crate) host: Host,
    /// Shared by writes, whose I/O happens outside the graph's lock; the barrier takes it alone.
    pub(crate) writing: RwLock<()>,
    pub(crate) checkpointing: Mutex<()>,
}

impl View {
    /// The thread's view as its last checkpoint left it, closed to writes. Nothing in `left_out` is ever touched.
    pub fn open(store: Arc<Store>, project: ProjectId, thread: &ThreadName, left_out: Vec<PathBuf>) -> Result<Self> {
        let key = BlobId::of(thread.as_str().as_bytes()).0.first_chunk().map_or(0, |&bytes| u64::from_be_bytes(bytes));
        let files = DataFiles::open(store.home().join(format!("views/{project}-{key:016x}")))?;
        let (graph, host) = (Mutex::new(Graph::new()), Host { left_out: RwLock::new(left_out) });
        let view = Self {
            store,
            project,
            key,
            graph,
            files,
            host,
            writing: RwLock::default(),
            checkpointing: Mutex::default(),
        };
        view.restore()?;
        Ok(view)
    }

    /// The write barrier: waits for writes under way, and refuses any more until the next rebase.
    pub fn close(&self) {
        let _no_writers = self.writing.write();
        self.graph.lock().open = false;
    }

    /// Leaves the view to whoever opens it next. A mount that lingers answers only `ESTALE` from now on.
    pub fn abandon(&self) -> Result<()> {
        self.close();
        let saved = self.checkpoint(true);
        let _one_at_a_time = self.checkpointing.lock();
        *self.graph.lock() = Graph::new();
        self.files.close_all();
        saved
    }

    pub(crate) fn project_node(&self, graph: &Graph) -> rustix::io::Result<NodeId> {
        graph.dir(NodeId::ROOT)?.slot(PROJECT.as_bytes()).and_then(|slot| slot.node).ok_or(Errno::NOENT)
    }

    /// Says which view a failure of the graph concerns.
    pub(crate) fn fault<T>(&self, result: rustix::io::Result<T>) -> Result<T> {
        result.at("read the view kept in", self.files.directory())
    }
}

/// A program in the view is told only an error number, so the cause goes to the log.
pub(crate) fn fault_errno(fault: Fault) -> Errno {
    tracing::warn!("{fault}");
    match fault {
        Fault::Io { source, .. } => crate::host::errno(source),
        _ => Errno::IO,
    }
}
