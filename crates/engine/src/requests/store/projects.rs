//! Requests about projects as a whole: listing them, watching one, following one that has moved, and forgetting one.

use std::fmt::Display;
use std::sync::Arc;

use neuron_journal::Interlude;
use neuron_model::api::*;
use neuron_model::{At, Bytes, ProjectId, Result};
use neuron_store_db::{Batch, DeadBytes, STORE, Table};
use neuron_worktree::Root;

use crate::access::with_records;
use crate::background::saves::{snapshot_saves, start_watching};
use crate::base::Answer;
use crate::base::context::Context;
use crate::base::errors::{invalid_state, not_found};
use crate::engine::{Engine, start_background_work};
use crate::plans::recovery::Recovery;
use crate::projects::core::Core;
use crate::projects::locked::Locked;
use crate::projects::project::{Project, Registration};
use crate::turns::recovery::recover_turns;
use crate::turns::scratch_drops::{ScratchPlaces, note_lost_scratch};
use crate::upkeep::collect::sweep;

fn unknown(what: impl Display) -> ApiError {
    not_found(format!("{what} is not a project of this store")).advise(Advice::ListProjects)
}

fn by_id(core: &Core, id: ProjectId) -> Answer<Arc<Project>> {
    core.projects.get(id).ok_or_else(|| unknown(id))
}

impl Engine {
    /// What to advise when something was not found at `place`, if the reason may be that the project which was there
    /// has moved.
    pub fn advice_if_moved(&self, place: &Place) -> Option<Advice> {
        if self.core.find_project(place).is_ok_and(|project| project.is_registered()) {
            return None;
        }
        let was_here =
            |project: &Arc<Project>| place.cwd.as_path().starts_with(project.path()) && !project.is_still_there();
        let moved = self.core.projects.all().into_iter().rfind(was_here)?;
        Some(Advice::LookInMovedProject { project: moved.id, path: moved.path().into() })
    }
}

pub fn list(engine: &Engine, _: ListProjects, _: &Context) -> Answer<ProjectsDoc> {
    let projects = engine.core.projects.all().into_iter().map(|project| engine.core.describe_project(&project));
    Ok(ProjectsDoc { projects: projects.collect::<Result<_>>()? })
}

/// Finds a project by its id or its path, or else by the place.
pub fn find(engine: &Engine, FindProject { place, project: typed }: FindProject, _: &Context) -> Answer<ProjectDoc> {
    let core = &engine.core;
    let id = |typed: &Bytes| str::from_utf8(typed).ok()?.parse::<ProjectId>().ok();
    let found = match &typed {
        None => Some(core.find_project(&place)?).filter(|project| project.is_registered()),
        Some(typed) if let Some(id) = id(typed) => core.projects.get(id),
        Some(typed) => core.projects.all().into_iter().rfind(|project| project.path() == place.absolute(typed)),
    };
    let found = found.ok_or_else(|| unknown(typed.as_ref().unwrap_or(&place.cwd)))?;
    Ok(core.describe_project(&found)?)
}

pub fn watch(engine: &Engine, Watch { place, on }: Watch, _: &Context) -> Answer<ProjectDoc> {
    let core = &engine.core;
    let project = if on == Some(true) { core.find_or_create_project(&place)? } else { core.find_project(&place)? };
    if let Some(watched) = on
        && project.is_registered()
        && watched != project.is_watched()
    {
        // This keeps the state that later saves are a change from, or the last of the saves.
        snapshot_saves(core, &project, &[])?;
        let mut batch = Batch::default();
        batch.put(STORE, &project.id.0, &Registration { watched, ..project.registration() });
        core.store().commit(batch)?;
        if watched {
            start_watching(core, &project)?;
        } else {
            project.set_save_watcher(None);
        }
    }
    Ok(core.describe_project(&project)?)
}

pub fn forget(engine: &Engine, request: Forget, _: &Context) -> Answer<ProjectDoc> {
    let project = by_id(&engine.core, request.project)?;
    let document = engine.core.describe_project(&project)?;
    let mut batch = Batch::default();
    batch.delete_project(project.id);
    batch.delete::<Registration>(STORE, &project.id.0);
    retire(engine, &project, batch)?;
    sweep(&engine.core, DeadBytes::Erase)?;
    Ok(document)
}

