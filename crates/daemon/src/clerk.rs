//! One thread for each project that has messages or an editor. It merges held turns again when their files are saved,
//! and starts a provider whenever a thread is free for one.
//!
//! It keeps nothing that matters: each round decides afresh from the records, the files and the desk.

use std::cell::Cell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use neuron_model::lifecycle::{Event, Next, Obstacles, Phase};
use neuron_model::{At, Message, Result, Turn, TurnId};
use neuron_worktree::{Heard, Listener, Stamp};

use crate::Answer;
use crate::book::Book;
use crate::jobs::Work;
use crate::project::{Locked, Project};
use crate::publish::generation;
use crate::server::STACK;
use crate::service::Service;

/// Editors save in several steps, and what lies there in between is nobody's version.
const QUIET: Duration = Duration::from_millis(200);
/// Between merges while the workspace is busy, and between looks where there is no watch.
const PAUSE: Duration = Duration::from_secs(1);
/// So that a noisy directory does not keep the project's lock busy.
const BREATH: Duration = Duration::from_millis(20);

thread_local! {
    static IS_CLERK: Cell<bool> = const { Cell::new(false) };
}

/// A held turn's conflicted files, as last seen.
struct Vigil {
    stamps: Vec<Option<Stamp>>,
    since: Instant,
    examined: bool,
    /// Merging it failed, so only another save tries again.
    failed: bool,
}

struct Clerk {
    project: Arc<Project>,
    listener: Listener,
    vigils: HashMap<TurnId, Vigil>,
    /// The editors' news when each turn that waits for them was last merged, and when recovery was last tried.
    heard: HashMap<Option<TurnId>, u64>,
}

impl Project {
    pub fn nudge(&self) {
        if !IS_CLERK.get() {
            self.desk.lock().clerk.iter().for_each(|clerk| clerk.nudge());
        }
    }
}

impl Service {
    /// Gives the project a clerk, unless it has one.
    pub fn attend(self: &Arc<Self>, project: &Arc<Project>) -> Result<()> {
        let mut desk = project.desk.lock();
        if desk.clerk.is_none() {
            let (listener, stop) = Listener::new().at("watch", &project.path)?;
            let (service, clerk) = (
                Arc::downgrade(self),
                Clerk { project: project.clone(), listener, vigils: HashMap::new(), heard: HashMap::new() },
            );
            std::thread::Builder::new()
                .name("clerk".into())
                .stack_size(STACK)
                .spawn(move || clerk.work(&service))
                .at("watch", &project.path)?;
            desk.clerk = Some(stop);
        }
        Ok(())
    }

    /// For a project that the daemon has just learned of. Damage to its records shows when somebody uses it.
    pub fn attend_if_wanted(self: &Arc<Self>, project: &Arc<Project>) -> Result<()> {
        let pending = Book { store: &self.store, project: project.id }.pending().unwrap_or_default();
        if pending.iter().any(|turn| turn.origin.message.is_some() && turn.phase != Phase::Draft) {
            self.attend(project)
        } else {
            Ok(())
        }
    }
}

impl Clerk {
    fn work(mut self, service: &Weak<Service>) {
        IS_CLERK.set(true);
        while let Some(service) = service.upgrade() {
            let patience = self.round(&service).unwrap_or_else(|error| {
                if !service.should_leave() && !self.project.retired.load(SeqCst) {
                    tracing::warn!("cannot look after the threads of {}: {error}", self.project.id);
                }
                self.listener.follow_only(&[]);
                self.project.desk.lock().has_vigil = false;
                None
            });
            drop(service);
            match self.listener.wait(patience) {
                Heard::Stop => return,
                Heard::Change => std::thread::sleep(BREATH),
                Heard::Nothing => {}
            }
        }
    }

    /// Returns how soon another round is due, even if nothing happens.
    fn round(&mut self, service: &Arc<Service>) -> Answer<Option<Duration>> {
        let project = self.project.clone();
        let mut locked = service.lock(&project)?;
        let has_editor = project.desk.lock().has_editor();
        if let Some(id) =
            locked.agenda()?.recovery.pop().filter(|_| has_editor && has_news(&project, &mut self.heard, None))
        {
            locked.recover_handover(id).unwrap_or_else(|error| tracing::warn!("{id} stays unsettled: {error}"));
        }
        let mut held = locked.pending()?;
        held.retain(|turn| {
            turn.phase == Phase::Held
                && (turn.attendance.wakes_on())
                    .is_some_and(|waits| has_editor || turn.origin.message.is_some() || !waits.unsaved.is_empty())
        });
        self.vigils.retain(|id, _| held.iter().any(|turn| turn.id == *id));
        let is_torn = !locked.agenda()?.recovery.is_empty();
        self.heard.retain(|id, _| id.map_or(is_torn, |id| held.iter().any(|turn| turn.id == id)));

        // Watching comes before looking, so that no save falls between the two.
        let conflicts =
            held.iter().filter_map(|turn| turn.attendance.wakes_on()).flat_map(|obstacles| &obstacles.conflicts);
        let dirs: BTreeSet<_> = conflicts.flat_map(|(path, _)| path.ancestors().chain([Default::default()])).collect();
        let dirs = dirs.into_iter().filter(|dir| matches!(locked.root.dir(dir), Ok(Some(_))));
        let dirs: Vec<PathBuf> = dirs.map(|dir| locked.root.join(&dir)).collect();
        let mut soonest = (!self.listener.follow_only(&dirs)).then_some(PAUSE);
        project.desk.lock().has_vigil = !dirs.is_empty();
        for turn in held {
            soonest = soonest.into_iter().chain(self.keep_vigil(&mut locked, turn)?).min();
        }
        start_jobs(service, &project, &locked)?;
        Ok(soonest)
    }

