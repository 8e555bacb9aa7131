//! Where a store's daemon is found.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};

use neuron_model::{At, BlobId, Bytes, Result};

#[derive(Clone, Debug)]
pub struct Layout {
    pub store: PathBuf,
    /// Holds a directory for each of this user's stores.
    pub runtime: PathBuf,
    /// Where `config.toml` is, if there is one.
    pub settings: Option<PathBuf>,
}

/// Canonical as far as the path exists.
fn resolve(path: &Path) -> PathBuf {
    match (path.canonicalize(), path.parent(), path.file_name()) {
        (Err(_), Some(parent), Some(name)) => resolve(parent).join(name),
        (real, ..) => real.unwrap_or_else(|_| path.to_owned()),
    }
}

fn runtime_in_tmp() -> PathBuf {
    resolve(Path::new("/tmp")).join(format!("neuron-store-{}", rustix::process::geteuid().as_raw()))
}

impl Layout {
    /// The paths are absolute. Nothing is created.
    pub fn new(store: &Path, runtime_dir: Option<&Path>, config_dir: Option<&Path>) -> Self {
        let uid = rustix::process::geteuid().as_raw();
        // `su` and `sudo` can leave another user's directory in the environment.
        let usable =
            runtime_dir.filter(|dir| fs::metadata(dir).is_ok_and(|found| found.is_dir() && found.uid() == uid));
        let runtime = match usable {
            Some(dir) => resolve(dir).join("neuron-store"),
            None => runtime_in_tmp(),
        };
        Self {
            store: resolve(store),
            runtime,
            settings: config_dir.map(|dir| resolve(&dir.join("neuron-store")).join("config.toml")),
        }
    }

    fn own(&self) -> PathBuf {
        self.runtime.join(format!("{:.12}", BlobId::of(&Bytes::from(self.store.as_path()))))
    }

    pub fn socket(&self) -> PathBuf {
        self.own().join("socket")
    }

    pub fn mounts(&self) -> PathBuf {
        self.own().join("views")
    }

    /// The layout whose directory takes the views if the runtime directory cannot. Ubuntu 25.04 lets `fusermount3`
    /// mount only below a few directories, of which `/tmp` is one.
    fn spare(&self) -> Self {
        Self { runtime: runtime_in_tmp(), ..self.clone() }
    }

    /// The directories of the daemon's own, which neither snapshots nor turns may see.
    pub fn private(&self) -> Vec<PathBuf> {
        let spare = Some(self.spare()).filter(|spare| spare.runtime != self.runtime && spare.mounts().exists());
        [self.store.clone(), self.runtime.clone()].into_iter().chain(spare.map(|spare| spare.runtime)).collect()
    }

    /// Calls `mount` with this layout, and if that fails with the spare one. The error is the first one.
    pub(crate) fn mount_with<T, E>(&self, mount: impl Fn(&Self) -> Result<T, E>) -> Result<T, E> {
        mount(self).or_else(|refusal| {
            let spare = self.spare();
            if spare.runtime == self.runtime || spare.make_runtime().is_err() {
                return Err(refusal);
            }
            mount(&spare).map_err(|_| {
                spare.remove_directories();
                refusal
            })
        })
    }

    pub fn log(&self) -> PathBuf {
        self.store.join("daemon.log")
    }

    /// A link to the socket, for clients whose runtime directory is another, as cron's is.
    pub(crate) fn socket_link(&self) -> PathBuf {
        self.store.join("socket")
    }

    /// A second socket, which is still there after a logout has removed the runtime directory.
    fn spare_socket(&self) -> PathBuf {
        self.store.join("daemon.socket")
    }

    pub fn connect(&self) -> io::Result<UnixStream> {
        let connect = |socket: &Path| {
            let stream = through_descriptor(socket, |path| UnixStream::connect(path))?;
            let is_ours = rustix::net::sockopt::socket_peercred(&stream)?.uid == rustix::process::geteuid();
            if is_ours { Ok(stream) } else { Err(io::Error::other("the socket belongs to another user")) }
        };
        connect(&self.socket())
            .or_else(|error| connect(&self.spare_socket()).map_err(|_| error))
            .or_else(|error| connect(&fs::read_link(self.socket_link()).map_err(|_| error)?))
    }

    /// The daemon holds this file's lock for as long as it lives.
    pub(crate) fn lock_file(&self) -> PathBuf {
        self.store.join("daemon.lock")
    }

    /// Detaches what a killed daemon left mounted, unless another daemon has taken over.
    pub fn clear_dead_mounts(&self) {
        if let Some(_lock) = File::open(self.lock_file()).ok().filter(|lock| lock.try_lock().is_ok()) {
            neuron_fusefs::clear_dead_mounts(&self.store, &self.mounts());
        }
    }

    /// Tries whether a view could be mounted.
    pub fn try_mount(&self) -> Result<()> {
        self.make_runtime()?;
        self.mount_with(|layout| {
            let path = layout.runtime.join(format!("trial-{}", std::process::id()));
            neuron_fusefs::try_mount(&path).at("mount on", &path)
        })
    }

    /// Makes the runtime directory, unless it is there.
    pub fn make_runtime(&self) -> Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.runtime).at("create", &self.runtime)?;
        let found = fs::symlink_metadata(&self.runtime).at("inspect", &self.runtime)?;
        if !found.is_dir() || found.uid() != rustix::process::geteuid().as_raw() || found.mode() & 0o077 != 0 {
            return Err(io::Error::other("it is not a directory that only you can enter")).at("use", &self.runtime);
        }
        Ok(())
    }

    /// The caller holds the store's lock, so a socket that is there is dead.
    pub(crate) fn listen(&self) -> Result<UnixListener> {
        let socket = self.socket();
        self.make_runtime()?;
        fs::create_dir_all(self.mounts()).at("create", self.mounts())?;
        let _ = fs::remove_file(&socket);
        let listener = through_descriptor(&socket, |path| UnixListener::bind(path)).at("listen on", &socket)?;
        // Without it, which a full disk may cause, only clients with this runtime directory find us.
        let _ = (fs::remove_file(self.socket_link()), std::os::unix::fs::symlink(&socket, self.socket_link()));
        Ok(listener)
    }

    /// `None` if the store's filesystem has no sockets, or no room for one.
    pub(crate) fn listen_in_store(&self) -> Option<UnixListener> {
        let _ = fs::remove_file(self.spare_socket());
        through_descriptor(&self.spare_socket(), |path| UnixListener::bind(path)).ok()
    }

    /// From now on no client finds the daemon.
    pub(crate) fn remove_sockets(&self) {
        let _ = (fs::remove_file(self.socket()), fs::remove_file(self.spare_socket()));
    }

    pub(crate) fn remove_runtime_files(&self) {
        let _ = fs::remove_file(self.socket_link());
        self.remove_directories();
        self.spare().remove_directories();
    }

    fn remove_directories(&self) {
        let _ = (fs::remove_dir(self.mounts()), fs::remove_dir(self.own()));
    }
}

/// A socket's address holds about a hundred bytes, and its directory's path may be longer.
fn through_descriptor<T>(socket: &Path, action: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    let dir = File::open(socket.parent().unwrap_or(socket))?;
    action(&Path::new(&format!("/proc/self/fd/{}", dir.as_raw_fd())).join(socket.file_name().unwrap_or_default()))
}