/// Gives the history of a project that has moved to the directory of `place`.
pub fn attach(engine: &Engine, Attach { place, project }: Attach, _: &Context) -> Answer<ProjectDoc> {
    let core = &engine.core;
    let (old, here) = (by_id(core, project)?, core.find_project(&place)?);
    let dir = core.links.resolve(place.cwd.as_path());
    if here.id == old.id {
        return Ok(core.describe_project(&old)?);
    }
    if old.is_still_there() {
        return Err(invalid_state(format!("{} has not moved: its directory is still there", old.id)));
    }
    if here.is_registered() && here.path() == dir {
        return Err(
            invalid_state(format!("this directory is already {}", here.id)).advise(Advice::ForgetToMakeWay(here.id))
        );
    }
    let journal = core.journal(&old);
    let has_uncaptured_work =
        journal.blockers()?.iter().any(|turn| turn.phase.is_running()) || journal.all::<Interlude>().next().is_some();
    if has_uncaptured_work && old.activity.any_running_turn().is_none() {
        capture_interrupted_turns(core, &old, &here)?;
    }
    note_scratch_left_behind(core, &old)?;

    let identity = Root::open(&dir, Vec::new())?.identity()?;
    let registration = Registration { path: dir.as_path().into(), identity, ..old.registration() };
    let mut batch = Batch::default();
    batch.put(STORE, &old.id.0, &registration);
    // The workspaces' scratch lay over files at the old path.
    batch.delete_all(Table::Views, old.id, b"");
    // No sweep may run while the project is in the registry under neither path.
    let _no_sweep = core.store().pause_sweeps();
    retire(engine, &old, batch)?;
    let watched = registration.watched;
    let new = core.load_project(registration);
    core.projects.insert(new.clone());
    start_background_work(core, &new, watched)?;
    Ok(core.describe_project(&new)?)
}

/// Has each thread of a moved project warn that its scratch is gone. A project that is busy cannot be attached.
fn note_scratch_left_behind(core: &Core, moved: &Project) -> Answer<()> {
    with_records(core, moved, |files| {
        if moved.activity.is_idle() {
            for thread in files.workspaces.threads()? {
                // A damaged workspace must not keep the project from its history.
                let paths = files.workspaces.inspect(&thread, |workspace| Ok(ScratchPlaces::of(workspace)));
                note_lost_scratch(core.journal(moved), &thread, paths.unwrap_or_default())?;
            }
        }
        Ok(())
    })
}

/// The work of a moved project's interrupted turns is in workspaces, which are about to go. Capturing them needs only the
/// store, so the directory of `here` stands in for the project's.
fn capture_interrupted_turns(core: &Core, moved: &Project, here: &Project) -> Answer<()> {
    let root = Root::open(here.path(), core.private_dirs())?;
    let lock = core.locks.lock(moved.path());
    core.refuse_if_out_of_service(moved)?;
    match recover_turns(&mut Locked::new(core, moved, &lock, &root))? {
        Recovery::Complete => Ok(()),
        Recovery::Incomplete => {
            Err(ApiError::new(ErrorCode::Io, "an interrupted turn of that project cannot be captured"))
        }
    }
}

/// Takes a project out of service and removes its workspaces. `batch` is the last that is committed under its lock.
fn retire(engine: &Engine, project: &Project, batch: Batch) -> Answer<()> {
    let core = &engine.core;
    with_records(core, project, |files| {
        if !project.activity.is_idle() || !project.providers.jobs().is_empty() || core.has_work_without_lock(project) {
            let what = project.activity.any_running_turn().map_or("a command".into(), |turn| turn.to_string());
            let error = ApiError::new(ErrorCode::ThreadBusy, format!("{what} is running in that project"));
            return Err(error.advise(Advice::WaitUntilItEnds));
        }
        core.host().project_retired(project.id);
        files.workspaces.release_all();
        let mut workspaces = Vec::new();
        for thread in files.workspaces.threads()? {
            workspaces.extend(core.backends().of(project.id, &thread)?.map(|backend| (backend.clone(), thread)));
        }
        core.store().commit(batch)?;
        project.retire();
        core.projects.remove(project.id);
        engine.reviews.close_all();
        // Only its backend can remove a workspace that has read-only directories.
        for (backend, thread) in workspaces {
            backend.erase(project.id, &thread)?;
        }
        for dir in core.backends().project_directories(project.id).iter().filter(|dir| dir.exists()) {
            std::fs::remove_dir_all(dir).at("remove", dir)?;
        }
        Ok(())
    })
}
