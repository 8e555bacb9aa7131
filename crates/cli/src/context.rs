//! What a command takes from its environment and the global options.

use std::env;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use neuron_daemon::{Layout, Settings};
use neuron_model::api::{ApiError, ErrorCode, Method, Place, Sender};
use neuron_model::{Bytes, ThreadName};
use rustix::fs::Mode;

use crate::client::Client;
use crate::render::{Output, Show};
use crate::{Answer, exit};

pub struct Context {
    pub layout: Layout,
    pub home: Option<PathBuf>,
    pub cwd: PathBuf,
    /// The thread that `--thread` named. [`Self::thread`] falls back to the default thread.
    pub named_thread: Option<ThreadName>,
    pub out: Output,
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// The canonical home directory, if there is one.
pub fn real_home() -> Option<PathBuf> {
    env::home_dir()
        .filter(|home| home.is_absolute())
        .and_then(|home| home.canonicalize().ok())
        .filter(|home| home.is_dir())
}

/// This process's environment, for a provider to be run in.
pub fn sender() -> Sender {
    let umask = rustix::process::umask(Mode::empty());
    rustix::process::umask(umask);
    let environment =
        env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_encoded_bytes().into())));
    Sender { environment: environment.collect(), umask: Some(umask.as_raw_mode()) }
}

pub fn bytes(paths: &[PathBuf]) -> Vec<Bytes> {
    paths.iter().map(|path| path.as_path().into()).collect()
}

impl Context {
    pub fn new(directory: Option<&Path>, named_thread: Option<ThreadName>, out: Output) -> Answer<Self> {
        let entered = match directory {
            Some(directory) => env::set_current_dir(directory).and_then(|()| env::current_dir()),
            None => env::current_dir(),
        };
        let directory = directory.unwrap_or(Path::new("."));
        let cwd = entered.map_err(|error| {
            ApiError::new(ErrorCode::Usage, format!("cannot enter {}: {error}", Bytes::from(directory)))
        })?;
        let home = env::home_dir().filter(|home| home.is_absolute());
        // The XDG specification says to ignore a relative path.
        let xdg = |name| variable(name).filter(|path| path.is_absolute());
        let config = xdg("XDG_CONFIG_HOME").or_else(|| Some(home.as_ref()?.join(".config")));
        let data = xdg("XDG_DATA_HOME").or_else(|| Some(home.as_ref()?.join(".local/share")));
        let store =
            variable("NEURON_STORE_HOME").map(|store| cwd.join(store)).or_else(|| Some(data?.join("neuron-store")));
        let store = store.ok_or_else(|| {
            ApiError::new(ErrorCode::Usage, "there is no home directory for the store").hint("set NEURON_STORE_HOME")
        })?;
        Ok(Self {
            layout: Layout::new(&store, xdg("XDG_RUNTIME_DIR").as_deref(), config.as_deref()),
            home: real_home(),
            cwd,
            named_thread,
            out,
        })
    }

    pub fn place(&self) -> Place {
        Place { cwd: self.cwd.as_path().into(), home: self.home.as_deref().map(Into::into) }
    }

    pub fn thread(&self) -> ThreadName {
        self.named_thread.clone().unwrap_or_default()
    }

    pub fn settings(&self) -> Answer<Settings> {
        Settings::load(self.layout.settings.as_deref())
    }

    /// Whether there is a person at a terminal who can be asked.
    pub fn has_person(&self) -> bool {
        !self.out.json && std::io::stdin().is_terminal()
    }

    /// Fails unless there is a person at a terminal who can confirm what a command is about to do.
    pub fn require_person(&self) -> Answer<()> {
        if !self.has_person() {
            return Err(ApiError::new(ErrorCode::Usage, "this command asks first, and there is nobody to ask")
                .hint("add --yes"));
        }
        Ok(())
    }

    /// Opens a new connection to the daemon, and starts the daemon if need be.
    pub fn client(&self) -> Answer<Client> {
        Ok(Client { connection: neuron_client::start(&self.layout)?, shows_progress: !self.out.json })
    }

    /// Makes one request and prints its reply. Returns the exit status.
    pub fn print_reply<M: Method<Reply: Show>>(&self, request: M) -> Answer<u8> {
        self.out.print(&self.client()?.call(request)?);
        Ok(exit::DONE)
    }
}
