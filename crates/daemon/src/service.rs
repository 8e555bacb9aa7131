//! What all connections share.

use std::os::unix::fs::MetadataExt;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};

use neuron_copyfs::CopyBackend;
use neuron_engine::{Engine, Options, Settings};
use neuron_fusefs::FuseBackend;
use neuron_model::Result;
use neuron_model::api::{Advice, ApiError, Build, DaemonDoc, DaemonStop};
use neuron_store_db::Store;
use neuron_workspace::Backend;
use tokio::sync::{Notify, watch};

use crate::host::DaemonHost;
use crate::layout::Layout;

static HAS_NAMESPACES: LazyLock<bool> = LazyLock::new(|| neuron_sandbox::try_namespaces().is_ok());

/// The running binary's place in the order of builds.
pub fn this_build() -> Build {
    let version = [env!("CARGO_PKG_VERSION_MAJOR"), env!("CARGO_PKG_VERSION_MINOR"), env!("CARGO_PKG_VERSION_PATCH")];
    let modified = std::fs::metadata("/proc/self/exe").map_or(0, |exe| exe.mtime());
    Build { version: version.map(|part| part.parse().unwrap_or(0)), modified }
}

pub struct Service {
    pub engine: Engine,
    pub host: Arc<DaemonHost>,
    /// Puts the advice of errors into words. Without it, errors are sent with no hint.
    word_advice: Option<fn(&Advice) -> String>,
    build: Build,
    clients: AtomicUsize,
    should_leave: Notify,
    activity: watch::Sender<()>,
}

impl Service {
    pub fn new(store: Arc<Store>, layout: Layout) -> Result<Self> {
        let (settings, host) = (layout.settings.clone(), Arc::new(DaemonHost::new(layout)?));
        let backend = Arc::new(FuseBackend::new(store.clone(), host.clone()));
        let fallback: Option<Arc<dyn Backend>> =
            Some(Arc::new(CopyBackend::new(store.clone()).asking_about_mounts(|| *HAS_NAMESPACES)));
        Ok(Self {
            engine: Engine::start(Options { fallback, host: host.clone(), settings, ..Options::new(store, backend) })?,
            host,
            word_advice: None,
            build: this_build(),
            clients: AtomicUsize::new(0),
            should_leave: Notify::new(),
            activity: watch::Sender::default(),
        })
    }

    pub fn with_hints(self, in_words: fn(&Advice) -> String) -> Self {
        Self { word_advice: Some(in_words), ..self }
    }

    /// Gives an error the hint that its advice makes.
    pub fn add_hint(&self, error: &mut ApiError) {
        if let Some(in_words) = self.word_advice {
            error.word_advice(in_words);
        }
    }

    pub fn layout(&self) -> &Layout {
        &self.host.layout
    }

    /// The settings, or the defaults if they are wrong. Wrong settings are reported to whoever runs a command.
    pub fn settings_or_defaults(&self) -> Settings {
        Settings::load(self.layout().settings.as_deref()).unwrap_or_default()
    }

    pub fn client_came(&self) {
        self.clients.fetch_add(1, SeqCst);
    }

    pub fn client_went(&self) {
        self.clients.fetch_sub(1, SeqCst);
    }

    /// Says that a request has begun or ended.
    pub fn note_activity(&self) {
        self.activity.send_replace(());
    }

    /// Changes whenever a request begins or ends.
    pub fn activity(&self) -> watch::Receiver<()> {
        self.activity.subscribe()
    }

    pub fn describe(&self) -> DaemonDoc {
        let socket = Some(self.layout().socket().as_path().into());
        let git = neuron_worktree::git::find_program().map(|program| program.as_path().into());
        DaemonDoc { running: !self.is_leaving(), pid: Some(std::process::id()), socket, build: Some(self.build), git }
    }

    /// Returns whether the daemon is leaving. The client that asks does not count as a use of it.
    pub fn stop(&self, request: DaemonStop) -> bool {
        let leaves = !request.only_if_idle || (self.clients.load(SeqCst) == 1 && !self.is_in_use());
        if leaves {
            self.engine.refuse_new_work();
        }
        leaves
    }

    /// A daemon whose store is broken leaves too, since opening the store again mends it.
    pub fn is_leaving(&self) -> bool {
        self.engine.is_stopping() || self.engine.store().is_broken()
    }

    /// Ends the wait of [`Self::until_leaving`] if the daemon is to leave. A connection calls this after each reply.
    pub fn leave_if_asked(&self) {
        if self.is_leaving() {
            self.should_leave.notify_one();
        }
    }

    pub async fn until_leaving(&self) {
        self.should_leave.notified().await;
    }

    /// Whether leaving would take something away from somebody.
    fn is_in_use(&self) -> bool {
        self.engine.is_in_use() || !self.host.history_mounts.mount_points().is_empty()
    }

    /// Whether the daemon has no client, and leaving would cut nobody's work off.
    pub fn is_unused(&self) -> bool {
        self.clients.load(SeqCst) == 0 && !self.is_in_use()
    }

    /// Stops the engine, unmounts, and waits for the store's background work.
    pub fn shut_down(&self) {
        self.engine.shut_down();
        self.host.history_mounts.unmount_all();
        self.engine.store().quiesce();
    }
}
