//! Keeps a capture within the limits in the settings, lets it be cancelled, and says what it lacks.
//!
//! A turn whose capture lacks anything becomes a draft, so that no part of it is published without the person's word.

use std::sync::atomic::Ordering::SeqCst;

use neuron_fusefs::{CaptureLimit, Sealed, View};
use neuron_model::api::Place;
use neuron_model::{
    ChangeKind, Excess, Fault, Found, Id, Leaf, RelPath, Result, ThreadName, Turn, TurnId, Warning, WarningCode,
};
use neuron_planner::Delta;

use crate::Answer;
use crate::book::Book;
use crate::project::Locked;
use crate::service::Service;

/// The warnings that say why a turn was captured only in part.
const IN_PART: [WarningCode; 3] = [WarningCode::LostWrites, WarningCode::Limit, WarningCode::CaptureCancelled];

const RAISE_LIMITS: &str = "Ignore what needs no history, or raise [limits] in the settings.";

pub fn is_captured_in_part(turn: &Turn) -> bool {
    turn.warnings.iter().any(|warning| IN_PART.contains(&warning.code))
}

fn warn(turn: &mut Turn, code: WarningCode, message: String, paths: Vec<RelPath>) {
    turn.warnings.push(Warning { code, message, paths });
}

impl Locked<'_> {
    /// Runs `work`, which captures or merges the thread's running turn. `cancel` ends it, and a client that goes does not.
    pub fn ending_turn<T>(&mut self, thread: &ThreadName, work: impl FnOnce(&mut Self) -> T) -> T {
        let of_turn = self.project.captures.lock().entry(thread.clone()).or_default().clone();
        let of_request = std::mem::replace(&mut self.cancellation, of_turn);
        let outcome = work(self);
        self.cancellation = of_request;
        outcome
    }

    /// Seals the turn's view, and adds a warning to the turn for whatever that leaves out.
    pub fn seal_within_limits(&self, view: &View, turn: &mut Turn) -> Result<Sealed> {
        turn.warnings.retain(|warning| !IN_PART.contains(&warning.code));
        if view.has_lost_writes() {
            let message =
                "The daemon ended while this turn ran. What the turn wrote last is lost, unless it was synced.";
            warn(turn, WarningCode::LostWrites, message.into(), Vec::new());
        }
        let (start, bytes) = (turn.origin.start.unwrap_or(turn.base), self.limits().new_bytes);
        let cancellation = self.cancellation.clone();
        let is_stopping = || self.service.stopping.load(SeqCst);
        if is_stopping() {
            cancellation.cancel();
        }
        view.limit_captures(CaptureLimit { bytes, cancellation });
        let (sealed, code, why) = match view.seal(start) {
            // A daemon that is stopping leaves the capture to the next one instead.
            Err(Fault::Cancelled) if !is_stopping() => {
                view.limit_captures(CaptureLimit::quick());
                (view.seal(start), WarningCode::CaptureCancelled, "The capture was cancelled.".into())
            }
            sealed => {
                let why = format!("The turn wrote more than {}. {RAISE_LIMITS}", Excess::NewBytes(bytes));
                (sealed, WarningCode::Limit, why)
            }
        };
        view.limit_captures(CaptureLimit { bytes, ..CaptureLimit::default() });
        let sealed = sealed?;
        if !sealed.left_out.is_empty() {
            warn(turn, code, format!("{why} The changes to these files are left out:"), sealed.left_out.clone());
        }
        Ok(sealed)
    }

    /// Warns if the project would pass a limit with the turn's changes, since no snapshot could be taken of it then.
    pub fn warn_if_over_limits(&mut self, turn: &mut Turn, deltas: &[Delta]) {
        let limits = self.limits();
        let count = |kind| turn.changes.iter().filter(|change| change.kind == kind).count() as u64;
        let (created, deleted) = (count(ChangeKind::Create), count(ChangeKind::Delete));
        let before = self.working.scanner.latest(self.book.store).0.map_or(0, |listing| listing.totals.files);
        let size = |delta: &Delta| match delta.to {
            Found::Leaf(Leaf::File { size, .. }) => size,
            _ => 0,
        };
        let excess = if created > deleted && before + (created - deleted) > limits.files {
            Excess::Files(limits.files)
        } else if deltas.iter().map(size).fold(0, u64::saturating_add) > limits.new_bytes {
            Excess::NewBytes(limits.new_bytes)
        } else {
            return;
        };
        let message = format!("With this turn, the next snapshot would have more than {excess}. {RAISE_LIMITS}");
        warn(turn, WarningCode::Limit, message, Vec::new());
    }
}

impl Service {
    /// Cancels the capture of the turn `id`, or without one of the thread's turn, and returns that turn. `None` if no
    /// such turn is being captured. This takes no lock, because the capture holds it.
    pub fn cancel_capture(&self, place: &Place, thread: &ThreadName, id: Option<&Id>) -> Answer<Option<TurnId>> {
        let project = self.locate(place, false)?;
        let book = Book { store: &self.store, project: project.id };
        let turn = match id {
            None => book.blocker(thread)?,
            Some(Id::Turn(id)) => book.get(id)?,
            Some(_) => None,
        };
        let Some(turn) = turn.filter(|turn| turn.phase.is_running()) else { return Ok(None) };
        if project.running.lock().contains_key(&turn.id) {
            return Ok(None);
        }
        // The capture may be yet to begin: after a restart, the lock that the caller takes next begins it.
        project.captures.lock().entry(turn.thread).or_default().cancel();
        Ok(Some(turn.id))
    }
}
