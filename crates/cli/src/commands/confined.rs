//! Putting a command behind the boundary, in a view that the daemon has readied.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use neuron_daemon::{HostPath, Settings};
use neuron_model::api::{ApiError, Begin, ErrorCode, Workspace};
use neuron_model::{Bytes, printable};
use neuron_sandbox::{Boundary, Ending, SandboxError, Signals, check_allowed};

use crate::Answer;
use crate::args::{Confinement, Start};
use crate::context::{Context, bytes};
use crate::render;

fn sandbox_error(error: SandboxError) -> ApiError {
    let code = if matches!(error, SandboxError::Allow { .. }) { ErrorCode::Usage } else { ErrorCode::NoSandbox };
    ApiError::new(code, error.to_string())
}

/// Those of the paths in a setting that exist, made canonical.
fn existing(paths: &[HostPath]) -> impl Iterator<Item = PathBuf> {
    paths.iter().filter_map(|path| path.0.canonicalize().ok())
}

fn hidden(context: &Context, settings: &Settings) -> Vec<PathBuf> {
    let editors = context.home.as_deref().map(neuron_sandbox::editors_private).unwrap_or_default();
    editors.into_iter().chain(existing(&settings.sandbox.hide)).collect()
}

/// The directories outside the project to borrow, and those to leave out of them.
pub fn surroundings(context: &Context) -> Answer<(Vec<Bytes>, Vec<Bytes>)> {
    let settings = context.settings()?;
    let caches = context.home.as_deref().map(|home| neuron_sandbox::caches(home, existing(&settings.sandbox.caches)));
    Ok((bytes(&caches.unwrap_or_default()), bytes(&hidden(context, &settings))))
}

/// The request for a leased turn.
pub fn beginning(context: &Context, Start { message, rescan, on, parent }: Start) -> Answer<Begin> {
    let (caches, hidden) = surroundings(context)?;
    let [on, parent] = [on, parent].map(|id| id.map(|id| id.parse()).transpose());
    Ok(Begin {
        place: context.place(),
        thread: context.thread(),
        message: message.unwrap_or_default(),
        leased: true,
        caches,
        hidden,
        include: Vec::new(),
        rescan,
        on: on?,
        parent: parent?,
        ticket: None,
    })
}

pub fn execute(
    context: &Context,
    workspace: &Workspace,
    confinement: &Confinement,
    command: &[OsString],
    signals: &Signals,
) -> Answer<Ending> {
    let path = |bytes: &Bytes| bytes.as_path().to_owned();
    let settings = context.settings()?;
    // A turn that could write the settings could widen the next turn's boundary.
    let settings_dir = context.layout.settings.as_deref().and_then(Path::parent);
    let protected: Vec<&Path> =
        workspace.private.iter().chain([&workspace.project]).map(Bytes::as_path).chain(settings_dir).collect();
    let wanted = confinement.allow.iter().cloned().chain(existing(&settings.sandbox.allow));
    let allowed = wanted.map(|path| check_allowed(&path, &protected)).collect::<Result<_, _>>();
    let boundary = Boundary {
        project: path(&workspace.project),
        view: path(&workspace.view),
        borrowed: workspace.borrowed.iter().map(|(host, stand_in)| (path(host), path(stand_in))).collect(),
        hidden: workspace.private.iter().map(path).chain(hidden(context, &settings)).collect(),
        allowed: allowed.map_err(sandbox_error)?,
        home: context.home.clone(),
        cwd: context.cwd.clone(),
        separate_path: confinement.separate_path || settings.sandbox.separate_path,
        no_net: confinement.no_net || settings.sandbox.no_net,
    };
    let ending = neuron_sandbox::run(&boundary, command, context.out.json, signals).map_err(sandbox_error)?;
    if let (Some(error), [program, ..]) = (&ending.not_started, command) {
        render::to_stderr(&format!("neuron-store: cannot run {}: {error}\n", printable(program.as_encoded_bytes())));
    }
    Ok(ending)
}

/// Before anything is begun.
pub fn refuse_unless_confinable() -> Answer<()> {
    crate::client::refuse_inside_turn()?;
    neuron_sandbox::find_bubblewrap().map(drop).map_err(sandbox_error)
}

pub fn hold_signals() -> Answer<Signals> {
    Signals::hold().map_err(|error| sandbox_error(error.into()))
}
