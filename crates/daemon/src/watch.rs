//! Snapshots the person's own saves, once they have been quiet for a while.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use neuron_model::api::{ProjectDoc, Watch};
use neuron_model::{At, Result, Snapshot};
use neuron_store_db::{Batch, STORE};
use neuron_worktree::{Heard, Listener, Stop};

use crate::project::{NO_PROJECT, Project, Registration};
use crate::server::STACK;
use crate::service::Service;
use crate::{Answer, Settings};

/// Somebody who never pauses still gets a snapshot after this many quiet periods' worth of time.
const LONGEST_GROUP: u32 = 6;
const MESSAGE: &str = "your saves";

impl Service {
    pub fn watch(self: &Arc<Self>, Watch { place, on }: Watch) -> Answer<ProjectDoc> {
        let project = self.locate(&place, on == Some(true))?;
        if let Some(on) = on.filter(|&on| project.id != NO_PROJECT && on != project.watcher.lock().is_some()) {
            // The state that later saves are a change from, or the last of them.
            self.keep_saves(&project)?;
            let mut batch = Batch::default();
            let registration = Registration {
                id: project.id,
                path: project.path.as_path().into(),
                identity: project.identity,
                watched: on,
            };
            batch.put(STORE, &project.id.0, &registration);
            self.store.commit(batch)?;
            if on { self.start_watching(&project)? } else { drop(project.watcher.lock().take()) }
        }
        Ok(self.describe_project(&project)?)
    }

    pub fn start_watching(self: &Arc<Self>, project: &Arc<Project>) -> Result<()> {
        let (listener, stop): (Listener, Stop) = Listener::new().at("watch", &project.path)?;
        let (service, watched) = (Arc::downgrade(self), project.clone());
        std::thread::Builder::new()
            .name("watch".into())
            .stack_size(STACK)
            .spawn(move || listen(&service, &watched, listener))
            .at("watch", &project.path)?;
        *project.watcher.lock() = Some(stop);
        Ok(())
    }

    /// Takes a snapshot unless the last one is still true. Returns the project's directories.
    fn keep_saves(&self, project: &Project) -> Answer<Arc<neuron_worktree::Listing>> {
        let mut locked = self.lock(project)?;
        // A file that never rests is no reason to keep nothing of the others.
        let listing = locked.scan(&self.own_progress())?.listing;
        if locked.all::<Snapshot>().next().transpose()?.is_none_or(|last| last.expired || last.manifest != listing.tree)
        {
            locked.record_snapshot(&listing, MESSAGE.into())?;
        }
        Ok(listing)
    }
}

fn listen(service: &Weak<Service>, project: &Project, mut listener: Listener) {
    // What was saved while no daemon was there is a group of its own.
    let mut unkept = Some(Instant::now());
    let mut quiet = Duration::ZERO;
    loop {
        let patience = unkept.map(|since| quiet.min((quiet * LONGEST_GROUP).saturating_sub(since.elapsed())));
        match listener.wait(patience) {
            Heard::Stop => return,
            Heard::Change if patience != Some(Duration::ZERO) => unkept = unkept.or_else(|| Some(Instant::now())),
            Heard::Change | Heard::Nothing => {
                let Some(service) = service.upgrade() else { return };
                quiet = Settings::load(service.layout.settings.as_deref()).unwrap_or_default().watch.quiet();
                // Where a directory has only now got its watch, or can have none, a save may go unheard. Look again.
                let hears_all =
                    service.keep_saves(project).inspect_err(|error| tracing::warn!("cannot keep saves: {error}"));
                let hears_all = hears_all.is_ok_and(|listing| listener.follow(&project.path, &listing));
                unkept = (!hears_all).then(Instant::now);
                quiet = quiet.max(Duration::from_millis(if hears_all { 0 } else { 200 }));
            }
        }
    }
}
