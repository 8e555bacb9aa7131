//! What a turn sees of the machine outside the project, and the request that tells the daemon so.

use std::path::PathBuf;

use neuron_daemon::{HostPath, Settings};
use neuron_model::Bytes;
use neuron_model::api::Begin;

use crate::Answer;
use crate::args::Start;
use crate::context::{Context, bytes};

pub struct OutsidePaths {
    /// The directories that the turn borrows copy-on-write.
    pub caches: Vec<Bytes>,
    /// The paths that the turn must not see, even inside a cache.
    pub hidden: Vec<Bytes>,
}

impl OutsidePaths {
    pub fn of(context: &Context) -> Answer<Self> {
        let settings = context.settings()?;
        let caches = match &context.home {
            Some(home) => neuron_sandbox::caches(home, existing(&settings.sandbox.caches)),
            None => Vec::new(),
        };
        Ok(Self { caches: bytes(&caches), hidden: bytes(&hidden(context, &settings)) })
    }
}

/// The canonical form of each of a setting's paths that exists.
pub fn existing(paths: &[HostPath]) -> impl Iterator<Item = PathBuf> {
    paths.iter().filter_map(|path| path.0.canonicalize().ok())
}

/// Editors' swap and undo directories, and the paths that the settings hide.
pub fn hidden(context: &Context, settings: &Settings) -> Vec<PathBuf> {
    let editors = context.home.as_deref().map(neuron_sandbox::editors_private).unwrap_or_default();
    editors.into_iter().chain(existing(&settings.sandbox.hide)).collect()
}

/// The request that begins a turn which is leased to its connection.
pub fn begin_request(context: &Context, Start { message, rescan, on, parent }: Start) -> Answer<Begin> {
    let OutsidePaths { caches, hidden } = OutsidePaths::of(context)?;
    Ok(Begin {
        place: context.place(),
        thread: context.thread(),
        message: message.unwrap_or_default(),
        leased: true,
        caches,
        hidden,
        include: Vec::new(),
        rescan,
        on: on.map(|id| id.parse()).transpose()?,
        parent: parent.map(|id| id.parse()).transpose()?,
        ticket: None,
    })
}
