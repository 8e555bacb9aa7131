//! What the engine leaves to the program around it.

use std::io;
use std::path::PathBuf;

use neuron_model::api::{ApiError, ErrorCode};
use neuron_model::{Entry, ProjectId};

use crate::base::Answer;
use crate::base::context::ClientId;
use crate::providers::job::{Job, Launch};

/// The program that uses an engine. One that mounts nothing and runs no provider needs none of these methods.
///
/// Apart from `run_provider`, they may be called under a project's lock, and must not call the engine.
pub trait Host: Send + Sync {
    /// Runs a provider, and returns once it has ended. The provider's client begins a turn with the launch's ticket,
    /// and ends it. This is called on a thread of its own. After an error, the thread waits until it is resumed.
    fn run_provider(&self, _launch: &Launch, _job: &Job) -> Answer<()> {
        Err(ApiError::new(ErrorCode::Settings, "this program runs no providers"))
    }

    /// The directories that neither snapshots nor turns may see. The store's own need not be among them.
    fn private_dirs(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Where the filesystems of neuron-store are mounted. The engine makes no system call there.
    fn mount_points(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    /// The stored content that the host is showing, which must not be collected.
    fn entries_in_use(&self) -> Vec<Entry> {
        Vec::new()
    }

    /// Whether the process of `client` descends from that of `other`.
    fn is_started_by(&self, _client: ClientId, _other: ClientId) -> bool {
        false
    }

    /// Something has happened that a waiting client may want to know, such as a new event.
    fn wake_clients(&self) {}

    /// A project may have a new turn or snapshot.
    fn history_grew(&self) {}

    /// Turns or snapshots may have expired.
    fn history_expired(&self) {}

    /// Content has been purged, and no copy of it may be shown any more.
    fn content_purged(&self) -> io::Result<()> {
        Ok(())
    }

    /// A project is being forgotten, or moved to another directory.
    fn project_retired(&self, _project: ProjectId) {}
}

/// A host that mounts nothing and runs no provider.
pub(super) struct NoHost;

impl Host for NoHost {}
