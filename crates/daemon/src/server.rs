//! Starting, serving and leaving.

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::net::UnixListener;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use neuron_engine::{Answer, STACK_SIZE};
use neuron_fusefs::clear_dead_mounts;
use neuron_model::api::{Advice, ApiError, ErrorCode};
use neuron_model::{At, Result};
use neuron_store_db::Store;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::signal::unix::{SignalKind, signal};

use crate::layout::Layout;
use crate::service::Service;
use crate::{connection, idle};

/// How long to wait for another daemon that is starting or leaving.
const WAIT_FOR_OTHER_DAEMON: Duration = Duration::from_secs(100);

pub struct Daemon {
    service: Service,
    listener: UnixListener,
    spare_listener: Option<UnixListener>,
    /// Held until the process is gone.
    _lock: File,
}

impl Daemon {
    /// Opens the store and listens. `None` if another daemon already serves it. With `salvage`, an index that
    /// does not open is first cut down to what can be read of it.
    pub fn start(layout: Layout, salvage: bool) -> Answer<Option<Self>> {
        crate::memory::tune_allocator();
        // This fails only if the process has already used the pool.
        let _ = rayon::ThreadPoolBuilder::new().stack_size(STACK_SIZE).build_global();
        neuron_store_db::prepare(&layout.store)?;
        let path = layout.lock_file();
        let lock = File::options().create(true).append(true).open(&path).at("create", &path)?;
        let began = Instant::now();
        while let Err(error) = lock.try_lock() {
            if let TryLockError::Error(error) = error {
                return Err(error).at("lock", &path)?;
            } else if layout.connect().is_ok() {
                return Ok(None);
            } else if began.elapsed() > WAIT_FOR_OTHER_DAEMON {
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
        let (listener, spare_listener) = (service.layout().listen()?, service.layout().listen_in_store());
        Ok(Some(Self { service, listener, spare_listener, _lock: lock }))
    }

    /// Has errors sent with a hint, which `in_words` makes of their advice.
    pub fn with_hints(self, in_words: fn(&Advice) -> String) -> Self {
        Self { service: self.service.with_hints(in_words), ..self }
    }

    /// Serves until asked to stop, signalled, or idle for a while. Running turns become drafts. The caller should
    /// then exit, which ends the connections that are left.
    pub fn serve(self) -> Result<()> {
        let Self { service, listener, spare_listener, _lock } = self;
        let service = Arc::new(service);
        let socket = service.layout().socket();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().thread_stack_size(STACK_SIZE).build();
        let runtime = runtime.at("serve", &socket)?;
        let served = runtime.block_on(async {
            let accepted = accept(&service, listener, spare_listener).await;
            service.layout().remove_sockets();
            let leaving = service.clone();
            // Requests under way still get their replies meanwhile.
            tokio::task::spawn_blocking(move || leaving.shut_down()).await?;
            accepted
        });
        service.layout().remove_runtime_files();
        std::mem::forget((runtime, service, _lock));
        served.at("serve", &socket)
    }
}

fn asynchronous(listener: UnixListener) -> io::Result<tokio::net::UnixListener> {
    listener.set_nonblocking(true)?;
    tokio::net::UnixListener::from_std(listener)
}

async fn accept(service: &Arc<Service>, listener: UnixListener, spare: Option<UnixListener>) -> io::Result<()> {
    let (mut listener, spare) = (asynchronous(listener)?, spare.map(asynchronous).transpose()?);
    let (mut terminated, mut interrupted) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    // Handled, so that a file size limit inherited from a shell fails a write instead of killing the daemon.
    let _too_large = signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?;
    let mut unneeded = pin!(idle::until_unneeded(service));
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            Some(accepted) = async { Some(spare.as_ref()?.accept().await) } => {
                if !service.layout().socket().exists()
                    && let Some(again) = listen_again(service)
                {
                    listener = asynchronous(again)?;
                }
                accepted
            }
            () = &mut unneeded => return Ok(()),
            () = service.until_leaving() => return Ok(()),
            _ = terminated.recv() => return Ok(()),
            _ = interrupted.recv() => return Ok(()),
        };
        match accepted {
            Ok((stream, _)) => drop(tokio::spawn(connection::serve(service.clone(), stream))),
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

/// For a runtime directory that has been emptied or removed. If it cannot be made again, no view can be mounted, so an
/// idle daemon makes way for one with the runtime directory of the client that has just come.
fn listen_again(service: &Service) -> Option<UnixListener> {
    let listener = service.layout().listen().inspect_err(|fault| tracing::warn!("{fault}")).ok();
    if listener.is_none() && service.is_unused() {
        service.engine.refuse_new_work();
    }
    listener
}
