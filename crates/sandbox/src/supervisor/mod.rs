//! Closes the ways out that Landlock leaves open, in a turn that has no namespaces.
//!
//! A seccomp filter refuses some system calls, and passes others to a thread of the turn's first process, which is not
//! confined itself. A turn can change a call's memory and its descriptors while that thread decides. So the thread lets the
//! kernel go on with a call only if the decision rests on numbers alone, and otherwise makes the call itself.

mod attributes;
mod filter;
pub mod kernel;
mod signals;
pub mod sockets;

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};

use rustix::io::Errno;
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities};

use self::filter::{ENDPOINT_PROTOCOL, SYS_FCHMODAT2};
pub use self::filter::{connect_to_endpoint, is_supervised};
use self::kernel::{Call, Listener, Reply};
use self::sockets::Sockets;

/// The version of Landlock that came with Linux 5.19. An earlier one forbids moving any file to another directory.
pub const LEAST_LANDLOCK: u32 = 2;
/// From this version on, Landlock can tell a turn's own Unix sockets from the person's.
pub const LANDLOCK_FOR_SOCKETS: u32 = 9;

/// The name of the endpoint's socket in the run's directory.
const ENDPOINT: &str = "endpoint";

/// Fails, with the reason, on a machine that cannot have this boundary.
pub fn check_kernel() -> Result<(), String> {
    match kernel::landlock_version() {
        Err(Errno::OPNOTSUPP) => Err("Landlock is switched off in this kernel".into()),
        Err(_) => Err("this kernel has no Landlock, or the container refuses it".into()),
        Ok(..LEAST_LANDLOCK) => Err("this kernel's Landlock is too old, and Linux 5.19 or later is needed".into()),
        Ok(_) => Ok(()),
    }
}

pub struct Supervisor {
    /// The run's directory.
    pub directory: File,
    /// The directories and files that the turn can write.
    pub writable: Vec<PathBuf>,
    /// `None` if the turn has the machine's own network.
    pub sockets: Option<Arc<Sockets>>,
}

impl Supervisor {
    /// A socket's address is too short for some directories' paths.
    fn endpoint_path(&self) -> PathBuf {
        Path::new("/proc/self/fd").join(self.directory.as_raw_fd().to_string()).join(ENDPOINT)
    }

    pub fn listen_as_endpoint(&self) -> io::Result<UnixListener> {
        let _ = std::fs::remove_file(self.endpoint_path());
        UnixListener::bind(self.endpoint_path())
    }

    /// Confines the calling thread, and all that it starts, by `ruleset` and by the filter. The process must have no other
    /// threads.
    pub fn confine(self, ruleset: OwnedFd) -> io::Result<()> {
        let none = CapabilitySet::empty();
        set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
        rustix::thread::set_no_new_privs(true)?;
        let program = filter::program(kernel::landlock_version()?, self.sockets.is_some());
        let (sender, receiver) = mpsc::channel();
        // Started first, this thread inherits no confinement.
        std::thread::Builder::new().spawn(move || receiver.recv().map(|listener| self.serve(&Arc::new(listener))))?;
        kernel::restrict_thread(&ruleset)?;
        let listener = Listener::install(&program)
            .map_err(|errno| io::Error::other(format!("seccomp cannot pass system calls to this program ({errno})")))?;
        sender.send(listener).map_err(io::Error::other)
    }

    fn serve(&self, listener: &Arc<Listener>) {
        while let Some(call) = listener.receive() {
            let reply = self.decide(listener, &call);
            listener.reply(&call, reply.unwrap_or_else(Reply::Error));
        }
    }

    fn decide(&self, listener: &Arc<Listener>, call: &Call) -> Result<Reply, Errno> {
        let sockets = self.sockets.as_ref().ok_or(Errno::PERM);
        match call.number {
            libc::SYS_socket if call.int(2) == ENDPOINT_PROTOCOL => {
                let stream = UnixStream::connect(self.endpoint_path()).map_err(|_| Errno::CONNREFUSED)?;
                listener.give(call, &stream.into(), libc::O_CLOEXEC).map(|_| Reply::Sent)
            }
            libc::SYS_socket => sockets?.create(listener, call),
            libc::SYS_connect => sockets?.connect(listener, call),
            libc::SYS_listen => sockets?.listen(call),
            libc::SYS_fchmodat | SYS_FCHMODAT2 | libc::SYS_fchownat | libc::SYS_utimensat => {
                attributes::change(listener, call, &self.writable)
            }
            #[cfg(target_arch = "x86_64")]
            libc::SYS_chmod | libc::SYS_chown | libc::SYS_lchown => attributes::change(listener, call, &self.writable),
            _ => signals::check(call),
        }
    }
}
