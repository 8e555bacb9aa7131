//! One thread for each project that has messages or an editor. It merges held turns again when their files are saved,
//! and starts a provider whenever a thread is free for one.
//!
//! It keeps nothing that matters: each round decides afresh from the records, the files and the editors.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, TryRecvError, channel};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use neuron_model::lifecycle::{Event, Obstacles, Phase};
use neuron_model::{At, OpId, RelPath, Result, ThreadName, Turn, TurnId};
use neuron_worktree::{Listener, Stamp, Wakeup};

use super::jobs::start_due_jobs;
use crate::access::{with_lock, with_lock_for_scheduler};
use crate::base::reservations::Resource;
use crate::base::{Answer, spawn};
use crate::plans::verbs::settle::settle_by_buffers;
use crate::projects::core::Core;
use crate::projects::locked::Locked;
use crate::projects::project::Project;
use crate::turns::continuing::generation;
use crate::turns::lifecycle::advance;

/// How long a saved file must stay the same. Editors save in several steps, and what lies there in between is nobody's
/// version.
const QUIET: Duration = Duration::from_millis(200);
/// The time between merges while a file is busy, and between looks where a directory cannot be watched.
const RETRY_INTERVAL: Duration = Duration::from_secs(1);
/// The pause after each change, so that a noisy directory does not keep the project's lock busy.
const PAUSE_AFTER_CHANGE: Duration = Duration::from_millis(20);

/// What the scheduler last saw of a held turn.
struct Watched {
    /// The stamps of its conflicted files.
    stamps: Vec<Option<Stamp>>,
    /// When the stamps last changed, or the turn was last merged.
    since: Instant,
    /// Whether the files with these stamps have been read.
    is_read: bool,
    /// Whether the last merge failed, so that only another save tries again.
    merge_failed: bool,
}

/// Something that waits for a change in the editors.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Waiter {
    Turn(TurnId),
    InterruptedOperation(OpId),
}

struct Scheduler {
    project: Arc<Project>,
    listener: Listener,
    watched: HashMap<TurnId, Watched>,
    /// The editors' count of changes when each waiter was last tried.
    editor_changes: HashMap<Waiter, u64>,
    merges: HashMap<TurnId, RunningMerge>,
}

/// A merge has a thread of its own, because it may wait for the editor or for git, and other threads' jobs must not.
struct RunningMerge {
    thread: ThreadName,
    /// Gets the outcome.
    ended: Receiver<Answer<()>>,
}

/// Starts the project's scheduler, unless it has one.
pub fn ensure_running(core: &Arc<Core>, project: &Arc<Project>) -> Result<()> {
    project.notifier.ensure_scheduler(|| {
        let (listener, stop) = Listener::new().at("watch", project.path())?;
        let scheduler = Scheduler {
            project: project.clone(),
            listener,
            watched: HashMap::new(),
            editor_changes: HashMap::new(),
            merges: HashMap::new(),
        };
        let core = Arc::downgrade(core);
        spawn("scheduler", move || scheduler.run(&core)).at("watch", project.path())?;
        Ok(stop)
    })
}

/// Starts the scheduler of a project that has just been loaded, if one of its turns answers a message. Damage to its
/// records shows when somebody uses the project.
pub fn start_if_needed(core: &Arc<Core>, project: &Arc<Project>) -> Result<()> {
    let blockers = core.journal(project).blockers().unwrap_or_default();
    if blockers.iter().any(|turn| turn.origin.message.is_some()) {
        ensure_running(core, project)?;
    }
    Ok(())
}

impl Scheduler {
    fn run(mut self, core: &Weak<Core>) {
        let project = self.project.clone();
        while let Some(core) = core.upgrade() {
            let round = with_lock_for_scheduler(&core, &project, |locked| {
                let next_round = self.retry_what_waits(&core, locked)?;
                let merging: Vec<_> = self.merges.values().map(|merge| &merge.thread).collect();
                start_due_jobs(&core, &project, locked, &merging)?;
                Ok(next_round)
            });
            let next_round = round.unwrap_or_else(|error| {
                if !core.is_stopping() && !core.store().is_broken() && !project.is_retired() {
                    tracing::warn!("cannot look after the threads of {}: {error}", project.id);
                }
                self.listener.follow_only(&[]);
                project.set_waits_for_save(false);
                None
            });
            drop(core);
            match self.listener.wait(next_round) {
                Wakeup::Stop => return,
                Wakeup::Change => std::thread::sleep(PAUSE_AFTER_CHANGE),
                Wakeup::Nothing => {}
            }
        }
    }

