//! Projects as a whole: listing them, following one that has moved, and forgetting one.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use neuron_fusefs::View;
use neuron_model::api::{ApiError, Attach, ErrorCode, FindProject, Forget, Place, ProjectDoc, ProjectsDoc};
use neuron_model::{At, Bytes, ProjectId, Result, Snapshot, Turn};
use neuron_store_db::{Batch, STORE};
use neuron_worktree::Root;

use crate::book::Book;
use crate::collect::Mode;
use crate::interludes::Interlude;
use crate::project::{NO_PROJECT, Project, Registration};
use crate::service::Service;
use crate::{Answer, links};

fn unknown(what: impl std::fmt::Display) -> ApiError {
    ApiError::new(ErrorCode::NotFound, format!("{what} is not a project of this store"))
        .hint("`neuron-store projects` lists them")
}

impl Project {
    /// The error for a project whose directory has been moved, removed or replaced.
    pub fn displaced(&self) -> ApiError {
        let (id, path) = (self.id, Bytes::from(self.path.as_path()));
        let message = format!("the directory of project {id} is no longer at {path}: it was moved or replaced");
        ApiError::new(ErrorCode::UnsuitableProject, message).hint(format!(
            "its turns are kept; in the directory that they belong to, run `neuron-store projects attach {id}`, and then \
             `neuron-store status`"
        ))
    }
}

impl Service {
    /// The project that was at or above `place`, if its directory has gone and no other project is there.
    pub fn displaced_from(&self, place: &Place) -> Option<Arc<Project>> {
        if self.locate(place, false).is_ok_and(|project| project.id != NO_PROJECT) {
            return None;
        }
        let is_displaced =
            |project: &Arc<Project>| place.cwd.as_path().starts_with(&project.path) && !project.is_still_there();
        self.all_projects().into_iter().rfind(is_displaced)
    }

    pub fn describe_project(&self, project: &Project) -> Result<ProjectDoc> {
        let book = Book { store: &self.store, project: project.id };
        Ok(ProjectDoc {
            id: project.id,
            path: project.path.as_path().into(),
            present: project.is_still_there(),
            watched: project.watcher.lock().is_some(),
            turns: book.last_number::<Turn>()?,
            snapshots: book.last_number::<Snapshot>()?,
        })
    }

    fn project_by_id(&self, id: ProjectId) -> Answer<Arc<Project>> {
        self.projects.lock().get(&id).cloned().ok_or_else(|| unknown(id))
    }

    pub fn list_projects(&self) -> Answer<ProjectsDoc> {
        Ok(ProjectsDoc {
            projects: self
                .all_projects()
                .iter()
                .map(|project| self.describe_project(project))
                .collect::<Result<_>>()?,
        })
    }

    pub fn find_project(&self, FindProject { place, project }: FindProject) -> Answer<ProjectDoc> {
        let found = match &project {
            None => Some(self.locate(&place, false)?).filter(|project| project.id != NO_PROJECT),
            Some(typed) => {
                let (id, path) = (str::from_utf8(typed).ok().and_then(|text| text.parse().ok()), place.absolute(typed));
                self.all_projects()
                    .into_iter()
                    .rfind(|project| Some(project.id) == id || (id.is_none() && project.path == path))
            }
        };
        Ok(self.describe_project(&*found.ok_or_else(|| unknown(project.as_ref().unwrap_or(&place.cwd)))?)?)
    }

    /// Takes a project out of service, with its views, and commits `batch` as the last thing under its lock.
    fn retire(&self, project: &Project, batch: Batch) -> Answer<()> {
        let (_lock, mut working) = self.lock_records(project)?;
        let running = project.running.lock().keys().next().map(ToString::to_string);
        let desk = project.desk.lock();
        if let Some(what) =
            running.or((!desk.jobs.is_empty() || !desk.occupied().is_empty()).then(|| "a command".into()))
        {
            return Err(ApiError::new(ErrorCode::ThreadBusy, format!("{what} is running in that project"))
                .hint("wait for it to end"));
        }
        drop(desk);
        self.live_mounts().retain(|_, (id, _)| *id != project.id);
        working.views.clear();
        self.store.commit(batch)?;
        project.retired.store(true, SeqCst);
        self.projects.lock().remove(&project.id);
        self.reviews.lock().clear();
        *project.watcher.lock() = None;
        *project.desk.lock() = Default::default();
        let views = View::directories(&self.store, project.id);
        if views.exists() {
            std::fs::remove_dir_all(&views).at("remove", &views)?;
        }
        Ok(())
    }

    pub fn forget(&self, request: Forget) -> Answer<ProjectDoc> {
        let project = self.project_by_id(request.project)?;
        let (document, mut batch) = (self.describe_project(&project)?, Batch::default());
        batch.delete_project(project.id);
        batch.delete::<Registration>(STORE, &project.id.0);
        self.retire(&project, batch)?;
        self.sweep(Mode::Erase)?;
        Ok(document)
    }

    pub fn attach(self: &Arc<Self>, Attach { place, project }: Attach) -> Answer<ProjectDoc> {
        let (old, here) = (self.project_by_id(project)?, self.locate(&place, false)?);
        let dir = links::resolve(place.cwd.as_path(), &[]);
        let refuse = |message: String| Err(ApiError::new(ErrorCode::InvalidState, message));
        if here.id == old.id {
            return Ok(self.describe_project(&old)?);
        } else if old.is_still_there() {
            return refuse(format!("{} has not moved: its directory is still there", old.id));
        } else if here.id != NO_PROJECT && here.path == dir {
            return refuse(format!("this directory is already {0}; `neuron-store forget {0}` makes way", here.id));
        }
        let book = Book { store: &self.store, project: old.id };
        let has_work = book.pending()?.iter().any(|turn| turn.phase.is_running());
        if (has_work || book.all::<Interlude>().next().is_some()) && old.running.lock().is_empty() {
            // Its work is in a view, which would go. That view needs only the store to be captured.
            self.capture_orphans(&old, &here)?;
        }
        let (identity, watched) = (Root::open(&dir, Vec::new())?.identity()?, old.watcher.lock().is_some());
        let (registration, mut batch) =
            (Registration { id: old.id, path: dir.as_path().into(), identity, watched }, Batch::default());
        batch.put(STORE, &old.id.0, &registration);
        // Scratch lay over files at the old path.
        batch.delete_all(neuron_store_db::Table::Views, old.id, b"");
        // No sweep may run while the project is on neither list.
        let _no_sweep = self.store.pause_sweeps();
        self.retire(&old, batch)?;
        let new = Project::new(registration);
        self.projects.lock().insert(new.id, new.clone());
        if watched {
            self.start_watching(&new)?;
        }
        self.attend_if_wanted(&new)?;
        Ok(self.describe_project(&new)?)
    }

    fn capture_orphans(&self, moved: &Project, here: &Project) -> Answer<()> {
        let (lock, working) = self.lock_records(moved)?;
        let (book, root) = (Book { store: &self.store, project: moved.id }, Root::open(&here.path, self.private())?);
        let settled = crate::project::Locked {
            service: self,
            project: moved,
            book,
            root,
            working,
            sight: Default::default(),
            limits: Default::default(),
            cancellation: self.stopped.clone(),
            _lock: Some(lock),
        }
        .settle_turns()?;
        if settled {
            Ok(())
        } else {
            Err(ApiError::new(ErrorCode::Io, "an interrupted turn of that project cannot be captured"))
        }
    }
}
