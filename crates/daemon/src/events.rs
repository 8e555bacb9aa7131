//! A connection's place in a project's events. They are read from the store, so a slow client costs no memory.

use neuron_model::api::{EventDoc, Subscribe, SubscriptionDoc};
use neuron_model::{ProjectId, Result};

use crate::Answer;
use crate::book::Book;
use crate::dispatch::Call;
use crate::edit::KEPT_EVENTS;
use crate::service::Service;

/// So that one connection's backlog does not keep the others waiting.
const AT_ONCE: u64 = 256;

pub struct Subscription {
    project: ProjectId,
    after: u64,
}

impl Service {
    pub fn subscribe(&self, Subscribe { place, after }: Subscribe, call: &mut Call) -> Answer<SubscriptionDoc> {
        let project = self.locate(&place, true)?;
        let latest = self.lock(&project)?.agenda()?.events;
        let missed = after.is_some_and(|after| !(latest.saturating_sub(KEPT_EVENTS)..=latest).contains(&after));
        let after = after.filter(|_| !missed).unwrap_or(latest);
        call.subscription = Some(Subscription { project: project.id, after });
        Ok(SubscriptionDoc { after, missed })
    }
}

impl Subscription {
    /// An error means that the client has fallen so far behind that the next event is gone.
    pub fn take(&mut self, service: &Service) -> Result<Vec<EventDoc>> {
        let book = Book { store: &service.store, project: self.project };
        let last = book.agenda()?.events.min(self.after + AT_ONCE);
        let events = (self.after + 1..=last).map(|seq| book.named(&seq)).collect();
        self.after = self.after.max(last);
        events
    }
}
