//! The engine, from its start to its end.

use std::sync::Arc;

use neuron_model::Result;
use neuron_store_db::{STORE, Store};
use neuron_worktree::Scanner;

use crate::access::{with_lock, with_records};
use crate::background::{saves, scheduler};
use crate::base::Answer;
use crate::base::context::ClientId;
use crate::base::locks::ProjectLock;
use crate::plans::cancelled::CancelledPlans;
use crate::projects::core::{Core, Options};
use crate::projects::locked::Locked;
use crate::projects::notes::Notes;
use crate::projects::project::{Project, Registration};
use crate::reviews::open::Reviews;
use crate::turns::recovery::recover_turns;
use crate::upkeep::collect::collect_if_due;
use crate::workspaces::Writers;

/// Serves the requests of the API for one store, with [`Engine::call`]. Any number of threads may call it at once.
///
/// Dropping an engine without [`Engine::shut_down`] leaves the store as a killed process does. The next one recovers it.
pub struct Engine {
    pub(crate) core: Arc<Core>,
    pub(crate) reviews: Reviews,
    pub(crate) notes: Notes,
    pub(crate) cancelled_plans: CancelledPlans,
}

/// The projects in which a client that has gone left work unfinished.
#[must_use = "give this to `Engine::clean_up`"]
pub struct Leftovers {
    client: ClientId,
    projects: Vec<Arc<Project>>,
}

impl Leftovers {
    pub fn is_empty(&self) -> bool {
        self.projects.is_empty()
    }
}

/// Starts the background work that a project which has just been loaded is to have.
pub(crate) fn start_background_work(core: &Arc<Core>, project: &Arc<Project>, watched: bool) -> Result<()> {
    if watched {
        saves::start_watching(core, project)?;
    }
    scheduler::start_if_needed(core, project)
}

impl Engine {
    pub fn start(options: Options) -> Result<Self> {
        let core = Arc::new(Core::new(options));
        let mut loaded = Vec::new();
        for registration in core.store().newest::<Registration>(STORE) {
            let registration = registration?;
            let watched = registration.watched;
            let project = core.load_project(registration);
            core.projects.insert(project.clone());
            loaded.push((project, watched));
        }
        for (project, watched) in loaded {
            start_background_work(&core, &project, watched)?;
        }
        Ok(Self {
            core,
            reviews: Reviews::default(),
            notes: Notes::default(),
            cancelled_plans: CancelledPlans::default(),
        })
    }

    pub fn store(&self) -> &Arc<Store> {
        self.core.store()
    }

    /// Names a new client.
    pub fn connect(&self) -> ClientId {
        ClientId(self.core.next_number())
    }

    /// Gives up the client's turns and sessions, and detaches its editor. This waits for nothing.
    pub fn disconnect(&self, client: ClientId) -> Leftovers {
        if self.core.relays.close_all_of(client) {
            self.core.notifier.notify();
        }
        self.core.uploads.forget_unfinished(client);
        let mut projects = Vec::new();
        for project in self.core.projects.all() {
            project.editors.disconnect(client);
            let activity = &project.activity;
            activity.client_left(client);
            if activity.has_work_of(client) || !activity.checks_of(client).is_empty() {
                activity.abandon_work_of(client);
                projects.push(project);
            }
        }
        Leftovers { client, projects }
    }

    /// Makes drafts of the turns that a client has left, and ends its checks. This waits for the projects' locks.
    pub fn clean_up(&self, leftovers: Leftovers) {
        for project in leftovers.projects {
            let checks = project.activity.checks_of(leftovers.client);
            // Taking the lock makes the drafts. If that fails, the next holder of the lock tries again.
            let _ = with_lock(&self.core, &project, &[], |locked| {
                for thread in &checks {
                    locked.files.workspaces.work_ended(thread, Writers::Unknown);
                }
                project.activity.end_checks_of(leftovers.client);
                Ok(())
            });
            project.activity.end_checks_of(leftovers.client);
        }
    }

    /// Whether shutting down would cut somebody's work off.
    pub fn is_in_use(&self) -> bool {
        self.core.projects.all().iter().any(|project| project.is_in_use())
    }

    /// Whether something is to happen when a person saves a file.
    pub fn waits_for_saves(&self) -> bool {
        self.core.projects.all().iter().any(|project| project.waits_for_saves())
    }

    /// Collects by the rules in the settings, if the last collection is a day old or the store is over its budget.
    pub fn collect_if_due(&self) -> Answer<()> {
        collect_if_due(&self.core)
    }

    /// Closes the reviews and the idle workspaces, and forgets the latest scans. The store has all that they had.
    pub fn release_memory(&self) {
        self.reviews.close_all();
        for project in self.core.projects.all() {
            // A project that is out of service has released everything already.
            let _ = with_records(&self.core, &project, |files| {
                files.workspaces.release_idle(|thread| project.activity.is_using(thread));
                if files.workspaces.is_empty() {
                    files.scanner = Scanner::new(project.id);
                }
                Ok(())
            });
        }
    }

    /// From now on, requests that need a project's lock are refused. Work that is under way goes on.
    pub fn refuse_new_work(&self) {
        self.core.refuse_new_work();
    }

    pub fn is_stopping(&self) -> bool {
        self.core.is_stopping()
    }

    /// Cancels long work, waits for operations under way, makes drafts of running turns, and closes the workspaces.
    pub fn shut_down(&self) {
        self.core.refuse_new_work();
        self.core.own_cancellation().cancel();
        for project in self.core.projects.all() {
            project.activity.cancel_captures();
        }
        for project in self.core.projects.all() {
            let lock = self.lock_when_at_rest(&project);
            project.activity.abandon_all();
            if project.activity.has_abandoned_work()
                && let Ok(root) = self.core.open_root(&project)
            {
                // What cannot be captured now is in a checkpoint, for the next engine.
                let _ = recover_turns(&mut Locked::new(&self.core, &project, &lock, &root));
            }
            project.files(&lock).workspaces.release_all();
            for job in project.providers.jobs() {
                job.save_output();
            }
            project.stop_background_work();
        }
    }

    /// Takes the project's lock once nobody who has released it is to come back. In an engine that is stopping nothing new
    /// begins, so this ends.
    fn lock_when_at_rest(&self, project: &Project) -> ProjectLock<'_> {
        let is_at_rest = || !self.core.has_work_without_lock(project);
        loop {
            let lock = self.core.locks.lock(project.path());
            if is_at_rest() {
                return lock;
            }
            drop(lock);
            project.notifier.wait_until(is_at_rest);
        }
    }
}
