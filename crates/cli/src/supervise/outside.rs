//! What a turn sees of the machine outside the project, and the request that tells the daemon so.

use std::ffi::OsString;
use std::path::PathBuf;

use neuron_daemon::{HostPath, Settings};
use neuron_model::Bytes;
use neuron_model::api::{Begin, SecretPaths};

use super::secrets::secret_paths;
use crate::Answer;
use crate::args::{Confinement, Start};
use crate::context::{Context, bytes};

pub struct OutsidePaths {
    /// The directories that the turn borrows copy-on-write.
    pub caches: Vec<Bytes>,
    /// The paths that the turn must not see, even inside a cache.
    pub hidden: Vec<Bytes>,
    pub home: Option<Bytes>,
    pub secrets: SecretPaths,
}

impl OutsidePaths {
    pub fn of(context: &Context, confinement: &Confinement) -> Answer<Self> {
        let settings = context.settings()?;
        let caches = match &context.home {
            Some(home) => neuron_sandbox::caches(home, existing(&settings.sandbox.caches)),
            None => Vec::new(),
        };
        // A file that is really writable is mounted over its borrowed copy. That copy would be replaced when the file
        // changes, and take the mount with it. So the sandbox makes a mount point of its own there.
        let allowed = confinement.allow.iter().filter_map(|path| path.canonicalize().ok());
        let allowed_files = allowed.chain(existing(&settings.sandbox.allow)).filter(|path| !path.is_dir());
        let hidden: Vec<_> = hidden(context, &settings).into_iter().chain(allowed_files).collect();
        let secrets = secret_paths(context.home.as_deref(), &settings.agents, confinement.agent.as_deref());
        Ok(Self {
            secrets,
            caches: bytes(&caches),
            hidden: bytes(&hidden),
            home: context.home.as_deref().map(Into::into),
        })
    }
}

/// `confinement` with the name of the agent that `program` is, unless it names one already.
pub fn with_agent_of(context: &Context, confinement: &Confinement, program: Option<&OsString>) -> Answer<Confinement> {
    let agents = context.settings()?.agents;
    let agent = confinement.agent.clone().or_else(|| Some(agents.for_program(program?)?.0));
    Ok(Confinement { agent, ..confinement.clone() })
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
pub fn begin_request(context: &Context, start: Start, confinement: &Confinement) -> Answer<Begin> {
    let Start { message, rescan, on, parent, policy } = start;
    let OutsidePaths { caches, hidden, home, secrets } = OutsidePaths::of(context, confinement)?;
    Ok(Begin {
        relock: false,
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
        policy_request: policy.request(),
        home,
        secrets,
    })
}
