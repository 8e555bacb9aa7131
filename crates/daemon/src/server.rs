//! Starting, serving and leaving.

use std::fs::{self, File, TryLockError};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixListener;
use std::sync::Arc;
use std::time::{Duration, Instant};

use neuron_fusefs::clear_dead_mounts;
use neuron_model::api::{ApiError, Build, ErrorCode};
use neuron_model::{At, Result};
use neuron_store_db::Store;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::signal::unix::{SignalKind, signal};

use crate::service::Service;
use crate::{Answer, Layout, Settings, connection};

const IDLE: Duration = Duration::from_secs(300);
/// How many further idle periods views stay mounted after upkeep.
const PERIODS_MOUNTED: u32 = 5;
/// How long to wait for another daemon that is starting or leaving.
const HANDOVER: Duration = Duration::from_secs(100);
/// Capture and rebase recurse once for each level of directories.
pub const STACK: usize = 64 << 20;

/// The running binary's place in the order of builds.
pub fn this_build() -> Build {
    let version = [env!("CARGO_PKG_VERSION_MAJOR"), env!("CARGO_PKG_VERSION_MINOR"), env!("CARGO_PKG_VERSION_PATCH")];
    let modified = fs::metadata("/proc/self/exe").map_or(0, |exe| exe.mtime());
    Build { version: version.map(|part| part.parse().unwrap_or(0)), modified }
}

pub struct Daemon {
    service: Arc<Service>,
    listener: UnixListener,
    /// Held until the process is gone.
    _lock: File,
}

impl Daemon {
    /// Opens the store and listens. `None` if another daemon already serves it. With `salvage`, an index that
    /// does not open is first cut down to what can be read of it.
    pub fn start(layout: Layout, salvage: bool) -> Answer<Option<Self>> {
        crate::memory::tune_allocator();
        neuron_store_db::prepare(&layout.store)?;
        let path = layout.lock_file();
        let lock = File::options().create(true).append(true).open(&path).at("create", &path)?;
        let began = Instant::now();
        while let Err(error) = lock.try_lock() {
            if let TryLockError::Error(error) = error {
                return Err(error).at("lock", &path)?;
            } else if layout.connect().is_ok() {
                return Ok(None);
            } else if began.elapsed() > HANDOVER {
                return Err(ApiError::new(ErrorCode::Daemon, "another daemon has the store open and does not answer"));
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        // A walk holds a descriptor for each level of directories, on each thread.
        let files = getrlimit(Resource::Nofile);
        let _ = setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files });
        clear_dead_mounts(&layout.store, &layout.mounts());
        let _ = fs::remove_dir_all(layout.store.join("tmp"));
        if salvage {
            Store::salvage(&layout.store)?;
        }
        let service = Service::new(Arc::new(Store::open(&layout.store)?), layout)?;
        Ok(Some(Self { listener: service.layout.listen()?, service, _lock: lock }))
    }

    /// Serves until asked to stop, signalled, or idle for a while. Running turns become drafts. The caller should
    /// then exit, which ends the connections that are left.
    pub fn serve(self) -> Result<()> {
        let Self { service, listener, _lock } = self;
        let socket = service.layout.socket();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().thread_stack_size(STACK).build();
        let runtime = runtime.at("serve", &socket)?;
        let served = runtime.block_on(async {
            let accepted = accept(&service, listener).await;
            let _ = fs::remove_file(&socket);
            let leaving = service.clone();
            // Requests under way still get their replies meanwhile.
            tokio::task::spawn_blocking(move || leaving.shut_down()).await?;
            accepted
        });
        service.layout.clear_away();
        std::mem::forget((runtime, service, _lock));
        served.at("serve", &socket)
    }
}

/// What has been done since the last client left.
#[derive(Clone, Copy, PartialEq)]
enum Rest {
    Disturbed,
    Tidied,
    Dozing,
}

async fn accept(service: &Arc<Service>, listener: UnixListener) -> std::io::Result<()> {
    listener.set_nonblocking(true)?;
    let listener = tokio::net::UnixListener::from_std(listener)?;
    let (mut terminated, mut interrupted) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    // Handled, so that a file size limit inherited from a shell fails a write instead of killing the daemon.
    let _too_large = signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?;
    let (mut connections, mut upkeep) = (tokio::task::JoinSet::new(), tokio::task::JoinSet::new());
    let mut rest = Rest::Disturbed;
    loop {
        let alone = connections.is_empty() && upkeep.is_empty();
        // Wrong settings are reported to whoever runs a command. They must not be taken for the default rules.
        let settings =
            (alone && rest != Rest::Dozing).then(|| Settings::load(service.layout.settings.as_deref()).ok()).flatten();
        let periods = if rest == Rest::Tidied { PERIODS_MOUNTED } else { 1 };
        let patience = settings.as_ref().map_or(IDLE, |settings| settings.retention.idle() * periods);
        tokio::select! {
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) => drop(connections.spawn(connection::serve(service.clone(), stream))),
                Err(error) => {
                    tracing::warn!("cannot accept a connection: {error}");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            },
            Some(_) = connections.join_next() => rest = Rest::Disturbed,
            Some(_) = upkeep.join_next() => {}
            () = tokio::time::sleep(patience), if alone => match settings {
                Some(_) if rest == Rest::Tidied => {
                    let service = service.clone();
                    upkeep.spawn_blocking(move || service.doze());
                    rest = Rest::Dozing;
                }
                Some(settings) => {
                    let service = service.clone();
                    upkeep.spawn_blocking(move || {
                        service.collect_if_due(&settings).unwrap_or_else(|error| tracing::warn!("{error}"));
                        service.shrink();
                    });
                    rest = Rest::Tidied;
                }
                None if service.has_work() => rest = Rest::Disturbed,
                None => break,
            },
            () = service.leave.notified() => break,
            _ = terminated.recv() => break,
            _ = interrupted.recv() => break,
        }
    }
    connections.detach_all();
    Ok(())
}
