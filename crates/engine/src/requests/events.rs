//! A client's place in a project's events. They are read from the store, so a slow client costs no memory.

use neuron_journal::{Journal, KEPT_EVENTS};
use neuron_model::api::{EventDoc, Subscribe, SubscriptionDoc};
use neuron_model::{ProjectId, Result};

use crate::access::between_requests;
use crate::base::Answer;
use crate::engine::Engine;

/// The most events that are taken at once, so that one client's backlog does not keep the others waiting.
const AT_ONCE: u64 = 256;

pub struct Subscription {
    project: ProjectId,
    /// The number of the last event that the client has.
    after: u64,
}

impl Subscription {
    pub fn new(engine: &Engine, request: Subscribe) -> Answer<(Self, SubscriptionDoc)> {
        let project = engine.core.find_or_create_project(&request.place)?;
        let latest = between_requests(&engine.core, &project, |journal| Ok(journal.agenda()?.events))?;
        let is_kept = |after: &u64| (latest.saturating_sub(KEPT_EVENTS)..=latest).contains(after);
        let missed = request.after.is_some_and(|after| !is_kept(&after));
        let after = request.after.filter(is_kept).unwrap_or(latest);
        Ok((Self { project: project.id, after }, SubscriptionDoc { after, missed }))
    }

    /// The next events, if there are any. An error means that the client is so far behind that the next one is gone.
    pub fn take(&mut self, engine: &Engine) -> Result<Vec<EventDoc>> {
        let journal = Journal::new(engine.store(), self.project);
        let last = journal.agenda()?.events.min(self.after + AT_ONCE);
        let events = (self.after + 1..=last).map(|seq| journal.require(&seq)).collect();
        self.after = self.after.max(last);
        events
    }
}