    fn keep_vigil(&mut self, locked: &mut Locked<'_>, mut turn: Turn) -> Result<Option<Duration>> {
        let Obstacles { conflicts, unsaved, .. } = turn.attendance.wakes_on().cloned().unwrap_or_default();
        let stamps: Vec<_> = conflicts.iter().map(|(path, _)| locked.root.stamp(path)).collect();
        let fresh =
            || Vigil { stamps: stamps.clone(), since: Instant::now(), examined: stamps.is_empty(), failed: false };
        let vigil = self.vigils.entry(turn.id).or_insert_with(fresh);
        if vigil.stamps != stamps {
            *vigil = fresh();
        }
        let left = |wait: Duration| wait.checked_sub(vigil.since.elapsed());
        if let Some(left) = left(QUIET).filter(|_| !vigil.examined) {
            return Ok(Some(left));
        }

        let (mut wakes, live) = (false, locked.live());
        for seen in conflicts.iter().filter(|_| !vigil.examined) {
            wakes = wakes || generation(&live, &seen.0)? != *seen;
        }
        let tries_again = !vigil.failed && turn.attendance.tries_again() && locked.agenda()?.recovery.is_empty();
        wakes |= !unsaved.is_empty() && has_news(&self.project, &mut self.heard, Some(turn.id));
        let pause = left(PAUSE);
        vigil.examined = true;
        if !(wakes || (tries_again && pause.is_none())) {
            return Ok(pause.filter(|_| tries_again));
        }

        let event = Event::Wake(turn.policy);
        let merged =
            locked.drive(&mut turn, event, &[]).inspect_err(|error| tracing::warn!("{} stays held: {error}", turn.id));
        (vigil.since, vigil.failed) = (Instant::now(), merged.is_err());
        // Its conflicts may be others now.
        Ok(Some(Duration::ZERO))
    }
}

fn has_news(project: &Project, heard: &mut HashMap<Option<TurnId>, u64>, about: Option<TurnId>) -> bool {
    let news = project.desk.lock().attached.news;
    heard.insert(about, news) != Some(news)
}

fn start_jobs(service: &Arc<Service>, project: &Arc<Project>, locked: &Locked<'_>) -> Result<()> {
    let (queues, mut blockers) = (locked.agenda()?.queues, locked.pending()?);
    blockers.retain(|turn| turn.phase.blocks_thread());
    let names: BTreeSet<_> = queues.iter().chain(blockers.iter().map(|turn| &turn.thread)).collect();
    let mut wanted: HashSet<_> = blockers.iter().filter_map(|turn| turn.origin.message).collect();
    for &name in &names {
        let (thread, blocker) = (locked.thread(name)?, blockers.iter().find(|turn| turn.thread == *name));
        wanted.extend(thread.queue.waiting());
        let (work, message) = match (thread.queue.next(locked.standing(project, name, blocker)?), blocker) {
            (Next::Run(id), _) => (Work::Answer(id), Some(id)),
            (Next::Repair, Some(turn)) => (Work::Repair(turn.id), turn.origin.message),
            _ => continue,
        };
        let message = message.map(|id| locked.named::<Message>(&id)).transpose()?;
        let provider = message.as_ref().map(|message| message.provider.clone()).or(thread.provider).unwrap_or_default();
        if let Err(error) = service.start_job(project, name, work, (&provider, message.map(|message| message.id))) {
            locked.stall(name, work, error)?;
        }
    }

    // An environment is kept no longer than something may need it.
    let mut desk = project.desk.lock();
    desk.senders.retain(|id, _| wanted.contains(id));
    desk.stand_ins.retain(|name, _| names.contains(name));
    desk.stalled.retain(|name, _| names.contains(name));
    desk.has_queue = queues.iter().any(|name| desk.stand_ins.contains_key(name));
    Ok(())
}
