//! Carries out the lifecycle's effects: capture, merge, apply.

use neuron_fusefs::{Included, View};
use neuron_model::api::{ApiError, ErrorCode};
use neuron_model::lifecycle::{Effect, Event, Generation, Obstacles, Phase, Policy, WaitEvent};
use neuron_model::{
    Found, History, Leaf, Mark, OperationState, Plan, Present, Reason, ReasonCode, RelPath, Result, Turn, Verb,
};
use neuron_planner::{Manner, edit_tree, review, summarise};

use crate::Answer;
use crate::book::Durability;
use crate::capture_limits::is_captured_in_part;
use crate::gitwork::{Findings, is_found_by_capture, renew_warnings};
use crate::project::Locked;
use crate::proposal::delta_at;
use crate::turns::wrong_state;

/// The history that publishing `turn` makes.
pub fn landing(turn: &Turn) -> History {
    let marks = vec![Mark { turn: turn.id, applied: true }];
    History { thread: turn.thread.clone(), marks, subject: Some(turn.id), ..History::default() }
}

pub fn generation(present: &impl Present, path: &RelPath) -> Result<Generation> {
    Ok((path.clone(), present.look(path)?.leaf().as_ref().and_then(Leaf::hash)))
}

impl Locked<'_> {
    /// The thread's scratch under `scopes`, without directories that lead to none of it.
    pub fn included(&self, view: &View, scopes: &[RelPath]) -> Result<Vec<Included>> {
        let mut found = view.included_until(scopes, &self.cancellation)?;
        let used: Vec<_> = scopes.iter().filter(|scope| found.iter().any(|item| item.path.is_within(scope))).collect();
        found.retain(|item| used.iter().any(|scope| item.path.is_within(scope) || scope.is_within(&item.path)));
        Ok(found)
    }

    /// Feeds `event` to the turn's lifecycle, and goes on until the turn comes to rest. An error leaves the turn for
    /// recovery; a failure that is returned has made it a draft. A held turn that is woken stays held, in the store too,
    /// until it lands: neither a crash nor a failure takes it out of line.
    pub fn drive(&mut self, turn: &mut Turn, event: Event, include: &[RelPath]) -> Answer<Option<ApiError>> {
        if turn.phase.is_running() {
            self.ending_turn(&turn.thread.clone(), |locked| locked.run_effects(turn, event, include))
        } else {
            self.run_effects(turn, event, include)
        }
    }

    fn run_effects(&mut self, turn: &mut Turn, mut event: Event, include: &[RelPath]) -> Answer<Option<ApiError>> {
        let (mut plan, mut failure, mut obstacles) = (None, None, Obstacles::default());
        let woken = matches!(event, Event::Wake(_));
        if let Event::Succeeded(policy) | Event::Wake(policy) = event {
            turn.policy = policy;
        }
        loop {
            let (phase, effect) = turn.phase.on(event).ok_or_else(|| wrong_state(turn, "ready for that"))?;
            turn.phase = phase;
            // The first write after a capture is the swap that makes the result the turn's.
            let was_capture = matches!(event, Event::Captured { .. } | Event::CapturedInPart);
            let outcome = match effect {
                Some(Effect::Capture) => Ok(self.capture(turn, include)?),
                Some(Effect::Merge) => {
                    if was_capture {
                        self.save_captured(turn)?;
                    }
                    self.merge(turn).map(|(merged, found, event)| {
                        (plan, obstacles) = (Some(merged), found);
                        event
                    })
                }
                Some(Effect::Apply) => match self.land(turn, plan.take(), woken) {
                    Ok(Some(event)) => Ok(event),
                    Ok(None) => return Ok(None),
                    Err(error) if error.code == ErrorCode::RecoveryRequired => return Err(error),
                    Err(error) => Err(error),
                },
                Some(Effect::DropScratch) => return Ok(self.drop_scratch(turn).map(|()| None)?),
                None if was_capture => return Ok(self.save_captured(turn).map(|()| failure)?),
                None => {
                    if phase == Phase::Held {
                        obstacles.busy = turn.reasons.iter().any(|reason| reason.code == ReasonCode::Busy);
                        let has_provider = self.thread(&turn.thread)?.provider.is_some();
                        turn.attendance.on(WaitEvent::Held { obstacles, has_provider });
                    }
                    return Ok(self.save(Durability::Synced, turn).map(|()| failure)?);
                }
            };
            let outcome = if woken { Ok(outcome?) } else { outcome };
            event = outcome.unwrap_or_else(|error| {
                failure = Some(error);
                Event::Interrupted
            });
        }
    }

    fn save_captured(&mut self, turn: &Turn) -> Result<()> {
        let is_news = turn.phase != Phase::NoChange || turn.origin.continues.is_some();
        self.write(if is_news { Durability::Synced } else { Durability::Lazy }, |edit| {
            edit.put_turn(turn);
            edit.tell_continued(turn, if turn.origin.yields { Event::HandBack } else { Event::Supersede })
        })?;
        // The view learned in the capture which of its paths are scratch.
        self.view(&turn.thread)?.checkpoint(false)
    }

    pub fn capture(&mut self, turn: &mut Turn, include: &[RelPath]) -> Result<Event> {
        let view = self.view(&turn.thread)?;
        // Before `--include` adds ignored files to the base.
        let stored = self.now_stored(turn.base, turn.started, Some(turn.id));
        turn.warnings.extend(stored);
        let sealed = self.seal_within_limits(&view, turn)?;
        (turn.result, turn.scratch) = (self.without_placeholders(turn, sealed.result)?, sealed.scratch);
        turn.origin.placeholders.clear();
        turn.origin.yields &= turn.phase == Phase::Capturing { publish: None };
        self.settle_carried(&view, turn)?;
        if !include.is_empty() {
            let found = self.included(&view, include)?;
            let side = |pick: fn(&Included) -> &Found| {
                found.iter().map(|item| (item.path.clone(), pick(item).clone())).collect::<Vec<_>>()
            };
            turn.base = edit_tree(self.store, Some(turn.base), &side(|item| &item.before))?;
            turn.result = edit_tree(self.store, Some(turn.result), &side(|item| &item.after))?;
        }
        let deltas = self.original(turn)?;
        turn.changes = summarise(&deltas);
        self.keep_git_work(&view, turn, &sealed.new_repositories, &deltas)?;
        // A capture is repeated after a crash.
        turn.warnings.sort();
        turn.warnings.dedup();
        self.warn_if_over_limits(turn, &deltas);
        if is_captured_in_part(turn) {
            return Ok(Event::CapturedInPart);
        }
        Ok(Event::Captured { changed: !deltas.is_empty() })
    }

    fn merge(&self, turn: &mut Turn) -> Answer<(Plan, Obstacles, Event)> {
        self.look_afresh();
        let (original, live) = (self.original_as_kept(turn)?, self.live());
        live.prefetch(original.iter().map(|delta| &delta.path))?;
        let deltas = self.resolved(turn, &original, &live)?;
        let mut outline = self.reconcile(&live, &deltas, Manner::Merge)?;
        let mut history = History { landing: Some(self.landing(turn, &original, &outline, &live)?), ..landing(turn) };
        self.fit_to_version_control(&mut outline, &mut history)?;
        self.fit_to_filesystem(&mut outline, &history)?;
        let mut unsaved = self.heed_editors(&mut outline, &mut history)?;
        // Otherwise it has to wait in any case, and is merged again afterwards.
        if outline.reasons.is_empty() {
            unsaved = self.engaged_at(&outline.actions)?;
            outline.reasons.extend(unsaved.iter().map(|path| Reason::at(ReasonCode::Editor, path)));
        }
        let conflicted = outline.reasons.iter().filter(|reason| reason.code == ReasonCode::Conflict);
        let conflicted = conflicted.filter_map(|reason| reason.path.as_ref());
        let conflicts = conflicted.map(|path| generation(&live, path)).collect::<Result<_>>()?;
        let obstacles = Obstacles { conflicts, unsaved, busy: false };
        turn.proposal.whole_files = self.whole_files(turn, &original, &obstacles.conflicts, &live)?;

        let submodules = self.submodules(turn);
        let mut reasons =
            review(self.store, &live, &deltas, &turn.changes, |path| submodules.iter().any(|dir| path.is_within(dir)))?;

        // What capture found in the view still holds; the rest is decided anew.
        for reason in &turn.reasons {
            let delta = reason.path.as_ref().and_then(|path| delta_at(&deltas, path));
            let pending = delta.map_or(Ok(true), |delta| live.look(&delta.path).map(|now| now != delta.to))?;
            if pending && is_found_by_capture(reason.code) {
                reasons.push(reason.clone());
            }
        }
        let mut findings = Findings::default();
        self.find_switched_branches(turn, &mut findings);
        self.find_runnable_changes(turn, &deltas, &live, &mut findings)?;
        reasons.extend(findings.reasons);
        history.warnings.extend(findings.warnings);
        renew_warnings(turn, &history.warnings);
        reasons.extend(outline.reasons.iter().cloned());
        if matches!(turn.phase, Phase::Merging { policy: Policy::Review, .. }) {
            reasons.push(Reason::general(ReasonCode::Requested));
        }
        if !self.agenda()?.recovery.is_empty() {
            reasons.push(Reason::general(ReasonCode::Busy));
        }
        reasons.sort();
        reasons.dedup();
        let event = Event::Merged {
            blocked: reasons.iter().any(|reason| reason.code.blocks()),
            needs_review: !reasons.is_empty(),
        };
        turn.reasons = reasons;
        Ok((self.name_plan(Verb::Accept, outline, history)?, obstacles, event))
    }

    /// `None` when the operation's own history has moved the turn on.
    fn land(&self, turn: &mut Turn, plan: Option<Plan>, woken: bool) -> Answer<Option<Event>> {
        let plan = plan.ok_or_else(|| wrong_state(turn, "merged"))?;
        self.save(Durability::Lazy, &Turn { phase: if woken { Phase::Held } else { turn.phase }, ..turn.clone() })?;
        let (event, paths) = match self.carry_out(plan, None) {
            Err(error) if error.code == ErrorCode::Stale => (Event::Raced, error.paths),
            Err(error) => return Err(error),
            Ok(operation) if operation.state != OperationState::RolledBack => {
                *turn = self.named(&turn.id)?;
                return Ok(None);
            }
            Ok(operation) => match operation.failure {
                Some(failure) => return Err(ApiError::new(ErrorCode::Io, failure)),
                None => {
                    let busy = operation.reasons.iter().any(|reason| reason.code == ReasonCode::Busy);
                    (
                        if busy { Event::Busy } else { Event::Raced },
                        operation.reasons.into_iter().filter_map(|r| r.path).collect(),
                    )
                }
            },
        };
        turn.reasons.extend(paths.iter().map(|path| Reason::at(ReasonCode::Busy, path)));
        turn.reasons.sort();
        Ok(Some(event))
    }

    /// The view may be in use by a later turn, so the scratch goes when the next one begins.
    fn drop_scratch(&self, turn: &Turn) -> Result<()> {
        self.write(Durability::Synced, |edit| {
            let mut thread = edit.book.thread(&turn.thread)?;
            thread.unwanted.extend(turn.scratch.iter().cloned());
            edit.put_thread(&turn.thread, &thread);
            edit.put_turn(turn);
            edit.tell_continued(turn, Event::HandBack)
        })
    }
}
