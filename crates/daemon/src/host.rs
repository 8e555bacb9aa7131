//! What the daemon does for the engine and for the FUSE views: mounting, starting processes, and waking connections.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use neuron_engine::{Answer, ClientId, Host, Job, Launch};
use neuron_fusefs::{Mount, MountHost};
use neuron_model::{At, Entry, ProjectId, Result};
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::history_mounts::HistoryMounts;
use crate::layout::Layout;
use crate::providers;

pub struct DaemonHost {
    pub layout: Layout,
    pub history_mounts: HistoryMounts,
    /// Where this binary is.
    program: PathBuf,
    /// Numbers the views' mount points, so that none is used twice.
    mounts_made: AtomicU64,
    /// Whether a trial mount has succeeded. A failure is not remembered, since the person may mend it.
    could_mount: AtomicBool,
    changes: watch::Sender<()>,
    /// The process of each connected client.
    processes: Mutex<HashMap<ClientId, u32>>,
}

impl DaemonHost {
    pub fn new(layout: Layout) -> Result<Self> {
        Ok(Self {
            layout,
            history_mounts: HistoryMounts::default(),
            program: std::env::current_exe().at("find", "/proc/self/exe")?,
            mounts_made: AtomicU64::new(0),
            could_mount: AtomicBool::new(false),
            changes: watch::Sender::default(),
            processes: Mutex::default(),
        })
    }

    pub fn note_process(&self, client: ClientId, pid: u32) {
        self.processes.lock().insert(client, pid);
    }

    pub fn forget_process(&self, client: ClientId) {
        self.processes.lock().remove(&client);
    }

    /// Changes whenever a project may have new events.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }
}

impl MountHost for DaemonHost {
    fn mount_somewhere(&self, mount: &dyn Fn(PathBuf) -> io::Result<Mount>) -> io::Result<Mount> {
        let name = format!("{}-{}", std::process::id(), self.mounts_made.fetch_add(1, Relaxed));
        self.layout.mount_with(|layout| mount(layout.mounts().join(&name)))
    }

    fn can_mount(&self) -> bool {
        if !self.could_mount.load(Relaxed) {
            self.could_mount.store(self.layout.try_mount().is_ok(), Relaxed);
        }
        self.could_mount.load(Relaxed)
    }

    fn flush_mappings(&self, dir: &Path) -> io::Result<()> {
        neuron_sandbox::flush_in_new_process(dir).map_err(io::Error::other)
    }
}

impl Host for DaemonHost {
    fn run_provider(&self, launch: &Launch, job: &Job) -> Answer<()> {
        providers::run(&self.program, &self.layout, launch, job)
    }

    fn private_dirs(&self) -> Vec<PathBuf> {
        [self.layout.private(), self.history_mounts.mount_points()].concat()
    }

    fn mount_points(&self) -> Vec<PathBuf> {
        neuron_fusefs::mount_points()
    }

    fn is_started_by(&self, client: ClientId, other: ClientId) -> bool {
        let process_of = |client| self.processes.lock().get(&client).copied();
        process_of(client).zip(process_of(other)).is_some_and(|(own, other)| neuron_sandbox::descends_from(own, other))
    }

    fn entries_in_use(&self) -> Vec<Entry> {
        self.history_mounts.entries_in_use()
    }

    fn wake_clients(&self) {
        self.changes.send_replace(());
    }

    fn history_grew(&self) {
        // Of the names that the kernel has cached, only `latest` can be outdated by that.
        self.history_mounts.refresh(1);
    }

    fn history_expired(&self) {
        self.history_mounts.refresh(usize::MAX);
    }

    fn content_purged(&self) -> io::Result<()> {
        self.history_mounts.forget_purged()
    }

    fn project_retired(&self, project: ProjectId) {
        self.history_mounts.unmount_project(project);
    }
}