    /// Returns how soon another round is due, even if nothing happens.
    fn retry_what_waits(&mut self, core: &Arc<Core>, locked: &mut Locked<'_>) -> Answer<Option<Duration>> {
        let has_editor = self.project.editors.any_connected();
        for id in locked.journal.agenda()?.recovery.into_iter().rev() {
            if has_editor
                && self.have_editors_changed(Waiter::InterruptedOperation(id))
                && let Err(error) = settle_by_buffers(locked, id)
            {
                tracing::warn!("{id} stays unsettled: {error}");
            }
        }
        self.note_ended_merges();

        // Without an editor, a turn that the person ran is merged again only when they ask.
        let is_wanted =
            |turn: &Turn, waits: &Obstacles| has_editor || turn.origin.message.is_some() || !waits.unsaved.is_empty();
        let mut held = locked.journal.blockers()?;
        held.retain(|turn| {
            turn.phase == Phase::Held && turn.attendance.wakes_on().is_some_and(|waits| is_wanted(turn, waits))
        });
        let is_held = |id: &TurnId| held.iter().any(|turn| turn.id == *id);
        let interrupted = locked.journal.agenda()?.recovery;
        self.watched.retain(|id, _| is_held(id));
        self.editor_changes.retain(|waiter, _| match waiter {
            Waiter::Turn(id) => is_held(id),
            Waiter::InterruptedOperation(id) => interrupted.contains(id),
        });

        // Watching comes before looking, so that no save falls between the two.
        let dirs = dirs_of_conflicts(locked, &held);
        let mut next_round = (!self.listener.follow_only(&dirs)).then_some(RETRY_INTERVAL);
        self.project.set_waits_for_save(!dirs.is_empty());
        held.retain(|turn| !self.merges.contains_key(&turn.id));
        for turn in held {
            next_round = next_round.into_iter().chain(self.merge_if_due(core, locked, &turn)?).min();
        }
        Ok(next_round)
    }

    /// Returns how soon the turn is to be looked at again, even if nothing happens.
    fn merge_if_due(&mut self, core: &Arc<Core>, locked: &Locked<'_>, turn: &Turn) -> Result<Option<Duration>> {
        let Obstacles { conflicts, unsaved, .. } = turn.attendance.wakes_on().cloned().unwrap_or_default();
        let stamps: Vec<_> = conflicts.iter().map(|(path, _)| locked.root.stamp(path)).collect();
        let mut watched = match self.watched.remove(&turn.id) {
            Some(watched) if watched.stamps == stamps => watched,
            _ => Watched { is_read: stamps.is_empty(), stamps, since: Instant::now(), merge_failed: false },
        };
        if !watched.is_read
            && let Some(left) = QUIET.checked_sub(watched.since.elapsed())
        {
            self.watched.insert(turn.id, watched);
            return Ok(Some(left));
        }

        let mut was_saved = false;
        if !watched.is_read {
            let live = locked.live();
            for known in &conflicts {
                was_saved = was_saved || generation(&live, &known.0)? != *known;
            }
            watched.is_read = true;
        }
        let editor_changed = !unsaved.is_empty() && self.have_editors_changed(Waiter::Turn(turn.id));
        let retries = !watched.merge_failed && turn.attendance.tries_again() && !locked.journal.is_partly_written()?;
        let until_retry = retries.then(|| RETRY_INTERVAL.saturating_sub(watched.since.elapsed()));

        self.watched.insert(turn.id, watched);
        if was_saved || editor_changed || until_retry == Some(Duration::ZERO) {
            self.start_merge(core, turn)?;
            return Ok(None);
        }
        Ok(until_retry)
    }

    /// The merge's end brings another round.
    fn start_merge(&mut self, core: &Arc<Core>, turn: &Turn) -> Result<()> {
        let (core, project, (outcome, ended)) = (core.clone(), self.project.clone(), channel());
        let (id, needs) = (turn.id, [Resource::Thread(turn.thread.clone())]);
        let merge = move || {
            // A scheduler that has stopped wants no outcome.
            let _ = outcome.send(with_lock(&core, &project, &needs, |locked| merge_if_still_waiting(locked, id)));
            project.notifier.notify();
        };
        spawn("merge", merge).at("merge a turn in", self.project.path())?;
        self.merges.insert(id, RunningMerge { thread: turn.thread.clone(), ended });
        Ok(())
    }

    fn note_ended_merges(&mut self) {
        self.merges.retain(|id, merge| {
            let outcome = merge.ended.try_recv();
            if let Ok(Err(error)) = &outcome {
                tracing::warn!("{id} stays held: {error}");
            }
            let is_running = matches!(outcome, Err(TryRecvError::Empty));
            if let Some(watched) = self.watched.get_mut(id).filter(|_| !is_running) {
                watched.since = Instant::now();
                watched.merge_failed = !matches!(outcome, Ok(Ok(())));
            }
            is_running
        });
    }

    /// Whether the editors have changed since this was last asked for `waiter`.
    fn have_editors_changed(&mut self, waiter: Waiter) -> bool {
        let changes = self.project.editors.changes();
        self.editor_changes.insert(waiter, changes) != Some(changes)
    }
}

/// The person may have decided about the turn since the scheduler looked.
fn merge_if_still_waiting(locked: &mut Locked<'_>, id: TurnId) -> Answer<()> {
    let mut turn: Turn = locked.journal.require(&id)?;
    if turn.phase == Phase::Held && turn.attendance.wakes_on().is_some() {
        let wake = Event::Wake(turn.policy);
        advance(locked, &mut turn, wake)?;
    }
    Ok(())
}

/// The existing directories above the conflicted files of the `held` turns.
fn dirs_of_conflicts(locked: &Locked<'_>, held: &[Turn]) -> Vec<PathBuf> {
    let conflicts =
        held.iter().filter_map(|turn| turn.attendance.wakes_on()).flat_map(|obstacles| &obstacles.conflicts);
    let dirs: BTreeSet<_> = conflicts.flat_map(|(path, _)| path.ancestors().chain([RelPath::root()])).collect();
    dirs.iter().filter(|dir| matches!(locked.root.dir(dir), Ok(Some(_)))).map(|dir| locked.root.join(dir)).collect()
}
